"""Ops that combine, rank or accumulate the elements along axes."""

from __future__ import annotations

import math
from collections.abc import Callable

from graphflow_format.ir import primitives as p
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import (
    BOOL,
    HALVES,
    INDICES,
    NUMBERS,
    REALS,
    DType,
    float32,
    int32,
    int64,
    uint8,
)
from graphflow_format.ir.shapes import Dim, Dims, Shape, TensorType
from graphflow_format.ir.terms import Primitive, Sizes, Term
from graphflow_format.ops.elementwise import truncated_div
from graphflow_format.ops.indexing import take_along_last
from graphflow_format.ops.schema import Kind, KnownType, Schema, require_dtype, same, static


def _reduced_shape(shape: Shape, axis: Dim | Dims, keep_dims: bool) -> Shape:
    if shape is None:
        return None
    if not (isinstance(axis, int) or shapes.is_known(axis)):
        if keep_dims:
            return tuple(1 if size == 1 else None for size in shape)
        return None if axis is None else shapes.unknown(max(len(shape) - len(axis), 0))
    axes = shapes.axis_set(axis, len(shape))
    if keep_dims:
        return tuple(1 if index in axes else size for index, size in enumerate(shape))
    return tuple(size for index, size in enumerate(shape) if index not in axes)


def _reduction(x: TensorType, axis: Dim | Dims, keep_dims: bool) -> TensorType:
    return TensorType(x.dtype, _reduced_shape(x.shape, axis, keep_dims))


def _product(x: TensorType, axis: Dim | Dims, keep_dims: bool) -> TensorType:
    result = _reduction(x, axis, keep_dims)
    size = shapes.size(x.value) if x.rank == 1 and result.shape == () else None
    return result._replace(value=size if abs(size or 0) < 2**31 else None)


def _sum(x: Term, axes: Sizes) -> Term:
    wide = float32 if x.dtype in HALVES else x.dtype
    return p.reduce_sum(x.astype(wide), axes=axes).astype(x.dtype)


def _mean(x: Term, axes: Sizes) -> Term:
    # The total may overflow the dtype although the mean cannot.
    wide = float32 if x.dtype in HALVES else int64 if x.dtype.is_integer else x.dtype
    total = p.reduce_sum(x.astype(wide), axes=axes)
    count = math.prod(x.shape[axis] for axis in axes)
    divisor = total.constant(max(count, 1) if wide.is_integer else count)
    return truncated_div(total, divisor).astype(x.dtype)


def _reducing(formula: Callable[..., Term]) -> Callable[..., Term]:
    def expansion(result: KnownType, x: Term, axis: int | Sizes, keep_dims: bool) -> Term:
        return formula(x, axes=shapes.axis_set(axis, x.rank)).reshape(*result.shape)

    return expansion


_REDUCTIONS: dict[str, tuple[frozenset[DType], Callable[..., Term]]] = {
    "Sum": (NUMBERS, _sum),
    "Mean": (NUMBERS, _mean),
    "Prod": (NUMBERS, p.reduce_prod),
    "Max": (REALS, p.reduce_max),
    "Min": (REALS, p.reduce_min),
    "All": (BOOL, p.reduce_all),
    "Any": (BOOL, p.reduce_any),
}
for _name, (_allowed, _formula) in _REDUCTIONS.items():
    Schema(
        _name,
        {"input": same(_allowed), "reduction_indices": static(0, 1)},
        _product if _name == "Prod" else _reduction,
        _reducing(_formula),
        {"keep_dims": Kind.BOOL},
    )


def _sum_to(result: TensorType, x: Term, shape: Sizes) -> Term:
    if shapes.broadcast(shape, x.shape) != x.shape:
        raise ValueError(f"{list(shape)} does not broadcast to {list(x.shape)}")
    aligned = (1,) * (x.rank - len(shape)) + shape
    axes = tuple(axis for axis, size in enumerate(aligned) if size != x.shape[axis])
    return _sum(x, axes).reshape(*shape)


