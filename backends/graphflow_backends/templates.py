"""Functions from source text, for the few places where a Python loop costs more than the work.

The text holds only numbered names and numbers. Everything else reaches it through `names`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from types import CodeType, FunctionType
from typing import Any

Names = dict[str, object]

_SHORT = 4096


def _compiled(source: str) -> CodeType:
    made: dict[str, Any] = {}
    exec(compile(source, "<graphflow>", "exec"), made)
    code: CodeType = made["run"].__code__
    return code


_remembered = functools.lru_cache(maxsize=256)(_compiled)


def function(parameters: str, lines: Iterable[str], names: dict[str, Any]) -> Callable[..., Any]:
    source = "\n    ".join([f"def run({parameters}):", *lines])
    code = (_remembered if len(source) < _SHORT else _compiled)(source)
    # A copy, because the interpreter specialises code for the globals that it runs with.
    return FunctionType(code.replace(), names)


def numbered(pattern: str, numbers: Iterable[int]) -> str:
    """As in "x0, x1, ", which is a tuple however many there are."""
    return "".join(f"{pattern.format(number)}, " for number in numbers)
