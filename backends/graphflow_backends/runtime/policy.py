"""What decides which plugin runs a segment. This one keeps to the plugin that the user named."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from graphflow_backends.plugin import CONTROL, Executable, Kernel, Plugin, Segment


class Promotion(NamedTuple):
    """After `runs` runs a segment moves to a faster plugin with the same arrays, if any."""

    runs: int
    plugin: Callable[[], Plugin | None]
    then: Promotion | None = None


class Policy:
    def __init__(self, plugin: Plugin) -> None:
        # The plugin that segments start on, and that holds their state.
        self.plugin = plugin
        # How often each stage is expected to run with the first shapes that it meets, if known.
        self.expected_runs = 0

    @property
    def patient(self) -> bool:
        """Whether the way that a stage runs may change with its count of runs and shapes."""
        return False

    @property
    def drives_loops_first(self) -> bool:
        """Whether a step with loops becomes one segment only once that would have paid."""
        return self.patient or self.loop_plugin.unrolls_loops

    @property
    def takes_loops(self) -> bool:
        """Whether segments may come to have loops and branches in them."""
        return self.drives_loops_first or self.loop_plugin.kernels.keys() >= CONTROL

    @property
    def loop_plugin(self) -> Plugin:
        """The plugin that is offered whole loops."""
        return self.plugin

    def compile_loops(self, segment: Segment) -> Executable:
        """A segment on that plugin. Raises NotStatic if its loops are to be driven after all."""
        return self.loop_plugin.compile(segment)

    def promotion(self, segment: Segment, expected_runs: int = 0) -> Promotion | None:
        return None

    def host_kernel(self, op: str, plain: Kernel, nanoseconds: float) -> Kernel:
        """A plugin's version of the inner part of a host op, or `plain`, which takes that long."""
        return self.plugin.host_kernels.get(op, plain)

    def generic_plugin(self) -> Plugin | None:
        """A plugin with the same arrays, whose compiled kernels serve every shape."""
        return None

    def generic_promotion(self, segment: Segment) -> Promotion | None:
        """`promotion` for a segment that starts on the generic plugin."""
        return None

    def device_plugin(self, segment: Segment) -> Plugin | None:
        """A plugin on another device, to which the segment's whole stage is now to move."""
        return None
