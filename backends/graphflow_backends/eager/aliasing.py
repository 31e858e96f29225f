"""Which terms share memory, how long each is needed, and which may overwrite state."""

from __future__ import annotations

from collections import defaultdict

from graphflow_backends.plugin import LEAVES, Segment, may_fail, scatters_behind, unreshaped
from graphflow_format.ir.primitives import SCATTERS, VIEWS
from graphflow_format.ir.terms import Term


class Aliasing:
    def __init__(self, segment: Segment) -> None:
        self._position = {term: position for position, term in enumerate(segment.terms)}
        # The term whose memory each one may be a view of.
        self.root: dict[Term, Term] = {}
        # For each root, the position of the last term that reads it or a view of it.
        self._last_use: dict[Term, int] = {}
        for term, position in self._position.items():
            self.root[term] = self.root[term.inputs[0]] if term.op in VIEWS else term
            for x in (term, *term.inputs):
                self._last_use[self.root[x]] = position
        for term in (*segment.outputs, *segment.writes.values()):
            self._last_use[self.root[term]] = len(segment.terms)

        # The terms that are not needed once each term has run.
        self.expiring: dict[Term, list[Term]] = defaultdict(list)
        for term in segment.terms:
            if (position := self._last_use[self.root[term]]) < len(segment.terms):
                self.expiring[segment.terms[position]].append(term)

        # The terms that may be computed straight into a piece of state, with its index.
        self.in_place: dict[Term, int] = {}
        checks = (at for term, at in self._position.items() if may_fail(term))
        self._last_check = max(checks, default=-1)
        leaves = {term.attrs["index"]: term for term in segment.terms if term.op == "state"}
        for index, term in segment.writes.items():
            self._claim(index, leaves.get(index), term, segment.state[index] == term.shape)

        # The outputs that the caller can have without a copy, by their position.
        taken = {self.root[term] for term in (*segment.writes.values(), *self.in_place)}
        self.fresh_outputs: set[int] = set()
        for position, term in enumerate(segment.outputs):
            if term.op not in VIEWS | LEAVES and term not in taken:
                self.fresh_outputs.add(position)
                taken.add(term)

    def may_overwrite(self, term: Term, old: Term) -> bool:
        """Whether `term` may be computed into the memory of the root `old`."""
        if self._last_use[old] > self._position[term]:
            return False
        uses = [x for x in term.inputs if self.root[x] is old]
        if term.op in SCATTERS:
            return not uses or (uses == [term.inputs[0]] and unreshaped(uses[0]) is old)
        return not uses or (term.primitive.elementwise and set(uses) == {old})

    def updates(self, scatter: Term) -> bool:
        """Whether a scatter's table is in the piece of state that it writes."""
        table = unreshaped(scatter.inputs[0])
        index = table.attrs["index"] if table.op == "state" else self.in_place.get(table)
        return scatter in self.in_place and index == self.in_place[scatter]

    def is_scattered(self, index: int, term: Term) -> bool:
        """Whether the new value of a piece of state is made in its memory by a scatter."""
        whole = unreshaped(term)
        return whole.op in SCATTERS and self.in_place.get(whole) == index

    def is_last_use(self, term: Term, x: Term) -> bool:
        """Whether nothing after `term` reads the memory of `x`, and `term` does in no other way."""
        root = self.root[x]
        others = any(self.root[y] is root and y is not x for y in term.inputs)
        return self._last_use[root] == self._position[term] and not others

    def _claim(self, index: int, holder: Term | None, final: Term, fits: bool) -> None:
        """Place the new value of a piece of state, and the scatters that lead to it, if all can."""
        chain = scatters_behind(final) or [final]
        for term in chain:
            computed = term.op not in VIEWS | LEAVES and term not in self.in_place
            if not (fits and computed and self._position[term] > self._last_check):
                return
            if holder is not None and not self.may_overwrite(term, holder):
                return
            holder = term
        self.in_place.update(dict.fromkeys(chain, index))
