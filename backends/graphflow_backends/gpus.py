"""What NVIDIA GPUs this machine has. It asks the driver, and so imports neither torch nor jax."""

from __future__ import annotations

import ctypes
import functools
import sys


@functools.cache
def driver() -> ctypes.CDLL | None:
    """Loading it starts nothing, so the process can still fork."""
    try:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None


def count() -> int:
    """How many CUDA_VISIBLE_DEVICES lets this process see."""
    found, cuda = ctypes.c_int(0), driver()
    if cuda is not None and cuda.cuInit(0) == 0:
        cuda.cuDeviceGetCount(ctypes.byref(found))
    return found.value


def summary() -> str:
    if driver() is None:
        return "This machine has no NVIDIA driver"
    return f"The NVIDIA driver shows {count()} GPUs to this process"
