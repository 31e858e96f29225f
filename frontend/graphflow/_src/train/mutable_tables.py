"""Tables that change while a graph runs, and that Savers save."""

from __future__ import annotations

import math

from graphflow._src.core.build import apply, convert_to_tensor, make_op
from graphflow._src.core.scopes import control_dependencies, init_scope
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops.assertions import assert_none_equal
from graphflow._src.ops.elementwise import not_equal
from graphflow._src.ops.indexing import boolean_mask, gather
from graphflow._src.ops.queues import declare
from graphflow._src.train.mirrors import mirror
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import as_dtype


class MutableHashTable:
    """A table that starts empty. Its values have the shape of `default_value`."""

    _reserved_keys: tuple[TensorLike, ...] = ()

    def __init__(
        self,
        key_dtype: DTypeLike,
        value_dtype: DTypeLike,
        default_value: TensorLike,
        name: str = "MutableHashTable",
        checkpoint: bool = True,
    ) -> None:
        self.key_dtype, self.value_dtype = as_dtype(key_dtype), as_dtype(value_dtype)
        self._dtypes = {"key_dtype": self.key_dtype, "value_dtype": self.value_dtype}
        self.resource_handle = declare("MutableHashTableV2", None, name, **self._dtypes)
        self.name = self.resource_handle.op.name.rpartition("/")[2]
        with init_scope():
            self._default = convert_to_tensor(default_value, self.value_dtype)
            self._value_shape = [int(size) for size in self._default.shape]
            self._mirrors: list[Variable] = []
            if checkpoint:
                keys, values = self._saved()
                contents = {"keys": keys, "values": values}
                self._mirrors = mirror(self.resource_handle.op.name, contents, self._replace)
        self.saveable = self

    def _saved(self) -> tuple[Tensor, Tensor]:
        return self.export()

    def _replace(self, keys: Tensor, values: Tensor) -> Operation:
        keys, values = arrays.reshape(keys, [-1]), arrays.reshape(values, [-1, *self._value_shape])
        for reserved in self._reserved_keys:  # which mark unused buckets
            used = not_equal(keys, reserved)
            keys, values = boolean_mask(keys, used), boolean_mask(values, used)
        with control_dependencies([self.remove(self.export()[0])]):
            return self.insert(keys, values)

    def _keys(self, keys: TensorLike) -> tuple[Tensor, Tensor]:
        return self.resource_handle, convert_to_tensor(keys, self.key_dtype)

    def lookup(self, keys: TensorLike, name: str | None = None) -> Tensor:
        """The value of each key, or the default."""
        return apply("MutableTableFind", *self._keys(keys), self._default, name=name)

    def insert(self, keys: TensorLike, values: TensorLike, name: str | None = None) -> Operation:
        """An op that gives each key its value."""
        inputs = *self._keys(keys), convert_to_tensor(values, self.value_dtype), self._default
        return make_op("MutableTableInsert", *inputs, name=name)

    def remove(self, keys: TensorLike, name: str | None = None) -> Operation:
        """An op that takes out those of the keys that are there."""
        return make_op("LookupTableRemoveV2", *self._keys(keys), name=name)

    def size(self, name: str | None = None) -> Tensor:
        """The number of entries."""
        return apply("LookupTableSizeV2", self.resource_handle, name=name)

    def export(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        """All keys, and their values."""
        op = make_op("LookupTableExportV2", self.resource_handle, name=name, **self._dtypes)
        return op.outputs[0], arrays.reshape(op.outputs[1], [-1, *self._value_shape])


class DenseHashTable(MutableHashTable):
    """A MutableHashTable with two reserved keys. `initial_num_buckets` is a hint without effect."""

    def __init__(
        self,
        key_dtype: DTypeLike,
        value_dtype: DTypeLike,
        default_value: TensorLike,
        empty_key: TensorLike,
        deleted_key: TensorLike,
        initial_num_buckets: int | None = None,
        name: str = "MutableDenseHashTable",
        checkpoint: bool = True,
    ) -> None:
        with init_scope():
            self._reserved_keys = convert_to_tensor(empty_key, key_dtype), deleted_key
        if self._reserved_keys[0].shape.rank:
            raise NotImplementedError("A table's keys are scalars, so empty_key must be one")
        super().__init__(key_dtype, value_dtype, default_value, name, checkpoint)

    def _saved(self) -> tuple[Tensor, Tensor]:
        """TensorFlow restores a row for each bucket, and looks for a key where its hash says."""
        keys, values = self.export()
        buckets = apply("DenseHashBuckets", keys)
        keys = gather(arrays.concat([keys, [self._reserved_keys[0]]], 0), buckets)
        values = gather(arrays.concat([values, [self._default]], 0), buckets)
        return keys[:, None], arrays.reshape(values, [-1, math.prod(self._value_shape)])

    def _keys(self, keys: TensorLike) -> tuple[Tensor, Tensor]:
        handle, given = super()._keys(keys)
        message = "The empty_key and the deleted_key cannot be keys of the table"
        checks = [assert_none_equal(given, x, message=message) for x in self._reserved_keys]
        with control_dependencies(checks):
            return handle, arrays.identity(given)

    insert_or_assign, erase = MutableHashTable.insert, MutableHashTable.remove
