"""The transformations of datasets that call no function, over series of chunks."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from graphflow_backends.host.inputs.chunks import (
    Chunk,
    Cursor,
    elements,
    joined,
    length,
    part,
    shapes_of,
    split,
)
from graphflow_backends.host.inputs.elements import Element, padded
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array

Chunks = Iterator[Chunk]


def take(chunks: Chunks, count: int) -> Chunks:
    """All of them if `count` is negative, as for `skip`."""
    if count < 0:
        yield from chunks
    cursor = Cursor(chunks)
    while count > 0 and cursor.refill():
        chunk = cursor.take(count)
        count -= length(chunk)
        yield chunk


def skip(chunks: Chunks, count: int) -> Chunks:
    for chunk in chunks if count >= 0 else ():
        if count < length(chunk):
            yield part(chunk, count)
            yield from chunks
        count -= length(chunk)


def shard(chunks: Chunks, shards: int, index: int) -> Chunks:
    for chunk in chunks:
        if index < length(chunk):
            yield part(chunk, index, None, shards)
        index = (index - length(chunk)) % shards


def chosen(chunk: Chunk, mask: Array) -> Chunks:
    if mask.any():
        yield chunk if mask.all() else [x[mask] for x in chunk]


def repeat(read: Callable[[], Chunks], count: int) -> Chunks:
    for _ in itertools.count() if count < 0 else range(count):
        chunk = None
        for chunk in read():
            yield chunk
        if chunk is None:
            return


def zipped(series: Sequence[Chunks]) -> Chunks:
    cursors = [Cursor(chunks) for chunks in series]
    while all(cursor.refill() for cursor in cursors):
        count = min(cursor.left for cursor in cursors)
        yield [x for cursor in cursors for x in cursor.take(count)]


def batch(chunks: Chunks, size: int, drop_remainder: bool) -> Chunks:
    held: list[Chunk] = []
    count = 0
    for chunk in chunks:
        held.append(chunk)
        count += length(chunk)
        if count >= size:
            whole, (batches, count) = joined(held), divmod(count, size)
            held = [part(whole, batches * size)] if count else []
            yield [x[: batches * size].reshape(batches, size, *x.shape[1:]) for x in whole]
    if held and not drop_remainder:
        yield [x[None] for x in joined(held)]


def padded_batch(
    chunks: Chunks, size: int, drop_remainder: bool, padding: Sequence[Array]
) -> Chunks:
    count = len(padding) // 2
    shapes = [tuple(None if n < 0 else n for n in x.ravel().tolist()) for x in padding[:count]]
    series = itertools.chain.from_iterable(map(elements, chunks))
    while len(group := list(itertools.islice(series, size))) >= (size if drop_remainder else 1):
        columns = zip(zip(*group, strict=True), shapes, padding[count:], strict=True)
        yield [
            padded(xs, filler.dtype, shape, filler.item())[None] for xs, shape, filler in columns
        ]


def unbatch(chunks: Chunks) -> Chunks:
    for chunk in chunks:
        if chunk[0].ndim < 2 or len({x.shape[:2] for x in chunk}) > 1:
            raise InvalidArgumentError.because("To unbatch, components need one first dimension")
        yield from split([x.reshape(len(x) * x.shape[1], *x.shape[2:]) for x in chunk])


def shuffle(chunks: Chunks, size: int, words: Iterator[int]) -> Chunks:
    """TensorFlow's order. In a ring of elements, the oldest takes the chosen one's place.

    The slot that this frees is filled only when the next element is wanted.
    """
    ring: list[Element] = []
    oldest, most = 0, 1
    shapes: set[object] = set()
    dtypes: list[np.dtype[np.generic]] = []

    def stacked(group: list[Element]) -> Chunks:
        for alike in [group] if len(shapes) == 1 and group else [[x] for x in group]:
            yield list(map(np.array, zip(*alike, strict=True), dtypes))

    for chunk in chunks:
        if len(shapes) < 2:
            shapes.add(shapes_of(chunk))
        dtypes, most = [x.dtype for x in chunk], max(most, length(chunk))
        arriving, leaving = elements(chunk), []
        ring += itertools.islice(arriving, max(size - 1 - len(ring), 0))
        if len(ring) == size - 1:
            ring.append(())
        for element, word in zip(arriving, words, strict=False):
            ring[oldest - 1] = element
            index = (oldest + word) % size
            leaving.append(ring[index])
            ring[index] = ring[oldest]
            oldest = (oldest + 1) % size
        yield from stacked(leaving)

    rest = (ring[oldest:] + ring[:oldest])[: size - 1][::-1]
    ring.clear()
    while rest:
        leaving = []
        for word in itertools.islice(words, min(most, len(rest))):
            index = -1 - word % len(rest)
            rest[index], rest[-1] = rest[-1], rest[index]
            leaving.append(rest.pop())
        yield from stacked(leaving)


def interleave(series: Iterator[Chunks], cycle_length: int, block_length: int) -> Chunks:
    if cycle_length == 1:
        yield from itertools.chain.from_iterable(series)
        return
    cycle: list[Cursor | None] = [None] * cycle_length
    ready: list[Chunk] = []  # taken from chunks in hand, and given out before any more is read
    ended = False

    def flush() -> Chunks:
        for _, alike in itertools.groupby(ready, shapes_of):
            yield joined(list(alike))
        ready.clear()

    while not ended or any(cycle):
        for slot, cursor in enumerate(cycle):
            if cursor is None and not ended:
                yield from flush()
                ended = (chunks := next(series, None)) is None
                cursor = cycle[slot] = None if chunks is None else Cursor(chunks)
            wanted = block_length
            while cursor and wanted:
                if not cursor.left:
                    yield from flush()
                    if not cursor.refill():
                        cycle[slot] = None
                        break
                ready.append(cursor.take(wanted))
                wanted -= length(ready[-1])


def windows(
    chunks: Chunks, size: int, shift: int, stride: int, drop_remainder: bool
) -> Iterator[list[Chunk]]:
    """The elements of each window, as chunks of one."""
    singles = itertools.chain.from_iterable(split(chunk, 1) for chunk in chunks)
    span, held = (size - 1) * stride + 1, list[Chunk]()
    while True:
        held += itertools.islice(singles, span - len(held))
        if len(held) < (span if drop_remainder else 1):
            return
        yield held[::stride]
        for _ in itertools.islice(singles, max(shift - len(held), 0)):
            pass
        del held[:shift]


def directed(choices: Chunks, series: Sequence[Chunks]) -> Chunks:
    """The next element of each chosen series. One that has ended is passed over, until all have."""
    cursors = dict(enumerate(map(Cursor, series)))
    for choice in itertools.chain.from_iterable(chunk[0].tolist() for chunk in choices):
        if choice not in range(len(series)):
            raise InvalidArgumentError.because(f"{choice} chooses none of {len(series)} datasets")
        if choice in cursors and cursors[choice].refill():
            yield cursors[choice].take(1)
        elif cursors.pop(choice, None) and not cursors:
            return
