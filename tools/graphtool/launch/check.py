"""Lists the names that a project uses and graphflow lacks."""

from __future__ import annotations

import ast
import contextlib
import functools
import os
import re
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import graphflow
from graphtool.launch.usage import Reading, Steps, read

_SUFFIXES = (".py", ".pyw", ".ipynb")


class Missing(NamedTuple):
    file: str
    line: int
    name: str
    message: str
    guarded: bool


class Unread(NamedTuple):
    file: str
    line: int
    message: str


class Report(NamedTuple):
    files: list[Path]
    missing: list[Missing]
    unread: list[Unread]
    uses: int  # of TensorFlow's names


def _sources(root: Path, unread: list[Unread]) -> Iterator[Path]:
    """The Python files under `root`, outside hidden folders and virtual environments."""

    def refused(error: OSError) -> None:
        unread.append(Unread(str(error.filename), 1, str(error.strerror)))

    seen = {os.path.realpath(root)}

    def is_new(folder: Path) -> bool:
        """Links may lead to a folder twice."""
        real = os.path.realpath(folder)
        if real in seen or folder.name[0] == "." or os.path.exists(folder / "pyvenv.cfg"):
            return False
        seen.add(real)
        return True

    for folder, inner, files in os.walk(root, onerror=refused, followlinks=True):
        inner[:] = [name for name in sorted(inner) if is_new(Path(folder, name))]
        yield from filter(_is_program, (Path(folder, file) for file in sorted(files)))


def _is_program(file: Path) -> bool:
    if file.suffix or not os.path.isfile(file):
        return file.suffix.lower() in _SUFFIXES
    with contextlib.suppress(OSError), file.open("rb") as opened:
        return bool(re.match(rb"#!.*python", opened.readline(200)))
    return False


def _spelled(steps: Steps) -> str:
    return ".".join(["tf", *steps]).replace("tf.compat.v1.", "tf.")


@functools.cache
def _resolved(steps: Steps) -> object:
    """What the path leads to, or the error that it meets."""
    value: object = graphflow
    for count, step in enumerate(steps, 1):
        # What other objects hold, such as FLAGS, is settled when the program runs.
        if not isinstance(value, (ModuleType, type)):
            break
        try:
            value = getattr(value, step)
        except AttributeError as error:
            if str(error).startswith("graphflow has no"):
                return error
            return AttributeError(f"graphflow has no {_spelled(steps[:count])}")
    return value


def _read(file: Path, modules: Mapping[str, Mapping[str, Steps]]) -> Reading:
    # A notebook is JSON, which would parse as Python.
    if file.suffix.lower() == ".ipynb":
        why = (1, "a notebook. Check the file that `jupyter nbconvert --to script` makes of it")
    else:
        try:
            with warnings.catch_warnings(action="ignore"):
                return read(ast.parse(file.read_bytes()), modules)
        except SyntaxError as error:
            why = error.lineno or 1, error.msg
        except (OSError, MemoryError, RecursionError, ValueError) as error:
            why = 1, str(error)
    return Reading([], [], [why], {})


def _module_name(file: Path) -> str:
    return file.absolute().parent.name if file.stem == "__init__" else file.stem


def check(path: Path) -> Report:
    path.stat()
    missing: list[Missing] = []
    unread: list[Unread] = []
    files = list(_sources(path, unread)) if path.is_dir() else [path]
    modules: dict[str, dict[str, Steps]] = {}
    for file in files:
        modules.setdefault(_module_name(file), {}).update(_read(file, {}).names)
    uses = 0
    for file in files:
        reading = _read(file, modules)
        uses += len(reading.uses)
        missing.extend(
            Missing(str(file), line, _spelled(steps), str(found), guarded)
            for line, steps, guarded in reading.uses
            if isinstance(found := _resolved(steps), AttributeError)
        )
        lost = [
            (line, f"what is taken from {_spelled(steps)}, which is passed on as a value")
            for line, steps, _ in reading.passed_on
            if isinstance(_resolved(steps), ModuleType)
        ]
        unread.extend(Unread(str(file), *gap) for gap in sorted({*reading.gaps, *lost}))
    return Report(files, missing, unread, uses)
