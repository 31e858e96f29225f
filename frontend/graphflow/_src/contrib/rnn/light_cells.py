"""Cells with fewer gates or fewer recurrent weights than a GRU."""

from __future__ import annotations

from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import Activation, InitializerLike
from graphflow._src.nn.activations import bias_add
from graphflow._src.ops import arrays
from graphflow._src.ops.elementwise import sigmoid, tanh
from graphflow._src.rnn.base import affine, width
from graphflow._src.rnn.cells import UnitsCell
from graphflow._src.variables import initializers
from graphflow._src.variables.scopes import Reuse


def _mixed(gate: Tensor, kept: Tensor, other: Tensor) -> Tensor:
    return gate * kept + (1 - gate) * other


class SRUCell(UnitsCell):
    """The simple recurrent unit (Lei and others, 2017), whose gates see only the input."""

    def build(self, input_shape: TensorShape) -> None:
        self._kernel = self.add_weight("kernel", [width(input_shape), 4 * self._num_units])
        self._bias = self._add_bias("bias", 2)
        self.built = True

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        sizes = [n * self._num_units for n in (1, 2, 1)]
        candidate, gates, skip = arrays.split(affine([inputs], self._kernel), sizes, 1)
        forget, reset = arrays.split(sigmoid(bias_add(gates, self._bias)), 2, 1)
        memory = _mixed(forget, state, candidate)
        return _mixed(reset, self._activation(memory), skip), memory


class IndRNNCell(UnitsCell):
    """The independently recurrent cell (Li and others, 2018): a unit sees only its own state."""

    def build(self, input_shape: TensorShape) -> None:
        self._kernel = self.add_weight("kernel_w", [width(input_shape), self._num_units])
        start = initializers.RandomUniform(-1, 1)
        self._recurrent = self.add_weight("kernel_u", [1, self._num_units], initializer=start)
        self._bias = self._add_bias("bias", 1)
        self.built = True

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        total = affine([inputs], self._kernel, self._bias) + state * self._recurrent
        output = self._activation(total)
        return output, output


class UGRNNCell(UnitsCell):
    """A plain cell with an update gate (Collins and others, 2017)."""

    _builds_in_call = True

    def __init__(
        self,
        num_units: int,
        initializer: InitializerLike | None = None,
        forget_bias: float = 1.0,
        activation: Activation = tanh,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(num_units, activation, reuse)
        self._initializer, self._forget_bias = initializer, forget_bias

    def build(self, input_shape: TensorShape) -> None:
        self._kernel = self._add_kernel("kernel", input_shape, 2, self._initializer)
        self._bias = self._add_bias("bias", 2)
        self.built = True

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        gate, candidate = arrays.split(affine([inputs, state], self._kernel, self._bias), 2, 1)
        output = _mixed(sigmoid(gate + self._forget_bias), state, self._activation(candidate))
        return output, output
