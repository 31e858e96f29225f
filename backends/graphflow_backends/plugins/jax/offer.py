"""The entry point of the jax plugin."""

from __future__ import annotations

from graphflow_backends import extras
from graphflow_backends.hooks import Offer, hookimpl
from graphflow_backends.plugin import Plugin


def _create(device: str) -> Plugin:
    import numpy as np

    # Importing jax draws from numpy's global generator, which the program may have seeded.
    state = np.random.get_state()
    from graphflow_backends.plugins.jax.backend import JaxPlugin

    np.random.set_state(state)
    return JaxPlugin(device)


@hookimpl
def graphflow_plugin() -> Offer:
    return Offer(
        "One XLA executable for each segment", "jax", extras.install_command("jax"), _create
    )
