"""Compiles kernels with NVRTC, and launches them on torch's current stream."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from cuda.bindings import driver, nvrtc

from graphflow_backends.plugins.torch.cuda.source import THREADS
from graphflow_format.errors import InternalError


def _checked(reply: Sequence[Any]) -> Any:
    status, *results = reply
    if status:
        raise InternalError.because(f"CUDA failed with {status.name}")
    return results[0] if results else None


def _machine_code(text: str, capability: tuple[int, int]) -> bytes:
    # Without fused multiply-adds, a loop rounds as torch's separate kernels do.
    options = [b"--gpu-architecture=sm_%d%d" % capability, b"--fmad=false"]
    program = _checked(nvrtc.nvrtcCreateProgram(text.encode(), b"loops.cu", 0, [], []))
    try:
        _checked(nvrtc.nvrtcCompileProgram(program, len(options), options))
        code = bytes(_checked(nvrtc.nvrtcGetCUBINSize(program)))
        _checked(nvrtc.nvrtcGetCUBIN(program, code))
        return code
    finally:
        nvrtc.nvrtcDestroyProgram(program)


@functools.cache
def _context(index: int) -> Any:
    return _checked(driver.cuDevicePrimaryCtxRetain(_checked(driver.cuDeviceGet(index))))


@contextlib.contextmanager
def _on(device: torch.device) -> Iterator[None]:
    _checked(driver.cuCtxPushCurrent(_context(device.index)))
    try:
        yield
    finally:
        driver.cuCtxPopCurrent()


def _unload(module: Any, device: torch.device) -> None:
    torch.cuda.default_stream(device).synchronize()
    with _on(device):
        driver.cuModuleUnload(module)


class Module:
    """Kernels by their position in `texts`."""

    def __init__(self, texts: Sequence[str], device: torch.device) -> None:
        named = (f'extern "C" __global__ void loop{at}{text}' for at, text in enumerate(texts))
        code = _machine_code("\n".join(named), torch.cuda.get_device_capability(device))
        self._device = device
        with _on(device):
            module = _checked(driver.cuModuleLoadData(code))
            self._functions = [
                _checked(driver.cuModuleGetFunction(module, b"loop%d" % at))
                for at in range(len(texts))
            ]
        weakref.finalize(self, _unload, module, device).atexit = False

    def launch(self, kernel: int, blocks: int, addresses: tuple[int, ...]) -> None:
        stream = torch.cuda.current_stream(self._device).cuda_stream
        arguments = addresses, (ctypes.c_void_p,) * len(addresses)
        sizes = blocks, 1, 1, THREADS, 1, 1
        with _on(self._device):
            _checked(
                driver.cuLaunchKernel(self._functions[kernel], *sizes, 0, stream, arguments, 0)
            )
