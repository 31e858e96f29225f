"""tf.lookup: tables from keys to values, which `tf.tables_initializer` fills."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import overload

from graphflow._src.core.build import apply, convert_to_tensor, make_op
from graphflow._src.core.scopes import GraphKeys, add_to_collection, init_scope, name_scope
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.ops import arrays, control
from graphflow._src.ops.elementwise import add, not_equal
from graphflow._src.ops.indexing import where_v2
from graphflow._src.ops.queues import declare
from graphflow._src.ops.text import as_string, string_to_hash_bucket_fast
from graphflow_format.ir.dtypes import DType, as_dtype, int64, string
from graphflow_format.ops import tables


class TextFileIndex:
    """What a TextFileInitializer can read in place of a column: the line, or its number."""

    WHOLE_LINE, LINE_NUMBER = tables.WHOLE_LINE, tables.LINE_NUMBER


class KeyValueTensorInitializer:
    """Fills a table from a vector of keys and a vector of their values."""

    def __init__(
        self,
        keys: TensorLike,
        values: TensorLike,
        key_dtype: DTypeLike | None = None,
        value_dtype: DTypeLike | None = None,
        name: str | None = None,
    ) -> None:
        with init_scope():
            self._keys = convert_to_tensor(keys, key_dtype, "keys")
            self._values = convert_to_tensor(values, value_dtype, "values")
        self.key_dtype, self.value_dtype = self._keys.dtype, self._values.dtype
        self._name = name or "key_value_init"

    def initialize(self, table: StaticHashTable) -> Operation:
        """An op that fills `table`."""
        entries = self._keys, self._values
        return make_op("LookupTableImportV2", table.resource_handle, *entries, name=self._name)


@dataclass
class TextFileInitializer:
    """Fills a table with an entry for each line of a file.

    The key's and the value's index is that of a column, or one of TextFileIndex.
    """

    filename: TensorLike | os.PathLike[str]
    key_dtype: DTypeLike
    key_index: int
    value_dtype: DTypeLike
    value_index: int
    vocab_size: int | None = None
    delimiter: str = "\t"
    name: str | None = None

    def __post_init__(self) -> None:
        self.key_dtype, self.value_dtype = as_dtype(self.key_dtype), as_dtype(self.value_dtype)
        if isinstance(self.filename, (str, bytes, type(None))) and not self.filename:
            raise ValueError("A table's file name must not be empty")
        if self.vocab_size is not None and self.vocab_size < 1:
            raise ValueError(f"vocab_size must be at least 1, not {self.vocab_size}")
        columns = (self.key_index, self.key_dtype), (self.value_index, self.value_dtype)
        if any(at == tables.LINE_NUMBER and dtype is not int64 for at, dtype in columns):
            raise ValueError("Line numbers are of type int64")

    def initialize(self, table: StaticHashTable) -> Operation:
        """An op that fills `table`. A file with a fixed name becomes an asset of SavedModels."""
        given = self.filename
        with name_scope(self.name, "text_file_init") as scope:
            path = os.fspath(given) if isinstance(given, os.PathLike) else given
            filename = convert_to_tensor(path, string, "asset_filepath")
            if filename.op.type == "Const":
                add_to_collection(GraphKeys.ASSET_FILEPATHS, filename)
            return make_op(
                "InitializeTableFromTextFileV2",
                table.resource_handle,
                filename,
                key_index=self.key_index,
                value_index=self.value_index,
                vocab_size=self.vocab_size or -1,
                delimiter=self.delimiter,
                name=scope,
            )


TableInitializer = KeyValueTensorInitializer | TextFileInitializer


def _each_key(
    keys: TensorLike | SparseTensor, dtype: DType, find: Callable[[Tensor], Tensor]
) -> Tensor | SparseTensor:
    x = keys.values if isinstance(keys, SparseTensor) else convert_to_tensor(keys, dtype_hint=dtype)
    if x.dtype is not dtype:
        raise TypeError(f"The table's keys are {dtype.name}, not {x.dtype.name}")
    return keys.with_values(find(x)) if isinstance(keys, SparseTensor) else find(x)


class StaticHashTable:
    """A table that is filled once, and gives `default_value` for the keys that it lacks."""

    _shared_name: str | None = None  # tables that have the same one are one table

    def __init__(
        self, initializer: TableInitializer, default_value: TensorLike, name: str | None = None
    ) -> None:
        self.key_dtype = as_dtype(initializer.key_dtype)
        self.value_dtype = as_dtype(initializer.value_dtype)
        self._dtypes = {"key_dtype": self.key_dtype, "value_dtype": self.value_dtype}
        name = name or "hash_table"
        self.resource_handle = declare("HashTableV2", self._shared_name, name, **self._dtypes)
        self.name = self.resource_handle.op.name.rpartition("/")[2]
        with init_scope():
            self.default_value = convert_to_tensor(default_value, self.value_dtype)
            self.initializer = self.init = initializer.initialize(self)
        add_to_collection(GraphKeys.TABLE_INITIALIZERS, self.initializer)

    @overload
    def lookup(self, keys: TensorLike, name: str | None = None) -> Tensor: ...
    @overload
    def lookup(self, keys: SparseTensor, name: str | None = None) -> SparseTensor: ...
    def lookup(
        self, keys: TensorLike | SparseTensor, name: str | None = None
    ) -> Tensor | SparseTensor:
        """The value of each key."""

        def find(x: Tensor) -> Tensor:
            inputs = self.resource_handle, x, self.default_value
            return apply("LookupTableFindV2", *inputs, name=name or f"{self.name}_Lookup")

        return _each_key(keys, self.key_dtype, find)

    __getitem__ = lookup

    def size(self, name: str | None = None) -> Tensor:
        """The number of entries."""
        return apply("LookupTableSizeV2", self.resource_handle, name=name)

    def export(self, name: str | None = None) -> tuple[Tensor, ...]:
        """A vector of all keys, and a vector of their values."""
        op = make_op("LookupTableExportV2", self.resource_handle, name=name, **self._dtypes)
        return op.values()


class TableWithBuckets:
    """Gives the keys that a table lacks one of the next `num_oov_buckets` ids, by their hash."""

    value_dtype = int64

    def __init__(
        self,
        table: StaticHashTable | None,
        num_oov_buckets: int,
        key_dtype: DTypeLike | None,
        name: str | None,
    ) -> None:
        if num_oov_buckets < (1 if table is None else 0):
            raise ValueError(f"num_oov_buckets cannot be {num_oov_buckets}")
        if table is not None and table.value_dtype is not int64:
            raise TypeError(f"The values of a vocabulary are int64, not {table.value_dtype.name}")
        self._table, self._buckets, self.name = table, num_oov_buckets, name
        self.key_dtype = as_dtype(key_dtype or string) if table is None else table.key_dtype
        self.initializer = self.init = control.no_op() if table is None else table.initializer

    def _known(self) -> Tensor:
        return arrays.zeros([], int64) if self._table is None else self._table.size()

    def size(self, name: str | None = None) -> Tensor:
        """The number of ids: the table's entries and the buckets."""
        return add(self._known(), self._buckets, name)

    @overload
    def lookup(self, keys: TensorLike, name: str | None = None) -> Tensor: ...
    @overload
    def lookup(self, keys: SparseTensor, name: str | None = None) -> SparseTensor: ...
    def lookup(
        self, keys: TensorLike | SparseTensor, name: str | None = None
    ) -> Tensor | SparseTensor:
        """The id of each key."""

        def find(x: Tensor) -> Tensor:
            if self._table is not None and not self._buckets:
                return self._table.lookup(x)
            text = x if x.dtype is string else as_string(x)
            buckets = string_to_hash_bucket_fast(text, self._buckets) + self._known()
            if self._table is None:
                return buckets
            ids = self._table.lookup(x)
            return where_v2(not_equal(ids, self._table.default_value), ids, buckets)

        with name_scope(name, "Lookup"):
            return _each_key(keys, self.key_dtype, find)

    __getitem__ = lookup


class StaticVocabularyTable(TableWithBuckets):
    """A table from keys to ids, which hashes unknown keys into `num_oov_buckets` further ids."""

    def __init__(
        self,
        initializer: TableInitializer | None,
        num_oov_buckets: int,
        lookup_key_dtype: DTypeLike | None = None,
        name: str | None = None,
    ) -> None:
        if num_oov_buckets < 1:
            raise ValueError(f"num_oov_buckets must be at least 1, not {num_oov_buckets}")
        table = None if initializer is None else StaticHashTable(initializer, -1)
        super().__init__(table, num_oov_buckets, lookup_key_dtype, name)
