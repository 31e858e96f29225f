"""Splits the lines of a table into rows, and reads the numbers in their cells."""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from graphtool.tables.settings import SEPARATOR_NAMES, Source

if TYPE_CHECKING:
    from _csv import Reader

_NUMBER = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf|infinity|nan)", re.I | re.A)
_INTEGER = re.compile(r"([+-]?\d{1,300})(?:\.0*)?", re.A)
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+(?:e[+-]?\d+)?", re.I | re.A)
# 1,234 and 1.234 are each a whole number in some countries and a fraction in others.
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.A)
_GROUP_MARK = re.compile(r"[.,'\s\N{RIGHT SINGLE QUOTATION MARK}]")
_GROUPED = re.compile(rf"[+-]?[1-9]\d{{0,2}}({_GROUP_MARK.pattern})\d{{3}}(?:\1\d{{3}})*")
_GROUPED_FRACTION = re.compile(rf"{_GROUPED.pattern}(?!\1)[.,]\d+")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|Err:\d+")
_TRUTHS = {"true": 1, "false": 0}
_MISSING = {"na", "n/a", "#n/a", "<na>", "null", "\\n", "none", "missing", "?", "-", "--", "."}
_LONGEST_CELL = 2**31 - 1


class Row(NamedTuple):
    line: int
    last_line: int  # a quoted cell may hold line breaks
    cells: list[str]
    is_empty: bool  # not so for `""`, which is how a lone empty cell is written

    def at(self, columns: Iterable[int]) -> list[str]:
        return [self.cells[x].strip() if x < len(self.cells) else "" for x in columns]

    @property
    def filled(self) -> list[int]:
        return [column for column, cell in enumerate(self.cells) if cell.strip()]


def split(source: Source, lines: Iterable[str], separator: str, skip_spaces: bool) -> Reader:
    """A reader of each row's cells. It does not read ahead in `lines`."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    csv.field_size_limit(_LONGEST_CELL)
    return csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_NONE if source.quotes is False else csv.QUOTE_MINIMAL,
        skipinitialspace=skip_spaces or separator == " ",
        strict=True,
    )


def rows(
    source: Source, lines: Iterable[str], before: int, separator: str, skip_spaces: bool
) -> Iterator[Row]:
    """The rows in `lines`, which start after line number `before` of the file."""
    latest = ""
    reader = split(source, (latest := x for x in lines), separator, skip_spaces)
    line = before + 1
    try:
        for cells in reader:
            is_empty = not "".join(cells).strip() and not (len(cells) == 1 and '"' in latest)
            yield Row(line, before + reader.line_num, cells, is_empty)
            line = before + reader.line_num + 1
    except csv.Error:
        raise source.error(
            line,
            f"a quote opens a cell and does not close it. If quotes are plain text here, add"
            f" {source.option('quotes=no')}. The separator is taken to be"
            f" {SEPARATOR_NAMES[separator]}.",
        ) from None


def is_value(cell: str) -> bool:
    """Whether a trimmed cell is a number or a stand-in for one, such as NA, and so not a name."""
    word = cell.lower()
    return bool(
        _NUMBER.fullmatch(cell.replace(",", "."))
        or word in _TRUTHS
        or word in _MISSING
        or _SPREADSHEET_ERROR.fullmatch(cell)
        or re.fullmatch(r"[^\w]*+\d[\W\d]*", cell)
    )


def is_number(cell: str) -> bool:
    """Whether a trimmed cell is a number, with either decimal mark."""
    return bool(
        _NUMBER.fullmatch(cell)
        or _DECIMAL_COMMA.fullmatch(cell)
        or _GROUPED_FRACTION.fullmatch(cell)
    )


def decimal_mark(cells: list[str], separator: str) -> str | None:
    """A comma only if some cell leaves no doubt of it, and None if a point may group thousands."""
    if any(
        "," in x and _DECIMAL_COMMA.fullmatch(x) and not _EITHER_WAY.fullmatch(x) for x in cells
    ):
        return ","
    pointed = [x for x in cells if "." in x]
    # Spreadsheets write semicolons in the countries where 1.234 is a whole number.
    return (
        None if separator == ";" and pointed and all(map(_EITHER_WAY.fullmatch, pointed)) else "."
    )


def number(source: Source, cell: str, decimal: str | None) -> int | float:
    """Raises ValueError. Thousands may be grouped only if the user has named the decimal mark."""
    if cell.lower() in _TRUTHS:
        return _TRUTHS[cell.lower()]
    text = cell.replace("\N{MINUS SIGN}", "-")
    whole, mark, fraction = text.partition(decimal) if decimal else (text, "", "")
    if source.decimal and _GROUPED.fullmatch(whole):
        whole = _GROUP_MARK.sub("", whole)
    text = f"{whole}.{fraction}" if mark else whole
    if "." in whole or not _NUMBER.fullmatch(text):
        raise ValueError(_why_no_number(source, cell))
    if integer := _INTEGER.fullmatch(text):
        return int(integer[1])
    if math.isinf(value := float(text)) and "inf" not in text.lower():
        raise ValueError(f"{cell!r} is too large for any dtype")
    return value


def _why_no_number(source: Source, cell: str) -> str:
    if not cell:
        return "the cell is empty"
    if source.decimal or not _NUMBER.fullmatch(_GROUP_MARK.sub("", cell)):
        return f"{cell!r} is not a number"
    point, comma = source.option("decimal=point"), source.option("decimal=comma")
    return f"{cell!r} is ambiguous. Add {point} if numbers are like 1,234.5, or {comma} for 1.234,5"
