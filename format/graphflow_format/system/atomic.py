"""Writing a file so that a failure at any moment leaves the old one whole."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import re
import shutil
import threading
import time
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from concurrent.futures import Future

    from typing_extensions import Buffer

from graphflow_format.system import signals
from graphflow_format.system.background import start

StrPath = str | os.PathLike[str]

# The directory that this thread has locked, and the names of the drafts that it makes there.
_locked: ContextVar[str | None] = ContextVar("locked", default=None)
_LOCKED_DRAFT = re.compile(r"\..+\.[0-9a-f]{12}\.locked\.tmp")
_SYNCED_BYTES = 1 << 24
# Windows cannot lock a directory, so there only the threads of a process take turns.
_TURN_ON_WINDOWS = threading.RLock()
# Nor can it replace a file while anything reads it. These are the seconds to wait between tries.
_PAUSES = [0.001 * 2**n for n in range(12)] if os.name == "nt" else []
_CANNOT_SYNC = {
    errno.EINVAL,
    errno.ENOTSUP,
    errno.EOPNOTSUPP,
    errno.ENOSYS,
    errno.EBADF,
    errno.EACCES,
}


def sync_directory(directory: str) -> None:
    """Make a rename durable, where that can be done.

    Windows cannot open a directory, and some shared folders and network mounts cannot sync one.
    """
    if os.name == "posix":
        try:
            descriptor = os.open(directory, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        except OSError as error:
            if error.errno not in _CANNOT_SYNC:
                raise


@contextlib.contextmanager
def exclusive(directory: str) -> Iterator[None]:
    """Take turns with other threads and processes, where a directory can be locked.

    A draft that an earlier holder left is that of a killed process, so it is deleted. Signal
    handlers run afterwards, since one that saved would wait for its own thread.
    """
    with signals.held(), contextlib.ExitStack() as stack:
        if os.name == "nt":
            stack.enter_context(_TURN_ON_WINDOWS)
        with contextlib.suppress(ImportError, OSError):  # Windows, and some network file systems
            import fcntl

            descriptor = os.open(directory, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            # A process forked meanwhile shares the descriptor, so closing it may not be enough.
            stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
            stack.callback(_locked.reset, _locked.set(os.path.realpath(directory)))
            for name in filter(_LOCKED_DRAFT.fullmatch, os.listdir(directory)):
                os.unlink(os.path.join(directory, name))
        yield


def _replace(source: str, target: str) -> None:
    for pause in _PAUSES:
        with contextlib.suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(pause)
    return os.replace(source, target)


@contextlib.contextmanager
def _drafting(path: StrPath) -> Iterator[str]:
    """A free name beside `path`, whose file takes its place if the block ends without error."""
    target = os.path.realpath(path)
    directory, name = os.path.split(target)
    suffix = "locked.tmp" if directory == _locked.get() else "tmp"
    draft = os.path.join(directory, f".{name[:50]}.{os.urandom(6).hex()}.{suffix}")
    try:
        yield draft
        _replace(draft, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        if isinstance(error, OSError) and error.errno and error.filename in (None, draft):
            raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
        raise
    sync_directory(directory)


class _Draft(io.BufferedWriter):
    """Has the disk catch up while more is written, so that the last sync has little left to do."""

    _unsynced = 0
    _syncing: Future[None] | None = None

    def write(self, data: Buffer) -> int:
        content = memoryview(data)
        content = content.cast("B") if content.nbytes else memoryview(b"")
        for at in range(0, len(content), _SYNCED_BYTES):
            self._unsynced += super().write(content[at : at + _SYNCED_BYTES])
            if self._unsynced >= _SYNCED_BYTES and (not self._syncing or self._syncing.done()):
                self.finish_syncing()
                self._unsynced, self._syncing = 0, start(os.fsync, self.fileno())
        return len(content)

    def finish_syncing(self) -> None:
        """The system reports a failed write to only one sync, so each one's error counts."""
        syncing, self._syncing = self._syncing, None
        if syncing:
            syncing.result()


@contextlib.contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """A new file beside `path`, which takes its place once the block has ended without error."""
    with _drafting(path) as draft, _Draft(io.FileIO(draft, "x")) as file:
        with contextlib.suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        try:
            yield file
        finally:
            file.finish_syncing()
        file.flush()
        os.fsync(file.fileno())


def duplicate(source: str, path: str) -> None:
    """Replace `path` with a link to `source`, or with a copy on a file system that has no links."""
    try:
        with _drafting(path) as draft:
            os.link(source, draft)
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(path, draft)
    except OSError:
        with open(source, "rb") as original, replacing(path) as file:
            shutil.copyfileobj(original, file)
