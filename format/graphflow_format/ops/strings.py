"""Ops that make, take apart, parse, read and write strings. All run on the host."""

from __future__ import annotations

import functools
from collections.abc import Callable

from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import (
    ANY,
    BOOL,
    INDICES,
    INEXACT,
    NUMBERS,
    STRING,
    DType,
    bool_,
    float32,
    float64,
    int32,
    int64,
    string,
    uint32,
    uint64,
)
from graphflow_format.ir.program import Node
from graphflow_format.ir.shapes import Dim, Shape, TensorType
from graphflow_format.ops.queues import host_op, nothing, scalar
from graphflow_format.ops.schema import Effect, Kind, Schema, many, own, require_dtype, same, static
from graphflow_format.ops.sources import require_any

# Ops that pass each record of their first input on, and leave a blank one blank.
CARRIERS = frozenset({"Identity", "Reshape", "ExpandDims", "Squeeze", "Pack", "StringStrip"})

# Ops that work on each position of their broadcast inputs, and on each of their first input.
BROADCASTING = frozenset({
    "AsString", "StringJoin", "StringLength", "StringLower", "StringStrip",
    "StringToHashBucketFast", "StringToNumber", "StringUpper", "Substr",
})  # fmt: skip
DECODERS = frozenset({"DecodeCSV", "DecodeRaw", "RegexFullMatch", "RegexReplace"})

_PARSED = INDICES | {float32, float64, uint32, uint64}
_TEXT, _ONE_TEXT = {"input": own(STRING)}, own(STRING, 0)
_UNIT = {"unit": ("BYTE", "UTF8_CHAR")}


def _each(dtype: DType) -> Callable[..., TensorType]:
    return lambda x, *others, **attrs: TensorType(dtype, x.shape)


def _broadcast(*inputs: TensorType, **attrs: object) -> TensorType:
    require_any(inputs)
    return TensorType(string, functools.reduce(shapes.broadcast, (x.shape for x in inputs)))


def _as_string(
    x: TensorType, precision: int, scientific: bool, shortest: bool, width: int, fill: str
) -> TensorType:
    if x.dtype not in INEXACT and (precision >= 0 or scientific or shortest):
        raise TypeError(f"precision, scientific and shortest are for floats, not {x.dtype.name}")
    if scientific and shortest:
        raise ValueError("Choose scientific or shortest, not both")
    if fill not in ("", " ", "0", "+", "-", "#"):
        raise ValueError(f"fill must be one of ' ', '0', '+', '-' and '#', not {fill!r}")
    return TensorType(string, x.shape)


def _reduce_join(x: TensorType, axes: Dim | Shape, keep_dims: bool, separator: str) -> TensorType:
    if x.shape is None or not (isinstance(axes, int) or shapes.is_known(axes)):
        return TensorType(string, None)
    joined = shapes.axis_set(axes, len(x.shape))
    sizes = enumerate(x.shape)
    return TensorType(
        string, tuple(1 if i in joined else n for i, n in sizes if keep_dims or i not in joined)
    )


def _hash_bucket(x: TensorType, num_buckets: int, key: tuple[int, ...] = (0, 0)) -> TensorType:
    if len(key) != 2:
        raise ValueError(f"key must be two integers, not {list(key)}")
    if num_buckets < 1:
        raise ValueError(f"num_buckets must be at least 1, not {num_buckets}")
    return TensorType(int64, x.shape)


def _split(*inputs: TensorType, **attrs: object) -> list[TensorType]:
    return [TensorType(int64, (None, 2)), TensorType(string, (None,)), TensorType(int64, (2,))]


def _decode_csv(
    records: TensorType,
    defaults: list[TensorType],
    field_delim: str,
    select_cols: tuple[int, ...],
    **attrs: object,
) -> list[TensorType]:
    require_any(defaults)
    if len(field_delim.encode()) != 1:
        raise ValueError(f"field_delim must be one ASCII character, not {field_delim!r}")
    if select_cols and len(select_cols) != len(defaults):
        raise ValueError("select_cols and record_defaults must have the same length")
    if list(select_cols) != sorted(set(select_cols)) or min(select_cols, default=0) < 0:
        raise ValueError("select_cols must be strictly increasing, and not negative")
    if any((shapes.size(x.shape) or 0) > 1 or (x.rank or 0) > 1 for x in defaults):
        raise ValueError("Each of record_defaults is one value, or none for a required column")
    return [TensorType(x.dtype, records.shape) for x in defaults]


