"""tf.gfile: tf.io.gfile under its earlier names, and those of its arguments."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from graphflow._src.io import filesystem
from graphflow._src.io.filesystem import Path

GFile = FastGFile = Open = filesystem.GFile


def Copy(oldpath: Path, newpath: Path, overwrite: bool = False) -> None:
    filesystem.copy(oldpath, newpath, overwrite)


def DeleteRecursively(dirname: Path) -> None:
    filesystem.rmtree(dirname)


def Exists(filename: Path) -> bool:
    return filesystem.exists(filename)


def Glob(filename: Path | list[Path]) -> list[str]:
    return filesystem.glob(filename)


def IsDirectory(dirname: Path) -> bool:
    return filesystem.isdir(dirname)


def ListDirectory(dirname: Path) -> list[str]:
    return filesystem.listdir(dirname)


def MakeDirs(dirname: Path) -> None:
    filesystem.makedirs(dirname)


def MkDir(dirname: Path) -> None:
    filesystem.mkdir(dirname)


def Remove(filename: Path) -> None:
    filesystem.remove(filename)


def Rename(oldname: Path, newname: Path, overwrite: bool = False) -> None:
    filesystem.rename(oldname, newname, overwrite)


def Stat(filename: Path) -> filesystem.FileStatistics:
    return filesystem.stat(filename)


def Walk(top: Path, in_order: bool = True) -> Iterator[Any]:
    return filesystem.walk(top, in_order)
