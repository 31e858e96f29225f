"""Ops whose shapes depend on values, and others that search or reinterpret them."""

from __future__ import annotations

import itertools
import math
from typing import Literal

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.table import HostKernel, binder, checked_kernel, kernel, known_type
from graphflow_format.ir.dtypes import Array, DType, kind_of
from graphflow_format.ir.program import Node

# 2**64 over the golden ratio. Its multiples spread consecutive keys evenly.
_GOLDEN = 0x9E3779B97F4A7C15
# Below this many elements, Python's own hash table beats numpy's calls.
_MANY_KEYS = 400
# numpy's search takes a call for each row, and a branch that it cannot predict for each step.
_FEW_ROWS, _FEW_VALUES = 32, 4096


def _coordinates(x: Array) -> list[Array]:
    """`np.argwhere`, by way of flat positions, which numpy finds many times faster."""
    (flat,) = x.astype(bool, copy=False).ravel().nonzero()
    if x.ndim == 1:
        return [flat.reshape(-1, 1)]
    out = np.empty((len(flat), x.ndim), np.int64)
    for axis in reversed(range(1, x.ndim)):
        outer = flat // x.shape[axis]
        np.subtract(flat, outer * x.shape[axis], out[:, axis])
        flat = outer
    out[:, :1] = flat[:, None]
    return [out]


@binder("Where")
def _where(node: Node, context: Context) -> HostKernel:
    return _coordinates


def _first_of_key(keys: Array, factor: int = _GOLDEN) -> Array:
    """For each uint64, the position of the first that equals it.

    Each slot of a hash table goes to the earliest key. Those that lose try again, hashed otherwise.
    """
    count, bits = len(keys), len(keys).bit_length()
    hashes = keys * factor
    hashes >>= 64 - bits
    slots, table = hashes.view(np.int64), np.empty(1 << bits, np.intp)
    table[slots[::-1].copy()] = np.arange(count - 1, -1, -1)  # of repeats, the last is kept
    first = table.take(slots, mode="wrap")
    (lost,) = (keys.take(first, None, hashes, "wrap") != keys).nonzero()
    if len(lost):
        first[lost] = lost[_first_of_key(keys[lost], factor * _GOLDEN % 2**64)]
    return first


def _first_equal(x: Array) -> Array:
    """For each element, the position of the first that equals it. A NaN equals no other."""
    if x.dtype.hasobject or len(x) < _MANY_KEYS:
        seen: dict[object, int] = {}
        return np.fromiter(map(seen.setdefault, x.tolist(), itertools.count()), np.intp, len(x))
    if kind_of(x) != "f":
        return _first_of_key(x.astype(np.uint64))
    # Adding zero gives both zeros the same bits.
    first = _first_of_key((x + 0).view(f"u{x.itemsize}").astype(np.uint64))
    return np.where(np.isnan(x), np.arange(len(x)), first)


@checked_kernel("Unique")
def _unique(x: Array, out_idx: DType) -> list[Array]:
    first = _first_equal(x)
    (new,) = (first == np.arange(len(x))).nonzero()
    numbers = np.empty(len(x), out_idx.numpy)
    numbers[new] = np.arange(len(new))
    return [x[new], numbers.take(first, mode="wrap")]


def _bisect_rows(rows: Array, values: Array, side: str) -> Array:
    """A binary search in every row at once."""
    stops = np.less_equal if side == "left" else np.less
    flat, left = rows.ravel(), rows.shape[1]
    starts = np.arange(len(rows))[:, None] * left
    found = np.broadcast_to(starts, values.shape).copy()
    while left:
        # The answer is from `found` to `found + left`.
        step = left // 2 or 1
        found += ~stops(values, flat[step - 1 :].take(found, mode="wrap")) * step
        left -= step
    return np.asarray(found - starts)


@checked_kernel("SearchSorted")
def _search_sorted(
    rows: Array, values: Array, side: Literal["left", "right"], out_type: DType
) -> list[Array]:
    count = math.prod(rows.shape[:-1])
    haystacks, needles = (x.reshape(count, x.shape[-1]) for x in (rows, values))
    if count <= _FEW_ROWS and values.size <= _FEW_VALUES:
        found = np.array([*map(np.ndarray.searchsorted, haystacks, needles, [side] * count)])
    else:
        found = _bisect_rows(haystacks, needles, side)
    return [found.astype(out_type.numpy).reshape(values.shape)]


@kernel("Bitcast")
def _bitcast(node: Node, context: Context, x: Array) -> list[Array]:
    result = known_type(node, x)
    return [x.flatten().view(result.dtype.numpy).reshape(result.shape)]
