"""Lists of a library's arrays."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from graphflow._src.interop.export.library import Library, NotStatic
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import Array, DType


@dataclass(frozen=True)
class ArrayList:
    """An element is in `items`, or else in `rows`, or else it is zeros."""

    library: Library
    size: int
    element: DType
    element_shape: Any = None
    growing: bool = False
    rows: Any = None
    items: Mapping[int, Any] = field(default_factory=dict)

    def with_rows(self, rows: Any) -> ArrayList:
        size, *shape = map(int, rows.shape)
        parts = self.library.unstack(rows)
        items = dict(enumerate(parts or ()))
        return replace(self, size=size, element_shape=tuple(shape), rows=rows, items=items)

    def as_rows(self) -> Any:
        """All elements as one array, or None if not even their shape is known."""
        if not self.items and self.rows is not None and len(self.rows) == self.size:
            return self.rows
        if not shapes.is_known(self.element_shape):
            return None
        if not self.size or (not self.items and self.rows is None):
            return self.library.zeros((self.size, *self.element_shape), self.element)
        return self._stacked(range(self.size))

    def _require(self, index: int) -> None:
        if index < 0 or index >= self.size:
            raise InvalidArgumentError.because(
                f"Index {index} is not in a list of size {self.size}"
            )

    def _item(self, index: int) -> Any:
        self._require(index)
        if index in self.items:
            return self.items[index]
        if self.rows is not None and index < len(self.rows):
            return self.rows[index]
        if not shapes.is_known(self.element_shape):
            raise InvalidArgumentError.because("Nothing was written to the TensorArray")
        return self.library.zeros(self.element_shape, self.element)

    def _stacked(self, indices: Sequence[int]) -> Any:
        parts = [self._item(index)[None] for index in indices]
        if len({tuple(part.shape) for part in parts}) > 1:
            raise NotStatic("The elements of a TensorArray differ in shape")
        return self.library.run("concat", *parts, axis=0)

    def _is_whole(self, indices: Array) -> bool:
        return np.array_equal(indices, np.arange(self.size))

    def _nothing(self, element_shape: Any) -> Any:
        return self.library.zeros((0, *(size or 0 for size in element_shape or ())), self.element)

    def _guarded(self, x: Any, indices: Any) -> Any:
        failed = ((indices < 0) | (indices >= self.size)).any()
        return self.library.spoiled(x, failed, self.element)

    def read(self, indices: Any, element_shape: Any = None, **attrs: Any) -> Any:
        if 0 in indices.shape:
            sizes = self.element_shape if shapes.is_known(self.element_shape) else element_shape
            return self._nothing(sizes)
        at = self.library.known(indices)
        if at is not None:
            if not at.ndim:
                return self._item(int(at))
            if self.items or self.rows is None or self.growing:
                return self._stacked(at.tolist())
            if self._is_whole(at):
                return self.rows
            for index in at.tolist():
                self._require(index)
        rows = self.as_rows()
        if rows is None:
            raise NotStatic("A TensorArray is read before its element_shape is known")
        taken = self.library.run("take", rows, indices.reshape(-1), axis=0)
        taken = self._guarded(taken, indices) if at is None else taken
        return taken if indices.ndim else taken[0]

    def write(self, indices: Any, value: Any) -> ArrayList:
        at, value = self.library.known(indices), self.library.array(value)
        shaped = replace(self, element_shape=tuple(map(int, value.shape[indices.ndim :])))
        if at is None:
            if self.growing or (
                self.rows is not None and shaped.element_shape != self.element_shape
            ):
                raise NotStatic("A TensorArray grows, or its elements differ in shape")
            updates = value if indices.ndim else value[None]
            rows = self.library.run("scatter_set", shaped.as_rows(), indices.reshape(-1), updates)
            return self.with_rows(rows)
        if self._is_whole(at):
            return self.with_rows(value)
        changes = dict(zip(at.ravel().tolist(), value if at.ndim else [value], strict=True))
        size = max(self.size, max(changes, default=-1) + 1) if self.growing else self.size
        result = replace(shaped, size=size, items={**self.items, **changes})
        for index in changes:
            result._require(index)
        return result

    def blank(self) -> ArrayList:
        return replace(self, rows=None, items={})

    def stopped(self) -> ArrayList:
        rows = self.as_rows()
        return self if rows is None else self.with_rows(self.library.stop_gradient(rows))

    def cleared(self, indices: Any) -> ArrayList:
        if 0 in indices.shape or not shapes.is_known(self.element_shape):
            return self
        zeros = self.library.zeros((*indices.shape, *self.element_shape), self.element)
        return self.write(indices, zeros)

    def added_at(self, indices: Any, value: Any) -> ArrayList:
        shaped = replace(self, element_shape=tuple(value.shape[indices.ndim :]))
        if not indices.ndim:
            return self.write(indices, self.library.run("add", shaped.read(indices), value))
        return self.with_rows(self.library.run("scatter_add", 1 * shaped.as_rows(), indices, value))

    def added(self, other: ArrayList) -> ArrayList:
        short, long = sorted((self, other), key=lambda x: x.size)
        rows = short.as_rows()
        return long if rows is None else long.added_at(np.arange(short.size), rows)

    def joined(self, element_shape: Any) -> list[Any]:
        parts = [self._item(index) for index in range(self.size)]
        lengths = np.array([len(part) for part in parts], np.int64)
        if not parts:
            return [self._nothing(element_shape and element_shape[1:]), lengths]
        return [self.library.run("concat", *parts, axis=0), lengths]


def of_items(library: Library, items: Sequence[Any], element: DType) -> ArrayList:
    arrays = dict(enumerate(map(library.array, items)))
    shape = tuple(arrays[0].shape) if arrays and not isinstance(arrays[0], ArrayList) else None
    return ArrayList(library, len(items), element, shape, items=arrays)


def split(library: Library, value: Any, lengths: Any, element: DType) -> ArrayList:
    edges = np.cumsum([0, *library.needed(lengths)]).tolist()
    if edges[-1] != len(value) or edges != sorted(edges):
        raise InvalidArgumentError.because(f"Lengths {lengths} do not add up to {len(value)}")
    return of_items(library, [value[a:b] for a, b in itertools.pairwise(edges)], element)


# Each takes a list first, and gives the one result of its op.
METHODS: dict[str, Callable[..., Any]] = {
    "ListZerosLike": ArrayList.blank,
    "ListStopGradient": ArrayList.stopped,
    "ListSize": lambda items: np.array(items.size, np.int32),
    "ListRead": ArrayList.read,
    "ListWrite": ArrayList.write,
    "ListAddAt": ArrayList.added_at,
    "ListClear": ArrayList.cleared,
    "ListAdd": ArrayList.added,
}
