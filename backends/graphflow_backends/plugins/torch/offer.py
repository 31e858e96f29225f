"""The entry point of the torch plugin."""

from __future__ import annotations

import importlib.util

from graphflow_backends.hooks import Offer, hookimpl
from graphflow_backends.plugin import Plugin


def _create(device: str) -> Plugin:
    from graphflow_backends.plugins.torch.backend import TorchPlugin

    # On Linux, NVIDIA's bindings come with every CUDA build of torch.
    if device.startswith(("cuda", "gpu")) and importlib.util.find_spec("cuda"):
        from graphflow_backends.plugins.torch.cuda.plugin import TorchGpuPlugin

        return TorchGpuPlugin(device)
    return TorchPlugin(device)


@hookimpl
def graphflow_plugin() -> Offer:
    return Offer(
        "torch's kernels, on any torch device", "torch", 'pip install "torch>=2.11"', _create
    )
