"""Writing a file so that a failure at any moment leaves the old one whole."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from contextvars import ContextVar
from typing import BinaryIO

StrPath = str | os.PathLike[str]

# The directory that this thread has locked, and the names of the drafts that it makes there.
_locked: ContextVar[str | None] = ContextVar("locked", default=None)
_LOCKED_DRAFT = re.compile(r"\..+\.[0-9a-f]{12}\.locked\.tmp")


def sync_directory(directory: str) -> None:
    """Make a rename durable. Windows cannot open a directory, and needs no such step."""
    if os.name == "posix":
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextlib.contextmanager
def exclusive(directory: str) -> Iterator[None]:
    """Take turns with other threads and processes, where a directory can be locked.

    A draft that an earlier holder left is that of a killed process, so it is deleted.
    """
    with contextlib.ExitStack() as stack:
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


@contextlib.contextmanager
def _drafting(path: StrPath) -> Iterator[str]:
    """A free name beside `path`, whose file takes its place if the block ends without error."""
    target = os.path.realpath(path)
    directory, name = os.path.split(target)
    suffix = "locked.tmp" if directory == _locked.get() else "tmp"
    draft = os.path.join(directory, f".{name[:50]}.{os.urandom(6).hex()}.{suffix}")
    try:
        yield draft
        os.replace(draft, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        if isinstance(error, OSError) and error.errno and error.filename in (None, draft):
            raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
        raise
    sync_directory(directory)


@contextlib.contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """A new file beside `path`, which takes its place once the block has ended without error."""
    with _drafting(path) as draft, open(draft, "xb") as file:
        with contextlib.suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        yield file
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
