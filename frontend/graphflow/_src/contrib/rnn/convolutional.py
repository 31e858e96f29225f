"""An LSTM whose states are images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NotRequired, TypedDict, Unpack

from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.nn.convolutions import convolution
from graphflow._src.ops import arrays
from graphflow._src.ops.elementwise import sigmoid, tanh
from graphflow._src.rnn.base import LSTMStateTuple, RNNCell
from graphflow._src.variables import initializers
from graphflow._src.variables.scopes import ScopeLike, get_variable


class ConvLSTMCell(RNNCell):
    """An LSTM cell whose gates are convolutions.

    `input_shape` has no batch axis, and its channels come last.
    """

    def __init__(
        self,
        conv_ndims: int,
        input_shape: Sequence[int],
        output_channels: int,
        kernel_shape: Sequence[int],
        use_bias: bool = True,
        skip_connection: bool = False,
        forget_bias: float = 1.0,
        initializers: object = None,
        name: str = "conv_lstm_cell",
    ) -> None:
        super().__init__(name=name)
        if len(input_shape) != conv_ndims + 1:
            raise ValueError(f"input_shape must have {conv_ndims + 1} sizes, not {input_shape}")
        if skip_connection or initializers is not None:
            raise NotImplementedError("ConvLSTMCell has no skip_connection and no initializers")
        self._shape = TensorShape([*input_shape[:-1], output_channels])
        self._kernel_shape, self._use_bias, self._forget_bias = kernel_shape, use_bias, forget_bias

    @property
    def output_size(self) -> TensorShape:
        return self._shape

    @property
    def state_size(self) -> LSTMStateTuple:
        return LSTMStateTuple(self._shape, self._shape)

    def call(
        self, inputs: Tensor, state: tuple[Tensor, Tensor], scope: ScopeLike = None
    ) -> tuple[Tensor, LSTMStateTuple]:
        c, h = state
        x, width = arrays.concat([inputs, h], -1), 4 * self._shape[-1]
        kernel = get_variable("kernel", [*self._kernel_shape, x.shape[-1], width], x.dtype)
        gates = convolution(x, kernel, "SAME")
        if self._use_bias:
            gates += get_variable("biases", [width], x.dtype, initializers.zeros)
        input_gate, candidate, forget_gate, output_gate = arrays.split(gates, 4, -1)
        c = sigmoid(forget_gate + self._forget_bias) * c + sigmoid(input_gate) * tanh(candidate)
        h = tanh(c) * sigmoid(output_gate)
        return h, LSTMStateTuple(c, h)


class _Keywords(TypedDict):
    input_shape: Sequence[int]
    output_channels: int
    kernel_shape: Sequence[int]
    use_bias: NotRequired[bool]
    skip_connection: NotRequired[bool]
    forget_bias: NotRequired[float]
    initializers: NotRequired[object]


class Conv1DLSTMCell(ConvLSTMCell):
    """A `ConvLSTMCell` whose input at each step is a sequence."""

    def __init__(self, name: str = "conv_1d_lstm_cell", **kwargs: Unpack[_Keywords]) -> None:
        super().__init__(1, name=name, **kwargs)


class Conv2DLSTMCell(ConvLSTMCell):
    """A `ConvLSTMCell` whose input at each step is an image."""

    def __init__(self, name: str = "conv_2d_lstm_cell", **kwargs: Unpack[_Keywords]) -> None:
        super().__init__(2, name=name, **kwargs)


class Conv3DLSTMCell(ConvLSTMCell):
    """A `ConvLSTMCell` whose input at each step is a volume."""

    def __init__(self, name: str = "conv_3d_lstm_cell", **kwargs: Unpack[_Keywords]) -> None:
        super().__init__(3, name=name, **kwargs)