def lines_refused_by(decode_csv: Node) -> str:
    """Which of SKIPPED_LINES the op can make nothing of. Spaces may be a field, or delimit some."""
    one_text = [x.dtype for x in decode_csv.types] == [string]
    return "empty" if one_text or decode_csv.attrs["field_delim"].isspace() else "blank"


def _decode_raw(x: TensorType, out_type: DType, little_endian: bool) -> TensorType:
    return TensorType(require_dtype(out_type, NUMBERS | BOOL), shapes.join(x.shape, (None,)))


host_op(
    "AsString",
    {"input": own(ANY)},
    _as_string,
    {
        "precision": Kind.INT,
        "scientific": Kind.BOOL,
        "shortest": Kind.BOOL,
        "width": Kind.INT,
        "fill": Kind.STR,
    },
)
host_op(
    "StringToNumber",
    _TEXT,
    lambda x, out_type: TensorType(require_dtype(out_type, _PARSED), x.shape),
    {"out_type": Kind.DTYPE},
)
host_op(
    "StringJoin",
    {"inputs": many(STRING)},
    lambda inputs, separator: _broadcast(*inputs),
    {"separator": Kind.STR},
)
host_op(
    "ReduceJoin",
    _TEXT | {"reduction_indices": static(0, 1)},
    _reduce_join,
    {"keep_dims": Kind.BOOL, "separator": Kind.STR},
)
host_op("StringLength", _TEXT, _each(int32), _UNIT)
host_op("Substr", _TEXT | {"pos": same(INDICES), "len": same(INDICES)}, _broadcast, _UNIT)
host_op("StringStrip", _TEXT, _each(string))
host_op("StringLower", _TEXT, _each(string), {"encoding": ("", "utf-8")})
host_op("StringUpper", _TEXT, _each(string), {"encoding": ("", "utf-8")})
host_op(
    "RegexReplace",
    _TEXT | {"pattern": _ONE_TEXT, "rewrite": _ONE_TEXT},
    _each(string),
    {"replace_global": Kind.BOOL},
)
host_op("RegexFullMatch", _TEXT | {"pattern": _ONE_TEXT}, _each(bool_))
host_op("StringToHashBucketFast", _TEXT, _hash_bucket, {"num_buckets": Kind.INT})
_BUCKETS = {"num_buckets": Kind.INT}
_SINCE_2 = functools.partial(Schema, effects=Effect.HOST, since=2)
_SINCE_2("StringToHashBucket", _TEXT, _hash_bucket, attrs=_BUCKETS)
_SINCE_2("StringToHashBucketStrong", _TEXT, _hash_bucket, attrs=_BUCKETS | {"key": Kind.INTS})
# The first splits at any of the delimiter's bytes, and the second as Python's `split` does.
host_op(
    "StringSplit",
    {"input": own(STRING, 1), "delimiter": _ONE_TEXT},
    _split,
    {"skip_empty": Kind.BOOL},
)
host_op(
    "StringSplitV2", {"input": own(STRING, 1), "sep": _ONE_TEXT}, _split, {"maxsplit": Kind.INT}
)

host_op(
    "DecodeCSV",
    {"records": own(STRING), "record_defaults": many(_PARSED | STRING, shared=False)},
    _decode_csv,
    {
        "field_delim": Kind.STR,
        "use_quote_delim": Kind.BOOL,
        "na_value": Kind.STR,
        "select_cols": Kind.INTS,
    },
)
host_op("DecodeRaw", _TEXT, _decode_raw, {"out_type": Kind.DTYPE, "little_endian": Kind.BOOL})

host_op("ReadFile", {"filename": _ONE_TEXT}, scalar(string), files=True)
host_op("WriteFile", {"filename": _ONE_TEXT, "contents": _ONE_TEXT}, nothing, files=True)
host_op(
    "MatchingFiles",
    {"pattern": own(STRING, 0, 1)},
    lambda _: TensorType(string, (None,)),
    files=True,
)
