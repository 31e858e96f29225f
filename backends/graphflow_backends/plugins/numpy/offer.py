"""The entry point of the numpy plugin."""

from __future__ import annotations

from graphflow_backends.hooks import Offer, hookimpl
from graphflow_backends.plugins.numpy.backend import NumpyPlugin


@hookimpl
def graphflow_plugin() -> Offer:
    return Offer("The reference, on the CPU", "numpy", "pip install numpy", NumpyPlugin)
