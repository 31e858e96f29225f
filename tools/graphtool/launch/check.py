"""Lists the names that a project uses and graphflow lacks."""

from __future__ import annotations

import ast
import functools
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import graphflow
from graphtool.launch.usage import Steps, uses_in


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


def _sources(root: Path) -> Iterator[Path]:
    """Its Python files, without hidden folders and virtual environments."""
    for folder, inner, files in os.walk(root):
        inner[:] = sorted(
            x for x in inner if x[0] != "." and not os.path.exists(Path(folder, x, "pyvenv.cfg"))
        )
        yield from (Path(folder, file) for file in sorted(files) if file.endswith(".py"))


def _spelled(steps: Steps) -> str:
    return ".".join(["tf", *steps]).replace("tf.compat.v1.", "tf.")


@functools.cache
def _why_missing(steps: Steps) -> str | None:
    value: object = graphflow
    for count, step in enumerate(steps, 1):
        # What other objects hold, such as FLAGS, is settled when the program runs.
        if not isinstance(value, (ModuleType, type)):
            break
        try:
            value = getattr(value, step)
        except AttributeError as error:
            explained = str(error).startswith("graphflow has no")
            return str(error) if explained else f"graphflow has no {_spelled(steps[:count])}"
    return None


def check(path: Path) -> Report:
    path.stat()
    report = Report(list(_sources(path)) if path.is_dir() else [path], [], [])
    for file in report.files:
        try:
            with warnings.catch_warnings(action="ignore"):
                uses = uses_in(ast.parse(file.read_bytes()))
        except SyntaxError as error:
            report.unread.append(Unread(str(file), error.lineno or 1, error.msg))
        except (OSError, RecursionError, ValueError) as error:
            report.unread.append(Unread(str(file), 1, str(error)))
        else:
            report.missing.extend(
                Missing(str(file), line, _spelled(steps), message, guarded)
                for line, steps, guarded in uses
                if (message := _why_missing(steps))
            )
    return report
