"""Layers that run a cell over sequences."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias, TypeVar, Unpack

import numpy as np
from numpy.typing import ArrayLike

from graphflow._src.core import nest
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import Nested
from graphflow._src.keras import backend as K
from graphflow._src.keras.engine.layer import Layer, map_shapes, with_layers
from graphflow._src.keras.engine.nodes import history_of
from graphflow._src.keras.engine.weights import set_checked
from graphflow._src.keras.layers import cells
from graphflow._src.keras.objects import Config, CustomObjects, Identifier, serialize_keras_object
from graphflow._src.keras.settings import settings
from graphflow._src.keras.typing import LayerOptions, Masks, Shapes, Tensors, Training
from graphflow._src.layers.typing import Sizes
from graphflow._src.ops import arrays
from graphflow._src.rnn.base import size_as_shape, zero_states

_OPTIONS = "return_sequences", "return_state", "go_backwards", "stateful", "unroll", "time_major"
T = TypeVar("T", Tensor, TensorShape)
States: TypeAlias = Tensors | None


class StateOptions(LayerOptions, total=False):
    """The further keywords that configs of recurrent layers have."""

    zero_output_for_mask: bool
    num_constants: int | None


class RNNOptions(StateOptions, total=False):
    time_major: bool


def _leaves(structure: object) -> list[Any]:
    return [] if structure is None else nest.flatten(structure)


class TakesStates(Layer):
    """States and constants that come from layers join the inputs, which is how files have them."""

    _num_constants = 0

    def __call__(
        self,
        inputs: Tensors,
        initial_state: States = None,
        constants: States = None,
        **kwargs: object,
    ) -> Any:
        both = {"initial_state": initial_state, "constants": constants}
        given = {name: nest.flatten(x) for name, x in both.items() if x is not None}
        more = [x for tensors in given.values() for x in tensors]
        if isinstance(inputs, list) or not more or not all(map(history_of, more)):
            return super().__call__(inputs, **kwargs, **given)
        self._num_constants = len(given.get("constants", ()))
        return super().__call__([inputs, *more], **kwargs)

    def _parts(
        self, inputs: Nested[T], initial_state: Nested[T] | None, constants: Nested[T] | None
    ) -> tuple[Nested[T], list[T], list[T]]:
        """The sequences, the first states and the constants."""
        if not isinstance(inputs, list):
            return inputs, _leaves(initial_state), _leaves(constants)
        end = len(inputs) - self._num_constants
        return (
            inputs[0],
            _leaves(inputs[1:end] or initial_state),
            _leaves(inputs[end:] or constants),
        )

    def _with_constants(self, config: Config) -> Config:
        return config | ({"num_constants": self._num_constants} if self._num_constants else {})


class RNN(TakesStates):
    """Runs a cell, or a stack of cells, over sequences.

    It gives the last output, or with `return_sequences` all, and with `return_state` the last
    states too. If it is `stateful`, each batch starts from the states that the one before left.
    """

    supports_masking = True

    def __init__(
        self, cell: cells.Cell | Sequence[cells.Cell], return_sequences: bool = False,
        return_state: bool = False, go_backwards: bool = False, stateful: bool = False,
        unroll: bool = False, time_major: bool = False, **kwargs: Unpack[StateOptions],
    ) -> None:  # fmt: skip
        self.zero_output_for_mask = kwargs.pop("zero_output_for_mask", False)
        self._num_constants = kwargs.pop("num_constants", None) or 0
        if "input_dim" in kwargs or "input_length" in kwargs:
            kwargs.setdefault("input_shape", (kwargs.get("input_length"), kwargs.get("input_dim")))
        cell = cells.StackedRNNCells(cell) if isinstance(cell, Sequence) else cell
        if not hasattr(cell, "call") or not hasattr(cell, "state_size"):
            raise ValueError(f"A cell must have `call` and `state_size`, and {cell!r} does not")
        super().__init__(**kwargs)
        self.cell, self.stateful, self.unroll, self.time_major = cell, stateful, unroll, time_major
        self.return_sequences, self.return_state = return_sequences, return_state
        self.go_backwards = go_backwards
        self._states: list[Nested[Operand]] | None = None

    @property
    def states(self) -> Sequence[Nested[Operand] | None]:
        """The variables that hold a stateful layer's states, and for any other layer Nones."""
        return self._states or [None for _ in self._state_sizes()]

    @states.setter
    def states(self, states: list[Nested[Operand]]) -> None:
        self._states = states

    def _state_sizes(self) -> list[cells.StateSize]:
        sizes = self.cell.state_size
        return list(sizes) if isinstance(sizes, (list, tuple)) else [sizes]

    def build(self, input_shape: Shapes) -> None:
        shapes: Nested[TensorShape] = map_shapes(TensorShape, input_shape)
        sequences, _, constants = self._parts(shapes, [], [])
        if isinstance(input_shape, tuple) and isinstance(shapes, list):  # several sequences
            sequences, constants = nest.pack_sequence_as(input_shape, shapes), []
        if any(x.rank is not None and x.rank < 3 for x in nest.flatten(sequences)):
            raise ValueError(
                f"Layer {self.name} expects a batch of sequences, not shape {sequences}"
            )
        batch = slice(1, 2) if self.time_major else slice(1)
        step = nest.map_structure(lambda x: x[batch].concatenate(x[2:]), sequences)
        if isinstance(self.cell, Layer):
            self.cell.dtype = self.cell.dtype or self.dtype
        cells.built_cell(
            self.cell, [step, *constants] if constants and settings.standalone else step
        )
        if self.stateful:
            self._make_states(nest.flatten(step)[0])
        self.built = True

    def _make_states(self, step_shape: TensorShape) -> None:
        if step_shape[0].value is None:
            raise ValueError(
                f"The stateful layer {self.name} needs to know the batch size. Give the first layer"
                " a batch_input_shape, or Input a batch_shape."
            )
        self._states = nest.map_structure(
            lambda shape: K.zeros(shape, self.dtype), self._state_shapes(step_shape)
        )

    def _state_shapes(self, step_shape: TensorShape) -> list[Nested[TensorShape]]:
        return list(
            nest.map_structure(
                lambda x: step_shape[:1].concatenate(size_as_shape(x)), self._state_sizes()
            )
        )

    def reset_states(self, states: Sequence[ArrayLike] | None = None) -> None:
        """Set a stateful layer's states, by default to zeros."""
        if not self.stateful or self._states is None:
            raise AttributeError(f"Layer {self.name} has no states: it must be stateful and built")
        variables = nest.flatten(self._states)
        zeros = [np.zeros(v.shape.as_list()) for v in variables]
        set_checked(
            variables, zeros if states is None else nest.flatten(states), f"Layer {self.name}"
        )

    def get_initial_state(self, inputs: Tensors) -> list[Tensors]:
        """The states that a batch starts from if it is given none."""
        x = nest.flatten(inputs)[0]
        batch = arrays.dimension(x, int(self.time_major))
        if hasattr(self.cell, "get_initial_state"):
            states = self.cell.get_initial_state(inputs=None, batch_size=batch, dtype=x.dtype)
        else:
            states = zero_states(self.cell.state_size, batch, x.dtype)
        return cells.listed(states)

    def call(
        self, inputs: Tensors, mask: Masks = None, training: Training = None,
        initial_state: States = None, constants: States = None,
    ) -> Tensors:  # fmt: skip
        inputs, given, constants = self._parts(inputs, initial_state, constants)
        start = given or (self.states if self.stateful else self.get_initial_state(inputs))
        sizes = self._state_sizes()
        if (count := len(nest.flatten(start))) != len(nest.flatten(sizes)):
            raise ValueError(f"Layer {self.name} has the states {sizes}, but was given {count}")
        for cell in self._every_layer():
            if isinstance(cell, cells.GatedCell):
                cell.reset_dropout_masks()

        def step(x: Tensors, states: Tensors) -> tuple[Tensors, Tensors]:
            return cells.stepped(
                self.cell, x, states, training=training, constants=constants or None
            )

        last, outputs, states = K.rnn(
            step,
            inputs,
            nest.pack_sequence_as(sizes, nest.flatten(start)),
            self.go_backwards,
            nest.flatten(mask)[0],
            unroll=self.unroll,
            time_major=self.time_major,
            zero_output_for_mask=self.zero_output_for_mask,
        )
        if self.stateful:
            self.add_update(list(zip(nest.flatten(self.states), nest.flatten(states), strict=True)))
        output = outputs if self.return_sequences else last
        return [output, *states] if self.return_state else output

    def compute_mask(self, inputs: Tensors, mask: Masks = None) -> Masks:
        mask = nest.flatten(mask)[0] if self.return_sequences and self.supports_masking else None
        return [mask, *(None for _ in self.states)] if self.return_state else mask

    def get_config(self) -> Config:
        config = self._with_constants(super().get_config())
        if "cell" in config:
            config["cell"] = serialize_keras_object(self.cell)
        config.pop("time_major", None)
        return config | {
            x: True for x in ("time_major", "zero_output_for_mask") if getattr(self, x)
        }

    @classmethod
    def from_config(cls, config: Config, custom_objects: CustomObjects = None) -> Self:
        return cls(**with_layers(config, ["cell"], custom_objects))


