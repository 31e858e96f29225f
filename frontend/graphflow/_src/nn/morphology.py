"""Grayscale dilation and erosion, in a few times the memory of the image."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from graphflow._src.core.build import apply, constant, convert_to_tensor, either_name
from graphflow._src.core.composites import decomposition
from graphflow._src.core.naming import composite, named
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.arguments import required_name
from graphflow._src.ops.blocks import padded_for_windows, patches, sizes_of
from graphflow._src.ops.indexing import gather, where_v2
from graphflow._src.ops.reductions import argmax
from graphflow_format.ir.dtypes import int32, int64


def _winners(x: Tensor, kernel: Tensor, strides: Sequence[int], rates: Sequence[int]) -> Tensor:
    """For each window of a padded image, the first of the cells whose sum is largest."""
    height, width, _ = sizes_of(kernel)
    if not (isinstance(height, int) and isinstance(width, int)):
        sums = patches(x, [1, height, width, 1], strides, rates, "VALID") + kernel
        sizes = sizes_of(sums)
        return argmax(arrays.reshape(sums, [*sizes[:3], -1, sizes[-1]]), 3, output_type=int32)

    def along(axis: int, tap: int, taps: int) -> slice:
        return slice(tap * rates[axis], (tap + 1 - taps) * rates[axis] or None, strides[axis])

    best, winners = constant(x.dtype.min, x.dtype), constant(0)
    for cell, (row, column) in enumerate(itertools.product(range(height), range(width))):
        sums = x[:, along(1, row, height), along(2, column, width)] + kernel[row, column]
        wins = sums > best
        best, winners = where_v2(wins, sums, best), where_v2(wins, cell, winners)
    return winners


@decomposition("Dilation2D")
def _dilation(
    x: Tensor, kernel: Tensor, strides: Sequence[int], rates: Sequence[int], padding: str
) -> Tensor:
    """Only the winning cell of a window is looked up, so it alone gets a gradient."""
    taps, dtype = sizes_of(kernel), x.dtype
    if dtype.is_integer:  # with room below, so that the padding never wins and cannot overflow
        x, kernel = m.cast(x, int64), m.cast(kernel, int64)
    least = int64.min // 2 if dtype.is_integer else dtype.min
    x = padded_for_windows(x, [1, *taps[:2], 1], strides, rates, padding, least)
    cells = _winners(x, kernel, strides, rates)
    batch, height, width, channels = sizes_of(x)
    _, rows, columns, _ = map(arrays.range, sizes_of(cells))
    row = rows[:, None, None] * strides[1] + cells // taps[1] * rates[1]
    column = columns[:, None] * strides[2] + cells % taps[1] * rates[2]
    pixels = (arrays.range(batch)[:, None, None, None] * height + row) * width + column
    pixel, weight = (
        gather(arrays.reshape(values, [-1]), at * channels + arrays.range(channels))
        for values, at in ((x, pixels), (kernel, cells))
    )
    return m.cast(pixel + weight, dtype)


def dilation2d(
    input: TensorLike,
    filter: TensorLike | None = None,
    strides: Sequence[int] | None = None,
    rates: Sequence[int] | None = None,
    padding: str | None = None,
    name: str | None = None,
    filters: TensorLike | None = None,
    dilations: Sequence[int] | None = None,
) -> Tensor:
    """The largest sum of a pixel and its weight in each window, for each channel."""
    kernel = required_name("filters", filters, "filter", filter)
    gaps = either_name("dilations", dilations, "rates", rates)
    attrs = {"strides": strides, "rates": gaps, "padding": padding}
    return apply("Dilation2D", input, kernel, name=name, **attrs)


def erosion2d(
    value: TensorLike,
    kernel: TensorLike,
    strides: Sequence[int],
    rates: Sequence[int],
    padding: str,
    name: str | None = None,
) -> Tensor:
    """The smallest difference of a pixel and its weight in each window, with `kernel` flipped."""
    with composite(name, "erosion2d", [value, kernel]):
        flipped = arrays.reverse(kernel, [0, 1])
        dilated = dilation2d(-convert_to_tensor(value), flipped, strides, rates, padding)
        return named(-dilated, "Neg_1")
