"""The cells of recurrent layers: one step each."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Protocol, Self, TypeAlias, TypeVar, Unpack

from graphflow._src.core import nest
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import Activation, DTypeLike, Nested, Size, TensorLike
from graphflow._src.keras import backend as K
from graphflow._src.keras.engine.layer import Layer, deserialize, map_shapes
from graphflow._src.keras.engine.weights import first_value
from graphflow._src.keras.objects import (
    Config,
    CustomObjects,
    Identifier,
    has_arg,
    serialize_keras_object,
)
from graphflow._src.keras.settings import settings
from graphflow._src.keras.typing import LayerOptions, Shapes, Tensors, Training, mapped
from graphflow._src.layers.typing import Sizes
from graphflow._src.layers.windows import sizes_for_rank
from graphflow._src.ops import arrays
from graphflow._src.rnn.base import RNNCell, batch_of_zeros, size_as_shape

T = TypeVar("T")
StateSize: TypeAlias = Nested[Size | TensorShape]
Step = tuple[Tensor, list[Tensor]]  # the output, and the next states


class Cell(Protocol):
    """What an RNN needs of a cell, which may be a layer or one of `tf.nn.rnn_cell`."""

    @property
    def state_size(self) -> StateSize: ...
    @property
    def call(self) -> Callable[..., tuple[Tensors, Tensors]]: ...


def listed(states: Nested[T]) -> list[Nested[T]]:
    return list(states) if isinstance(states, (list, tuple)) else [states]


class AbstractRNNCell(Layer):
    """One step of an RNN. A subclass has `state_size`, `output_size` and `call(inputs, states)`."""

    state_size: Any  # a size or a shape, or several: a subclass may make it a property

    def zero_state(self, batch_size: TensorLike, dtype: DTypeLike) -> Tensors:
        """States of zeros for a batch."""
        return mapped(lambda size: batch_of_zeros(batch_size, size, dtype), self.state_size)

    def get_initial_state(
        self,
        inputs: Tensor | None = None,
        batch_size: TensorLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> Tensors:
        """`zero_state`, with the batch size and dtype of `inputs` if they are given."""
        if inputs is not None:
            batch_size, dtype = arrays.dimension(inputs, 0), inputs.dtype
        if batch_size is None or dtype is None:
            raise ValueError("get_initial_state needs inputs, or both batch_size and dtype")
        return self.zero_state(batch_size, dtype)


def built_cell(cell: Cell, shape: Nested[TensorShape]) -> None:
    """Build a Keras cell in its owner's name scope. One of `tf.nn.rnn_cell` builds when called."""
    if isinstance(cell, Layer):
        cell._build_with(shape)


def stepped(
    cell: Cell, inputs: Tensors, states: Tensors, **options: object
) -> tuple[Tensors, list[Tensors]]:
    """One step of any cell, with the states as a list, and those options that the cell takes."""
    if isinstance(cell, RNNCell):
        output, new = cell(inputs, nest.pack_sequence_as(cell.state_size, nest.flatten(states)))
    else:
        taken = {k: x for k, x in options.items() if x is not None and has_arg(cell.call, k)}
        output, new = cell.call(inputs, states, **taken)
    return output, listed(new)


def output_size_of(cell: Cell) -> Size | TensorShape:
    size: Size | TensorShape | None = getattr(cell, "output_size", None)
    first: Size | TensorShape = nest.flatten(cell.state_size)[0]
    return first if size is None else size


