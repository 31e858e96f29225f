"""Finds what a segment need compute only once for each value of its weights."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping

from graphflow_backends.planner.builder import TermBuilder
from graphflow_backends.plugin import CONTROL, Segment
from graphflow_format.ir import primitives as p
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.terms import PRIMITIVES, Term

# Smaller weights are as quick to compute in each run.
_SMALLEST_WEIGHT = 1 << 12
# A weight is kept if it is not many times the size of what it is made of, as a mask might be.
_LARGEST_GROWTH = 4


def _made_of(segment: Segment, leaves: Container[Term]) -> set[Term]:
    """The terms that need only constants and some leaves, and no index that has to be checked."""
    found: set[Term] = set()
    for term in segment.terms:
        indexes = term.op in p.SCATTERS or term.op in ("take", "sparse_dot", "check")
        is_plain = term.op in PRIMITIVES and not indexes and found.issuperset(term.inputs)
        if is_plain or term.op == "constant" or term in leaves:
            found.add(term)
    return found


def _weights(segment: Segment, fixed: set[Term]) -> Iterator[Term]:
    """What the `fixed` factors of products and operands of loops are views of."""
    for term in segment.terms:
        if term not in fixed and (term.op in p.PRODUCTS or term.op in CONTROL):
            for x in term.inputs if term.op in CONTROL else term.inputs[1:]:
                while x.op in p.VIEWS:
                    x = x.inputs[0]
                if x in fixed and x.size >= _SMALLEST_WEIGHT:
                    yield x


def steady_state(segment: Segment) -> dict[int, str]:
    """The names of the variables that are expected to keep their values for many runs, by index.

    There are none in a step of training, which gives something of the size of a weight.
    """
    variables = [x for x in segment.terms if x.op == "state" and "variable" in x.attrs]
    of_constants = _made_of(segment, ())
    weights = set(_weights(segment, _made_of(segment, set(variables)))) - of_constants
    sizes = {term.size for term in (*segment.outputs, *segment.writes.values())}
    if not weights or any(weight.size in sizes for weight in weights):
        return {}
    names = {x.attrs["index"]: x.attrs["variable"] for x in variables}
    return {index: name for index, name in names.items() if index not in segment.writes}


def computed_weights(segment: Segment, steady: Container[int]) -> list[Segment]:
    """For each weight that is computed from constants and steady state, a segment that gives it."""
    leaves = {x for x in segment.terms if x.op == "state" and x.attrs["index"] in steady}
    positions, parts = {term: at for at, term in enumerate(segment.terms)}, []
    for weight in dict.fromkeys(_weights(segment, _made_of(segment, leaves))):
        needed, pending = {weight}, [weight]
        while pending:
            new = set(pending.pop().inputs) - needed
            needed |= new
            pending += new
        given = sum(x.size for x in needed if not x.inputs)
        if weight.inputs and weight.size <= _LARGEST_GROWTH * given:
            terms = sorted(needed, key=positions.__getitem__)
            parts.append(Segment(terms, [], [weight], {}, segment.state))
    return parts


def with_constants(
    segment: Segment, arrays: Mapping[Term, Array], fused: Container[str]
) -> Segment:
    """The segment with arrays in place of some terms. Their contents are not looked at."""
    builder = TermBuilder(fused)
    given = {
        x: builder.leaf("constant", x.dtype, x.shape, value=array) for x, array in arrays.items()
    }
    return builder.finish_like(segment, builder.copy(segment, given))
