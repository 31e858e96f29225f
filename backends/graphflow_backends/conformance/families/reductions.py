"""Samples of reductions, running totals and rankings."""

from __future__ import annotations

import functools

import numpy as np

from graphflow_backends.conformance.samples import Maker, Reference, sample
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import FLOATS, NUMBERS, Array, float32, int32, int64
from graphflow_format.ir.terms import Sizes


def _limit(x: Array, sign: int) -> float:
    return (
        sign * np.inf
        if x.dtype.kind == "f"
        else (np.iinfo(x.dtype).max if sign > 0 else np.iinfo(x.dtype).min)
    )


def _mean(x: Array, axes: int | Sizes, keepdims: bool) -> Array:
    total = x.sum(axes, np.float64, keepdims=keepdims)
    mean = total / (x.size / max(total.size, 1))
    return np.asarray(mean if x.dtype.kind == "f" else np.nan_to_num(mean))


_REFERENCES: dict[str, Reference] = {
    "Sum": np.sum,
    "Prod": np.prod,
    "Mean": _mean,
    "Max": lambda x, axes, keepdims: x.max(axes, keepdims=keepdims, initial=_limit(x, -1)),
    "Min": lambda x, axes, keepdims: x.min(axes, keepdims=keepdims, initial=_limit(x, 1)),
    "All": np.all,
    "Any": np.any,
}
_CASES: list[Maker] = [
    lambda d: [d(2, 3, 2), [0, -1]],
    lambda d: [d(4, 3), 0],
    lambda d: [d(40, 3), [1]],
    lambda d: [d(2, 3), [1, 0]],
    lambda d: [d(2, 2), []],
    lambda d: [d(), []],
    lambda d: [d(0, 2), [1]],
]


def _reduce(reference: Reference, keep: bool, x: Array, axes: int | list[int]) -> object:
    return reference(x, axes if isinstance(axes, int) else tuple(axes), keepdims=keep)


for _op, _reference in _REFERENCES.items():
    _dropping = functools.partial(_reduce, _reference, False)
    sample(_op, _dropping, *_CASES, keep_dims=False)
    sample(_op, _dropping, lambda d: [d(0, 2), [0]], keep_dims=False, wrt=())
    sample(
        _op, functools.partial(_reduce, _reference, True), lambda d: [d(2, 3, 2), 1], keep_dims=True
    )
    sample(_op, InvalidArgumentError, lambda d: [d(2), 1], keep_dims=False)
    if _op in ("Max", "Min"):
        sample(
            _op,
            _dropping,
            lambda d: [d.of([[1, np.nan, 3], [1, 2, 3]]), 1],
            dtypes=FLOATS,
            keep_dims=False,
            wrt=(),
        )
# As in TensorFlow, only the first derivative is exact at a zero.
sample("Prod", np.prod, lambda d: [d.of([[2, 0, 3], [0, 0, 3]]), 1], keep_dims=False, wrt=())

sample(
    "SumTo",
    lambda x, shape: x.sum((0, 2), keepdims=True)[0],
    lambda d: [d(2, 3, 2), [3, 1]],
    lambda d: [d(0, 3, 2), [3, 1]],
)
sample(
    "Unreduce",
    lambda x, shape, axis: np.broadcast_to(x.reshape(2, 1), shape),
    lambda d: [d(2), [2, 3], -1],
    lambda d: [d(2, 1), [2, 0], [1]],
)

for _op, _reference in {"ArgMax": np.argmax, "ArgMin": np.argmin}.items():
    sample(
        _op,
        _reference,
        lambda d: [d(3, 6), -1],
        lambda d: [d(3, 0), 0],
        output_type=int64,
        out=(int64,),
    )
    sample(
        _op,
        _reference,
        lambda d: [d.of([[1, 3, 3, 1], [2, 2, 2, 2]]).T, 0],
        output_type=int32,
        out=(int32,),
    )
    sample(_op, InvalidArgumentError, lambda d: [d(0), 0], output_type=int64)


def _running(total: Reference, exclusive: bool, reverse: bool, x: Array, axis: int) -> Array:
    rows = np.moveaxis(x, axis, 0)
    out = np.empty_like(rows)
    for i in range(len(rows)):
        out[i] = total(rows[i + exclusive :] if reverse else rows[: i + 1 - exclusive], 0, x.dtype)
    return np.moveaxis(out, 0, axis)


_TOTALS: dict[str, Reference] = {"Cumsum": np.sum, "Cumprod": np.prod}
for _op, _reference in _TOTALS.items():
    for _exclusive, _reverse in ((False, False), (True, False), (True, True)):
        sample(
            _op,
            functools.partial(_running, _reference, _exclusive, _reverse),
            lambda d: [d(2, 4), -1],
            lambda d: [d(3, 0), 0],
            exclusive=_exclusive,
            reverse=_reverse,
        )


def _top_k(x: Array, k: int) -> list[Array]:
    order = np.argsort(-x.astype(np.float64), kind="stable")[..., :k]
    return [np.take_along_axis(x, order, -1), order]


sample(
    "TopKV2",
    _top_k,
    lambda d: [d(2, 6), 3],
    lambda d: [d(4), 4],
    lambda d: [d(2, 3), 0],
    out=(None, int32),
)
sample(
    "TopKV2",
    _top_k,
    lambda d: [d.of([1, 5, 5, 5, 0]), 2],
    dtypes=NUMBERS,
    out=(None, int32),
    wrt=(),
)
sample("TopKV2", InvalidArgumentError, lambda d: [d(3), 4], dtypes=[float32])
