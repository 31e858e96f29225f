"""Reading event files, and writing a graph on its own."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from graphflow._src.core.graph import Graph
from graphflow._src.io.filesystem import makedirs
from graphflow_format.system.atomic import StrPath, replacing
from graphflow_format.system.os_errors import translated_errors
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.records import read_records

if TYPE_CHECKING:
    from google.protobuf.message import Message


def summary_iterator(path: StrPath) -> Iterator[messages.Event]:
    """The tf.Events of a file, but for a last one that is still being written."""
    with translated_errors(path), open(path, "rb") as file:
        yield from map(messages.Event.FromString, read_records(file, growing=True))


def write_message(message: Message, logdir: StrPath, name: str, as_text: bool) -> str:
    """Write a protobuf message to a file in a folder, and give its path."""
    path = os.path.join(logdir, name)
    makedirs(logdir)
    with translated_errors(), replacing(path) as file:
        # Before protobuf 6.31, `str` leaves the quotes in bytes unescaped.
        file.write(messages.to_text(message).encode() if as_text else message.SerializeToString())
    return path


def write_view(graph: Graph, logdir: StrPath) -> None:
    """Write the graph.pbtxt that goes with checkpoints. It is only a view, so any op will do."""
    from graphflow._src.core.graph_def import to_graph_def

    write_message(to_graph_def(graph, add_shapes=False), logdir, "graph.pbtxt", as_text=True)
