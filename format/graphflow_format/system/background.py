"""Work that lets go of Python's lock, done on the other cores."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from graphflow_format.system import cores

if TYPE_CHECKING:
    from concurrent.futures import Future

Result = TypeVar("Result")
# There is at most one thread for each buffer of this size.
_BYTES_FOR_A_THREAD = 1 << 22
# Less work than this is not worth starting a thread for.
_NANOSECONDS_FOR_A_THREAD = 4e5


def start(work: Callable[..., Result], *arguments: object) -> Future[Result]:
    """In a thread of its own. An executor would refuse while Python exits, when people save."""
    from concurrent.futures import Future

    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work(*arguments))
        except BaseException as error:
            future.set_exception(error)

    try:
        threading.Thread(target=run, name="graphflow").start()
    except RuntimeError:  # no more threads can be started
        run()
    return future


def threads_for(nanoseconds: float) -> int:
    """How many are worth sharing so much arithmetic."""
    return max(min(int(nanoseconds / _NANOSECONDS_FOR_A_THREAD), cores.for_arithmetic()), 1)


def map_in_threads(work: Callable[[int], Result], count: int, threads: int) -> list[Result]:
    """`work` of each index up to `count`. The caller is one of the threads."""
    results: dict[int, Result] = {}
    pending = iter(range(count))

    def take_turns() -> None:
        for index in pending:
            results[index] = work(index)

    helpers = [start(take_turns) for _ in range(min(threads, count) - 1)]
    try:
        take_turns()
    finally:
        for helper in helpers:
            helper.result()
    return [results[index] for index in range(count)]


def map_buffers(work: Callable[[int], Result], lengths: Sequence[int]) -> list[Result]:
    """`work` of each index of `lengths`, which say how many bytes that takes."""
    threads = min(sum(length >= _BYTES_FOR_A_THREAD for length in lengths), cores.usable())
    return map_in_threads(work, len(lengths), threads)
