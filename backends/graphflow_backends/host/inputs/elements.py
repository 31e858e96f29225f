"""Elements, which queues and datasets hold, and batches of them."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from graphflow_backends.reference.philox import blocks_at
from graphflow_format.errors import DataLossError, InvalidArgumentError
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import Array, DType, string
from graphflow_format.ir.shapes import Shape

# A value for each component: an array, or in place of a scalar array the scalar itself.
Element = Sequence[Array | np.generic | bytes]

_MOST_BLOCKS_AT_ONCE = 4096


def padded(
    values: Sequence[Array], dtype: np.dtype[np.generic], shape: Shape, filler: object
) -> Array:
    """The values stacked, each filled out to `shape`, or where that is unknown to the largest."""
    found = {np.shape(x) for x in values}
    if shape is None or any(len(x) != len(shape) for x in found):
        raise InvalidArgumentError.because(
            f"Cannot pad {sorted(found)} to {shapes.describe(shape)}"
        )
    largest = [max(sizes) for sizes in zip(*found, strict=True)]
    sizes = [most if size is None else size for size, most in zip(shape, largest, strict=True)]
    if any(most > size for size, most in zip(sizes, largest, strict=True)):
        raise DataLossError.because(f"Cannot pad {largest} to the smaller shape {sizes}")
    out = np.empty((len(values), *sizes), dtype)
    out.fill(filler)
    for index, x in enumerate(values):
        corner: Any = (index, *map(slice, np.shape(x)))
        out[corner] = x
    return out


def coordinates(lengths: Array) -> tuple[Array, Array]:
    """The row and the column of each item, for rows of those lengths that lie end to end."""
    rows = np.arange(len(lengths)).repeat(lengths)
    return rows, np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows]


def sparse_rows(rows: Sequence[Sequence[object]], dtype: DType = string) -> list[Array]:
    """The indices, values and shape of a sparse matrix, from rows of different lengths."""
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    values = np.fromiter(itertools.chain.from_iterable(rows), dtype.numpy, lengths.sum())
    shape = np.array([len(rows), lengths.max(initial=0)])
    return [np.stack(coordinates(lengths), 1), values, shape]


def dense_rows(rows: Array, values: Array, count: int, filler: int) -> tuple[Array, Array]:
    """A matrix of `count` rows that each start with their values, in order, and their lengths."""
    lengths = np.bincount(rows, minlength=count)
    matrix = np.full((count, lengths.max(initial=0)), filler, values.dtype)
    matrix[coordinates(lengths)] = values[rows.argsort(kind="stable")]
    return matrix, lengths


def random_words(seed: int, seed2: int) -> Iterator[int]:
    """The 32-bit words of TensorFlow's stream for two seeds. Two zeros mean no seed."""
    if not (seed or seed2):
        seed2 = int.from_bytes(os.urandom(8), signed=True)
    position, count = 0, 64
    while True:
        yield from blocks_at(np.arange(position, position + count), seed2, seed).ravel().tolist()
        position, count = position + count, min(4 * count, _MOST_BLOCKS_AT_ONCE)
