"""Reads a table from a CSV file, as people and spreadsheets save one.

The first block of lines decides the layout. Each block then takes the fast path, in which numpy
parses it whole. If that fails, the slow path reads it cell by cell, and reports any fault.
"""

from __future__ import annotations

import contextlib
import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

import numpy as np

from graphflow_format.ir.dtypes import Array, DType, string
from graphflow_format.ir.shapes import TensorType
from graphtool.tables import cells as table_cells
from graphtool.tables.cells import Row, is_number, is_value
from graphtool.tables.layout import Layout
from graphtool.tables.settings import NO_SEPARATOR, Source
from graphtool.terminal import UsageError, note

_BLOCK_CHARACTERS = 1 << 18
_EXACT_IN_FLOAT64 = 2**53

# These mark a row of totals anywhere. In lower case they are common data, except in a last row.
_TOTALS = frozenset(
    spelled(label) + end
    for label in ("total", "totals", "subtotal", "grand total", "sum", "summe", "gesamt", "totale")
    for spelled in (str.capitalize, str.title, str.upper)
    for end in ("", " ", ":")
)
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average|all)\b\W*(\(.*\))?", re.I)
_SIGN_OF_COLUMNS = re.compile(r"\t|^[-+.\d]+[,;|]|[,;|] ?[-+]?\d*\.?\d+\s*$")
_TERMS_SEEN = 100
_HEADING_ROWS = 8  # a fault further down is not taken for part of a heading


