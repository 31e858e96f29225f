"""backend="auto": start at once on numpy, and move a segment to native once that would have paid.

The choice follows from the segment and the count of its runs alone, so a program repeats exactly.
"""

from __future__ import annotations

import contextlib
import functools
import math

from graphflow_backends.plugin import Plugin, Segment, Successor
from graphflow_backends.plugins.numpy.backend import NumpyPlugin
from graphflow_backends.work import computed, elements, is_product, multiplications
from graphflow_format.dtypes import float16, string
from graphflow_format.errors import NotFoundError, UnavailableError
from graphflow_format.terms import Term

# All in nanoseconds, as measured on the machine of docs/performance.md.
_TO_START_COMPILING = 50e6
_TO_SCHEDULE_A_TERM = 70e3
_TO_COMPILE_A_TERM = 0.6e6
_TO_COMPILE_A_PRODUCT = 4e6
_SAVED_ON_A_CALL = 500
_SAVED_ON_AN_ELEMENT = 0.35
# What is saved on a call and on an element, where numpy makes many passes or has much to set up.
_SAVED_ON_A_COMPOSITE = {"philox": (65e3, 6.0), "sparse_dot": (40e3, _SAVED_ON_AN_ELEMENT)}
_SAVED_ON_A_MULTIPLICATION = {"dot": 0.006, "conv": 0.018}
# A training step is expected to run this many times as often again as it has run so far.
_TRAINING_GOES_ON = 3


def _trains(segment: Segment, work: list[Term]) -> bool:
    updates = (term for index, term in segment.writes.items() if segment.state[index] is not None)
    return any(term.dtype.is_floating for term in updates) and any(map(is_product, work))


def runs_before_native(segment: Segment) -> int | None:
    """How many runs on numpy come before compiling. None if it would not help."""
    work = computed(segment)
    if len(work) < 2 or any(term.dtype in (string, float16) for term in segment.terms):
        return None
    saving, costs = 0.0, {}
    for term in work:
        rate = _SAVED_ON_A_MULTIPLICATION.get(term.op.partition("_")[0])
        call, each = _SAVED_ON_A_COMPOSITE.get(term.op, (_SAVED_ON_A_CALL, _SAVED_ON_AN_ELEMENT))
        saving += call + (rate * multiplications(term) if rate else elements(term) * each)
        # Terms that are alike, as in an unrolled loop, mostly share their code.
        form = term.op, term.shape, tuple([x.op for x in term.inputs])
        costs[form] = _TO_COMPILE_A_PRODUCT if rate else _TO_COMPILE_A_TERM
    cost = _TO_START_COMPILING + _TO_SCHEDULE_A_TERM * len(work) + sum(costs.values())
    if _trains(segment, work):
        return int(cost / saving / _TRAINING_GOES_ON)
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

    def with_stock_products(self) -> Plugin | None:
        if self._native is None:
            return None
        from graphflow_backends.plugins.native.eager import StockProductsPlugin

        stock = StockProductsPlugin()
        stock.scratch = self.scratch
        return stock
