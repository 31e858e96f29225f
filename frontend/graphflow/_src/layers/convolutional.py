"""Convolution and pooling layers, as classes."""

from __future__ import annotations

import numbers
from dataclasses import dataclass
from typing import Any, ClassVar

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.naming import hidden, named
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import Dimension
from graphflow._src.layers.base import Declared, InputSpec, Layer
from graphflow._src.layers.core import Affine, activated, channels_first
from graphflow._src.nn import convolutions
from graphflow._src.nn.activations import bias_add
from graphflow._src.nn.pooling import pooled
from graphflow._src.nn.windows import as_image, layout
from graphflow._src.ops import arrays
from graphflow._src.ops.blocks import sizes_of
from graphflow._src.variables import initializers


def sizes_for_rank(name: str, value: Any, rank: int) -> tuple[int, ...]:
    one = isinstance(value, (numbers.Integral, Dimension))
    sizes = [value] * rank if one else list(value) if hasattr(value, "__iter__") else []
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
    filters: Any
    kernel_size: Any
    strides: Any = 1
    padding: str = "valid"
    data_format: str = "channels_last"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.filters = None if self.filters is None else int(self.filters)
        self.kernel_size = sizes_for_rank("kernel_size", self.kernel_size, self.rank)
        self.strides = sizes_for_rank("strides", self.strides, self.rank)
        self.padding = _padding(self.padding, *["causal"] * isinstance(self, Conv1D))
        self.input_spec = InputSpec(ndim=self.rank + 2)
        self._axes = _axes(self.rank, self.data_format)

    def _channels(self, input_shape: Any) -> int:
        return self._known_size(input_shape, self._axes.index("C"))

    def _add_bias(self, size: int, wanted: bool) -> None:
        self.bias = self._parameter("bias", [size]) if wanted else None
        self.built = True

    def _biased(self, y: Tensor) -> Tensor:
        return y if self.bias is None else bias_add(y, self.bias, self._axes)


@dataclass(eq=False, repr=False)
class _Dilated(_Sliding):
    dilation_rate: Any = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        self.dilation_rate = sizes_for_rank("dilation_rate", self.dilation_rate, self.rank)


@dataclass(eq=False, repr=False)
class _Conv(Affine, _Dilated):
    def build(self, input_shape: Any) -> None:
        shape = [*self.kernel_size, self._channels(input_shape), self.filters]
        self.kernel = self._parameter("kernel", shape)
        self._add_bias(self.filters, self.use_bias)

    def call(self, inputs: Tensor) -> Any:
        padding: Any = self.padding.upper()
        if self.padding == "causal":
            past = (self.kernel_size[0] - 1) * self.dilation_rate[0]
            padding = [[past * (axis == "W"), 0] for axis in self._axes]
        y = convolutions.convolve(
            inputs, self.kernel, self._axes, self.strides, padding, self.dilation_rate, None
        )
        return activated(self.activation, self._biased(y))


@dataclass(eq=False, repr=False)
class _ConvTranspose(Affine, _Sliding):
    def build(self, input_shape: Any) -> None:
        shape = [*self.kernel_size, self.filters, self._channels(input_shape)]
        self.kernel = self._parameter("kernel", shape)
        self._add_bias(self.filters, self.use_bias)

    def call(self, inputs: Tensor) -> Any:
        sizes = dict(zip(self._axes, sizes_of(inputs), strict=True), C=self.filters)
        spatial = self._axes.strip("NC")
        for axis, taps, stride in zip(spatial, self.kernel_size, self.strides, strict=True):
            overhang = max(taps - stride, 0) if self.padding == "valid" else 0
            sizes[axis] = sizes[axis] * stride + overhang
        shape, name = list(sizes.values()), f"conv{self.rank}d_transpose"
        y = convolutions.conv_transpose(
            inputs, self.kernel, shape, self.strides, self.padding.upper(), self._axes, name=name
        )
        return activated(self.activation, self._biased(y))


@dataclass(eq=False, repr=False)
class _SeparableConv(_Dilated):
    """With `filters=None` there is no pointwise step."""

    depth_multiplier: int = 1
    activation: Any = None
    use_bias: bool = True
    depthwise_initializer: Any = None
    pointwise_initializer: Any = None
    bias_initializer: Any = initializers.Zeros
    depthwise_regularizer: Any = None
    pointwise_regularizer: Any = None
    bias_regularizer: Any = None
    activity_regularizer: Any = None
    depthwise_constraint: Any = None
    pointwise_constraint: Any = None
    bias_constraint: Any = None
    trainable: bool = True
    name: Any = None

    def build(self, input_shape: Any) -> None:
        channels = self._channels(input_shape)
        shape, depth = [*self.kernel_size, channels], channels * self.depth_multiplier
        self.depthwise_kernel = self._parameter(
            "depthwise_kernel", [*shape, self.depth_multiplier], "depthwise"
        )
        if self.filters is not None:
            self.pointwise_kernel = self._parameter(
                "pointwise_kernel", [*[1] * self.rank, depth, self.filters], "pointwise"
            )
        self._add_bias(self.filters or depth, self.use_bias)

    def call(self, inputs: Tensor) -> Any:
        kernels = [self.depthwise_kernel, *([self.pointwise_kernel] if self.filters else [])]
        strides, rates = self.strides, self.dilation_rate
        if self.rank == 1:
            inputs, kernels = as_image(inputs, self._axes), [kernel[None] for kernel in kernels]
            strides, rates = (1, *strides), (1, *rates)
        function: Any = (
            convolutions.separable_conv2d if self.filters else convolutions.depthwise_conv2d
        )
        axes = layout(2, self._axes)
        y = function(inputs, *kernels, strides, self.padding.upper(), rates, data_format=axes)
        y = self._biased(y)
        return activated(
            self.activation, arrays.squeeze(y, axes.index("H")) if self.rank == 1 else y
        )


class _Pooling(Layer):
    rank: ClassVar[int]
    op_type: ClassVar[str]

    def __init__(
        self,
        pool_size: Any,
        strides: Any,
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

    def _converted(self, inputs: Any) -> Any:
        return convert_to_tensor(inputs)

    def call(self, inputs: Tensor) -> Tensor:
        axes, padding = _axes(self.rank, self.data_format), self.padding.upper()
        window = axes, self.pool_size, self.strides, padding
        if self.rank > 1:
            return pooled(self.op_type, inputs, *window)
        with hidden():
            return named(pooled(self.op_type, inputs, *window), "Squeeze")


def _ranks(pattern: str, base: type[Layer], *ranks: int, **attributes: Any) -> list[Any]:
    """A subclass for each number of spatial axes."""
    shared = {"__module__": __name__, **attributes}
    return [type(pattern.format(n), (base,), {"rank": n, **shared}) for n in ranks]


Conv1D, Conv2D, Conv3D = _ranks("Conv{}D", _Conv, 1, 2, 3)
Conv2DTranspose, Conv3DTranspose = _ranks("Conv{}DTranspose", _ConvTranspose, 2, 3)
SeparableConv1D, SeparableConv2D = _ranks("SeparableConv{}D", _SeparableConv, 1, 2)
MaxPooling1D, MaxPooling2D, MaxPooling3D = _ranks(
    "MaxPooling{}D", _Pooling, 1, 2, 3, op_type="MaxPool"
)
AveragePooling1D, AveragePooling2D, AveragePooling3D = _ranks(
    "AveragePooling{}D", _Pooling, 1, 2, 3, op_type="AvgPool"
)