class _Reader:
    """Turns each block of a table's lines into a matrix."""

    def __init__(self, layout: Layout, dtype: DType, lines: list[str]) -> None:
        self.layout, self.source, self.dtype = layout, layout.source, dtype
        self.decimal = self.source.decimal or self._decimal_mark(lines)
        self.unread = sorted({*layout.filled} - {*layout.columns})
        # Files that were joined repeat their header, which would pass for text.
        is_guarded = layout.width > 1 and not self.source.first_line
        self.names = layout.header.cells if layout.header and is_guarded else None
        self.line = layout.first_line - 1  # the last that was read
        self.last_row: Row | None = None
        self.empty_row: Row | None = None  # the first skipped since, if as wide as an example
        self.has_noted = False

    def _rows(self, lines: Iterable[str], before: int) -> Iterator[Row]:
        layout = self.layout
        return table_cells.rows(self.source, lines, before, layout.separator, not layout.is_text)

    def _decimal_mark(self, lines: list[str]) -> str | None:
        separator, text = self.layout.separator, "".join(lines)
        may_be_comma = '"' in text if separator == "," else "," in text
        if self.layout.is_text or not (may_be_comma or separator == ";"):
            return "."
        cells: list[str] = []
        with contextlib.suppress(UsageError):  # the lines may end within a quoted cell
            for row in self._rows(lines, 0):
                cells += row.at(self.layout.columns)
        return table_cells.decimal_mark(cells, separator)

    def _fast_numbers(self, lines: list[str]) -> Array:
        layout = self.layout
        if self.decimal != ".":
            if not self.decimal or layout.separator == "," or any("." in x for x in lines):
                raise ValueError
            lines = [line.replace(",", ".") for line in lines]
        table = np.loadtxt(
            lines,
            delimiter=None if layout.separator == " " else layout.separator,
            comments=None,
            quotechar=None if self.source.quotes is False else '"',
            converters=dict.fromkeys(self.unread, _TOTALS.__contains__),
            ndmin=2,
        )
        limit = np.inf if self.dtype.is_floating else _EXACT_IN_FLOAT64
        if layout.filled != range(table.shape[1]) or np.any(abs(table) >= limit):
            raise ValueError
        if table[:, self.unread].any() and not self.source.totals:
            raise ValueError
        return table

    def _fast_text(self, lines: list[str]) -> Array:
        rows = list(table_cells.split(self.source, lines, self.layout.separator, False))
        has_totals = not _TOTALS.isdisjoint(itertools.chain.from_iterable(rows))
        if has_totals or self.names in rows or not all(map(str.strip, map("".join, rows))):
            raise ValueError
        return np.array(rows, object)

    def _fast_path(self, lines: list[str]) -> Array:
        """Raises ValueError unless each line is a plain row that fills the layout."""
        layout = self.layout
        # In a single column an empty line may be an empty cell, which is worth a note.
        written = lines if layout.width == 1 else list(itertools.filterfalse(str.isspace, lines))
        if self.empty_row or not written or written[-1].isspace():
            raise ValueError
        table = (self._fast_text if layout.is_text else self._fast_numbers)(written)
        if table.shape != (len(written), layout.width) or layout.filled.stop > layout.width:
            raise ValueError
        # This raises if the block ends within a quoted cell.
        last = len(lines) - 1 - lines[::-1].index(written[-1])
        (self.last_row,) = self._rows([lines[last]], self.line + last)
        self.line += len(lines)
        return table[:, layout.columns]

    def read(self, lines: list[str], rest: Iterator[str]) -> Array:
        """Parse a block. Lines are taken from `rest` only to finish a quoted cell."""
        with contextlib.suppress(ValueError, csv.Error, UsageError):
            return self._fast_path(lines)
        table, end = [], self.line + len(lines)
        for row in self._rows(itertools.chain(lines, rest), self.line):
            if row.is_empty:
                if len(row.cells) >= self.layout.width or self.layout.width == 1:
                    self.empty_row = self.empty_row or row
            elif not self._is_skipped_total(row):
                self._note_gap()
                table.append(self._example(row))
                self.last_row = row
            self.line = row.last_line
            if self.line >= end:
                break
        return np.array(table, object).reshape(-1, len(self.layout.columns))

    def _note_gap(self) -> None:
        """An empty row among the examples may be one that lacks all its values."""
        row, self.empty_row = self.empty_row, None
        if row and self.last_row and not self.has_noted:
            note(f"{self.source.path}: empty rows are skipped, the first on line {row.line}")
            self.has_noted = True

    def _is_skipped_total(self, row: Row) -> bool:
        if self.source.totals or _TOTALS.isdisjoint(row.cells):
            return False
        if not any(is_number(cell.strip()) for cell in row.cells):
            return False
        if self.source.totals is None:
            skip, keep = self.source.option("totals=skip"), self.source.option("totals=keep")
            raise self.source.error(
                row.line,
                f"this seems to be a row of totals. If so, add {skip}. If not, add {keep}.",
            )
        return True

    def _example(self, row: Row) -> Sequence[str | float]:
        layout = self.layout
        self._check_width(row)
        if row.cells == self.names:
            keep = self.source.option(f"first-line={layout.first_line}")
            raise self.source.error(
                row.line, f"the header is repeated. Delete it or, if it is data, add {keep}."
            )
        if layout.is_text:
            return [row.cells[x] if x < len(row.cells) else "" for x in layout.columns]
        values = []
        for column, cell in zip(layout.columns, row.at(layout.columns), strict=True):
            try:
                values.append(table_cells.number(self.source, cell, self.decimal))
            except ValueError as error:
                raise self.source.error(row.line, f"{error}.{self._advice(row)}", column) from None
        return values

    def _check_width(self, row: Row) -> None:
        """With a cell too many or too few, others may have moved to the wrong column."""
        layout, source = self.layout, self.source
        if row.last_line > row.line and source.quotes is None and layout.width > 1:
            pieces = layout.separator.join(row.cells).splitlines()
            if all(piece.count(layout.separator) == layout.width - 1 for piece in pieces):
                raise source.error(
                    row.line,
                    f"quotes join this line to line {row.last_line}, though each is a whole row."
                    f" If they are one row, add {source.option('quotes=yes')}. If not, add"
                    f" {source.option('quotes=no')}.",
                )
        if source.ragged:
            return
        beside = [column for column in row.filled if column not in layout.filled]
        if beside and not layout.is_text:
            problem = f"{row.cells[beside[0]]!r} is beside the columns of earlier rows."
            raise source.error(row.line, problem + self._advice(row, is_ragged=True), beside[0])
        if len(row.cells) != layout.width and (self.unread or layout.is_text):
            problem = f"its count of cells is {len(row.cells)}, where others have {layout.width}."
            raise source.error(row.line, problem + self._advice(row, is_ragged=True))

    def _advice(self, row: Row, is_ragged: bool = False) -> str:
        """Suggest the `--table` settings that would accept or skip a faulty row."""
        layout, option = self.layout, self.source.option

        def is_valid(row: Row) -> bool:
            cells = row.at(layout.columns)
            return len(row.cells) == layout.width and (layout.is_text or all(map(is_value, cells)))

        start = next((x.line for x in layout.examples if x.line > row.line and is_valid(x)), None)
        has_no_numbers = not any(
            map(is_number, row.at(layout.columns if layout.header else row.filled))
        )
        advice = []
        is_heading = not layout.header or (has_no_numbers and not self.last_row)
        if start and is_heading and row in layout.examples[:_HEADING_ROWS]:
            advice.append(
                f"If the examples start on line {start}, add {option(f'first-line={start}')}."
            )
        elif self.last_row and not start and (has_no_numbers or not any(row.at(layout.columns))):
            end = self.last_row.last_line
            advice.append(f"If the examples end on line {end}, add {option(f'last-line={end}')}.")
        if is_ragged and self.unread:
            advice.append(f"To count each row's cells from the left, add {option('ragged=yes')}.")
        if is_ragged:
            advice.append(layout.how_separated())
        return "".join(f" {x}" for x in advice)

    def refuse_summary(self, is_sum: bool) -> None:
        """After the last block: raise if the last row looks like a total or a mean."""
        row, source = self.last_row, self.source
        if row is None or source.totals or source.last_line or row == self.layout.examples[0]:
            return
        label = next((x for x in row.at(row.filled[:1]) if _SUMMARY.fullmatch(x)), None)
        if label and any(map(is_number, row.at(row.filled))):
            cause = f"is labelled {label!r}"
        elif is_sum:
            cause = "is the sum of those above"
        else:
            return
        without, whole = (source.option(f"last-line={x}") for x in (row.line - 1, row.last_line))
        raise source.error(
            row.line,
            f"the last row {cause}. If it is no example, add {without}. If it is, add {whole}.",
        )


