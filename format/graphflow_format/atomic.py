"""Writing a file so that a failure at any moment leaves the old one whole."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator
from typing import BinaryIO

StrPath = str | os.PathLike[str]


def sync_directory(directory: str) -> None:
    """Make a rename durable. Windows cannot open a directory, and needs no such step."""
    if os.name == "posix":
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextlib.contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """A new file beside `path`, which takes its place once the block has ended without error."""
    target = os.path.realpath(path)
    directory, name = os.path.split(target)
    draft = os.path.join(directory, f".{name[:100]}.{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        if isinstance(error, OSError) and error.errno:
            raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
        raise
    sync_directory(directory)
