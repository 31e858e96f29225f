"""Gradients of the ops that move elements about. `g` is the gradient of the output `z`."""

from __future__ import annotations

from graphflow._src.autodiff.table import (
    TAKE_ANY_GRADIENT,
    by_input,
    like,
    no_gradient,
    sum_to,
    whole,
)
from graphflow._src.core.build import apply
from graphflow._src.core.indexed_slices import IndexedSlices
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import Gradient
from graphflow._src.ops import arrays, indexing
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.arrays import reshape, shape
from graphflow._src.ops.indexing import gather, gather_nd, scatter_nd, where_v2
from graphflow._src.ops.reductions import reduce_sum, unsorted_segment_prod, unsorted_segment_sum
from graphflow_format.ops import SCHEMAS

no_gradient("StopGradient ZerosLike Range OneHot RandomShuffle")
no_gradient(" ".join(name for name, schema in SCHEMAS.items() if schema.variable_count))

by_input("Identity EnsureShape PlaceholderWithDefault", lambda g, z, x: g)
whole("IdentityN")(lambda op, *gradients: gradients)
by_input("Reshape ExpandDims Squeeze", lambda g, z, x, *_: reshape(g, shape(x)))
by_input("Fill", None, lambda g, z, dims, value: reduce_sum(g))
by_input("BroadcastTo", lambda g, z, x, _: sum_to(g, x))
by_input("Transpose", lambda g, z, x, order: apply("Untranspose", g, order))
by_input("Untranspose", lambda g, z, x, order: arrays.transpose(g, order))
by_input("ReverseV2", lambda g, z, x, axes: arrays.reverse(g, axes))

whole("Pack")(lambda op, g: arrays.unstack(g, len(op.inputs), op.get_attr("axis")))
whole("Unpack")(lambda op, *gradients: [arrays.stack(gradients, op.get_attr("axis"))])
whole("Split")(lambda op, *gradients: [None, arrays.concat(gradients, op.inputs[0])])
whole("SplitV")(lambda op, *gradients: [arrays.concat(gradients, op.inputs[2]), None, None])


@whole("ConcatV2")
def _concat(op: Operation, g: Gradient) -> list[Gradient | None]:
    *parts, axis = op.inputs
    known = axis.type.value
    sizes = [shape(x)[axis] if known is None else arrays.dimension(x, known) for x in parts]
    rank = op.outputs[0].type.rank
    if not isinstance(g, IndexedSlices) or known is None or (known < 0 and rank is None):
        return [*arrays.split(g, sizes, axis), None]
    # Rows that were looked up in a joined table stay rows of its parts.
    if known not in (0, -(rank or 0)):
        columns = zip(parts, arrays.split(g.values, sizes, axis), strict=True)
        return [*(IndexedSlices(values, g.indices, shape(x)) for x, values in columns), None]
    results, rows = [], g.indices
    for x, size in zip(parts, sizes, strict=True):
        count = m.cast(size, rows.dtype)
        inside = indexing.where((rows >= 0) & (rows < count))[:, 0]
        results.append(IndexedSlices(gather(g.values, inside), gather(rows, inside), shape(x)))
        rows -= count
    return [*results, None]


TAKE_ANY_GRADIENT.add("ConcatV2")


def _sizes(x: Tensor, like_this: Tensor) -> Tensor:
    return shape(x, out_type=like_this.dtype)


def _tile(g: Tensor, z: Tensor, x: Tensor, multiples: Tensor) -> Tensor:
    interleaved = reshape(arrays.stack([multiples, _sizes(x, multiples)], 1), [-1])
    return reduce_sum(reshape(g, interleaved), arrays.range(0, arrays.size(interleaved), 2))


def _unpad(g: Tensor, z: Tensor, x: Tensor, paddings: Tensor, *value: Tensor) -> Tensor:
    return indexing.slice(g, paddings[:, 0], shape(x))


def _pad_value(g: Tensor, z: Tensor, x: Tensor, paddings: Tensor, value: Tensor) -> Tensor:
    return reduce_sum(g * arrays.pad(arrays.zeros_like(x), paddings, constant_values=1))


def _positions(x: Tensor) -> Tensor:
    return reshape(arrays.range(arrays.size(x)), shape(x))


def _return_to(x: Tensor, g: Tensor, sources: Tensor) -> Tensor:
    """Add each element of `g` at the flat position in `x` that it came from."""
    return reshape(unsorted_segment_sum(g, sources, arrays.size(x)), shape(x))