class StackedRNNCells(AbstractRNNCell):
    """Cells that act as one, each taking the output of the one before."""

    def __init__(self, cells: Sequence[Cell], **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        self.cells = list(cells)

    @property
    def state_size(self) -> StateSize:
        sizes = tuple(cell.state_size for cell in self.cells)
        return tuple(nest.flatten(sizes)) if settings.standalone else sizes

    @property
    def output_size(self) -> Size | TensorShape:
        return output_size_of(self.cells[-1])

    def build(self, input_shape: Shapes) -> None:
        shape = nest.flatten(map_shapes(TensorShape, input_shape))[0]
        for cell in self.cells:
            built_cell(cell, shape)
            shape = shape[:1].concatenate(size_as_shape(output_size_of(cell)))
        self.built = True

    def call(
        self,
        inputs: Tensors,
        states: Tensors,
        constants: Tensors | None = None,
        training: Training = None,
    ) -> tuple[Tensors, Tensors]:
        remaining, new = nest.flatten(states), []
        for cell in self.cells:
            own = [remaining.pop(0) for _ in nest.flatten(cell.state_size)]
            inputs, after = stepped(cell, inputs, own, constants=constants, training=training)
            new += nest.flatten(after)
        return inputs, nest.pack_sequence_as(self.state_size, new)

    def get_config(self) -> Config:
        return super().get_config() | {
            "cells": [serialize_keras_object(cell) for cell in self.cells]
        }

    @classmethod
    def from_config(cls, config: Config, custom_objects: CustomObjects = None) -> Self:
        made: Config = {"cells": [deserialize(x, custom_objects) for x in config["cells"]]}
        return cls(**config | made)


class GatedCell(AbstractRNNCell):
    """A cell whose gates all come from `inputs @ kernel` and `state @ recurrent_kernel`."""

    gates: ClassVar[int]
    units: int
    use_bias: bool
    dropout: float
    recurrent_dropout: float
    activation: Activation
    recurrent_activation: Activation
    implementation = 1

    def _take(self, given: Mapping[str, object]) -> None:
        self._keep(given)
        self.units = self.state_size = self.output_size = int(self.units)
        self.reset_dropout_masks()

    def reset_dropout_masks(self) -> None:
        """All the steps of one call drop the same elements. This starts the next call."""
        self._masks: dict[str, list[Tensor]] = {}

    def _kernel_shapes(self, input_shape: TensorShape) -> tuple[list[int], list[int]]:
        width = self.gates * self.units
        return [self._known_size(input_shape, -1), width], [self.units, width]

    def _add_bias(self) -> Operand:
        return self._parameter("bias", [self.gates * self.units])

    def build(self, input_shape: TensorShape) -> None:
        shape, recurrent_shape = self._kernel_shapes(input_shape)
        self.kernel = self._parameter("kernel", shape)
        self.recurrent_kernel = self._parameter("recurrent_kernel", recurrent_shape, "recurrent")
        self.bias = self._add_bias() if self.use_bias else None
        self.built = True

    def _dropped(self, x: Tensor, rate_name: str, training: Training) -> list[Tensor]:
        """`x` for each gate, or one for all where they would be alike."""
        if not 0 < (rate := getattr(self, rate_name)) < 1:
            return [x]
        if rate_name not in self._masks:
            ones = arrays.ones_like(x)
            self._masks[rate_name] = [
                K.in_train_phase(lambda: K.dropout(ones, rate), ones, training)
                for _ in range(self.gates)
            ]
        return [
            x * mask for mask in self._masks[rate_name][: None if self.implementation < 2 else 1]
        ]

    def _product(self, x: Tensor, kernel: Operand, recurrent: bool) -> Tensor:
        return K.dot(x, kernel)

    def _products(
        self, xs: list[Tensor], kernel: Operand, recurrent: bool = False, axis: int = -1
    ) -> Tensor:
        """The gates' products side by side, which is one product unless their inputs differ."""
        if len(xs) == 1:
            return self._product(xs[0], kernel, recurrent)
        parts = zip(xs, arrays.split(kernel, len(xs), -1), strict=True)
        return arrays.concat([self._product(*part, recurrent) for part in parts], axis)

    def _summed(self, inputs: Tensor, state: Tensor, training: Training, axis: int = -1) -> Tensor:
        xs = self._dropped(inputs, "dropout", training)
        hs = self._dropped(state, "recurrent_dropout", training)
        z = self._products(xs, self.kernel, False, axis)
        if self.bias is not None:
            z = K.bias_add(z, self.bias, "channels_last" if axis == -1 else "channels_first")
        return z + self._products(hs, self.recurrent_kernel, True, axis)


class SimpleRNNCell(GatedCell):
    """`activation(inputs @ kernel + bias + state @ recurrent_kernel)`."""

    gates = 1

    def __init__(
        self, units: int, activation: Identifier = "tanh", use_bias: bool = True,
        kernel_initializer: Identifier = "glorot_uniform",
        recurrent_initializer: Identifier = "orthogonal", bias_initializer: Identifier = "zeros",
        kernel_regularizer: Identifier = None, recurrent_regularizer: Identifier = None,
        bias_regularizer: Identifier = None, kernel_constraint: Identifier = None,
        recurrent_constraint: Identifier = None, bias_constraint: Identifier = None,
        dropout: float = 0.0, recurrent_dropout: float = 0.0, **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        self._take(locals())

    def call(self, inputs: Tensor, states: Tensors, training: Training = None) -> Step:
        output = self.activation(self._summed(inputs, nest.flatten(states)[0], training))
        return output, [output]


class GRUCell(GatedCell):
    """A gated recurrent unit. With `reset_after`, the reset gate follows the product."""

    gates = 3
    reset_after: bool

    def __init__(
        self, units: int, activation: Identifier = "tanh",
        recurrent_activation: Identifier = "hard_sigmoid", use_bias: bool = True,
        kernel_initializer: Identifier = "glorot_uniform",
        recurrent_initializer: Identifier = "orthogonal", bias_initializer: Identifier = "zeros",
        kernel_regularizer: Identifier = None, recurrent_regularizer: Identifier = None,
        bias_regularizer: Identifier = None, kernel_constraint: Identifier = None,
        recurrent_constraint: Identifier = None, bias_constraint: Identifier = None,
        dropout: float = 0.0, recurrent_dropout: float = 0.0, implementation: int = 1,
        reset_after: bool = False, **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        self._take(locals())

    def _add_bias(self) -> Operand:
        width = 3 * self.units
        return self._parameter("bias", [2, width] if self.reset_after else [width])

    def call(self, inputs: Tensor, states: Tensors, training: Training = None) -> Step:
        h, n = nest.flatten(states)[0], self.units
        x = self._products(self._dropped(inputs, "dropout", training), self.kernel)
        hs = self._dropped(h, "recurrent_dropout", training)
        h = h if self.implementation < 2 else hs[0]
        if self.bias is not None:
            x += self.bias[0] if self.reset_after else self.bias
        if self.reset_after:
            inner = self._products(hs, self.recurrent_kernel)
            inner = inner if self.bias is None else inner + self.bias[1]
        else:
            inner = self._products(hs[:2], self.recurrent_kernel[:, : 2 * n])
        update = self.recurrent_activation(x[:, :n] + inner[:, :n])
        reset = self.recurrent_activation(x[:, n : 2 * n] + inner[:, n : 2 * n])
        if self.reset_after:
            recalled = reset * inner[:, 2 * n :]
        else:
            recalled = K.dot(reset * hs[-1], self.recurrent_kernel[:, 2 * n :])
        output = update * h + (1 - update) * self.activation(x[:, 2 * n :] + recalled)
        return output, [output]


class LSTMCell(GatedCell):
    """A long short-term memory, whose states are its output and its memory."""

    gates = 4
    unit_forget_bias: bool
    _channel_axis = -1

    def __init__(
        self, units: int, activation: Identifier = "tanh",
        recurrent_activation: Identifier = "hard_sigmoid", use_bias: bool = True,
        kernel_initializer: Identifier = "glorot_uniform",
        recurrent_initializer: Identifier = "orthogonal", bias_initializer: Identifier = "zeros",
        unit_forget_bias: bool = True, kernel_regularizer: Identifier = None,
        recurrent_regularizer: Identifier = None, bias_regularizer: Identifier = None,
        kernel_constraint: Identifier = None, recurrent_constraint: Identifier = None,
        bias_constraint: Identifier = None, dropout: float = 0.0, recurrent_dropout: float = 0.0,
        implementation: int = 1, **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        self._take(locals())
        self.state_size = [self.units, self.units]

    def _add_bias(self) -> Operand:
        if not self.unit_forget_bias:
            return super()._add_bias()
        n, options = self.units, vars(self)

        def start(shape: object, dtype: DTypeLike) -> Tensor:
            ends = [first_value(options["bias_initializer"], [size], dtype) for size in (n, 2 * n)]
            first, last = (x() if callable(x) else x for x in ends)
            return arrays.concat([first, arrays.ones([n], dtype), last], 0)

        penalty, limit = options["bias_regularizer"], options["bias_constraint"]
        return self.add_weight("bias", [4 * n], None, start, penalty, constraint=limit)

    def _peeped(self, z: Tensor, gate: str, memory: Tensor) -> Tensor:
        return z

    def call(self, inputs: Tensor, states: Tensors, training: Training = None) -> Step:
        (h, c), axis, squashed = nest.flatten(states), self._channel_axis, self.recurrent_activation
        i, f, new, o = arrays.split(self._summed(inputs, h, training, axis), 4, axis)
        kept = squashed(self._peeped(f, "forget", c)) * c
        c = kept + squashed(self._peeped(i, "input", c)) * self.activation(new)
        h = squashed(self._peeped(o, "output", c)) * self.activation(c)
        return h, [h, c]


class PeepholeLSTMCell(LSTMCell):
    """An LSTM cell whose gates also see its memory."""

    def build(self, input_shape: TensorShape) -> None:
        super().build(input_shape)
        start = vars(self)["kernel_initializer"]
        self._peepholes = {
            gate: self.add_weight(f"{gate}_gate_peephole_weights", [self.units], None, start)
            for gate in ("input", "forget", "output")
        }

    def _peeped(self, z: Tensor, gate: str, memory: Tensor) -> Tensor:
        return z + self._peepholes[gate] * memory


class ConvLSTM2DCell(LSTMCell):
    """An LSTM cell for images, with convolutions in place of its products."""

    def __init__(
        self, filters: int, kernel_size: Sizes, strides: Sizes = (1, 1), padding: str = "valid",
        data_format: str | None = None, dilation_rate: Sizes = (1, 1),
        **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(filters, **kwargs)
        self.filters, self.padding = filters, padding.lower()
        self.kernel_size = sizes_for_rank("kernel_size", kernel_size, 2)
        self.strides = sizes_for_rank("strides", strides, 2)
        self.dilation_rate = sizes_for_rank("dilation_rate", dilation_rate, 2)
        self.data_format = K.normalize_data_format(data_format)
        self._channel_axis = 1 if self.data_format == "channels_first" else -1

    def _kernel_shapes(self, input_shape: TensorShape) -> tuple[list[int], list[int]]:
        depths = self._known_size(input_shape, self._channel_axis), self.filters
        shape, recurrent_shape = ([*self.kernel_size, n, 4 * self.filters] for n in depths)
        return shape, recurrent_shape

    def _product(self, x: Tensor, kernel: Operand, recurrent: bool) -> Tensor:
        if recurrent:
            return K.conv2d(x, kernel, padding="same", data_format=self.data_format)
        return K.conv2d(x, kernel, self.strides, self.padding, self.data_format, self.dilation_rate)

    def get_initial_state(
        self,
        inputs: Tensor | None = None,
        batch_size: TensorLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> list[Tensor]:
        """Zeros like the output for one step's `inputs`."""
        if inputs is None:
            raise ValueError("The size of a convolutional cell's states depends on its inputs")
        like = self._product(inputs, self.kernel[..., : self.filters], recurrent=False)
        return [arrays.zeros_like(like)] * 2
