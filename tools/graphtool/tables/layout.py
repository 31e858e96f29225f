"""Works out from a table's first lines how they are separated, and where its examples are.

A row is skipped only if it cannot be an example. One that could be a header or data is an error.
"""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from graphtool.tables.cells import Row, is_number, is_value, rows
from graphtool.tables.settings import SEPARATOR_NAMES, SEPARATORS, Source
from graphtool.terminal import UsageError

_SPAN = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?", re.A)
_YEAR = re.compile(r"(?:19|20)\d\d", re.A)
_SAMPLE_ROWS = 100
_CELLS_TRIED = 32  # of each row


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().lstrip("# ").casefold()


def _is_comment(row: Row) -> bool:
    return (row.cells[0].strip() + " ").startswith(("# ", "##"))


def _has_value(row: Row) -> bool:
    return any(is_value(cell.strip()) for cell in row.cells)


def _usual_width(sample: Sequence[Row]) -> int:
    return Counter(len(row.cells) for row in sample).most_common(1)[0][0] if sample else 0


def _row_naming(names: Sequence[str], sample: Sequence[Row]) -> Row | None:
    wanted = {*map(_folded, names)}
    return next((x for x in sample if wanted and wanted <= {*map(_folded, x.cells)}), None)


def _counts_from_zero(cells: Sequence[str]) -> bool:
    """Whether these are the names that pandas gives to columns that have none."""
    return bool(cells) and all(cell == str(column) for column, cell in enumerate(cells))


def _steps_evenly(cells: Sequence[str]) -> bool:
    try:
        numbers = [float(cell.replace(",", ".")) for cell in cells]
    except ValueError:
        return False
    steps = {f"{b - a:.6g}" for a, b in itertools.pairwise(numbers)}
    return len(steps) == 1 and steps != {"0"}


class _Fit(NamedTuple):
    """How well a separator suits a file. The greater is the better."""

    has_names: bool
    even_rows: int
    is_visible: bool
    numbers: int


