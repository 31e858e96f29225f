"""The entry point of the torch plugin."""

from __future__ import annotations

from graphflow_backends.hooks import Offer, hookimpl
from graphflow_backends.plugin import Plugin


def _create(device: str) -> Plugin:
    from graphflow_backends.plugins.torch.backend import TorchPlugin

    return TorchPlugin(device)


@hookimpl
def graphflow_plugin() -> Offer:
    return Offer(
        "torch's kernels, on any torch device", "torch", 'pip install "torch>=2.11"', _create
    )
