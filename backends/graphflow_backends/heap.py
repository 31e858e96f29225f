"""When the C heap hands its free pages back to the system."""

from __future__ import annotations

import ctypes
import functools
import sys

import numpy as np

from graphflow_backends.plugin import Segment

_LARGE_BYTES, _KEPT_BYTES = 1 << 20, 1 << 23
# glibc does not raise its limit any further.
MOST_KEPT_BYTES = 62 << 20
_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


@functools.cache
def keep_temporaries(size: int = _KEPT_BYTES) -> None:
    """Have glibc keep so many bytes between runs, so that each need not fault them in again.

    It keeps twice the largest block that has been freed, so freeing one is enough.
    """
    np.empty(size // 2, np.uint8)


def trim(segment: Segment) -> None:
    """A new executable's small objects would land in the room that large temporaries have left.

    glibc could then neither reuse that room for a larger shape nor shrink its heap.
    """
    if any(term.size * term.dtype.size >= _LARGE_BYTES for term in segment.terms):
        release()


def release() -> None:
    if _TRIM:
        _TRIM(0)
