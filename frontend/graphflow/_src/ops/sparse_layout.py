"""Making sparse tensors, moving their entries about, and turning them into dense ones."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from graphflow._src.core.build import convert_to_tensor, get_static_value
from graphflow._src.core.indexed_slices import IndexedSlices
from graphflow._src.core.naming import composite, hidden, renumbered, reserve
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.sparse_tensor import SparseTensor, is_sparse
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, ShapeLike, TensorLike
from graphflow._src.ops import arrays, indexing
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.arguments import required_name
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.indexing import gather, where_v2
from graphflow._src.ops.reductions import (
    argsort,
    reduce_all,
    reduce_max,
    reduce_prod,
    reduce_sum,
    unsorted_segment_sum,
)
from graphflow._src.ops.sequences import ravel, setdiff1d, unravel
from graphflow._src.ops.size_vectors import restates
from graphflow._src.ops.typing import Extent, SparseLike
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import float32, int64

as_sparse = SparseTensor.from_value


def _as_int64(x: TensorLike) -> Tensor:
    return m.cast(convert_to_tensor(x, dtype_hint=int64), int64)


def _shaped(result: SparseTensor, sizes: ShapeLike) -> SparseTensor:
    result.set_shape(sizes)
    return result


def is_axis(sp: SparseTensor, axes: TensorLike) -> Tensor:
    """For each axis of `sp`, whether it is among `axes`."""
    rank, listed = (
        arrays.size(sp.dense_shape, out_type=int64),
        arrays.reshape(_as_int64(axes), [-1]),
    )
    listed = checked(listed, (listed >= -rank) & (listed < rank), "An axis is out of range")
    return reduce_sum(indexing.one_hot(listed % rank, rank), 0) > 0


def sparse_to_dense(
    sparse_indices: TensorLike,
    output_shape: TensorLike,
    sparse_values: TensorLike,
    default_value: TensorLike | None = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """A tensor of `default_value`, with `sparse_values` at the coordinates `sparse_indices`."""
    with name_scope(name, "SparseToDense", [sparse_indices, output_shape, sparse_values]) as scope:
        sizes = convert_to_tensor(output_shape, name="output_shape", dtype_hint=int64)
        indices = arrays.reshape(_as_int64(sparse_indices), [-1, arrays.size(sizes)])
        values = arrays.broadcast_to(sparse_values, [arrays.dimension(indices, 0)])
        if validate_indices:
            flat = ravel(indices, _as_int64(sizes))
            problem = "The indices are out of order or repeated. Use tf.sparse.reorder."
            indices = checked(indices, flat[:-1] < flat[1:], problem)
        if default_value is None or (isinstance(default_value, int) and default_value == 0):
            background = arrays.zeros(sizes, values.dtype)
        else:
            background = arrays.fill(sizes, convert_to_tensor(default_value, values.dtype))
        return indexing.tensor_scatter_update(background, indices, values, scope)


def sparse_tensor_to_dense(
    sp_input: SparseLike,
    default_value: TensorLike | None = None,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """A sparse tensor as a dense one, with `default_value` where it has no entry."""
    sp = as_sparse(sp_input)
    if default_value is None:
        reserve("zeros")
    dense = sparse_to_dense(
        sp.indices, sp.dense_shape, sp.values, default_value, validate_indices, name
    )
    dense.set_shape(sp.shape)
    return dense


def from_dense(tensor: TensorLike, name: str | None = None) -> SparseTensor:
    """A sparse tensor of the elements of `tensor` that are not zero."""
    with name_scope(name, "dense_to_sparse", [tensor]):
        x = convert_to_tensor(tensor)
        indices = indexing.where(m.not_equal(x, arrays.zeros([], x.dtype)))
        return SparseTensor(indices, indexing.gather_nd(x, indices), arrays.shape(x, None, int64))


def eye(
    num_rows: TensorLike,
    num_columns: TensorLike | None = None,
    dtype: DTypeLike = float32,
    name: str | None = None,
) -> SparseTensor:
    """An identity matrix as a sparse tensor."""
    with name_scope(name, "eye", [num_rows, num_columns]):
        rows, columns = (
            _as_int64(num_rows),
            _as_int64(num_rows if num_columns is None else num_columns),
        )
        line = arrays.range(m.minimum(rows, columns))
        ones = arrays.ones_like(line, dtype)
        return SparseTensor(arrays.stack([line, line], 1), ones, [rows, columns])


def _entries(sp: SparseTensor, positions: Tensor) -> SparseTensor:
    return sp.with_entries(gather(sp.indices, positions), gather(sp.values, positions))


def sparse_reorder(sp_input: SparseLike, name: str | None = None) -> SparseTensor:
    """The same entries in row-major order, which most sparse ops expect."""
    sp = as_sparse(sp_input)
    with name_scope(name, "SparseReorder", [sp]):
        positions = ravel(sp.indices, sp.dense_shape)
        positions.set_shape([None])
        return _entries(sp, argsort(positions))


def sparse_retain(sp_input: SparseLike, to_retain: TensorLike) -> SparseTensor:
    """Only the entries for which `to_retain` is true."""
    sp, keep = as_sparse(sp_input), convert_to_tensor(to_retain)
    keep.shape.merge_with(sp.values.shape)
    renumbered("SelectV2")
    with hidden("sparse_retain"):
        fits = m.equal(arrays.size(keep), arrays.size(sp.values))
        keep = checked(keep, fits, "to_retain must have an element for each entry")
        keep = arrays.reshape(keep, [-1])
        positions = indexing.where(keep)[:, 0]
    result = _entries(sp, positions)
    if sp.dtype.is_numeric:
        result.masked = sp, keep
    return result


def sparse_reshape(
    sp_input: SparseLike, shape: TensorLike, name: str | None = None
) -> SparseTensor:
    """The same entries in another shape, in row-major order. One size may be -1, for the rest."""
    sp = as_sparse(sp_input)
    with name_scope(name, "SparseReshape", [sp, shape]):
        if isinstance(shape, Tensor) and restates(shape, sp.dense_shape):
            return sp  # as feature columns do twice for each feature
        wanted, count = _as_int64(shape), reduce_prod(sp.dense_shape)
        inferred = count // m.maximum(reduce_prod(abs(wanted)), 1)
        sizes = where_v2(wanted < 0, inferred, wanted)
        fits = m.equal(reduce_prod(sizes), count) & (reduce_sum(m.minimum(wanted, 0)) >= -1)
        sizes = checked(sizes, fits, "The new shape does not hold the same number of elements")
        sizes.set_shape(wanted.shape.with_rank(1))
        positions = ravel(sp.indices, sp.dense_shape)
        positions.set_shape(sp.indices.shape.with_rank(2)[:1])
        result = SparseTensor(unravel(positions, sizes), sp.values, sizes)
    if (known := wanted.type.value) is not None:
        if known.count(None) == 1 and -1 not in known:
            known = [-1 if size is None else size for size in known]
        whole, rest = shapes.size(sp.shape.sizes), shapes.size(tuple(x for x in known if x != -1))
        free = None if whole is None or not rest else whole // rest
        result.set_shape([free if size == -1 else size for size in known])
        if None not in (whole, rest) and shapes.size(result.shape.sizes) not in (whole, None):
            raise ValueError(f"Cannot reshape a sparse tensor of shape {sp.shape} to {list(known)}")
    return result


def sparse_transpose(
    sp_input: SparseLike, perm: TensorLike | None = None, name: str | None = None
) -> SparseTensor:
    """A sparse tensor with its axes in the order `perm`, or by default reversed."""
    sp = as_sparse(sp_input)
    with composite(name, "SparseTranspose", [sp]):
        order = arrays.range(arrays.size(sp.dense_shape) - 1, -1, -1) if perm is None else perm
        indices, sizes = (gather(x, order, axis=-1) for x in (sp.indices, sp.dense_shape))
        result = sparse_reorder(SparseTensor(indices, sp.values, sizes))
        known = get_static_value(order)
        return _shaped(result, None if known is None else [sp.shape[int(axis)] for axis in known])


def expand_dims(
    sp_input: SparseLike, axis: Extent | None = None, name: str | None = None
) -> SparseTensor:
    """A sparse tensor with a new axis of size 1 at `axis`, or by default at the end."""
    sp = as_sparse(sp_input)
    with name_scope(name, "expand_dims", [sp]):
        axis = -1 if axis is None else axis
        at = axis % (arrays.dimension(sp.dense_shape, 0) + 1)
        if isinstance(axis, int) and sp.shape.rank is not None:
            shapes.axis_index(axis, sp.shape.rank + 1)
        indices = [sp.indices[:, :at], arrays.zeros_like(sp.indices[:, :1]), sp.indices[:, at:]]
        sizes = arrays.concat([sp.dense_shape[:at], [1], sp.dense_shape[at:]], 0)
        return SparseTensor(arrays.concat(indices, 1), sp.values, sizes)


def joined(parts: Sequence[SparseTensor], dense_shape: Tensor) -> SparseTensor:
    """All the entries of `parts`, one part after another."""
    indices, values, _ = zip(*(part.components() for part in parts), strict=True)
    result = SparseTensor(arrays.concat(indices, 0), arrays.concat(values, 0), dense_shape)
    result.indices.set_shape([None, result.shape.rank])
    result.values.set_shape([None])
    return result


def sparse_concat(
    axis: int | None = None,
    sp_inputs: Sequence[SparseLike] = (),
    name: str | None = None,
    expand_nonconcat_dim: bool = False,
    concat_dim: int | None = None,
    expand_nonconcat_dims: bool | None = None,
) -> SparseTensor:
    """Sparse tensors joined end to end along `axis`."""
    axis, parts = (
        required_name("axis", axis, "concat_dim", concat_dim),
        [*map(as_sparse, sp_inputs)],
    )
    if len(parts) == 1:
        return parts[0]
    with name_scope(name, "SparseConcat", parts):
        along, each = is_axis(parts[0], axis), arrays.stack([part.dense_shape for part in parts])
        sizes = where_v2(along, reduce_sum(each, 0), reduce_max(each, 0))
        if not (expand_nonconcat_dim or expand_nonconcat_dims):
            sizes = checked(sizes, along | m.equal(each, sizes), "The other axes' sizes must match")
        moved, start = [], arrays.zeros_like(sizes)
        for part in parts:
            moved.append(SparseTensor(part.indices + start, part.values, sizes))
            start += where_v2(along, part.dense_shape, 0)
        result = sparse_reorder(joined(moved, sizes))
    known = [[int(size) for size in x.shape] for x in parts if x.shape.is_fully_defined()]
    if len(known) == len(parts):
        dims = [*map(max, zip(*known, strict=True))]
        dims[axis] = sum(shape[axis] for shape in known)
        result.set_shape(dims)
    return result


def sparse_slice(
    sp_input: SparseLike, start: TensorLike, size: TensorLike, name: str | None = None
) -> SparseTensor:
    """The entries in the block that begins at `start` and has that `size`."""
    sp = as_sparse(sp_input)
    with name_scope(name, "SparseSlice", [sp, start, size]):
        first, lengths = _as_int64(start), _as_int64(size)
        sizes = m.maximum(m.minimum(lengths, sp.dense_shape - first), 0)
        moved = SparseTensor(sp.indices - first, sp.values, sizes)
        return sparse_retain(moved, reduce_all((moved.indices >= 0) & (moved.indices < sizes), 1))


def sparse_split(
    keyword_required: object = None,
    sp_input: SparseLike | None = None,
    num_split: int | None = None,
    axis: int | None = None,
    name: str | None = None,
    split_dim: int | None = None,
) -> list[SparseTensor]:
    """`num_split` equal parts along `axis`. If it does not divide, the first are longer by one."""
    if keyword_required is not None or sp_input is None or num_split is None:
        raise ValueError("sparse_split needs sp_input, num_split and axis, each by keyword")
    axis, sp = required_name("axis", axis, "split_dim", split_dim), as_sparse(sp_input)
    with name_scope(name, "SparseSplit", [sp]):
        along, sizes = is_axis(sp, axis), sp.dense_shape
        edges = [
            sizes // num_split * part + m.minimum(sizes % num_split, part)
            for part in range(num_split + 1)
        ]
        return [
            sparse_slice(sp, where_v2(along, start, 0), where_v2(along, stop - start, sizes))
            for start, stop in itertools.pairwise(edges)
        ]


def sparse_reset_shape(sp_input: SparseLike, new_shape: TensorLike | None = None) -> SparseTensor:
    """The same entries in a larger shape, or by default in the smallest that holds them."""
    sp = as_sparse(sp_input)
    if new_shape is None:
        return SparseTensor(sp.indices, sp.values, m.maximum(reduce_max(sp.indices, 0), -1) + 1)
    sizes = _as_int64(new_shape)
    pairs = zip(sizes.type.value or (), sp.shape.sizes or (), strict=False)
    if any(new is not None and new < (old or 0) for new, old in pairs):
        raise ValueError(f"The new shape {sizes.type.value} does not hold the old one, {sp.shape}")
    sizes = checked(sizes, sizes >= sp.dense_shape, "The new shape must hold the old one")
    return SparseTensor(sp.indices, sp.values, sizes)


def sparse_fill_empty_rows(
    sp_input: SparseLike, default_value: TensorLike, name: str | None = None
) -> tuple[SparseTensor, Tensor]:
    """`sp_input` with an entry at the start of each empty row, and which rows those were."""
    sp = as_sparse(sp_input)
    with name_scope(name, "SparseFillEmptyRows", [sp]):
        rows = sp.indices[:, 0]
        empty = m.equal(unsorted_segment_sum(arrays.ones_like(rows), rows, sp.dense_shape[0]), 0)
        starts = indexing.where(empty) * m.cast(is_axis(sp, 0), int64)
        values = arrays.fill(arrays.shape(starts)[:1], convert_to_tensor(default_value, sp.dtype))
        filled = joined([sp, sp.with_entries(starts, values)], sp.dense_shape)
        return _shaped(_entries(filled, argsort(filled.indices[:, 0])), sp.shape), empty


def sparse_merge(
    sp_ids: SparseLike | Sequence[SparseLike],
    sp_values: SparseLike,
    vocab_size: TensorLike,
    name: str | None = None,
    already_sorted: bool = False,
) -> SparseTensor:
    """`sp_values`, with the values of `sp_ids` in place of the last index."""
    ids = [*map(as_sparse, [sp_ids] if is_sparse(sp_ids) else sp_ids)]
    with name_scope(name, "SparseMerge", ids):
        indices = [ids[0].indices[:, :-1], *(_as_int64(part.values)[:, None] for part in ids)]
        sizes = [ids[0].dense_shape[:-1], arrays.reshape(_as_int64(vocab_size), [len(ids)])]
        values = as_sparse(sp_values).values
        merged = SparseTensor(arrays.concat(indices, 1), values, arrays.concat(sizes, 0))
        return merged if already_sorted else sparse_reorder(merged)


def sparse_to_indicator(
    sp_input: SparseLike, vocab_size: TensorLike, name: str | None = None
) -> Tensor:
    """Dense bools that say which of `vocab_size` ids occur along the last axis of `sp_input`."""
    ids = as_sparse(sp_input)
    with composite(name, "SparseToIndicator", [ids]) as scope:
        marks = ids.with_values(arrays.ones_like(ids.values, bool))
        merged = sparse_merge(ids, marks, vocab_size, already_sorted=True)
        return sparse_tensor_to_dense(merged, validate_indices=False, name=scope)


def sparse_mask(
    a: IndexedSlices, mask_indices: TensorLike, name: str | None = None
) -> IndexedSlices:
    """`a` without the rows at `mask_indices`."""
    with name_scope(name, "sparse_mask", [a, mask_indices]):
        indices, kept = setdiff1d(a.indices, mask_indices)
        return IndexedSlices(gather(a.values, kept), indices, a.dense_shape)
