"""Ops that make datasets. Each only records its arguments: an iterator does the work."""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.inputs import caches, records, transforms
from graphflow_backends.host.inputs.chunks import (
    MOST_ELEMENTS,
    Chunk,
    Consumer,
    Dataset,
    as_chunk,
    split,
)
from graphflow_backends.host.inputs.elements import random_words
from graphflow_backends.host.inputs.functions import Captures, Function
from graphflow_backends.host.inputs.tfrecords import runs_of_records
from graphflow_backends.host.inputs.transforms import Chunks
from graphflow_backends.host.readers import text_files
from graphflow_backends.host.table import HostKernel, binder
from graphflow_format.errors import FailedPreconditionError, InvalidArgumentError, OpError
from graphflow_format.ir.dtypes import Array, string
from graphflow_format.ir.program import Node, Program
from graphflow_format.ops import SCHEMAS
from graphflow_format.system import cores

Read = Callable[[Consumer], Chunks]


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise InvalidArgumentError.because(problem)


def _kept(name: str, x: Array | Dataset, is_scalar: bool) -> object:
    """An input as a dataset keeps it: a scalar as Python's, and an array safe from change."""
    if not isinstance(x, np.ndarray):
        _require(isinstance(x, Dataset) or not is_scalar, f"{name} must be a dataset")
        return x
    if is_scalar:
        _require(not x.ndim, f"{name} must be a scalar, but has shape {list(x.shape)}")
        return x.item()
    if x.flags.writeable or not x.flags.owndata:
        x = x.copy()
        x.flags.writeable = False
    return x


def _dataset(op: str) -> Callable[[Callable[..., Read]], None]:
    """Register `reader_of(context, *inputs, **attrs)`. It gets a program as a Function."""
    schema = SCHEMAS[op]

    def register(reader_of: Callable[..., Read]) -> None:
        @binder(op)
        def _bind(node: Node, context: Context) -> HostKernel:
            specs = schema.specs(len(node.inputs))
            attrs = {
                k: Function(x, context) if isinstance(x, Program) else x
                for k, x in node.attrs.items()
            }

            def make(*inputs: Array | Dataset) -> list[Any]:
                pairs = zip(specs, inputs, strict=True)
                kept = [_kept(name, x, spec.ranks == (0,)) for (name, spec), x in pairs]
                return [Dataset(reader_of(context, *schema.arrange(kept), **attrs))]

            return make

    return register


# Sources


@_dataset("TensorDataset")
def _tensors(context: Context, components: list[Array]) -> Read:
    return lambda _: iter([[x[None] for x in components]])


@_dataset("TensorSliceDataset")
def _slices(context: Context, components: list[Array]) -> Read:
    sizes = {x.shape[:1] for x in components}
    _require(len(sizes) == 1 and () not in sizes, "The components must have one first dimension")
    return lambda _: split(components)


@_dataset("RangeDataset")
def _range(context: Context, start: int, stop: int, step: int) -> Read:
    _require(step, "A range's step cannot be 0")

    def read(consumer: Consumer) -> Chunks:
        rest = range(start, stop, step)
        while some := rest[:MOST_ELEMENTS]:
            context.waits.check()
            yield [some.start + step * np.arange(len(some))]
            rest = rest[MOST_ELEMENTS:]

    return read


@_dataset("GeneratorDataset")
def _generated(
    context: Context,
    args: list[Array],
    generator: Callable[..., Iterable[Sequence[Array] | OpError]] | None,
) -> Read:
    def read(consumer: Consumer) -> Chunks:
        if generator is None:
            raise FailedPreconditionError.because(
                "A dataset's generator is not saved with its graph. Build the graph again from its"
                " source, or feed the iterator's results."
            )
        for element in generator(*(x.copy()[()] for x in args)):
            if isinstance(element, OpError):
                consumer.report(element)
            else:
                yield [x[None] for x in element]

    return read


def _usable(chunks: Chunks, consumer: Consumer) -> Chunks:
    """Without the lines of text that the consumer would refuse."""
    for chunk in chunks:
        if consumer.keeps and chunk[0].dtype == string.numpy and chunk[0].ndim == 1:
            mask = np.array([bool(consumer.keeps(line)) for line in chunk[0].tolist()])
            yield from transforms.chosen(chunk, mask)
        else:
            yield chunk


def _records(
    paths: Array, runs_of: Callable[[bytes], Iterator[list[bytes]]], consumer: Consumer
) -> Chunks:
    for path in paths.flat:
        try:
            for run in runs_of(path):
                yield from split([np.array(run, object)])
        except OpError as error:
            consumer.report(error)


