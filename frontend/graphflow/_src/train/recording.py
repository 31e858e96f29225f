"""tf.contrib.summary: ops that write their summaries themselves, to the default writer."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from typing import TypeVar

from graphflow._src.core.build import constant, convert_to_tensor
from graphflow._src.core.graph import Graph, get_default_graph
from graphflow._src.core.scopes import get_collection, name_scope
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.typing import StrPath, TensorLike
from graphflow._src.ops.callbacks import py_func
from graphflow._src.ops.control import group, no_op
from graphflow._src.ops.elementwise import equal
from graphflow._src.ops.flow import smart_cond
from graphflow._src.summary import ops
from graphflow._src.summary.writer import FileWriter
from graphflow._src.train.step import get_or_create_global_step
from graphflow_format.ir.dtypes import bool_
from graphflow_format.tensorflow import messages

# Collections with such keys are not saved with a graph.
_OPS, _WRITERS = ("summary ops",), ("summary writers",)
T = TypeVar("T")
Condition = bool | Tensor | Callable[[], bool | Tensor]


class _Defaults(threading.local):
    writer: SummaryWriter | None = None
    condition: Condition = False


_defaults = _Defaults()


@contextlib.contextmanager
def _setting(name: str, value: T) -> Iterator[T]:
    outer = getattr(_defaults, name)
    setattr(_defaults, name, value)
    try:
        yield value
    finally:
        setattr(_defaults, name, outer)


class SummaryWriter:
    """An event file in `logdir`, made when it is first needed. With None, nothing is written."""

    def __init__(self, logdir: StrPath | None, filename_suffix: str | None = None) -> None:
        self._logdir = logdir and os.fsdecode(logdir)
        self._suffix, self._lock = filename_suffix or ".v2", threading.Lock()
        self._file: FileWriter | None = None

    def file(self) -> FileWriter:
        with self._lock:
            self._file = self._file or FileWriter(self._logdir or "", filename_suffix=self._suffix)
            return self._file

    def as_default(self) -> contextlib.AbstractContextManager[SummaryWriter]:
        """Summary ops that are made in the block write to this."""
        return _setting("writer", self)

    def set_as_default(self) -> None:
        _defaults.writer = self

    def _flush_now(self) -> None:
        if self._file is not None:
            self._file.flush()

    def init(self) -> Operation:
        """An op that does nothing, since a writer starts by itself."""
        return no_op("create_file_writer")

    def flush(self) -> Operation:
        """An op that waits until all events so far are in the file."""
        done: Operation = py_func(self._flush_now, [], [], name="flush")
        return done

    close = flush


def create_file_writer(
    logdir: StrPath | None,
    max_queue: int | None = None,
    flush_millis: int | None = None,
    filename_suffix: str | None = None,
    name: str | None = None,
) -> SummaryWriter:
    """A writer. Events reach its file within moments, so there is no queue to limit or flush."""
    writer = SummaryWriter(logdir, filename_suffix)
    get_default_graph().add_to_collection(_WRITERS, writer)
    return writer


def flush_all(graph: Graph) -> None:
    for writer in graph.get_collection(_WRITERS):
        writer._flush_now()


def flush(writer: SummaryWriter | None = None, name: str | None = None) -> Operation:
    """An op that waits until the writer's events, or the default one's, are in its file."""
    writer = writer or _defaults.writer
    return group([] if writer is None else writer.flush(), name=name)


def summary_writer_initializer_op() -> list[Operation]:
    """An op for each writer of the graph, which none of them needs."""
    return [writer.init() for writer in get_collection(_WRITERS)]


def initialize(graph: Graph | None = None, session: Session | None = None) -> None:
    """Start the default writer's file, with `graph` in it if that is given."""
    if _defaults.writer is None:
        raise RuntimeError("No default tf.contrib.summary.SummaryWriter found")
    if _defaults.writer._logdir and (file := _defaults.writer.file()) and graph is not None:
        file.add_graph(graph)


def record_if(condition: Condition) -> contextlib.AbstractContextManager[object]:
    """Summary ops that are made in the block write only in runs where `condition` holds."""
    return _setting("condition", condition)


def always_record_summaries() -> contextlib.AbstractContextManager[object]:
    """Summary ops that are made in the block write whenever they run."""
    return record_if(True)


def never_record_summaries() -> contextlib.AbstractContextManager[object]:
    """Summary ops that are made in the block never write."""
    return record_if(False)


def record_summaries_every_n_global_steps(
    n: int, global_step: TensorLike | None = None
) -> contextlib.AbstractContextManager[object]:
    """Summary ops that are made in the block write at the steps that `n` divides."""
    step = _step(global_step)
    return record_if(lambda: equal(step % n, 0))


def should_record_summaries() -> bool | Tensor:
    """Whether a summary op that is made here would write."""
    if _defaults.writer is None or not _defaults.writer._logdir:
        return False
    return _defaults.condition() if callable(_defaults.condition) else _defaults.condition


def all_summary_ops() -> list[Tensor]:
    """The ops to run with each step, so that the graph's summaries are written."""
    return get_collection(_OPS)


def _step(given: TensorLike | None) -> Operand:
    if given is None:
        return get_or_create_global_step()
    return given if isinstance(given, Operand) else convert_to_tensor(given)


def _recorded(summarize: Callable[[], Tensor], step: TensorLike | None) -> Tensor:
    """Gives whether it has written."""
    writer, at = _defaults.writer, _step(step)

    def write(summary: bytes, step: int) -> bool:
        assert writer is not None
        writer.file().add_summary(summary, step)
        return True

    def record() -> Tensor:
        with name_scope(outer):  # which the tag starts with
            summary = summarize()
        written: Tensor = py_func(write, [summary, at], bool_)
        return written

    outer = get_default_graph().get_name_scope()
    outer = outer and f"{outer}/"
    written: Tensor = smart_cond(should_record_summaries(), record, lambda: constant(False))
    get_default_graph().add_to_collection(_OPS, written)
    return written


def scalar(
    name: str, tensor: TensorLike, family: str | None = None, step: TensorLike | None = None
) -> Tensor:
    """An op that writes one number, at `step` or else at the global step."""
    return _recorded(lambda: ops.scalar(name, tensor, (), family), step)


def histogram(
    name: str, tensor: TensorLike, family: str | None = None, step: TensorLike | None = None
) -> Tensor:
    """An op that writes how the values are distributed."""
    return _recorded(lambda: ops.histogram(name, tensor, (), family), step)


def image(
    name: str,
    tensor: TensorLike,
    bad_color: None = None,
    max_images: int = 3,
    family: str | None = None,
    step: TensorLike | None = None,
) -> Tensor:
    """An op that writes the first `max_images` of a batch."""
    if bad_color is not None:
        raise NotImplementedError("Pixels that are not finite are always red: leave out bad_color")
    return _recorded(lambda: ops.image(name, tensor, max_images, (), family), step)


def audio(
    name: str,
    tensor: TensorLike,
    sample_rate: TensorLike,
    max_outputs: int,
    family: str | None = None,
    step: TensorLike | None = None,
) -> Tensor:
    """An op that writes the first `max_outputs` sounds of a batch."""
    return _recorded(lambda: ops.audio(name, tensor, sample_rate, max_outputs, (), family), step)


def generic(
    name: str,
    tensor: TensorLike,
    metadata: messages.SummaryMetadata | None = None,
    family: str | None = None,
    step: TensorLike | None = None,
) -> Tensor:
    """An op that writes a whole tensor, for the plugin that `metadata` names."""
    return _recorded(lambda: ops.tensor_summary(name, tensor, None, (), metadata, family), step)
