"""Counts the work in terms, for the models of cost."""

from __future__ import annotations

import math

from graphflow_backends.eager.aliasing import LEAVES
from graphflow_backends.plugin import Segment
from graphflow_format.ir import primitives as p
from graphflow_format.ir.terms import Term

_FREE = p.VIEWS | LEAVES


def is_product(term: Term) -> bool:
    return term.op in p.PRODUCTS


def multiplications(term: Term) -> int:
    product = p.IN_FULL_PRECISION.get(term.op, term.primitive)
    if product is p.dot:
        return term.size * term.inputs[0].shape[-1]
    first, second = term.inputs
    roles = {p.conv: (term, second), p.conv_input_grad: (first, second)}
    image, weights = roles.get(product, (second, term))
    return image.size * math.prod(weights.shape[:-1])


def elements(term: Term) -> int:
    """How many a term visits, if it is no product."""
    accumulates = term.op in p.SCATTERS or term.op in p.REDUCTIONS
    return (term.inputs[-1] if accumulates else term).size


def computed(segment: Segment) -> list[Term]:
    return [term for term in segment.terms if term.op not in _FREE]
