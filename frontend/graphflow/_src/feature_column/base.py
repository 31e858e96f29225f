"""The kinds of column, and what they take their tensors from.

A built-in column defines `dense`, `sequence` or `make_ids`. A program's own column defines
TensorFlow's methods, such as `get_dense_tensor` or the older `_get_dense_tensor`. Each of those
falls back on the next older one, and the oldest on the built-in one.
"""

from __future__ import annotations

import abc
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from graphflow._src.core.scopes import GraphKeys
from graphflow._src.core.sparse_tensor import (
    SparseTensor,
    SparseTensorValue,
    convert_to_tensor_or_sparse_tensor,
)
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import CollectionKey, Initializer, TensorLike
from graphflow._src.feature_column.ids import Ids, SparseIds
from graphflow._src.feature_column.state import StateManager
from graphflow._src.ops import arrays
from graphflow._src.ops.elementwise import cast
from graphflow._src.ops.examples import FixedLenFeature, VarLenFeature
from graphflow._src.ops.sparse_layout import sparse_reshape
from graphflow._src.variables.scopes import get_variable
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import float32, int64

ParseSpec = dict[str, FixedLenFeature | VarLenFeature]
Features = Mapping[str, "TensorLike | SparseTensor | SparseTensorValue"]
Keys = Sequence[CollectionKey] | None
# What a column makes of its features, before any variable applies. Weighted ids are a pair.
Transformed = Tensor | SparseTensor | tuple[SparseTensor, SparseTensor | None]
T = TypeVar("T")


class IdWeightPair(NamedTuple):
    id_tensor: SparseTensor
    weight_tensor: SparseTensor | None


class TensorSequenceLengthPair(NamedTuple):
    dense_tensor: Tensor
    sequence_length: Tensor


def _with_item_axis(key: str, x: Tensor | SparseTensor) -> Tensor | SparseTensor:
    """A vector becomes one column."""
    rank = x.shape.rank
    if rank == 0:
        raise ValueError(f"Feature (key: {key}) cannot have rank 0: it needs an axis of examples")
    if isinstance(x, Tensor):
        if rank is None:
            return arrays.reshape(x, [arrays.shape(x)[0], -1])
        return arrays.expand_dims(x, -1) if rank == 1 else x
    if rank is not None and rank > 1:
        return x
    sizes = arrays.concat([x.dense_shape, arrays.ones([1], int64)], 0)
    return sparse_reshape(x, arrays.concat([sizes[:2], x.dense_shape[2:]], 0))


@dataclass
class Inputs:
    """One batch of features, and how the columns that read it are to make their variables."""

    features: Features
    collections: Keys = None
    trainable: bool = True
    create: Callable[..., Variable] = get_variable
    # Where the variables are, if `create_state` has made them already.
    state: StateManager | None = None
    _made: dict[object, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.features, Mapping):
            raise ValueError(f"features must be a dictionary of tensors, not {self.features!r}")

    def once(self, key: object, make: Callable[[], T]) -> T:
        if key not in self._made:
            self._made[key] = make()
        made: T = self._made[key]
        return made

    def raw(self, key: str) -> Tensor | SparseTensor:
        if key not in self.features:
            known = ", ".join(map(str, self.features))
            raise ValueError(f"Feature {key} is not in features dictionary, which has {known}.")
        given = self.features[key]
        return self.once(
            key, lambda: _with_item_axis(key, convert_to_tensor_or_sparse_tensor(given))
        )

    def get(
        self, key: str | FeatureColumn, state_manager: StateManager | None = None
    ) -> Transformed:
        """A feature by its name, or what a column makes of its features. Each is made once."""
        if isinstance(key, str):
            return self.raw(key)
        if not isinstance(key, FeatureColumn):
            raise TypeError(f"key must be a name or a feature column, not {key!r}")
        made = self.once(key, lambda: key.transform_feature(self, state_manager or self.state))
        if made is None:
            raise ValueError(f"The transform_feature of the column {key.name} gives nothing")
        return made

    def ids(self, column: CategoricalColumn) -> Ids:
        def make() -> Ids:
            if not _overrides(column, CategoricalColumn, "get_sparse_tensors"):
                return column._own_ids(self)
            ids, weights = column.get_sparse_tensors(self, self.state or self.new_state(column))
            each = None if weights is None else cast(weights.values, float32)
            return SparseIds(ids.values, each, ids)

        return self.once((column, "ids"), make)

    def new_state(self, column: FeatureColumn) -> StateManager:
        """With the variables of `column`, made in the current scope."""
        create = functools.partial(self.create, collections=self.collections)
        column.create_state(state := StateManager(None, self.trainable, create=create))
        return state

    def making(self, collections: Keys, trainable: bool | None) -> Inputs:
        """The same features, for variables that also join `collections`."""
        keys = collections and list(dict.fromkeys([*collections, GraphKeys.GLOBAL_VARIABLES]))
        return replace(self, collections=keys or None, trainable=trainable is not False)

    def variable(
        self, name: str, shape: Sequence[int], initializer: Initializer, trainable: bool = True
    ) -> Variable:
        trainable = trainable and self.trainable
        return self.create(
            name, shape, float32, initializer, trainable=trainable, collections=self.collections
        )


