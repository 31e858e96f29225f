"""Scratch memory that is set aside once, and used again within a run and by other executables."""

from __future__ import annotations

import threading
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, MutableMapping, Sequence
from typing import TYPE_CHECKING, Any

from graphflow_backends.plugin import Cell, Executable, Segment, atomicity
from graphflow_format.ir.dtypes import Array, uint8

if TYPE_CHECKING:
    from graphflow_backends.eager.base import EagerPlugin

_SMALLEST_BLOCK = 64
# An executable without state keeps smaller blocks to itself, so that a quick one takes no lock.
_SMALLEST_SHARED = 1 << 18

# By their size, and their number among those of that size.
Blocks = MutableMapping[tuple[int, int], object]


class Arena:
    """Blocks of memory in sizes that are powers of two, lent to one holder at a time."""

    def __init__(self, plugin: EagerPlugin, shared: Blocks, smallest_shared: int = 0) -> None:
        self._plugin, self._shared, self._smallest_shared = plugin, shared, smallest_shared
        self.blocks: list[object] = []
        self.shares = False
        self._made: Counter[int] = Counter()
        self._free: dict[int, list[object]] = defaultdict(list)
        self._lent: dict[Hashable, tuple[int, object]] = {}

    def _new_block(self, size: int) -> object:
        self._made[size] += 1
        key, pool = (size, self._made[size]), self._shared if size >= self._smallest_shared else {}
        self.shares |= pool is self._shared
        if (block := pool.get(key)) is None:
            block = pool[key] = self._plugin.empty((size,), uint8)
        self.blocks.append(block)
        return block

    def lend(self, holder: Hashable, length: int) -> Any:
        """A vector of at least that many bytes, as the plugin's own array."""
        size = max(1 << (length - 1).bit_length(), _SMALLEST_BLOCK)
        block = self._free[size].pop() if self._free[size] else self._new_block(size)
        self._lent[holder] = size, block
        return block

    def holds(self, holder: Hashable) -> bool:
        return holder in self._lent

    def pass_on(self, old: Hashable, new: Hashable) -> None:
        self._lent[new] = self._lent.pop(old)

    def take_back(self, holder: Hashable) -> None:
        if holder in self._lent:
            size, block = self._lent.pop(holder)
            self._free[size].append(block)


class _Workspace:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.blocks: Blocks = weakref.WeakValueDictionary()


class Scratch:
    """A session's scratch memory. It follows the largest run, and not the count of executables.

    Those with state run one at a time, so they share one set of blocks. Those without may run at
    once, so each run takes the first workspace that is free.
    """

    def __init__(self) -> None:
        self._with_state: Blocks = weakref.WeakValueDictionary()
        self._workspaces: dict[int, _Workspace] = defaultdict(_Workspace)

    def executable(
        self, plugin: EagerPlugin, segment: Segment, build: Callable[[Arena], Executable]
    ) -> Executable:
        """What `build` makes holds addresses, so it is called for each workspace that is used."""
        if segment.state:
            return build(Arena(plugin, self._with_state))
        workspaces = self._workspaces
        first = workspaces[0]
        arena = Arena(plugin, first.blocks, _SMALLEST_SHARED)
        built = {first: build(arena)}
        if not arena.shares:
            return built[first]

        def run(inputs: Sequence[Array], cells: Sequence[Cell]) -> list[Array]:
            number = 0
            while not (space := workspaces[number]).lock.acquire(False):
                number += 1
            try:
                if space not in built:
                    built[space] = build(Arena(plugin, space.blocks, _SMALLEST_SHARED))
                return built[space](inputs, cells)
            finally:
                space.lock.release()

        vars(run).update(is_atomic_for=atomicity(built[first]))
        return run
