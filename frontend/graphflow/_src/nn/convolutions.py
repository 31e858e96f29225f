"""Convolutions of any rank: dilated, transposed, depthwise and separable."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Unpack

import numpy as np

from graphflow._src.core.build import apply, convert_to_tensor, either_name
from graphflow._src.core.composites import decomposition
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.naming import hidden, named
from graphflow._src.core.overrides import refuse_overrides
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.nn import windows
from graphflow._src.nn.windows import as_image, image_attrs, layout, window_attrs
from graphflow._src.ops import arrays
from graphflow._src.ops.arguments import required, required_name
from graphflow._src.ops.blocks import numbers_in, sizes_of
from graphflow._src.ops.typing import Extent, Ints, Padding
from graphflow_format.ops.windows import Window


def conv1d(
    value: TensorLike | None = None,
    filters: TensorLike | None = None,
    stride: Ints | None = None,
    padding: Padding | None = None,
    use_cudnn_on_gpu: bool | None = None,
    data_format: str | None = None,
    name: str | None = None,
    input: TensorLike | None = None,
    dilations: Ints | None = None,
) -> Tensor:
    """The correlation of sequences with filters of shape [width, in channels, out channels]."""
    x, axes = required_name("input", input, "value", value), layout(1, data_format)
    with name_scope(name, "conv1d", [x, filters]) as scope:
        attrs = image_attrs(axes, padding, strides=stride, dilations=dilations)
        image = as_image(x, axes)
        kernel = arrays.expand_dims(convert_to_tensor(required("filters", filters), image.dtype), 0)
        return arrays.squeeze(apply("Conv2D", image, kernel, name=scope, **attrs), axes.index("W"))


def _maybe_dilated(
    rates: Ints | None, name: str | None, build: Callable[[str | None], Tensor]
) -> Tensor:
    """`build(name)`. A dilated result is named after the op with which TensorFlow ends it."""
    if rates is None or np.max(rates) == 1:
        return build(name)
    with hidden():
        refuse_overrides(get_default_graph(), "SpaceToBatchND", "BatchToSpaceND")
        return named(build(None), "BatchToSpaceND")


def convolve(
    x: TensorLike,
    kernel: TensorLike,
    axes: str,
    strides: Ints | None,
    padding: Padding | None,
    dilations: Ints | None,
    name: str | None,
) -> Tensor:
    """The convolution op for the data format `axes`."""
    functions: list[Callable[..., Tensor]] = [conv1d, windows.conv2d, windows.conv3d]
    build = functools.partial(
        functions[len(axes) - 3], x, kernel, strides, padding, data_format=axes, dilations=dilations
    )
    return _maybe_dilated(dilations, name, lambda name: build(name=name))


def convolution(
    input: TensorLike,
    filter: TensorLike | None = None,
    padding: Padding | None = None,
    strides: Ints | None = None,
    dilation_rate: Ints | None = None,
    name: str | None = None,
    data_format: str | None = None,
    filters: TensorLike | None = None,
    dilations: Ints | None = None,
) -> Tensor:
    """The correlation of sequences, images or volumes with filters, which may be dilated."""
    kernel = required_name("filters", filters, "filter", filter)
    rates = either_name("dilations", dilations, "dilation_rate", dilation_rate)
    with name_scope(name, "convolution", [input, kernel]) as scope:
        x = convert_to_tensor(input, name="input")
        kernel = convert_to_tensor(kernel, x.dtype, "filter")
        axes = layout((kernel.type.rank or len(x.shape)) - 2, data_format)
        return convolve(x, kernel, axes, strides, padding, rates, scope)


def atrous_conv2d(
    value: TensorLike, filters: TensorLike, rate: int, padding: str, name: str | None = None
) -> Tensor:
    """`conv2d` with a stride of 1, and with the filter's taps `rate` pixels apart."""
    return convolution(value, filters, padding, dilation_rate=rate, name=name)


