"""Hands the C heap's free pages back to the system.

A new executable's small objects land in the room that large temporaries have left. glibc can then
neither reuse that room for a larger shape nor shrink its heap, so each shape would add to it.
"""

from __future__ import annotations

import ctypes
import sys

from graphflow_backends.plugin import Segment

_LARGE_BYTES = 1 << 20
_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def trim_before_compiling(segment: Segment) -> None:
    if _TRIM and any(term.size * term.dtype.size >= _LARGE_BYTES for term in segment.terms):
        _TRIM(0)
