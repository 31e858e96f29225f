"""Has Graphviz place a scene. Lengths are in pixels, from the top left corner."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from graphflow._src.picture.boxes import Box
from graphflow._src.picture.scene import Scene
from graphflow_backends import extras

Point = tuple[float, float]

if TYPE_CHECKING:
    from pygraphviz import AGraph

FRAME_MARGIN = 22  # which leaves room for a label
_PER_INCH = 72
# The limits keep the search for a tidier layout short where there are thousands of boxes.
_SETTINGS = {"nodesep": 0.25, "ranksep": 0.36, "nslimit": 20, "nslimit1": 20, "newrank": "true"}


class Rectangle(NamedTuple):
    x: float
    y: float
    width: float
    height: float


class Layout(NamedTuple):
    width: float
    height: float
    places: dict[Box, Rectangle]
    # For each arrow, the control points of its Bézier curves, and then its tip.
    curves: list[list[Point]]


def _numbers(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


def _new_graph() -> AGraph:
    extras.require("view", "A picture")
    import pygraphviz

    graph = pygraphviz.AGraph(directed=True, **_SETTINGS)
    graph.node_attr.update(shape="box", fixedsize="true", label="")
    graph.edge_attr.update(arrowsize=0.6)
    return graph


def lay_out(scene: Scene, sizes: Mapping[Box, Point]) -> Layout:
    """`sizes` has that of each closed box and neighbour."""
    graph, ids = _new_graph(), {box: str(index) for index, box in enumerate(sizes)}
    clusters: dict[Box | None, AGraph] = {}
    for index, box in enumerate(scene.opened):
        outer = clusters.get(box.parent, graph)
        clusters[box] = outer.add_subgraph(name=f"cluster{index}", margin=FRAME_MARGIN)
    for box, (width, height) in sizes.items():
        graph.add_node(ids[box], width=width / _PER_INCH, height=height / _PER_INCH)
        if box.parent in clusters:
            clusters[box.parent].add_node(ids[box])
    graph.add_edges_from((ids[source], ids[target]) for source, target in scene.arrows)
    graph.layout("dot")

    _, _, total_width, top = _numbers(graph.graph_attr["bb"])
    places = {}
    for box in scene.opened:
        left, low, right, high = _numbers(clusters[box].graph_attr["bb"])
        places[box] = Rectangle(left, top - high, right - left, high - low)
    for box, (width, height) in sizes.items():
        x, y = _numbers(graph.get_node(ids[box]).attr["pos"])
        places[box] = Rectangle(x - width / 2, top - y - height / 2, width, height)
    curves = []
    for source, target in scene.arrows:
        route = graph.get_edge(ids[source], ids[target]).attr["pos"]
        tip, *controls = [_numbers(x) for x in route.removeprefix("e,").split()]
        curves.append([(x, top - y) for x, y in (*controls, tip)])
    return Layout(total_width, top, places, curves)
