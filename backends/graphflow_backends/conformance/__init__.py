"""The conformance suite's runner, and its cases for every op.

`graphflow.conformance` adds the gradient cases, which need the gradient builder.
"""

from graphflow_backends.conformance import families
from graphflow_backends.conformance.runner import OUTCOMES, TOLERANCES, Case, Result, run_case
from graphflow_backends.conformance.samples import SAMPLES, Sample, op_cases, uncovered

__all__ = [
    "OUTCOMES",
    "SAMPLES",
    "TOLERANCES",
    "Case",
    "Result",
    "Sample",
    "families",
    "op_cases",
    "run_case",
    "uncovered",
]
