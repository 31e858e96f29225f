"""Has `fork` wait until no other thread is in the middle of a step, a kernel or a compilation.

The child then starts with whole variables and free locks. It also keeps the parent alive:
OpenBLAS stops its threads at a fork, and hangs if a product is running on them.
"""

from __future__ import annotations

import enum
import os
import threading
import weakref
from collections.abc import Iterator
from typing import Protocol, TypeVar


class Rank(enum.IntEnum):
    """The order in which locks are taken. A thread that holds one may take those after it."""

    STEP = enum.auto()
    KERNEL = enum.auto()
    COMPILER = enum.auto()


class _Lock(Protocol):
    def acquire(self) -> object: ...
    def release(self) -> None: ...


Lock = TypeVar("Lock", bound=_Lock)

_locks: dict[Rank, set[weakref.ref[_Lock]]] = {rank: set() for rank in Rank}
_one_fork_at_a_time, _no_new_kernels = threading.RLock(), threading.RLock()
_taken: list[_Lock] = []


def taken_at_fork(lock: Lock, rank: Rank) -> Lock:
    """Have each fork hold `lock`, for as long as it exists."""
    _locks[rank].add(weakref.ref(lock, _locks[rank].discard))
    if rank is Rank.KERNEL:
        with _no_new_kernels:  # a fork that is under way has not seen it
            pass
    return lock


def _in_order() -> Iterator[_Lock | None]:
    yield _one_fork_at_a_time
    for rank in Rank:
        if rank is Rank.KERNEL:
            yield _no_new_kernels
        yield from (reference() for reference in _locks[rank].copy())


def _take_all() -> None:
    for lock in filter(None, _in_order()):
        lock.acquire()
        _taken.append(lock)


def _release_all() -> None:
    taken = _taken[::-1]
    _taken.clear()
    for lock in taken:
        lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_take_all, after_in_parent=_release_all, after_in_child=_release_all)