@_dataset("TextLineDataset")
def _text_lines(context: Context, paths: Array, compression_type: str) -> Read:
    lines = functools.partial(text_files(context).lines, compression=compression_type)

    def without_returns(path: bytes) -> Iterator[list[bytes]]:
        return ([line.replace(b"\r", b"") for line in run] for run in lines(path))

    # TensorFlow drops every CR. Within a line of CSV that would join two cells, so there it stays.
    return lambda consumer: _usable(
        _records(paths, lines if consumer.keeps else without_returns, consumer), consumer
    )


@_dataset("CsvRecordDataset")
def _csv_records(
    context: Context,
    paths: Array,
    compression_type: str,
    header: bool,
    use_quote_delim: bool,
    empty_line: str,
) -> Read:
    read = records.quoted_records if use_quote_delim else records.lines

    def runs_of(path: bytes) -> Iterator[list[bytes]]:
        for index, run in enumerate(filter(None, read(path, compression_type))):
            filled = (x or empty_line.encode() for x in run[header and not index :])
            yield [*filter(None, filled)]

    return functools.partial(_records, paths, runs_of)


@_dataset("TFRecordDataset")
def _tf_records(context: Context, paths: Array, compression_type: str) -> Read:
    runs_of = functools.partial(runs_of_records, compression=compression_type)
    return lambda consumer: _records(paths, runs_of, consumer)


@_dataset("FixedLengthRecordDataset")
def _fixed_records(
    context: Context, paths: Array, size: int, header: int, footer: int, compression_type: str
) -> Read:
    _require(size > 0, "record_bytes must be positive")

    def runs_of(path: bytes) -> Iterator[list[bytes]]:
        if not compression_type and os.path.isfile(path):
            body = os.path.getsize(path) - header - footer
            _require(
                body % size == 0,
                f"{records.shown(path)} has {body} bytes of records, not a multiple of {size}",
            )
        return records.fixed_records(path, size, header, footer, 0, compression_type)

    return functools.partial(_records, paths, runs_of)


# Transformations


@_dataset("NestedDataset")
def _nested(context: Context, sources: list[Dataset]) -> Read:
    return lambda _: ([as_chunk(x)] for x in sources)


@_dataset("WindowDataset")
def _window(
    context: Context, source: Dataset, size: int, shift: int, stride: int, drop_remainder: bool
) -> Read:
    _require(min(size, shift, stride) > 0, "A window's size, shift and stride must be positive")

    def as_dataset(*components: Array) -> Array:
        return as_chunk(Dataset(lambda _: ([x] for x in components)))

    def read(consumer: Consumer) -> Chunks:
        chunks = source.read(consumer._replace(keeps=None))
        for window in transforms.windows(chunks, size, shift, stride, drop_remainder):
            yield [*map(as_dataset, *window)]

    return read


@_dataset("DirectedInterleaveDataset")
def _directed(context: Context, selector: Dataset, sources: list[Dataset]) -> Read:
    def read(consumer: Consumer) -> Chunks:
        choices = selector.read(consumer._replace(keeps=None))
        return transforms.directed(choices, [x.read(consumer) for x in sources])

    return read


@_dataset("ZipDataset")
def _zip(context: Context, sources: list[Dataset]) -> Read:
    return lambda consumer: transforms.zipped(
        [x.read(consumer._replace(keeps=None, stops_early=True)) for x in sources]
    )


@_dataset("ConcatenateDataset")
def _concatenate(context: Context, *sources: Dataset) -> Read:
    return lambda consumer: itertools.chain.from_iterable(x.read(consumer) for x in sources)


@_dataset("MapDataset")
def _map(context: Context, source: Dataset, captures: Captures, f: Function) -> Read:
    def read(consumer: Consumer) -> Chunks:
        chunks = source.read(consumer._replace(keeps=f.keeps))
        return (results for _, results in f.over(chunks, captures, consumer))

    return read


@_dataset("FoldDataset")
def _fold(context: Context, source: Dataset, captures: Captures, f: Function, carried: int) -> Read:
    def read(consumer: Consumer) -> Chunks:
        given = list(captures)
        for chunk in source.read(consumer._replace(keeps=None)):
            for _, results in f.each(chunk, given, consumer):
                given[:carried] = results[:carried]
                yield [*map(as_chunk, results[carried:])]

    return read


@_dataset("FilterDataset")
def _filter(context: Context, source: Dataset, captures: Captures, f: Function) -> Read:
    def read(consumer: Consumer) -> Chunks:
        for chunk, (mask,) in f.over(source.read(consumer), captures, consumer):
            _require(mask.ndim == 1, "A filter's predicate must give a scalar")
            yield from transforms.chosen(chunk, mask)

    return read


@_dataset("InterleaveDataset")
def _interleave(
    context: Context, source: Dataset, captures: Captures, cycle: int, block: int, f: Function
) -> Read:
    cycle = cores.schedulable() if cycle == -1 else cycle
    _require(min(cycle, block) > 0, "cycle_length and block_length must be positive")

    def series(consumer: Consumer) -> Iterator[Chunks]:
        for chunk in source.read(consumer._replace(keeps=None)):
            for _, (dataset,) in f.each(chunk, captures, consumer):
                yield dataset.read(consumer)

    return lambda consumer: transforms.interleave(series(consumer), cycle, block)


