"""FileWriter: puts summaries and graphs where TensorBoard finds them."""

from __future__ import annotations

import os
import threading
import time
import warnings
from typing import ClassVar, Self, SupportsInt

from graphflow._src.core.build import either_name
from graphflow._src.core.graph import Graph, get_default_graph
from graphflow._src.core.session import Session
from graphflow._src.summary.event_file import EventFile
from graphflow_format.ir.dtypes import Array
from graphflow_format.system.atomic import StrPath
from graphflow_format.tensorflow import messages


class FileWriter:
    """Writes to a new event file in `logdir`, in the background.

    Events reach the file within moments, so `max_queue` and `flush_secs` have nothing to limit.
    """

    def __init__(
        self,
        logdir: StrPath,
        graph: Graph | messages.GraphDef | None = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        graph_def: Graph | messages.GraphDef | None = None,
        filename_suffix: str | None = None,
        session: Session | None = None,
    ) -> None:

        self._logdir, self._suffix = os.fsdecode(logdir), filename_suffix or ""
        self._file: EventFile | None = None
        self._described_tags: set[str] = set()
        self._run_tags: set[str] = set()
        self.reopen()
        if graph is not None or graph_def is not None:
            self.add_graph(graph, graph_def=graph_def)

    def get_logdir(self) -> str:
        return self._logdir

    def add_event(self, event: messages.Event) -> None:
        if (file := self._file) is None:
            warnings.warn("This FileWriter is closed: call reopen() to add events", stacklevel=2)
        else:
            file.append(event.SerializeToString())

    def _stamped(self, step: SupportsInt | None, **content: object) -> messages.Event:
        return messages.Event(
            wall_time=time.time(), step=0 if step is None else int(step), **content
        )

    def add_summary(
        self, summary: messages.Summary | bytes | Array, global_step: SupportsInt | None = None
    ) -> None:
        """`summary` is a tf.Summary, or the result of running a summary op."""
        event = self._stamped(global_step)
        if isinstance(summary, bytes):
            event.summary.MergeFromString(summary)
        elif isinstance(summary, type(event.summary)):
            event.summary.CopyFrom(summary)
        else:
            raise TypeError(
                f"add_summary takes a tf.Summary or the result of running a summary op,"
                f" not a {type(summary).__name__}"
            )
        for value in event.summary.value:
            # TensorBoard reads only the first description of each tag.
            if value.HasField("metadata"):
                if value.tag in self._described_tags:
                    value.ClearField("metadata")
                self._described_tags.add(value.tag)
        self.add_event(event)

    def add_session_log(
        self, session_log: messages.SessionLog, global_step: SupportsInt | None = None
    ) -> None:
        self.add_event(self._stamped(global_step, session_log=session_log))

    def add_graph(
        self,
        graph: Graph | messages.GraphDef | None,
        global_step: SupportsInt | None = None,
        graph_def: Graph | messages.GraphDef | None = None,
    ) -> None:
        """Either argument may be a Graph or a GraphDef."""
        from graphflow._src.core.graph_def import to_graph_def

        graph = either_name("graph", graph, "graph_def", graph_def)
        if isinstance(graph, Graph):
            graph = to_graph_def(graph)
        if not isinstance(graph, messages.GraphDef):
            raise TypeError(f"graph must be a Graph or a GraphDef, not a {type(graph).__name__}")
        self.add_event(self._stamped(global_step, graph_def=graph.SerializeToString()))

    def add_meta_graph(
        self, meta_graph_def: messages.MetaGraphDef, global_step: SupportsInt | None = None
    ) -> None:
        content = meta_graph_def.SerializeToString()
        self.add_event(self._stamped(global_step, meta_graph_def=content))

    def add_run_metadata(
        self, run_metadata: messages.RunMetadata, tag: str, global_step: SupportsInt | None = None
    ) -> None:
        if tag in self._run_tags:
            raise ValueError(f"The tag {tag!r} was already used for run metadata")
        self._run_tags.add(tag)
        tagged = {"tag": tag, "run_metadata": run_metadata.SerializeToString()}
        self.add_event(self._stamped(global_step, tagged_run_metadata=tagged))

    def flush(self) -> None:
        """Wait until all events so far are in the file."""
        if (file := self._file) is not None:
            file.flush()

    def close(self) -> None:
        self.flush()
        self._file = None

    def reopen(self) -> None:
        """Go on in a new event file. Does nothing unless the writer is closed."""
        if self._file is None:
            self._file = EventFile(self._logdir, self._suffix)
            self.add_event(self._stamped(None, file_version="brain.Event:2"))
            self.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class FileWriterCache:
    """One shared FileWriter for each directory."""

    _writers: ClassVar[dict[str, FileWriter]] = {}
    _lock = threading.Lock()

    @classmethod
    def get(cls, logdir: StrPath) -> FileWriter:
        """The writer for `logdir`. A new one starts with the default graph."""
        key = os.path.abspath(logdir)
        with cls._lock:
            if key not in cls._writers:
                cls._writers[key] = FileWriter(logdir, get_default_graph())
            return cls._writers[key]

    @classmethod
    def clear(cls) -> None:
        """Close and forget all the writers."""
        with cls._lock:
            while cls._writers:
                cls._writers.popitem()[1].close()