def _slice(g: Tensor, z: Tensor, x: Tensor, begin: Tensor, size: Tensor) -> Tensor:
    return arrays.pad(g, arrays.stack([begin, _sizes(x, begin) - _sizes(z, begin) - begin], 1))


by_input("Tile", _tile)
by_input("Pad", _unpad)
by_input("PadV2", _unpad, None, _pad_value)
by_input(
    "MirrorPad",
    lambda g, z, x, paddings: _return_to(x, g, like(z, "MirrorPad", _positions(x), paddings)),
)
by_input("Slice", _slice)
by_input("StridedSlice", lambda g, z, x, *bounds: like(z, "StridedSliceGrad", shape(x), *bounds, g))
by_input(
    "StridedSliceGrad", *[None] * 4, lambda g, z, *inputs: like(z, "StridedSlice", g, *inputs[1:4])
)


def _gather(g: Tensor, z: Tensor, x: Tensor, indices: Tensor, axis: Tensor) -> Gradient:
    if axis.type.value != 0 or z.op.get_attr("batch_dims"):
        return like(z, "GatherGrad", g, shape(x), indices, axis)
    return gathered_rows(g, shape(x), indices)


def gathered_rows(g: Tensor, sizes: Tensor, indices: Tensor) -> IndexedSlices:
    """The gradient of a gather along the first axis of a tensor whose shape is `sizes`."""
    count = [arrays.size(indices)]
    rows = reshape(indices if indices.dtype.size >= 4 else m.cast(indices, "int32"), count)
    return IndexedSlices(reshape(g, arrays.concat([count, sizes[1:]], 0)), rows, sizes)


def _gather_nd(g: Tensor, z: Tensor, x: Tensor, indices: Tensor) -> Gradient:
    if indices.type.rank == 2 and indices.shape[1] == 1:
        return IndexedSlices(g, indices[:, 0], shape(x))
    return scatter_nd(indices, g, shape(x))


def _gather_updates(g: Tensor, z: Tensor, x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    return gather_nd(g, indices)


def _not_overwritten(g: Tensor, z: Tensor, x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    return indexing.tensor_scatter_update(g, indices, arrays.zeros_like(updates))


by_input("GatherV2", _gather)
by_input("GatherGrad", lambda g, z, _, sizes, indices, axis: like(z, "GatherV2", g, indices, axis))
by_input("GatherNd", _gather_nd)
by_input("ScatterNd", None, lambda g, z, indices, *_: gather_nd(g, indices))
by_input("TensorScatterUpdate", _not_overwritten, None, _gather_updates)
by_input("TensorScatterAdd", lambda g, *_: g, None, _gather_updates)
by_input("TensorScatterSub", lambda g, *_: g, None, lambda *inputs: -_gather_updates(*inputs))


@whole("TopKV2")
def _top_k(op: Operation, g: Tensor, _: Tensor) -> list[Tensor | None]:
    x, indices = op.inputs[0], op.outputs[1]
    return [apply("GatherGrad", g, shape(x), indices, -1, batch_dims=-1), None]


def _by_segment(totals: Tensor, ids: Tensor) -> Tensor:
    """The row of `totals` for each id, and zeros for the ids that were dropped."""
    spare_row = arrays.zeros(arrays.concat([[1], shape(totals)[1:]], 0), totals.dtype)
    return gather(arrays.concat([spare_row, totals], 0), m.maximum(ids + 1, 0))


def _segment_extreme(g: Tensor, z: Tensor, x: Tensor, ids: Tensor, count: Tensor) -> Tensor:
    winners = m.equal(x, _by_segment(z, ids))
    ties = unsorted_segment_sum(m.cast(winners, g.dtype), ids, count)
    return where_v2(winners, _by_segment(m.div_no_nan(g, ties), ids), 0)


def _segment_product(g: Tensor, z: Tensor, x: Tensor, ids: Tensor, count: Tensor) -> Tensor:
    is_zero = m.cast(m.equal(x, 0), x.dtype)
    other_zeros = _by_segment(unsorted_segment_sum(is_zero, ids, count), ids) - is_zero
    others = _by_segment(g * unsorted_segment_prod(x + is_zero, ids, count), ids) / (x + is_zero)
    return where_v2(other_zeros > 0, 0, others)


by_input("UnsortedSegmentSum", lambda g, z, x, ids, count: _by_segment(g, ids))
by_input("UnsortedSegmentMax UnsortedSegmentMin", _segment_extreme)
by_input("UnsortedSegmentProd", _segment_product)