def _overrides(column: FeatureColumn, base: type, method: str) -> bool:
    """Whether the column's class has its own `method`, or its own older form of it."""
    return any(getattr(type(column), x) is not getattr(base, x) for x in (method, f"_{method}"))


class FeatureColumn(abc.ABC):
    """Says how to read one feature, or a few. It holds no tensors, so it serves any graph."""

    _is_v2_column = True

    def __init_subclass__(cls) -> None:
        """A subclass may define a property by its older name."""
        for name in ("parse_example_spec", "variable_shape", "num_buckets"):
            if f"_{name}" in vars(cls) and name not in vars(cls):
                setattr(cls, name, vars(cls)[f"_{name}"])

    @property
    @abc.abstractmethod
    def name(self) -> str: ...

    @property
    @abc.abstractmethod
    def parse_example_spec(self) -> ParseSpec:
        """What `tf.parse_example` needs for the features that it reads."""

    @property
    def _parse_example_spec(self) -> ParseSpec:
        return self.parse_example_spec

    @property
    def parents(self) -> list[str | FeatureColumn]:
        """The columns, and the names of the features, that it reads itself."""
        return [*self.parse_example_spec]

    @property
    def _var_scope_name(self) -> str:
        return self.name

    def create_state(self, state_manager: StateManager) -> None:  # noqa: B027
        """Make the column's variables, if it has any."""

    def transform_feature(
        self, transformation_cache: Inputs, state_manager: StateManager | None
    ) -> Transformed:
        """What `transformation_cache.get` gives for this column."""
        return self._transform_feature(transformation_cache)

    def _transform_feature(self, inputs: Inputs) -> Transformed:
        raise NotImplementedError(f"{type(self).__name__} must define transform_feature")

    def __lt__(self, other: object) -> bool:
        return str(self) < str(other)


