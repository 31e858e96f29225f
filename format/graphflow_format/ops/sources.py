"""Ops that make tensors, describe them, or pass them on unchanged."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from graphflow_format.ir import primitives as p
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import ANY, FLOATS, INDICES, Array, DType, as_dtype, int32, string
from graphflow_format.ir.shapes import Shape, TensorType
from graphflow_format.ir.terms import Term
from graphflow_format.ops.checks import forbid
from graphflow_format.ops.schema import (
    Input,
    Kind,
    KnownType,
    Role,
    Schema,
    blank,
    like_first,
    many,
    require_dtype,
    same,
    static,
)
from graphflow_format.ops.traits import PLACEHOLDERS, SHAPE_READERS

_TRACKED_SIZE = 2 * shapes.MAX_RANK  # the paddings of a tensor of the highest rank
Numbers: TypeAlias = float | tuple["Numbers", ...]


def as_tuples(value: Array) -> Numbers:
    """An array as a Python number, or nested tuples of them."""
    if value.ndim > 1:
        return tuple(map(as_tuples, value))
    return tuple(value.tolist()) if value.ndim else value.item()


def type_of_array(value: Array) -> TensorType:
    dtype = as_dtype(value.dtype)
    if dtype in INDICES:
        tracked = value.ndim <= 2 and max((value.size, *value.shape)) <= _TRACKED_SIZE
    else:
        tracked = dtype.is_floating and value.ndim == 0
    return TensorType(dtype, value.shape, as_tuples(value) if tracked else None)


def zero(dtype: DType) -> float | bytes:
    return b"" if dtype is string else dtype.numpy.type(0).item()


def _declared(dtype: DType, shape: Shape, **attrs: object) -> TensorType:
    return TensorType(dtype, shapes.checked(shape))


def _fill(dims: Shape, value: TensorType) -> TensorType:
    result = _declared(value.dtype, dims)
    unknowns = blank(dims) if value.dtype in INDICES else None
    return result._replace(value=unknowns and (value.value,) * len(unknowns))


def _first(result: TensorType, x: Term | list[Term], **attrs: object) -> Term | list[Term]:
    return x


def _with_default(x: TensorType, shape: Shape) -> TensorType:
    shapes.merge(x.shape, shape)
    return _declared(x.dtype, shape)


def _ensured(x: TensorType, shape: Shape) -> TensorType:
    return TensorType(x.dtype, shapes.merge(x.shape, shape))


def _check_numerics(result: TensorType, x: Term, message: str) -> Term:
    forbid(~(p.abs(x) < math.inf), f"{message} : Tensor had NaN or Inf values")
    return x


Schema("Const", {}, type_of_array, lambda _, value: value, {"value": Kind.TENSOR})
Schema(
    "Placeholder",
    {},
    _declared,
    None,
    {"dtype": Kind.DTYPE, "shape": Kind.SHAPE},
    traits=[PLACEHOLDERS],
)
Schema(
    "PlaceholderWithDefault",
    {"input": same(ANY)},
    _with_default,
    _first,
    {"shape": Kind.SHAPE},
    traits=[PLACEHOLDERS],
)
Schema("NoOp", {}, lambda: (), lambda _: ())
Schema("Identity", {"input": same(ANY)}, lambda x: x, _first)
Schema("IdentityN", {"input": many(ANY, shared=False)}, tuple, _first)
Schema("StopGradient", {"input": same(ANY)}, lambda x: x, _first)
Schema("EnsureShape", {"input": same(ANY)}, _ensured, _first, {"shape": Kind.SHAPE})
Schema(
    "CheckNumerics", {"tensor": same(FLOATS)}, like_first, _check_numerics, {"message": Kind.STR}
)


def _inferred_value(result: TensorType, x: Term, **attrs: object) -> Array:
    return np.asarray(result.value, result.dtype.numpy)


def _shape(x: TensorType, out_type: DType) -> TensorType:
    return TensorType(require_dtype(out_type, INDICES), (x.rank,), x.shape)


def _size(x: TensorType, out_type: DType) -> TensorType:
    return TensorType(require_dtype(out_type, INDICES), (), shapes.size(x.shape))


def _rank(x: TensorType) -> TensorType:
    return TensorType(int32, (), x.rank)


_INPUT, _OUT_TYPE = {"input": same(ANY)}, {"out_type": Kind.DTYPE}
Schema("Shape", _INPUT, _shape, _inferred_value, _OUT_TYPE, traits=[SHAPE_READERS])
Schema("Size", _INPUT, _size, _inferred_value, _OUT_TYPE, traits=[SHAPE_READERS])
Schema("Rank", _INPUT, _rank, _inferred_value, traits=[SHAPE_READERS])
Schema(
    "Fill",
    {"dims": static(1), "value": same(ANY, 0)},
    _fill,
    lambda _, dims, value: value.broadcast(dims),
)
Schema(
    "ZerosLike",
    {"x": same(ANY)},
    like_first,
    lambda _, x: x.constant(zero(x.dtype)).broadcast(x.shape),
    traits=[SHAPE_READERS],
)


def _range_length(start: float, limit: float, delta: float, dtype: DType) -> int:
    if delta == 0:
        raise ValueError("A range's delta cannot be 0")
    if (start > limit and delta > 0) or (start < limit and delta < 0):
        raise ValueError(f"A range from {start} by {delta} never reaches {limit}")
    if dtype.is_integer:
        return len(range(int(start), int(limit), int(delta)))
    first, last, step = np.array([start, limit, delta], dtype.numpy)
    count = abs((last - first) / step)
    if not np.isfinite(count):
        raise ValueError(f"A range from {start} to {limit} by {delta} has no finite length")
    return math.ceil(float(count))


def _range(
    start: float | None, limit: float | None, delta: float | None, dtype: DType
) -> TensorType:
    require_dtype(dtype, FLOATS | INDICES)
    if start is None or limit is None or delta is None:
        return TensorType(dtype, (None,))
    if dtype.is_integer and not all(isinstance(bound, int) for bound in (start, limit, delta)):
        raise TypeError(f"A range of {dtype.name} needs integer bounds")
    length = _range_length(start, limit, delta, dtype)
    tracked = dtype.is_integer and length <= _TRACKED_SIZE
    values = tuple(start + step * delta for step in range(length)) if tracked else None
    return TensorType(dtype, (length,), values)


def _expand_range(
    result: KnownType, start: float, limit: float, delta: float, dtype: DType
) -> Array:
    first, step = np.array([start, delta], dtype.numpy)
    values: Array = first + step * np.arange(result.shape[0], dtype=dtype.numpy)
    return values


_BOUND = Input(FLOATS | INDICES, True, Role.STATIC, ranks=(0,))
Schema(
    "Range",
    {"start": _BOUND, "limit": _BOUND, "delta": _BOUND},
    _range,
    _expand_range,
    {"dtype": Kind.DTYPE},
)


def require_any(inputs: Sequence[TensorType]) -> TensorType:
    """The first of an op's list of inputs, which may not be empty."""
    if not inputs:
        raise ValueError("At least one tensor is needed")
    return inputs[0]
