"""The whole conformance suite: cases for every op and gradient rule, and random graphs."""

from graphflow._src.conformance.running import FAULTS, GRAPHS, check, describe, families, run
from graphflow._src.conformance.suite import cases, uncovered
from graphflow_backends.conformance import OUTCOMES, TOLERANCES, Result

__all__ = [
    "FAULTS", "GRAPHS", "OUTCOMES", "TOLERANCES", "Result", "cases", "check", "describe",
    "families", "run", "uncovered",
]  # fmt: skip
