"""Pools that shrink an image by a ratio that is not whole (Graham, 2014)."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.naming import composite, named_outputs
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.indexing import gather, one_hot, where_v2
from graphflow._src.ops.random import uniform
from graphflow._src.ops.reductions import argmax, argsort, cumsum, reduce_sum
from graphflow._src.ops.stateless import stateless_uniform
from graphflow._src.ops.typing import Extent
from graphflow_format.ir.dtypes import float32, float64, int32, int64

# From windows as [..., window, channels] and which of their cells count, to [..., channels].
_Reduction = Callable[[Tensor, Tensor], Tensor]


class FractionalPool(NamedTuple):
    """The pooled images, and the edges of the windows along their height and their width."""

    output: Tensor
    row_pooling_sequence: Tensor
    col_pooling_sequence: Tensor


def _edges(size: Extent, count: Extent, draws: Tensor, pseudo_random: bool) -> Tensor:
    """`count` windows cover `size`, and their lengths differ by at most 1."""
    short, longer = size // count, size % count
    if not pseudo_random:
        lengths = short + m.cast(argsort(draws) < longer, int32)
        return arrays.pad(cumsum(lengths), [[1, 0]])
    n, k, parts = (m.cast(x, float64) for x in (size, short, count))
    ratio = n / parts
    shift = draws[0] * m.minimum((k + 2) / ratio - 1, (n + 1 - k) / ratio - (parts - 1))
    steps = arrays.range(1, count)
    inner = m.cast(m.ceil(ratio * (m.cast(steps, float64) + shift)), int32) - 1
    return arrays.concat([[0], where_v2(longer > 0, inner, steps * short), [size]], 0)


def _first_largest(windows: Tensor, inside: Tensor) -> Tensor:
    """A tie's gradient goes to its first cell. Cells outside repeat the last one inside."""
    chosen = one_hot(argmax(windows, -2), arrays.dimension(windows, -2), True, False, axis=3)
    return reduce_sum(where_v2(chosen, windows, 0), -2)


def _mean(windows: Tensor, inside: Tensor) -> Tensor:
    count = reduce_sum(m.cast(inside, windows.dtype), -2)
    return m.div(reduce_sum(where_v2(inside, windows, 0), -2), count)


def _pooled(
    reduction: _Reduction,
    value: TensorLike,
    ratios: Sequence[float],
    pseudo_random: bool,
    overlapping: bool,
    seeds: list[int] | None,
) -> FractionalPool:
    if len(ratios) != 4 or ratios[0] != 1 or ratios[3] != 1 or min(ratios) < 1:
        raise ValueError(f"pooling_ratio must be [1, rows, columns, 1], each >= 1, not {ratios}")
    x = arrays.ensure_shape(convert_to_tensor(value), [None] * 4)
    sequences: list[Tensor] = []
    for number, ratio in enumerate([ratios[2], ratios[1]]):  # the width, and then the height
        size = arrays.dimension(x, 2)
        count = int(np.float32(size) / np.float32(ratio)) if isinstance(size, int) else None
        windows = m.cast(m.cast(size, float32) / ratio, int32) if count is None else count
        x = checked(x, windows > 0, "An image is smaller than the pooling ratio")
        if seeds:
            draws = stateless_uniform([windows], [seeds[0], seeds[1] + number], dtype=float64)
        else:
            draws = uniform([windows], dtype=float64)
        edges = _edges(size, windows, draws, pseudo_random)
        last = m.minimum(edges[1:] - int(not overlapping), size - 1)[:, None]
        cells = edges[:-1, None] + arrays.range(size // windows + 2)
        x = reduction(gather(x, m.minimum(cells, last), axis=2), (cells <= last)[..., None])
        x = arrays.transpose(x, [0, 2, 1, 3])
        sequences.insert(0, m.cast(edges, int64))
    return FractionalPool(*named_outputs([x, *sequences]))


def _seeds(deterministic: bool, seed: int, seed2: int) -> list[int] | None:
    if not deterministic and (seed or seed2):
        raise ValueError("A fractional pool takes seeds only with deterministic=True")
    return [seed, seed2 if seed or seed2 else secrets.randbits(30)] if deterministic else None


def fractional_max_pool(
    value: TensorLike,
    pooling_ratio: Sequence[float],
    pseudo_random: bool = False,
    overlapping: bool = False,
    deterministic: bool = False,
    seed: int = 0,
    seed2: int = 0,
    name: str | None = None,
) -> FractionalPool:
    """The maximum of windows whose edges are drawn in each run, or if `deterministic` once."""
    with composite(name, "FractionalMaxPool", [value]):
        seeds = _seeds(deterministic, seed, seed2)
        return _pooled(_first_largest, value, pooling_ratio, pseudo_random, overlapping, seeds)


def fractional_avg_pool(
    value: TensorLike,
    pooling_ratio: Sequence[float],
    pseudo_random: bool = False,
    overlapping: bool = False,
    deterministic: bool = False,
    seed: int = 0,
    seed2: int = 0,
    name: str | None = None,
) -> FractionalPool:
    """The mean of windows that are drawn as for `fractional_max_pool`."""
    with composite(name, "FractionalAvgPool", [value]):
        seeds = _seeds(deterministic, seed, seed2)
        return _pooled(_mean, value, pooling_ratio, pseudo_random, overlapping, seeds)
