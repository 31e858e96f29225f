"""Pools of any rank, and running a window op on dilated windows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from graphflow._src.core.build import apply, convert_to_tensor, either_name, make_op
from graphflow._src.core.composites import decomposition
from graphflow._src.core.overrides import refuse_overrides
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.nn.windows import as_image, image_attrs, layout, per_axis, window_attrs
from graphflow._src.ops import arrays, blocks
from graphflow._src.ops.arguments import required_name
from graphflow._src.ops.elementwise import cast
from graphflow._src.ops.reductions import reduce_max
from graphflow._src.ops.typing import Ints, Padding
from graphflow_format.ir.dtypes import DType, float64, int64


def _over_channels(x: TensorLike, ksize: list[int], strides: list[int], name: str | None) -> Tensor:
    if ksize != strides or max(ksize[:-1]) > 1:
        raise ValueError("A pool over channels needs strides equal to ksize, and 1 on other axes")
    with name_scope(name, "MaxPool", [x]) as scope:
        x = convert_to_tensor(x, name="input")
        refuse_overrides(x.graph, "MaxPool")
        *outer, channels = blocks.sizes_of(x, 4)
        groups = arrays.reshape(x, [*outer, channels // ksize[-1], ksize[-1]])
        return reduce_max(groups, -1, name=scope)


def pooled(
    op_type: str,
    x: TensorLike,
    axes: str,
    ksize: Ints | None,
    strides: Ints | None,
    padding: Padding | None,
    name: str | None = None,
) -> Tensor:
    """A MaxPool or an AvgPool for the data format `axes`."""
    if len(axes) == 3:
        attrs = image_attrs(axes, padding, ksize=ksize, strides=strides)
        result = apply(op_type, as_image(x, axes), name=name, **attrs)
        return arrays.squeeze(result, axes.index("W"))
    if (op_type, axes) == ("MaxPool", "NHWC") and per_axis(ksize, axes)[-1] > 1:
        return _over_channels(x, per_axis(ksize, axes), per_axis(strides, axes), name)
    attrs = window_attrs(axes, padding, ksize=ksize, strides=strides)
    return apply(f"{op_type}3D" if len(axes) == 5 else op_type, x, name=name, **attrs)


def _pool(
    op_type: str,
    spatial: int | None,
    default_name: str,
    input: TensorLike,
    ksize: Ints | None,
    strides: Ints | None,
    padding: Padding | None,
    data_format: str | None,
    name: str | None,
) -> Tensor:
    with name_scope(name, default_name, [input]) as scope:
        x = convert_to_tensor(input, name="input")
        axes = layout(spatial or len(x.shape) - 2, data_format)
        return pooled(op_type, x, axes, ksize, strides, padding, scope)


def max_pool(
    value: TensorLike | None = None,
    ksize: Ints | None = None,
    strides: Ints | None = None,
    padding: Padding | None = None,
    data_format: str = "NHWC",
    name: str | None = None,
    input: TensorLike | None = None,
) -> Tensor:
    """The largest value of each window over images."""
    x = required_name("input", input, "value", value)
    return _pool("MaxPool", 2, "MaxPool", x, ksize, strides, padding, data_format, name)


def max_pool1d(
    input: TensorLike,
    ksize: Ints,
    strides: Ints,
    padding: Padding,
    data_format: str = "NWC",
    name: str | None = None,
) -> Tensor:
    """The largest value of each window over sequences."""
    return _pool("MaxPool", 1, "MaxPool1d", input, ksize, strides, padding, data_format, name)


def max_pool2d(
    input: TensorLike,
    ksize: Ints,
    strides: Ints,
    padding: Padding,
    data_format: str = "NHWC",
    name: str | None = None,
) -> Tensor:
    """The largest value of each window over images."""
    return _pool("MaxPool", 2, "MaxPool2d", input, ksize, strides, padding, data_format, name)


def max_pool3d(
    input: TensorLike,
    ksize: Ints,
    strides: Ints,
    padding: Padding,
    data_format: str = "NDHWC",
    name: str | None = None,
) -> Tensor:
    """The largest value of each window over volumes."""
    return _pool("MaxPool", 3, "MaxPool3D", input, ksize, strides, padding, data_format, name)


def max_pool_v2(
    input: TensorLike,
    ksize: Ints,
    strides: Ints,
    padding: Padding,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The largest value of each window over sequences, images or volumes."""
    return _pool("MaxPool", None, "MaxPool", input, ksize, strides, padding, data_format, name)


def avg_pool(
    value: TensorLike | None = None,
    ksize: Ints | None = None,
    strides: Ints | None = None,
    padding: Padding | None = None,
    data_format: str = "NHWC",
    name: str | None = None,
    input: TensorLike | None = None,
) -> Tensor:
    """The mean of each window over images."""
    x = required_name("input", input, "value", value)
    return _pool("AvgPool", 2, "AvgPool", x, ksize, strides, padding, data_format, name)


def avg_pool1d(
    input: TensorLike,
    ksize: Ints,
    strides: Ints,
    padding: Padding,
    data_format: str = "NWC",
    name: str | None = None,
) -> Tensor:
    """The mean of each window over sequences."""
    return _pool("AvgPool", 1, "AvgPool1D", input, ksize, strides, padding, data_format, name)


