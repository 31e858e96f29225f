"""Runs programs: the plans, their steps and the state that they share."""

from graphflow_backends.runtime.plan import Plan
from graphflow_backends.runtime.runtime import Runtime

__all__ = ["Plan", "Runtime"]
