"""The ops on sparse tensors that others cannot stand in for. Each takes one as three tensors."""

from __future__ import annotations

from typing import Any

from graphflow_format import primitives as p
from graphflow_format import shapes
from graphflow_format.dtypes import ANY, INDICES, NUMBERS, float32, float64, int64
from graphflow_format.ops.checks import bounded
from graphflow_format.ops.schema import Effect, Kind, Schema, own, same, static
from graphflow_format.shapes import Shape, TensorType
from graphflow_format.terms import Sizes, Term


def _product(
    indices: TensorType, values: TensorType, shape: Shape, dense: TensorType, adjoint_a: bool
) -> TensorType:
    shapes.merge(indices.shape, (*shapes.with_rank(values.shape, 1), 2))
    rows, inner = shapes.with_rank(shapes.checked(shape), 2)[:: -1 if adjoint_a else 1]
    _, columns = shapes.with_rank(shapes.merge(dense.shape, (inner, None)), 2)
    return TensorType(values.dtype, (rows, columns))


def _expand_product(
    result: Any, indices: Term, values: Term, shape: Sizes, dense: Term, adjoint_a: bool
) -> Term:
    axes = (1, 0) if adjoint_a else (0, 1)
    rows, columns = (bounded(indices.narrow(1, axis, axis + 1), shape[axis]) for axis in axes)
    multiply = p.sparse_dot if dense.dtype in (float32, float64) else p.gathered_dot
    return multiply(rows, columns, values, dense, count=result.shape[0])


def _distances(*parts: Any, normalize: bool) -> TensorType:
    first, second = parts[2], parts[5]
    if first is None or second is None:
        return TensorType(float32, None)
    if len(first) != len(second) or len(first) < 2:
        raise ValueError("The hypothesis and the truth must have one rank, of at least 2")
    pairs = zip(first[:-1], second[:-1], strict=True)
    return TensorType(float32, shapes.checked(tuple(None if None in x else max(x) for x in pairs)))


Schema(
    "SparseTensorDenseMatMul",
    {
        "a_indices": own(INDICES, 2),
        "a_values": same(NUMBERS, 1),
        "a_shape": static(1),
        "b": same(NUMBERS, 2),
    },
    _product,
    _expand_product,
    {"adjoint_a": Kind.BOOL},
)
_PARTS = {"indices": own(frozenset({int64}), 2), "values": same(ANY, 1), "shape": static(1)}
Schema(
    "EditDistance",
    {f"{side}_{part}": spec for side in ("hypothesis", "truth") for part, spec in _PARTS.items()},
    _distances,
    attrs={"normalize": Kind.BOOL},
    effects=Effect.HOST,
)
