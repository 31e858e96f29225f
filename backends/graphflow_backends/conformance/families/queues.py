"""Queues, readers and files. Each program leaves the session as it found it."""

from __future__ import annotations

import functools
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from graphflow_backends.conformance.families.programs import Sketch, covers
from graphflow_backends.conformance.families.strings import texts
from graphflow_backends.conformance.runner import Trial
from graphflow_format.errors import OutOfRangeError
from graphflow_format.ir.dtypes import DType, float32, int32, string
from graphflow_format.ir.program import Attrs, Ref
from graphflow_format.ir.shapes import Shape

_covers = functools.partial(covers, "queues")


@functools.cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def file_of(name: str, content: bytes) -> bytes:
    path = Path(_folder().name, name)
    path.write_bytes(content)
    return os.fsencode(path)


def _queue(s: Sketch, op: str, dtype: DType, shape: Shape, **attrs: Any) -> tuple[Ref, Attrs]:
    element: Attrs = {"component_types": (dtype,), "shapes": (shape,)}
    return s.op(op, shared_name="queue", capacity=2, **element, **attrs), element


@_covers("FIFOQueueV2", "QueueEnqueueManyV2", "QueueDequeueManyV2", "QueueSizeV2")
def _more_than_the_capacity_in_one_run() -> Trial:
    s = Sketch()
    queue, element = _queue(s, "FIFOQueueV2", float32, ())
    taken = s.op("QueueDequeueManyV2", queue, s.ints(5), **element)
    put = s.op("QueueEnqueueManyV2", queue, s.op("Neg", s.input()))
    size = s.op("QueueSizeV2", queue, after=(taken, put))
    values = np.arange(5, dtype=np.float32)
    return Trial(
        s.program(s.op("Square", taken), size), [values], [values**2, np.array(0, np.int32)]
    )


@_covers("PaddingFIFOQueueV2", "QueueEnqueueV2", "QueueDequeueUpToV2")
def _padded() -> Trial:
    s = Sketch()
    queue, element = _queue(s, "PaddingFIFOQueueV2", int32, (None,))
    puts = tuple(s.op("QueueEnqueueV2", queue, s.input(int32)) for _ in range(2))
    taken = s.op("QueueDequeueUpToV2", queue, s.ints(2), after=puts, **element)
    inputs = [np.array([1], np.int32), np.array([2, 3], np.int32)]
    return Trial(s.program(taken), inputs, [np.array([[1, 0], [2, 3]], np.int32)])


@_covers("RandomShuffleQueueV2")
def _loses_nothing() -> Trial:
    s = Sketch()
    queue, element = _queue(
        s, "RandomShuffleQueueV2", int32, (), min_after_dequeue=0, seed=1, seed2=2
    )
    put = s.op("QueueEnqueueManyV2", queue, s.input(int32))
    taken = s.op("QueueDequeueManyV2", queue, s.ints(2), after=(put,), **element)
    total = s.op("Sum", taken, s.ints(0), keep_dims=False)
    return Trial(s.program(total), [np.array([1, 10], np.int32)], [np.array(11, np.int32)])


@_covers("QueueCloseV2", "QueueIsClosedV2")
def _closed() -> Trial:
    s = Sketch()
    queue, _ = _queue(s, "FIFOQueueV2", int32, ())
    close = s.op("QueueCloseV2", queue, cancel_pending_enqueues=False)
    return Trial(s.program(s.op("QueueIsClosedV2", queue, after=(close,))), [], [np.array(True)])


@_covers("QueueDequeueV2")
def _from_a_closed_queue() -> Trial:
    s = Sketch()
    queue, element = _queue(s, "FIFOQueueV2", int32, ())
    close = s.op("QueueCloseV2", queue, cancel_pending_enqueues=True)
    taken = s.op("QueueDequeueV2", queue, after=(close,), **element)
    return Trial(s.program(taken), [], error=OutOfRangeError)


def _reading(s: Sketch, op: str, content: bytes, **attrs: Any) -> tuple[Ref, Ref, Ref]:
    """A reader, a queue, and the op after which the reader is reset and the queue has a file."""
    queue, _ = _queue(s, "FIFOQueueV2", string, ())
    reader = s.op(op, shared_name="reader", **attrs)
    path = s.constant(texts(file_of(op, content)))
    return (
        reader,
        queue,
        s.op("QueueEnqueueV2", queue, path, after=(s.op("ReaderResetV2", reader),)),
    )


def _all_records(op: str, content: bytes, records: list[bytes], **attrs: Any) -> Trial:
    s = Sketch()
    reader, queue, ready = _reading(s, op, content, **attrs)
    read = s.op("ReaderReadUpToV2", reader, queue, s.ints(9), after=(ready,), skipped="none")
    counters = "ReaderNumRecordsProducedV2", "ReaderNumWorkUnitsCompletedV2"
    counts = [s.op(counter, reader, after=(read,)) for counter in counters]
    return Trial(
        s.program((read[0], 1), *counts), [], [texts(records), np.array(len(records)), np.array(1)]
    )


@_covers("WholeFileReaderV2", "ReaderReadUpToV2", "ReaderResetV2")
def _whole_file() -> Trial:
    return _all_records("WholeFileReaderV2", b"a\n\0", [b"a\n\0"])


@_covers("IdentityReaderV2", "ReaderNumWorkUnitsCompletedV2")
def _names() -> Trial:
    return _all_records("IdentityReaderV2", b"", [file_of("IdentityReaderV2", b"")])


@_covers("FixedLengthRecordReaderV2", "ReaderNumRecordsProducedV2")
def _overlapping() -> Trial:
    sizes = {"record_bytes": 3, "header_bytes": 1, "footer_bytes": 2, "hop_bytes": 2}
    return _all_records(
        "FixedLengthRecordReaderV2", b"<abcdef>>", [b"abc", b"cde"], encoding="", **sizes
    )


@_covers("TextLineReaderV2", "ReaderReadV2", "ReaderSerializeStateV2", "ReaderRestoreStateV2")
def _a_line_read_again() -> Trial:
    s = Sketch()
    reader, queue, last = _reading(s, "TextLineReaderV2", b"head\na\r\n\nb\nc", skip_header_lines=1)

    def read(after: Ref) -> Ref:
        return s.op("ReaderReadV2", reader, queue, after=(after,), skipped="blank")[0], 1

    first = read(last)
    state = s.op("ReaderSerializeStateV2", reader, after=(first,))
    second = read(state)
    again = read(s.op("ReaderRestoreStateV2", reader, state, after=(second,)))
    return Trial(s.program(first, second, again), [], [texts(x) for x in (b"a", b"b", b"b")])


@_covers("WriteFile", "ReadFile", "MatchingFiles")
def _written_and_found() -> Trial:
    s, path = Sketch(), file_of("written", b"old")
    name = s.constant(texts(path))
    write = s.op("WriteFile", name, s.input(string))
    found = s.op("MatchingFiles", s.constant(texts(path[:-1] + b"?")))
    program = s.program(s.op("ReadFile", name, after=(write,)), found)
    return Trial(program, [texts(b"new\0")], [texts(b"new\0"), texts([path])])
