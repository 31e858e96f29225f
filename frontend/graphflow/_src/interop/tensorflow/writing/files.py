"""A GraphDef in a file of its own."""

from __future__ import annotations

from graphflow._src.core.graph import Graph
from graphflow._src.interop.tensorflow.writing.pruning import require_forms
from graphflow._src.train.event_files import write_message
from graphflow_format.system.atomic import StrPath
from graphflow_format.tensorflow import messages


def write_graph(
    graph_or_graph_def: Graph | messages.GraphDef, logdir: StrPath, name: str, as_text: bool = True
) -> str:
    """Write a GraphDef that TensorFlow can load, or else name the ops that it has no form for."""
    graph_def = graph_or_graph_def
    if isinstance(graph_def, Graph):
        graph_def = graph_def.as_graph_def()
    require_forms(graph_def)
    return write_message(graph_def, logdir, name, as_text)
