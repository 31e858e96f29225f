"""Reads a table of numbers from a CSV file, as people and spreadsheets save one.

The first block of lines settles the layout. numpy then parses each block, and one that it refuses
is read cell by cell, which either copes or says what is wrong where.
"""

from __future__ import annotations

import contextlib
import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from graphflow_format.dtypes import Array, DType, string
from graphtool.terminal import UsageError

_NUMBER = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf|infinity|nan)", re.I | re.A)
_INTEGER = re.compile(r"[+-]?\d+", re.A)
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+(?:e[+-]?\d+)?", re.I | re.A)
# 1,234 and 1.234 are each a whole number in some countries and a fraction in others.
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.A)
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|Err:\d+")
_TRUTHS = {"true": 1, "false": 0}
_MISSING = {"na", "n/a", "#n/a", "null", "none", "?", "-"}

_BLOCK_CHARACTERS = 1 << 18
_BLOCK_ROWS_OF_TEXT = 4096
_EXACT_IN_FLOAT64 = 2**53


class _Row(NamedTuple):
    line: int
    cells: list[str]


def _rows(
    path: Path, lines: Iterable[str], before: int, separator: str, trim: bool = True
) -> Iterator[_Row]:
    """Those that are not empty, of lines that have `before` others above them."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=trim, strict=True)
    try:
        for cells in reader:
            row = _Row(before + reader.line_num, [c.strip() for c in cells] if trim else cells)
            if any(row.cells):
                yield row
    except csv.Error as error:
        raise UsageError(f"{path}, line {before + reader.line_num}: {error}") from None


def _separator(lines: list[str]) -> str:
    """That of the last line of data: a title or header may hold any character."""
    last = next((line.strip(" \r\n") for line in reversed(lines) if re.search(r"\w", line)), "")
    unquoted = re.sub(r'"[^"]*"', "", last)
    return next((mark for mark in ";\t|," if mark in unquoted), " " if " " in unquoted else ",")


def _is_value(cell: str) -> bool:
    word = cell.lower()
    return bool(
        word in _TRUTHS
        or word in _MISSING
        or _SPREADSHEET_ERROR.fullmatch(cell)
        or re.fullmatch(r"[\W\d]*\d[\W\d]*", cell)
        or _NUMBER.fullmatch(cell)
    )


def _counts_columns(cells: Sequence[str]) -> bool:
    """Whether these are the names that pandas gives to columns that have none."""
    return bool(cells) and all(cell == str(column) for column, cell in enumerate(cells))


def _is_heading(cells: list[str], separator: str) -> bool:
    if cells[0].startswith("# ") or (not cells[0] and _counts_columns(cells[1:])):
        return True
    # Under spaces, the words of a title such as "Batch 2" are cells of their own.
    return not any(map(_is_value, cells[:1] if separator == " " else cells))


def _chosen_columns(path: Path, choice: str, header: list[str], width: int) -> list[int]:
    """`choice` lists names from the header, and numbers or ranges that count from 1."""
    names = [name.strip().lstrip("# ") for name in header] if len(header) >= width else []
    columns: list[int] = []
    for item in map(str.strip, choice.split(",")):
        span = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", item, re.A)
        if span and 1 <= int(span[1]) <= int(span[2] or span[1]) <= width:
            columns += range(int(span[1]) - 1, int(span[2] or span[1]))
        elif not span and names[:width].count(item) == 1:
            columns.append(names.index(item))
        else:
            named = f", named {', '.join(names[:20])}" if names else ""
            raise UsageError(f"{path} has no single column {item!r}. It has {width}{named}")
    return columns


class _Layout:
    """Where the numbers are: below any title or header, and between any empty columns."""

    def __init__(self, path: Path, lines: list[str], choice: str | None) -> None:
        self.path, self.separator = path, _separator(lines)
        rows = list(_rows(path, lines, 0, self.separator))
        headings = list(itertools.takewhile(lambda x: _is_heading(x.cells, self.separator), rows))
        data = rows[len(headings) :]
        if not data:
            raise UsageError(f"{path} has no rows of numbers")
        self.heading_lines, header = headings[-1] if headings else (0, [])
        if not headings:
            self._refuse_numbered_header(data)

        filled = {column for row in data for column, cell in enumerate(row.cells) if cell}
        start, stop = min(filled), max(filled) + 1
        named = [column for column, name in enumerate(header) if name]
        if named and len(header) >= stop and self.separator != " ":
            start, stop = min(start, named[0]), max(stop, named[-1] + 1)
        self.filled = range(start, stop)
        if choice:
            self.columns = _chosen_columns(path, choice, header[header[:1] == ["#"] :], stop)
        else:
            # pandas and R write the labels of the rows first, in a column with no name.
            labelled = start == 0 and stop > 1 and named == [*range(1, stop)]
            self.columns = [*self.filled[labelled:]]
        # The decimal mark is a comma only if some cell leaves no doubt of it.
        self.comma = any(
            _DECIMAL_COMMA.fullmatch(cell) and not _GROUPED.fullmatch(cell)
            for row in data
            for column, cell in enumerate(row.cells)
            if "," in cell and column in self.columns
        )

    def _refuse_numbered_header(self, data: list[_Row]) -> None:
        first, *rest = data
        fractions = rest and all("." in cell for row in rest for cell in row.cells)
        if fractions and _counts_columns(first.cells):
            raise UsageError(
                f"{self.path}, line {first.line}: this may be a header of column numbers. If so,"
                " delete it. If it is data, write its 0 as 0.0."
            )

    def _number(self, cell: str) -> Any:
        if cell.lower() in _TRUTHS:
            return _TRUTHS[cell.lower()]
        text = cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")
        if ("." if self.comma else ",") in cell and _NUMBER.fullmatch(re.sub("[.]", "", text)):
            raise ValueError(
                f"{cell!r} is ambiguous. Write it with a decimal point and no grouping"
            )
        if not _NUMBER.fullmatch(text) or ("." if self.comma else ",") in cell:
            raise ValueError(f"{cell!r} is not a number" if cell else "the cell is empty")
        return int(text) if _INTEGER.fullmatch(text) else float(text)

    def _by_cell(self, lines: list[str], before: int) -> Array:
        table, stop = [], self.filled.stop
        for line, cells in _rows(self.path, lines, before, self.separator):
            cells.extend([""] * (stop - len(cells)))
            values = []
            try:
                for column in (*range(self.filled.start), *range(stop, len(cells))):
                    if cells[column]:
                        raise ValueError(f"{cells[column]!r} is beside the columns of earlier rows")
                for column in self.columns:
                    values.append(self._number(cells[column]))
            except ValueError as error:
                raise UsageError(
                    f"{self.path}, line {line}, column {column + 1}: {error}"
                ) from None
            table.append(values)
        return np.array(table, object).reshape(-1, len(self.columns))

    def _at_once(self, lines: list[str]) -> Array:
        """Raises ValueError unless the lines fill the layout, and its columns are plain numbers."""
        if self.comma:
            if self.separator == "," or any("." in line for line in lines):
                raise ValueError
            lines = [line.replace(",", ".") for line in lines]
        table = np.loadtxt(
            lines,
            delimiter=None if self.separator == " " else self.separator,
            comments=None,
            quotechar='"',
            converters=dict.fromkeys({*self.filled} - {*self.columns}, len),  # of any text
            ndmin=2,
        )
        if self.filled != range(table.shape[1]):
            raise ValueError
        return table[:, self.columns]

    def read(self, lines: list[str], before: int, dtype: DType) -> Array:
        if not all(map(str.isspace, lines)):
            with contextlib.suppress(ValueError):
                table = self._at_once(lines)
                if dtype.is_floating or np.all(abs(table) < _EXACT_IN_FLOAT64):
                    return table
        return self._by_cell(lines, before)


def _numbers(path: Path, file: TextIO, dtype: DType, choice: str | None) -> Iterator[Array]:
    lines = file.readlines(_BLOCK_CHARACTERS)
    lines += itertools.islice(file, 8)  # a header alone may be as long as a block
    layout = _Layout(path, lines, choice)
    before = layout.heading_lines
    lines = lines[before:]
    while lines:
        if len(table := layout.read(lines, before, dtype)):
            yield table
        before += len(lines)
        lines = file.readlines(_BLOCK_CHARACTERS)


def _texts(path: Path, file: TextIO, choice: str | None) -> Iterator[Array]:
    """Text cannot be told from a header, so there is one only if a column is chosen by name."""
    rows = _rows(path, file, 0, ",", trim=False)
    if (first := next(rows, None)) is None:
        raise UsageError(f"{path} has no rows of text")
    width = len(first.cells)
    columns = _chosen_columns(path, choice or f"1-{width}", first.cells, width)
    if not (choice and re.search(r"[^\d ,-]", choice)):
        rows = itertools.chain([first], rows)
    block = list(itertools.islice(rows, _BLOCK_ROWS_OF_TEXT))
    if not block:
        raise UsageError(f"{path} has no rows below its header")
    while block:
        for line, cells in block:
            if len(cells) != width:
                raise UsageError(
                    f"{path}, line {line}: {len(cells)} cells, where others have {width}"
                )
        yield np.array([row.cells for row in block], object)[:, columns]
        block = list(itertools.islice(rows, _BLOCK_ROWS_OF_TEXT))


def read_table(path: Path, dtype: DType, choice: str | None = None) -> Iterator[Array]:
    """Matrices of some rows each: of numbers or, for strings, of each cell between the commas."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            if dtype is string:
                yield from _texts(path, file, choice)
            else:
                yield from _numbers(path, file, dtype, choice)
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None
