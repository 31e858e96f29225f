"""The gradient builder. Gradients are graph ops, so any order works on every plugin."""

from graphflow.autodiff import array_rules, math_rules, nn_rules
from graphflow.autodiff.driver import AggregationMethod, UnconnectedGradients, gradients
from graphflow.autodiff.table import RULES

__all__ = [
    "RULES",
    "AggregationMethod",
    "UnconnectedGradients",
    "array_rules",
    "gradients",
    "math_rules",
    "nn_rules",
]
