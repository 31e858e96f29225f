"""Checks that follow from a segment's inputs run on the host, so that no run waits for a GPU."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Sequence

from graphflow_backends.eager.aliasing import VIEWS
from graphflow_backends.plugin import Cell, Executable, Segment
from graphflow_backends.plugins.numpy.backend import NumpyPlugin
from graphflow_format.dtypes import Array
from graphflow_format.terms import Term

# The host must find the very index that the device will, so floats may only meet these.
_ROUNDED_ALIKE = VIEWS | {
    *("input", "constant", "concat", "pad", "take", "select", "cast", "reduce_max", "reduce_min"),
    *("add", "sub", "mul", "neg", "abs", "floor", "ceil", "round", "maximum", "minimum"),
}


def _needed(segment: Segment, roots: Iterable[Term]) -> list[Term]:
    needed = set(roots)
    for term in reversed(segment.terms):
        if term in needed:
            needed.update(term.inputs)
    return [term for term in segment.terms if term in needed]


def _suits_the_host(term: Term) -> bool:
    if term.dtype.is_floating:
        return term.op in _ROUNDED_ALIKE
    return not term.op.startswith(("state", "dot", "conv"))


def checked_on_host(segment: Segment, build: Callable[[Segment], Executable]) -> Executable:
    """`build` gets the segment without its checks, if the host can make them all."""
    checks = _needed(segment, (term for term in segment.terms if term.op == "check"))
    if not checks or not all(map(_suits_the_host, checks)):
        return build(segment)
    check = NumpyPlugin().compile(Segment(checks, segment.inputs, (), {}, ()))
    rest = _needed(segment, (*segment.outputs, *segment.writes.values()))
    compute = build(dataclasses.replace(segment, terms=rest))

    def run(inputs: Sequence[Array], cells: Sequence[Cell]) -> list[Array]:
        check(inputs, ())
        return compute(inputs, cells)

    return run
