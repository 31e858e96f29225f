"""Ops that read and write files, and those of readers."""

from __future__ import annotations

import glob
import itertools
import os
from collections.abc import Callable, Iterator

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.inputs import records
from graphflow_backends.host.inputs.queues import Queue
from graphflow_backends.host.inputs.readers import Reader, Record
from graphflow_backends.host.table import (
    HostKernel,
    binder,
    checked_kernel,
    handle_binder,
    kernel,
)
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import Node
from graphflow_format.system import atomic


def text_files(context: Context) -> records.TextFiles:
    return context.store.resource(records.TextFiles.NAME, records.TextFiles)


@checked_kernel("ReadFile")
def _read_file(path: Array) -> list[Array]:
    return [np.array(records.whole_file(path.item()), object)]


@checked_kernel("WriteFile")
def _write_file(path: Array, contents: Array) -> list[Array]:
    name = os.fsdecode(path.item())
    with records.file_errors(path.item()):
        os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
        special = os.path.exists(name) and not os.path.isfile(name)  # a pipe or a device
        with open(name, "wb") if special else atomic.replacing(name) as file:
            file.write(contents.item())
    return []


@kernel("MatchingFiles")
def _matching_files(node: Node, context: Context, patterns: Array) -> list[Array]:
    found = (glob.glob(pattern, include_hidden=True) for pattern in patterns.flat)
    return [np.array(sorted(itertools.chain(*found)), object)]


def _numbered(path: bytes, runs: Iterator[list[bytes]], first: int) -> Iterator[Record]:
    for number, value in enumerate(itertools.chain.from_iterable(runs), first):
        yield b"%s:%d" % (path, number), value


def _reader(op: str) -> Callable[[Callable[..., Iterator[Record]]], None]:
    """Register `records_of(work, files, **attrs)`."""

    def register(records_of: Callable[..., Iterator[Record]]) -> None:
        @handle_binder(op)
        def _make(node: Node, context: Context) -> Reader:
            files, attrs = text_files(context), dict(node.attrs)
            name = attrs.pop("shared_name")
            return Reader(name, lambda work: records_of(work, files, **attrs), context.waits)

    return register


@_reader("IdentityReaderV2")
def _itself(work: bytes, files: records.TextFiles) -> Iterator[Record]:
    yield work, work


@_reader("WholeFileReaderV2")
def _whole(path: bytes, files: records.TextFiles) -> Iterator[Record]:
    yield path, records.whole_file(path)


@_reader("TextLineReaderV2")
def _lines(path: bytes, files: records.TextFiles, skip_header_lines: int) -> Iterator[Record]:
    lines = _numbered(path, files.lines(path, skipped=skip_header_lines), 1)
    return itertools.islice(lines, max(skip_header_lines, 0), None)


@_reader("FixedLengthRecordReaderV2")
def _fixed(path: bytes, files: records.TextFiles, encoding: str, **sizes: int) -> Iterator[Record]:
    size, header, footer, hop = (sizes[f"{x}_bytes"] for x in ("record", "header", "footer", "hop"))
    return _numbered(path, records.fixed_records(path, size, header, footer, hop, encoding), 0)


@binder("ReaderReadV2")
def _read(node: Node, context: Context) -> HostKernel:
    find, keep = context.store.find, records.KEEPS[node.attrs["skipped"]]

    def read(reader: Array, queue: Array) -> list[Array]:
        ((key, value),) = find(reader, Reader).read(find(queue, Queue), 1, keep)
        return [np.array(key, object), np.array(value, object)]

    return read


@binder("ReaderReadUpToV2")
def _read_up_to(node: Node, context: Context) -> HostKernel:
    find, keep = context.store.find, records.KEEPS[node.attrs["skipped"]]

    def read(reader: Array, queue: Array, count: Array) -> list[Array]:
        if count.ndim or count < 1:
            raise InvalidArgumentError.because(f"num_records must be at least 1, not {count}")
        found = find(reader, Reader).read(find(queue, Queue), int(count), keep)
        return [np.array(column, object) for column in zip(*found, strict=True)]

    return read


def _method(op: str, call: Callable[..., object]) -> None:
    @kernel(op)
    def _run(node: Node, context: Context, handle: Array, *arguments: Array) -> list[Array]:
        result = call(context.store.find(handle, Reader), *(x.tolist() for x in arguments))
        return [np.array(result, x.dtype.numpy) for x in node.types]


_method("ReaderNumRecordsProducedV2", lambda reader: reader.produced)
_method("ReaderNumWorkUnitsCompletedV2", lambda reader: reader.completed)
_method("ReaderSerializeStateV2", Reader.state)
_method("ReaderRestoreStateV2", Reader.restore)
_method("ReaderResetV2", Reader.reset)
