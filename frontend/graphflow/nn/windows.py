"""Convolution and pooling."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphflow.framework.build import apply, either_name
from graphflow.framework.tensor import Tensor, TensorLike

__all__ = [
    "avg_pool", "avg_pool2d", "avg_pool3d", "conv2d", "conv2d_backprop_filter",
    "conv2d_backprop_input", "conv2d_transpose", "conv3d", "max_pool", "max_pool2d", "max_pool3d",
]  # fmt: skip


def _per_axis(value: Any, data_format: str) -> list[int]:
    """One number, one for each spatial axis, or one for every axis, as one for every axis."""
    spatial = len(data_format) - 2
    sizes = [int(size) for size in np.ravel(1 if value is None else value)]
    if len(sizes) not in (1, spatial):
        return sizes
    sizes *= spatial // len(sizes)
    return [1, 1, *sizes] if data_format[1] == "C" else [1, *sizes, 1]


def window_attrs(data_format: str, padding: Any, **per_axis: Any) -> dict[str, Any]:
    """The attributes of a window op. `padding` is "SAME", "VALID" or a pair for every axis."""
    named = isinstance(padding, (str, bytes))
    return {key: _per_axis(value, data_format) for key, value in per_axis.items()} | {
        "padding": padding if named else "EXPLICIT",
        "explicit_paddings": () if named else np.ravel(padding),
        "data_format": data_format,
    }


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


def conv2d_transpose(
    value: TensorLike = None,
    filter: TensorLike = None,
    output_shape: Any = None,
    strides: Any = None,
    padding: Any = "SAME",
    data_format: str | None = "NHWC",
    name: str | None = None,
    input: TensorLike = None,
    filters: TensorLike = None,
    dilations: Any = None,
) -> Tensor:
    x, name = either_name("input", input, "value", value), name or "conv2d_transpose"
    return conv2d_backprop_input(
        output_shape, filter, x, strides, padding, True, data_format, dilations, name, filters
    )


def _pool(op_type: str, default_format: str) -> Callable[..., Tensor]:
    def function(
        value: TensorLike = None,
        ksize: Any = None,
        strides: Any = None,
        padding: Any = None,
        data_format: str | None = default_format,
        name: str | None = None,
        input: TensorLike = None,
    ) -> Tensor:
        attrs = window_attrs(data_format or default_format, padding, ksize=ksize, strides=strides)
        return apply(op_type, either_name("input", input, "value", value), name=name, **attrs)

    return function


max_pool = max_pool2d = _pool("MaxPool", "NHWC")
avg_pool = avg_pool2d = _pool("AvgPool", "NHWC")
max_pool3d, avg_pool3d = _pool("MaxPool3D", "NDHWC"), _pool("AvgPool3D", "NDHWC")
