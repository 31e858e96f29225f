"""What convolution and pooling layers compute, for tf.layers and for Keras."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import ClassVar

import numpy as np

from graphflow._src.core.naming import hidden, named
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.tensor_shape import Dimension, TensorShape
from graphflow._src.layers.core import activated, channels_first
from graphflow._src.layers.engine import BaseLayer, InputSpec
from graphflow._src.layers.typing import ActivationLike, Sizes
from graphflow._src.nn import convolutions
from graphflow._src.nn.activations import bias_add
from graphflow._src.nn.pooling import pooled
from graphflow._src.nn.windows import as_image, layout
from graphflow._src.ops import arrays
from graphflow._src.ops.blocks import sizes_of


def sizes_for_rank(name: str, value: Sizes, rank: int) -> tuple[int, ...]:
    """A size for each of `rank` spatial axes, from one for each or one for all."""
    if isinstance(value, (int, np.integer, Dimension)):
        return (int(value),) * rank
    sizes = list(value) if isinstance(value, Iterable) else []
    if len(sizes) != rank or any(getattr(size, "value", size) is None for size in sizes):
        raise ValueError(f"{name} must be an integer or {rank} of them, not {value!r}")
    return tuple(map(int, sizes))


def _padding(padding: str, *others: str) -> str:
    if padding.lower() not in (choices := ("valid", "same", *others)):
        raise ValueError(f"padding must be one of {', '.join(choices)}, not {padding!r}")
    return padding.lower()


def axes_of(rank: int, data_format: str | None) -> str:
    return layout(rank, "NCW" if channels_first(data_format) else "NWC")


class SlidingBase(BaseLayer):
    rank: ClassVar[int]
    _OTHER_PADDINGS: ClassVar[tuple[str, ...]] = ()
    filters: int | None
    kernel_size: Sizes
    strides: Sizes
    padding: str
    data_format: str
    dilation_rate: Sizes = 1
    activation: ActivationLike
    use_bias: bool

    def _check_window(self) -> None:
        self.filters = None if self.filters is None else int(self.filters)
        self.kernel_size = self._spatial("kernel_size")
        self.strides = self._spatial("strides")
        self.dilation_rate = self._spatial("dilation_rate")
        self.padding = _padding(self.padding, *self._OTHER_PADDINGS)
        self.input_spec = InputSpec(ndim=self.rank + 2)
        self._axes = axes_of(self.rank, self.data_format)

    def _spatial(self, field: str) -> tuple[int, ...]:
        """The value of a field, as a size for each spatial axis."""
        return sizes_for_rank(field, getattr(self, field), self.rank)

    def _channels(self, input_shape: TensorShape) -> int:
        return self._known_size(input_shape, self._axes.index("C"))

    def _add_bias(self, size: int | None, wanted: bool) -> None:
        self.bias = self._parameter("bias", [size]) if wanted else None
        self.built = True

    def _biased(self, y: Tensor) -> Tensor:
        return y if self.bias is None else bias_add(y, self.bias, self._axes)


class ConvBase(SlidingBase):
    def build(self, input_shape: TensorShape) -> None:
        shape = [*self._spatial("kernel_size"), self._channels(input_shape), self.filters]
        self.kernel = self._parameter("kernel", shape)
        self._add_bias(self.filters, self.use_bias)

    def call(self, inputs: Tensor) -> Tensor:
        strides, rates = self._spatial("strides"), self._spatial("dilation_rate")
        padding: str | list[list[int]] = self.padding.upper()
        if self.padding == "causal":
            past = (self._spatial("kernel_size")[0] - 1) * rates[0]
            padding = [[past if axis == "W" else 0, 0] for axis in self._axes]
        y = convolutions.convolve(inputs, self.kernel, self._axes, strides, padding, rates, None)
        return activated(self.activation, self._biased(y))


class ConvTransposeBase(SlidingBase):
    output_padding: Sizes | None = None

    def build(self, input_shape: TensorShape) -> None:
        shape = [*self._spatial("kernel_size"), self.filters, self._channels(input_shape)]
        self.kernel = self._parameter("kernel", shape)
        self._add_bias(self.filters, self.use_bias)

    def call(self, inputs: Tensor) -> Tensor:
        sizes = dict(zip(self._axes, sizes_of(inputs), strict=True))
        strides, rates = self._spatial("strides"), self._spatial("dilation_rate")
        for at, axis in enumerate(self._axes.strip("NC")):
            taps = (self._spatial("kernel_size")[at] - 1) * rates[at] + 1
            if self.output_padding is None:
                overhang = max(taps - strides[at], 0) if self.padding == "valid" else 0
            else:
                kept = taps if self.padding == "valid" else taps % 2
                overhang = kept - strides[at] + self._spatial("output_padding")[at]
            sizes[axis] = sizes[axis] * strides[at] + overhang
        sizes["C"] = int(self.kernel.shape[-2])
        shape, name = list(sizes.values()), f"conv{self.rank}d_transpose"
        y = convolutions.conv_transpose(
            inputs, self.kernel, shape, strides, self.padding.upper(), self._axes, rates, name
        )
        return activated(self.activation, self._biased(y))


class SeparableConvBase(SlidingBase):
    """With `filters=None` there is no pointwise step."""

    depth_multiplier: int

    def build(self, input_shape: TensorShape) -> None:
        channels = self._channels(input_shape)
        shape, depth = [*self._spatial("kernel_size"), channels], channels * self.depth_multiplier
        self.depthwise_kernel = self._parameter(
            "depthwise_kernel", [*shape, self.depth_multiplier], "depthwise"
        )
        if self.filters is not None:
            self.pointwise_kernel = self._parameter(
                "pointwise_kernel", [*[1] * self.rank, depth, self.filters], "pointwise"
            )
        self._add_bias(self.filters or depth, self.use_bias)

    def call(self, inputs: Tensor) -> Tensor:
        kernels: list[Operand] = [self.depthwise_kernel]
        if self.filters:
            kernels.append(self.pointwise_kernel)
        strides, rates = self._spatial("strides"), self._spatial("dilation_rate")
        if self.rank == 1:
            inputs, kernels = as_image(inputs, self._axes), [kernel[None] for kernel in kernels]
            strides, rates = (1, *strides), (1, *rates)
        convolve: Callable[..., Tensor] = (
            convolutions.separable_conv2d if self.filters else convolutions.depthwise_conv2d
        )
        axes = layout(2, self._axes)
        y = convolve(inputs, *kernels, strides, self.padding.upper(), rates, data_format=axes)
        y = self._biased(y)
        return activated(
            self.activation, arrays.squeeze(y, axes.index("H")) if self.rank == 1 else y
        )


class PoolingBase(BaseLayer):
    rank: ClassVar[int]
    op_type: ClassVar[str]

    def _set_window(self, pool_size: Sizes, strides: Sizes, padding: str, data_format: str) -> None:
        self.pool_size = sizes_for_rank("pool_size", pool_size, self.rank)
        self.strides = sizes_for_rank("strides", strides, self.rank)
        self.padding, self.data_format = _padding(padding), data_format
        self.input_spec = InputSpec(ndim=self.rank + 2)

    def call(self, inputs: Tensor) -> Tensor:
        axes, padding = axes_of(self.rank, self.data_format), self.padding.upper()
        window = axes, self.pool_size, self.strides, padding
        if self.rank > 1:
            return pooled(self.op_type, inputs, *window)
        with hidden():
            return named(pooled(self.op_type, inputs, *window), "Squeeze")
