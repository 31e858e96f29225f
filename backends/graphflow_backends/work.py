"""Counts the work in terms, for the models of cost."""

from __future__ import annotations

import math

from graphflow_backends.plugin import LEAVES, Segment
from graphflow_format.ir import primitives as p
from graphflow_format.ir.terms import Term

_FREE = p.VIEWS | LEAVES
# These visit each element of their last operand.
_SHRINKING = p.SCATTERS | p.REDUCTIONS | {p.argmax.name, p.argmin.name, p.top_k.name}


def is_product(term: Term) -> bool:
    return term.op in p.PRODUCTS


def multiplications(term: Term) -> int:
    if p.IN_FULL_PRECISION.get(term.op, term.primitive) is p.dot:
        return term.size * term.inputs[0].shape[-1]
    _, weights, result = p.convolved(term, term.inputs[0], term.inputs[1], term)
    return result.size * math.prod(weights.shape[:-1])


def elements(term: Term) -> int:
    """How many a term visits, if it is no product."""
    return (term.inputs[-1] if term.op in _SHRINKING else term).size


def computed(segment: Segment) -> list[Term]:
    return [term for term in segment.terms if term.op not in _FREE]
