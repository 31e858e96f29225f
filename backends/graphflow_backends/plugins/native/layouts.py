"""The layouts that a program's generic kernels read. Those of a convolution grow with its image."""

from __future__ import annotations

import weakref
from collections.abc import Callable

from graphflow_format.ir.dtypes import Array

# A session keeps hundreds of shapes, so of longer layouts only so many bytes of the newest stay.
_SHORT_BYTES, _RECENT_BYTES = 1 << 16, 1 << 26
_RECENT: weakref.WeakKeyDictionary[Layouts, list[Array]] = weakref.WeakKeyDictionary()


class Layouts:
    """Unless they are short, they are sure to be in memory only within a `with` block."""

    def __init__(self, kernels: list[tuple[Array, Callable[[], Array]]]) -> None:
        """Each kernel has its table of operands, and what makes the last of them."""
        self._kernels = kernels
        layouts = self._make()
        self.are_short = self._bytes <= _SHORT_BYTES
        self._in_use = layouts if self.are_short else []

    def __enter__(self) -> None:
        self._in_use = self._in_use or _RECENT.get(self) or self._make()

    def __exit__(self, *exception: object) -> None:
        if not self.are_short:
            self._in_use = []

    def _make(self) -> list[Array]:
        layouts = [lay_out() for _, lay_out in self._kernels]
        for (operands, _), layout in zip(self._kernels, layouts, strict=True):
            operands[-1] = 0, layout.ctypes.data
        self._bytes = total = sum(layout.nbytes for layout in layouts)
        if total <= _SHORT_BYTES:
            return layouts
        for older in filter(None, (ref() for ref in reversed(_RECENT.keyrefs()))):
            total += older._bytes
            if total > _RECENT_BYTES:
                _RECENT.pop(older, None)
        _RECENT[self] = layouts
        return layouts