class Layout:
    """A table's separator and header, and the `columns` to read from `first_line` on.

    `filled` is the range of columns that are not empty.
    """

    def __init__(self, source: Source, lines: list[str], choice: str | None, is_text: bool) -> None:
        self.source, self.is_text, self._lines = source, is_text, lines
        self._items = [item.strip() for item in choice.split(",")] if choice else []
        names = [item for item in self._items if not _SPAN.fullmatch(item)]
        # Excel's way to name a file's separator.
        declared = re.fullmatch(r"sep=([\t;|,])\s*", lines[0]) if lines else None
        self._top = 1 if declared else 0
        self.separator = source.separator or (declared[1] if declared else self._detect(names))

        self.sample = self._sample(self.separator, strict=True)
        body = self._body(self.sample)
        if not body:
            raise UsageError(f"{source.path} has no rows of {'text' if is_text else 'numbers'}")
        self.width = _usual_width(body)
        names += [x for x in self._items if x.isdecimal() and int(x) > self.width]
        above = [row for row in self.sample if row.line < (source.first_line or 0)]
        header = _row_naming(names, above if source.first_line else self.sample)
        if header and not source.first_line:
            body = [row for row in body if row.line > header.line] or body
            self.width = _usual_width(body)
        filled = {x for row in body if len(row.cells) == self.width for x in row.filled} or {0}
        self.filled = range(min(filled), max(filled) + 1)
        header = header or self._find_header(above, names)
        self.columns = self._choose_columns(header)

        self.header = header
        self.first_line = source.first_line or self._first_line(header)
        self.examples = [row for row in self.sample if row.line >= self.first_line]
        if not self.examples:
            raise UsageError(f"{source.path} has no rows below its header")
        if not source.first_line:
            self._refuse_doubtful_start(header)

    def _sample(self, separator: str, strict: bool = False) -> list[Row]:
        """The first rows that are not empty. The lines may end within a quoted cell."""
        found: list[Row] = []
        below = 0
        try:
            lines = self._lines[self._top :]
            for row in rows(self.source, lines, self._top, separator, not self.is_text):
                if row.is_empty:
                    continue
                found.append(row)
                if row.line >= (self.source.first_line or 0):
                    below += 1
                if below == _SAMPLE_ROWS:
                    break
        except UsageError:
            if strict and len(found) < 2:
                raise
        return found

    def _body(self, sample: list[Row]) -> list[Row]:
        """The rows that may be examples."""
        body = [row for row in sample if row.line >= (self.source.first_line or 0)]
        if self.is_text:
            return body
        body = list(filter(_has_value, body))
        return list(itertools.filterfalse(_is_comment, body)) or body

    def _fit(self, separator: str, names: list[str]) -> _Fit:
        sample = self._sample(separator)
        header = _row_naming(names, sample)
        body = [row for row in self._body(sample) if not header or row.line >= header.line]
        width = _usual_width(body)
        even = [row.at(range(_CELLS_TRIED)) for row in body if len(row.cells) == width]
        numbers = [sum(map(is_number, cells)) for cells in even]
        if self.is_text:
            splits = width > 1 and 2 * len(even) > len(body)
            count = (sum(map(bool, numbers)) if separator == " " else len(even)) if splits else 0
        else:
            count = sum(map(bool, numbers)) if width > 1 or separator == "," else 0
        return _Fit(bool(header and width > 1), count, separator != " ", sum(numbers))

    def _detect(self, names: list[str]) -> str:
        start = "".join(self._lines[: _SAMPLE_ROWS + (self.source.first_line or 0)])
        usual = "\t" if self.source.path.suffix.lower() == ".tsv" else ","
        if usual == "\t" and usual in start:
            return usual
        # Spaces are between the words of most text.
        unlikely = " " if self.is_text and not self._items else ""
        marks = [x for x in SEPARATORS.values() if x == "," or (x in start and x != unlikely)]
        fits = {mark: self._fit(mark, names) for mark in marks}
        top = max(fits.values())
        best = [mark for mark, fit in fits.items() if fit == top]
        if not top.even_rows or (usual == "\t" and not (top.has_names or top.numbers)):
            return usual
        if self.is_text and len(best) > 1:
            options = (self.source.option(f"separator={SEPARATOR_NAMES[x]}") for x in best)
            raise UsageError(
                f"{self.source.path} has two separators that fit. Add {' or '.join(options)}."
            )
        return best[0]

    def _names_in(self, header: Row) -> list[str]:
        """numpy writes "# " before the names, which under spaces is a cell of its own."""
        cells = [cell.strip() for cell in header.cells]
        return cells[1:] if self.separator == " " and cells[0] == "#" else cells

    def _choose_columns(self, header: Row | None) -> list[int]:
        names = self._names_in(header) if header else []
        named = [column for column, name in enumerate(names) if name]
        if header and len(names) < self.filled.stop:
            raise self._too_few_names(header)
        if named:
            self.filled = range(min(self.filled[0], named[0]), max(self.filled[-1], named[-1]) + 1)
        if not self._items:
            # pandas and R write the labels of the rows first, in a column with no name.
            is_labelled = bool(named) and named == [*self.filled[1:]] and not self.filled.start
            if self.is_text:
                return [*range(self.width)]
            return [*(self.filled[1:] if is_labelled else self.filled)]
        return [column for item in self._items for column in self._columns_for(item, names)]

    def _columns_for(self, item: str, names: list[str]) -> Sequence[int]:
        """`item` is a name from the header, or a number or range that counts from 1."""
        count = max(self.filled.stop, self.width if self.is_text else 0)
        span = _SPAN.fullmatch(item)
        if span and 1 <= int(span[1]) <= int(span[2] or span[1]) <= count:
            return range(int(span[1]) - 1, int(span[2] or span[1]))
        for spelled in (str, _folded):
            found = [x for x, name in enumerate(names) if name and spelled(name) == spelled(item)]
            if len(found) == 1:
                return found
        named = f", named {', '.join(names[:20])}" if names else ""
        raise UsageError(
            f"{self.source.path} has no single column {item!r}. It has {count}{named}."
            f" {self.how_separated()}"
        )

    def how_separated(self) -> str:
        name, option = SEPARATOR_NAMES[self.separator], self.source.option("separator=NAME")
        return f"Its separator is taken to be {name}; {option} sets one of {', '.join(SEPARATORS)}."

    def describe(self) -> str:
        path = self.source.path
        return (
            f"{path} was read from line {self.first_line}. {path}:1 would take only its first"
            f" column. {self.how_separated()}"
        )

    def _too_few_names(self, header: Row) -> UsageError:
        return self.source.error(
            header.line,
            f"{len(header.cells)} names are above {self.filled.stop} columns. If the rows are"
            f" right, add {self.source.option(f'first-line={header.last_line + 1}')} and choose"
            f" columns by number. {self.how_separated()}",
        )

    def _may_be_example(self, row: Row, columns: Sequence[int]) -> bool:
        if len(row.cells) < self.filled.stop:
            return False
        is_full = len(row.cells) == self.width and 2 * len(row.filled) > self.width
        if _is_comment(row) and (0 in columns or not is_full):
            return False
        if not row.cells[0] and _counts_from_zero(row.cells[1:]) and not self.filled.start:
            return False
        cells = row.at(columns)
        values = list(filter(is_value, cells))
        # Among names, a word such as Na is one too.
        has_values = 2 * len(values) >= len(cells) or not all(map(str.isalpha, values))
        return has_values or all(cell[:1].isdigit() for cell in cells)

    def _find_header(self, above: list[Row], names: list[str]) -> Row | None:
        """Text cannot be told from a header, so it has one only if a column is chosen by name."""
        if names:  # no row has them all, so this serves only to list those that there are
            return next((x for x in self.sample if len(x.cells) >= self.filled.stop), None)
        if self.is_text:
            return None
        columns = self._choose_columns(None)
        if not self.source.first_line:
            above = [
                *itertools.takewhile(lambda x: not self._may_be_example(x, columns), self.sample)
            ]
        header, above = None, [row for row in above if row.filled]
        for before, row in zip([None, *above], above, strict=False):
            cells = self._names_in(row)
            fits = len(cells) == self.width or (
                self.separator != " " and len(cells) >= self.filled.stop
            )
            if fits and all(cells[x] for x in columns if x or len(columns) == 1):
                # Right below a header, a row of words may be an example that lacks its numbers.
                follows = before and before.last_line + 1 == row.line
                if header and follows and not _is_comment(header):
                    break
                header = row
        return header

    def _is_title(self, row: Row) -> bool:
        if self.is_text or self._may_be_example(row, self.columns):
            return False
        unlike_data = len(row.cells) < self.filled.stop or any(row.at(self.columns))
        return _is_comment(row) or (unlike_data and not _has_value(row))

    def _first_line(self, header: Row | None) -> int:
        heading = [row for row in self.sample if header and row.line <= header.line]
        rest = self.sample[len(heading) :]
        heading += itertools.takewhile(
            lambda row: self._is_title(row) and (not header or _is_comment(row)), rest
        )
        return heading[-1].last_line + 1 if heading else self._top + 1

    def _refuse_doubtful_start(self, header: Row | None) -> None:
        first, *rest = self.examples
        for row in self.sample[: -len(self.examples)]:
            is_whole = self._may_be_example(row, self.columns) and all(
                map(is_value, row.at(self.columns))
            )
            is_numbers = len(row.filled) > 1 and all(map(is_number, row.at(row.filled)))
            if header and row.line < header.line and (is_whole or is_numbers):
                raise self.source.error(
                    row.line,
                    "this may be an example, but is above the header. If it is none, add"
                    f" {self.source.option(f'first-line={first.line}')}.",
                )
            is_next = not header and row.last_line + 1 == first.line and not _is_comment(row)
            if is_next and self.separator != " " and 1 < len(row.cells) < self.filled.stop:
                raise self._too_few_names(row)
        if not rest:
            return
        worded = self._worded_header()
        last, kind = worded or (first, None if header else self._numbered_header(first, rest))
        if kind:
            below = self.source.option(f"first-line={last.last_line + 1}")
            whole = self.source.option(f"first-line={first.line}")
            raise self.source.error(
                last.line, f"this may be {kind}. If so, add {below}. If it is data, add {whole}."
            )

    def _worded_header(self) -> tuple[Row, str] | None:
        """In a table of text, the first row that has a word above a column of numbers."""
        lower = self.examples[max(len(self.examples) // 2, 1) :]
        for column in range(self.width) if self.is_text else ():
            cells = [cell for row in lower for cell in row.at([column]) if cell]
            if any(map(is_number, cells)) and all(map(is_value, cells)):
                for row in self.examples:
                    (cell,) = row.at([column])
                    if is_number(cell) or (is_value(cell) and any(row.at(self.columns))):
                        break
                    if cell:
                        return row, "a header, as it has a word above numbers"
        return None

    def _numbered_header(self, first: Row, rest: list[Row]) -> str | None:
        """Why a first row of numbers may be a header, or None if it is like the others."""
        cells = first.at(range(len(first.cells)))
        if not (self.is_text or all(map(is_number, first.at(self.columns)))):
            return None  # reading it will say which cell is wrong
        if len(cells) > 1 and _counts_from_zero(cells if cells[0] else cells[1:]):
            return "a header of column numbers"
        tried = sorted({*first.filled} & {*range(_CELLS_TRIED), *self.columns[:_CELLS_TRIED]})
        numeric = [x for x in tried if all(is_value(*row.at([x])) for row in rest)]
        if len(rest) > 1 and not all(map(is_value, first.at(numeric))):
            return "a header, as it has a word above numbers"
        for columns in (numeric, [x for x in numeric if x in self.columns]):
            names, below = first.at(columns), [row.at(columns) for row in rest]
            if _counts_from_zero(names) and (len(names) > 1 or all("." in x for (x,) in below)):
                return "a header of column numbers"
            are_years = names and all(map(_YEAR.fullmatch, names))
            if are_years and not any(map(_YEAR.fullmatch, below[0])):
                return "a header of years"
            if len(names) > 2 and _steps_evenly(names) and not _steps_evenly(below[0]):
                return "a header, as its numbers step evenly"
        return None