def _unreduce(result: TensorType, x: Term, shape: Sizes, axis: int | Sizes) -> Term:
    axes = shapes.axis_set(axis, len(shape))
    kept = [1 if index in axes else size for index, size in enumerate(shape)]
    if x.size != math.prod(kept):
        raise ValueError(f"{list(x.shape)} is not a reduction of {list(shape)}")
    return x.reshape(*kept).broadcast(shape)


def _of_shape(x: TensorType, shape: Shape, *others: object) -> TensorType:
    return TensorType(x.dtype, shapes.checked(shape))


# What gradients use to undo a broadcast and a reduction, whatever the rank turns out to be.
Schema("SumTo", {"input": same(NUMBERS), "shape": static(1)}, _of_shape, _sum_to)
Schema(
    "Unreduce",
    {"input": same(NUMBERS), "shape": static(1), "axis": static(0, 1)},
    _of_shape,
    _unreduce,
)


def _position(x: TensorType, axis: int | None, output_type: DType) -> TensorType:
    shapes.require_rank(x.shape, 1)
    shape = _reduced_shape(x.shape, (axis,), False)
    return TensorType(require_dtype(output_type, INDICES), shape)


def _locating(primitive: Primitive) -> Callable[..., Term]:
    def expansion(result: TensorType, x: Term, axis: int, output_type: DType) -> Term:
        if x.shape[axis] == 0:
            raise ValueError(f"Reduction axis {axis} is empty")
        ordered = x.astype(uint8) if x.dtype.is_bool else x
        return primitive(ordered, axis=axis % x.rank).astype(output_type)

    return expansion


def _scan(x: TensorType, axis: int | None, exclusive: bool, reverse: bool) -> TensorType:
    if x.rank is not None and axis is not None:
        shapes.axis_index(axis, x.rank)
    return TensorType(x.dtype, x.shape)


def _scanning(primitive: Primitive, identity: int) -> Callable[..., Term]:
    def expansion(result: TensorType, x: Term, axis: int, exclusive: bool, reverse: bool) -> Term:
        axis %= x.rank
        flipped = (axis,) if reverse else ()
        x = p.reverse(x, axes=flipped)
        if exclusive:
            padding = tuple((int(index == axis), 0) for index in range(x.rank))
            x = p.pad(x, padding=padding, value=identity).narrow(axis, 0, x.shape[axis])
        return p.reverse(primitive(x, axis=axis), axes=flipped)

    return expansion


for _name, _primitive in {"ArgMax": p.argmax, "ArgMin": p.argmin}.items():
    Schema(
        _name,
        {"input": same(REALS | BOOL), "dimension": static(0)},
        _position,
        _locating(_primitive),
        {"output_type": Kind.DTYPE},
    )
for _name, _expansion in {
    "Cumsum": _scanning(p.cumsum, 0),
    "Cumprod": _scanning(p.cumprod, 1),
}.items():
    Schema(
        _name,
        {"x": same(NUMBERS), "axis": static(0)},
        _scan,
        _expansion,
        {"exclusive": Kind.BOOL, "reverse": Kind.BOOL},
    )


def _top_k(x: TensorType, k: int | None) -> list[TensorType]:
    shapes.require_rank(x.shape, 1)
    length = x.shape[-1] if x.shape else None
    if k is not None and (k < 0 or (length is not None and k > length)):
        raise ValueError(f"k must be from 0 to the size of the last dimension, but is {k}")
    shape = x.shape and (*x.shape[:-1], k)
    return [TensorType(x.dtype, shape), TensorType(int32, shape)]


def _expand_top_k(result: TensorType, x: Term, k: int) -> list[Term]:
    positions = p.top_k(x, k=k)
    return [take_along_last(x, positions), positions]


Schema("TopKV2", {"input": same(REALS), "k": static(0)}, _top_k, _expand_top_k)
