"""The list ops in primitives. Where its indices are not known, a list is the rows of one array."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from graphflow_backends.planner.arrays import Arrays, NotStatic, Value, dtype_of, sizes
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array, DType, variant
from graphflow_format.ir.program import Node
from graphflow_format.ir.shapes import Shape, TensorType
from graphflow_format.ir.terms import Sizes


def _narrow(arrays: Arrays, x: Value, dtype: DType, start: int, stop: int) -> Value:
    """Some neighbouring rows of an array."""
    spans = (range(start, stop), *map(range, sizes(x)[1:]))
    if not all(spans):  # no kernel takes an empty span
        return arrays.zeros(tuple(map(len, spans)), dtype)
    return arrays.run("slice", x, spans=spans)


@dataclass(frozen=True)
class ArrayList:
    """An element is in `items`, or else in `rows`, or else it is zeros."""

    arrays: Arrays
    size: int
    element: DType
    element_shape: Sizes | None = None  # None until it is fully known
    growing: bool = False
    rows: Value | None = None
    items: Mapping[int, Value] = field(default_factory=dict)

    @property
    def dtype(self) -> DType:
        return variant

    @property
    def shape(self) -> Sizes:
        return ()

    def with_rows(self, rows: Value) -> ArrayList:
        shape, items = sizes(rows), dict(enumerate(self.arrays.unstack(rows) or ()))
        return replace(self, size=shape[0], element_shape=shape[1:], rows=rows, items=items)

    def as_rows(self) -> Value:
        """All elements as one array."""
        if self.element is variant and self.rows is None:
            raise NotStatic("A list holds lists")
        if self.element_shape is None:
            raise NotStatic("A TensorArray is read before its element_shape is known")
        shape = (self.size, *self.element_shape)
        if self.rows is not None and sizes(self.rows) == shape:
            if not self.items:
                return self.rows
            if len(self.items) < self.size:
                changed = self._stacked(list(self.items))
                return self.arrays.run("scatter_set", self.rows, np.array([*self.items]), changed)
        if not self.size or (not self.items and self.rows is None):
            return self.arrays.zeros(shape, self.element)
        return self._stacked(range(self.size))

    def mapped(self, function: Callable[[Value], Value]) -> ArrayList:
        """The list with a function applied to all its rows at once."""
        return self if self.element_shape is None else self.with_rows(function(self.as_rows()))

    def _require(self, index: int) -> None:
        if index < 0 or index >= self.size:
            raise InvalidArgumentError.because(
                f"Index {index} is not in a list of size {self.size}"
            )

    def _row(self, rows: Value, index: int) -> Value:
        row = _narrow(self.arrays, rows, self.element, index, index + 1)
        return self.arrays.reshape(row, *sizes(rows)[1:])

    def _item(self, index: int) -> Value:
        self._require(index)
        if index in self.items:
            return self.items[index]
        if self.rows is not None and index < self.rows.shape[0]:
            return self._row(self.rows, index)
        if self.element_shape is None:
            raise InvalidArgumentError.because("Nothing was written to the TensorArray")
        return self.arrays.zeros(self.element_shape, self.element)

    def _stacked(self, indices: Sequence[int]) -> Value:
        if self.element is variant:
            raise NotStatic("A list holds lists")
        parts = [self._item(index) for index in indices]
        shape, *others = set(map(sizes, parts))
        if others:
            raise NotStatic("The elements of a TensorArray differ in shape")
        rows = (self.arrays.reshape(part, 1, *shape) for part in parts)
        return self.arrays.run("concat", *rows, axis=0)

    def _is_whole(self, indices: Array) -> bool:
        return np.array_equal(indices, np.arange(self.size))

    def _nothing(self, element_shape: Shape) -> Value:
        return self.arrays.zeros((0, *(size or 0 for size in element_shape or ())), self.element)

    def read(
        self, indices: Value, dtype: DType | None = None, element_shape: Shape = None
    ) -> Value:
        """The element at a scalar index, or the elements at a vector of them, stacked."""
        arrays = self.arrays
        if dtype and self.element not in (dtype, variant):
            raise InvalidArgumentError.because(
                f"The list holds {self.element.name}, not {dtype.name}"
            )
        if 0 in indices.shape:
            is_known = self.element_shape is not None
            return self._nothing(self.element_shape if is_known else element_shape)
        at = arrays.known(indices)
        if at is not None:
            if not at.ndim:
                return self._item(int(at))
            if self.items or self.rows is None or self.growing:
                return self._stacked(at.tolist())
            if self._is_whole(at):
                return self.rows
            for index in at.tolist():
                self._require(index)
        rows, vector = self.as_rows(), arrays.reshape(indices, math.prod(sizes(indices)))
        taken = arrays.run("take", rows, vector, axis=0)
        if at is None:
            taken = arrays.checked(taken, self.element, indices, self.size)
        return arrays.reshape(taken, *sizes(indices), *sizes(rows)[1:])

    def _scattered(self, primitive: str, indices: Value, value: Value) -> ArrayList:
        arrays, count, shape = self.arrays, math.prod(sizes(indices)), _each(value, indices)
        if self.rows is not None and shape != self.element_shape:
            raise NotStatic("The elements of a TensorArray differ in shape")
        updates = arrays.reshape(value, count, *shape)
        updates = arrays.checked(updates, self.element, indices, self.size)
        rows = replace(self, element_shape=shape).as_rows()
        return self.with_rows(arrays.run(primitive, rows, arrays.reshape(indices, count), updates))

    def write(self, indices: Value, value: Value) -> ArrayList:
        at, value = self.arrays.known(indices), self.arrays.array(value)
        if at is None:
            if self.growing:
                raise NotStatic("A TensorArray grows")
            return self._scattered("scatter_set", indices, value)
        if at.ndim and sizes(value)[:1] != at.shape:
            raise InvalidArgumentError.because(f"{at.size} indices do not fit shape {sizes(value)}")
        if self._is_whole(at):
            return self.with_rows(value)
        if at.ndim and at.size and self._takes_at_once(at, value):
            size = max(self.size, int(at.max()) + 1) if self.growing else self.size
            grown = replace(self, size=size)
            for index in (at.min(), at.max()):
                grown._require(index)
            return grown._scattered("scatter_set", indices, value)
        elements: Sequence[Value] = [value]
        if at.ndim:
            count = value.shape[0]
            elements = self.arrays.unstack(value) or [self._row(value, i) for i in range(count)]
        changes = dict(zip(at.ravel().tolist(), elements, strict=True))
        size = max(self.size, max(changes, default=-1) + 1) if self.growing else self.size
        items = {**self.items, **changes}
        result = replace(self, size=size, element_shape=_each(value, indices), items=items)
        for index in changes:
            result._require(index)
        return result

    def _takes_at_once(self, at: Array, value: Value) -> bool:
        """Whether one scatter is the way to write some elements."""
        alike = self.element_shape in (None, sizes(value)[1:])
        return alike and not self.items and len(set(at.tolist())) == at.size

    def blank(self) -> ArrayList:
        return replace(self, rows=None, items={})

    def zeros_like(self) -> ArrayList:
        if self.element is variant:
            lists = {at: as_list(self.arrays, self._item(at)) for at in range(self.size)}
            return replace(self, rows=None, items={at: x.zeros_like() for at, x in lists.items()})
        shapes = {index: sizes(item) for index, item in self.items.items()}
        odd = {at: shape for at, shape in shapes.items() if shape != self.element_shape}
        items = {at: self.arrays.zeros(shape, self.element) for at, shape in odd.items()}
        return replace(self, rows=None, items=items)

    def cleared(self, indices: Value) -> ArrayList:
        if 0 in indices.shape or self.element_shape is None:
            return self
        at, shape = self.arrays.known(indices), (*sizes(indices), *self.element_shape)
        if at is not None and not at.ndim and int(at) in self.items:
            shape = sizes(self.items[int(at)])
        cleared = replace(self, growing=False).write(
            indices, self.arrays.zeros(shape, self.element)
        )
        return replace(cleared, growing=self.growing)

    def added_at(self, indices: Value, value: Value) -> ArrayList:
        if indices.shape or self.arrays.known(indices) is None:
            return self._scattered("scatter_add", indices, value)
        so_far = replace(self, element_shape=sizes(value)).read(indices)
        return self.write(indices, self.arrays.run("add", so_far, value))

    def added(self, other: ArrayList) -> ArrayList:
        short, long = sorted((self, other), key=lambda x: x.size)
        if short.element_shape is None:
            return long
        return long.added_at(np.arange(short.size), short.as_rows())

    def joined(self, element_shape: Shape) -> list[Value]:
        """The elements joined along their first axis, and the length of each."""
        if self.rows is not None and not self.items and self.element_shape:
            length, *rest = self.element_shape
            rows = self.arrays.reshape(self.as_rows(), self.size * length, *rest)
            return [rows, np.full(self.size, length, np.int64)]
        parts = [self._item(index) for index in range(self.size)]
        lengths = np.array([part.shape[0] for part in parts], np.int64)
        if not parts:
            return [self._nothing(element_shape and element_shape[1:]), lengths]
        return [self.arrays.run("concat", *parts, axis=0), lengths]


def _each(value: Value, indices: Value) -> Sizes:
    """The shape of each element in what is written at some indices."""
    return sizes(value)[len(indices.shape) :]


def as_list(arrays: Arrays, x: Value) -> ArrayList:
    """A tensor in the place of a list holds its rows."""
    return x if isinstance(x, ArrayList) else ArrayList(arrays, 0, dtype_of(x)).with_rows(x)


def of_items(arrays: Arrays, items: Sequence[Value], element: DType) -> ArrayList:
    shape = sizes(items[0]) if items and element is not variant else None
    converted = dict(enumerate(map(arrays.array, items)))
    return ArrayList(arrays, len(items), element, shape, items=converted)


def _new(
    arrays: Arrays, size: Value, dtype: DType, element_shape: Shape, growing: bool
) -> ArrayList:
    known = tuple(length for length in element_shape or () if length is not None)
    shape = known if known == element_shape else None
    if (count := int(arrays.needed(size))) < 0:
        raise InvalidArgumentError.because(f"A TensorArray cannot have size {count}")
    return ArrayList(arrays, count, dtype, shape, growing)


def _split(arrays: Arrays, value: Value, lengths: Value, element: DType) -> ArrayList:
    edges, total = np.cumsum([0, *arrays.needed(lengths)]).tolist(), value.shape[0]
    if edges[-1] != total or edges != sorted(edges):
        raise InvalidArgumentError.because(f"Lengths {lengths} do not add up to {total}")
    parts = [_narrow(arrays, value, element, *span) for span in itertools.pairwise(edges)]
    return of_items(arrays, parts, element)


# Each takes a list first, and gives the one result of its op.
_METHODS: dict[str, Callable[..., Value]] = {
    "ListZerosLike": ArrayList.zeros_like,
    "ListStopGradient": lambda items: items.mapped(items.arrays.stop_gradient),
    "ListSize": lambda items: np.array(items.size, np.int32),
    "ListRead": ArrayList.read,
    "ListWrite": ArrayList.write,
    "ListAddAt": ArrayList.added_at,
    "ListClear": ArrayList.cleared,
    "ListAdd": lambda items, other: items.added(as_list(items.arrays, other)),
}
LIST_OPS = frozenset({*_METHODS, "ListNew", "ListSplit", "ListConcat"})


def apply(
    node: Node, types: Sequence[TensorType], arrays: Arrays, inputs: Sequence[Value]
) -> list[Value]:
    """The results of one of `LIST_OPS`. `types` are those of its inputs."""
    first, *others = inputs
    if node.op == "ListNew":
        return [_new(arrays, first, **node.attrs)]
    if node.op == "ListSplit":
        return [_split(arrays, first, others[0], types[0].dtype)]
    if node.op == "ListConcat":
        return as_list(arrays, first).joined(node.attrs["element_shape"])
    return [_METHODS[node.op](as_list(arrays, first), *others, **node.attrs)]
