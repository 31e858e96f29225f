"""The hook by which a package offers a plugin, under the entry point group "graphflow"."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import pluggy

from graphflow_backends.plugin import Plugin

PROJECT = "graphflow"

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@dataclass(frozen=True)
class Offer:
    """A plugin, described without importing the library that it runs on."""

    summary: str
    # The distribution that it runs on, and the command that installs it.
    requires: str
    install: str
    # Makes the plugin for a device such as "cpu" or "cuda:1". Raises NotFoundError, saying why,
    # if there is no such device.
    create: Callable[[str], Plugin]


@hookspec(firstresult=True)
def graphflow_plugin() -> Offer | None:
    """Describe the plugin. Its name is that of the entry point."""
