"""Arithmetic and reductions on sparse tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from graphflow._src.core.build import apply, convert_to_tensor, either_name, get_static_value
from graphflow._src.core.naming import composite, named
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.sparse_tensor import SparseTensor, is_sparse
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays, indexing
from graphflow._src.ops import elementwise as m
from graphflow._src.ops import reductions as r
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.complex import conj
from graphflow._src.ops.indexing import gather, take, where_v2
from graphflow._src.ops.linalg import matmul
from graphflow._src.ops.segments import Combiner
from graphflow._src.ops.sequences import ravel, unravel
from graphflow._src.ops.sparse_layout import as_sparse, is_axis, joined, sparse_retain
from graphflow._src.ops.typing import SparseLike
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import int32

_Result = TypeVar("_Result", Tensor, SparseTensor)


def sparse_matmul(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The product of dense matrices. That one is mostly zeros is only a hint."""
    return matmul(a, b, transpose_a, transpose_b, name=name or "SparseMatMul")


def _complex_product(a: SparseTensor, dense: Tensor, adjoint: bool) -> Tensor:
    rows, columns = arrays.unstack(a.indices, 2, 1)[:: -1 if adjoint else 1]
    terms = (conj(a.values) if adjoint else a.values)[:, None] * take(dense, columns, 0)
    return r.unsorted_segment_sum(terms, rows, a.dense_shape[int(adjoint)])


def sparse_tensor_dense_matmul(
    sp_a: SparseLike,
    b: TensorLike,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    name: str | None = None,
) -> Tensor:
    """The dense product of a sparse matrix and a dense one."""
    a = as_sparse(sp_a)
    with name_scope(name, "SparseTensorDenseMatMul", [a, b]):
        dense = convert_to_tensor(b, name="b", dtype_hint=a.dtype)
        dense = arrays.transpose(dense, [1, 0], conjugate=True) if adjoint_b else dense
        if a.dtype.is_complex:
            product = _complex_product(a, dense, adjoint_a)
        elif a.masked is None:
            product = apply("SparseTensorDenseMatMul", *a.components(), dense, adjoint_a=adjoint_a)
        else:
            for bypassed in (a.indices, a.values):
                a.graph.prevent_feeding(bypassed)
            whole, kept = a.masked
            operands = *whole.components(), dense, kept
            product = apply("MaskedSparseMatMul", *operands, adjoint_a=adjoint_a)
    product.set_shape([a.shape.with_rank(2)[int(adjoint_a)], None])
    return product


def _ranks(keys: Tensor) -> Tensor:
    """For each key, how many distinct keys are smaller."""
    order = r.argsort(keys)
    ordered = gather(keys, order)
    rises = ordered > arrays.concat([ordered[:1], ordered[:-1]], 0)
    return gather(r.cumsum(m.cast(rises, int32)), indexing.invert_permutation(order))


def _coalesced(sp: SparseTensor, combine: Combiner) -> SparseTensor:
    """`sp` in order, with the entries that share an index combined."""
    keys = ravel(sp.indices, sp.dense_shape)
    ids = _ranks(keys)
    count = m.maximum(r.reduce_max(ids), -1) + 1
    indices = unravel(r.unsorted_segment_max(keys, ids, count), sp.dense_shape)
    return sp.with_entries(indices, combine(sp.values, ids, count))


def _sum(a: SparseTensor, b: SparseTensor) -> SparseTensor:
    sizes = checked(a.dense_shape, m.equal(a.dense_shape, b.dense_shape), "The shapes must match")
    both = joined([a, b], sizes)
    both.set_shape(a.shape.merge_with(b.shape))
    return _coalesced(both, r.unsorted_segment_sum)


def sparse_add(
    a: SparseLike | TensorLike,
    b: SparseLike | TensorLike,
    threshold: TensorLike | None = None,
    thresh: TensorLike | None = None,
) -> Tensor | SparseTensor:
    """The sum, which is dense if either is. A sparse one drops entries smaller than `threshold`."""
    least = either_name("threshold", threshold, "thresh", thresh)
    if is_sparse(a) and is_sparse(b):
        with name_scope(None, "SparseAdd", [a, b]):
            total = _sum(as_sparse(a), as_sparse(b))
            return total if least is None else sparse_retain(total, abs(total.values) >= least)
    with composite(None, "SparseTensorDenseAdd", [a, b]):
        sp = as_sparse(a if is_sparse(a) else b)
        (dense,) = (convert_to_tensor(x, sp.dtype) for x in (a, b) if not is_sparse(x))
        fits = m.equal(arrays.shape(dense, out_type=sp.dense_shape.dtype), sp.dense_shape)
        dense = checked(dense, fits, "The shapes must match")
        return named(indexing.tensor_scatter_add(dense, sp.indices, sp.values))


def _elementwise(
    default_name: str,
    choose: Callable[[Tensor, Tensor], Tensor],
    sp_a: SparseLike,
    sp_b: SparseLike,
    name: str | None,
) -> SparseTensor:
    a, b = as_sparse(sp_a), as_sparse(sp_b)
    with name_scope(name, default_name, [a, b]):
        no_a, no_b = (x.with_values(arrays.zeros_like(x.values)) for x in (a, b))
        first, second = _sum(a, no_b), _sum(no_a, b)
        return first.with_values(choose(first.values, second.values))


def sparse_maximum(sp_a: SparseLike, sp_b: SparseLike, name: str | None = None) -> SparseTensor:
    """The larger of two sparse tensors at each place. A missing entry counts as zero."""
    return _elementwise("SparseSparseMaximum", m.maximum, sp_a, sp_b, name)


