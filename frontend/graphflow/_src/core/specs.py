"""Specs: what is known of a tensor, dense or not, without the tensor."""

from __future__ import annotations

from typing import ClassVar, Self, TypeAlias

from graphflow._src.core.indexed_slices import IndexedSlices
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import DTypeLike, ShapeLike
from graphflow_format.ir.dtypes import as_dtype, float32, int64

Described: TypeAlias = "TypeSpec | Operand | SparseTensor | IndexedSlices"


class TypeSpec:
    """The class, shape and dtype that a value is to have."""

    value_type: ClassVar[type[Tensor | SparseTensor | IndexedSlices]]

    def __init__(self, shape: ShapeLike = None, dtype: DTypeLike = float32) -> None:
        self.shape, self.dtype = TensorShape(shape), as_dtype(dtype)

    def is_compatible_with(self, spec_or_value: Described) -> bool:
        """Whether one value could fit both."""
        return self._fits(spec_or_value)

    def _fits(self, other: Described) -> bool:
        kind = other.value_type if isinstance(other, TypeSpec) else type(other)
        alike = (Tensor if issubclass(kind, Operand) else kind) is self.value_type
        return alike and self.dtype == other.dtype and self.shape.is_compatible_with(other.shape)

    def most_specific_compatible_type(self, other: TypeSpec) -> Self:
        """Only what the two agree on."""
        if type(other) is not type(self) or other.dtype != self.dtype:
            raise ValueError(f"No spec fits both {self!r} and {other!r}")
        return type(self)(self.shape.most_specific_compatible_shape(other.shape), self.dtype)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={x!r}' for k, x in vars(self).items())})"


class TensorSpec(TypeSpec):
    """The shape and dtype that a tensor is to have."""

    value_type = Tensor

    def __init__(
        self, shape: ShapeLike, dtype: DTypeLike = float32, name: str | None = None
    ) -> None:
        super().__init__(shape, dtype)
        self.name = name

    @classmethod
    def from_tensor(cls, tensor: Tensor, name: str | None = None) -> Self:
        return cls(tensor.shape, tensor.dtype, name or tensor.op.name)

    @classmethod
    def from_spec(cls, spec: TensorSpec, name: str | None = None) -> Self:
        return cls(spec.shape, spec.dtype, name or spec.name)

    def is_compatible_with(self, spec_or_tensor: Described) -> bool:
        return self._fits(spec_or_tensor)


class SparseTensorSpec(TypeSpec):
    """The dense shape and the dtype that a SparseTensor is to have."""

    value_type = SparseTensor

    @classmethod
    def from_value(cls, value: SparseTensor) -> Self:
        sparse = SparseTensor.from_value(value)
        return cls(sparse.shape, sparse.dtype)


class IndexedSlicesSpec(TypeSpec):
    """The dense shape and the dtypes that an IndexedSlices is to have."""

    value_type = IndexedSlices

    def __init__(
        self,
        shape: ShapeLike = None,
        dtype: DTypeLike = float32,
        indices_dtype: DTypeLike = int64,
        dense_shape_dtype: DTypeLike | None = None,
        indices_shape: ShapeLike = None,
    ) -> None:
        super().__init__(shape, dtype)
        self.indices_dtype = as_dtype(indices_dtype)
        self.dense_shape_dtype = dense_shape_dtype and as_dtype(dense_shape_dtype)
        self.indices_shape = TensorShape(indices_shape).with_rank(1)
