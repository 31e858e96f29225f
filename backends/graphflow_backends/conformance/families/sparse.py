"""Samples of the ops on sparse tensors, and of other ops whose positions are data."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from graphflow_backends.conformance.samples import sample
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array, float32, int32, int64, string, uint8, uint16

# Out of order, with a repeat, and with an empty row and column.
_INDICES = np.array([[2, 1], [0, 3], [2, 1], [0, 0]], np.int64)


def _matrix(indices: Array, values: Array, shape: list[int]) -> Array:
    matrix = np.zeros(shape, values.dtype)
    np.add.at(matrix, tuple(indices.T), values)
    return matrix


sample(
    "SparseTensorDenseMatMul",
    lambda *inputs: _matrix(*inputs[:3]) @ inputs[3],
    lambda d: [_INDICES, d(4), [3, 4], d(4, 2)],
    lambda d: [_INDICES[:0], d(0), [3, 4], d(4, 2)],
    adjoint_a=False,
)
sample(
    "SparseTensorDenseMatMul",
    lambda *inputs: _matrix(*inputs[:3]).T @ inputs[3],
    lambda d: [_INDICES, d(4), [3, 5], d(3, 1)],
    adjoint_a=True,
)
sample(
    "SparseTensorDenseMatMul",
    InvalidArgumentError,
    lambda d: [_INDICES, d(4), [2, 4], d(4, 2)],
    lambda d: [-_INDICES, d(4), [3, 4], d(4, 2)],
    adjoint_a=False,
)
_KEPT = np.array([True, False, True, True])
sample(
    "MaskedSparseMatMul",
    lambda at, values, shape, dense, kept: _matrix(at[kept], values[kept], shape) @ dense,
    lambda d: [_INDICES, d(4), [3, 4], d(4, 2), _KEPT],
    lambda d: [_INDICES, d(4), [3, 2], d(2, 2), _KEPT],
    adjoint_a=False,
)


def _words(*words: bytes) -> list[object]:
    indices = [[row, at] for row, word in enumerate(words) for at in range(len(word))]
    letters = [bytes([letter]) for letter in b"".join(words)]
    return [np.array(indices, np.int64), np.array(letters, object), [len(words), 8]]


sample(
    "EditDistance",
    lambda *_: np.array([3 / 7, np.inf, 1, 0]),
    lambda d: [*_words(b"kitten", b"a", b"", b""), *_words(b"sitting", b"", b"ab")],
    dtypes=[string],
    out=(float32,),
    normalize=True,
)
sample(
    "SearchSorted",
    lambda rows, values: (rows[..., None, :] <= values[..., None]).sum(-1),
    lambda d: [np.sort(d(2, 4)), d(2, 3)],
    out=(int64,),
    side="right",
    out_type=int64,
)
sample(
    "Bitcast",
    lambda x: x[..., 0] + 256 * x[..., 1].astype(int),
    lambda d: [d(3, 2)],
    dtypes=[uint8],
    out=(uint16,),
    type=uint16,
)
sample(
    "Bitcast",
    lambda x: np.array(0x3F800000),
    lambda d: [d.of(1)],
    dtypes=[float32],
    out=(int32,),
    type=int32,
)


def _scattered(extreme: np.ufunc) -> Callable[[Array, Array, Array], Array]:
    def reference(x: Array, indices: Array, updates: Array) -> Array:
        extreme.at(x, indices[:, 0], updates)
        return x

    return reference


for _how, _extreme in {"Min": np.minimum, "Max": np.maximum}.items():
    sample(
        f"TensorScatter{_how}", _scattered(_extreme), lambda d: [d(3, 2), [[2], [0], [2]], d(3, 2)]
    )
