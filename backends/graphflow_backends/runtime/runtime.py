"""What a session holds: its plugin and its state."""

from __future__ import annotations

import os

from graphflow_backends.plugin import Plugin
from graphflow_backends.plugins.numpy.backend import NumpyPlugin
from graphflow_backends.runtime.choice import AutoPlugin
from graphflow_backends.runtime.plan import Plan
from graphflow_backends.runtime.store import Store
from graphflow_backends.runtime.waits import Waits
from graphflow_format.dtypes import Array, string
from graphflow_format.program import Node, Program


class Runtime:
    def __init__(self, backend: str | None = None, device: str | None = None) -> None:
        """The defaults are GRAPHFLOW_BACKEND and GRAPHFLOW_DEVICE, and then "auto" and "cpu"."""
        self.device = device or os.environ.get("GRAPHFLOW_DEVICE") or "cpu"
        self.backend = backend or os.environ.get("GRAPHFLOW_BACKEND") or "auto"
        if (self.backend, self.device) == ("auto", "cpu"):
            self.plugin: Plugin = AutoPlugin()
        else:
            # Reading entry points takes as long as importing the rest of graphflow.
            from graphflow_backends import registry

            name = "torch" if self.backend == "auto" else self.backend
            self.plugin = registry.create(name, self.device)
        self.store = Store(self.plugin if string in self.plugin.dtypes else NumpyPlugin())
        self.waits = Waits()

    @property
    def closed(self) -> bool:
        return self.waits.cancelled

    def plan(self, program: Program, prepares_input: bool = False) -> Plan:
        return Plan(program, self, prepares_input)

    def load(self, node: Node, value: Array) -> None:
        """Set the state of a variable or a random op."""
        on_host = value.dtype == string.numpy
        self.store.write(node, value, self.store.host if on_host else self.plugin)

    def require_open(self) -> None:
        """Raises if the session is closed, or the time of this thread's run is up."""
        self.waits.check()

    def close(self) -> None:
        self.waits.cancel()
        self.store.clear()