def avg_pool3d(
    input: TensorLike,
    ksize: Ints,
    strides: Ints,
    padding: Padding,
    data_format: str = "NDHWC",
    name: str | None = None,
) -> Tensor:
    """The mean of each window over volumes."""
    return _pool("AvgPool", 3, "AvgPool3D", input, ksize, strides, padding, data_format, name)


def avg_pool_v2(
    input: TensorLike,
    ksize: Ints,
    strides: Ints,
    padding: Padding,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The mean of each window over sequences, images or volumes."""
    return _pool("AvgPool", None, "AvgPool", input, ksize, strides, padding, data_format, name)


avg_pool2d = avg_pool


def with_space_to_batch(
    input: TensorLike,
    dilation_rate: Iterable[int],
    padding: str,
    op: Callable[..., Tensor],
    filter_shape: Sequence[int] | None = None,
    spatial_dims: Sequence[int] | None = None,
    data_format: str | None = None,
) -> Tensor:
    """Dilate `op(x, num_spatial_dims, padding)` by running it on interleaved parts of the input."""
    x, rates = convert_to_tensor(input, name="input"), [int(rate) for rate in dilation_rate]
    if set(rates) == {1}:
        return op(x, len(rates), padding)
    taps = filter_shape if padding == "SAME" else [1] * len(rates)
    if padding not in ("SAME", "VALID") or taps is None:
        raise ValueError("padding must be VALID, or SAME with a filter_shape")
    first = 2 if (data_format or "").startswith("NC") else 1
    axes = list(spatial_dims or range(first, first + len(rates)))
    block = [1] * max(axes)
    base = [[0, 0]] * max(axes)
    for index, (axis, rate) in enumerate(zip(axes, rates, strict=True)):
        extra = (taps[index] - 1) * rate
        block[axis - 1], base[axis - 1] = rate, [extra // 2, extra - extra // 2]
    sizes = blocks.sizes_of(x)[1 : len(block) + 1]
    paddings, crops = blocks.required_space_to_batch_paddings(sizes, block, base)
    result = op(blocks.space_to_batch_nd(x, block, paddings), len(rates), "VALID")
    return blocks.batch_to_space_nd(result, block, crops)


def pool(
    input: TensorLike,
    window_shape: Sequence[int],
    pooling_type: str,
    padding: str,
    dilation_rate: Ints | None = None,
    strides: Ints | None = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Ints | None = None,
) -> Tensor:
    """The maximum or the mean of each window, which may be dilated, over 1 to 3 spatial axes."""
    given = either_name("dilations", dilations, "dilation_rate", dilation_rate)
    rates = np.broadcast_to(1 if given is None else given, len(window_shape))
    if pooling_type not in ("MAX", "AVG"):
        raise ValueError(f"pooling_type must be MAX or AVG, not {pooling_type!r}")
    if rates.max() > 1 and (padding == "SAME" or np.max(1 if strides is None else strides) > 1):
        raise ValueError("A dilated pool needs VALID padding and strides of 1")
    op_type, axes = f"{pooling_type.title()}Pool", layout(len(window_shape), data_format)
    with name_scope(name, f"{pooling_type.lower()}_pool", [input]) as scope:
        return with_space_to_batch(
            input,
            rates,
            padding,
            lambda x, _, padding: pooled(op_type, x, axes, window_shape, strides, padding, scope),
            data_format=axes,
        )


class MaxPoolWithArgmax(NamedTuple):
    """The largest value of each window, and its flat position in the input."""

    output: Tensor
    argmax: Tensor


@decomposition("MaxPoolWithArgmax")
def _max_pool_with_argmax(
    x: Tensor, Targmax: DType, include_batch_in_index: bool, padding: str, **sizes: Ints
) -> tuple[Tensor, Tensor]:
    attrs = window_attrs("NHWC", padding, **sizes)
    y = apply("MaxPool", x, **attrs)
    counted = x if include_batch_in_index else x[:1]
    places = arrays.reshape(arrays.range(arrays.size(counted)), arrays.shape(counted))
    # This op picks from its third input wherever its first has a window's maximum.
    inputs = x, y, arrays.broadcast_to(places, arrays.shape(x))
    picked = apply("MaxPoolGradGrad", *(cast(t, float64) for t in inputs), **attrs)
    return y, cast(picked, Targmax)


def max_pool_with_argmax(
    input: TensorLike,
    ksize: Ints,
    strides: Ints,
    padding: str,
    data_format: str = "NHWC",
    Targmax: DTypeLike | None = None,
    name: str | None = None,
    output_dtype: DTypeLike | None = None,
    include_batch_in_index: bool = False,
) -> MaxPoolWithArgmax:
    """The largest value of each window, and its flat position in its image or in the batch."""
    if data_format != "NHWC":
        raise ValueError("max_pool_with_argmax takes only the data_format NHWC")
    op = make_op(
        "MaxPoolWithArgmax",
        input,
        ksize=per_axis(ksize, data_format),
        strides=per_axis(strides, data_format),
        padding=padding,
        Targmax=either_name("output_dtype", output_dtype, "Targmax", Targmax) or int64,
        include_batch_in_index=include_batch_in_index,
        name=name,
    )
    return MaxPoolWithArgmax(*op.outputs)
