"""The values of `--table`, which settle what a table's content leaves open."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from graphtool.terminal import UsageError

# A Unicode noncharacter. Text does not contain it, so it splits nothing.
NO_SEPARATOR = "\uffff"
# In order of preference when two fit a file: the earlier are less likely to occur inside a cell.
SEPARATORS = {
    "tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " ", "none": NO_SEPARATOR,
}  # fmt: skip
SEPARATOR_NAMES = {mark: name for name, mark in SEPARATORS.items()}

_YES_OR_NO = {"yes": True, "no": False}
_CHOICES: dict[str, Mapping[str, str | bool]] = {
    "separator": SEPARATORS,
    "decimal": {"point": ".", "comma": ","},
    "quotes": _YES_OR_NO,
    "ragged": _YES_OR_NO,
    "totals": {"skip": False, "keep": True},
}
_LINES = ("first-line", "last-line")


class Source(NamedTuple):
    """A table's file and its `--table` settings. A setting that was not given is None."""

    path: Path
    is_only_table: bool = True
    separator: str | None = None
    decimal: str | None = None
    quotes: bool | None = None
    ragged: bool | None = None
    totals: bool | None = None
    first_line: int | None = None
    last_line: int | None = None

    def option(self, setting: str) -> str:
        """The command-line option that applies `setting` to this file, for use in messages."""
        value = setting if self.is_only_table else f"{self.path}:{setting}"
        return f'--table "{value}"' if re.search(r"[^\w./:=-]", value) else f"--table {value}"

    def error(self, line: int, problem: str, column: int | None = None) -> UsageError:
        place = f"line {line}" if column is None else f"line {line}, column {column + 1}"
        return UsageError(f"{self.path}, {place}: {problem}")


def _parsed(key: str, text: str) -> str | int:
    if key in _LINES:
        if not re.fullmatch(r"[1-9]\d{0,17}", text, re.A):
            raise UsageError(f"--table {key} takes a line's number, from 1, not {text!r}")
        return int(text)
    if key not in _CHOICES:
        keys = ", ".join([*_CHOICES, *_LINES])
        raise UsageError(f"--table has no setting {key!r}. It has: {keys}")
    if text not in _CHOICES[key]:
        raise UsageError(f"--table {key} takes one of {', '.join(_CHOICES[key])}, not {text!r}")
    return _CHOICES[key][text]


def sources(paths: Collection[Path], options: Sequence[str]) -> dict[Path, Source]:
    """Each option is KEY=VALUE, after FILE: unless there is only one table."""
    settings: dict[str, dict[str, str | int]] = {os.path.abspath(path): {} for path in paths}
    for option in options:
        file, _, setting = option.rpartition(":")
        key, _, text = setting.partition("=")
        value = _parsed(key, text)
        named = [os.path.abspath(os.path.expanduser(file))] if file else [*settings]
        if len(named) > 1:
            raise UsageError(f"There are several tables. Name one, as in --table FILE:{setting}")
        if not named or named[0] not in settings:
            raise UsageError(f"--table {option} is for a table that no --input reads")
        if settings[named[0]].setdefault(key.replace("-", "_"), value) != value:
            raise UsageError(f"--table {key} is given twice for one table")
    fields = {
        x: Source(x, len(settings) == 1)._asdict() | settings[os.path.abspath(x)] for x in paths
    }
    return {path: Source._make(named.values()) for path, named in fields.items()}
