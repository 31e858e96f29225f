"""Strings and lookup tables, as far as ONNX has ops for them."""

from __future__ import annotations

import functools

import numpy as np

from graphflow._src.interop.onnx.graph import END, Builder, NoForm, Value, rule
from graphflow_format.ir.dtypes import Array, DType, int64, string

# The first opset with all of StringConcat, StringSplit, RegexFullMatch and Equal of strings.
STRINGS_OPSET = 20
_ML_DOMAIN, _ML_OPSET = "ai.onnx.ml", 2


class Table(Value):
    """The handle of a table that has been filled."""

    def __init__(self, handle: Value, keys: Array, values: Array) -> None:
        super().__init__(handle.name, handle.type, handle.array)
        self.keys, self.values = keys, values


def _text(x: Value) -> bytes:
    return bytes(x.fixed.item())


def position_among(g: Builder, x: Value, keys: Array, absent: int) -> Value:
    if not keys.size:
        return g.filled(g.Shape(x), absent, int64)
    g.require(_ML_OPSET, _ML_DOMAIN)
    kind, wide = ("strings", x) if x.dtype is string else ("int64s", g.cast(x, int64))
    mapping = {f"keys_{kind}": keys.tolist(), "values_int64s": range(keys.size)}
    return g.LabelEncoder(wide, domain=_ML_DOMAIN, default_int64=absent, **mapping)


@rule("LookupTableFindV2")
def _find(g: Builder, table: Value, keys: Value, default: Value) -> Value:
    """A key that is absent gets the position -1, where the default is put."""
    if not isinstance(table, Table):
        raise NoForm("of a table that can change")
    positions = position_among(g, keys, table.keys, -1)
    return g.Gather(g.join(g.constant(table.values), g.Unsqueeze(default, [0])), positions)


@rule("LookupTableSizeV2")
def _size(g: Builder, table: Value) -> Value:
    if not isinstance(table, Table):
        raise NoForm("of a table that can change")
    return g.constant(table.keys.size, int64)


@rule("AsString")
def _as_string(g: Builder, x: Value, width: int, **style: object) -> Value:
    if not x.dtype.is_integer or width > 0 or style["fill"]:
        raise NoForm("of anything but integers with no padding")
    return g.cast(x, string)


@rule("StringToNumber")
def _to_number(g: Builder, x: Value, out_type: DType) -> Value:
    return g.cast(x, out_type)


@rule("StringJoin")
def _join(g: Builder, inputs: list[Value], separator: str) -> Value:
    g.require(STRINGS_OPSET)
    between = [g.constant(separator.encode(), string)] if separator else []
    parts = [part for x in inputs for part in (*between, x)][len(between) :]
    return functools.reduce(g.StringConcat, parts)


@rule("RegexFullMatch")
def _matches(g: Builder, x: Value, pattern: Value) -> Value:
    g.require(STRINGS_OPSET)
    return g.RegexFullMatch(x, pattern=_text(pattern))


@rule("StringLower StringUpper")
def _change_case(g: Builder, x: Value, encoding: str) -> Value:
    """The op takes a vector that is not empty, so it is given one more element."""
    if encoding:
        raise NoForm("beyond ASCII")
    padded = g.join(g.Reshape(x, [-1]), g.constant([b"a"], string))
    action = "LOWER" if g.node.op == "StringLower" else "UPPER"
    changed = g.StringNormalizer(padded, case_change_action=action, is_case_sensitive=1, locale="C")
    return g.reshape(g.Slice(changed, [0], [-1]), g.Shape(x))


def _split(g: Builder, x: Value, delimiter: bytes, skip_empty: bool, **limit: int) -> list[Value]:
    """ONNX gives rows that are padded with empty strings, and none for an empty string itself."""
    g.require(STRINGS_OPSET)
    rows, counts = g.several("StringSplit", 2, x, delimiter=delimiter, **limit)
    blank = g.constant(b"", string)
    rows = g.Concat(rows, g.Expand(blank, g.join(g.Shape(x), [1])), axis=1)
    if skip_empty:
        present = g.Not(g.Equal(rows, blank))
    else:
        least = np.array(g.node.op == "StringSplitV2", np.int64)
        present = g.Less(g.count_to(g.length(rows, 1)), g.Unsqueeze(g.Max(counts, least), [1]))
    at, ones = g.Transpose(g.NonZero(present)), g.cast(present, int64)
    columns = g.Unsqueeze(g.GatherND(g.CumSum(ones, 1, exclusive=1), at), [1])
    longest = g.ReduceMax(g.join(g.ReduceSum(ones, [1], keepdims=0), [0]))
    indices = g.Concat(g.Slice(at, [0, 0], [END, 1]), columns, axis=1)
    return [indices, g.GatherND(rows, at), g.join(g.Shape(x), longest)]


@rule("StringSplit")
def _split_at_byte(g: Builder, x: Value, delimiter: Value, skip_empty: bool) -> list[Value]:
    if len(_text(delimiter)) != 1:
        raise NoForm("whose delimiter is not one byte")
    return _split(g, x, _text(delimiter), skip_empty)


@rule("StringSplitV2")
def _split_at_text(g: Builder, x: Value, sep: Value, maxsplit: int) -> list[Value]:
    if not _text(sep):
        raise NoForm("at any white space")
    return _split(g, x, _text(sep), False, **({"maxsplit": maxsplit} if maxsplit >= 0 else {}))
