"""tf.gfile: tf.io.gfile under its earlier names, and those of its arguments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphflow import filesystem


def _renamed(function: Callable[..., Any], **keywords: str) -> Callable[..., Any]:
    return lambda *args, **given: function(*args, **{keywords.get(k, k): given[k] for k in given})


GFile = FastGFile = Open = filesystem.GFile
Copy = _renamed(filesystem.copy, oldpath="src", newpath="dst")
DeleteRecursively = _renamed(filesystem.rmtree, dirname="path")
Exists = _renamed(filesystem.exists, filename="path")
Glob = _renamed(filesystem.glob, filename="pattern")
IsDirectory = _renamed(filesystem.isdir, dirname="path")
ListDirectory = _renamed(filesystem.listdir, dirname="path")
MakeDirs = _renamed(filesystem.makedirs, dirname="path")
MkDir = _renamed(filesystem.mkdir, dirname="path")
Remove = _renamed(filesystem.remove, filename="path")
Rename = _renamed(filesystem.rename, oldname="src", newname="dst")
Stat = _renamed(filesystem.stat, filename="path")
Walk = _renamed(filesystem.walk, in_order="topdown")
