"""Waiting that always ends: on Ctrl-C, on a timeout, on closing, or when no thread can help."""

from __future__ import annotations

import contextlib
import math
import sys
import threading
import time
from collections.abc import Callable, Iterator

from graphflow_format.errors import CancelledError, DeadlineExceededError, FailedPreconditionError
from graphflow_format.system import signals

# A thread whose name starts so never runs a session, and so will never end another's wait.
BYSTANDER = "graphflow"
# For how many seconds a thread that is probably of no help gets the benefit of the doubt.
PATIENCE = 5.0
_POLL_SECONDS = 0.2


class Wait:
    """One thread's wait for something that another does."""

    def __init__(self) -> None:
        self.done = False
        self.bell = threading.Lock()
        self.bell.acquire()

    def finish(self) -> None:
        self.done = True
        self.bell.release()


# The waits without a time limit, in all sessions, by thread.
_ENDLESS: dict[int, Wait] = {}


def _is_deadlocked(waited: float) -> bool:
    waits = _ENDLESS.copy()
    threads = threading.enumerate()
    if any(x.ident not in waits and not x.name.startswith(BYSTANDER) for x in threads):
        return False
    # Threads that `threading` did not start mostly belong to debuggers and test runners.
    foreign = sys._current_frames().keys() - {x.ident for x in threads}
    return (not foreign or waited > PATIENCE) and not any(x.done for x in waits.values())


class _Limit(threading.local):
    deadline: float | None = None


class Waits:
    """The waits of one session."""

    def __init__(self) -> None:
        self.cancelled = False
        self.timeout = math.inf  # for each wait of a run that has no limit of its own
        # Whether the graph has a runner for the queue of that name.
        self.has_runner: Callable[[str], bool] = lambda name: False
        self._limit = _Limit()

    @contextlib.contextmanager
    def limited_to(self, seconds: float) -> Iterator[None]:
        """Limit the time of this thread's runs in the block."""
        outer, self._limit.deadline = self._limit.deadline, time.monotonic() + seconds
        try:
            yield
        finally:
            self._limit.deadline = outer

    def cancel(self) -> None:
        self.cancelled = True

    def check(self) -> None:
        if self.cancelled:
            raise CancelledError.because("The session was closed")
        if self._limit.deadline is not None and time.monotonic() > self._limit.deadline:
            raise DeadlineExceededError.because("The run timed out")

    def until(self, wait: Wait, explain: Callable[[], str], abandoned: Callable[[], bool]) -> None:
        """`explain` says what is awaited, and `abandoned` whether that is unlikely to come."""
        start, thread = time.monotonic(), threading.current_thread()
        deadline = self._limit.deadline or start + self.timeout
        if deadline == math.inf:
            _ENDLESS[threading.get_ident()] = wait
        try:
            while not wait.bell.acquire(
                timeout=min(_POLL_SECONDS, max(0, deadline - time.monotonic()))
            ):
                now = time.monotonic()
                if now >= deadline:
                    raise DeadlineExceededError.because(f"The run timed out. {explain()}")
                self.check()
                signals.deliver()
                if deadline == math.inf and (
                    (thread is threading.main_thread() and _is_deadlocked(now - start))
                    or (now - start > PATIENCE and abandoned())
                ):
                    raise FailedPreconditionError.because(f"The run would never end. {explain()}")
        finally:
            _ENDLESS.pop(threading.get_ident(), None)
