"""The ops of lookup tables."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.inputs import records
from graphflow_backends.host.table import (
    HostKernel,
    binder,
    handle_binder,
    input_check,
    kernel,
    result_types,
)
from graphflow_format.errors import FailedPreconditionError, InvalidArgumentError
from graphflow_format.ir.dtypes import Array, DType, as_dtype, string
from graphflow_format.ir.program import Node
from graphflow_format.ops.tables import LINE_NUMBER, WHOLE_LINE

Scalar = float | bytes


class Table:
    def __init__(self, node: Node, context: Context) -> None:
        self.name = node.attrs["shared_name"]
        self.dtypes: tuple[DType, DType] = node.attrs["key_dtype"], node.attrs["value_dtype"]
        self.entries: dict[Scalar, Any] | None = None

    def require_dtypes(self, keys: object, values: object) -> None:
        if (given := (as_dtype(keys), as_dtype(values))) != self.dtypes:
            said = [" to ".join(x.name for x in pair) for pair in (self.dtypes, given)]
            raise InvalidArgumentError.because(f"Table '{self.name}' maps {said[0]}, not {said[1]}")

    def fill(self, keys: list[Scalar], values: list[Scalar]) -> None:
        if len(keys) != len(values):
            raise InvalidArgumentError.because(f"{len(keys)} keys have {len(values)} values")
        entries: dict[Scalar, Scalar] = {}
        for key, value in zip(keys, values, strict=True):
            if (first := entries.setdefault(key, value)) is not value and first != value:
                raise FailedPreconditionError.because(
                    f"The key {key!r} has two values: {first!r} and {value!r}"
                )
        if self.entries is not None and self.entries.keys() != entries.keys():
            raise FailedPreconditionError.because(f"Table '{self.name}' already holds other keys")
        self.entries = entries

    def filled(self) -> dict[Scalar, Any]:
        if self.entries is None:
            raise FailedPreconditionError.because(
                f"Table '{self.name}' is not initialized. Run tf.tables_initializer()."
            )
        return self.entries


handle_binder("HashTableV2")(Table)


@kernel("LookupTableImportV2")
def _import(node: Node, context: Context, handle: Array, keys: Array, values: Array) -> list[Array]:
    result_types(node, handle, keys, values)
    table = context.store.find(handle, Table)
    table.require_dtypes(keys.dtype, values.dtype)
    table.fill(keys.tolist(), values.tolist())
    return []


def _column(lines: list[bytes], index: int, delimiter: bytes, dtype: DType) -> list[Scalar]:
    parse: Callable[[bytes], Scalar] = (
        bytes if dtype is string else float if dtype.is_floating else int
    )
    if index == LINE_NUMBER and dtype.is_integer:
        return list(range(len(lines)))
    column = []
    for number, line in enumerate(lines, 1):
        try:
            field = line if index == WHOLE_LINE else line.split(delimiter)[index]
            column.append(parse(field))
        except (IndexError, ValueError):
            raise InvalidArgumentError.because(
                f"Line {number} has no {dtype.name} in column {index}: {line!r}"
            ) from None
    return column


@kernel("InitializeTableFromTextFileV2")
def _from_file(node: Node, context: Context, handle: Array, path: Array) -> list[Array]:
    wanted, delimiter = node.attrs["vocab_size"], node.attrs["delimiter"].encode()
    indices = node.attrs["key_index"], node.attrs["value_index"]
    result_types(node, handle, path)
    table = context.store.find(handle, Table)
    text = records.whole_file(path.item()).replace(b"\r", b"")
    lines = text.removesuffix(b"\n").split(b"\n")[: wanted if wanted >= 0 else None]
    if b"" in lines:
        number = lines.index(b"") + 1
        raise InvalidArgumentError.because(f"Line {number} of {path.item()!r} is empty")
    if len(lines) < wanted:
        raise InvalidArgumentError.because(
            f"vocab_size is {wanted}, but {path.item()!r} has {len(lines)} lines"
        )
    pairs = zip(indices, table.dtypes, strict=True)
    table.fill(*(_column(lines, index, delimiter, dtype) for index, dtype in pairs))
    return []


@binder("LookupTableFindV2")
def _find(node: Node, context: Context) -> HostKernel:
    check = input_check(node)

    def find(handle: Array, keys: Array, default: Array) -> list[Array]:
        check(handle, keys, default)
        table = context.store.find(handle, Table)
        table.require_dtypes(keys.dtype, default.dtype)
        found = map(table.filled().get, keys.ravel().tolist(), itertools.repeat(default.item()))
        return [np.fromiter(found, default.dtype, keys.size).reshape(keys.shape)]

    return find


@binder("LookupTableSizeV2")
def _size(node: Node, context: Context) -> HostKernel:
    return lambda handle: [np.array(len(context.store.find(handle, Table).entries or ()), np.int64)]


@kernel("LookupTableExportV2")
def _export(node: Node, context: Context, handle: Array) -> list[Array]:
    table = context.store.find(handle, Table)
    table.require_dtypes(node.attrs["key_dtype"], node.attrs["value_dtype"])
    entries, (keys, values) = table.filled().copy(), table.dtypes
    return [np.array([*entries], keys.numpy), np.array([*entries.values()], values.numpy).ravel()]


class MutableTable(Table):
    """Each value is a flat list."""

    def __init__(self, node: Node, context: Context) -> None:
        super().__init__(node, context)
        self.entries = {}


handle_binder("MutableHashTableV2")(MutableTable)


def _entries(context: Context, handle: Array, keys: Array, values: Array) -> dict[Scalar, Any]:
    table = context.store.find(handle, MutableTable)
    table.require_dtypes(keys.dtype, values.dtype)
    return table.filled()


@kernel("MutableTableFind")
def _find_rows(
    node: Node, context: Context, handle: Array, keys: Array, default: Array
) -> list[Array]:
    entries, absent = _entries(context, handle, keys, default), default.ravel().tolist()
    rows = [entries.get(key, absent) for key in keys.ravel().tolist()]
    return [np.array(rows, default.dtype).reshape(keys.shape + default.shape)]


@kernel("MutableTableInsert")
def _insert(
    node: Node, context: Context, handle: Array, keys: Array, values: Array, default: Array
) -> list[Array]:
    if values.shape != (wanted := keys.shape + default.shape):
        raise InvalidArgumentError.because(
            f"Expected shape {list(wanted)} for the values, and got {list(values.shape)}"
        )
    rows = values.reshape(keys.size, default.size).tolist()
    _entries(context, handle, keys, values).update(zip(keys.ravel().tolist(), rows, strict=True))
    return []


@kernel("LookupTableRemoveV2")
def _remove(node: Node, context: Context, handle: Array, keys: Array) -> list[Array]:
    entries = context.store.find(handle, MutableTable).filled()
    for key in keys.ravel().tolist():
        entries.pop(key, None)
    return []


def _murmur(text: bytes) -> int:
    """MurmurHash64A, with TensorFlow's seed."""
    factor, modulus = 0xC6A4A7935BD1E995, 2**64

    def folded(x: int) -> int:
        return x ^ x >> 47

    state = 0xDECAFCAFFE ^ len(text) * factor % modulus
    for start in range(0, len(text), 8):
        word = int.from_bytes(text[start : start + 8], "little")
        if start + 8 <= len(text):
            word = folded(word * factor % modulus) * factor % modulus
        state = (state ^ word) * factor % modulus
    return folded(folded(state) * factor % modulus)


@kernel("DenseHashBuckets")
def _buckets(node: Node, context: Context, keys: Array) -> list[Array]:
    """Open addressing with quadratic probing, in a power of two that is at most half full."""
    result_types(node, keys)
    unused = len(keys)
    buckets = [unused] * max(4, 2 << unused.bit_length())
    for position, key in enumerate(keys.tolist()):
        at, probes = _murmur(key) if isinstance(key, bytes) else key, 0
        while buckets[at := (at + probes) % len(buckets)] != unused:
            probes += 1
        buckets[at] = position
    return [np.array(buckets, np.int64)]
