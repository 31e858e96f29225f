"""The entry point of the native plugin."""

from __future__ import annotations

from graphflow_backends import extras
from graphflow_backends.hooks import Offer, hookimpl
from graphflow_backends.plugin import Plugin


def _create(device: str) -> Plugin:
    from graphflow_backends.plugins.native.backend import NativePlugin

    return NativePlugin(device)


@hookimpl
def graphflow_plugin() -> Offer:
    return Offer("Machine code for the CPU", "llvmlite", extras.install_command("native"), _create)
