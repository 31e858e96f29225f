"""The structure of a dataset's elements: tuples and dicts of tensors. A list is one tensor.

A dataset's ops hold only dense tensors, so a sparse one passes through them serialized.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from graphflow._src.core import nest
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.sparse_tensor import SparseTensor, is_sparse
from graphflow._src.core.specs import SparseTensorSpec, TensorSpec, TypeSpec
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape, as_shape
from graphflow._src.core.typing import Nested, ShapeLike, TensorLike
from graphflow._src.ops.boxed_sparse import (
    deserialize_many_sparse,
    serialize_many_sparse,
    serialize_sparse,
)
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import DType, as_dtype, string, variant
from graphflow_format.ir.shapes import Shape, TensorType

Key = TypeVar("Key")


def layout_of(value: object) -> object:
    """The same tuples and dicts, with None in place of all else."""
    if isinstance(value, Mapping):
        return {key: layout_of(item) for key, item in value.items()}
    if isinstance(value, tuple) and not is_sparse(value):
        items = map(layout_of, value)
        kind: Callable[..., object] = type(value)
        return kind(*items) if hasattr(value, "_fields") else tuple(items)
    return None


def _order(mapping: Mapping[Key, object]) -> list[Key]:
    """The keys, in the order in which their values are flattened."""
    keys = list(mapping)
    return [keys[index] for index in nest.flatten({key: i for i, key in enumerate(keys)})]


def flatten_up_to(like: object, value: object) -> list[Any]:
    """The part of `value` for each leaf of `like`."""
    if isinstance(like, Mapping):
        if not isinstance(value, Mapping) or set(value) != set(like):
            raise TypeError(f"Expected a dict with the keys {list(like)}, but got {value!r}")
        return [x for key in _order(like) for x in flatten_up_to(like[key], value[key])]
    if isinstance(like, tuple):
        if not isinstance(value, (tuple, list)) or is_sparse(value) or len(value) != len(like):
            raise TypeError(f"Expected a tuple of {len(like)} items, but got {value!r}")
        return [x for pair in zip(like, value, strict=True) for x in flatten_up_to(*pair)]
    return [value]


class DatasetSpec(TypeSpec):
    """The specs that a dataset's elements are to have."""

    def __init__(self, element_spec: Nested[TypeSpec], dataset_shape: ShapeLike = ()) -> None:
        super().__init__(dataset_shape, variant)
        self.element_spec = element_spec


class Leaf(NamedTuple):
    """What is known of one tensor of an element."""

    dtype: DType
    shape: Shape
    is_sparse: bool = False
    # If it is a dataset: one with such elements.
    nested: Nestable | None = None

    @property
    def carrier(self) -> TensorType:
        """The type of the dense tensor that holds it."""
        return TensorType(string, None) if self.is_sparse else TensorType(self.dtype, self.shape)

    @property
    def spec(self) -> TypeSpec:
        if self.nested is not None:
            return DatasetSpec(self.nested.element_spec)
        return (SparseTensorSpec if self.is_sparse else TensorSpec)(self.shape, self.dtype)

    def unpacked(self, carrier: Tensor) -> Tensor | SparseTensor | Nestable:
        if self.nested is not None:
            return self.nested.with_tensor(carrier)
        if not self.is_sparse:
            return carrier
        rank = None if self.shape is None else len(self.shape)
        sparse = deserialize_many_sparse(carrier, self.dtype, rank, "DeserializeSparse")
        sparse.set_shape(self.shape)
        return sparse


def _describe(leaf: Leaf) -> str:
    if leaf.nested is not None:
        return f"a dataset of {leaf.nested.structure.described()}"
    return f"sparse {leaf.dtype.name}" if leaf.is_sparse else leaf.dtype.name


def _carried(value: TensorLike | SparseTensor | Nestable, by_rows: bool) -> tuple[Leaf, Tensor]:
    if isinstance(value, Nestable):
        return Leaf(variant, (), nested=value), value.tensor
    if is_sparse(value):
        x = SparseTensor.from_value(value)
        serialize = serialize_many_sparse if by_rows else serialize_sparse
        return Leaf(x.dtype, x.shape.sizes, True), serialize(x)
    if isinstance(value, nest.Composite):
        raise TypeError(f"A dataset cannot hold {value!r}. Pass its components.")
    dense = convert_to_tensor(value, name="component")
    return Leaf(dense.dtype, dense.shape.sizes), dense


