"""TensorShape and Dimension, with TensorFlow 1's behaviour: indexing a shape gives a Dimension."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any

from graphflow_format.ir import shapes
from graphflow_format.ir.shapes import Dim, Shape


def _as_dim(value: Any) -> Dim:
    if value is None or isinstance(value, Dimension):
        return dimension_value(value)
    try:
        size = int(value)
    except TypeError:
        raise TypeError(f"A dimension must be an integer or None, not {value!r}") from None
    if size != value and not isinstance(value, (str, bytes)):
        raise ValueError(f"A dimension must be a whole number, not {value!r}")
    if size < 0:
        raise ValueError(f"Dimension {size} must be >= 0")
    return size


def _lifted(function: Callable[[int, int], Any], result: Any, swap: bool = False) -> Any:
    """A method on two dimensions that gives an unknown result if either is unknown."""

    def method(self: Dimension, other: Any) -> Any:
        try:
            m, n = self.value, _as_dim(other)
        except (TypeError, ValueError):
            return NotImplemented
        return result(None if m is None or n is None else function(*((n, m) if swap else (m, n))))

    return method


def _arithmetic(function: Callable[[int, int], int]) -> tuple[Any, Any]:
    def wrap(size: Dim) -> Dimension:
        return Dimension(size)

    return _lifted(function, wrap), _lifted(function, wrap, swap=True)


def _comparison(function: Callable[[int, int], bool]) -> Any:
    return _lifted(function, lambda answer: answer)


class Dimension:
    """The size of one axis, or None."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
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

    def __str__(self) -> str:
        return "?" if self.value is None else str(self.value)

    def is_compatible_with(self, other: Any) -> bool:
        return shapes.compatible((self.value,), (_as_dim(other),))

    def assert_is_compatible_with(self, other: Any) -> None:
        self.merge_with(other)

    def merge_with(self, other: Any) -> Dimension:
        return Dimension(shapes.merge_dims(self.value, _as_dim(other)))

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv)
    __mod__, __rmod__ = _arithmetic(operator.mod)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)


def dimension_value(dimension: Dimension | Dim) -> Dim:
    return dimension.value if isinstance(dimension, Dimension) else dimension


def dimension_at_index(shape: TensorShape, index: int) -> Any:
    return shape[index]


def as_shape(value: Any) -> Shape:
    """A shape as the user gave it, as a tuple or None."""
    if value is None or isinstance(value, TensorShape):
        return None if value is None else value.sizes
    try:
        items = [value] if isinstance(value, (str, bytes)) else list(value)
    except TypeError:
        items = [value]
    return tuple(map(_as_dim, items))


class TensorShape:
    """What is known of a tensor's shape while the graph is built."""

    __slots__ = ("sizes",)

    def __init__(self, dims: Any) -> None:
        self.sizes: Shape = as_shape(dims)

    @property
    def rank(self) -> int | None:
        return None if self.sizes is None else len(self.sizes)

    ndims = rank

    @property
    def dims(self) -> list[Dimension] | None:
        return None if self.sizes is None else list(self)

    def as_list(self) -> list[Dim]:
        if self.sizes is None:
            raise ValueError("This shape's rank is unknown")
        return list(self.sizes)

    def __len__(self) -> int:
        return len(self.as_list())

    def __iter__(self) -> Iterator[Dimension]:
        return map(Dimension, self.as_list())

    def __bool__(self) -> bool:
        return self.sizes is not None

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, slice):
            return Dimension(None if self.sizes is None else self.sizes[key])
        if self.sizes is not None:
            return TensorShape(self.sizes[key])
        bounded = key.stop is not None and min(key.start or 0, key.stop) >= 0
        return TensorShape(shapes.unknown(len(range(key.stop)[key]) if bounded else None))

    def num_elements(self) -> Dim:
        return shapes.size(self.sizes)

    def is_fully_defined(self) -> bool:
        return shapes.is_known(self.sizes)

    def is_compatible_with(self, other: Any) -> bool:
        return shapes.compatible(self.sizes, as_shape(other))

    def merge_with(self, other: Any) -> TensorShape:
        return TensorShape(shapes.merge(self.sizes, as_shape(other)))

    def most_specific_compatible_shape(self, other: Any) -> TensorShape:
        return TensorShape(shapes.either(self.sizes, as_shape(other)))

    def concatenate(self, other: Any) -> TensorShape:
        return TensorShape(shapes.join(self.sizes, as_shape(other)))

    __add__ = concatenate

    def __radd__(self, other: Any) -> TensorShape:
        return TensorShape(other).concatenate(self)

    def with_rank(self, rank: int) -> TensorShape:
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

    def assert_same_rank(self, other: Any) -> None:
        self.merge_with(shapes.unknown(TensorShape(other).rank))

    def assert_is_compatible_with(self, other: Any) -> None:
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

    def __str__(self) -> str:
        if self.sizes is None:
            return "<unknown>"
        return f"({', '.join(map(str, self))}{',' * (self.rank == 1)})"
