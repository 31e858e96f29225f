"""The whole conformance suite: the cases for every op, and those for every gradient rule."""

from graphflow.conformance.suite import cases, run, uncovered
from graphflow_backends.conformance import OUTCOMES, Result

__all__ = ["OUTCOMES", "Result", "cases", "run", "uncovered"]