class Structure:
    """How an element is nested, and the types of its tensors.

    `layout` has a None for each tensor, and `types` has the type of each, flattened.
    """

    def __init__(self, layout: object, types: Sequence[Leaf]) -> None:
        self.layout, self.types = layout, list(types)

    @classmethod
    def of_value(cls, value: object, by_rows: bool = False) -> tuple[Structure, list[Tensor]]:
        """Its structure and carriers. With `by_rows`, each row of a carrier holds a row."""
        layout = layout_of(value)
        pairs = [_carried(x, by_rows) for x in flatten_up_to(layout, value)]
        return cls(layout, [leaf for leaf, _ in pairs]), [carrier for _, carrier in pairs]

    @classmethod
    def declared(
        cls, output_types: object, output_shapes: object, output_classes: object = None
    ) -> Structure:
        """From nested dtypes, and shapes and classes that are nested alike or None."""
        types = tuple(output_types) if isinstance(output_types, list) else output_types
        layout = layout_of(types)
        dtypes = flatten_up_to(layout, types)
        sizes, classes = (
            [None] * len(dtypes) if given is None else flatten_up_to(layout, given)
            for given in (output_shapes, output_classes)
        )
        sparse = (kind is SparseTensor for kind in classes)
        return cls(layout, [*map(Leaf, map(as_dtype, dtypes), map(as_shape, sizes), sparse)])

    @property
    def carriers(self) -> list[TensorType]:
        return [leaf.carrier for leaf in self.types]

    @property
    def has_sparse(self) -> bool:
        return any(leaf.is_sparse for leaf in self.types)

    def element(self, carriers: Sequence[Tensor]) -> Any:
        """An element as the user sees it, from the dense tensors that hold it."""
        return self.pack(map(Leaf.unpacked, self.types, carriers))

    def pack(self, leaves: Iterable[object]) -> Any:
        return nest.pack_sequence_as(self.layout, leaves)

    def reshaped(self, change: Callable[[Shape], Shape]) -> Structure:
        return self.with_shapes([change(x.shape) for x in self.types])

    def with_shapes(self, sizes: Sequence[Shape]) -> Structure:
        pairs = zip(self.types, sizes, strict=True)
        return Structure(self.layout, [x._replace(shape=shape) for x, shape in pairs])

    def described(self) -> object:
        return self.pack(map(_describe, self.types))

    def paired_shapes(self, other: Structure) -> list[tuple[Shape, Shape]]:
        """The shapes of this and `other`, in pairs. Raises TypeError if anything else differs."""
        mine, theirs = self.described(), other.described()
        if mine != theirs:
            raise TypeError(f"Expected elements of {mine}, but the dataset has {theirs}")
        return [(a.shape, b.shape) for a, b in zip(self.types, other.types, strict=True)]

    def without_first_axis(self) -> Structure:
        rows = None
        for x in self.types:
            shapes.require_rank(x.shape, 1)
            rows = shapes.merge_dims(rows, x.shape[0] if x.shape else None)
        return self.reshaped(lambda shape: shape and shape[1:])


class Structured:
    """What datasets and iterators tell of their elements."""

    structure: Structure

    @property
    def output_types(self) -> Any:
        return self.structure.pack(x.dtype for x in self.structure.types)

    @property
    def output_shapes(self) -> Any:
        return self.structure.pack(TensorShape(x.shape) for x in self.structure.types)

    @property
    def output_classes(self) -> Any:
        return self.structure.pack(
            SparseTensor if x.is_sparse else Tensor for x in self.structure.types
        )

    @property
    def element_spec(self) -> Nested[TypeSpec]:
        specs: Nested[TypeSpec] = self.structure.pack(x.spec for x in self.structure.types)
        return specs


class Nestable(Structured):
    """What a dataset needs in order to be part of another's elements."""

    tensor: Tensor

    def with_tensor(self, tensor: Tensor) -> Nestable:
        """The dataset that `tensor` is, which has elements like these."""
        raise NotImplementedError


def get_structure(dataset_or_iterator: Structured) -> Nested[TypeSpec]:
    """The spec of each part of an element, nested as the element is."""
    return dataset_or_iterator.element_spec


def get_output_types(dataset_or_iterator: Structured) -> Any:
    """The dtype of each tensor of an element, nested as the element is."""
    return dataset_or_iterator.output_types


def get_output_shapes(dataset_or_iterator: Structured) -> Any:
    """The TensorShape of each tensor of an element, nested as the element is."""
    return dataset_or_iterator.output_shapes


def get_output_classes(dataset_or_iterator: Structured) -> Any:
    """Tensor or SparseTensor for each part of an element, nested as the element is."""
    return dataset_or_iterator.output_classes
