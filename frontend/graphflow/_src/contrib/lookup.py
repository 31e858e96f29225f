"""tf.contrib.lookup: vocabularies, from words to ids and back."""

from __future__ import annotations

from typing import Any

from graphflow._src.core.build import convert_to_tensor, either_name
from graphflow._src.core.tensor import Tensor, TensorLike
from graphflow._src.lookup import (
    KeyValueTensorInitializer,
    StaticHashTable,
    TableWithBuckets,
    TextFileInitializer,
)
from graphflow._src.ops import arrays
from graphflow._src.ops.elementwise import cast
from graphflow_format.ir.dtypes import as_dtype, int64, string
from graphflow_format.ops.tables import LINE_NUMBER, WHOLE_LINE

FastHashSpec = "fasthash", None


class HashTable(StaticHashTable):
    """Tables with one `shared_name` are one table, which any of their initializers fills."""

    def __init__(
        self, initializer: Any, default_value: TensorLike, shared_name: Any = None, name: Any = None
    ) -> None:
        self._shared_name = shared_name
        super().__init__(initializer, default_value, name)


class IdTableWithHashBuckets(TableWithBuckets):
    def __init__(
        self,
        table: Any,
        num_oov_buckets: int,
        hasher_spec: Any = FastHashSpec,
        name: str | None = None,
        key_dtype: Any = None,
    ) -> None:
        if hasher_spec != FastHashSpec:
            raise NotImplementedError(f"The only hash is FastHashSpec, not {hasher_spec!r}")
        super().__init__(table, num_oov_buckets, key_dtype, name)


def _to_ids(initializer: Any, buckets: int, default: int, hasher: Any, name: Any) -> Any:
    table = StaticHashTable(initializer, default, name)
    return IdTableWithHashBuckets(table, buckets, hasher, name) if buckets else table


def _numbered(mapping: Any, vocabulary_list: Any, dtype: Any) -> tuple[Tensor, Tensor]:
    """contrib calls the words `mapping`, and TensorFlow's inner module `vocabulary_list`."""
    given = either_name("mapping", mapping, "vocabulary_list", vocabulary_list)
    if given is None:
        raise ValueError("A table needs the list of its words")
    words = convert_to_tensor(given, dtype)
    return words, cast(arrays.range(arrays.size(words)), int64)


def index_table_from_file(
    vocabulary_file: TensorLike = None,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: int = -1,
    hasher_spec: Any = FastHashSpec,
    key_dtype: Any = string,
    name: str | None = None,
    key_column_index: int = WHOLE_LINE,
    value_column_index: int = LINE_NUMBER,
    delimiter: str = "\t",
) -> Any:
    columns = as_dtype(key_dtype), key_column_index, int64, value_column_index
    initializer = TextFileInitializer(vocabulary_file, *columns, vocab_size, delimiter)
    return _to_ids(initializer, num_oov_buckets, default_value, hasher_spec, name)


def index_table_from_tensor(
    mapping: TensorLike = None,
    num_oov_buckets: int = 0,
    default_value: int = -1,
    hasher_spec: Any = FastHashSpec,
    dtype: Any = string,
    name: str | None = None,
    *,
    vocabulary_list: TensorLike = None,
) -> Any:
    initializer = KeyValueTensorInitializer(*_numbered(mapping, vocabulary_list, dtype))
    return _to_ids(initializer, num_oov_buckets, default_value, hasher_spec, name)


def index_to_string_table_from_file(
    vocabulary_file: TensorLike,
    vocab_size: int | None = None,
    default_value: Any = "UNK",
    name: str | None = None,
    key_column_index: int = LINE_NUMBER,
    value_column_index: int = WHOLE_LINE,
    delimiter: str = "\t",
) -> StaticHashTable:
    columns = int64, key_column_index, string, value_column_index
    initializer = TextFileInitializer(vocabulary_file, *columns, vocab_size, delimiter)
    return StaticHashTable(initializer, default_value, name)


def index_to_string_table_from_tensor(
    mapping: TensorLike = None,
    default_value: Any = "UNK",
    name: str | None = None,
    *,
    vocabulary_list: TensorLike = None,
) -> StaticHashTable:
    words, ids = _numbered(mapping, vocabulary_list, string)
    return StaticHashTable(KeyValueTensorInitializer(ids, words), default_value, name)


def string_to_index_table_from_file(
    vocabulary_file: TensorLike = None,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: int = -1,
    hasher_spec: Any = FastHashSpec,
    name: str | None = None,
) -> Any:
    return index_table_from_file(
        vocabulary_file, num_oov_buckets, vocab_size, default_value, hasher_spec, name=name
    )


def string_to_index_table_from_tensor(
    mapping: TensorLike,
    num_oov_buckets: int = 0,
    default_value: int = -1,
    hasher_spec: Any = FastHashSpec,
    name: str | None = None,
) -> Any:
    return index_table_from_tensor(mapping, num_oov_buckets, default_value, hasher_spec, name=name)
