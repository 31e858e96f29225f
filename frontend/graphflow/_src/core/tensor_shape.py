"""TensorShape and Dimension, with TensorFlow 1's behaviour: indexing a shape gives a Dimension."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeVar, overload

from graphflow_format.ir import shapes
from graphflow_format.ir.shapes import Dim, Shape
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.tensor_proto import fill_shape, read_shape

if TYPE_CHECKING:
    from graphflow._src.core.typing import ShapeLike

T = TypeVar("T")


def _as_dim(value: object) -> Dim:
    if value is None or isinstance(value, Dimension):
        return dimension_value(value)
    if hasattr(value, "__int__") or isinstance(value, (str, bytes)):
        size = int(value)
    elif hasattr(value, "__index__"):
        size = operator.index(value)
    else:
        raise TypeError(f"A dimension must be an integer or None, not {value!r}")
    if size != value and not isinstance(value, (str, bytes)):
        raise ValueError(f"A dimension must be a whole number, not {value!r}")
    if size < 0:
        raise ValueError(f"Dimension {size} must be >= 0")
    return size


def _lifted(function: Callable[[int, int], T], left: object, right: object) -> T | None:
    """`function` of two sizes: None if either is unknown, NotImplemented if either is no size."""
    try:
        m, n = _as_dim(left), _as_dim(right)
    except (TypeError, ValueError):
        unknown: T = NotImplemented
        return unknown
    return None if m is None or n is None else function(m, n)


def _computed(function: Callable[[int, int], int], left: object, right: object) -> Dimension:
    size = _lifted(function, left, right)
    result: Dimension = NotImplemented if size is NotImplemented else Dimension(size)
    return result


class Dimension:
    """The size of one axis, or None."""

    __slots__ = ("value",)

    def __init__(self, value: SupportsIndex | None) -> None:
        self.value = _as_dim(value)

    def __index__(self) -> int:
        if self.value is None:
            raise TypeError("This dimension is unknown; tf.shape(x) has it when the graph runs")
        return self.value

    def __bool__(self) -> bool:
        return bool(self.value)

    def __hash__(self) -> int:
        return hash(self.value)

    def __repr__(self) -> str:
        return f"Dimension({self.value})"

    def __reduce__(self) -> tuple[object, ...]:
        return Dimension, (self.value,)

    def __str__(self) -> str:
        return "?" if self.value is None else str(self.value)

    def is_compatible_with(self, other: SupportsIndex | None) -> bool:
        """Whether the two could be the same size."""
        return shapes.compatible((self.value,), (_as_dim(other),))

    def assert_is_compatible_with(self, other: SupportsIndex | None) -> None:
        self.merge_with(other)

    def merge_with(self, other: SupportsIndex | None) -> Dimension:
        """Whichever of the two is known. Raises ValueError if they differ."""
        return Dimension(shapes.merge_dims(self.value, _as_dim(other)))

    def __add__(self, other: SupportsIndex | None) -> Dimension:
        return _computed(operator.add, self, other)

    def __radd__(self, other: SupportsIndex | None) -> Dimension:
        return _computed(operator.add, other, self)

    def __sub__(self, other: SupportsIndex | None) -> Dimension:
        return _computed(operator.sub, self, other)

    def __rsub__(self, other: SupportsIndex | None) -> Dimension:
        return _computed(operator.sub, other, self)

    def __mul__(self, other: SupportsIndex | None) -> Dimension:
        return _computed(operator.mul, self, other)

    def __rmul__(self, other: SupportsIndex | None) -> Dimension:
        return _computed(operator.mul, other, self)

    def __floordiv__(self, other: SupportsIndex | None) -> Dimension:
        return _computed(operator.floordiv, self, other)

    def __rfloordiv__(self, other: SupportsIndex | None) -> Dimension:
        return _computed(operator.floordiv, other, self)

    def __mod__(self, other: SupportsIndex | None) -> Dimension:
        return _computed(operator.mod, self, other)

    def __rmod__(self, other: SupportsIndex | None) -> Dimension:
        return _computed(operator.mod, other, self)

    def __eq__(self, other: object) -> Any:
        return _lifted(operator.eq, self, other)

    def __ne__(self, other: object) -> Any:
        return _lifted(operator.ne, self, other)

    def __lt__(self, other: SupportsIndex | None) -> bool | None:
        return _lifted(operator.lt, self, other)

    def __le__(self, other: SupportsIndex | None) -> bool | None:
        return _lifted(operator.le, self, other)

    def __gt__(self, other: SupportsIndex | None) -> bool | None:
        return _lifted(operator.gt, self, other)

    def __ge__(self, other: SupportsIndex | None) -> bool | None:
        return _lifted(operator.ge, self, other)


def dimension_value(dimension: Dimension | Dim) -> Dim:
    """A size as an int, or None if it is unknown."""
    return dimension.value if isinstance(dimension, Dimension) else dimension


def dimension_at_index(shape: TensorShape, index: int) -> Dimension:
    """The size of one axis, which is unknown if the rank is."""
    return shape[index]


def as_shape(value: Any) -> Shape:
    """A shape as the user gave it, as a tuple or None."""
    if value is None or isinstance(value, TensorShape):
        return None if value is None else value.sizes
    try:
        items = [value] if isinstance(value, (str, bytes)) else list(value)
    except TypeError:
        if hasattr(value, "unknown_rank"):  # a TensorShapeProto
            return read_shape(value)
        items = [value]
    return tuple(map(_as_dim, items))


class TensorShape:
    """What is known of a tensor's shape while the graph is built."""

    __slots__ = ("sizes",)

    def __init__(self, dims: ShapeLike) -> None:
        self.sizes: Shape = as_shape(dims)

    @property
    def rank(self) -> int | None:
        return None if self.sizes is None else len(self.sizes)

    ndims = rank

    @property
    def dims(self) -> list[Dimension] | None:
        return None if self.sizes is None else list(self)

    _dims = dims  # which Keras 2.2 reads

    def as_list(self) -> list[Dim]:
        """The sizes, with None for each unknown one. The rank must be known."""
        if self.sizes is None:
            raise ValueError("This shape's rank is unknown")
        return list(self.sizes)

    def as_proto(self) -> messages.TensorShapeProto:
        proto = messages.TensorShapeProto()
        fill_shape(proto, self.sizes)
        return proto

    def __len__(self) -> int:
        return len(self.as_list())

    def __iter__(self) -> Iterator[Dimension]:
        return map(Dimension, self.as_list())

    def __bool__(self) -> bool:
        return self.sizes is not None

    @overload
    def __getitem__(self, key: SupportsIndex) -> Dimension: ...
    @overload
    def __getitem__(self, key: slice) -> TensorShape: ...
    def __getitem__(self, key: SupportsIndex | slice) -> Dimension | TensorShape:
        if not isinstance(key, slice):
            return Dimension(None if self.sizes is None else self.sizes[key])
        if self.sizes is not None:
            return TensorShape(self.sizes[key])
        bounded = key.stop is not None and min(key.start or 0, key.stop) >= 0
        return TensorShape(shapes.unknown(len(range(key.stop)[key]) if bounded else None))

    def num_elements(self) -> Dim:
        """The product of the sizes, or None if it is not known."""
        return shapes.size(self.sizes)

    def is_fully_defined(self) -> bool:
        return shapes.is_known(self.sizes)

    def is_compatible_with(self, other: ShapeLike) -> bool:
        """Whether one tensor could have both shapes."""
        return shapes.compatible(self.sizes, as_shape(other))

    def merge_with(self, other: ShapeLike) -> TensorShape:
        """All that the two shapes know. Raises ValueError if they disagree."""
        return TensorShape(shapes.merge(self.sizes, as_shape(other)))

    def most_specific_compatible_shape(self, other: ShapeLike) -> TensorShape:
        """Only what the two shapes agree on."""
        return TensorShape(shapes.either(self.sizes, as_shape(other)))

    def concatenate(self, other: ShapeLike) -> TensorShape:
        """This shape's axes, followed by those of `other`."""
        return TensorShape(shapes.join(self.sizes, as_shape(other)))

    __add__ = concatenate

    def __radd__(self, other: ShapeLike) -> TensorShape:
        return TensorShape(other).concatenate(self)

    def with_rank(self, rank: int) -> TensorShape:
        """This shape, with its rank known. Raises ValueError if it has another."""
        return TensorShape(shapes.with_rank(self.sizes, rank))

    def with_rank_at_least(self, rank: int) -> TensorShape:
        shapes.require_rank(self.sizes, rank)
        return self

    def with_rank_at_most(self, rank: int) -> TensorShape:
        if (self.rank or 0) > rank:
            raise ValueError(f"Shape {self} must have rank at most {rank}")
        return self

    def assert_has_rank(self, rank: int) -> None:
        self.with_rank(rank)

    def assert_same_rank(self, other: ShapeLike) -> None:
        self.merge_with(shapes.unknown(TensorShape(other).rank))

    def assert_is_compatible_with(self, other: ShapeLike) -> None:
        self.merge_with(other)

    def assert_is_fully_defined(self) -> None:
        if not self.is_fully_defined():
            raise ValueError(f"Shape {self} is not fully defined")

    def __eq__(self, other: object) -> bool:
        try:
            return self.sizes == as_shape(other)
        except (TypeError, ValueError):
            return NotImplemented

    def __hash__(self) -> int:
        return hash(self.sizes)

    def __repr__(self) -> str:
        return f"TensorShape({self.dims})"

    def __reduce__(self) -> tuple[object, ...]:
        return TensorShape, (self.dims,)

    def __str__(self) -> str:
        if self.sizes is None:
            return "<unknown>"
        return f"({', '.join(map(str, self))}{',' * (self.rank == 1)})"
