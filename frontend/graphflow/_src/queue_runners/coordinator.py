"""Coordinator: stops a group of threads together, and reports the error that stopped them."""

from __future__ import annotations

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping

from graphflow_format.errors import OutOfRangeError

_POLL_SECONDS = 0.05

# An exception, or what `sys.exc_info()` gives.
Raised = BaseException | tuple[object, BaseException | None, object]


class Coordinator:
    """Stops a group of threads together, and reports the error that stopped them."""

    def __init__(self, clean_stop_exception_types: Iterable[type] | None = None) -> None:
        types = clean_stop_exception_types
        self._clean_stops = (OutOfRangeError,) if types is None else tuple(types)
        self._lock = threading.RLock()
        self._stop = threading.Event()
        self._error: BaseException | None = None
        self._threads: set[threading.Thread] = set()
        self._on_stop: list[Callable[[BaseException | None], None]] = []
        self.joined = False

    def request_stop(self, ex: Raised | None = None) -> None:
        """`ex` is an exception or `sys.exc_info()`. `join` raises that of the first request."""
        error = ex[1] if isinstance(ex, tuple) else ex
        if isinstance(error, self._clean_stops):
            error = None
        with self._lock:
            if self.joined and error is not None:
                raise error
            if self._stop.is_set():
                return
            self._error = error
            self._stop.set()
            callbacks, self._on_stop = self._on_stop, []
            for callback in callbacks:
                callback(error)

    def call_on_stop(self, callback: Callable[[BaseException | None], None]) -> None:
        """Have `callback` called, with the error if there is one, once a stop is requested."""
        with self._lock:
            if self._stop.is_set():
                callback(self._error)
            else:
                self._on_stop.append(callback)

    def clear_stop(self) -> None:
        """Forget a request to stop, so that the coordinator can be used again."""
        with self._lock:
            self.joined, self._error = False, None
            self._stop.clear()

    def should_stop(self) -> bool:
        return self._stop.is_set()

    def wait_for_stop(self, timeout: float | None = None) -> bool:
        """Block until a stop is requested. Gives False if `timeout` seconds pass first."""
        return self._stop.wait(timeout)

    @contextlib.contextmanager
    def stop_on_exception(self) -> Iterator[None]:
        """Turn an exception in the block into a request to stop."""
        try:
            yield
        except BaseException as error:
            self.request_stop(error)

    def register_thread(self, thread: threading.Thread) -> None:
        """Have `join` wait for this thread too."""
        with self._lock:
            self._threads.add(thread)

    def join(
        self,
        threads: Iterable[threading.Thread] | None = None,
        stop_grace_period_secs: float = 120,
        ignore_live_threads: bool = False,
    ) -> None:
        """Wait for these and the registered threads: after a stop, for the grace period at most."""
        with self._lock:
            alive = [*self._threads.union(threads or ())]
        deadline = None
        while alive := [thread for thread in alive if thread.is_alive()]:
            if deadline is None and self.should_stop():
                deadline = time.monotonic() + stop_grace_period_secs
            if deadline is not None and time.monotonic() > deadline:
                break
            alive[0].join(_POLL_SECONDS)
        with self._lock:
            self.joined, self._threads = True, set()
        self.raise_requested_exception()
        if alive:
            names = " ".join(thread.name for thread in alive)
            problem = f"Coordinator stopped with threads still running: {names}"
            if not ignore_live_threads:
                raise RuntimeError(problem)
            logging.getLogger("tensorflow").info(problem)

    def raise_requested_exception(self) -> None:
        if self._error is not None:
            raise self._error


class LooperThread(threading.Thread):
    """Calls `target`, or `run_loop`, at intervals until the coordinator stops."""

    def __init__(
        self,
        coord: Coordinator,
        timer_interval_secs: float | None,
        target: Callable[..., object] | None = None,
        args: Iterable[object] | None = None,
        kwargs: Mapping[str, object] | None = None,
    ) -> None:
        if not isinstance(coord, Coordinator):
            raise ValueError(f"'coord' must be a Coordinator, not {coord!r}")
        if target is None and (args or kwargs):
            raise ValueError("'args' and 'kwargs' need a 'target'")
        super().__init__(daemon=True)
        self._coord, self._interval = coord, timer_interval_secs or 0
        self._call = target and (lambda: target(*args or (), **kwargs or {}))
        coord.register_thread(self)

    @staticmethod
    def loop(
        coord: Coordinator,
        timer_interval_secs: float | None,
        target: Callable[..., object],
        args: Iterable[object] | None = None,
        kwargs: Mapping[str, object] | None = None,
    ) -> LooperThread:
        """Make a LooperThread and start it."""
        looper = LooperThread(coord, timer_interval_secs, target, args, kwargs)
        looper.start()
        return looper

    def run(self) -> None:
        with self._coord.stop_on_exception():
            self.start_loop()
            due = time.monotonic()
            while not self._coord.wait_for_stop(due - time.monotonic()):
                due += self._interval
                self.run_loop()
            self.stop_loop()

    def start_loop(self) -> None:
        """Called when the thread starts."""

    def stop_loop(self) -> None:
        """Called when the thread stops."""

    def run_loop(self) -> None:
        if self._call:
            self._call()
