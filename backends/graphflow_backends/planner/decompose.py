"""Puts the ops of each composite's decomposition in its place."""

from __future__ import annotations

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Container, Sequence

from graphflow_backends.planner.prune import prune
from graphflow_format.ir.program import Node, Program, Ref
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


def _inline(nodes: list[Node], part: Program, owner: Node) -> list[Ref]:
    """Gives the outputs. The ops take their owner's name and line, which errors report."""
    count, first = len(part.inputs), len(nodes) - len(part.inputs)

    def moved(refs: Sequence[Ref]) -> list[Ref]:
        return [owner.inputs[i] if i < count else (first + i, output) for i, output in refs]

    for op, _, inputs, attrs, types, controls, *_ in part.nodes[count:]:
        after = () if op == "Const" else (*owner.controls, *(first + i for i in controls))
        sources = tuple(moved(inputs))
        nodes.append(Node(op, owner.name, sources, attrs, types, after, owner.device, owner.origin))
    return moved(part.outputs)


def decomposed(program: Program, kept: Container[str] = ()) -> Program:
    """A pruned program, with no composites outside its branches and loops but those in `kept`."""
    if all(DECOMPOSITION not in node.attrs for node in program.nodes):
        return program
    used = _used_outputs(program)
    nodes: list[Node] = []
    moved: list[int] = []  # what stands for each node where it is waited for
    results: dict[Ref, Ref] = {}

    def relocated(refs: Sequence[Ref]) -> tuple[Ref, ...]:
        return tuple([results.get(ref) or (moved[ref[0]], ref[1]) for ref in refs])

    for index, node in enumerate(program.nodes):
        controls = tuple([moved[source] for source in node.controls])
        node = node._replace(inputs=relocated(node.inputs), controls=controls)
        if DECOMPOSITION in node.attrs and node.name not in kept:
            outputs = tuple(sorted(used[index]))
            made = _inline(nodes, _part(node.attrs[DECOMPOSITION], outputs), node)
            results.update({(index, k): ref for k, ref in zip(outputs, made, strict=True)})
            node = Node("NoOp", node.name, (), {}, (), tuple(source for source, _ in made))
        moved.append(len(nodes))
        nodes.append(node)
    targets = tuple(moved[index] for index in program.targets)
    return Program(nodes, relocated(program.inputs), relocated(program.outputs), targets)
