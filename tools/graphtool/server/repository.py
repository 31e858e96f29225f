"""The versions of one model: those on disk, and those that are being served."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import NamedTuple

from graphflow._src.interop.tensorflow.importing.locations import main_file
from graphflow_format.errors import AbortedError, NotFoundError, OpError
from graphtool.server.faults import as_op_error, code_name, invalid
from graphtool.server.settings import Source
from graphtool.server.versions import Version
from graphtool.terminal import note

# So many versions that have been unloaded are still listed in the status.
_ENDED_KEPT = 8


class _Files(NamedTuple):
    path: Path
    stamp: Hashable  # changes whenever a file does


class _Failure(NamedTuple):
    files: _Files
    error: OpError


def _files(path: Path) -> _Files:
    walked = os.walk(path, followlinks=True)
    paths = [os.path.join(folder, x) for folder, _, names in walked for x in names]
    try:
        stats = {x: os.stat(x) for x in paths or filter(os.path.isfile, [str(path)])}
    except OSError:  # it is changing, or has a link that leads nowhere
        return _Files(path, None)
    return _Files(path, frozenset((x, y.st_size, y.st_ctime_ns) for x, y in stats.items()))


def _number(name: str) -> int | None:
    return int(name) if name.isascii() and name.isdigit() else None


def _paths(base: Path) -> dict[int, Path]:
    """A path that has no numbered folders is itself the only version."""
    is_base = base.is_dir() and not main_file(str(base))
    folders = [x for x in sorted(base.iterdir()) if x.is_dir()] if is_base else []
    found = {number: x for x in folders if (number := _number(x.name)) is not None}
    return found or {_number(base.resolve().name) or 1: base}


def _state(number: int, state: str, error: OpError | None = None) -> dict[str, object]:
    status = {"error_code": code_name(error) if error else "OK", "error_message": str(error or "")}
    return {"version": str(number), "state": state, "status": status}


class Repository:
    """It belongs to the event loop's thread, and loads on another."""

    def __init__(self, source: Source, load: Callable[[Path], Version]) -> None:
        self.source, self._load = source, load
        self.served: dict[int, Version] = {}
        self._loaded_from: dict[int, _Files] = {}
        self._failures: dict[int, _Failure] = {}
        self._last_seen: dict[int, _Files] = {}
        self._loading: int | None = None
        self._ended: list[int] = []
        # Versions that requests from before a change still use.
        self._retired: list[Version] = []

    def number_of(self, number: int | None, label: str | None) -> int | None:
        if label is not None and label not in self.source.labels:
            raise invalid(f"Unrecognized servable version label: {label}")
        return number if label is None else self.source.labels[label]

    def statuses(self) -> dict[int, dict[str, object]]:
        states = {number: _state(number, "END") for number in self._ended}
        states |= {number: _state(number, "END", x.error) for number, x in self._failures.items()}
        if self._loading is not None:
            states[self._loading] = _state(self._loading, "LOADING")
        states |= {number: _state(number, "AVAILABLE") for number in self.served}
        return dict(sorted(states.items(), reverse=True))

    async def start(self) -> None:
        """Raises the highest version's error if none can be served."""
        await self.refresh(waits=False)
        if not self.served:
            absent = NotFoundError.because(f"{self.source.path} has none of the wanted versions")
            raise self._failures[max(self._failures)].error if self._failures else absent

    async def refresh(self, waits: bool = True) -> bool:
        """Gives whether a version was loaded, tried or freed.

        If it `waits`, it loads only files that are as they were the last time.
        """
        paths = await asyncio.to_thread(_paths, self.source.path)
        if waits and self.source.path in paths.values() and not self._is_single():
            paths = {}  # a folder of versions has been emptied
        self._failures = {number: x for number, x in self._failures.items() if number in paths}
        seen, self._last_seen = self._last_seen, {}
        wanted: list[int] = []
        has_tried = False
        for number in sorted(paths.keys() & (self.source.only or paths), reverse=True):
            files = self._last_seen[number] = await asyncio.to_thread(_files, paths[number])
            if self._is_new(number, files) and (files == seen.get(number) or not waits):
                await self._try(number, files)
                has_tried = True
            if number in self.served:
                wanted.append(number)
            if len(wanted) == self.source.latest:
                break
        for number in self.served.keys() - wanted if wanted else ():
            self._retired.append(self.served.pop(number))
            del self._loaded_from[number]
            self._ended = [*self._ended, number][-_ENDED_KEPT:]
            note(f"{self.source.name}: version {number} is no longer served")
        return self._free_retired() or has_tried

    def _is_single(self) -> bool:
        return any(x.path == self.source.path for x in self._loaded_from.values())

    def _is_new(self, number: int, files: _Files) -> bool:
        failure = self._failures.get(number)
        return files not in (self._loaded_from.get(number), failure and failure.files)

    def _load_unchanged(self, files: _Files) -> Version:
        version = self._load(files.path)
        if _files(files.path) != files:
            raise AbortedError.because("Its files changed while they were being read")
        return version

    async def _try(self, number: int, files: _Files) -> None:
        title, self._loading = f"{self.source.name}: version {number}", number
        try:
            version = await asyncio.to_thread(self._load_unchanged, files)
        except Exception as error:  # whatever is wrong with it, the others go on
            cause = as_op_error(error)
            self._failures[number] = _Failure(files, type(cause).because(cause.message))
            note(f"{title} cannot be loaded: {cause}")
            return
        finally:
            self._loading = None
        if number in self.served:
            self._retired.append(self.served[number])
        self.served[number], self._loaded_from[number] = version, files
        self._failures.pop(number, None)
        note(f"{title} is ready")
        for key, remark in version.remarks.items():
            note(f"  {key} {remark}")

    def _free_retired(self) -> bool:
        unused = [x for x in self._retired if not x.users]
        for version in unused:
            self._retired.remove(version)
            version.close()
        return bool(unused)