class _Sums:
    """Tells whether the last of the rows so far is the sum of the others."""

    def __init__(self, width: int) -> None:
        self._last, self._sums = np.zeros((2, width))
        self._first_rows: Array | None = None

    def add(self, block: Array) -> None:
        block = np.asarray(block, float)
        with np.errstate(all="ignore"):
            self._sums = self._sums + self._last + np.ones(len(block) - 1) @ block[:-1]
        self._last = block[-1]
        if self._first_rows is None:
            self._first_rows = abs(block[: min(len(block) - 1, _TERMS_SEEN)])

    @property
    def match(self) -> bool:
        if self._first_rows is None or not np.allclose(self._last, self._sums, rtol=1e-6, atol=0):
            return False
        # By chance, two numbers add up to a third, and labels such as 1 and -1 to another label.
        is_larger = np.all(self._first_rows < abs(self._last), 0)
        return bool(np.any(is_larger & (np.count_nonzero(self._first_rows, 0) > 2)))


class Table:
    """A file, and the columns of it that an input takes."""

    def __init__(self, source: Source, wanted: TensorType, choice: str | None) -> None:
        self._source, self._wanted, self._choice = source, wanted, choice
        self.how_read = ""  # for a message about its shape

    def blocks(self) -> Iterator[Array]:
        """Matrices of some rows each: of numbers or, for strings, of the cells as they are."""
        path = self._source.path
        try:
            with path.open(encoding="utf-8-sig", newline="") as file:
                yield from self._read(file)
        except UnicodeDecodeError:
            raise UsageError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None

    def _settled(self, lines: list[str]) -> Source:
        """For one string per example, the lines of a .txt file are prose, commas and all."""
        source, wanted = self._source, self._wanted
        is_vector = wanted.dtype is string and wanted.rank in (0, 1)
        if (
            not is_vector
            or source.path.suffix.lower() != ".txt"
            or self._choice
            or source.separator
        ):
            return source
        written = [line for line in lines if not line.isspace()]
        # The first may be a header.
        if not all(map(_SIGN_OF_COLUMNS.search, written[1:] or written)):
            return source._replace(separator=NO_SEPARATOR, quotes=bool(source.quotes))
        return source

    def _read(self, file: TextIO) -> Iterator[Array]:
        first, last = self._source.first_line or 0, self._source.last_line
        lines = [*itertools.islice(file, first), *file.readlines(_BLOCK_CHARACTERS)]
        lines += itertools.islice(file, 8)  # a header alone may be as long as a block
        lines = lines[:last]
        is_text = self._wanted.dtype is string
        layout = Layout(self._settled(lines), lines, self._choice, is_text)
        self.how_read = layout.describe()
        lines = lines[layout.first_line - 1 :]
        reader, sums = _Reader(layout, self._wanted.dtype, lines), _Sums(len(layout.columns))
        while lines:
            if len(block := reader.read(lines, file)):
                if not is_text:
                    sums.add(block)
                yield block
            lines = file.readlines(_BLOCK_CHARACTERS)[: last and max(last - reader.line, 0)]
        if not reader.last_row:
            raise UsageError(f"{layout.source.path} has no rows but totals")
        reader.refuse_summary(sums.match)
