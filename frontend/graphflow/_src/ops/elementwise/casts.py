"""Conversions between dtypes."""

from __future__ import annotations

from typing import overload

import numpy as np

from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.indexed_slices import IndexedSlices
from graphflow._src.core.naming import renumbered
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow_format.ir import dtypes
from graphflow_format.ir.dtypes import DType, as_dtype


@overload
def cast(x: TensorLike, dtype: DTypeLike, name: str | None = None) -> Tensor: ...
@overload
def cast(x: SparseTensor, dtype: DTypeLike, name: str | None = None) -> SparseTensor: ...
def cast(
    x: TensorLike | SparseTensor, dtype: DTypeLike, name: str | None = None
) -> Tensor | IndexedSlices | SparseTensor:
    """`x` converted to `dtype`. Floats that become integers are cut towards zero."""
    if isinstance(x, (IndexedSlices, SparseTensor)):
        with name_scope(name, "Cast", [x]) as scope:
            return x.with_values(cast(x.values, dtype, scope))
    with name_scope(name, "Cast", [x]) as scope:
        x = convert_to_tensor(x, name="x")
        return x if x.dtype is as_dtype(dtype) else apply("Cast", x, dtype=dtype, name=scope)


def _cast_if_needed(
    x: TensorLike | SparseTensor, dtype: DType, name: str | None
) -> Tensor | SparseTensor:
    """Unlike `cast`, this uses up no name when `x` has that dtype already."""
    if isinstance(x, Tensor) and x.dtype is dtype:
        renumbered(name or "Cast")
        return x
    return cast(x, dtype, name)


@overload
def to_float(x: TensorLike, name: str | None = "ToFloat") -> Tensor: ...
@overload
def to_float(x: SparseTensor, name: str | None = "ToFloat") -> SparseTensor: ...
def to_float(x: TensorLike | SparseTensor, name: str | None = "ToFloat") -> Tensor | SparseTensor:
    """`x` cast to float32."""
    return _cast_if_needed(x, dtypes.float32, name)


@overload
def to_double(x: TensorLike, name: str | None = "ToDouble") -> Tensor: ...
@overload
def to_double(x: SparseTensor, name: str | None = "ToDouble") -> SparseTensor: ...
def to_double(x: TensorLike | SparseTensor, name: str | None = "ToDouble") -> Tensor | SparseTensor:
    """`x` cast to float64."""
    return _cast_if_needed(x, dtypes.float64, name)


@overload
def to_int32(x: TensorLike, name: str | None = "ToInt32") -> Tensor: ...
@overload
def to_int32(x: SparseTensor, name: str | None = "ToInt32") -> SparseTensor: ...
def to_int32(x: TensorLike | SparseTensor, name: str | None = "ToInt32") -> Tensor | SparseTensor:
    """`x` cast to int32. Floats are cut towards zero."""
    return _cast_if_needed(x, dtypes.int32, name)


@overload
def to_int64(x: TensorLike, name: str | None = "ToInt64") -> Tensor: ...
@overload
def to_int64(x: SparseTensor, name: str | None = "ToInt64") -> SparseTensor: ...
def to_int64(x: TensorLike | SparseTensor, name: str | None = "ToInt64") -> Tensor | SparseTensor:
    """`x` cast to int64. Floats are cut towards zero."""
    return _cast_if_needed(x, dtypes.int64, name)


def to_bfloat16(x: TensorLike, name: str | None = "ToBFloat16") -> Tensor:
    """`x` rounded to bfloat16."""
    return cast(x, dtypes.bfloat16, name)


def saturate_cast(value: TensorLike, dtype: DTypeLike, name: str | None = None) -> Tensor:
    """`value` clamped to the range of `dtype`, and then cast to it."""
    with name_scope(name, "saturate_cast", [value]) as scope:
        x, target = convert_to_tensor(value, name="value"), as_dtype(dtype)
        if float(x.dtype.min) < float(target.min):
            x = apply("Maximum", x, target.min)
        if float(x.dtype.max) > float(target.max):
            # The target's largest value may round up on its way into a float.
            top = x.dtype.as_numpy_dtype(target.max)
            x = apply("Minimum", x, np.nextafter(top, 0) if int(top) > int(target.max) else top)
        return cast(x, target, scope)
