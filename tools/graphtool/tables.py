"""Reads a table of numbers from a CSV file, as people and spreadsheets save one."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from graphflow_format.dtypes import Array, DType, string
from graphtool.terminal import UsageError

_NUMBER = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf|infinity|nan)", re.I | re.A)
_INTEGER = re.compile(r"[+-]?\d+", re.A)
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+(?:e[+-]?\d+)?", re.I | re.A)
# 1,234 and 1.234 are each a whole number in some countries and a fraction in others.
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.A)
_TRUTHS = {"true": 1, "false": 0}
_MISSING = {"na", "n/a", "#n/a", "null", "none", "?", "-"}


class _Row(NamedTuple):
    line: int
    cells: list[str]


def _lines(path: Path) -> list[str]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return file.readlines()
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None


def _separator(lines: list[str]) -> str:
    """That of the last line of data: a title or header may hold any character."""
    last = next((line.strip(" \r\n") for line in reversed(lines) if re.search(r"\w", line)), "")
    unquoted = re.sub(r'"[^"]*"', "", last)
    return next((mark for mark in ";\t|," if mark in unquoted), " " if " " in unquoted else ",")


def _rows(path: Path, lines: list[str], separator: str, trim: bool) -> list[_Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=trim, strict=True)
    try:
        rows = [
            _Row(reader.line_num, [c.strip() for c in cells] if trim else cells) for cells in reader
        ]
    except csv.Error as error:
        raise UsageError(f"{path}, line {reader.line_num}: {error}") from None
    return [row for row in rows if any(row.cells)]


def _is_value(cell: str) -> bool:
    word = cell.lower()
    return bool(
        word in _TRUTHS
        or word in _MISSING
        or re.fullmatch(r"[\W\d]*\d[\W\d]*", cell)
        or _NUMBER.fullmatch(cell)
    )


def _data_rows(rows: list[_Row], separator: str) -> list[_Row]:
    """Without a title or header above, empty columns beside, or pandas' column of row numbers."""

    def is_heading(row: _Row) -> bool:
        # Under spaces, the words of a title such as "Batch 2" are cells of their own.
        return not any(map(_is_value, row.cells[:1] if separator == " " else row.cells))

    first = next((index for index, row in enumerate(rows) if not is_heading(row)), len(rows))
    data = rows[first:]
    filled = {column for row in data for column, cell in enumerate(row.cells) if cell}
    start, stop = min(filled, default=0), max(filled, default=0) + 1
    header = rows[first - 1].cells if first else []
    numbered = all(row.cells[0] == str(index) for index, row in enumerate(data))
    if len(header) > 1 and not header[0] and numbered:
        start = 1
    if named := [column for column, name in enumerate(header) if name and len(header) >= stop]:
        start, stop = min(start, named[0]), max(stop, named[-1] + 1)
    return [_Row(row.line, (row.cells + [""] * stop)[start:stop]) for row in data]


def _number_reader(rows: list[_Row]) -> Callable[[str], Any]:
    """Reads one cell. The decimal mark is a comma only if some cell leaves no doubt of it."""
    cells = [cell for row in rows for cell in row.cells]
    comma = any(
        _DECIMAL_COMMA.fullmatch(c) and not _GROUPED.fullmatch(c) for c in cells if "," in c
    )

    def read(cell: str) -> Any:
        if cell.lower() in _TRUTHS:
            return _TRUTHS[cell.lower()]
        if (comma and "." in cell) or (not comma and "," in cell):
            raise ValueError(
                f"{cell!r} is ambiguous. Write it with a decimal point and no grouping"
            )
        text = cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")
        if not _NUMBER.fullmatch(text):
            raise ValueError(f"{cell!r} is not a number" if cell else "the cell is empty")
        return int(text) if _INTEGER.fullmatch(text) else float(text)

    return read


def read_table(path: Path, dtype: DType) -> Array:
    """A matrix of Python numbers, or for strings, of every cell as it is between the commas."""
    lines = _lines(path)
    read: Callable[[str], Any] = str
    if dtype is string:
        rows = _rows(path, lines, ",", trim=False)
    else:
        separator = _separator(lines)
        rows = _data_rows(_rows(path, lines, separator, trim=True), separator)
        read = _number_reader(rows)
    if not rows:
        raise UsageError(f"{path} has no rows of {'text' if dtype is string else 'numbers'}")
    table = np.empty((len(rows), len(rows[0].cells)), object)
    for values, (line, cells) in zip(table, rows, strict=True):
        if len(cells) != len(values):
            raise UsageError(
                f"{path}, line {line}: {len(cells)} cells, where others have {len(values)}"
            )
        for column, cell in enumerate(cells):
            try:
                values[column] = read(cell)
            except ValueError as error:
                raise UsageError(f"{path}, line {line}, column {column + 1}: {error}") from None
    return table
