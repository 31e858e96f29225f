"""backend="auto" for a server, which compiles while it warms up, and after that seldom."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator

from graphflow_backends.plugin import Plugin, Segment
from graphflow_backends.runtime.choice import AutoPolicy
from graphflow_backends.runtime.policy import Promotion
from graphflow_backends.runtime.runtime import Runtime

# A segment whose compiling would not pay within so many runs stays on numpy. It saves little beside
# what a request costs, and each of its shapes would make some request wait for the compiler.
_PAYS_WITHIN = 100


class _SteadyPolicy(AutoPolicy):
    is_warming = True

    def promotion(self, segment: Segment, expected_runs: int = 0) -> Promotion | None:
        at_once = super().promotion(segment, _PAYS_WITHIN)
        if at_once is None or at_once.runs:
            return None
        return at_once if self.is_warming else super().promotion(segment)

    def generic_plugin(self) -> Plugin | None:
        """The shapes of a warm-up are those that will come, so each gets code of its own."""
        return None if self.is_warming else super().generic_plugin()


@contextlib.contextmanager
def warming_up(runtime: Runtime) -> Iterator[None]:
    """Make a session's plans in this block, and run them. A named backend stays as it is."""
    if type(runtime.policy) is not AutoPolicy:
        yield
        return
    policy = _SteadyPolicy(runtime.policy.plugin)
    policy.expected_runs = runtime.policy.expected_runs
    runtime.policy = runtime.host_policy = policy
    try:
        yield
    finally:
        policy.is_warming = False


def spare_a_core(is_spared: bool) -> None:
    """Have native's kernels leave one core to the calling thread, or take it back."""
    if "graphflow_backends.plugins.native.program" in sys.modules:
        from graphflow_backends.plugins.native.driver import driver

        driver().spare_a_core(is_spared)