class DenseColumn(FeatureColumn):
    """Gives numbers of a fixed shape for each example, or for each step of one."""

    TensorSequenceLengthPair = TensorSequenceLengthPair

    @property
    @abc.abstractmethod
    def variable_shape(self) -> TensorShape: ...

    @property
    def _variable_shape(self) -> TensorShape:
        return self.variable_shape

    @property
    def width(self) -> int:
        return TensorShape(self.variable_shape).num_elements() or 0

    def dense(self, inputs: Inputs) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define get_dense_tensor")

    def sequence(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        raise ValueError(f"{self.name} is no sequence. Use one of the sequence_ columns.")

    def get_dense_tensor(
        self, transformation_cache: Inputs, state_manager: StateManager | None
    ) -> Tensor:
        """The numbers for each example."""
        inputs = replace(transformation_cache, state=state_manager)
        return self._get_dense_tensor(inputs, inputs.collections, inputs.trainable)

    def _get_dense_tensor(
        self, inputs: Inputs, weight_collections: Keys = None, trainable: bool | None = None
    ) -> Tensor:
        return self.dense(inputs.making(weight_collections, trainable))

    def get_sequence_dense_tensor(
        self, transformation_cache: Inputs, state_manager: StateManager | None
    ) -> tuple[Tensor, Tensor]:
        """The numbers for each step of each example, and the number of its steps."""
        inputs = replace(transformation_cache, state=state_manager)
        return self._get_sequence_dense_tensor(inputs, inputs.collections, inputs.trainable)

    def _get_sequence_dense_tensor(
        self, inputs: Inputs, weight_collections: Keys = None, trainable: bool | None = None
    ) -> tuple[Tensor, Tensor]:
        return TensorSequenceLengthPair(
            *self.sequence(inputs.making(weight_collections, trainable))
        )


class CategoricalColumn(FeatureColumn):
    """Gives any number of ids below `num_buckets` for each example."""

    IdWeightPair = IdWeightPair
    is_sequence = False

    @property
    @abc.abstractmethod
    def num_buckets(self) -> int: ...

    @property
    def _num_buckets(self) -> int:
        return self.num_buckets

    def make_ids(self, inputs: Inputs) -> Ids:
        raise NotImplementedError(f"{type(self).__name__} must define get_sparse_tensors")

    def _own_ids(self, inputs: Inputs) -> Ids:
        return inputs.once((self, "own ids"), lambda: self.make_ids(inputs))

    def _transform_feature(self, inputs: Inputs) -> Transformed:
        ids, weights = CategoricalColumn._get_sparse_tensors(self, inputs)
        return ids if weights is None else (ids, weights)

    def get_sparse_tensors(
        self, transformation_cache: Inputs, state_manager: StateManager | None
    ) -> tuple[SparseTensor, SparseTensor | None]:
        """The ids of each example, and their weights if they have any."""
        return self._get_sparse_tensors(transformation_cache)

    def _get_sparse_tensors(
        self, inputs: Inputs, weight_collections: Keys = None, trainable: bool | None = None
    ) -> tuple[SparseTensor, SparseTensor | None]:
        """The arguments for variables have no effect, since ids need none."""

        def pair() -> IdWeightPair:
            ids = self._own_ids(inputs).sparse()
            weights = None if ids.weights is None else ids.layout.with_values(ids.weights)
            return IdWeightPair(ids.tensor(), weights)

        return inputs.once((self, "pair"), pair)


def in_order(feature_columns: FeatureColumn | Iterable[FeatureColumn]) -> list[FeatureColumn]:
    """The columns by name, which is the order of their numbers in a layer's output."""
    if isinstance(feature_columns, Mapping):
        raise ValueError("Expected feature_columns to be iterable, found dict.")
    given = [feature_columns] if isinstance(feature_columns, FeatureColumn) else feature_columns
    by_name: dict[str, FeatureColumn] = {}
    for column in given:
        if not isinstance(column, FeatureColumn):
            raise ValueError(f"Items of feature_columns must be feature columns, not {column!r}")
        if column.name in by_name:
            raise ValueError(f"Duplicate feature column name: two are named {column.name}")
        by_name[column.name] = column
    if not by_name:
        raise ValueError("feature_columns must not be empty.")
    return [by_name[name] for name in sorted(by_name)]


def require_key(key: object) -> None:
    if not isinstance(key, str):
        raise ValueError(f"key must be a string, not {key!r}")


def require_positive(name: str, value: int | None, key: object) -> None:
    if value is None or value < 1:
        raise ValueError(f"{name} must be at least 1, but is {value} for {key}")
