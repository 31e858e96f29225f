"""Cuts a program into stages: segments for plugins, and single ops for the runtime.

Each node gets a level, whose remainder by three is its Place. A level is one stage, but for
those of the runtime, which are a stage for each node.
"""

from __future__ import annotations

import enum
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from graphflow_backends.planner.decompose import decomposed
from graphflow_backends.planner.lookups import looking_up_directly
from graphflow_backends.planner.numerals import hashing_integers
from graphflow_format.ir.dtypes import INDICES, NUMPY_ONLY, variant
from graphflow_format.ir.program import VARIABLE, Node, Program, Ref
from graphflow_format.ir.rewriting import Rewriter
from graphflow_format.ops import SCHEMAS, Effect, Role
from graphflow_format.ops.traits import SHAPE_READERS


class Place(enum.IntEnum):
    RUNTIME = 0  # host ops and control flow
    NUMPY = 1  # ordinary ops on strings, complex numbers and bfloat16, which only numpy can hold
    PLUGIN = 2


class Stage(NamedTuple):
    """Part of a run. Slots number the run's inputs, and then the outputs of each stage in turn."""

    place: Place
    program: Program
    slots: tuple[int, ...]  # where its inputs come from
    given: tuple[int, ...]  # where its outputs go


# Nodes that every stage that needs them gets its own copy of.
REPEATED = frozenset({"Const", VARIABLE})


def static_sources(node: Node) -> list[int]:
    schema = SCHEMAS[node.op]
    if not schema.has_static_inputs:
        return []
    pairs = zip(schema.specs(len(node.inputs)), node.inputs, strict=True)
    return [source for (_, spec), (source, _) in pairs if spec.role is Role.STATIC]


def shape_determining_inputs(program: Program) -> list[int]:
    """The inputs of a stage whose values, and not only whose shapes, decide the shapes in it."""
    needed: set[int] = set()
    for index in reversed(range(len(program.nodes))):
        node = program.nodes[index]
        needed.update(static_sources(node))
        if index in needed and node.op not in SHAPE_READERS:
            needed.update(source for source, _ in node.inputs)
    return [position for position, (index, _) in enumerate(program.inputs) if index in needed]


def _follows_from_shapes(nodes: Sequence[Node]) -> list[bool]:
    """For each node, whether planning can work out its value, given shapes and fed counts."""
    known: list[bool] = []
    for node in nodes:
        if node.op == "Placeholder":
            known.append(node.types[0].dtype in INDICES and node.types[0].shape == ())
        elif node.op == VARIABLE or SCHEMAS[node.op].effects:
            known.append(False)
        else:
            known.append(node.op in SHAPE_READERS or all(known[ref[0]] for ref in node.inputs))
    return known


def _place(program: Program, node: Node) -> Place | None:
    if node.op in REPEATED or node.op in ("Placeholder", "NoOp"):
        return None
    if Effect.HOST in SCHEMAS[node.op].effects:
        return Place.RUNTIME
    types = (*node.types, *map(program.type_of, node.inputs))
    return Place.NUMPY if any(x.dtype in NUMPY_ONLY for x in types) else Place.PLUGIN


def _levels(program: Program, places: list[Place | None]) -> list[int]:
    """Host ops run as soon as they can, and the rest as late, which keeps a step in one piece.

    A new list waits too, so that no other host op comes between it and its loop.
    """
    known = _follows_from_shapes(program.nodes)

    def edges(node: Node) -> Iterator[tuple[int, int]]:
        """Each node that this one waits for, and by how many levels at least."""
        yield from ((source, 0) for source, _ in node.inputs)
        yield from ((source, 0) for source in node.controls)
        yield from ((source, 1) for source in static_sources(node) if not known[source])

    levels: list[int] = []
    last = dict.fromkeys(Place, 0)
    for node, place in zip(program.nodes, places, strict=True):
        level = max((levels[source] + gap for source, gap in edges(node)), default=-1)
        if place is not None:
            level = max(level, 0)
            level += (place - level) % len(Place)
            last[place] = max(last[place], level)
        levels.append(level)

    if len(set(levels) - {-1}) > 1:
        deadlines = [max(last.values())] * len(levels)
        for index in reversed(range(len(levels))):
            place, deadline = places[index], deadlines[index]
            if place is None:
                levels[index] = deadline
            elif place is not Place.RUNTIME or program.nodes[index].op == "ListNew":
                levels[index] = min(deadline - (deadline - place) % len(Place), last[place])
            for source, gap in edges(program.nodes[index]):
                deadlines[source] = min(deadlines[source], levels[index] - gap)
    return levels


