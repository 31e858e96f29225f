"""What decides which plugin runs a segment. This one keeps to the plugin that the user named."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from graphflow_backends.plugin import Plugin, Segment


class Promotion(NamedTuple):
    """After `runs` runs a segment moves to a faster plugin with the same arrays, if any."""

    runs: int
    plugin: Callable[[], Plugin | None]
    then: Promotion | None = None


class Policy:
    def __init__(self, plugin: Plugin) -> None:
        # The plugin that segments start on, and that holds their state.
        self.plugin = plugin

    @property
    def loop_plugin(self) -> Plugin:
        """The plugin that is offered whole loops."""
        return self.plugin

    def promotion(self, segment: Segment) -> Promotion | None:
        return None

    def generic_plugin(self) -> Plugin | None:
        """A plugin with the same arrays, whose compiled kernels serve every shape."""
        return None

    def generic_promotion(self, segment: Segment) -> Promotion | None:
        """`promotion` for a segment that starts on the generic plugin."""
        return None

    def device_plugin(self, segment: Segment) -> Plugin | None:
        """A plugin on another device, to which the segment's whole stage is now to move."""
        return None
