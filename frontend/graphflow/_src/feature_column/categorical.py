"""Columns that give ids."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, StrPath
from graphflow._src.feature_column.base import (
    CategoricalColumn,
    FeatureColumn,
    Inputs,
    ParseSpec,
    require_key,
    require_positive,
)
from graphflow._src.feature_column.ids import Ids, PaddedIds, SparseIds, ids_of
from graphflow._src.lookup import (
    KeyValueTensorInitializer,
    StaticHashTable,
    TableInitializer,
    TableWithBuckets,
    TextFileIndex,
    TextFileInitializer,
)
from graphflow._src.ops import arrays
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.crosses import cross_hashed
from graphflow._src.ops.elementwise import cast
from graphflow._src.ops.examples import VarLenFeature
from graphflow._src.ops.indexing import where_v2
from graphflow._src.ops.text import as_string, string_to_hash_bucket_fast
from graphflow_format.ir.dtypes import DType, as_dtype, float32, int64, string

Vocabulary = Sequence[str] | Sequence[bytes] | Sequence[int]


def _string_or_integer(dtype: DTypeLike, key: str) -> DType:
    if (dtype := as_dtype(dtype)) is not string and not dtype.is_integer:
        raise ValueError(f"The dtype of column {key} must be string or integer, not {dtype.name}")
    return dtype


@dataclass(frozen=True)
class _OfOneFeature(CategoricalColumn):
    key: str
    dtype: DType

    def __post_init__(self) -> None:
        require_key(self.key)

    @property
    def name(self) -> str:
        return self.key

    @property
    def parse_example_spec(self) -> ParseSpec:
        return {self.key: VarLenFeature(self.dtype)}

    def _items(self, inputs: Inputs) -> Ids:
        """The feature's strings, or its integers as int64."""
        feature = inputs.raw(self.key)
        if not (feature.dtype.is_integer if self.dtype.is_integer else feature.dtype is string):
            raise ValueError(
                f"The feature {self.key} is {feature.dtype.name}, but the dtype of its column is"
                f" {self.dtype.name}"
            )
        return ids_of(feature).mapped(lambda x: x if x.dtype is string else cast(x, int64))


@dataclass(frozen=True)
class HashedCategoricalColumn(_OfOneFeature):
    hash_bucket_size: int

    @property
    def num_buckets(self) -> int:
        return self.hash_bucket_size

    def make_ids(self, inputs: Inputs) -> Ids:
        items = self._items(inputs)
        texts = items if self.dtype is string else items.mapped(as_string)
        return texts.mapped(lambda x: string_to_hash_bucket_fast(x, self.num_buckets, "lookup"))


@dataclass(frozen=True)
class IdentityCategoricalColumn(_OfOneFeature):
    number_buckets: int
    default_value: int | None

    @property
    def num_buckets(self) -> int:
        return self.number_buckets

    def make_ids(self, inputs: Inputs) -> Ids:
        items = self._items(inputs)
        inside = (items.values >= 0) & (items.values < self.num_buckets)
        if self.default_value is not None:
            return replace(items, values=where_v2(inside, items.values, self.default_value))
        problem = f"An id of the column {self.key} is not in [0, {self.num_buckets})"
        return replace(items, values=checked(items.values, inside | ~items.present, problem))


@dataclass(frozen=True)
class _WithVocabulary(_OfOneFeature):
    vocabulary_size: int
    default_value: int
    num_oov_buckets: int

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive("The size of the vocabulary", self.vocabulary_size, self.key)
        if self.num_oov_buckets < 0:
            raise ValueError(f"Invalid num_oov_buckets {self.num_oov_buckets} in {self.key}")
        if self.num_oov_buckets and self.default_value != -1:
            raise ValueError(f"Can't specify both num_oov_buckets and default_value in {self.key}")

    @property
    def num_buckets(self) -> int:
        return self.vocabulary_size + self.num_oov_buckets

    def _entries(self, key_dtype: DType) -> TableInitializer:
        raise NotImplementedError

    def make_ids(self, inputs: Inputs) -> Ids:
        items = self._items(inputs)
        entries = self._entries(items.values.dtype)
        table = StaticHashTable(entries, self.default_value, f"{self.key}_lookup")
        return items.mapped(TableWithBuckets(table, self.num_oov_buckets, None, None).lookup)


@dataclass(frozen=True)
class VocabularyListCategoricalColumn(_WithVocabulary):
    vocabulary_list: Vocabulary

    def _entries(self, key_dtype: DType) -> TableInitializer:
        ids = np.arange(self.vocabulary_size, dtype=np.int64)
        return KeyValueTensorInitializer(self.vocabulary_list, ids, key_dtype)


@dataclass(frozen=True)
class VocabularyFileCategoricalColumn(_WithVocabulary):
    vocabulary_file: StrPath

    def _entries(self, key_dtype: DType) -> TableInitializer:
        columns = key_dtype, TextFileIndex.WHOLE_LINE, int64, TextFileIndex.LINE_NUMBER
        return TextFileInitializer(self.vocabulary_file, *columns, self.vocabulary_size)