def _with_own_outputs(program: Program) -> Program:
    """An output whose array something else holds goes through an Identity, which copies it."""
    nodes = list(program.nodes)
    outputs: list[Ref] = []
    seen: set[Ref] = set()
    for ref in program.outputs:
        node = nodes[ref[0]]
        shared = node.op in ("Placeholder", "Const", "ListRead") or ref in seen
        if shared and program.type_of(ref).dtype is not variant:
            types = (program.type_of(ref),)
            nodes.append(node._replace(op="Identity", inputs=(ref,), attrs={}, types=types))
            ref = (len(nodes) - 1, 0)
        outputs.append(ref)
        seen.add(ref)
    return Program(nodes, program.inputs, tuple(outputs), program.targets)


def extract(program: Program, members: list[int], inputs: list[Ref], outputs: list[Ref]) -> Program:
    """Some nodes as a program of their own, which runs them all in turn."""
    part = Rewriter(Program(program.nodes, tuple(inputs), tuple(outputs)))
    part.replaced = {ref: part.add_input(ref) for ref in inputs}
    repeated = {
        source
        for index in members
        for source, _ in program.nodes[index].inputs
        if program.nodes[source].op in REPEATED
    }
    for index in (*sorted(repeated), *members):
        node = program.nodes[index]
        part.copy(index, node._replace(controls=()) if node.controls else node)
    return part.finish()


def as_one_segment(program: Program, lowered: Container[str]) -> Program | None:
    """The program as one plugin stage, with all its inputs and outputs, if it needs no cut.

    `lowered` names ops that the runtime usually runs, and that are to be part of the stage.
    """
    program = _with_own_outputs(decomposed(program))
    places = [Place.PLUGIN if x.op in lowered else _place(program, x) for x in program.nodes]
    levels = _levels(program, places)
    members = [index for index, place in enumerate(places) if place is not None]
    if {levels[index] for index in members} != {Place.PLUGIN}:
        return None
    return extract(program, members, list(program.inputs), list(program.outputs))


def cut(program: Program) -> tuple[list[Stage], list[int]]:
    """The stages in order, and the slot of each output. Every node in a stage is to be run."""
    program = _with_own_outputs(looking_up_directly(hashing_integers(decomposed(program))))
    nodes = program.nodes
    places = [_place(program, node) for node in nodes]
    stage_of: dict[int, tuple[int, int]] = {}
    members: dict[tuple[int, int], list[int]] = defaultdict(list)
    for index, (place, level) in enumerate(zip(places, _levels(program, places), strict=True)):
        if place is not None:
            stage_of[index] = level, index if place is Place.RUNTIME else 0
            members[stage_of[index]].append(index)

    taken: dict[tuple[int, int], set[Ref]] = defaultdict(set)
    for index, stage in stage_of.items():
        for ref in nodes[index].inputs:
            if stage_of.get(ref[0]) != stage and nodes[ref[0]].op not in REPEATED:
                taken[stage].add(ref)
    given: dict[tuple[int, int] | None, list[Ref]] = defaultdict(list)
    for ref in dict.fromkeys([*program.outputs, *sorted(set().union(*taken.values()))]):
        given[stage_of.get(ref[0])].append(ref)

    slots = {ref: slot for slot, ref in enumerate(program.inputs)}
    stages = []
    for stage in sorted(members):
        inputs = sorted(taken[stage], key=slots.__getitem__)
        part = extract(program, members[stage], inputs, given[stage])
        slots.update({ref: slot for slot, ref in enumerate(given[stage], len(slots))})
        sources, targets = (tuple(slots[x] for x in refs) for refs in (inputs, given[stage]))
        stages.append(Stage(Place(stage[0] % len(Place)), part, sources, targets))
    return stages, [slots[ref] for ref in program.outputs]
