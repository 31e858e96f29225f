"""Splitting, joining, counting and searching by the values of tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from graphflow._src.core.build import apply, convert_alike, convert_to_tensor, either_name, make_op
from graphflow._src.core.composites import decomposition
from graphflow._src.core.naming import composite, named
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.ops import arrays, indexing
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.arguments import required_name
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.reductions import (
    cumprod,
    cumsum,
    reduce_max,
    reduce_prod,
    reduce_sum,
    unsorted_segment_max,
    unsorted_segment_sum,
)
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import DType, float64, int32


class UniqueWithCounts(NamedTuple):
    """The distinct values, the place among them of each element, and how often each occurs."""

    y: Tensor
    idx: Tensor
    count: Tensor  # type: ignore[assignment]


class ListDiff(NamedTuple):
    """The elements that were kept, and their positions."""

    out: Tensor
    idx: Tensor


@decomposition("ReverseSequence")
def _reversed(x: Tensor, seq_lengths: Tensor, seq_dim: int, batch_dim: int) -> Tensor:
    time, batch = seq_dim, batch_dim
    if x.type.rank is not None:
        time, batch = (shapes.axis_index(axis, x.type.rank) for axis in (time, batch))
    if time == batch:
        raise ValueError(f"seq_axis and batch_axis are both {time}")
    lengths, count = m.cast(seq_lengths, int32)[:, None], arrays.dimension(x, time)
    fits = (lengths >= 0) & (lengths <= count)
    lengths = checked(lengths, fits, "seq_lengths must be between 0 and the number of steps")
    steps = arrays.range(count)
    sources = indexing.where_v2(steps < lengths, lengths - 1 - steps, steps)
    leading = [batch, time, *(i for i in range(max(time, batch)) if i not in (time, batch))]
    order = arrays.concat([leading, arrays.range(len(leading), arrays.rank(x))], 0)
    moved = indexing.gather(arrays.transpose(x, order), sources, axis=1, batch_dims=1)
    back = [leading.index(axis) for axis in sorted(leading)]
    result = arrays.transpose(moved, arrays.concat([back, order[len(leading) :]], 0))
    result.set_shape(x.shape)
    return result


def reverse_sequence(
    input: TensorLike,
    seq_lengths: TensorLike,
    seq_axis: int | None = None,
    batch_axis: int | None = None,
    name: str | None = None,
    seq_dim: int | None = None,
    batch_dim: int | None = None,
) -> Tensor:
    """Reverse the first `seq_lengths[i]` steps of sequence `i`, and keep the rest in place."""
    time = required_name("seq_axis", seq_axis, "seq_dim", seq_dim)
    batch = either_name("batch_axis", batch_axis, "batch_dim", batch_dim) or 0
    return apply("ReverseSequence", input, seq_lengths, seq_dim=time, batch_dim=batch, name=name)


@decomposition("Roll")
def _rolled(x: Tensor, shift: Tensor, axis: Tensor) -> Tensor:
    # If neither is known to be a vector, both are taken for scalars, which a run checks.
    count = shapes.merge_dims(*(shapes.size(value.type.shape) for value in (shift, axis)))
    shifts, axes = (
        arrays.unstack(arrays.reshape(m.cast(value, int32), [1 if count is None else count]))
        for value in (shift, axis)
    )
    y = x
    for amount, along in zip(shifts, axes, strict=True):
        length = arrays.shape(x)[along]
        sources = (arrays.range(length) - amount) % m.maximum(length, 1)
        # Counted from the end, because a gather along axis 0 has a sparse gradient.
        y = apply("GatherV2", y, sources, along % arrays.rank(x) - arrays.rank(x), batch_dims=0)
    y.set_shape(x.shape)
    return y


def roll(input: TensorLike, shift: TensorLike, axis: TensorLike, name: str | None = None) -> Tensor:
    """`input` shifted along `axis`, with what leaves one end coming back at the other."""
    return apply("Roll", input, shift, axis, name=name)


def _as_rows(x: Tensor, labels: Tensor) -> Tensor:
    """`x` with one row for each of `labels`, whose shape starts its own."""
    sizes, depth = arrays.shape(x), arrays.rank(labels)
    if labels.type.rank is not None:
        x.shape[: labels.type.rank].assert_is_compatible_with(labels.shape)
    return arrays.reshape(x, arrays.concat([[arrays.size(labels)], sizes[depth:]], 0))


@decomposition("DynamicPartition")
def _partition(x: Tensor, labels: Tensor, num_partitions: int) -> list[Tensor]:
    rows, flat = _as_rows(x, labels), arrays.reshape(labels, [-1])
    valid = (flat >= 0) & (flat < num_partitions)
    flat = checked(flat, valid, f"A partition is not in [0, {num_partitions})")
    return [indexing.boolean_mask(rows, m.equal(flat, part)) for part in range(num_partitions)]


def dynamic_partition(
    data: TensorLike, partitions: TensorLike, num_partitions: int, name: str | None = None
) -> list[Tensor]:
    """The rows of `data` dealt into `num_partitions` tensors, each to the one that it names."""
    op = make_op("DynamicPartition", data, partitions, num_partitions=num_partitions, name=name)
    return list(op.outputs)


@decomposition("DynamicStitch")
def _stitch(inputs: list[Tensor]) -> Tensor:
    labels, parts = inputs[: len(inputs) // 2], inputs[len(inputs) // 2 :]
    rows = arrays.concat([_as_rows(*pair) for pair in zip(parts, labels, strict=True)], 0)
    flat = arrays.concat([arrays.reshape(part, [-1]) for part in labels], 0)
    known = flat.type.value or [None]
    count = m.maximum(reduce_max(flat), -1) + 1 if None in known else max(known) + 1
    flat = checked(flat, flat >= 0, "The indices must not be negative")
    last = unsorted_segment_max(arrays.range(arrays.size(flat)) + 1, flat, count)
    blank = arrays.zeros(arrays.concat([[1], arrays.shape(rows)[1:]], 0), rows.dtype)
    return indexing.gather(arrays.concat([blank, rows], 0), m.maximum(last, 0))


def dynamic_stitch(
    indices: Sequence[TensorLike], data: Sequence[TensorLike], name: str | None = None
) -> Tensor:
    """A tensor with each row of `data` at its index. Of rows that share one, the last is kept."""
    if len(indices) != len(data):
        raise ValueError(f"There are {len(indices)} tensors of indices for {len(data)} of data")
    with name_scope(name, "DynamicStitch", [indices, data]) as scope:
        labels = [convert_to_tensor(part, int32, "indices") for part in indices]
        parts = convert_alike(*data, names=["data"] * len(data))
        return apply("DynamicStitch", [*labels, *parts], name=scope)


@decomposition("UniqueWithCounts")
def _counted(x: Tensor, out_idx: DType) -> list[Tensor]:
    y, idx = indexing.unique(x, out_idx)
    return [y, idx, unsorted_segment_sum(arrays.ones_like(idx), idx, arrays.size(y))]


def unique_with_counts(
    x: TensorLike, out_idx: DTypeLike = int32, name: str | None = None
) -> UniqueWithCounts:
    """What `unique` gives, and how often each distinct value occurs."""
    return UniqueWithCounts(*make_op("UniqueWithCounts", x, out_idx=out_idx, name=name).outputs)


@decomposition("ListDiff")
def _difference(x: Tensor, y: Tensor, out_idx: DType) -> list[Tensor]:
    ids, count = indexing.unique(arrays.concat([y, x], 0)).idx, arrays.size(y)
    positions = indexing.where(ids[count:] > reduce_max(ids[:count]))[:, 0]
    return [indexing.gather(x, positions), m.cast(positions, out_idx)]


def setdiff1d(
    x: TensorLike, y: TensorLike, index_dtype: DTypeLike = int32, name: str | None = None
) -> ListDiff:
    """The elements of `x` that `y` lacks, and their positions."""
    return ListDiff(*make_op("ListDiff", x, y, out_idx=index_dtype, name=name).outputs)


def bincount(
    arr: TensorLike,
    weights: TensorLike | None = None,
    minlength: TensorLike | None = None,
    maxlength: TensorLike | None = None,
    dtype: DTypeLike = int32,
    name: str | None = None,
) -> Tensor:
    """How often each integer from 0 up occurs in `arr`, or the sum of its `weights`."""
    with composite(name, "bincount", [arr, weights]):
        bins = arrays.reshape(convert_to_tensor(arr, dtype_hint=int32), [-1])
        bins = checked(bins, bins >= 0, "The values to count must not be negative")
        length = m.maximum(reduce_max(bins), -1) + 1
        for limit, bound in ((m.maximum, minlength), (m.minimum, maxlength)):
            length = length if bound is None else limit(length, m.cast(bound, bins.dtype))
        amounts = (
            arrays.ones_like(bins, dtype) if weights is None else arrays.reshape(weights, [-1])
        )
        counted = indexing.where_v2(bins < length, bins, -1)
        totals = unsorted_segment_sum(amounts, counted, length)
        return named(totals, "Bincount" if weights is None else "UnsortedSegmentSum")


def histogram_fixed_width_bins(
    values: TensorLike,
    value_range: TensorLike,
    nbins: TensorLike = 100,
    dtype: DTypeLike = int32,
    name: str | None = None,
) -> Tensor:
    """Which of `nbins` equal bins each value is in. Those outside go to the first or the last."""
    with composite(name, "histogram_fixed_width_bins", [values, value_range, nbins]):
        x, ends = convert_alike(values, value_range, names=["values", "value_range"])
        ends.shape.assert_is_compatible_with([2])
        ends = checked(ends, ends[0] < ends[1], "value_range must be increasing")
        x, ends, count = (m.cast(part, float64) for part in (x, ends, nbins))
        bins = m.floor((x - ends[0]) / ((ends[1] - ends[0]) / count))
        return named(m.cast(m.minimum(m.maximum(bins, 0), count - 1), dtype), "Reshape_1")


def histogram_fixed_width(
    values: TensorLike,
    value_range: TensorLike,
    nbins: TensorLike = 100,
    dtype: DTypeLike = int32,
    name: str | None = None,
) -> Tensor:
    """How many values are in each of `nbins` equal bins. Those outside count at the ends."""
    with name_scope(name, "histogram_fixed_width", [values, value_range, nbins]) as scope:
        bins = arrays.reshape(histogram_fixed_width_bins(values, value_range, nbins), [-1])
        return unsorted_segment_sum(arrays.ones_like(bins, dtype), bins, nbins, scope)


def searchsorted(
    sorted_sequence: TensorLike,
    values: TensorLike,
    side: str = "left",
    out_type: DTypeLike = int32,
    name: str | None = None,
) -> Tensor:
    """The index at which each value would go into the sorted row of its batch."""
    return apply("SearchSorted", sorted_sequence, values, side=side, out_type=out_type, name=name)


def repeat(
    input: TensorLike, repeats: TensorLike, axis: int | None = None, name: str | None = None
) -> Tensor:
    """Each slice along `axis` repeated in place. With no axis, `input` is flattened first."""
    with composite(name, "Repeat", [input, repeats]):
        x, counts = convert_to_tensor(input), m.cast(repeats, int32)
        if axis is None or x.type.rank == 0:
            x, axis = arrays.reshape(x, [-1]), 0
        length = arrays.dimension(x, axis)
        if shapes.size(counts.type.shape) == 1:
            each = arrays.reshape(counts, [])
            sources = arrays.range(length * each) // m.maximum(each, 1)
            return named(indexing.take(x, sources, axis), "Reshape")
        counts = checked(counts, counts >= 0, "repeats must not be negative")
        counts = arrays.broadcast_to(counts, [length])
        sources = searchsorted(cumsum(counts), arrays.range(reduce_sum(counts)), "right")
        return named(indexing.gather(x, sources, axis=axis), "boolean_mask/GatherV2")


def ravel(coordinates: Tensor, sizes: Tensor) -> Tensor:
    """The flat position, in a tensor of shape `sizes`, of each row of coordinates."""
    return reduce_sum(coordinates * cumprod(sizes, exclusive=True, reverse=True), -1)


def unravel(positions: Tensor, sizes: Tensor) -> Tensor:
    """The inverse of `ravel`."""
    sizes = indexing.where_v2(sizes > 0, sizes, 1)  # with a size of 0, there are no positions
    return positions[..., None] // cumprod(sizes, exclusive=True, reverse=True) % sizes


def unravel_index(indices: TensorLike, dims: TensorLike, name: str | None = None) -> Tensor:
    """The coordinates of flat `indices` in a tensor of shape `dims`, with a row for each axis."""
    with name_scope(name, "UnravelIndex", [indices, dims]) as scope:
        flat, sizes = convert_alike(indices, dims, names=["indices", "dims"])
        flat = checked(flat, (flat >= 0) & (flat < reduce_prod(sizes)), "An index is out of range")
        return arrays.transpose(unravel(flat, sizes), name=scope)


def bitcast(input: TensorLike, type: DTypeLike, name: str | None = None) -> Tensor:
    """The same bytes read as another dtype. If its size differs, a last axis comes or goes."""
    return apply("Bitcast", input, type=type, name=name)


def tensor_scatter_nd_min(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, name: str | None = None
) -> Tensor:
    """A copy of `tensor` with the smaller of it and `updates` at the coordinates `indices`."""
    return apply("TensorScatterMin", tensor, indices, updates, name=name)


def tensor_scatter_nd_max(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, name: str | None = None
) -> Tensor:
    """A copy of `tensor` with the larger of it and `updates` at the coordinates `indices`."""
    return apply("TensorScatterMax", tensor, indices, updates, name=name)


tensor_scatter_min, tensor_scatter_max = tensor_scatter_nd_min, tensor_scatter_nd_max
