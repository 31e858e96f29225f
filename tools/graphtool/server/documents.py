"""A request's body as Python's values, with its large blocks of numbers as arrays.

A picture is 150,000 numbers. Making an object of each would take longer than most models do.
"""

from __future__ import annotations

import codecs
import contextlib
import itertools
import json
import math
import operator
import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import orjson
import simdjson

from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.shapes import MAX_RANK
from graphtool.server.faults import TooLargeError, invalid

Json: TypeAlias = "bool | int | float | str | Array | list[Json] | dict[str, Json] | None"

# Of the brackets and commas in a body that has to become an object for each of its values.
MOST_MARKS = 1 << 22
_SMALL_BYTES = 1 << 12
_FEWEST_IN_A_BLOCK, _MOST_OUTSIDE_BLOCKS = 32, 1 << 12
_ALL_BUT_MARKS = bytes(set(range(256)) - set(b"[],"))
# Other spellings of what Python's parser knows as NaN and Infinity, and the strings to pass over.
_SPELLINGS = {b"Nan": b"NaN", b"Inf": b"Infinity"}
_SPELLING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|Nan|Inf\b', re.DOTALL)


class _Irregular(Exception):
    """The document is not just a few values and rectangular blocks of numbers."""


def _marks(text: bytes) -> bytes:
    return text.translate(None, _ALL_BUT_MARKS)


def _block_marks(shape: Sequence[int]) -> bytes:
    marks = b""
    for size in reversed(shape):
        marks = b"[%b%b]" % ((marks + b",") * (size - 1), marks)
    return marks


def _expected_marks(value: Json) -> bytes:
    if isinstance(value, np.ndarray):
        return _block_marks(value.shape)
    if isinstance(value, list):
        return b"[%b]" % b",".join(map(_expected_marks, value))
    if isinstance(value, dict):
        return b",".join(_expected_marks(key) + _expected_marks(x) for key, x in value.items())
    return _marks(value.encode()) if isinstance(value, str) else b""


def _numbers(block: simdjson.Array) -> Array:
    try:
        return np.frombuffer(block.as_buffer(of_type="i"), np.int64)
    except TypeError:
        return np.frombuffer(block.as_buffer(of_type="d"), np.float64)


class _Unboxer:
    """Takes a block's shape from its first elements. Only the marks show if the rest has it too."""

    def __init__(self, marks: int) -> None:
        self._marks, self._values = marks, 0

    def _block(self, array: simdjson.Array) -> Array | None:
        shape: list[int] = []
        first: object = array
        while isinstance(first, simdjson.Array) and len(first) and len(shape) < MAX_RANK:
            shape.append(len(first))
            first = first[0]
        if type(first) not in (int, float) or math.prod(shape) < _FEWEST_IN_A_BLOCK:
            return None
        self._marks -= sum(itertools.accumulate(shape, operator.mul))
        if self._marks < 0:
            raise _Irregular
        return _numbers(array).reshape(shape)

    def unboxed(self, value: object, depth: int = 0) -> Json:
        self._values += 1
        if self._values > _MOST_OUTSIDE_BLOCKS or depth > MAX_RANK:
            raise _Irregular
        if isinstance(value, simdjson.Object):
            if len(value) > _MOST_OUTSIDE_BLOCKS:
                raise _Irregular
            return {key: self.unboxed(value[key], depth + 1) for key in value}
        if isinstance(value, simdjson.Array):
            block = self._block(value)
            return [self.unboxed(x, depth + 1) for x in value] if block is None else block
        assert value is None or isinstance(value, (int, float, str))
        return value


def _strictly(body: bytes) -> Json:
    document: Json = orjson.loads(body)
    return document


def _leniently(body: bytes) -> Json:
    """Strict JSON has no NaN, no Infinity, and no number so large as to become it."""
    if b"Nan" in body or body.count(b"Inf") > body.count(b"Infinity"):
        body = _SPELLING.sub(lambda found: _SPELLINGS.get(found[0], found[0]), body)
    document: Json = json.loads(body.decode())
    return document


def _document(body: bytes) -> tuple[Json, int]:
    marks = b""
    if len(body) > _SMALL_BYTES:
        marks = _marks(body)
        with contextlib.suppress(_Irregular, RuntimeError, TypeError, ValueError):
            document = _Unboxer(len(marks)).unboxed(simdjson.Parser().parse(body))
            if _expected_marks(document) == marks:
                return document, 0
        if len(marks) > MOST_MARKS:
            raise TooLargeError.because(
                f"A request with over {MOST_MARKS} brackets and commas must be valid JSON, whose"
                " long lists are rectangular and hold only finite numbers"
            )
    try:
        return _strictly(body), len(marks)
    except orjson.JSONDecodeError as error:
        if b"Na" in body or b"Inf" in body or "infinity" in error.msg:
            return _leniently(body), len(marks)
        raise


def parse(body: bytes) -> tuple[Mapping[str, Json], int]:
    """The request, and about how many values it has outside blocks, if those are many."""
    if not body:
        raise invalid("JSON Parse error: The document is empty")
    try:
        document, values = _document(body.removeprefix(codecs.BOM_UTF8))
    except ValueError as error:
        raise invalid(f"JSON Parse error: Invalid value: {error}") from None
    except RecursionError:
        raise invalid("JSON Parse error: The document is nested too deeply") from None
    if not isinstance(document, dict):
        raise invalid(f"The request must be a JSON object, not {described(document)}")
    return document, values


def described(value: Json) -> str:
    """For an error message, which stays short whatever was sent."""
    if isinstance(value, (dict, list, np.ndarray)):
        return "an object" if isinstance(value, dict) else "a list"
    return json.dumps(value[:40] if isinstance(value, str) else value)[:60]
