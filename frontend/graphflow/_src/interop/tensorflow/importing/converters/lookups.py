"""Hash tables that are filled once. Each is three variables, so a `.gf` file keeps its contents."""

from __future__ import annotations

from graphflow._src.core.build import apply, constant
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.interop.tensorflow.importing.converters.direct import guarded
from graphflow._src.interop.tensorflow.importing.restoring import restored_key
from graphflow._src.interop.tensorflow.importing.table import Alias, Node, Table, converts, formulas
from graphflow._src.ops import arrays, control, state, text
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.indexing import gather, where_v2
from graphflow._src.ops.reductions import argsort
from graphflow._src.ops.sequences import searchsorted
from graphflow_format.ir.dtypes import DType, int64, string
from graphflow_format.ir.program import VARIABLE

_WHOLE_LINE, _LINE_NUMBER = -2, -1


def _codes(keys: Tensor) -> Tensor:
    if keys.dtype is string:
        return text.string_to_hash_bucket_fast(keys, 2**63 - 1)
    return m.cast(keys, int64)


@converts("HashTable HashTableV2 MutableHashTable MutableHashTableV2")
def _table(node: Node) -> Alias:
    variables, shared = node.builder.file.variables, node.resource_name()
    dtypes = int64, node.attr("key_dtype"), node.attr("value_dtype")
    for part, dtype in zip(Table._fields, dtypes, strict=True):
        if f"{shared}:{part}" not in variables:
            name = f"{node.name}/_/{part}"
            with node.builder.graph.inside(None):
                x = apply(VARIABLE, dtype=dtype, shape=[None], shared_name=name, name=f"{name}/")
            variables[f"{shared}:{part}"] = x
    return Alias([Table(*(variables[f"{shared}:{part}"] for part in Table._fields))])


def _filled(table: object) -> Table:
    if not isinstance(table, Table):
        raise TypeError("its input is not a hash table")
    return table


def fill(table: Table, keys: Tensor, values: Tensor) -> Operation:
    columns = [arrays.reshape(x, [-1]) for x in (_codes(keys), keys, values)]
    order = argsort(columns[0])
    spare = constant([int64.max], int64), *(arrays.zeros([1], x.dtype) for x in (keys, values))
    rows = (arrays.concat([gather(x, order), y], 0) for x, y in zip(columns, spare, strict=True))
    return control.group([state.assign(x, y, False) for x, y in zip(table, rows, strict=True)])


def _initializer(node: Node, op: Operation) -> Operation:
    if op.region is None:
        node.builder.file.table_initializers.append(op)
    return op


@converts("InitializeTable InitializeTableV2 LookupTableImport LookupTableImportV2", anything=True)
def _fill(node: Node, table: object, keys: Tensor, values: Tensor) -> Operation:
    if (of_keys := restored_key(keys)) and (of_values := restored_key(values)):
        node.builder.file.saved_tables[of_keys[0], of_values[0]] = _filled(table)
        return fill(_filled(table), keys, values)
    return _initializer(node, fill(_filled(table), keys, values))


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
    return _initializer(node, fill(_filled(table), *(column(*x) for x in wanted)))


@converts("LookupTableFind LookupTableFindV2", anything=True)
def _find(node: Node, table: object, wanted: Tensor, default: Tensor) -> Tensor:
    codes, keys, values = _filled(table)
    flat = arrays.reshape(wanted, [-1])
    at = searchsorted(codes, _codes(flat))
    is_held = m.equal(gather(keys, at), flat) & (at < arrays.size(codes) - 1)
    found = where_v2(is_held, gather(values, at), arrays.reshape(default, [-1]))
    return arrays.reshape(found, arrays.shape(wanted))


formulas(
    {
        "LookupTableExport LookupTableExportV2": lambda node, x: [y[:-1] for y in _filled(x)[1:]],
        "LookupTableSize LookupTableSizeV2": lambda node, x: arrays.size(
            _filled(x).keys[:-1], None, int64
        ),
    },
    anything=True,
)
