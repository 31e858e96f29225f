"""What all commands share: their common options, and how they print."""

from __future__ import annotations

import json
import math
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

ModelPath = Annotated[
    Path,
    typer.Argument(
        metavar="MODEL",
        help="A .gf file, TensorFlow's .pb, .pbtxt, .meta or SavedModel, or Keras' .h5 or .keras.",
        show_default=False,
    ),
]
Backend = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The plugin to run on. Default: GRAPHFLOW_BACKEND, or auto."),
]
Device = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Such as cpu or cuda:0. Default: GRAPHFLOW_DEVICE, or cpu."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
AllowFiles = Annotated[
    bool, typer.Option("--allow-files", help="Let the model's ops read and write files.")
]
AllowCode = Annotated[
    bool, typer.Option("--allow-code", help="Run the Python code of Keras' Lambda layers.")
]
SignatureKey = Annotated[
    str | None,
    typer.Option(metavar="KEY", help="Of a SavedModel. Default: serving_default, or else all."),
]
Tags = Annotated[
    list[str] | None,
    typer.Option("--tag", metavar="TAG", help="Of a SavedModel with several graphs."),
]
Thaw = Annotated[bool, typer.Option("--thaw", help="Make a frozen graph's weights variables.")]
Inputs = Annotated[
    list[str] | None,
    typer.Option(
        "--input",
        "-i",
        metavar="NAME=VALUE",
        help="A .npy, .npz, .csv, .json or .tfrecord file, a picture or a pattern of them,"
        " or a literal such as 0.5 or [[1,2]]."
        " FILE.csv:a,b or FILE.csv:2-9 takes those columns."
        " Without NAME=, a file of named values gives each input that it has one for.",
    ),
]
TableSettings = Annotated[
    list[str] | None,
    typer.Option(
        "--table",
        metavar="[FILE:]KEY=VALUE",
        help="Settle how a table is read: first-line=N, last-line=N, separator=NAME,"
        " decimal=point|comma, quotes=yes|no, ragged=yes|no or totals=skip|keep.",
    ),
]
Whole = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="An input to pass whole, though it seems to have rows."),
]
NpzOut = Annotated[
    Path | None, typer.Option(metavar="FILE.npz", help="Write the results to this file.")
]

# The status that a shell gives a command that Ctrl-C has ended.
INTERRUPTED = 130


class UsageError(Exception):
    """The user's arguments or input files cannot be used as they are."""


def printable(text: str) -> str:
    """Text from a file, with its control characters spelled out so that they stay text."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def note(message: str) -> None:
    print(printable(message), file=sys.stderr)


def _plain(value: object) -> object:
    """Convert bytes, complex numbers, NaN and infinities to strings, as strict JSON has none."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    if isinstance(value, complex):
        return str(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def print_json(value: object) -> None:
    print(json.dumps(_plain(value), allow_nan=False))


def print_table(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print(indent + "  ".join(map(str.ljust, row, widths)).rstrip())


def check_destination(out: Path | None, suffixes: Sequence[str], sources: Iterable[Path]) -> None:
    """Refuse a bad --out before the work is done, rather than after it."""
    if out is None:
        return
    if out.suffix.lower() not in suffixes:
        kinds = " or ".join(suffixes)
        raise UsageError(f"--out writes a {kinds} file, so {out} is the wrong name for it")
    if out.exists() and any(path.exists() and out.samefile(path) for path in sources):
        raise UsageError(f"--out would overwrite {out}, which this command reads")
    if out.is_dir() or not (out.parent.is_dir() and os.access(out.parent, os.W_OK)):
        cause = "it is a folder" if out.is_dir() else f"{out.parent} is not a writable folder"
        raise UsageError(f"Cannot write {out}: {cause}")
