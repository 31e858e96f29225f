"""Lookup tables. Each is a resource of the session. Only a mutable one changes once filled."""

from __future__ import annotations

from graphflow_format.ir.dtypes import ANY, INDICES, STRING, DType, int64, string
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops.queues import HANDLE, NAMED, host_op, nothing, scalar
from graphflow_format.ops.schema import Kind, own, require_dtype

# In place of a column of a text file.
WHOLE_LINE, LINE_NUMBER = -2, -1

_KEYS = INDICES | STRING
_OF = {"table_handle": HANDLE}
_TYPES = {"key_dtype": Kind.DTYPE, "value_dtype": Kind.DTYPE}


def _table(shared_name: str, key_dtype: DType, value_dtype: DType) -> TensorType:
    require_dtype(key_dtype, _KEYS)
    require_dtype(value_dtype, ANY)
    return TensorType(string, ())


def _from_file(
    *inputs: TensorType, key_index: int, value_index: int, vocab_size: int, delimiter: str
) -> tuple[()]:
    if min(key_index, value_index) < WHOLE_LINE:
        raise ValueError(f"There is no column {min(key_index, value_index)}")
    if len(delimiter.encode()) != 1:
        raise ValueError(f"delimiter must be one ASCII character, not {delimiter!r}")
    return ()


def _contents(handle: TensorType, key_dtype: DType, value_dtype: DType) -> list[TensorType]:
    return [TensorType(key_dtype, (None,)), TensorType(value_dtype, (None,))]


def _rows(handle: TensorType, keys: TensorType, default: TensorType) -> TensorType:
    known = keys.shape is not None and default.shape is not None
    return TensorType(
        default.dtype, (*(keys.shape or ()), *(default.shape or ())) if known else None
    )


host_op("HashTableV2", {}, _table, NAMED | _TYPES)
host_op("LookupTableImportV2", _OF | {"keys": own(_KEYS, 1), "values": own(ANY, 1)}, nothing)
# A negative vocab_size takes every line.
host_op(
    "InitializeTableFromTextFileV2",
    _OF | {"filename": own(STRING, 0)},
    _from_file,
    {**dict.fromkeys(["key_index", "value_index", "vocab_size"], Kind.INT), "delimiter": Kind.STR},
    files=True,
)
host_op(
    "LookupTableFindV2",
    _OF | {"keys": own(_KEYS), "default_value": own(ANY, 0)},
    lambda handle, keys, default: TensorType(default.dtype, keys.shape),
)
host_op("LookupTableSizeV2", _OF, scalar(int64))
host_op("LookupTableExportV2", _OF, _contents, _TYPES)

# Each value of a mutable table has the default's shape. LookupTableExportV2 gives them flattened.
host_op("MutableHashTableV2", {}, _table, NAMED | _TYPES, since=2)
_WITH_KEYS = _OF | {"keys": own(_KEYS)}
host_op("MutableTableFind", _WITH_KEYS | {"default_value": own(ANY)}, _rows, since=2)
host_op(
    "MutableTableInsert",
    _WITH_KEYS | {"values": own(ANY), "default_value": own(ANY)},
    nothing,
    since=2,
)
host_op("LookupTableRemoveV2", _WITH_KEYS, nothing, since=2)
# For each bucket of TensorFlow's dense table of these keys, the position of its key. An unused
# bucket gets the number of keys.
host_op(
    "DenseHashBuckets", {"keys": own(_KEYS, 1)}, lambda keys: TensorType(int64, (None,)), since=2
)
