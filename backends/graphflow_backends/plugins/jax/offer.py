"""The entry point of the jax plugin."""

from __future__ import annotations

from graphflow_backends.hooks import Offer, hookimpl
from graphflow_backends.plugin import Plugin


def _create(device: str) -> Plugin:
    from graphflow_backends.plugins.jax.backend import JaxPlugin

    return JaxPlugin(device)


@hookimpl
def graphflow_plugin() -> Offer:
    return Offer("One XLA executable for each segment", "jax", 'pip install "jax>=0.10"', _create)