def _batching(op: str, transform: Callable[..., Chunks]) -> None:
    @_dataset(op)
    def _batch(context: Context, source: Dataset, size: int, *options: object) -> Read:
        _require(size > 0, f"The batch size must be positive, not {size}")
        return lambda consumer: transform(source.read(consumer), size, *options)


_batching("BatchDataset", transforms.batch)
_batching("PaddedBatchDataset", transforms.padded_batch)


@_dataset("UnbatchDataset")
def _unbatch(context: Context, source: Dataset) -> Read:
    return lambda consumer: transforms.unbatch(source.read(consumer))


def _shuffle(
    context: Context,
    source: Dataset,
    size: int,
    seed: int,
    seed2: int,
    reshuffle_each_iteration: bool,
) -> Read:
    _require(size > 0, f"buffer_size must be positive, not {size}")
    words = random_words(seed, seed2)
    fixed = (seed, seed2) if seed or seed2 or reshuffle_each_iteration else (next(words), 1)

    def read(consumer: Consumer) -> Chunks:
        seeds = (next(words), next(words)) if reshuffle_each_iteration else fixed
        return transforms.shuffle(source.read(consumer), size, random_words(*seeds))

    return read


_dataset("ShuffleDataset")(_shuffle)


@_dataset("FedShuffleDataset")
def _fed_shuffle(
    context: Context, source: Dataset, size: int, seed: int, seed2: int, **attrs: bool
) -> Read:
    return _shuffle(context, source, size, seed, seed2 if seed or seed2 else 2**31 - 1, **attrs)


@_dataset("ShardDataset")
def _shard(context: Context, source: Dataset, shards: int, index: int) -> Read:
    _require(0 <= index < shards, f"The index, {index}, is not one of {shards} shards")
    return lambda consumer: transforms.shard(source.read(consumer), shards, index)


@_dataset("RepeatDataset")
def _repeat(context: Context, source: Dataset, count: int) -> Read:
    def once(consumer: Consumer) -> Chunks:
        context.waits.check()
        return source.read(consumer)

    return lambda consumer: transforms.repeat(functools.partial(once, consumer), count)


@_dataset("SkipDataset")
def _skip(context: Context, source: Dataset, count: int) -> Read:
    # Empty lines count among those of a header.
    return lambda consumer: _usable(
        transforms.skip(source.read(consumer._replace(keeps=None)), count), consumer
    )


@_dataset("TakeDataset")
def _take(context: Context, source: Dataset, count: int) -> Read:
    return lambda consumer: transforms.take(source.read(consumer._replace(stops_early=True)), count)


def _cache(context: Context, source: Dataset) -> Read:
    complete: list[Chunk] | None = None

    def read(consumer: Consumer) -> Chunks:
        nonlocal complete
        if complete is not None:
            yield from complete
            return
        seen = []
        for chunk in source.read(consumer):
            seen.append(chunk)
            yield chunk
        complete = seen

    return read


_dataset("CacheDataset")(_cache)


@_dataset("FileCacheDataset")
def _file_cache(context: Context, source: Dataset, prefix: bytes) -> Read:
    if not prefix:
        return _cache(context, source)
    return lambda consumer: caches.cached(prefix, lambda: source.read(consumer))


@_dataset("IgnoreErrorsDataset")
def _ignore_errors(context: Context, source: Dataset) -> Read:
    return lambda consumer: source.read(consumer._replace(report=lambda error: None))


@_dataset("GroupByWindowDataset")
def _group_by_window(context: Context, source: Dataset, captures: Captures, f: Function) -> Read:
    def reduced(key: int, window: list[Chunk], consumer: Consumer) -> Chunks:
        group = Dataset(lambda _: iter(window))
        for _, (dataset,) in f.each([np.array([key], np.int64)], [group, *captures], consumer):
            yield from dataset.read(consumer)

    def read(consumer: Consumer) -> Chunks:
        windows: dict[int, list[Chunk]] = {}
        for keys, sizes, *components in source.read(consumer._replace(keeps=None)):
            _require(keys.ndim == sizes.ndim == 1, "A key and a window size must be scalars")
            _require(sizes.min() > 0, "A window size must be positive")
            for index, (key, size) in enumerate(zip(keys.tolist(), sizes.tolist(), strict=True)):
                window = windows.setdefault(key, [])
                window.append([x[index : index + 1].copy() for x in components])
                if len(window) >= size:
                    yield from reduced(key, windows.pop(key), consumer)
        for key in sorted(windows):
            yield from reduced(key, windows[key], consumer)

    return read
