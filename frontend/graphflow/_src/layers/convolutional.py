"""Convolution and pooling layers, as classes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.naming import hidden, named
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.tensor_shape import Dimension, TensorShape
from graphflow._src.core.typing import Constraint, InitializerLike, Regularizer, TensorLike
from graphflow._src.layers.base import Declared, Layer
from graphflow._src.layers.core import Affine, activated, channels_first
from graphflow._src.layers.engine import InputSpec
from graphflow._src.layers.typing import ActivationLike, Sizes
from graphflow._src.nn import convolutions
from graphflow._src.nn.activations import bias_add
from graphflow._src.nn.pooling import pooled
from graphflow._src.nn.windows import as_image, layout
from graphflow._src.ops import arrays
from graphflow._src.ops.blocks import sizes_of
from graphflow._src.variables import initializers
from graphflow._src.variables.scopes import ScopeLike


def sizes_for_rank(name: str, value: Sizes, rank: int) -> tuple[int, ...]:
    """A size for each of `rank` spatial axes, from one for each or one for all."""
    if isinstance(value, (int, np.integer, Dimension)):
        return (int(value),) * rank
    sizes = list(value) if isinstance(value, Iterable) else []
    if len(sizes) != rank:
        raise ValueError(f"{name} must be an integer or {rank} of them, not {value!r}")
    return tuple(map(int, sizes))


def _padding(padding: str, *others: str) -> str:
    if padding.lower() not in (choices := ("valid", "same", *others)):
        raise ValueError(f"padding must be one of {', '.join(choices)}, not {padding!r}")
    return padding.lower()


def _axes(rank: int, data_format: str | None) -> str:
    return layout(rank, "NCW" if channels_first(data_format) else "NWC")


@dataclass(eq=False, repr=False)
class _Sliding(Declared):
    """The arguments that begin the list of a convolution layer."""

    rank: ClassVar[int]
    _OTHER_PADDINGS: ClassVar[tuple[str, ...]] = ()
    filters: int | None
    kernel_size: Sizes
    strides: Sizes = 1
    padding: str = "valid"
    data_format: str = "channels_last"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.filters = None if self.filters is None else int(self.filters)
        self.kernel_size = self._spatial("kernel_size")
        self.strides = self._spatial("strides")
        self.padding = _padding(self.padding, *self._OTHER_PADDINGS)
        self.input_spec = InputSpec(ndim=self.rank + 2)
        self._axes = _axes(self.rank, self.data_format)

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


@dataclass(eq=False, repr=False)
class _Dilated(_Sliding):
    dilation_rate: Sizes = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        self.dilation_rate = self._spatial("dilation_rate")


@dataclass(eq=False, repr=False)
class _Conv(Affine, _Dilated):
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


@dataclass(eq=False, repr=False)
class _ConvTranspose(Affine, _Sliding):
    def build(self, input_shape: TensorShape) -> None:
        shape = [*self._spatial("kernel_size"), self.filters, self._channels(input_shape)]
        self.kernel = self._parameter("kernel", shape)
        self._add_bias(self.filters, self.use_bias)

    def call(self, inputs: Tensor) -> Tensor:
        sizes = dict(zip(self._axes, sizes_of(inputs), strict=True))
        spatial, strides = self._axes.strip("NC"), self._spatial("strides")
        for axis, taps, stride in zip(spatial, self._spatial("kernel_size"), strides, strict=True):
            overhang = max(taps - stride, 0) if self.padding == "valid" else 0
            sizes[axis] = sizes[axis] * stride + overhang
        sizes["C"] = int(self.kernel.shape[-2])
        shape, name = list(sizes.values()), f"conv{self.rank}d_transpose"
        y = convolutions.conv_transpose(
            inputs, self.kernel, shape, strides, self.padding.upper(), self._axes, name=name
        )
        return activated(self.activation, self._biased(y))


@dataclass(eq=False, repr=False)
class _SeparableConv(_Dilated):
    """With `filters=None` there is no pointwise step."""

    depth_multiplier: int = 1
    activation: ActivationLike = None
    use_bias: bool = True
    depthwise_initializer: InitializerLike | None = None
    pointwise_initializer: InitializerLike | None = None
    bias_initializer: InitializerLike = initializers.Zeros
    depthwise_regularizer: Regularizer | None = None
    pointwise_regularizer: Regularizer | None = None
    bias_regularizer: Regularizer | None = None
    activity_regularizer: Regularizer | None = None
    depthwise_constraint: Constraint | None = None
    pointwise_constraint: Constraint | None = None
    bias_constraint: Constraint | None = None
    trainable: bool = True
    name: ScopeLike = None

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


class _Pooling(Layer):
    rank: ClassVar[int]
    op_type: ClassVar[str]

    def __init__(
        self,
        pool_size: Sizes,
        strides: Sizes,
        padding: str = "valid",
        data_format: str = "channels_last",
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, **kwargs)
        self.pool_size = sizes_for_rank("pool_size", pool_size, self.rank)
        self.strides = sizes_for_rank("strides", strides, self.rank)
        self.padding, self.data_format = _padding(padding), data_format
        self.input_spec = InputSpec(ndim=self.rank + 2)

    def _converted(self, inputs: TensorLike) -> Tensor:
        return convert_to_tensor(inputs)

    def call(self, inputs: Tensor) -> Tensor:
        axes, padding = _axes(self.rank, self.data_format), self.padding.upper()
        window = axes, self.pool_size, self.strides, padding
        if self.rank > 1:
            return pooled(self.op_type, inputs, *window)
        with hidden():
            return named(pooled(self.op_type, inputs, *window), "Squeeze")


class Conv1D(_Conv):
    """A convolution of sequences, then a bias and an activation."""

    rank = 1
    _OTHER_PADDINGS = ("causal",)


class Conv2D(_Conv):
    """A convolution of images, then a bias and an activation."""

    rank = 2


class Conv3D(_Conv):
    """A convolution of volumes, then a bias and an activation."""

    rank = 3


class Conv2DTranspose(_ConvTranspose):
    """A transposed convolution, which enlarges images by `strides`."""

    rank = 2


class Conv3DTranspose(_ConvTranspose):
    """A transposed convolution, which enlarges volumes by `strides`."""

    rank = 3


class SeparableConv1D(_SeparableConv):
    """A depthwise convolution of sequences, then a pointwise one."""

    rank = 1


class SeparableConv2D(_SeparableConv):
    """A depthwise convolution of images, then a pointwise one."""

    rank = 2


class MaxPooling1D(_Pooling):
    """The largest value of each window over sequences."""

    rank = 1
    op_type = "MaxPool"


class MaxPooling2D(_Pooling):
    """The largest value of each window over images."""

    rank = 2
    op_type = "MaxPool"


class MaxPooling3D(_Pooling):
    """The largest value of each window over volumes."""

    rank = 3
    op_type = "MaxPool"


class AveragePooling1D(_Pooling):
    """The mean of each window over sequences."""

    rank = 1
    op_type = "AvgPool"


class AveragePooling2D(_Pooling):
    """The mean of each window over images."""

    rank = 2
    op_type = "AvgPool"


class AveragePooling3D(_Pooling):
    """The mean of each window over volumes."""

    rank = 3
    op_type = "AvgPool"