class _OfOneCell(RNN):
    """A layer that takes its cell's arguments, and shows the cell's attributes as its own."""

    cell: cells.GatedCell

    def _start(self, kind: Callable[..., cells.GatedCell], given: Config, **fixed: object) -> None:
        given = {k: x for k, x in given.items() if k not in ("self", "__class__")}
        kwargs = given.pop("kwargs") | {"activity_regularizer": given.pop("activity_regularizer")}
        kwargs |= {name: given.pop(name) for name in _OPTIONS if name in given}
        RNN.__init__(self, kind(**given, **fixed, dtype=kwargs.get("dtype")), **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name[0] == "_" or hasattr(RNN, name) or name not in vars(vars(self).get("cell", self)):
            return object.__getattribute__(self, name)
        return getattr(self.cell, name)


class SimpleRNN(_OfOneCell):
    """An RNN whose output is also its state."""

    def __init__(
        self, units: int, activation: Identifier = "tanh", use_bias: bool = True,
        kernel_initializer: Identifier = "glorot_uniform",
        recurrent_initializer: Identifier = "orthogonal", bias_initializer: Identifier = "zeros",
        kernel_regularizer: Identifier = None, recurrent_regularizer: Identifier = None,
        bias_regularizer: Identifier = None, activity_regularizer: Identifier = None,
        kernel_constraint: Identifier = None, recurrent_constraint: Identifier = None,
        bias_constraint: Identifier = None, dropout: float = 0.0, recurrent_dropout: float = 0.0,
        return_sequences: bool = False, return_state: bool = False, go_backwards: bool = False,
        stateful: bool = False, unroll: bool = False, **kwargs: Unpack[RNNOptions],
    ) -> None:  # fmt: skip
        self._start(cells.SimpleRNNCell, locals())


class GRU(_OfOneCell):
    """An RNN of gated recurrent units."""

    def __init__(
        self, units: int, activation: Identifier = "tanh",
        recurrent_activation: Identifier = "hard_sigmoid", use_bias: bool = True,
        kernel_initializer: Identifier = "glorot_uniform",
        recurrent_initializer: Identifier = "orthogonal", bias_initializer: Identifier = "zeros",
        kernel_regularizer: Identifier = None, recurrent_regularizer: Identifier = None,
        bias_regularizer: Identifier = None, activity_regularizer: Identifier = None,
        kernel_constraint: Identifier = None, recurrent_constraint: Identifier = None,
        bias_constraint: Identifier = None, dropout: float = 0.0, recurrent_dropout: float = 0.0,
        implementation: int = 1, return_sequences: bool = False, return_state: bool = False,
        go_backwards: bool = False, stateful: bool = False, unroll: bool = False,
        reset_after: bool = False, **kwargs: Unpack[RNNOptions],
    ) -> None:  # fmt: skip
        self._start(cells.GRUCell, locals())


class LSTM(_OfOneCell):
    """An RNN with a long short-term memory."""

    def __init__(
        self, units: int, activation: Identifier = "tanh",
        recurrent_activation: Identifier = "hard_sigmoid", use_bias: bool = True,
        kernel_initializer: Identifier = "glorot_uniform",
        recurrent_initializer: Identifier = "orthogonal", bias_initializer: Identifier = "zeros",
        unit_forget_bias: bool = True, kernel_regularizer: Identifier = None,
        recurrent_regularizer: Identifier = None, bias_regularizer: Identifier = None,
        activity_regularizer: Identifier = None, kernel_constraint: Identifier = None,
        recurrent_constraint: Identifier = None, bias_constraint: Identifier = None,
        dropout: float = 0.0, recurrent_dropout: float = 0.0, implementation: int = 1,
        return_sequences: bool = False, return_state: bool = False, go_backwards: bool = False,
        stateful: bool = False, unroll: bool = False, **kwargs: Unpack[RNNOptions],
    ) -> None:  # fmt: skip
        self._start(cells.LSTMCell, locals())


class CuDNNGRU(_OfOneCell):
    """The GRU that cuDNN computes, on any device. Files have its weights in cuDNN's layout."""

    def __init__(
        self, units: int, kernel_initializer: Identifier = "glorot_uniform",
        recurrent_initializer: Identifier = "orthogonal", bias_initializer: Identifier = "zeros",
        kernel_regularizer: Identifier = None, recurrent_regularizer: Identifier = None,
        bias_regularizer: Identifier = None, activity_regularizer: Identifier = None,
        kernel_constraint: Identifier = None, recurrent_constraint: Identifier = None,
        bias_constraint: Identifier = None, return_sequences: bool = False,
        return_state: bool = False, go_backwards: bool = False, stateful: bool = False,
        **kwargs: Unpack[RNNOptions],
    ) -> None:  # fmt: skip
        self._start(cells.GRUCell, locals(), recurrent_activation="sigmoid", reset_after=True)


class CuDNNLSTM(_OfOneCell):
    """The LSTM that cuDNN computes, on any device. Files have its weights in cuDNN's layout."""

    def __init__(
        self, units: int, kernel_initializer: Identifier = "glorot_uniform",
        recurrent_initializer: Identifier = "orthogonal", bias_initializer: Identifier = "zeros",
        unit_forget_bias: bool = True, kernel_regularizer: Identifier = None,
        recurrent_regularizer: Identifier = None, bias_regularizer: Identifier = None,
        activity_regularizer: Identifier = None, kernel_constraint: Identifier = None,
        recurrent_constraint: Identifier = None, bias_constraint: Identifier = None,
        return_sequences: bool = False, return_state: bool = False, go_backwards: bool = False,
        stateful: bool = False, **kwargs: Unpack[RNNOptions],
    ) -> None:  # fmt: skip
        self._start(cells.LSTMCell, locals(), recurrent_activation="sigmoid")


class ConvLSTM2D(_OfOneCell):
    """An LSTM for sequences of images, with convolutions in place of its products."""

    def __init__(
        self, filters: int, kernel_size: Sizes, strides: Sizes = (1, 1), padding: str = "valid",
        data_format: str | None = None, dilation_rate: Sizes = (1, 1),
        activation: Identifier = "tanh", recurrent_activation: Identifier = "hard_sigmoid",
        use_bias: bool = True, kernel_initializer: Identifier = "glorot_uniform",
        recurrent_initializer: Identifier = "orthogonal", bias_initializer: Identifier = "zeros",
        unit_forget_bias: bool = True, kernel_regularizer: Identifier = None,
        recurrent_regularizer: Identifier = None, bias_regularizer: Identifier = None,
        activity_regularizer: Identifier = None, kernel_constraint: Identifier = None,
        recurrent_constraint: Identifier = None, bias_constraint: Identifier = None,
        return_sequences: bool = False, go_backwards: bool = False, stateful: bool = False,
        dropout: float = 0.0, recurrent_dropout: float = 0.0, *, return_state: bool = False,
        **kwargs: Unpack[RNNOptions],
    ) -> None:  # fmt: skip
        self._start(cells.ConvLSTM2DCell, locals())

    def _state_shapes(self, step_shape: TensorShape) -> list[Nested[TensorShape]]:
        step = arrays.zeros(step_shape, self.dtype)
        return [x.shape for x in nest.flatten(self.cell.get_initial_state(step))]

    def get_initial_state(self, inputs: Tensors) -> list[Tensors]:
        (x,) = nest.flatten(inputs)
        return cells.listed(self.cell.get_initial_state(x[0] if self.time_major else x[:, 0]))
