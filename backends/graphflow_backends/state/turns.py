"""Lets a step whose writes take several stages hide them from other threads until all are made."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

from graphflow_backends.state.forking import Rank, taken_at_fork
from graphflow_backends.state.waits import PATIENCE

_POLL_SECONDS = 0.05


class Turn:
    """A reentrant lock that can be taken from a holder who may be waiting for the taker.

    Such a holder is in a py_func, at a queue or in a loop. The first time, it gets PATIENCE
    seconds. Once that has proved to be in vain, the session's threads no longer wait for one.
    """

    def __init__(self, cells: threading.RLock) -> None:
        """`cells` is the lock that the holder will want for each of its stages."""
        self._cells = cells
        self.holder: int | None = None
        self._lock = threading.Lock()
        self._depth = 0
        self._may_wait = False
        self._patience = PATIENCE
        taken_at_fork(self, Rank.STEP)

    def acquire(self) -> None:
        if self.holder != threading.get_ident():
            waited = 0.0
            while not (lock := self._lock).acquire(timeout=_POLL_SECONDS) or lock is not self._lock:
                waited = waited + _POLL_SECONDS if self._may_wait or self._holds_cells() else 0.0
                if waited > self._patience:
                    self._patience, self._may_wait, self.holder = 0.0, False, None
                    self._lock = threading.Lock()
            self.holder, self._depth = threading.get_ident(), 0
        self._depth += 1

    def _holds_cells(self) -> bool:
        """Only in a signal handler that has come between the last lines of a run."""
        return bool(self._cells._is_owned())  # type: ignore[attr-defined]

    def release(self) -> None:
        if self.holder == threading.get_ident():
            self._depth -= 1
            if not self._depth:
                self.holder, self._may_wait = None, False
                self._lock.release()

    @contextlib.contextmanager
    def taken(self, may_wait: bool = False) -> Iterator[None]:
        self.acquire()
        self._may_wait |= may_wait
        try:
            yield
        finally:
            self.release()
