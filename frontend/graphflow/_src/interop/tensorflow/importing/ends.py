"""Finds the inputs and outputs of a graph that has no signature."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from graphflow._src.core.graph import Graph
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.saving.bundles import needed_by
from graphflow_backends.planner.branches import known_value
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import bool_, variant
from graphflow_format.ir.program import Node, Program
from graphflow_format.ops import SCHEMAS
from graphflow_format.ops.traits import PLACEHOLDERS, QUEUE_READS, SHAPE_READERS

# These match TensorFlow's names too, of ops that could not be imported and so have no traits.
_INPUT_OPS = re.compile(r"IteratorGetNext|QueueDequeue")
_BOOKKEEPING_SCOPES = re.compile(r"(^|/)(gradients|save|report_uninitialized_variables)(_\d+)?/")
_BOOKKEEPING_OPS = re.compile(r"Summary|Assert|Iterator(?!GetNext)|Dataset|Save|Restore")


def _type(op: Operation) -> str:
    return str(op.node.attrs.get("original", op.type))


def _gives_input(op: Operation) -> bool:
    return op.type in PLACEHOLDERS or bool(_INPUT_OPS.match(_type(op)))


def short_name(x: Tensor) -> str:
    return x.name.removesuffix(":0")


def _is_spare(op: Operation, used: set[int]) -> bool:
    """Whether an op is one result of a loop whose other results are used."""
    loops = [x.op for x in op.inputs if x.op.type == "While" and op.type == "Identity"]
    return any(user.index in used for x in loops for y in x.outputs for user in y.consumers())


def find_outputs(graph: Graph) -> list[Tensor]:
    """The last tensors that follow from the inputs, leaving training and saving aside."""
    fed: set[int] = set()  # all that follows from the values of an input
    aside: set[int] = set()
    stored: set[int] = set()
    for op in graph.operations:
        sources = set() if _gives_input(op) else {index for index, _ in op.node.inputs}
        updates = SCHEMAS[op.type].variable_count
        stored |= sources if updates else set()
        follows = sources & fed and op.type not in SHAPE_READERS
        if op.region is None and (follows or _gives_input(op)):
            fed.add(op.index)
            is_bookkeeping = _BOOKKEEPING_SCOPES.search(op.name) or _BOOKKEEPING_OPS.search(
                _type(op)
            )
            if sources & aside or updates or is_bookkeeping:
                aside.add(op.index)
    used: set[int] = set()
    last = []
    for op in reversed(graph.operations):
        shown = op.index in fed and op.index not in aside and "/_/" not in op.name
        if shown and op.index not in used and not _gives_input(op):
            last.append(op)
        if op.index in used or (shown and op.outputs):
            used.update((index for index, _ in op.node.inputs), op.node.controls)
    ops = [op for op in last if op.index not in stored and not _is_spare(op, used)] or last
    return [y for op in reversed(ops) for y in op.outputs if y.dtype is not variant]


def _add_queue_shapes(op: Operation) -> None:
    """A model's inputs say more than a dequeue does: the shapes of elements, in any number."""
    leading = () if op.type == "QueueDequeueV2" else (None,)
    for y, shape in zip(op.outputs, op.inputs[0].op.node.attrs.get("shapes", ()), strict=False):
        y.set_shape(shapes.join(leading, shape))


def find_inputs(graph: Graph, roots: Iterable[int], given: Collection[Tensor]) -> list[Tensor]:
    """What `roots` need besides `given`: placeholders, and the tensors of input pipelines."""
    ends = [
        y for op in graph.operations if op.region is None and _gives_input(op) for y in op.outputs
    ]
    for op in {x.op for x in ends if x.op.type in QUEUE_READS}:
        _add_queue_shapes(op)
    cut = {x.address for x in (*ends, *given)}
    needed = needed_by(graph, roots, cut)
    read = {ref for index in needed for ref in graph.nodes[index].inputs}
    return [x for x in ends if x.address in read and x not in given]


def unavoidable(nodes: Sequence[Node], needed: Iterable[int]) -> Iterator[Node]:
    """The needed nodes and those within them, but for branches that a fed flag can rule out."""
    flags: dict[int, bool] = {}
    for index, node in enumerate(nodes):
        is_fed = (
            node.op in PLACEHOLDERS and node.types[0].dtype is bool_ and not node.types[0].shape
        )
        if is_fed or known_value(nodes, node, flags) is not None:
            flags[index] = True
    kept = (nodes[index] for index in needed)
    return Program([x for x in kept if x.op != "If" or x.inputs[0][0] not in flags]).walk()
