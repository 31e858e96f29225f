"""Ops that run on the host, between segments, and so are written once for all plugins.

Each module is a family, and adds its ops to BINDERS. All are imported when a plan first needs one,
so a module imports any heavy library inside the binder that uses it.
"""

from __future__ import annotations

from graphflow_backends.host.context import Context
from graphflow_backends.host.table import BINDERS, HostKernel
from graphflow_format.ir.program import Node
from graphflow_format.system.families import import_all

__all__ = ["HostKernel", "bind"]


def bind(node: Node, context: Context) -> HostKernel:
    if node.op not in BINDERS:
        import_all(__name__)
    return BINDERS[node.op](node, context)
