"""backend="auto": start at once on numpy, and move a segment to native once that would have paid.

The choice follows from the segment and the count of its runs alone, so a program repeats exactly.
"""

from __future__ import annotations

import contextlib
import functools
import math

from graphflow_backends.eager.aliasing import LEAVES, VIEWS
from graphflow_backends.plugin import Plugin, Segment, Successor
from graphflow_backends.plugins.numpy.backend import NumpyPlugin
from graphflow_format.dtypes import float16, string
from graphflow_format.errors import NotFoundError, UnavailableError
from graphflow_format.terms import Term

# All in nanoseconds, as measured on the machine of docs/performance.md.
_TO_START_COMPILING = 50e6
_TO_SCHEDULE_A_TERM = 70e3
_TO_COMPILE_A_TERM = 1.2e6
_TO_COMPILE_A_PRODUCT = 12e6
_SAVED_ON_A_CALL = 350
_SAVED_ON_AN_ELEMENT = 0.35
# What is saved on a call and on an element, where numpy makes many passes or has much to set up.
_SAVED_ON_A_COMPOSITE = {"philox": (65e3, 6.0), "sparse_dot": (40e3, _SAVED_ON_AN_ELEMENT)}
_SAVED_ON_A_MULTIPLICATION = {"dot": 0.006, "conv": 0.018}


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
    return [term for term in segment.terms if term.op not in VIEWS | LEAVES]


def runs_before_native(segment: Segment) -> int | None:
    """How many runs on numpy lose as much time as compiling takes. None if it would not help."""
    work = computed(segment)
    if len(work) < 2 or any(term.dtype in (string, float16) for term in segment.terms):
        return None
    saving, costs = 0.0, {}
    for term in work:
        rate = _SAVED_ON_A_MULTIPLICATION.get(term.op.partition("_")[0])
        call, each = _SAVED_ON_A_COMPOSITE.get(term.op, (_SAVED_ON_A_CALL, _SAVED_ON_AN_ELEMENT))
        saving += call + (rate * multiplications(term) if rate else elements(term) * each)
        # Terms that are alike, as in an unrolled loop, mostly share their code.
        form = term.op, term.shape, tuple(x.op for x in term.inputs)
        costs[form] = _TO_COMPILE_A_PRODUCT if rate else _TO_COMPILE_A_TERM
    cost = _TO_START_COMPILING + _TO_SCHEDULE_A_TERM * len(work) + sum(costs.values())
    return math.ceil(cost / saving)


class AutoPlugin(NumpyPlugin):
    @functools.cached_property
    def _native(self) -> Plugin | None:
        from graphflow_backends import registry

        with contextlib.suppress(NotFoundError, UnavailableError):
            return registry.create("native")
        return None

    def successor(self, segment: Segment) -> Successor | None:
        runs = runs_before_native(segment)
        return None if runs is None else Successor(runs, lambda: self._native)
