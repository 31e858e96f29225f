"""graphtool backends"""

from __future__ import annotations

from graphflow_backends import registry
from graphtool.terminal import AsJson, print_json, print_table


def backends(as_json: AsJson = False) -> None:
    """List the plugins, and how to install any that is missing.

    Example: graphtool backends
    """
    found = [registry.status(name) for name in registry.names()]
    if as_json:
        print_json([status._asdict() | {"available": not status.problem} for status in found])
    else:
        print_table((s.name, s.version or "missing", s.problem or s.summary) for s in found)