@dataclass(frozen=True)
class _Wrapping(CategoricalColumn):
    categorical_column: CategoricalColumn

    @property
    def num_buckets(self) -> int:
        return self.categorical_column.num_buckets

    @property
    def parents(self) -> list[str | FeatureColumn]:
        return [self.categorical_column]


@dataclass(frozen=True)
class WeightedCategoricalColumn(_Wrapping):
    weight_feature_key: str
    dtype: DType

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_weighted_by_{self.weight_feature_key}"

    @property
    def parents(self) -> list[str | FeatureColumn]:
        return [self.categorical_column, self.weight_feature_key]

    @property
    def parse_example_spec(self) -> ParseSpec:
        spec = self.categorical_column.parse_example_spec
        if self.weight_feature_key in spec:
            raise ValueError(f"The feature {self.weight_feature_key} cannot be ids and weights too")
        return spec | {self.weight_feature_key: VarLenFeature(self.dtype)}

    def make_ids(self, inputs: Inputs) -> Ids:
        ids, given = inputs.ids(self.categorical_column), inputs.raw(self.weight_feature_key)
        if given.dtype is not self.dtype:
            raise ValueError(f"Bad dtype: {self.name} takes {self.dtype.name} weights: {given!r}")
        if isinstance(ids, PaddedIds) and isinstance(given, Tensor):
            weights = arrays.reshape(given, arrays.shape(ids.values))
            return replace(ids, weights=cast(weights, float32))
        return replace(ids.sparse(), weights=cast(ids_of(given, 0).sparse().values, float32))


@dataclass(frozen=True)
class SequenceCategoricalColumn(_Wrapping):
    is_sequence = True

    @property
    def name(self) -> str:
        return self.categorical_column.name

    @property
    def parse_example_spec(self) -> ParseSpec:
        return self.categorical_column.parse_example_spec

    def make_ids(self, inputs: Inputs) -> Ids:
        return inputs.ids(self.categorical_column).grouped(2)


def _all_present(first: Tensor, second: Tensor) -> Tensor:
    return arrays.reshape(first[:, :, None] & second[:, None], [arrays.dimension(first, 0), -1])


@dataclass(frozen=True)
class CrossedColumn(CategoricalColumn):
    keys: tuple[str | CategoricalColumn, ...]
    hash_bucket_size: int
    hash_key: int | None

    def _leaves(self) -> Iterator[str | CategoricalColumn]:
        for key in self.keys:
            yield from key._leaves() if isinstance(key, CrossedColumn) else [key]

    @property
    def name(self) -> str:
        return "_X_".join(sorted(x if isinstance(x, str) else x.name for x in self._leaves()))

    @property
    def parents(self) -> list[str | FeatureColumn]:
        return list(self.keys)

    @property
    def num_buckets(self) -> int:
        return self.hash_bucket_size

    @property
    def parse_example_spec(self) -> ParseSpec:
        spec: ParseSpec = {}
        for key in self.keys:
            spec |= {key: VarLenFeature(string)} if isinstance(key, str) else key.parse_example_spec
        return spec

    def make_ids(self, inputs: Inputs) -> Ids:
        # The hash takes raw dense features last, and with their empty strings.
        first: list[Ids] = []
        last: list[Tensor] = []
        for key in self._leaves():
            if not isinstance(key, str):
                first.append(inputs.ids(key))
            elif isinstance(feature := inputs.raw(key), Tensor):
                last.append(feature)
            else:
                first.append(ids_of(feature))
        if any(x.weights is not None for x in first):
            raise ValueError(f"crossed_column does not support weights, as in {self.name}")
        options = self.hash_bucket_size, self.hash_key
        if any(isinstance(x, SparseIds) for x in first):
            return ids_of(cross_hashed([*(x.sparse().tensor() for x in first), *last], *options))
        masks = [*(x.present for x in first), *(arrays.fill(arrays.shape(x), True) for x in last)]
        present = functools.reduce(_all_present, masks)
        hashes = cross_hashed([*(x.values for x in first), *last], *options).values
        return PaddedIds(arrays.reshape(hashes, arrays.shape(present)), None, present)


def categorical_column_with_hash_bucket(
    key: str, hash_bucket_size: int, dtype: DTypeLike = string
) -> HashedCategoricalColumn:
    """Ids that are the hashes of a feature's strings or integers."""
    require_positive("hash_bucket_size", hash_bucket_size, key)
    return HashedCategoricalColumn(key, _string_or_integer(dtype, key), int(hash_bucket_size))


def categorical_column_with_identity(
    key: str, num_buckets: int, default_value: int | None = None
) -> IdentityCategoricalColumn:
    """A feature of ids. One that is out of range becomes `default_value`, or else is an error."""
    require_positive("num_buckets", num_buckets, key)
    if default_value is not None and not 0 <= default_value < num_buckets:
        raise ValueError(f"default_value {default_value} not in range [0, {num_buckets}) for {key}")
    return IdentityCategoricalColumn(key, int64, int(num_buckets), default_value)


