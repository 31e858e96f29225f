"""Columns that give numbers."""

from __future__ import annotations

import itertools
import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import DTypeLike, Initializer, StrPath, TensorLike
from graphflow._src.feature_column.base import (
    CategoricalColumn,
    DenseColumn,
    FeatureColumn,
    Inputs,
    ParseSpec,
    Transformed,
    require_key,
    require_positive,
)
from graphflow._src.feature_column.ids import Ids, PaddedIds
from graphflow._src.feature_column.state import StateManager
from graphflow._src.ops import arrays
from graphflow._src.ops.crosses import bucketize
from graphflow._src.ops.elementwise import cast, maximum
from graphflow._src.ops.examples import FixedLenFeature, VarLenFeature
from graphflow._src.ops.indexing import one_hot
from graphflow._src.ops.reductions import unsorted_segment_max
from graphflow._src.ops.sparse_layout import sparse_tensor_to_dense
from graphflow._src.train.checkpoint_reading import init_from_checkpoint
from graphflow._src.variables.initializers import TruncatedNormal
from graphflow._src.variables.partitioned import parts_of
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import DType, as_dtype, float32, int64

Normalizer = Callable[..., Tensor | SparseTensor]
_TABLE = "embedding_weights"


def _as_dense(x: Transformed) -> Tensor:
    if not isinstance(x, Tensor):
        raise TypeError(f"A column of numbers must give a dense Tensor, not {x!r}")
    return x


def _lengths(steps: SparseTensor) -> Tensor:
    """For each example, the number of steps up to its last entry."""
    rows, ends = steps.indices[:, 0], steps.indices[:, 1] + 1
    return maximum(unsorted_segment_max(ends, rows, steps.dense_shape[0]), 0)


@dataclass(frozen=True)
class _Numbers(DenseColumn):
    key: str
    shape: tuple[int, ...]
    default_value: TensorLike | None
    dtype: DType
    normalizer_fn: Normalizer | None

    def __post_init__(self) -> None:
        require_key(self.key)
        if not (self.dtype.is_integer or self.dtype.is_floating):
            raise ValueError(f"The dtype of {self.key} must be convertible to float: {self.dtype}")
        if self.normalizer_fn is not None and not callable(self.normalizer_fn):
            raise TypeError(f"normalizer_fn must be a callable, not {self.normalizer_fn!r}")

    @property
    def name(self) -> str:
        return self.key

    @property
    def variable_shape(self) -> TensorShape:
        return TensorShape(self.shape)

    def _normalized(self, inputs: Inputs) -> Tensor | SparseTensor:
        feature = inputs.raw(self.key)
        return feature if self.normalizer_fn is None else self.normalizer_fn(feature)


@dataclass(frozen=True)
class NumericColumn(_Numbers):
    @property
    def parse_example_spec(self) -> ParseSpec:
        return {self.key: FixedLenFeature(self.shape, self.dtype, self.default_value)}

    def _transform_feature(self, inputs: Inputs) -> Transformed:
        if isinstance(inputs.raw(self.key), SparseTensor):
            raise ValueError(f"The feature of the numeric column {self.key} cannot be sparse")
        return cast(self._normalized(inputs), float32)

    def dense(self, inputs: Inputs) -> Tensor:
        return _as_dense(inputs.get(self))


