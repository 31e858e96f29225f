"""Ops that run on the host, between segments, and so are written once for all plugins."""

from __future__ import annotations

from typing import TYPE_CHECKING

from graphflow_backends.host import sampling, selection
from graphflow_backends.host.table import BINDERS, HostKernel
from graphflow_format.program import Node

if TYPE_CHECKING:
    from graphflow_backends.runtime.runtime import Runtime

__all__ = ["HostKernel", "bind", "sampling", "selection"]


def bind(node: Node, runtime: Runtime) -> HostKernel:
    return BINDERS[node.op](node, runtime)
