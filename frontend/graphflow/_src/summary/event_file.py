"""An event file that is appended to in the background."""

from __future__ import annotations

import contextlib
import itertools
import os
import platform
import threading
import time
import weakref

from graphflow._src.platform.logging import get_logger
from graphflow_format.errors import OpError
from graphflow_format.system import signals
from graphflow_format.system.os_errors import translated_errors
from graphflow_format.tensorflow.records import frame

# How long records gather before they are written, and so the longest that they delay an exit.
_GATHERING_SECONDS = 0.02


def _create(directory: str, suffix: str) -> str:
    """A new file, whose name sorts after those made before it: TensorBoard reads in that order."""
    os.makedirs(directory, exist_ok=True)
    seconds = itertools.count(int(time.time()))
    while True:
        name = f"events.out.tfevents.{next(seconds)}.{platform.node()}{suffix}"
        path = os.path.join(directory, name)
        with contextlib.suppress(FileExistsError), open(path, "xb"):
            return path


class EventFile:
    """Holds no descriptor and no thread between batches, so it needs no closing.

    A batch's thread is not a daemon: Python waits for it at exit, in a multiprocessing child too.
    """

    def __init__(self, directory: str, suffix: str) -> None:
        with translated_errors():
            self.path = _create(os.path.abspath(directory), suffix)
        self._start_afresh()
        _FILES.add(self)

    def _start_afresh(self) -> None:
        self._pending = bytearray()
        self._lock = threading.RLock()
        self._timer: threading.Timer | None = None
        self._failing = False

    def append(self, event: bytes) -> None:
        record = frame(event)
        with signals.held(), self._lock:
            self._pending += record
            if self._timer is not None:
                return
            # After a failure the caller must hear of it, and once Python exits no thread starts.
            if self._failing or not threading.main_thread().is_alive():
                self.flush()
            else:
                self._timer = threading.Timer(_GATHERING_SECONDS, self._flush_unattended)
                self._timer.daemon = False
                self._timer.start()

    def flush(self) -> None:
        """Write all that is pending. What cannot be written stays so, and no record is torn."""
        with signals.held(), self._lock, translated_errors(self.path):
            if self._timer is not None:
                self._timer.cancel()
            self._timer, self._failing = None, bool(self._pending)
            while self._pending:
                with open(self.path, "ab", buffering=0) as file:
                    del self._pending[: file.write(self._pending)]
            self._failing = False

    def _flush_unattended(self) -> None:
        try:
            self.flush()
        except OpError as error:
            get_logger().error("Summaries could not be written: %s", error)


_FILES: weakref.WeakSet[EventFile] = weakref.WeakSet()


def _leave_batches_to_the_parent() -> None:
    """A forked child has its parent's pending records, but not the thread that is to write them."""
    for file in _FILES:
        file._start_afresh()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_batches_to_the_parent)
