"""A picture of a graph. Ops become `vertices`, nested in `boxes`, of which a `scene` shows some.

Graphviz does the `layout`, and never sees any text. `drawing` and `page` write SVG and HTML.
"""

from __future__ import annotations

from collections.abc import Mapping

from graphflow._src.core.graph import Graph
from graphflow._src.core.tensor import Tensor
from graphflow._src.picture.boxes import Box, nested
from graphflow._src.picture.drawing import as_svg
from graphflow._src.picture.page import as_html
from graphflow._src.picture.vertices import vertices_of
from graphflow_format.errors import UnavailableError
from graphflow_format.ir.program import Signature

__all__ = ["Box", "as_html", "as_svg", "for_notebook", "nested", "vertices_of"]


def for_notebook(
    graph: Graph,
    inputs: Mapping[str, Tensor] | None = None,
    outputs: Mapping[str, Tensor] | None = None,
) -> str | None:
    """The SVG, or without Graphviz None, for which a notebook shows the object's repr."""
    signature = Signature(
        {name: x.address for name, x in (inputs or {}).items()},
        {name: x.address for name, x in (outputs or {}).items()},
    )
    inner = {op.index for op in graph.operations if op.region is not None}
    try:
        return as_svg(nested(vertices_of(graph.nodes, signature, inner), "graph"))
    except UnavailableError:
        return None
