"""What all commands share: their common options, and how they print."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A .gf file.", show_default=False)]
Backend = Annotated[
    str | None, typer.Option(help="The plugin to run on. Default: GRAPHFLOW_BACKEND, or auto.")
]
Device = Annotated[
    str | None, typer.Option(help="Such as cpu or cuda:0. Default: GRAPHFLOW_DEVICE, or cpu.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


class UsageError(Exception):
    """The user's arguments or input files cannot be used as they are."""


def printable(text: str) -> str:
    """Text from a file, with its control characters spelled out so that they stay text."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def print_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False))


def print_table(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print(indent + "  ".join(map(str.ljust, row, widths)).rstrip())
