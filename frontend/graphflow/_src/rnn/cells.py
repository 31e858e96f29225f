"""The plain, GRU and LSTM cells. Subclasses in programs read their underscored attributes."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import ClassVar, Unpack

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.naming import hidden
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import DTypeLike, InitializerLike, TensorLike
from graphflow._src.layers.engine import looked_up
from graphflow._src.layers.typing import ActivationLike
from graphflow._src.nn import activations
from graphflow._src.ops import arrays
from graphflow._src.ops.clip import clip_by_value
from graphflow._src.ops.elementwise import add, multiply, sigmoid, tanh
from graphflow._src.rnn.base import CellKeywords, LayerRNNCell, LSTMStateTuple, Sizes, affine, width
from graphflow._src.variables import initializers
from graphflow._src.variables.partitioned import Partitioner, fixed_size_partitioner
from graphflow._src.variables.scopes import Reuse, ScopeLike
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import as_dtype

# The memory and the output, as a pair or side by side.
LSTMState = tuple[Tensor, Tensor] | Tensor


def _in_parts(count: int | None) -> Partitioner | None:
    return None if count is None else fixed_size_partitioner(count)


class UnitsCell(LayerRNNCell):
    """A cell of `num_units` units, which are both its state and its output."""

    def __init__(
        self,
        num_units: int,
        activation: ActivationLike = None,
        reuse: Reuse = None,
        name: ScopeLike = None,
        dtype: DTypeLike | None = None,
        **kwargs: Unpack[CellKeywords],
    ) -> None:
        super().__init__(name=name, dtype=dtype, _reuse=reuse, **kwargs)
        if dtype is not None and not (as_dtype(dtype).is_floating or as_dtype(dtype).is_complex):
            raise ValueError(f"A cell's dtype must be floating or complex, not {self.dtype}")
        if isinstance(activation, str):
            activation = looked_up(activations, "activation", activation)
        self._num_units, self._activation = num_units, activation or tanh

    @property
    def state_size(self) -> Sizes:
        return self._num_units

    @property
    def output_size(self) -> int:
        return self._num_units

    def _add_once(
        self,
        name: str,
        shape: list[int],
        initializer: InitializerLike | None,
        partitioner: Partitioner | None = None,
    ) -> Variable:
        """`add_weight`, without the second entry that it makes if `_tracking_getter` is in use."""
        variable = self.add_weight(name, shape, initializer=initializer, partitioner=partitioner)
        for weights in (self._trainable_weights, self._non_trainable_weights):
            weights[:] = dict.fromkeys(weights)
        return variable

    def _add_kernel(
        self,
        name: str,
        input_shape: TensorShape,
        gates: int,
        initializer: InitializerLike | None = None,
        partitioner: Partitioner | None = None,
    ) -> Variable:
        """The matrix that takes the inputs and the last output to some gates."""
        shape = [width(input_shape) + self.output_size, gates * self._num_units]
        return self._add_once(name, shape, initializer, partitioner)

    def _add_bias(
        self, name: str, gates: int, initializer: InitializerLike | None = initializers.Zeros
    ) -> Variable:
        return self._add_once(name, [gates * self._num_units], initializer)


class BasicRNNCell(UnitsCell):
    """The output and the next state are both `activation([inputs, state] @ kernel + bias)`."""

    def build(self, input_shape: TensorShape) -> None:
        self._kernel = self._add_kernel("kernel", input_shape, 1)
        self._bias = self._add_bias("bias", 1)
        self.built = True

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        output = self._activation(affine([inputs, state], self._kernel, self._bias))
        return output, output


class GRUCell(UnitsCell):
    """A gated recurrent unit. The reset gate applies before the candidate's product."""

    _NAMES = "gates/kernel", "gates/bias", "candidate/kernel", "candidate/bias"

    def __init__(
        self,
        num_units: int,
        activation: ActivationLike = None,
        reuse: Reuse = None,
        kernel_initializer: InitializerLike | None = None,
        bias_initializer: InitializerLike | None = None,
        name: ScopeLike = None,
        dtype: DTypeLike | None = None,
        **kwargs: Unpack[CellKeywords],
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)
        self._kernel_initializer, self._bias_initializer = kernel_initializer, bias_initializer

    def build(self, input_shape: TensorShape) -> None:
        names, kernel, bias = self._NAMES, self._kernel_initializer, self._bias_initializer
        self._gate_kernel = self._add_kernel(names[0], input_shape, 2, kernel)
        self._gate_bias = self._add_bias(names[1], 2, bias or initializers.Ones)
        self._candidate_kernel = self._add_kernel(names[2], input_shape, 1, kernel)
        self._candidate_bias = self._add_bias(names[3], 1, bias or initializers.Zeros)
        self.built = True

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        gates = sigmoid(affine([inputs, state], self._gate_kernel, self._gate_bias))
        reset, update = arrays.split(gates, 2, 1)
        candidate = affine([inputs, reset * state], self._candidate_kernel, self._candidate_bias)
        output = update * state + (1 - update) * self._activation(candidate)
        return output, output


