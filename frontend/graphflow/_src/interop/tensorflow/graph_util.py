"""tf.graph_util: functions from one GraphDef to another."""

from __future__ import annotations

from collections.abc import Iterable

from graphflow_format.ir.rewriting import reachable
from graphflow_format.tensorflow import messages

_COLOCATED = b"loc:@"


def every_node(graph_def: messages.GraphDef) -> list[messages.NodeDef]:
    """Those of its functions included."""
    return [*graph_def.node, *(x for f in graph_def.library.function for x in f.node_def)]


def node_name(source: str) -> str:
    """The node in an input such as "^a" or "a:1"."""
    return source.removeprefix("^").partition(":")[0]


def _colocated(node: messages.NodeDef) -> list[str]:
    stated = node.attr["_class"].list.s if "_class" in node.attr else ()
    return [x.removeprefix(_COLOCATED).decode() for x in stated if x.startswith(_COLOCATED)]


def _with_nodes(
    graph_def: messages.GraphDef, nodes: Iterable[messages.NodeDef]
) -> messages.GraphDef:
    others = {field.name: value for field, value in graph_def.ListFields()}
    return type(graph_def)(**others | {"node": nodes})


def extract_sub_graph(graph_def: messages.GraphDef, dest_nodes: Iterable[str]) -> messages.GraphDef:
    """The nodes that `dest_nodes` need, in the order that they had."""
    if isinstance(dest_nodes, str):
        raise TypeError("dest_nodes must be a list of names")
    nodes, wanted = {node.name: node for node in graph_def.node}, list(dest_nodes)
    for name in wanted:
        if name not in nodes:
            raise AssertionError(f"{name} is not in graph")

    def needs(name: str) -> list[str]:
        return [
            x for x in (*map(node_name, nodes[name].input), *_colocated(nodes[name])) if x in nodes
        ]

    kept = reachable(wanted, needs)
    return _with_nodes(graph_def, [node for name, node in nodes.items() if name in kept])


def remove_training_nodes(
    input_graph: messages.GraphDef, protected_nodes: Iterable[str] | None = None
) -> messages.GraphDef:
    """Without CheckNumerics nodes, and the Identity nodes that no control edge touches."""
    removable = [x for x in input_graph.node if x.name not in set(protected_nodes or ())]
    checks = {x.name for x in removable if x.op == "CheckNumerics"}
    pinned = {name for x in input_graph.node for name in _colocated(x)}
    for node in input_graph.node:
        for source in node.input:
            if source.startswith("^") and source[1:] not in checks:
                pinned |= {node.name, source[1:]}
    passing = (x for x in removable if x.name in checks or x.op == "Identity")
    sources = {x.name: x.input[0] for x in passing if x.name in checks or x.name not in pinned}

    def behind(source: str) -> str:
        for _ in sources:
            if node_name(source) not in sources:
                break
            source = sources[node_name(source)]
        return source

    result = _with_nodes(input_graph, [x for x in input_graph.node if x.name not in sources])
    for node in result.node:
        node.input[:] = [behind(x) for x in node.input if x[:1] != "^" or x[1:] not in checks]
    return result
