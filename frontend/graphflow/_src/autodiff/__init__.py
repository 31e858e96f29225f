"""The gradient builder. Gradients are graph ops, so any order works on every plugin."""

from graphflow._src.autodiff.driver import AggregationMethod, UnconnectedGradients, gradients
from graphflow._src.autodiff.table import RULES
from graphflow_format.system.families import import_all

__all__ = ["RULES", "AggregationMethod", "UnconnectedGradients", "gradients"]

import_all(__name__)