def sparse_minimum(sp_a: SparseLike, sp_b: SparseLike, name: str | None = None) -> SparseTensor:
    """The smaller of two sparse tensors at each place. A missing entry counts as zero."""
    return _elementwise("SparseSparseMinimum", m.minimum, sp_a, sp_b, name)


def sparse_softmax(sp_input: SparseLike, name: str | None = None) -> SparseTensor:
    """The softmax of the stored entries along the last axis. Missing entries take no part."""
    sp = as_sparse(sp_input)
    with composite(name, "SparseSoftmax", [sp]):
        ids = _ranks(ravel(sp.indices[:, :-1], sp.dense_shape[:-1]))

        def by_row(combine: Combiner, values: Tensor) -> Tensor:
            return gather(combine(values, ids, arrays.size(ids)), ids)

        weights = m.exp(sp.values - arrays.stop_gradient(by_row(r.unsorted_segment_max, sp.values)))
        return sp.with_values(
            named(weights / by_row(r.unsorted_segment_sum, weights), "SparseSoftmax")
        )


def _collapsed(sp: SparseTensor, axes: TensorLike | None, keep: bool) -> SparseTensor:
    """`sp` with the given axes gone or of size one, so that some indices repeat."""
    rank = sp.shape.rank
    axes = arrays.range(arrays.size(sp.dense_shape)) if axes is None else axes
    gone, known = is_axis(sp, axes), get_static_value(axes)
    indices, sizes = where_v2(gone, 0, sp.indices), where_v2(gone, 1, sp.dense_shape)
    if rank is None or known is None:
        dims, kept = None, indexing.where(~gone)[:, 0]
    else:
        reduced = shapes.axis_set(set(known.ravel().tolist()), rank)
        dims = [1 if i in reduced else sp.shape[i] for i in range(rank) if keep or i not in reduced]
        kept = convert_to_tensor([i for i in range(rank) if i not in reduced], int32)
    if not keep:
        indices, sizes = gather(indices, kept, axis=1), gather(sizes, kept)
    result = SparseTensor(indices, sp.values, sizes)
    result.set_shape(dims)
    return result


def _as_dense(sp: SparseTensor, combine: Combiner) -> Tensor:
    flat = combine(sp.values, ravel(sp.indices, sp.dense_shape), r.reduce_prod(sp.dense_shape))
    dense = named(arrays.reshape(flat, sp.dense_shape))
    dense.set_shape(sp.shape)
    return dense


def _largest(values: Tensor, ids: Tensor, count: TensorLike) -> Tensor:
    occupied = r.unsorted_segment_sum(arrays.ones_like(ids), ids, count) > 0
    return where_v2(occupied, r.unsorted_segment_max(values, ids, count), 0)


def _reduce(
    default_name: str,
    combine: Combiner,
    finish: Callable[[SparseTensor, Combiner], _Result],
    sp_input: SparseLike,
    axis: TensorLike | None,
    keepdims: bool | None,
    reduction_axes: TensorLike | None,
    keep_dims: bool | None,
) -> _Result:
    sp, axes = as_sparse(sp_input), either_name("axis", axis, "reduction_axes", reduction_axes)
    keep = bool(either_name("keepdims", keepdims, "keep_dims", keep_dims))
    with composite(None, default_name, [sp]):
        return finish(_collapsed(sp, axes, keep), combine)


def sparse_reduce_sum(
    sp_input: SparseLike,
    axis: TensorLike | None = None,
    keepdims: bool | None = None,
    reduction_axes: TensorLike | None = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """The sum of the entries along `axis`, or of all, as a dense tensor."""
    return _reduce(
        "SparseReduceSum",
        r.unsorted_segment_sum,
        _as_dense,
        sp_input,
        axis,
        keepdims,
        reduction_axes,
        keep_dims,
    )


def sparse_reduce_max(
    sp_input: SparseLike,
    axis: TensorLike | None = None,
    keepdims: bool | None = None,
    reduction_axes: TensorLike | None = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """The largest stored entry along `axis`, or 0 where there is none, as a dense tensor."""
    return _reduce(
        "SparseReduceMax", _largest, _as_dense, sp_input, axis, keepdims, reduction_axes, keep_dims
    )


def sparse_reduce_sum_sparse(
    sp_input: SparseLike,
    axis: TensorLike | None = None,
    keepdims: bool | None = None,
    reduction_axes: TensorLike | None = None,
    keep_dims: bool | None = None,
) -> SparseTensor:
    """The sum of the entries along `axis`, or of all, as a sparse tensor."""
    return _reduce(
        "SparseReduceSumSparse",
        r.unsorted_segment_sum,
        _coalesced,
        sp_input,
        axis,
        keepdims,
        reduction_axes,
        keep_dims,
    )


def sparse_reduce_max_sparse(
    sp_input: SparseLike,
    axis: TensorLike | None = None,
    keepdims: bool | None = None,
    reduction_axes: TensorLike | None = None,
    keep_dims: bool | None = None,
) -> SparseTensor:
    """The largest stored entry along `axis`, or of all, as a sparse tensor."""
    return _reduce(
        "SparseReduceMaxSparse",
        _largest,
        _coalesced,
        sp_input,
        axis,
        keepdims,
        reduction_axes,
        keep_dims,
    )


def edit_distance(
    hypothesis: SparseLike,
    truth: SparseLike,
    normalize: bool = True,
    name: str | None = "edit_distance",
) -> Tensor:
    """Levenshtein distances along the last axis, by default over the length of `truth`."""
    parts = (*as_sparse(hypothesis).components(), *as_sparse(truth).components())
    return apply("EditDistance", *parts, normalize=normalize, name=name)
