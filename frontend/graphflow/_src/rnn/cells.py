"""The plain, GRU and LSTM cells. Subclasses in programs read their underscored attributes."""

from __future__ import annotations

import operator
from typing import Any

from graphflow._src.core.naming import hidden
from graphflow._src.core.tensor import Tensor
from graphflow._src.layers.base import looked_up
from graphflow._src.nn import activations
from graphflow._src.ops import arrays
from graphflow._src.ops.clip import clip_by_value
from graphflow._src.ops.elementwise import add, multiply, sigmoid, tanh
from graphflow._src.rnn.base import LayerRNNCell, LSTMStateTuple, affine, width
from graphflow._src.variables import initializers


class UnitsCell(LayerRNNCell):
    """A cell of `num_units` units, which are both its state and its output."""

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        name: Any = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, dtype=dtype, _reuse=reuse, **kwargs)
        if isinstance(activation, str):
            activation = looked_up(activations, "activation", activation)
        self._num_units, self._activation = num_units, activation or tanh

    @property
    def state_size(self) -> Any:
        return self._num_units

    @property
    def output_size(self) -> Any:
        return self._num_units

    def _add_kernel(self, name: str, input_shape: Any, gates: int, initializer: Any = None) -> Any:
        """The matrix that takes the inputs and the last output to some gates."""
        shape = [width(input_shape) + self.output_size, gates * self._num_units]
        return self.add_weight(name, shape, initializer=initializer)

    def _add_bias(self, name: str, gates: int, initializer: Any = initializers.Zeros) -> Any:
        return self.add_weight(name, [gates * self._num_units], initializer=initializer)


class BasicRNNCell(UnitsCell):
    def build(self, input_shape: Any) -> None:
        self._kernel = self._add_kernel("kernel", input_shape, 1)
        self._bias = self._add_bias("bias", 1)
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        output = self._activation(affine([inputs, state], self._kernel, self._bias))
        return output, output


class GRUCell(UnitsCell):
    _NAMES = "gates/kernel", "gates/bias", "candidate/kernel", "candidate/bias"

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        name: Any = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)
        self._kernel_initializer, self._bias_initializer = kernel_initializer, bias_initializer

    def build(self, input_shape: Any) -> None:
        names, kernel, bias = self._NAMES, self._kernel_initializer, self._bias_initializer
        self._gate_kernel = self._add_kernel(names[0], input_shape, 2, kernel)
        self._gate_bias = self._add_bias(names[1], 2, bias or initializers.Ones)
        self._candidate_kernel = self._add_kernel(names[2], input_shape, 1, kernel)
        self._candidate_bias = self._add_bias(names[3], 1, bias or initializers.Zeros)
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        gates = sigmoid(affine([inputs, state], self._gate_kernel, self._gate_bias))
        reset, update = arrays.split(gates, 2, 1)
        candidate = affine([inputs, reset * state], self._candidate_kernel, self._candidate_bias)
        output = update * state + (1 - update) * self._activation(candidate)
        return output, output


def _clipped(x: Tensor, limit: Any) -> Any:
    return x if limit is None else clip_by_value(x, -limit, limit)


class LSTMCell(UnitsCell):
    """The kernel's columns are the input gate, the candidate, the forget and output gates."""

    # The order in which their variables are made, which decides their seeds.
    _PEEPHOLES = "fio"
    # Operators name their ops in lower case, and functions with a capital.
    _ARITHMETIC: Any = operator.add, operator.mul

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        cell_clip: Any = None,
        initializer: Any = None,
        num_proj: int | None = None,
        proj_clip: Any = None,
        num_unit_shards: int | None = None,
        num_proj_shards: int | None = None,
        forget_bias: Any = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: Any = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)
        if {num_unit_shards, num_proj_shards} - {None, 1}:
            raise NotImplementedError(
                "Variables cannot be partitioned; leave out num_unit_shards and num_proj_shards"
            )
        self._use_peepholes, self._initializer = use_peepholes, initializer
        self._cell_clip, self._num_proj, self._proj_clip = cell_clip, num_proj, proj_clip
        self._forget_bias, self._state_is_tuple = forget_bias, state_is_tuple

    @property
    def state_size(self) -> Any:
        sizes = LSTMStateTuple(self._num_units, self.output_size)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> Any:
        return self._num_proj or self._num_units

    def build(self, input_shape: Any) -> None:
        self._kernel = self._add_kernel("kernel", input_shape, 4, self._initializer)
        self._bias = self._add_bias("bias", 4)
        self._peepholes = {
            gate: self._add_bias(f"w_{gate}_diag", 1, self._initializer)
            for gate in self._PEEPHOLES * bool(self._use_peepholes)
        }
        if self._num_proj:
            self._proj_kernel = self.add_weight(
                "projection/kernel",
                [self._num_units, self._num_proj],
                initializer=self._initializer,
            )
        self.built = True

    def _gate(self, name: str, x: Tensor, c: Tensor) -> Tensor:
        return sigmoid(x + self._peepholes[name] * c if self._peepholes else x)

    def _clipped_cell(self, c: Tensor) -> Any:
        return _clipped(c, self._cell_clip)

    def _parts(self, state: Any) -> list[Tensor]:
        with hidden():
            return arrays.split(state, [self._num_units, self.output_size], 1)

    def call(self, inputs: Any, state: Any) -> Any:
        plus, times = self._ARITHMETIC
        c, h = state if self._state_is_tuple else self._parts(state)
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

    def _parts(self, state: Any) -> list[Tensor]:
        return arrays.split(state, 2, 1)

    def __init__(
        self,
        num_units: int,
        forget_bias: Any = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: Any = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        kwargs |= {"forget_bias": forget_bias, "state_is_tuple": state_is_tuple}
        super().__init__(
            num_units, activation=activation, reuse=reuse, name=name, dtype=dtype, **kwargs
        )