def _clipped(x: Tensor, limit: Operand | float | None) -> Tensor:
    return x if limit is None else clip_by_value(x, -limit, limit)


class LSTMCell(UnitsCell):
    """A long short-term memory cell, with optional peepholes, clipping and projection.

    The kernel's columns are the input gate, the candidate, the forget gate and the output gate.
    """

    # The gates with peepholes, in the order in which their variables are made and seeded.
    _PEEPHOLES = "fio"
    # How to add and multiply, which decides the ops' names: `add` by operator, `Add` by function.
    _ARITHMETIC: ClassVar[tuple[Callable[[Tensor, TensorLike], Tensor], ...]] = (
        operator.add,
        operator.mul,
    )

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        cell_clip: Operand | float | None = None,
        initializer: InitializerLike | None = None,
        num_proj: int | None = None,
        proj_clip: Operand | float | None = None,
        num_unit_shards: int | None = None,
        num_proj_shards: int | None = None,
        forget_bias: TensorLike = 1.0,
        state_is_tuple: bool = True,
        activation: ActivationLike = None,
        reuse: Reuse = None,
        name: ScopeLike = None,
        dtype: DTypeLike | None = None,
        **kwargs: Unpack[CellKeywords],
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)
        self._num_unit_shards, self._num_proj_shards = num_unit_shards, num_proj_shards
        self._use_peepholes, self._initializer = use_peepholes, initializer
        self._cell_clip, self._num_proj, self._proj_clip = cell_clip, num_proj, proj_clip
        self._forget_bias, self._state_is_tuple = forget_bias, state_is_tuple

    @property
    def state_size(self) -> Sizes:
        sizes = LSTMStateTuple(self._num_units, self.output_size)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> int:
        return self._num_proj or self._num_units

    def build(self, input_shape: TensorShape) -> None:
        self._kernel = self._add_kernel(
            "kernel", input_shape, 4, self._initializer, _in_parts(self._num_unit_shards)
        )
        self._bias = self._add_bias("bias", 4)
        self._peepholes = {
            gate: self._add_bias(f"w_{gate}_diag", 1, self._initializer)
            for gate in (self._PEEPHOLES if self._use_peepholes else "")
        }
        if self._num_proj:
            self._proj_kernel = self.add_weight(
                "projection/kernel",
                [self._num_units, self._num_proj],
                initializer=self._initializer,
                partitioner=_in_parts(self._num_proj_shards),
            )
        self.built = True

    def _gate(self, name: str, x: Tensor, c: Tensor) -> Tensor:
        return sigmoid(x + self._peepholes[name] * c if self._peepholes else x)

    def _clipped_cell(self, c: Tensor) -> Tensor:
        return _clipped(c, self._cell_clip)

    def _parts(self, state: Tensor) -> list[Tensor]:
        with hidden():
            return arrays.split(state, [self._num_units, self.output_size], 1)

    def call(self, inputs: Tensor, state: LSTMState) -> tuple[Tensor, LSTMState]:
        plus, times = self._ARITHMETIC
        c, h = state if self._state_is_tuple else self._parts(convert_to_tensor(state))
        i, j, f, o = arrays.split(affine([inputs, h], self._kernel, self._bias), 4, 1)
        kept = times(c, self._gate("f", plus(f, self._forget_bias), c))
        c = self._clipped_cell(plus(kept, times(self._gate("i", i, c), self._activation(j))))
        h = times(self._activation(c), self._gate("o", o, c))
        if self._num_proj:
            h = _clipped(affine([h], self._proj_kernel), self._proj_clip)
        return h, LSTMStateTuple(c, h) if self._state_is_tuple else arrays.concat([c, h], 1)


class BasicLSTMCell(LSTMCell):
    """An LSTMCell with no peepholes, projection or clipping."""

    _ARITHMETIC = add, multiply

    def __init__(
        self,
        num_units: int,
        forget_bias: TensorLike = 1.0,
        state_is_tuple: bool = True,
        activation: ActivationLike = None,
        reuse: Reuse = None,
        name: ScopeLike = None,
        dtype: DTypeLike | None = None,
        **kwargs: Unpack[CellKeywords],
    ) -> None:
        super().__init__(
            num_units,
            forget_bias=forget_bias,
            state_is_tuple=state_is_tuple,
            activation=activation,
            reuse=reuse,
            name=name,
            dtype=dtype,
            **kwargs,
        )

    def _parts(self, state: Tensor) -> list[Tensor]:
        return arrays.split(state, 2, 1)
