"""The tiers of a stage: for each set of shapes it is interpreted, compiled, and perhaps promoted.

A stage that keeps meeting new shapes would never get far. If it has much to multiply, its new
shapes start on generic kernels instead.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from graphflow_backends.plugin import Cell, Executable, Plugin, Segment
from graphflow_backends.runtime.policy import Policy, Promotion
from graphflow_backends.work import is_product, multiplications
from graphflow_format.system.garbage import collector_paused

# Generating code costs about as much as this many interpreted runs lose.
INTERPRETED_RUNS = 3
# Until a stage has met this many sets of shapes, it expects each to come again.
_FEW_SHAPES = 4
# A stage takes the generic kernels once it has met this many sets of shapes, and has this many
# multiplications to do on them. At the second count its products pay for them alone.
_GENERIC_FROM = {_FEW_SHAPES: 1 << 25, 1: 1 << 33}


@dataclass(slots=True)
class Variant:
    """A stage for one set of shapes, in its present tier."""

    segment: Segment
    call: Executable
    # How many runs are left in this tier. It is negative in the last.
    runs_left: int = -1
    # How many runs it will have had by then, and the next promotion.
    runs: int = 0
    promotion: Promotion | None = None
    cells: Sequence[Cell] = ()
    # The store's epoch, for as long as `call` can be used without looking at the cells.
    epoch: int = -1
    used: bool = False


class Tiers:
    """Makes the executables of one stage. `shapes` is how many sets of them it has met."""

    def __init__(
        self,
        policy: Policy,
        build: Callable[[Segment], Executable] | None = None,
        first: Plugin | None = None,
    ) -> None:
        """With `build`, there is one tier. It makes executables from segments for `first`."""
        self.policy, self._build, self.first = policy, build, first or policy.plugin
        self.generic: Plugin | None = None
        self._multiplications = self._expected_runs = 0

    def for_part(self, expected_runs: int = 0) -> Tiers:
        """Those of a part of the stage, which go on from here."""
        part = Tiers(self.policy)
        part.generic, part._expected_runs = self.generic, expected_runs
        return part

    def start(self, segment: Segment, shapes: int) -> Variant:
        if not segment.terms:
            return Variant(segment, lambda inputs, cells: [])
        if self._build:
            return Variant(segment, self._build(segment))
        plugin = self._plugin_after(segment, 1, shapes)
        if not (interpreted := plugin.interpret(segment)):
            return Variant(segment, plugin.compile(segment))
        if self.generic and shapes >= _FEW_SHAPES:
            promotion = self.policy.generic_promotion(segment)
        else:
            expected = max(self.policy.expected_runs, self._expected_runs) if shapes == 1 else 0
            promotion = self.policy.promotion(segment, expected)
        runs = min(promotion.runs, INTERPRETED_RUNS) if promotion else INTERPRETED_RUNS
        return Variant(segment, interpreted, runs, runs, promotion)

    @collector_paused()
    def advance(self, variant: Variant, shapes: int, lower: Callable[[Plugin], Segment]) -> None:
        """Move a variant to its next tier. `lower` gives its segment as another plugin takes it."""
        runs, compiled = variant.runs, variant.runs > INTERPRETED_RUNS
        if variant.promotion and variant.promotion.runs <= runs:
            compiled = self._promote(variant, variant.promotion, lower) or compiled
            variant.promotion = variant.promotion.then
        variant.runs_left = -1
        if variant.promotion:
            variant.runs = max(variant.promotion.runs, INTERPRETED_RUNS + 1, runs + 1)
            variant.runs_left = variant.runs - runs
        if not compiled:
            variant.call = self._plugin_after(variant.segment, runs, shapes).compile(
                variant.segment
            )

    def _promote(
        self, variant: Variant, promotion: Promotion, lower: Callable[[Plugin], Segment]
    ) -> bool:
        try:
            if plugin := promotion.plugin():
                segment = lower(plugin)
                variant.segment, variant.call = segment, plugin.compile(segment)
        except Exception as error:
            self.policy.plugin.report_failed_move(error)
            return False
        return plugin is not None

    def _plugin_after(self, segment: Segment, runs: int, shapes: int) -> Plugin:
        """The plugin for a variant's first two tiers, once some more runs of it are counted."""
        if self.generic is None:
            products = filter(is_product, segment.terms)
            self._multiplications += runs * sum(map(multiplications, products))
            if any(
                shapes >= n and self._multiplications >= work for n, work in _GENERIC_FROM.items()
            ):
                self.generic = self.policy.generic_plugin()
        return self.generic or self.policy.plugin
