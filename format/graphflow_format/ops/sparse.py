"""The ops on sparse tensors that others cannot stand in for. Each takes one as three tensors."""

from __future__ import annotations

from graphflow_format.ir import primitives as p
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import ANY, BOOL, INDICES, REALS, float32, float64, int64
from graphflow_format.ir.shapes import Shape, TensorType
from graphflow_format.ir.terms import Sizes, Term
from graphflow_format.ops.checks import bounded, flat_indices
from graphflow_format.ops.schema import Effect, Kind, KnownType, Schema, own, same, static


def _product(
    indices: TensorType,
    values: TensorType,
    shape: Shape,
    dense: TensorType,
    *kept: TensorType,
    adjoint_a: bool,
) -> TensorType:
    for entries in (values, *kept):
        shapes.merge(indices.shape, (*shapes.with_rank(entries.shape, 1), 2))
    rows, inner = shapes.with_rank(shapes.checked(shape), 2)[:: -1 if adjoint_a else 1]
    _, columns = shapes.with_rank(shapes.merge(dense.shape, (inner, None)), 2)
    return TensorType(values.dtype, (rows, columns))


def _expand_product(
    result: KnownType,
    indices: Term,
    values: Term,
    shape: Sizes,
    dense: Term,
    kept: Term | None = None,
    *,
    adjoint_a: bool,
) -> Term:
    def along(axis: int) -> Term:
        given = flat_indices(indices.narrow(1, axis, axis + 1))
        return bounded(given if kept is None else given * kept.astype(given.dtype), shape[axis])

    rows, columns, count = along(int(adjoint_a)), along(1 - adjoint_a), result.shape[0]
    has_kernels = dense.dtype in (float32, float64)
    if kept is None:
        multiply = p.sparse_dot if has_kernels else p.gathered_dot
        return multiply(rows, columns, values, dense, count=count)
    rows += kept.astype(rows.dtype)  # dropped entries go to a spare row in front
    if has_kernels:
        return p.partial_sparse_dot(rows - 1, columns, values, dense, count=count)
    return p.gathered_dot(rows, columns, values, dense, count + 1).narrow(0, 1, count + 1)


def _distances(
    indices: TensorType,
    values: TensorType,
    first: Shape,
    true_indices: TensorType,
    true_values: TensorType,
    second: Shape,
    normalize: bool,
) -> TensorType:
    if first is None or second is None:
        return TensorType(float32, None)
    if len(first) != len(second) or len(first) < 2:
        raise ValueError("The hypothesis and the truth must have one rank, of at least 2")
    pairs = zip(first[:-1], second[:-1], strict=True)
    larger = (None if m is None or n is None else max(m, n) for m, n in pairs)
    return TensorType(float32, shapes.checked(tuple(larger)))


_FACTORS = {
    "a_indices": own(INDICES, 2),
    "a_values": same(REALS, 1),
    "a_shape": static(1),
    "b": same(REALS, 2),
}
_ADJOINT = {"adjoint_a": Kind.BOOL}
Schema("SparseTensorDenseMatMul", _FACTORS, _product, _expand_product, _ADJOINT)
# The same, with only those entries of `a` that are kept.
Schema(
    "MaskedSparseMatMul",
    _FACTORS | {"kept": own(BOOL, 1)},
    _product,
    _expand_product,
    _ADJOINT,
    since=2,
)
_PARTS = {"indices": own(frozenset({int64}), 2), "values": same(ANY, 1), "shape": static(1)}
Schema(
    "EditDistance",
    {f"{side}_{part}": spec for side in ("hypothesis", "truth") for part, spec in _PARTS.items()},
    _distances,
    attrs={"normalize": Kind.BOOL},
    effects=Effect.HOST,
)
