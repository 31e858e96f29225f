"""Runs collective ops in the order they were built, whatever else each worker's run holds."""

from __future__ import annotations

import dataclasses
import itertools

from graphflow_format.ir.program import Program
from graphflow_format.ops.traits import COLLECTIVES


def order_collectives(program: Program) -> Program:
    nodes = list(program.nodes)
    talking = [
        index
        for index, node in enumerate(nodes)
        if node.op in COLLECTIVES
        or (
            node.op in ("If", "While")
            and any(inner.op in COLLECTIVES for inner in Program([node]).walk())
        )
    ]
    for earlier, later in itertools.pairwise(talking):
        nodes[later] = nodes[later]._replace(controls=(*nodes[later].controls, earlier))
    return dataclasses.replace(program, nodes=nodes)
