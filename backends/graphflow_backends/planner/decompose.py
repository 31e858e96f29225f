"""Puts the ops of each composite's decomposition in its place."""

from __future__ import annotations

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Container

from graphflow_backends.planner.order import order_variables
from graphflow_backends.planner.prune import prune
from graphflow_format.ir.program import Node, Program, Ref
from graphflow_format.ir.rewriting import Rewriter
from graphflow_format.ops.composites import DECOMPOSITION, Decomposition


@functools.lru_cache(maxsize=1024)
def _part(decomposition: Decomposition, outputs: tuple[int, ...]) -> Program:
    """What some of the outputs need."""
    whole = decomposition.program
    wanted = tuple(whole.outputs[output] for output in outputs)
    return decomposed(prune(dataclasses.replace(whole, outputs=wanted)))


def _used_outputs(program: Program) -> dict[int, set[int]]:
    """For each node. One that is waited for computes its first."""
    used = defaultdict(set)
    for index, output in (*program.outputs, *(x for node in program.nodes for x in node.inputs)):
        used[index].add(output)
    for index in (*program.targets, *(x for node in program.nodes for x in node.controls)):
        used[index].add(0)
    return used


def _inline(rewriter: Rewriter, part: Program, owner: Node) -> tuple[Ref, ...]:
    """Gives the outputs. The ops take their owner's name and line, which errors report."""
    inner = rewriter.inlining(part, owner.inputs, owner.controls)
    for index, node in inner.remaining():
        op, _, inputs, attrs, types, controls, *_ = inner.rewired(node)
        after = () if op == "Const" else controls
        named = Node(op, owner.name, inputs, attrs, types, after, owner.device, owner.origin)
        inner.moved[index] = inner.add(named)
    return inner.refs(part.outputs)


def decomposed(program: Program, kept: Container[str] = ()) -> Program:
    """A pruned program, with no composites outside its branches and loops but those in `kept`."""
    if all(DECOMPOSITION not in node.attrs for node in program.nodes):
        return program
    used, rewriter = _used_outputs(program), Rewriter(program)
    for index, node in enumerate(program.nodes):
        if DECOMPOSITION in node.attrs and node.name not in kept:
            outputs = tuple(sorted(used[index]))
            part = _part(node.attrs[DECOMPOSITION], outputs)
            made = _inline(rewriter, part, rewriter.rewired(node))
            rewriter.replaced.update({(index, k): x for k, x in zip(outputs, made, strict=True)})
            rewriter.moved[index] = rewriter.add_join((source for source, _ in made), node)
        else:
            rewriter.copy(index)
    return rewriter.finish()


def straight_line(program: Program, kept: Container[str] = ()) -> Program:
    """Any program as just the nodes that are to run, in their order, and with no composites."""
    return decomposed(order_variables(prune(program)), kept)