def conv_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: TensorLike,
    strides: Ints | None,
    padding: Padding = "SAME",
    data_format: str | None = None,
    dilations: Ints | None = None,
    name: str | None = None,
) -> Tensor:
    """The gradient of `convolution` with respect to an input of `output_shape`."""
    with name_scope(name, "conv_transpose", [input, filters, output_shape]) as scope:
        x = convert_to_tensor(input, name="input")
        kernel = convert_to_tensor(filters, x.dtype, "filter")
        sizes = convert_to_tensor(output_shape, name="input_sizes", dtype_hint="int32")
        axes = layout((kernel.type.rank or int(sizes.shape[0])) - 2, data_format)
        if len(axes) > 3:
            attrs = window_attrs(axes, padding, strides=strides, dilations=dilations)
            op_type = f"Conv{len(axes) - 2}DBackpropInput"
            return apply(op_type, sizes, kernel, x, name=scope, **attrs)
        at = axes.index("W")
        attrs = image_attrs(axes, padding, strides=strides, dilations=dilations)
        inputs = arrays.concat([sizes[:at], [1], sizes[at:]], 0), kernel[None], as_image(x, axes)
        return arrays.squeeze(apply("Conv2DBackpropInput", *inputs, name=scope, **attrs), at)


def conv1d_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: TensorLike,
    strides: Ints,
    padding: Padding = "SAME",
    data_format: str | None = "NWC",
    dilations: Ints | None = None,
    name: str | None = None,
) -> Tensor:
    """The gradient of `conv1d` with respect to an input of `output_shape`, used to upsample."""
    name = name or "conv1d_transpose"
    return conv_transpose(
        input, filters, output_shape, strides, padding, data_format, dilations, name
    )


def conv2d_transpose(
    value: TensorLike | None = None,
    filter: TensorLike | None = None,
    output_shape: TensorLike | None = None,
    strides: Ints | None = None,
    padding: Padding = "SAME",
    data_format: str | None = "NHWC",
    name: str | None = None,
    input: TensorLike | None = None,
    filters: TensorLike | None = None,
    dilations: Ints | None = None,
) -> Tensor:
    """The gradient of `conv2d` with respect to an input of `output_shape`, used to upsample."""
    x = required_name("input", input, "value", value)
    kernel = required_name("filters", filters, "filter", filter)
    sizes, name = required("output_shape", output_shape), name or "conv2d_transpose"
    return conv_transpose(x, kernel, sizes, strides, padding, data_format, dilations, name)


def conv3d_transpose(
    value: TensorLike | None = None,
    filter: TensorLike | None = None,
    output_shape: TensorLike | None = None,
    strides: Ints | None = None,
    padding: Padding = "SAME",
    data_format: str | None = "NDHWC",
    name: str | None = None,
    input: TensorLike | None = None,
    filters: TensorLike | None = None,
    dilations: Ints | None = None,
) -> Tensor:
    """The gradient of `conv3d` with respect to an input of `output_shape`, used to upsample."""
    x = required_name("input", input, "value", value)
    kernel = required_name("filters", filters, "filter", filter)
    sizes, name = required("output_shape", output_shape), name or "conv3d_transpose"
    return conv_transpose(x, kernel, sizes, strides, padding, data_format, dilations, name)


def atrous_conv2d_transpose(
    value: TensorLike,
    filters: TensorLike,
    output_shape: TensorLike,
    rate: int,
    padding: str,
    name: str | None = None,
) -> Tensor:
    """The gradient of `atrous_conv2d` with respect to an input of `output_shape`."""
    with name_scope(name, "atrous_conv2d_transpose", [value, filters, output_shape]) as scope:
        arguments = value, filters, output_shape, 1, padding, None, rate
        return _maybe_dilated(rate, scope, functools.partial(conv_transpose, *arguments))


def _grouped_sizes(sizes: Sequence[Extent]) -> list[Extent]:
    """A depthwise filter is that of a convolution with a group for each input channel."""
    return [sizes[0], sizes[1], 1, sizes[2] * sizes[3]]


def _grouped(kernel: Tensor) -> Tensor:
    return arrays.reshape(kernel, _grouped_sizes(sizes_of(kernel)))


@decomposition("DepthwiseConv2dNative")
def _depthwise(x: Tensor, kernel: Tensor, **attrs: Unpack[Window]) -> Tensor:
    if not x.shape[attrs["data_format"].index("C")].is_compatible_with(kernel.shape[2]):
        raise ValueError(f"A depthwise filter of shape {kernel.shape} does not fit the input")
    return apply("Conv2D", x, _grouped(kernel), **attrs)


