"""Datasets move their elements in chunks, so that Python's work is by the chunk.

A chunk has an array for each component, with one or more elements along its first axis. Nothing
changes a chunk. A source that may be slow, or have effects, gives chunks of one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from graphflow_backends.host.inputs.elements import Element
from graphflow_format.errors import InvalidArgumentError, OpError
from graphflow_format.ir.dtypes import Array, variant

Chunk = Sequence[Array]

MOST_ELEMENTS = 2048
_MOST_BYTES = 1 << 20


class Consumer(NamedTuple):
    """What a dataset needs to know of whatever reads it."""

    # Takes the error of an element that could not be made. The dataset goes on without it.
    report: Callable[[OpError], None]
    # The functions that have run since the iterator was initialized.
    started: set[object]
    # Which lines of text it can use, if it cannot use all.
    keeps: Callable[[bytes], object] | None = None
    stops_early: bool = False


class Dataset:
    """`read(consumer)` starts a new pass over the elements."""

    dtype, shape = variant.numpy, ()

    def __init__(self, read: Callable[[Consumer], Iterator[Chunk]]) -> None:
        self.read = read


def as_chunk(value: Array | Dataset) -> Array:
    """One component of one element, with an axis in front."""
    return np.array([value], object) if isinstance(value, Dataset) else value[None]


def holds_datasets(component: Array) -> bool:
    return component.dtype.hasobject and component.ndim == 1 and isinstance(component[0], Dataset)


def length(chunk: Chunk) -> int:
    return len(chunk[0])


def part(chunk: Chunk, start: int, stop: int | None = None, step: int = 1) -> Chunk:
    return [x[start:stop:step] for x in chunk]


def split(chunk: Chunk, most: int | None = None) -> Iterator[Chunk]:
    """Any number of stacked elements, in chunks of a good size."""
    count = length(chunk)
    if most is None:
        fitting = count * _MOST_BYTES // max(sum(x.nbytes for x in chunk), 1)
        most = min(max(fitting, 1), MOST_ELEMENTS)
    return (part(chunk, start, start + most) for start in range(0, count, most))


def shapes_of(chunk: Chunk) -> tuple[tuple[int, ...], ...]:
    return tuple([x.shape[1:] for x in chunk])


def joined(chunks: Sequence[Chunk]) -> Chunk:
    if len(chunks) == 1:
        return chunks[0]
    try:
        return [np.concatenate(column) for column in zip(*chunks, strict=True)]
    except ValueError:
        found = (map(list, shapes) for shapes in dict.fromkeys(map(shapes_of, chunks)))
        first, second, *_ = (" ".join(map(str, shapes)) for shapes in found)
        raise InvalidArgumentError.because(
            f"Cannot batch elements of different shapes, {first} and {second}. Use padded_batch."
        ) from None


def elements(chunk: Chunk) -> Iterator[Element]:
    """Elements that may be kept for long: they do not hold a passing chunk in memory."""
    columns = (
        x.tolist() if x.ndim == 1 else map(np.array, x) if x.flags.writeable else x for x in chunk
    )
    return zip(*columns, strict=True)


class Cursor:
    """A place in a series of chunks."""

    def __init__(self, chunks: Iterator[Chunk]) -> None:
        self._chunks = chunks
        self.chunk: Chunk = ()
        self.left = 0  # how many elements at the end of `chunk` are still to come

    def refill(self) -> bool:
        """Whether there is another element."""
        if not self.left:
            self.chunk = next(self._chunks, ())
            self.left = length(self.chunk) if self.chunk else 0
        return bool(self.left)

    def take(self, most: int) -> Chunk:
        start = length(self.chunk) - self.left
        self.left = max(self.left - most, 0)
        return part(self.chunk, start, start + most)
