"""Making the side effects of a block's ops run, and in the order that they were built."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from graphflow._src.core.graph import Graph
from graphflow._src.core.regions import has_side_effects, variable_read_by
from graphflow._src.core.tensor import Operation
from graphflow_format.ir.program import VARIABLE
from graphflow_format.ops.traits import CONSTRUCTS


def _of_new_variables(ops: Sequence[Operation]) -> set[Operation]:
    """Those of `ops` that declare or initialize a variable, and so are no part of a run."""
    made = [op.graph.variables[op.index] for op in ops if op.type == VARIABLE]
    pending = [op for x in made for op in (x.initializer, x.snapshot.op)]
    found: set[Operation] = set()
    while pending:
        op = pending.pop()
        if op.index >= ops[0].index and op not in found:
            found.add(op)
            pending += [x.op for x in op.inputs]
    return found


@contextlib.contextmanager
def in_program_order(graph: Graph) -> Iterator[list[Operation]]:
    """After the block, the list has the op to wait for, if any op has a side effect."""
    first, last = graph.version, list[Operation]()
    with graph.setting("keeps_effects", True):
        yield last
    ops = graph.operations[first:]
    apart = _of_new_variables(ops)
    for op in (op for op in ops if op.region is graph.context.region and op not in apart):
        node, acts = op.node, has_side_effects(op.node)
        if last and (acts or op.type in CONSTRUCTS or any(map(variable_read_by, op.inputs))):
            controls = tuple(dict.fromkeys((*node.controls, last[0].index)))
            graph.nodes[op.index] = node._replace(controls=controls)
        if acts:
            last[:] = [op]
