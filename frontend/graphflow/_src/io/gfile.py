"""tf.gfile: tf.io.gfile under its earlier names, and those of its arguments."""

from __future__ import annotations

from collections.abc import Iterator

from graphflow._src.io import filesystem
from graphflow._src.io.filesystem import Path

GFile = FastGFile = Open = filesystem.GFile


def Copy(oldpath: Path, newpath: Path, overwrite: bool = False) -> None:
    """Copy a file. Without `overwrite`, an existing `newpath` raises AlreadyExistsError."""
    filesystem.copy(oldpath, newpath, overwrite)


def DeleteRecursively(dirname: Path) -> None:
    """Delete a folder with all that is in it."""
    filesystem.rmtree(dirname)


def Exists(filename: Path) -> bool:
    """Whether there is a file or a folder of this name."""
    return filesystem.exists(filename)


def Glob(filename: Path | list[Path]) -> list[str]:
    """The paths that match a shell pattern or several."""
    return filesystem.glob(filename)


def IsDirectory(dirname: Path) -> bool:
    """Whether `dirname` is a folder, or a link to one."""
    return filesystem.isdir(dirname)


def ListDirectory(dirname: Path) -> list[str]:
    """The sorted names in a folder."""
    return filesystem.listdir(dirname)


def MakeDirs(dirname: Path) -> None:
    """Make a folder and any missing parents, unless it exists."""
    filesystem.makedirs(dirname)


def MkDir(dirname: Path) -> None:
    """Make a folder, unless it exists. Its parent must."""
    filesystem.mkdir(dirname)


def Remove(filename: Path) -> None:
    """Delete a file."""
    filesystem.remove(filename)


def Rename(oldname: Path, newname: Path, overwrite: bool = False) -> None:
    """Move a file or a folder. Without `overwrite`, an existing `newname` is an error."""
    filesystem.rename(oldname, newname, overwrite)


def Stat(filename: Path) -> filesystem.FileStatistics:
    """The size and time of a file or a folder."""
    return filesystem.stat(filename)


def Walk(top: Path, in_order: bool = True) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each folder under `top` with the names in it: parents first if `in_order`, else last."""
    return filesystem.walk(top, in_order)
