"""IndexedSlices: a gradient that is zero outside some rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from graphflow._src.core.build import apply, convert_to_tensor, register_tensor_conversion_function
from graphflow._src.core.graph import Graph
from graphflow._src.core.nest import Composite
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow_format.ir.dtypes import Array, DType


class IndexedSlicesValue(NamedTuple):
    """What a run gives for an IndexedSlices."""

    values: Array
    indices: Array
    dense_shape: Array | None


class IndexedSlices(Composite):
    """Stands for zeros of `dense_shape`, with each row of `values` added at its index."""

    def __init__(
        self, values: TensorLike, indices: TensorLike, dense_shape: TensorLike | None = None
    ) -> None:
        self.values = convert_to_tensor(values)
        self.indices = convert_to_tensor(indices)
        self.dense_shape = None if dense_shape is None else convert_to_tensor(dense_shape)

    @property
    def name(self) -> str:
        return self.values.name

    @property
    def op(self) -> Operation:
        return self.values.op

    @property
    def graph(self) -> Graph:
        return self.values.graph

    @property
    def device(self) -> str:
        return self.values.device

    @property
    def dtype(self) -> DType:
        return self.values.dtype

    @property
    def shape(self) -> TensorShape:
        return TensorShape(None if self.dense_shape is None else self.dense_shape.type.value)

    def with_values(self, values: Tensor) -> IndexedSlices:
        return IndexedSlices(values, self.indices, self.dense_shape)

    def __neg__(self) -> IndexedSlices:
        return self.with_values(-self.values)

    def components(self) -> tuple[Tensor | None, ...]:
        return self.values, self.indices, self.dense_shape

    def as_value(self, arrays: Sequence[Array]) -> IndexedSlicesValue:
        values, indices, *dense_shape = arrays
        return IndexedSlicesValue(values, indices, dense_shape[0] if dense_shape else None)

    def __repr__(self) -> str:
        return f"IndexedSlices(indices={self.indices}, values={self.values})"


def _densify(slices: IndexedSlices, name: str | None, **conversion: object) -> Tensor:
    if slices.dense_shape is None:
        raise ValueError(f"{slices!r} has no dense_shape, so it cannot become a tensor")
    rows = slices.dense_shape[0]
    return apply("UnsortedSegmentSum", slices.values, slices.indices, rows, name=name)


register_tensor_conversion_function(IndexedSlices, _densify)


def convert_to_tensor_or_indexed_slices(
    value: TensorLike, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor | IndexedSlices:
    """Like `convert_to_tensor`, but an IndexedSlices stays sparse."""
    if not isinstance(value, IndexedSlices):
        return convert_to_tensor(value, dtype, name)
    convert_to_tensor(value.values, dtype)
    return value
