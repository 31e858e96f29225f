"""The convolution ops, and the attributes that they share with the pools."""

from __future__ import annotations

import re

import numpy as np

from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops.arguments import required, required_name
from graphflow._src.ops.typing import Ints, Padding
from graphflow_format.ir.program import Attrs


def layout(spatial: int, data_format: str | None) -> str:
    """The data format for that many spatial axes, with channels placed as in `data_format`."""
    if not 1 <= spatial <= 3:
        raise ValueError(f"There must be 1 to 3 spatial axes, not {spatial}")
    if not re.fullmatch("NCD?H?W|ND?H?WC", data_format or "NWC"):
        raise ValueError(f"There is no data_format {data_format!r}")
    axes = "DHW"[-spatial:]
    return f"NC{axes}" if (data_format or "").startswith("NC") else f"N{axes}C"


def per_axis(value: Ints | None, data_format: str) -> list[int]:
    """One number, one for each spatial axis, or one for every axis, as one for every axis."""
    spatial = len(data_format) - 2
    sizes = [int(size) for size in np.ravel(1 if value is None else value)]
    if len(sizes) not in (1, spatial):
        return sizes
    sizes *= spatial // len(sizes)
    return [1, 1, *sizes] if data_format[1] == "C" else [1, *sizes, 1]


def window_attrs(data_format: str, padding: Padding | None, **sizes: Ints | None) -> Attrs:
    """The attributes of a window op. `padding` is "SAME", "VALID" or a pair for every axis."""
    if isinstance(padding, (str, bytes)):
        kind, amounts = padding, []
    else:
        kind, amounts = "EXPLICIT", np.ravel(required("padding", padding)).tolist()
    windows = {key: per_axis(value, data_format) for key, value in sizes.items()}
    return {**windows, "padding": kind, "explicit_paddings": amounts, "data_format": data_format}


def as_image(x: TensorLike, data_format: str) -> Tensor:
    """A batch of sequences as images that are one row high."""
    sequences = convert_to_tensor(x)
    sequences.shape.with_rank(3)
    return arrays.expand_dims(sequences, data_format.index("W"))


def image_attrs(data_format: str, padding: Padding | None, **sizes: Ints | None) -> Attrs:
    """`window_attrs` for sequences that `as_image` has made into images."""
    at = data_format.index("W")
    sizes = {key: np.insert(per_axis(value, data_format), at, 1) for key, value in sizes.items()}
    if not isinstance(padding, (str, bytes)):
        padding = np.insert(required("padding", padding), at, 0, axis=0)
    return window_attrs(layout(2, data_format), padding, **sizes)


def conv2d(
    input: TensorLike,
    filter: TensorLike | None = None,
    strides: Ints | None = None,
    padding: Padding | None = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str | None = "NHWC",
    dilations: Ints | None = None,
    name: str | None = None,
    filters: TensorLike | None = None,
) -> Tensor:
    """The correlation of images with filters of shape [height, width, in channels, out channels].

    The plugin picks its own kernel, whatever `use_cudnn_on_gpu` says.
    """
    attrs = window_attrs(data_format or "NHWC", padding, strides=strides, dilations=dilations)
    return apply(
        "Conv2D", input, required_name("filters", filters, "filter", filter), name=name, **attrs
    )


def conv3d(
    input: TensorLike,
    filter: TensorLike | None = None,
    strides: Ints | None = None,
    padding: Padding | None = None,
    data_format: str | None = "NDHWC",
    dilations: Ints | None = None,
    name: str | None = None,
    filters: TensorLike | None = None,
) -> Tensor:
    """The correlation of volumes with filters of shape [depth, height, width, in, out]."""
    attrs = window_attrs(data_format or "NDHWC", padding, strides=strides, dilations=dilations)
    return apply(
        "Conv3D", input, required_name("filters", filters, "filter", filter), name=name, **attrs
    )


def conv2d_backprop_input(
    input_sizes: TensorLike,
    filter: TensorLike | None = None,
    out_backprop: TensorLike | None = None,
    strides: Ints | None = None,
    padding: Padding | None = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str | None = "NHWC",
    dilations: Ints | None = None,
    name: str | None = None,
    filters: TensorLike | None = None,
) -> Tensor:
    """The gradient of `conv2d` with respect to its input, given that of its result."""
    kernel = required_name("filters", filters, "filter", filter)
    attrs = window_attrs(data_format or "NHWC", padding, strides=strides, dilations=dilations)
    slope = required("out_backprop", out_backprop)
    return apply("Conv2DBackpropInput", input_sizes, kernel, slope, name=name, **attrs)


def conv2d_backprop_filter(
    input: TensorLike,
    filter_sizes: TensorLike,
    out_backprop: TensorLike,
    strides: Ints,
    padding: Padding,
    use_cudnn_on_gpu: bool = True,
    data_format: str | None = "NHWC",
    dilations: Ints | None = None,
    name: str | None = None,
) -> Tensor:
    """The gradient of `conv2d` with respect to its filter, given that of its result."""
    attrs = window_attrs(data_format or "NHWC", padding, strides=strides, dilations=dilations)
    return apply("Conv2DBackpropFilter", input, filter_sizes, out_backprop, name=name, **attrs)


def conv3d_backprop_filter(
    input: TensorLike,
    filter_sizes: TensorLike,
    out_backprop: TensorLike,
    strides: Ints,
    padding: Padding,
    data_format: str = "NDHWC",
    dilations: Ints | None = None,
    name: str | None = None,
) -> Tensor:
    """The gradient of `conv3d` with respect to its filter, given that of its result."""
    attrs = window_attrs(data_format, padding, strides=strides, dilations=dilations)
    return apply("Conv3DBackpropFilter", input, filter_sizes, out_backprop, name=name, **attrs)


conv3d_backprop_filter_v2 = conv3d_backprop_filter
