"""Finds the runs of stages that could be one segment, with their loops and branches as terms."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from graphflow_backends.planner.accesses import writes_variables
from graphflow_backends.planner.cut import Place, Stage
from graphflow_backends.planner.lists import LIST_OPS
from graphflow_format.ir.dtypes import NUMPY_ONLY, string, variant
from graphflow_format.ir.program import Node, Program, Ref
from graphflow_format.ir.rewriting import Rewriter
from graphflow_format.ops import SCHEMAS, Effect
from graphflow_format.ops.traits import CONSTRUCTS, SUMMARIES

_LOWERED = frozenset({*LIST_OPS, *CONSTRUCTS, "Assert"})


def _has_terms(node: Node) -> bool:
    if any(y.dtype in NUMPY_ONLY and y.dtype is not string for y in node.types):
        return False
    if any(y.dtype is string for y in node.types):
        return node.op in ("Const", "Placeholder")  # an assertion's message
    return node.op in _LOWERED or Effect.HOST not in SCHEMAS[node.op].effects


def _can_join(stage: Stage) -> bool:
    """A loop or a branch that changes variables does that in place, which a term could not."""
    program = stage.program
    if stage.place is not Place.RUNTIME:
        return stage.place is Place.PLUGIN
    takes_strings = any(program.type_of(ref).dtype is string for ref in program.inputs)
    return not (takes_strings or writes_variables(program)) and all(map(_has_terms, program.walk()))


def summaries_last(stages: Sequence[Stage]) -> list[int]:
    """An order of the stages in which no summary comes between a loop and its gradient."""
    if all(stage.program.nodes[-1].op not in CONSTRUCTS for stage in stages):
        return list(range(len(stages)))
    needed, late = set[int](), set[int]()
    for at, stage in reversed(list(enumerate(stages))):
        if stage.program.nodes[-1].op in SUMMARIES and needed.isdisjoint(stage.given):
            late.add(at)
        else:
            needed.update(stage.slots)
    return sorted(range(len(stages)), key=late.__contains__)


def groups(program: Program, stages: Sequence[Stage], writing: range) -> Iterator[range]:
    """Each has a loop or a branch. None starts before the `writing` stages and ends among them."""
    # The lists that a driven loop hands its body are too long to turn into rows each time.
    lists = {at for at, ref in enumerate(program.inputs) if program.type_of(ref).dtype is variant}
    joins = []
    for stage in stages:
        joins.append(_can_join(stage) and lists.isdisjoint(stage.slots))
        if not lists.isdisjoint(stage.slots):
            pairs = zip(stage.given, stage.program.outputs, strict=True)
            lists.update(at for at, y in pairs if stage.program.type_of(y).dtype is variant)

    ops = [stage.program.nodes[-1].op for stage in stages]
    apart = not all(joins[at] for at in writing)
    for (joined, _), run in itertools.groupby(
        range(len(stages)), lambda at: (joins[at], apart and at >= writing.start)
    ):
        members = list(run)
        while members and ops[members[-1]] in ("ListNew", "ListWrite"):
            members.pop()  # they fill a list for what follows
        if joined and any(ops[at] in CONSTRUCTS for at in members):
            yield range(members[0], members[-1] + 1)


def joined(stages: Sequence[Stage], wanted: set[int]) -> Stage:
    """Stages as one, which runs them in turn. Of their results it gives the `wanted` slots."""
    whole, refs = Rewriter(Program([])), dict[int, Ref]()
    own = [slot for stage in stages for slot in stage.given]
    for stage in stages:
        for slot, (index, _) in zip(stage.slots, stage.program.inputs, strict=True):
            if slot not in own and slot not in refs:
                refs[slot] = whole.add(stage.program.nodes[index]), 0
    taken = dict(refs)
    for stage in stages:
        part = whole.inlining(stage.program, [refs[slot] for slot in stage.slots])
        for index, _ in part.remaining():
            part.copy(index)
        refs.update(zip(stage.given, part.refs(stage.program.outputs), strict=True))
    given = tuple(slot for slot in own if slot in wanted)
    program = Program(whole.nodes, tuple(taken.values()), tuple(refs[slot] for slot in given))
    return Stage(Place.PLUGIN, program, tuple(taken), given)
