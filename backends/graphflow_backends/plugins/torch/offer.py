"""The entry point of the torch plugin."""

from __future__ import annotations

import contextlib

from graphflow_backends import extras
from graphflow_backends.hooks import Offer, hookimpl
from graphflow_backends.plugin import Plugin


def _create(device: str) -> Plugin:
    from graphflow_backends.plugins.torch.backend import TorchPlugin

    if device.startswith(("cuda", "gpu")):
        # NVIDIA's bindings come with torch's CUDA builds for Linux, and with no others.
        with contextlib.suppress(ModuleNotFoundError):
            from graphflow_backends.plugins.torch.cuda.capture import Recorder
            from graphflow_backends.plugins.torch.cuda.driver import Module
            from graphflow_backends.plugins.torch.cuda.plugin import TorchGpuPlugin

            return TorchGpuPlugin(device, Module, Recorder())
    return TorchPlugin(device)


@hookimpl
def graphflow_plugin() -> Offer:
    return Offer(
        "torch's kernels, on any torch device", "torch", extras.install_command("torch"), _create
    )
