"""What `export_meta_graph` gives: a bundle that can also be read as TensorFlow's message."""

from __future__ import annotations

import functools

from graphflow._src.core.graph import Graph
from graphflow._src.core.supplied import supplied
from graphflow._src.saving import meta
from graphflow_format.ir.program import Bundle
from graphflow_format.tensorflow import messages


class ExportedGraph(Bundle):
    """The fields and methods of a MetaGraphDef, such as `graph_def`, are made on first use."""

    @functools.cached_property
    def message(self) -> messages.MetaGraphDef:
        saver, _ = meta.add_to(graph := Graph(), self, "", {}, False, True)
        return supplied("as_meta_graph")(graph, saver.variables, (), False)

    def __getattr__(self, name: str) -> object:
        if name.startswith("_") or not hasattr(messages.MetaGraphDef(), name):
            raise AttributeError(name)
        return getattr(self.message, name)

    def current(self) -> Bundle | messages.MetaGraphDef:
        """Once the message has been seen it may have been edited, and so it is what counts."""
        return vars(self).get("message", self)
