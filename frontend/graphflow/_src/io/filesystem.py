"""tf.io.gfile: local files, with TensorFlow's errors."""

from __future__ import annotations

import glob as patterns
import os
import shutil
from collections.abc import Callable, Iterator
from typing import IO, Any, AnyStr, Generic, Literal, NamedTuple, Self, overload

from graphflow._src.core.values import as_bytes
from graphflow_format import errors
from graphflow_format.system.os_errors import translated_errors

Path = str | bytes | os.PathLike[str]
_BinaryMode = Literal["rb", "wb", "ab", "rb+", "wb+", "ab+", "r+b", "w+b", "a+b"]


def _local(path: Path) -> str:
    text = os.fsdecode(path).removeprefix("file://")
    scheme, separator, _ = text.partition("://")
    if separator and scheme.isalnum():
        raise errors.UnimplementedError.because(f"graphflow has only local files, not '{text}'")
    return text


class GFile(Generic[AnyStr]):
    """A file that is opened on first use. Text is UTF-8, and its line ends are left alone."""

    @overload
    def __init__(self: GFile[bytes], name: Path, mode: _BinaryMode) -> None: ...
    @overload
    def __init__(self: GFile[str], name: Path, mode: str = "r") -> None: ...
    def __init__(self, name: Path, mode: str = "r") -> None:
        self._mode = mode.replace("b", "").replace("t", "")
        if self._mode not in ("r", "w", "a", "r+", "w+", "a+"):
            raise errors.InvalidArgumentError.because(f"{mode!r} is not a mode for a file")
        self.name, self.mode = name, mode
        self._file: IO[bytes] | None = None

    def _call(self, method: str, *args: object) -> Any:
        with translated_errors(self.name):
            if self._file is None:
                self._file = open(_local(self.name), f"{self._mode}b")  # noqa: SIM115
            return getattr(self._file, method)(*args)

    def _require_mode(self, letters: str, purpose: str) -> None:
        if not set(self._mode) & set(letters):
            raise errors.PermissionDeniedError.because(f"{self.name!r} is not open for {purpose}")

    def _read(self, method: str, size: int) -> Any:
        self._require_mode("r+", "reading")
        content = self._call(method, size)
        if "b" in self.mode:
            return content
        # A count of bytes may end inside a character.
        while size > 0 and (self._call("peek", 1) or b" ")[0] & 0xC0 == 0x80:
            content += self._call("read", 1)
        return content.decode()

    def read(self, n: int = -1) -> AnyStr:
        """The next `n` bytes, or all the rest: as bytes in mode "b", and otherwise as text."""
        content: AnyStr = self._read("read", n)
        return content

    def readline(self, size: int = -1) -> AnyStr:
        """The next line. As in TensorFlow, it loses its carriage returns, in either mode."""
        line: AnyStr = self._read("readline", size)
        return line.replace(b"\r", b"") if isinstance(line, bytes) else line.replace("\r", "")

    def readlines(self) -> list[AnyStr]:
        return list(self)

    def write(self, file_content: str | bytes) -> int:
        self._require_mode("wa+", "writing")
        content = as_bytes(file_content) if isinstance(file_content, str) else file_content
        return int(self._call("write", content))

    def seek(
        self, offset: int | None = None, whence: int = os.SEEK_SET, position: int | None = None
    ) -> int:
        """Move to a byte offset, and give it. `position` is the older name of `offset`."""
        if (offset is None) == (position is None):
            raise TypeError("seek takes exactly one of offset and position")
        return int(self._call("seek", position if offset is None else offset, whence))

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return int(self._call("tell"))

    def size(self) -> int:
        """The file's length in bytes."""
        self.flush()
        return stat(self.name).length

    def flush(self) -> None:
        if self._file is not None and not self.closed:
            self._call("flush")

    @property
    def closed(self) -> bool:
        return self._file is not None and self._file.closed

    def close(self) -> None:
        if self._file is not None or self._mode[0] != "r":
            self._call("close")

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> AnyStr:
        if line := self.readline():
            return line
        raise StopIteration

    next = __next__

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class FileStatistics(NamedTuple):
    """A file's size in bytes, when it last changed, and whether it is a folder."""

    length: int
    mtime_nsec: int
    is_directory: bool


def exists(path: Path) -> bool:
    """Whether there is a file or a folder at `path`."""
    return os.path.exists(_local(path))


def isdir(path: Path) -> bool:
    """Whether `path` is a folder, or a link to one."""
    return os.path.isdir(_local(path))


def join(path: Path, *paths: Path) -> str:
    """The parts as one path."""
    return os.path.join(os.fsdecode(path), *map(os.fsdecode, paths))


def glob(pattern: Path | list[Path] | tuple[Path, ...]) -> list[str]:
    """The paths that match a shell pattern or several, sorted for each, hidden files included."""
    each = pattern if isinstance(pattern, (list, tuple)) else [pattern]
    return [path for x in each for path in sorted(patterns.glob(_local(x), include_hidden=True))]


def walk(
    top: Path, topdown: bool = True, onerror: Callable[[OSError], object] | None = None
) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each folder under `top` with the names of its folders and files. Follows links."""
    return os.walk(_local(top), topdown, onerror, followlinks=True)


@translated_errors()
def stat(path: Path) -> FileStatistics:
    """The size and time of a file or a folder."""
    status = os.stat(_local(path))
    return FileStatistics(status.st_size, status.st_mtime_ns, isdir(path))


@translated_errors()
def listdir(path: Path) -> list[str]:
    """The sorted names in a folder."""
    return sorted(os.listdir(_local(path)))


@translated_errors()
def mkdir(path: Path) -> None:
    """Make a folder, unless it exists. Its parent must."""
    if not isdir(path):
        os.mkdir(_local(path))


@translated_errors()
def makedirs(path: Path) -> None:
    """Make a folder and any missing parents, unless it exists."""
    os.makedirs(_local(path) or os.curdir, exist_ok=True)


@translated_errors()
def remove(path: Path) -> None:
    """Delete a file."""
    os.remove(_local(path))


@translated_errors()
def rmtree(path: Path) -> None:
    """Delete a folder with all that is in it, or a file. A link is not followed."""
    local = _local(path)
    (shutil.rmtree if isdir(local) and not os.path.islink(local) else os.remove)(local)


def _destination(path: Path, overwrite: bool) -> str:
    if not overwrite and exists(path):
        raise errors.AlreadyExistsError.because(f"{_local(path)} exists. Pass overwrite=True.")
    return _local(path)


@translated_errors()
def copy(src: Path, dst: Path, overwrite: bool = False) -> None:
    """Copy a file. Without `overwrite`, an existing `dst` raises AlreadyExistsError."""
    shutil.copyfile(_local(src), _destination(dst, overwrite))


@translated_errors()
def rename(src: Path, dst: Path, overwrite: bool = False) -> None:
    """Move a file or a folder. Without `overwrite`, an existing `dst` raises AlreadyExistsError."""
    os.replace(_local(src), _destination(dst, overwrite))
