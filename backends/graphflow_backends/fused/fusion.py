"""Decides which elementwise terms are computed inside which loop, and so the order of all terms."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from graphflow_backends.fused.tuning import LoopTuning
from graphflow_backends.fused.views import View, refined
from graphflow_backends.plugin import LEAVES, Segment, scatters_behind
from graphflow_format.ir.primitives import REDUCTIONS, SCATTERS, VIEWS
from graphflow_format.ir.terms import Sizes, Term


def squeezed(shape: Sizes) -> Sizes:
    return tuple(size for size in shape if size != 1)


class Abilities(NamedTuple):
    """What a plugin's loops can do, beyond taking rows and moving elements."""

    computes: Callable[[Term], bool]
    # Whether they also do reductions, scatters and checks, and take terms of different shapes.
    accumulates: bool = False
    tuning: LoopTuning = LoopTuning()

    def is_expression(self, term: Term) -> bool:
        return term.op == "take" or self.computes(term)

    def looped_operands(self, term: Term) -> range:
        """The operands that a term which is no expression walks through, in a loop for each."""
        if term.op in ("concat", "pad", "unslice"):
            return range(len(term.inputs))
        accumulating = term.op in SCATTERS or term.op in REDUCTIONS
        if self.accumulates and accumulating:
            return range(len(term.inputs))[-1:]
        return range(0)


@dataclass(eq=False)
class Group:
    """A place in the order of a segment. It has a `shape` if it is a loop that takes members.

    That is the shape of each member, but with axes split where those of another are.
    """

    position: tuple[int, int]
    shape: Sizes | None = None
    serves: str = ""  # the op whose operand it loops over, if it has no term of its own
    members: list[Term] = field(default_factory=list)  # the last first

    def fitted(self, view: View) -> View:
        """A view that has the shape of a member, with that of the loop."""
        assert self.shape is not None
        return view.split(self.shape)


class Fusion:
    """Each expression joins the loop of its first user if it can. It is stored for any others."""

    def __init__(self, segment: Segment, abilities: Abilities) -> None:
        self._abilities = abilities
        self.group_of: dict[Term, Group] = {}
        self.stored: set[Term] = set()
        # The loop over each of a term's `looped_operands`.
        self.loops: dict[tuple[Term, int], Group] = {}
        self._writes = segment.writes
        # Each use of a term: by which group, and whether element by element in that group's order.
        self._uses: dict[Term, list[tuple[Group, bool]]] = defaultdict(list)
        end = Group((len(segment.terms), 0))
        for term in (*segment.outputs, *segment.writes.values()):
            self._uses[term].append((end, False))
        for index, term in reversed(list(enumerate(segment.terms))):
            self._place(term, index)

        positions: dict[Term, tuple[int, int]] = {}
        for term in segment.terms:
            if term.op in VIEWS | LEAVES:
                positions[term] = positions[term.inputs[0]] if term.inputs else (-1, 0)
            else:
                positions[term] = self.group_of[term].position
        self.ordered = dataclasses.replace(
            segment, terms=sorted(positions, key=positions.__getitem__)
        )

    def _place(self, term: Term, index: int) -> None:
        uses = self._uses.pop(term, [])
        if term.op in VIEWS:
            same = term.op == "reshape"
            self._uses[term.inputs[0]] += [(group, direct and same) for group, direct in uses]
        elif self._abilities.is_expression(term):
            group = self._host(term, uses) or Group((index, 0), squeezed(term.shape))
            group.members.append(term)
            group.shape = refined(group.shape or (), term.shape)
            self.group_of[term] = group
            if any(user is not group for user, _ in uses):
                self.stored.add(term)
            for x in term.inputs:
                self._uses[x].append((group, term.op != "take" and x.size == term.size))
        elif term.op not in LEAVES:
            own = self.group_of[term] = Group((index, len(term.inputs)))
            for slot, x in enumerate(term.inputs):
                if slot in self._abilities.looped_operands(term):
                    self.loops[term, slot] = Group((index, slot), squeezed(x.shape), term.op)
                self._uses[x].append(
                    (self.loops.get((term, slot), own), (term, slot) in self.loops)
                )
            # A scatter's first operand is copied, and its indices are read, within its loop.
            if term.op in SCATTERS:
                for x in term.inputs[:2]:
                    self._uses[x].append((Group((index, -1)), False))

    def _host(self, term: Term, uses: list[tuple[Group, bool]]) -> Group | None:
        first = min((group for group, _ in uses), key=lambda group: group.position)
        direct = all(is_direct for group, is_direct in uses if group is first)
        tuning = self._abilities.tuning
        is_full = len(first.members) >= tuning.most_fused_terms
        if not direct or is_full or not self._fits(term, first):
            return None
        shared = any(group is not first for group, _ in uses)
        if first.serves in REDUCTIONS and shared and term.size > tuning.largest_stored_in_reduction:
            return None
        return None if self._reads_state_late(term, first) else first

    def _fits(self, term: Term, group: Group) -> bool:
        if group.shape is None or not self._abilities.accumulates:
            return group.shape == squeezed(term.shape)
        joint = refined(group.shape, term.shape)
        if joint is None or group.shape[-1:] == squeezed(term.shape)[-1:]:
            return joint is not None
        return joint[-1] >= self._abilities.tuning.shortest_split_row

    def _reads_state_late(self, term: Term, group: Group) -> bool:
        """Whether moving a term into a group would keep some state from being updated in place."""
        for x in term.inputs:
            direct = term.op != "take" and x.shape == term.shape and x.op == "state"
            while x.op in VIEWS:
                x = x.inputs[0]
            write = self._writes.get(x.attrs["index"]) if x.op == "state" else None
            first = write and (scatters_behind(write) or [write])[0]
            if first in self.group_of:
                last = self.group_of[first].position
                if group.position[0] > last[0] or (group.position[0] == last[0] and not direct):
                    return True
        return False
