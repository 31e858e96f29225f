"""Reading event files, and writing a graph on its own."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from graphflow.filesystem import makedirs
from graphflow.framework.graph import Graph
from graphflow_format.atomic import StrPath, replacing
from graphflow_format.os_errors import translated_errors
from graphflow_format.records import read_records

__all__ = ["summary_iterator", "write_graph"]


def summary_iterator(path: StrPath) -> Iterator[Any]:
    """The tf.Events of a file, but for a last one that is still being written."""
    from tensorboard.compat.proto.event_pb2 import Event

    with translated_errors(path), open(path, "rb") as file:
        yield from map(Event.FromString, read_records(file, growing=True))


def write_graph(graph_or_graph_def: Any, logdir: StrPath, name: str, as_text: bool = True) -> str:
    """Write a GraphDef that TensorFlow can load, or else name the ops that it has no form for."""
    from google.protobuf.text_format import MessageToString

    from graphflow.interop.writing.pruning import require_forms

    graph_def = graph_or_graph_def
    if isinstance(graph_def, Graph):
        graph_def = graph_def.as_graph_def()
    require_forms(graph_def)
    path = os.path.join(logdir, name)
    makedirs(logdir)
    with translated_errors(), replacing(path) as file:
        # Before protobuf 6.31, `str` leaves the quotes in bytes unescaped.
        file.write(
            MessageToString(graph_def).encode() if as_text else graph_def.SerializeToString()
        )
    return path


def write_view(graph: Graph, logdir: StrPath) -> None:
    """Write the graph.pbtxt that goes with checkpoints. It is only a view, so any op will do."""
    from graphflow.interop.graph_def import to_graph_def

    write_graph(to_graph_def(graph, add_shapes=False), logdir, "graph.pbtxt")
