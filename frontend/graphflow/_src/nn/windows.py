"""The convolution ops, and the attributes that they share with the pools."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from graphflow._src.core.build import apply, convert_to_tensor, either_name
from graphflow._src.core.tensor import Tensor, TensorLike
from graphflow._src.ops import arrays


def layout(spatial: int, data_format: str | None) -> str:
    """The data format for that many spatial axes, with channels placed as in `data_format`."""
    if not 1 <= spatial <= 3:
        raise ValueError(f"There must be 1 to 3 spatial axes, not {spatial}")
    if not re.fullmatch("NCD?H?W|ND?H?WC", data_format or "NWC"):
        raise ValueError(f"There is no data_format {data_format!r}")
    axes = "DHW"[-spatial:]
    return f"NC{axes}" if (data_format or "").startswith("NC") else f"N{axes}C"


def per_axis(value: Any, data_format: str) -> list[int]:
    """One number, one for each spatial axis, or one for every axis, as one for every axis."""
    spatial = len(data_format) - 2
    sizes = [int(size) for size in np.ravel(1 if value is None else value)]
    if len(sizes) not in (1, spatial):
        return sizes
    sizes *= spatial // len(sizes)
    return [1, 1, *sizes] if data_format[1] == "C" else [1, *sizes, 1]


def window_attrs(data_format: str, padding: Any, **sizes: Any) -> dict[str, Any]:
    """The attributes of a window op. `padding` is "SAME", "VALID" or a pair for every axis."""
    named = isinstance(padding, (str, bytes))
    return {key: per_axis(value, data_format) for key, value in sizes.items()} | {
        "padding": padding if named else "EXPLICIT",
        "explicit_paddings": () if named else np.ravel(padding),
        "data_format": data_format,
    }


def as_image(x: TensorLike, data_format: str) -> Tensor:
    """A batch of sequences as images that are one row high."""
    sequences = convert_to_tensor(x)
    sequences.shape.with_rank(3)
    return arrays.expand_dims(sequences, data_format.index("W"))


def image_attrs(data_format: str, padding: Any, **sizes: Any) -> dict[str, Any]:
    """`window_attrs` for sequences that `as_image` has made into images."""
    at = data_format.index("W")
    sizes = {key: np.insert(per_axis(value, data_format), at, 1) for key, value in sizes.items()}
    if not isinstance(padding, (str, bytes)):
        padding = np.insert(padding, at, 0, axis=0)
    return window_attrs(layout(2, data_format), padding, **sizes)


def conv2d(
    input: TensorLike,
    filter: TensorLike = None,
    strides: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str | None = "NHWC",
    dilations: Any = None,
    name: str | None = None,
    filters: TensorLike = None,
) -> Tensor:
    """The plugin picks its own kernel, whatever `use_cudnn_on_gpu` says."""
    attrs = window_attrs(data_format or "NHWC", padding, strides=strides, dilations=dilations)
    return apply(
        "Conv2D", input, either_name("filters", filters, "filter", filter), name=name, **attrs
    )


def conv3d(
    input: TensorLike,
    filter: TensorLike = None,
    strides: Any = None,
    padding: Any = None,
    data_format: str | None = "NDHWC",
    dilations: Any = None,
    name: str | None = None,
    filters: TensorLike = None,
) -> Tensor:
    attrs = window_attrs(data_format or "NDHWC", padding, strides=strides, dilations=dilations)
    return apply(
        "Conv3D", input, either_name("filters", filters, "filter", filter), name=name, **attrs
    )


def conv2d_backprop_input(
    input_sizes: Any,
    filter: TensorLike = None,
    out_backprop: TensorLike = None,
    strides: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str | None = "NHWC",
    dilations: Any = None,
    name: str | None = None,
    filters: TensorLike = None,
) -> Tensor:
    kernel = either_name("filters", filters, "filter", filter)
    attrs = window_attrs(data_format or "NHWC", padding, strides=strides, dilations=dilations)
    return apply("Conv2DBackpropInput", input_sizes, kernel, out_backprop, name=name, **attrs)


def conv2d_backprop_filter(
    input: TensorLike,
    filter_sizes: Any,
    out_backprop: TensorLike,
    strides: Any,
    padding: Any,
    use_cudnn_on_gpu: bool = True,
    data_format: str | None = "NHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    attrs = window_attrs(data_format or "NHWC", padding, strides=strides, dilations=dilations)
    return apply("Conv2DBackpropFilter", input, filter_sizes, out_backprop, name=name, **attrs)


def conv3d_backprop_filter(
    input: TensorLike,
    filter_sizes: Any,
    out_backprop: TensorLike,
    strides: Any,
    padding: Any,
    data_format: str = "NDHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    attrs = window_attrs(data_format, padding, strides=strides, dilations=dilations)
    return apply("Conv3DBackpropFilter", input, filter_sizes, out_backprop, name=name, **attrs)


conv3d_backprop_filter_v2 = conv3d_backprop_filter
