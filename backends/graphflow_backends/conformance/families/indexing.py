"""Samples of gathers, scatters, segment reductions and selections."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from graphflow_backends.conformance.samples import sample
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import NUMBERS, Array, int32, int64
from graphflow_format.ir.terms import Sizes

COMBINATIONS: dict[str, Callable[[Array, Array], Array]] = {
    "Update": lambda old, new: new,
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": operator.truediv,
    "Min": np.minimum,
    "Max": np.maximum,
}


def scatter_nd(how: str, x: Array, indices: Array, updates: Array) -> Array:
    """One update at a time, in order."""
    for at in np.ndindex(indices.shape[:-1]):
        where = tuple(indices[at])
        x[where] = COMBINATIONS[how](x[where], updates[at] if updates.ndim else updates[()])
    return x


def _add_along(gradient: Array, shape: Sizes, indices: Array, axis: int) -> Array:
    total = np.zeros(shape, gradient.dtype)
    leading: Any = (slice(None),) * (axis % len(shape))
    np.add.at(total, (*leading, indices), gradient)
    return total


def _add_by_batch(gradient: Array, shape: Sizes, indices: Array, axis: int) -> Array:
    return np.stack(
        [_add_along(g, shape[1:], i, axis - 1) for g, i in zip(gradient, indices, strict=True)]
    )


def _take_by_batch(x: Array, indices: Array, axis: int) -> Array:
    return np.stack([np.take(row, i, axis - 1) for row, i in zip(x, indices, strict=True)])


_ROWS = [[2, 0], [2, 1]]
sample(
    "GatherV2",
    np.take,
    lambda d: [d(3, 2), _ROWS, 0],
    lambda d: [d(2, 3, 2), np.array(_ROWS, np.int64), -2],
    lambda d: [d(3), np.uint8(1), 0],
    lambda d: [d(3, 2), [], 0],
    batch_dims=0,
)
sample(
    "GatherV2",
    _take_by_batch,
    lambda d: [d(2, 3), _ROWS, 1],
    lambda d: [d(2, 2, 3), _ROWS, 2],
    batch_dims=1,
)
sample(
    "GatherV2",
    InvalidArgumentError,
    lambda d: [d(3), [0, 3], 0],
    lambda d: [d(3), np.int64(-1), 0],
    lambda d: [d(0), [0], 0],
    batch_dims=0,
)
sample("GatherGrad", _add_along, lambda d: [d(2, 2, 2), [2, 3], _ROWS, 1], batch_dims=0)
sample("GatherGrad", _add_by_batch, lambda d: [d(2, 2, 2), [2, 2, 3], _ROWS, 2], batch_dims=1)
sample(
    "GatherNd",
    lambda x, indices: x[tuple(np.moveaxis(indices, -1, 0))],
    lambda d: [d(3, 2, 2), [[2, 0], [0, 1], [2, 0]]],
    lambda d: [d(3, 2), [[1], [1]]],
    lambda d: [d(3, 2), [2, 1]],
    lambda d: [d(3, 2), np.zeros((0, 2), np.int64)],
)
sample("GatherNd", InvalidArgumentError, lambda d: [d(3, 2), [[0, 2]]])
sample(
    "ScatterNd",
    lambda indices, updates, shape: scatter_nd(
        "Add", np.zeros(shape, updates.dtype), indices, updates
    ),
    lambda d: [[[1], [3], [1]], d(3, 2), [4, 2]],
    lambda d: [[[0, 1]], d(1), [2, 2]],
    dtypes=NUMBERS,
)
for _how in ("Update", "Add", "Sub"):
    _op, _reference = f"TensorScatter{_how}", functools.partial(scatter_nd, _how)
    sample(_op, _reference, lambda d: [d(3, 2), _ROWS, d(2)], lambda d: [d(3, 2), [[2]], d(1, 2)])
    sample(_op, _reference, lambda d: [d(3), [[1], [0], [1]], d(3)], wrt=(0,))
    sample(_op, InvalidArgumentError, lambda d: [d(3), [[3]], d(1)])


def _segments(how: str, x: Array, ids: Array, count: int) -> Array:
    limits: Any = np.finfo(x.dtype) if x.dtype.kind == "f" else np.iinfo(x.dtype)
    start = {"Add": 0, "Mul": 1, "Max": limits.min, "Min": limits.max}[how]
    totals = np.full((count + 1, *x.shape[ids.ndim :]), start, x.dtype)
    return scatter_nd(how, totals, np.where(ids < 0, count, ids)[..., None], x)[:count]


for _name, _how in {"Sum": "Add", "Prod": "Mul", "Max": "Max", "Min": "Min"}.items():
    _op, _reference = f"UnsortedSegment{_name}", functools.partial(_segments, _how)
    sample(_op, _reference, lambda d: [d(5, 2), [1, -1, 0, 1, 1], 2], lambda d: [d(2, 2), _ROWS, 3])
    sample(_op, _reference, lambda d: [d(1), [1], 3], lambda d: [d(0, 2), [], 2], dtypes=[int32])
    sample(_op, InvalidArgumentError, lambda d: [d(2), [0, 2], 2])


def _one_hot(axis: int, indices: Array, depth: int, on: Array, off: Array) -> Array:
    return np.moveaxis(np.where(indices[..., None] == np.arange(depth), on, off), -1, axis)


for _axis in (-1, 0):
    sample(
        "OneHot",
        functools.partial(_one_hot, _axis),
        lambda d: [[2, -1, 0, 3], 3, d(), d()],
        lambda d: [np.uint8(1), 2, d(), d()],
        axis=_axis,
        wrt=(),
    )


def _unique(x: Array) -> list[Array]:
    seen = list(dict.fromkeys(x.tolist()))
    return [np.array(seen, x.dtype), np.array([seen.index(item) for item in x.tolist()])]


sample("Where", np.argwhere, lambda d: [d.of([[0, 1], [1, 1]])], lambda d: [d(0)], out=(int64,))
sample(
    "Unique",
    _unique,
    lambda d: [d(4)[[2, 0, 2, 1, 3, 0]]],
    lambda d: [d(0)],
    out_idx=int32,
    out=(None, int32),
    wrt=(),
)
