"""Arithmetic and reductions on sparse tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphflow._src.core.build import apply, convert_to_tensor, either_name, get_static_value
from graphflow._src.core.naming import composite, named
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.sparse_tensor import SparseTensor, is_sparse
from graphflow._src.core.tensor import Tensor, TensorLike
from graphflow._src.ops import arrays, indexing
from graphflow._src.ops import elementwise as m
from graphflow._src.ops import reductions as r
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.indexing import gather, where_v2
from graphflow._src.ops.linalg import matmul
from graphflow._src.ops.sequences import ravel, unravel
from graphflow._src.ops.sparse_layout import as_sparse, is_axis, joined, sparse_retain
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import int32

# (values, segment ids, number of segments)
_Combiner = Callable[..., Tensor]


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


def sparse_tensor_dense_matmul(
    sp_a: Any, b: TensorLike, adjoint_a: bool = False, adjoint_b: bool = False, name: Any = None
) -> Tensor:
    a = as_sparse(sp_a)
    with name_scope(name, "SparseTensorDenseMatMul", [a, b]):
        dense = convert_to_tensor(b, name="b", dtype_hint=a.dtype)
        dense = arrays.transpose(dense, [1, 0]) if adjoint_b else dense
        if a.masked is None:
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


def _coalesced(sp: SparseTensor, combine: _Combiner) -> SparseTensor:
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


def sparse_add(a: Any, b: Any, threshold: TensorLike = None, thresh: TensorLike = None) -> Any:
    """Dense if either is. Of a sparse sum, entries smaller than `threshold` are dropped."""
    least = either_name("threshold", threshold, "thresh", thresh)
    if is_sparse(a) and is_sparse(b):
        with name_scope(None, "SparseAdd", [a, b]):
            total = _sum(as_sparse(a), as_sparse(b))
            return total if least is None else sparse_retain(total, abs(total.values) >= least)
    with composite(None, "SparseTensorDenseAdd", [a, b]):
        sp, other = (as_sparse(a), b) if is_sparse(a) else (as_sparse(b), a)
        dense = convert_to_tensor(other, sp.dtype)
        fits = m.equal(arrays.shape(dense, out_type=sp.dense_shape.dtype), sp.dense_shape)
        dense = checked(dense, fits, "The shapes must match")
        return named(indexing.tensor_scatter_add(dense, sp.indices, sp.values))


def _elementwise(default_name: str, choose: Callable[..., Tensor]) -> Callable[..., SparseTensor]:
    def function(sp_a: Any, sp_b: Any, name: str | None = None) -> SparseTensor:
        a, b = as_sparse(sp_a), as_sparse(sp_b)
        with name_scope(name, default_name, [a, b]):
            no_a, no_b = (x.with_values(arrays.zeros_like(x.values)) for x in (a, b))
            first, second = _sum(a, no_b), _sum(no_a, b)
            return first.with_values(choose(first.values, second.values))

    return function


sparse_maximum = _elementwise("SparseSparseMaximum", m.maximum)
sparse_minimum = _elementwise("SparseSparseMinimum", m.minimum)


def sparse_softmax(sp_input: Any, name: str | None = None) -> SparseTensor:
    """Over the entries along the last axis: the implicit zeros take no part."""
    sp = as_sparse(sp_input)
    with composite(name, "SparseSoftmax", [sp]):
        ids = _ranks(ravel(sp.indices[:, :-1], sp.dense_shape[:-1]))

        def by_row(combine: _Combiner, values: Tensor) -> Tensor:
            return gather(combine(values, ids, arrays.size(ids)), ids)

        weights = m.exp(sp.values - arrays.stop_gradient(by_row(r.unsorted_segment_max, sp.values)))
        return sp.with_values(
            named(weights / by_row(r.unsorted_segment_sum, weights), "SparseSoftmax")
        )


def _collapsed(sp: SparseTensor, axes: Any, keep: bool) -> SparseTensor:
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


def _as_dense(sp: SparseTensor, combine: _Combiner) -> Tensor:
    flat = combine(sp.values, ravel(sp.indices, sp.dense_shape), r.reduce_prod(sp.dense_shape))
    dense = named(arrays.reshape(flat, sp.dense_shape))
    dense.set_shape(sp.shape)
    return dense


def _largest(values: Tensor, ids: Tensor, count: Tensor) -> Tensor:
    occupied = r.unsorted_segment_sum(arrays.ones_like(ids), ids, count) > 0
    return where_v2(occupied, r.unsorted_segment_max(values, ids, count), 0)


def _reduction(
    default_name: str, combine: _Combiner, finish: Callable[..., Any]
) -> Callable[..., Any]:
    def function(
        sp_input: Any,
        axis: Any = None,
        keepdims: bool | None = None,
        reduction_axes: Any = None,
        keep_dims: bool | None = None,
    ) -> Any:
        sp, axes = as_sparse(sp_input), either_name("axis", axis, "reduction_axes", reduction_axes)
        keep = bool(either_name("keepdims", keepdims, "keep_dims", keep_dims))
        with composite(None, default_name, [sp]):
            return finish(_collapsed(sp, axes, keep), combine)

    return function


sparse_reduce_sum = _reduction("SparseReduceSum", r.unsorted_segment_sum, _as_dense)
sparse_reduce_sum_sparse = _reduction("SparseReduceSumSparse", r.unsorted_segment_sum, _coalesced)
sparse_reduce_max = _reduction("SparseReduceMax", _largest, _as_dense)
sparse_reduce_max_sparse = _reduction("SparseReduceMaxSparse", _largest, _coalesced)


def _of_chosen_rows(default_name: str, combine: _Combiner) -> Callable[..., Tensor]:
    def function(
        data: TensorLike,
        indices: TensorLike,
        segment_ids: TensorLike,
        name: str | None = None,
        num_segments: TensorLike = None,
    ) -> Tensor:
        with composite(name, default_name, [data, indices, segment_ids]):
            ids = convert_to_tensor(segment_ids, dtype_hint=int32)
            rising = ids >= arrays.pad(ids, [[1, 0]])[:-1]
            ids = checked(ids, rising, "Segment ids must be sorted and not negative")
            count = m.maximum(r.reduce_max(ids), -1) + 1 if num_segments is None else num_segments
            # The reshape makes the gradient dense, as TensorFlow's is.
            rows = gather(arrays.reshape(data, arrays.shape(data)), indices)
            return named(combine(rows, ids, count))

    return function


sparse_segment_sum = _of_chosen_rows("SparseSegmentSum", r.unsorted_segment_sum)
sparse_segment_mean = _of_chosen_rows("SparseSegmentMean", r.unsorted_segment_mean)
sparse_segment_sqrt_n = _of_chosen_rows("SparseSegmentSqrtN", r.unsorted_segment_sqrt_n)


def edit_distance(
    hypothesis: Any, truth: Any, normalize: bool = True, name: str | None = "edit_distance"
) -> Tensor:
    """Levenshtein distances along the last axis, by default over the length of `truth`."""
    parts = (*as_sparse(hypothesis).components(), *as_sparse(truth).components())
    return apply("EditDistance", *parts, normalize=normalize, name=name)