@dataclass(frozen=True)
class SequenceNumericColumn(_Numbers):
    @property
    def parse_example_spec(self) -> ParseSpec:
        return {self.key: VarLenFeature(self.dtype)}

    def dense(self, inputs: Inputs) -> Tensor:
        raise ValueError(f"{self.name} is a sequence, and so needs a layer for sequences")

    def sequence(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        steps = SparseTensor.from_value(self._normalized(inputs))
        padded = sparse_tensor_to_dense(steps, np.array(self.default_value, steps.dtype.numpy))
        each = self.width if steps.shape.rank == 2 else 1
        shaped = arrays.reshape(padded, [arrays.dimension(padded, 0), -1, *self.shape])
        return shaped, (_lengths(steps) + each - 1) // each


@dataclass(frozen=True)
class BucketizedColumn(DenseColumn, CategoricalColumn):
    source_column: NumericColumn
    boundaries: tuple[float, ...]

    @property
    def name(self) -> str:
        return f"{self.source_column.name}_bucketized"

    @property
    def parse_example_spec(self) -> ParseSpec:
        return self.source_column.parse_example_spec

    @property
    def variable_shape(self) -> TensorShape:
        return TensorShape([*self.source_column.shape, len(self.boundaries) + 1])

    @property
    def num_buckets(self) -> int:
        return self.width

    @property
    def parents(self) -> list[str | FeatureColumn]:
        return [self.source_column]

    def _transform_feature(self, inputs: Inputs) -> Transformed:
        return bucketize(self.source_column.dense(inputs), self.boundaries)

    def _buckets(self, inputs: Inputs) -> Tensor:
        return _as_dense(inputs.get(self))

    def dense(self, inputs: Inputs) -> Tensor:
        return one_hot(self._buckets(inputs), len(self.boundaries) + 1)

    def make_ids(self, inputs: Inputs) -> Ids:
        starts = np.arange(0, self.num_buckets, len(self.boundaries) + 1)
        ids = arrays.reshape(cast(self._buckets(inputs), int64), [-1, len(starts)]) + starts
        return PaddedIds(ids, None, arrays.fill(arrays.shape(ids), True))


@dataclass(frozen=True)
class _OfIds(DenseColumn):
    categorical_column: CategoricalColumn

    def __post_init__(self) -> None:
        if not isinstance(self.categorical_column, CategoricalColumn):
            raise ValueError(f"Expected a categorical column, not {self.categorical_column!r}")

    @property
    def parse_example_spec(self) -> ParseSpec:
        return self.categorical_column.parse_example_spec

    @property
    def parents(self) -> list[str | FeatureColumn]:
        return [self.categorical_column]

    def _numbers(self, ids: Ids, inputs: Inputs) -> Tensor:
        raise NotImplementedError

    def dense(self, inputs: Inputs) -> Tensor:
        if self.categorical_column.is_sequence:
            raise ValueError(f"{self.name} is a sequence, and so needs a layer for sequences")
        return self._numbers(inputs.ids(self.categorical_column), inputs)

    def sequence(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        if not self.categorical_column.is_sequence:
            return super().sequence(inputs)
        ids = inputs.ids(self.categorical_column)
        return self._numbers(ids, inputs), _lengths(ids.sparse().layout)


@dataclass(frozen=True)
class IndicatorColumn(_OfIds):
    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_indicator"

    @property
    def variable_shape(self) -> TensorShape:
        return TensorShape([1, self.categorical_column.num_buckets])

    def _numbers(self, ids: Ids, inputs: Inputs) -> Tensor:
        return ids.counted(self.width)

    def _transform_feature(self, inputs: Inputs) -> Transformed:
        return self._numbers(inputs.ids(self.categorical_column), inputs)


@dataclass(frozen=True)
class EmbeddingColumn(_OfIds):
    dimension: int
    combiner: str
    initializer: Initializer
    ckpt_to_load_from: StrPath | None
    tensor_name_in_ckpt: str | None
    max_norm: float | None
    trainable: bool

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_embedding"

    @property
    def variable_shape(self) -> TensorShape:
        return TensorShape([self.dimension])

    @property
    def _table_shape(self) -> tuple[int, int]:
        return self.categorical_column.num_buckets, self.dimension

    def _transform_feature(self, inputs: Inputs) -> Transformed:
        return inputs.get(self.categorical_column)

    def create_state(self, state_manager: StateManager) -> None:
        options = self._table_shape, float32, self.trainable
        state_manager.create_variable(self, _TABLE, *options, None, self.initializer)

    def _table(self, inputs: Inputs) -> list[Variable]:
        if inputs.state is None:
            table = inputs.variable(_TABLE, self._table_shape, self.initializer, self.trainable)
        else:
            table = inputs.state.get_variable(self, _TABLE)
        if self.ckpt_to_load_from and self.tensor_name_in_ckpt:
            init_from_checkpoint(self.ckpt_to_load_from, {self.tensor_name_in_ckpt: table})
        return parts_of(table)

    def _numbers(self, ids: Ids, inputs: Inputs) -> Tensor:
        return ids.embedded(self._table(inputs), self.combiner, self.max_norm)


@dataclass(frozen=True)
class SharedEmbeddingColumn(EmbeddingColumn):
    shared_embedding_collection_name: str

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_shared_embedding"

    @property
    def _var_scope_name(self) -> str:
        return self.shared_embedding_collection_name

    def create_state(self, state_manager: StateManager) -> None:
        """The first of the columns to be applied makes the table."""

    def _table(self, inputs: Inputs) -> list[Variable]:
        parts = get_default_graph().get_collection_ref(self._var_scope_name)
        if not parts:
            parts += super()._table(replace(inputs, state=None))
        found = sum(int(x.shape[0]) for x in parts), int(parts[0].shape[1])
        if found != self._table_shape:
            raise ValueError(
                f"The collection {self._var_scope_name} holds a table of shape {found}"
            )
        return list(parts)


def _checked_shape(shape: int | Sequence[int], key: str) -> tuple[int, ...]:
    sizes = tuple(shape) if isinstance(shape, Sequence) else (shape,)
    if not all(isinstance(size, numbers.Integral) for size in sizes):
        raise TypeError(f"shape dimensions must be integer, but {key} has {shape}")
    require_positive("Each size of shape", min(sizes, default=1), key)
    return tuple(map(int, sizes))


def _nested_tuple(value: TensorLike) -> TensorLike:
    return tuple(map(_nested_tuple, value)) if isinstance(value, list) else value


def numeric_column(
    key: str,
    shape: int | Sequence[int] = (1,),
    default_value: TensorLike | None = None,
    dtype: DTypeLike = float32,
    normalizer_fn: Normalizer | None = None,
) -> NumericColumn:
    """A feature of numbers, as float32. `default_value` and `dtype` are for parsing Examples."""
    sizes, dtype, default = _checked_shape(shape, key), as_dtype(dtype), None
    if default_value is not None:
        given = np.asarray(default_value)
        if given.shape not in ((), sizes):
            raise ValueError(f"The default_value of {key} must be one number or of shape {sizes}")
        if given.dtype.kind not in ("iubf" if dtype.is_floating else "iub"):
            raise TypeError(f"The default_value of {key} must be compatible with {dtype.name}")
        default = _nested_tuple(np.broadcast_to(given, sizes).tolist())
    return NumericColumn(key, sizes, default, dtype, normalizer_fn)


def sequence_numeric_column(
    key: str,
    shape: int | Sequence[int] = (1,),
    default_value: float = 0.0,
    dtype: DTypeLike = float32,
    normalizer_fn: Normalizer | None = None,
) -> SequenceNumericColumn:
    """A sparse feature with numbers for each step of a sequence, padded with `default_value`."""
    sizes = _checked_shape(shape, key)
    return SequenceNumericColumn(key, sizes, default_value, as_dtype(dtype), normalizer_fn)


def bucketized_column(
    source_column: NumericColumn, boundaries: Sequence[float]
) -> BucketizedColumn:
    """The interval that each number is in. An interval includes its lower boundary."""
    if not isinstance(source_column, NumericColumn) or len(source_column.shape) > 1:
        raise ValueError(f"source_column must be a numeric_column of one axis: {source_column!r}")
    listed = isinstance(boundaries, (list, tuple, np.ndarray)) and len(boundaries)
    if not listed or any(a >= b for a, b in itertools.pairwise(boundaries)):
        raise ValueError(f"boundaries must be a sorted list that is not empty, not {boundaries}")
    return BucketizedColumn(source_column, tuple(boundaries))


def indicator_column(categorical_column: CategoricalColumn) -> IndicatorColumn:
    """For each id of a categorical column, how often it occurs, or its total weight."""
    return IndicatorColumn(categorical_column)


def embedding_column(
    categorical_column: CategoricalColumn,
    dimension: int,
    combiner: str = "mean",
    initializer: Initializer | None = None,
    ckpt_to_load_from: StrPath | None = None,
    tensor_name_in_ckpt: str | None = None,
    max_norm: float | None = None,
    trainable: bool = True,
) -> EmbeddingColumn:
    """A learned vector for each id. `combiner` is "mean", "sum" or "sqrtn"."""
    require_positive("dimension", dimension, categorical_column)
    if (ckpt_to_load_from is None) != (tensor_name_in_ckpt is None):
        raise ValueError("Must specify both ckpt_to_load_from and tensor_name_in_ckpt, or neither")
    if initializer is None:
        initializer = TruncatedNormal(0.0, 1 / math.sqrt(dimension))
    elif not callable(initializer):
        raise ValueError(f"initializer must be callable, not {initializer!r}")
    options = combiner, initializer, ckpt_to_load_from, tensor_name_in_ckpt, max_norm, trainable
    return EmbeddingColumn(categorical_column, int(dimension), *options)


def shared_embedding_columns(
    categorical_columns: Sequence[CategoricalColumn],
    dimension: int,
    combiner: str = "mean",
    initializer: Initializer | None = None,
    shared_embedding_collection_name: str | None = None,
    ckpt_to_load_from: StrPath | None = None,
    tensor_name_in_ckpt: str | None = None,
    max_norm: float | None = None,
    trainable: bool = True,
) -> list[SharedEmbeddingColumn]:
    """An `embedding_column` for each column, all with one table."""
    options = combiner, initializer, ckpt_to_load_from, tensor_name_in_ckpt, max_norm, trainable
    columns = [embedding_column(x, dimension, *options) for x in categorical_columns]
    inner = (getattr(x, "categorical_column", x) for x in categorical_columns)
    if len({(type(x), x.num_buckets) for x in inner}) != 1:
        raise ValueError("Columns that share a table must have one type and one number of buckets")
    names = "_".join(sorted(x.name for x in categorical_columns))
    name = shared_embedding_collection_name or f"{names}_shared_embedding"
    return [
        SharedEmbeddingColumn(**vars(x), shared_embedding_collection_name=name) for x in columns
    ]
