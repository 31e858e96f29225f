"""The kernels that can write into a given array, each chosen once for a term's shapes."""

from __future__ import annotations

import functools
import math
import weakref
from collections.abc import Callable

import numpy as np

from graphflow_backends.eager import Writer
from graphflow_backends.reference.kernels import REDUCTIONS, UFUNCS
from graphflow_backends.reference.philox import next_blocks
from graphflow_format.ir.dtypes import Array, DType, complex128, float32, float64, uint32
from graphflow_format.ir.terms import Term

# Below this many multiplications, `ndarray.dot` beats `matmul` by its cheaper call.
_SMALL_PRODUCT = 1 << 15
# A longer sum is left to numpy, which adds in pairs and so loses less precision than BLAS.
_LONGEST_DOT = 1 << 12
_MANY_ELEMENTS, _SHORT_ROW = 1 << 12, 4
_ONES: weakref.WeakValueDictionary[tuple[int, DType], Array] = weakref.WeakValueDictionary()


def _broadcasts_short_rows(term: Term) -> bool:
    """Then numpy would start a loop for each row, as for each pixel of a colour image."""
    if term.size < _MANY_ELEMENTS or not 1 < term.shape[-1] <= _SHORT_ROW:
        return False
    return any(1 < x.size < term.size for x in term.inputs)


def _by_column(ufunc: np.ufunc, x: Array, y: Array, out: Array) -> None:
    x, y = np.broadcast_arrays(x, y)
    for at in range(out.shape[-1]):
        ufunc(x[..., at], y[..., at], out=out[..., at])


def _ufunc(term: Term) -> Writer:
    ufunc = UFUNCS[term.op]
    if _broadcasts_short_rows(term):
        return functools.partial(_by_column, ufunc)
    if term.op in ("maximum", "minimum"):
        return lambda x, y, out: ufunc(x, y, out=out)  # these take `out` only by name
    return ufunc


def _reduction(term: Term) -> Writer:
    reduce, axes, dtype = REDUCTIONS[term.op].reduce, term.attrs["axes"], term.dtype.numpy
    return lambda x, out: reduce(x, axes, dtype, out)


def _ones(count: int, dtype: DType) -> Array:
    """The start of a vector that sums of about this length share."""
    size = 1 << (count - 1).bit_length()
    if (whole := _ONES.get((size, dtype))) is None:
        whole = _ONES[size, dtype] = np.ones(size, dtype.numpy)
    return whole[:count]


def _sum(term: Term) -> Writer:
    """A sum over neighbouring axes is several times faster as a product with ones."""
    (x,), axes = term.inputs, term.attrs["axes"]
    count = x.size // term.size
    leading, trailing = axes[0] == 0, math.prod(x.shape[axes[-1] + 1 :]) == 1
    too_long = count > _LONGEST_DOT and trailing
    if x.dtype not in (float32, float64) or too_long or axes[-1] - axes[0] >= len(axes):
        return _reduction(term)
    ones = _ones(count, x.dtype)
    if len(axes) == 1 and x.rank <= 2:
        return ones.dot if leading else lambda x, out: x.dot(ones, out)
    if leading:
        return lambda x, out: ones.dot(x.reshape(count, -1), out.reshape(-1))
    if trailing:
        return lambda x, out: x.reshape(-1, count).dot(ones, out.reshape(-1))
    outer = math.prod(x.shape[: axes[0]])
    return lambda x, out: np.matmul(ones, x.reshape(outer, count, -1), out.reshape(outer, -1))


def _dot(term: Term) -> Writer:
    inner = term.inputs[0].shape[-1]
    if term.rank == 2 and (term.size * inner < _SMALL_PRODUCT or inner == 1):
        return np.ndarray.dot
    return np.matmul


def _cast(x: Array, out: Array) -> None:
    out[...] = x


def _truncate(term: Term) -> Writer | None:
    return None if term.dtype is uint32 else _cast


def _select(term: Term) -> Writer | None:
    """`np.where` branches on each element, so in a large array it is faster to mask the bits."""
    if term.size < _MANY_ELEMENTS or term.dtype is complex128:  # no integer is as wide
        return None
    bits, otherwise = np.dtype(f"u{term.dtype.size}"), term.inputs[2]
    if otherwise.op == "constant" and not otherwise.attrs["value"].view(bits).any():
        return lambda condition, x, y, out: np.multiply(x.view(bits), condition, out.view(bits))

    def select(condition: Array, x: Array, y: Array, out: Array) -> None:
        changes = (x.view(bits) ^ y.view(bits)) * condition
        np.bitwise_xor(changes, y.view(bits), out.view(bits))

    return select


def _concat(term: Term) -> Writer:
    axis = term.attrs["axis"]
    return lambda *arrays: np.concatenate(arrays[:-1], axis, arrays[-1])


def _take(term: Term) -> Writer:
    axis = term.attrs["axis"]
    # The indices have been checked, and the default mode would work on a copy of `out`.
    return lambda x, indices, out: x.take(indices, axis, out, "clip")


def _max(term: Term) -> Writer:
    """numpy starts a loop for each row, so many short rows are faster transposed."""
    (x,), axes = term.inputs, term.attrs["axes"]
    if axes != (x.rank - 1,) or x.shape[-1] > 32 or math.prod(term.shape) < 32:
        return _reduction(term)
    return lambda x, out: np.maximum.reduce(x.T.copy(), 0, None, out.T)


WRITERS: dict[str, Callable[[Term], Writer | None]] = {
    **dict.fromkeys(UFUNCS, _ufunc),
    **dict.fromkeys(REDUCTIONS, _reduction),
    "reduce_sum": _sum,
    "reduce_max": _max,
    "dot": _dot,
    "cast": lambda term: None if term.inputs[0].dtype.is_complex else _cast,
    "truncate": _truncate,
    "select": _select,
    "concat": _concat,
    "take": _take,
    "philox": lambda term: lambda stream, out: next_blocks(stream, out=out, **term.attrs),
}