@decomposition("DepthwiseConv2dNativeBackpropInput")
def _depthwise_to_input(
    sizes: Tensor, kernel: Tensor, g: Tensor, **attrs: Unpack[Window]
) -> Tensor:
    return apply("Conv2DBackpropInput", sizes, _grouped(kernel), g, **attrs)


@decomposition("DepthwiseConv2dNativeBackpropFilter")
def _depthwise_to_filter(x: Tensor, sizes: Tensor, g: Tensor, **attrs: Unpack[Window]) -> Tensor:
    slope = apply("Conv2DBackpropFilter", x, _grouped_sizes(numbers_in(sizes, 4)), g, **attrs)
    return arrays.reshape(slope, sizes)


def depthwise_conv2d_native(
    input: TensorLike,
    filter: TensorLike,
    strides: Ints,
    padding: Padding,
    data_format: str | None = "NHWC",
    dilations: Ints | None = None,
    name: str | None = None,
) -> Tensor:
    """The op behind `depthwise_conv2d`, which correlates each channel with filters of its own."""
    attrs = window_attrs(layout(2, data_format), padding, strides=strides, dilations=dilations)
    return apply("DepthwiseConv2dNative", input, filter, name=name, **attrs)


def depthwise_conv2d(
    input: TensorLike,
    filter: TensorLike,
    strides: Ints,
    padding: Padding,
    rate: Ints | None = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Ints | None = None,
) -> Tensor:
    """Each channel correlated with filters of its own: [height, width, channels, multiplier]."""
    rates = either_name("dilations", dilations, "rate", rate)
    with name_scope(name, "depthwise", [input, filter]) as scope:
        arguments = input, filter, strides, padding, data_format, rates
        return _maybe_dilated(rates, scope, functools.partial(depthwise_conv2d_native, *arguments))


def depthwise_conv2d_backprop_input(
    input_sizes: TensorLike,
    filter: TensorLike,
    out_backprop: TensorLike,
    strides: Ints,
    padding: Padding,
    data_format: str = "NHWC",
    dilations: Ints | None = None,
    name: str | None = None,
) -> Tensor:
    """The gradient of `depthwise_conv2d` with respect to its input."""
    attrs = window_attrs(data_format, padding, strides=strides, dilations=dilations)
    op_type = "DepthwiseConv2dNativeBackpropInput"
    return apply(op_type, input_sizes, filter, out_backprop, name=name, **attrs)


def depthwise_conv2d_backprop_filter(
    input: TensorLike,
    filter_sizes: TensorLike,
    out_backprop: TensorLike,
    strides: Ints,
    padding: Padding,
    data_format: str = "NHWC",
    dilations: Ints | None = None,
    name: str | None = None,
) -> Tensor:
    """The gradient of `depthwise_conv2d` with respect to its filter."""
    attrs = window_attrs(data_format, padding, strides=strides, dilations=dilations)
    op_type = "DepthwiseConv2dNativeBackpropFilter"
    return apply(op_type, input, filter_sizes, out_backprop, name=name, **attrs)


depthwise_conv2d_native_backprop_input = depthwise_conv2d_backprop_input
depthwise_conv2d_native_backprop_filter = depthwise_conv2d_backprop_filter


def separable_conv2d(
    input: TensorLike,
    depthwise_filter: TensorLike,
    pointwise_filter: TensorLike,
    strides: Ints,
    padding: Padding,
    rate: Ints | None = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Ints | None = None,
) -> Tensor:
    """A `depthwise_conv2d`, and then a 1 by 1 convolution that mixes the channels."""
    with name_scope(name, "separable_conv2d", [input, depthwise_filter, pointwise_filter]) as scope:
        x = depthwise_conv2d(
            input, depthwise_filter, strides, padding, rate, None, data_format, dilations
        )
        mixing = convert_to_tensor(pointwise_filter, x.dtype, "pointwise_filter")
        mixing.shape.assert_is_compatible_with([1, 1, None, None])
        return windows.conv2d(x, mixing, 1, "VALID", data_format=data_format, name=scope)
