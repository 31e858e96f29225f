"""Counts the work in terms, for the models of cost."""

from __future__ import annotations

import math

from graphflow_backends.eager.aliasing import LEAVES, VIEWS
from graphflow_backends.plugin import Segment
from graphflow_format.ir.terms import Term

_FREE = VIEWS | LEAVES


def is_product(term: Term) -> bool:
    return term.op.startswith(("dot", "conv"))


def multiplications(term: Term) -> int:
    op = term.op.removesuffix("_bfloat16")
    if op == "dot":
        return term.size * term.inputs[0].shape[-1]
    first, second = term.inputs
    image, weights = {"conv": (term, second), "conv_input_grad": (first, second)}.get(
        op, (second, term)
    )
    return image.size * math.prod(weights.shape[:-1])


def elements(term: Term) -> int:
    """How many a term visits, if it is no product."""
    return (term.inputs[-1] if term.op.startswith(("scatter", "reduce")) else term).size


def computed(segment: Segment) -> list[Term]:
    return [term for term in segment.terms if term.op not in _FREE]
