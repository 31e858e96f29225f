"""A graph as a GraphDef. Branches and loops become functions in its library."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping

from graphflow._src.autodiff.driver import gradient_overrides
from graphflow._src.core.graph import Graph
from graphflow._src.core.graph_def import PRODUCER, to_node_def
from graphflow._src.core.tensor import Operation
from graphflow._src.interop.tensorflow.writing import control, datasets, inputs, windows
from graphflow._src.interop.tensorflow.writing.emitter import (
    Document,
    Emitter,
    NoForm,
    Value,
    set_attr,
)
from graphflow._src.interop.tensorflow.writing.programs import write
from graphflow._src.interop.tensorflow.writing.rules import written_as
from graphflow_format.ir.program import VARIABLE, Node
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.signatures import signature

# Importing these adds their rules.
_FAMILIES = control, datasets, inputs, windows


def write_nodes(nodes: Mapping[int, Node], gradients: Mapping[str, str] | None = None) -> Document:
    """`nodes` are those outside all branches and loops, by position."""
    inner = [x for node in nodes.values() for part in node.subprograms() for x in part.walk()]
    every = [*nodes.values(), *inner]
    document = Document(
        messages.GraphDef(versions={"producer": PRODUCER}),
        taken={node.name for node in every},
        has_growing_lists=any(node.op == "ListNew" and node.attrs["growing"] for node in every),
        gradients=gradients or {},
        shared={node.attrs["shared_name"] for node in inner if node.op == VARIABLE},
    )
    write(document, nodes, {})
    return document


def to_document(graph: Graph) -> Document:
    outer = [op.index for op in graph.get_operations() if op.region is None]
    return write_nodes({index: graph.nodes[index] for index in outer}, gradient_overrides(graph))


def _has_more_outputs(node_def: messages.NodeDef, count: int) -> bool:
    """Whether TensorFlow's op has outputs after those that graphflow knows, as a While has."""
    theirs = signature(node_def.op)
    return theirs is not None and sum(theirs.output_counts(node_def.attr)) > count


def as_graph_def(
    graph: Graph, from_version: int = 0, add_shapes: bool = False
) -> messages.GraphDef:
    """`from_version` leaves out what the graph held when its `version` was that."""
    graph_def = to_document(graph).graph_def
    ops = {op.name: op for op in graph.get_operations()}
    owners = [(i, ops[x.name]) for i, x in enumerate(graph_def.node) if x.name in ops]
    for position, op in owners if add_shapes else ():
        if op.outputs and not _has_more_outputs(graph_def.node[position], len(op.outputs)):
            known = [x.type.shape for x in op.outputs]
            set_attr(graph_def.node[position], "_output_shapes", "list(shape)", known)
    del graph_def.node[: max((i + 1 for i, op in owners if op.index < from_version), default=0)]
    return graph_def


def as_node_def(op: Operation) -> messages.NodeDef:
    """The node as TensorFlow has it or, if that takes several, as TensorBoard is shown it."""
    node, graph = op.node, op.graph
    if not node.subprograms():
        controls = [x.name for x in op.control_inputs]
        e = Emitter(Document(messages.GraphDef(), set()), op.name, None, controls, node.device)
        given = [Value(x.op.name, x.value_index, "", x.dtype).known_as(x.type) for x in op.inputs]
        with contextlib.suppress(NoForm):
            e.finish(written_as(e, node, given))
            if len(e.node_defs) == 1:
                return e.node_defs[0]
    return to_node_def(graph, node)
