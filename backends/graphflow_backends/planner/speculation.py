"""What lowering may take for granted, if its caller has another way to run when that is wrong.

Each assumption is checked within the segment, which then fails as any does, and writes nothing.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from graphflow_backends.planner.builder import TermBuilder, behind
from graphflow_backends.plugin import Segment
from graphflow_format.ir import primitives as p
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.terms import PRIMITIVES, Term
from graphflow_format.ops.checks import forbid

# A question is worked out on numpy before each run, so it may visit only so many elements.
_QUESTION_SIZE = 1 << 17
_ANSWER_SIZE = 16


@dataclass
class Speculation:
    """Any assumes that assertions hold, that slices are whole, and that loops end soon."""

    # The inputs whose values it is given.
    determining: Sequence[int] = ()
    # Whether counts that follow cheaply from the inputs will be as they are for the present ones.
    asks: bool = False
    # Whether loops are written out and branches taken, where their conditions are known or asked.
    unrolls: bool = False
    # How often some loops have run, by name. It serves where nothing else says.
    trips: Mapping[str, int] = field(default_factory=dict)
    # Set by lowering: a segment with the same inputs, which gives the counts that were assumed.
    questions: Segment | None = None


def _is_cheap(term: Term) -> bool:
    if term.op not in PRIMITIVES:
        return term.op == "constant"
    return term.primitive.elementwise or term.op in p.VIEWS | p.REDUCTIONS | {"concat"}


class Questions:
    """Finds the values of terms from those of the inputs, and adds checks that they stay so."""

    def __init__(self, builder: TermBuilder, examples: Mapping[Term, Array]) -> None:
        self._builder, self._examples = builder, examples
        self._asked: list[Term] = []

    def answer(self, term: Term) -> Array | None:
        work = [x for x in behind([term]) if x not in self._examples]
        visited = sum(x.size for y in work for x in y.inputs)
        if term.size > _ANSWER_SIZE or visited > _QUESTION_SIZE or not all(map(_is_cheap, work)):
            return None
        value = self._builder.evaluate(term, self._examples)
        forbid(p.not_equal(term, term.constant(value)), "A count has changed")
        self._asked.append(term)
        return value

    def segment(self) -> Segment:
        whole = Segment(behind(self._asked), list(self._examples), self._asked, {}, ())
        merged = TermBuilder().rebuilt(whole)
        return Segment(merged.terms, merged.inputs, [*dict.fromkeys(merged.outputs)], {}, ())
