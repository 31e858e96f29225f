"""Hash tables that are filled once. Each is three variables, so a `.gf` file keeps its contents."""

from __future__ import annotations

from typing import NamedTuple

from graphflow._src.core.build import apply
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.interop.tensorflow.importing.converters.direct import guarded
from graphflow._src.interop.tensorflow.importing.table import Alias, Node, converts, formulas
from graphflow._src.ops import arrays, control, state, text
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.indexing import gather, where_v2
from graphflow._src.ops.reductions import argsort
from graphflow._src.ops.sequences import searchsorted
from graphflow_format.ir.dtypes import DType, int64, string
from graphflow_format.ir.program import VARIABLE

_WHOLE_LINE, _LINE_NUMBER = -2, -1


class _Table(NamedTuple):
    codes: Tensor  # a number for each key, in rising order
    keys: Tensor
    values: Tensor


def _codes(keys: Tensor) -> Tensor:
    if keys.dtype is string:
        return text.string_to_hash_bucket_fast(keys, 2**63 - 1)
    return m.cast(keys, int64)


@converts("HashTable HashTableV2")
def _table(node: Node) -> Alias:
    variables, shared = node.builder.file.variables, node.resource_name()
    dtypes = int64, node.attr("key_dtype"), node.attr("value_dtype")
    for part, dtype in zip(_Table._fields, dtypes, strict=True):
        if f"{shared}:{part}" not in variables:
            name = f"{node.name}/_/{part}"
            with node.builder.graph.inside(None):
                x = apply(VARIABLE, dtype=dtype, shape=[None], shared_name=name, name=f"{name}/")
            variables[f"{shared}:{part}"] = x
    return Alias([_Table(*(variables[f"{shared}:{part}"] for part in _Table._fields))])


def _filled(table: object) -> _Table:
    if not isinstance(table, _Table):
        raise TypeError("only a HashTable can be imported, and no table that changes")
    return table


@converts("InitializeTable InitializeTableV2 LookupTableImport LookupTableImportV2", anything=True)
def _fill(node: Node, table: object, keys: Tensor, values: Tensor) -> Operation:
    columns = [arrays.reshape(x, [-1]) for x in (_codes(keys), keys, values)]
    order = argsort(columns[0])
    pairs = zip(_filled(table), columns, strict=True)
    return control.group([state.assign(x, gather(column, order), False) for x, column in pairs])


@converts("InitializeTableFromTextFile InitializeTableFromTextFileV2", anything=True)
def _fill_from_file(node: Node, table: object, path: Tensor) -> Operation:
    contents = guarded(node, apply("ReadFile", path).op).outputs[0]
    lines, size = text.string_split([contents], "\r\n").values, node.attr("vocab_size")
    lines = lines if size < 0 else lines[:size]
    offset, delimiter = node.attr("offset"), node.attr("delimiter")

    def column(index: int, dtype: DType) -> Tensor:
        if index == _LINE_NUMBER:
            return m.cast(arrays.range(arrays.size(lines)) + int(offset), dtype)
        fields = lines
        if index != _WHOLE_LINE:
            split = text.string_split(lines, delimiter, skip_empty=False)
            fields = gather(split.values, apply("Where", m.equal(split.indices[:, 1], index))[:, 0])
        return fields if dtype is string else text.string_to_number(fields, dtype)

    _, keys, values = _filled(table)
    wanted = (node.attr("key_index"), keys.dtype), (node.attr("value_index"), values.dtype)
    return _fill(node, table, *(column(*x) for x in wanted))


@converts("LookupTableFind LookupTableFindV2", anything=True)
def _find(node: Node, table: object, wanted: Tensor, default: Tensor) -> Tensor:
    codes, keys, values = _filled(table)
    flat = arrays.reshape(wanted, [-1])
    at = m.minimum(searchsorted(codes, _codes(flat)), arrays.size(codes) - 1)
    found = where_v2(m.equal(gather(keys, at), flat), gather(values, at), default)
    return arrays.reshape(found, arrays.shape(wanted))


formulas(
    {
        "LookupTableExport LookupTableExportV2": lambda node, x: list(_filled(x)[1:]),
        "LookupTableSize LookupTableSizeV2": lambda node, x: arrays.size(
            _filled(x).keys, None, int64
        ),
    },
    anything=True,
)
