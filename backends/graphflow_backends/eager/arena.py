"""Scratch memory that is set aside once, and used again within a run and by other executables."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

from graphflow_format.dtypes import uint8

if TYPE_CHECKING:
    from graphflow_backends.eager.base import EagerPlugin

_SMALLEST_BLOCK = 64


class Arena:
    """Blocks of memory in sizes that are powers of two, lent to one holder at a time."""

    def __init__(self, plugin: EagerPlugin, shared: bool) -> None:
        self._plugin = plugin
        self.blocks: list[Any] = []
        self._pool: Any = plugin.scratch if shared else {}
        self._made: Counter[int] = Counter()
        self._free: dict[int, list[Any]] = defaultdict(list)
        self._lent: dict[Any, tuple[int, Any]] = {}

    def lend(self, holder: Any, length: int) -> Any:
        size = max(1 << (length - 1).bit_length(), _SMALLEST_BLOCK)
        if not self._free[size]:
            self._made[size] += 1
            key = size, self._made[size]
            block = self._pool.get(key)
            if block is None:
                block = self._pool[key] = self._plugin.empty((size,), uint8)
            self.blocks.append(block)
            self._free[size].append(block)
        self._lent[holder] = size, self._free[size].pop()
        return self._lent[holder][1]

    def holds(self, holder: Any) -> bool:
        return holder in self._lent

    def pass_on(self, old: Any, new: Any) -> None:
        self._lent[new] = self._lent.pop(old)

    def take_back(self, holder: Any) -> None:
        if holder in self._lent:
            size, block = self._lent.pop(holder)
            self._free[size].append(block)