def categorical_column_with_vocabulary_list(
    key: str,
    vocabulary_list: Vocabulary,
    dtype: DTypeLike | None = None,
    default_value: int = -1,
    num_oov_buckets: int = 0,
) -> VocabularyListCategoricalColumn:
    """Ids that are positions in a list. Other values get `default_value`, or are hashed."""
    words: Vocabulary = tuple(() if vocabulary_list is None else vocabulary_list)  # type: ignore[assignment]
    require_positive("The length of vocabulary_list", len(words), key)
    if len(set(words)) != len(words):
        raise ValueError(f"Duplicate keys in the vocabulary_list of {key}")
    texts = all(isinstance(x, (str, bytes)) for x in words)
    own = string if texts else _string_or_integer(np.array(words).dtype, key)
    wanted = own if dtype is None else _string_or_integer(dtype, key)
    if wanted.is_integer != own.is_integer:
        raise ValueError(f"The dtype of {key} is {wanted.name}, but its vocabulary is {own.name}")
    options = len(words), default_value, num_oov_buckets or 0
    return VocabularyListCategoricalColumn(key, wanted, *options, words)


def categorical_column_with_vocabulary_file(
    key: str,
    vocabulary_file: StrPath,
    vocabulary_size: int | None = None,
    num_oov_buckets: int = 0,
    default_value: int | None = None,
    dtype: DTypeLike = string,
) -> VocabularyFileCategoricalColumn:
    """Ids that are line numbers in a file. Other values get `default_value`, or are hashed."""
    if not vocabulary_file or (vocabulary_size is None and not os.path.isfile(vocabulary_file)):
        raise ValueError(f"The vocabulary_file of {key}, {vocabulary_file!r}, does not exist")
    if vocabulary_size is None:
        with open(vocabulary_file, "rb") as file:
            vocabulary_size = sum(1 for _ in file)
    options = vocabulary_size, -1 if default_value is None else default_value, num_oov_buckets or 0
    return VocabularyFileCategoricalColumn(
        key, _string_or_integer(dtype, key), *options, vocabulary_file
    )


def weighted_categorical_column(
    categorical_column: CategoricalColumn, weight_feature_key: str, dtype: DTypeLike = float32
) -> WeightedCategoricalColumn:
    """A column's ids, each with its weight from another feature of the same shape."""
    if dtype is None or not (as_dtype(dtype).is_integer or as_dtype(dtype).is_floating):
        raise ValueError(f"dtype {dtype} is not convertible to float.")
    return WeightedCategoricalColumn(categorical_column, weight_feature_key, as_dtype(dtype))


def crossed_column(
    keys: Sequence[str | CategoricalColumn], hash_bucket_size: int, hash_key: int | None = None
) -> CrossedColumn:
    """Ids that are the hashes of each combination of several features or categorical columns."""
    require_positive("hash_bucket_size", hash_bucket_size, keys)
    if not keys or len(keys) < 2:
        raise ValueError(f"keys must be a list with length > 1, not {keys}")
    for key in keys:
        if isinstance(key, HashedCategoricalColumn):
            raise ValueError(f"A hashed column cannot be crossed. Give its key, {key.key!r}.")
        if not isinstance(key, (str, CategoricalColumn)):
            raise ValueError(f"Each of keys must be a name or a categorical column, not {key!r}")
    return CrossedColumn(tuple(keys), int(hash_bucket_size), hash_key)


def sequence_categorical_column_with_hash_bucket(
    key: str, hash_bucket_size: int, dtype: DTypeLike = string
) -> SequenceCategoricalColumn:
    """`categorical_column_with_hash_bucket` for each step of a sequence."""
    column = categorical_column_with_hash_bucket(key, hash_bucket_size, dtype)
    return SequenceCategoricalColumn(column)


def sequence_categorical_column_with_identity(
    key: str, num_buckets: int, default_value: int | None = None
) -> SequenceCategoricalColumn:
    """`categorical_column_with_identity` for each step of a sequence."""
    column = categorical_column_with_identity(key, num_buckets, default_value)
    return SequenceCategoricalColumn(column)


def sequence_categorical_column_with_vocabulary_list(
    key: str,
    vocabulary_list: Vocabulary,
    dtype: DTypeLike | None = None,
    default_value: int = -1,
    num_oov_buckets: int = 0,
) -> SequenceCategoricalColumn:
    """`categorical_column_with_vocabulary_list` for each step of a sequence."""
    options = vocabulary_list, dtype, default_value, num_oov_buckets
    return SequenceCategoricalColumn(categorical_column_with_vocabulary_list(key, *options))


def sequence_categorical_column_with_vocabulary_file(
    key: str,
    vocabulary_file: StrPath,
    vocabulary_size: int | None = None,
    num_oov_buckets: int = 0,
    default_value: int | None = None,
    dtype: DTypeLike = string,
) -> SequenceCategoricalColumn:
    """`categorical_column_with_vocabulary_file` for each step of a sequence."""
    options = vocabulary_file, vocabulary_size, num_oov_buckets, default_value, dtype
    return SequenceCategoricalColumn(categorical_column_with_vocabulary_file(key, *options))
