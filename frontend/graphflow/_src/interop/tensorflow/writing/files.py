"""A GraphDef in a file of its own."""

from __future__ import annotations

import warnings

from graphflow._src.core.graph import Graph
from graphflow._src.interop.tensorflow.writing.pruning import describe_formless
from graphflow._src.saving.exported import ExportedGraph
from graphflow._src.train.event_files import write_message
from graphflow_format.system.atomic import StrPath
from graphflow_format.tensorflow import messages


def write_graph(
    graph_or_graph_def: Graph | messages.GraphDef, logdir: StrPath, name: str, as_text: bool = True
) -> str:
    """Write a GraphDef that TensorFlow can load, with a warning of any op that it cannot run."""
    graph_def = graph_or_graph_def
    if isinstance(graph_def, Graph):
        graph_def = graph_def.as_graph_def()
    if isinstance(graph_def, ExportedGraph):
        graph_def = graph_def.message
    # As in TensorFlow, any other message is written too.
    if hasattr(graph_def, "node") and (problem := describe_formless(graph_def)):
        warnings.warn(f"{problem}\nIn {name}, each fails if it is run.", stacklevel=2)
    return write_message(graph_def, logdir, name, as_text)
