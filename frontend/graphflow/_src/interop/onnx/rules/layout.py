"""Ops that make, describe, reshape, join, slice and pad tensors."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from graphflow._src.interop.onnx.graph import END, RULES, Builder, Operand, Value, rule
from graphflow_format.ir.dtypes import Array, DType, int32, int64, string
from graphflow_format.ops.slicing import MASKS

rule("Identity StopGradient EnsureShape CheckNumerics PlaceholderWithDefault IdentityN")(
    lambda g, x, **attrs: x
)
rule("NoOp Require")(lambda g, *inputs, **attrs: [])
RULES.update(
    Const=lambda g, value: g.constant(value),
    Shape=lambda g, x, out_type: g.cast(g.Shape(x), out_type),
    Size=lambda g, x, out_type: g.cast(g.Size(x), out_type),
    Rank=lambda g, x: g.cast(g.Size(g.Shape(x)), int32),
    Fill=lambda g, shape, value: g.Expand(value, g.ints(shape)),
    ZerosLike=lambda g, x: g.filled(g.Shape(x), 0, x.dtype),
    Range=lambda g, *bounds, dtype: g.Range(*(g.cast(x, dtype) for x in bounds)),
    ExpandDims=lambda g, x, axis: g.Unsqueeze(x, g.ints(axis)),
    Squeeze=lambda g, x, squeeze_dims: (
        g.Squeeze(x, sorted({*squeeze_dims})) if squeeze_dims else g.Squeeze(x)
    ),
    BroadcastTo=lambda g, x, shape: g.Expand(x, g.ints(shape)),
    Tile=lambda g, x, counts: g.Tile(x, g.ints(counts)) if x.type.rank != 0 else x,
    ConcatV2=lambda g, parts, axis: g.Concat(*parts, axis=axis.integer),
    Pack=lambda g, parts, axis: g.Concat(*(g.Unsqueeze(x, [axis]) for x in parts), axis=axis),
)


@rule("Reshape")
def _reshape(g: Builder, x: Value, shape: Value) -> Value:
    if shape.array is not None and shape.array.all():
        return g.Reshape(x, g.ints(shape))  # the form that every runtime has
    return g.reshape(x, g.ints(shape))


@rule("Transpose Untranspose")
def _transpose(g: Builder, x: Value, perm: Value) -> Value:
    order = [axis % len(perm.integers) for axis in perm.integers]
    order = order if g.node.op == "Transpose" else np.argsort(order).tolist()
    return g.Transpose(x, perm=order) if order else x


@rule("ReverseV2")
def _reverse(g: Builder, x: Value, axes: Value) -> Value:
    count = len(axes.integers)
    return g.Slice(x, [-1] * count, [-END] * count, axes.integers, [-1] * count) if count else x


@rule("Unpack")
def _unpack(g: Builder, x: Value, num: int, axis: int) -> list[Value]:
    return [taken(g, x, index, axis, x.dtype) for index in range(num)]


@rule("Split")
def _split(g: Builder, axis: Value, x: Value, num_split: int) -> list[Value]:
    return g.several("Split", num_split, x, axis=axis.integer, num_outputs=num_split)


@rule("SplitV")
def _split_by_sizes(g: Builder, x: Value, sizes: Value, axis: Value, num_split: int) -> list[Value]:
    given = g.ints(sizes)
    if sizes.array is None or -1 in sizes.array:
        rest = g.Sub(g.length(x, axis.integer), g.Add(g.ReduceSum(given), 1))
        given = g.Where(g.Less(given, 0), rest, given)
    return g.several("Split", num_split, x, given, axis=axis.integer)


def _widths(g: Builder, paddings: Value) -> Value:
    if paddings.array is not None:
        return g.constant(paddings.array.T.ravel(), int64)
    return g.ints(g.Transpose(paddings))


@rule("Pad PadV2")
def _pad(g: Builder, x: Value, paddings: Value, *value: Value) -> Value:
    if x.dtype is not string:
        return g.Pad(x, _widths(g, paddings), *value)
    filler = g.Unsqueeze(*value, [0]) if value else g.filled([1], 0, string)
    at = g.Pad(positions(g, g.Shape(x)), _widths(g, paddings), -1)
    return g.Gather(g.join(g.Reshape(x, [-1]), filler), at)


@rule("MirrorPad")
def _mirror_pad(g: Builder, x: Value, paddings: Value, mode: str) -> Value:
    if mode == "REFLECT":
        return _moved(g, x, x.dtype, lambda y: g.Pad(y, _widths(g, paddings), mode="reflect"))
    for axis, (before, after) in enumerate(paddings.fixed.tolist()):
        head = [g.Slice(x, [before - 1], [-END], [axis], [-1])] if before else []
        tail = [g.Slice(x, [-1], [-1 - after], [axis], [-1])] if after else []
        x = g.Concat(*head, x, *tail, axis=axis)
    return x


@rule("Slice")
def _slice(g: Builder, x: Value, begin: Value, size: Value) -> Value:
    starts, counts = g.ints(begin), g.ints(size)
    return g.Slice(x, starts, g.Where(g.Less(counts, 0), END, g.Add(starts, counts)))


@rule("StridedSlice")
def _strided_slice(
    g: Builder, x: Value, begin: Value, end: Value, strides: Value, **masks: int
) -> Value:
    steps = strides.fixed
    from_start, to_end, ellipsis, new, shrunk = (
        np.array([masks[name] >> index & 1 for index in range(len(steps))], bool) for name in MASKS
    )
    new &= ~ellipsis
    sliced = ~(new | ellipsis)
    shrunk &= sliced
    steps = np.where(shrunk, 1, steps)

    def axes(counted: Array) -> Array:
        """The axis of each item. After an ellipsis they count from the end, so any rank will do."""
        behind: Array = np.cumsum(counted) - counted
        behind[np.cumsum(ellipsis) > 0] -= counted.sum()
        return behind

    def bound(given: Value, open_ended: Array, far: Array) -> Value:
        if given.array is not None:
            return g.constant(np.where(open_ended, far, given.array)[sliced], int64)
        limits = g.Where(g.constant(open_ended), far, g.ints(given))
        return g.Gather(limits, np.flatnonzero(sliced))

    if sliced.any():
        starts = bound(begin, from_start & ~shrunk, np.where(steps > 0, 0, -1))
        ends = bound(end, to_end, np.where(steps > 0, END, -END))
        if shrunk.any():
            next_one = g.Where(g.Equal(starts, -1), END, g.Add(starts, 1))
            ends = g.Where(g.constant(shrunk[sliced]), next_one, ends)
        x = g.Slice(x, starts, ends, axes(sliced)[sliced], steps[sliced])
    if shrunk.any():
        x = g.Squeeze(x, axes(sliced)[shrunk])
    return g.Unsqueeze(x, axes(~(shrunk | ellipsis))[new]) if new.any() else x


def positions(g: Builder, shape: Value) -> Value:
    """The tensor of a shape whose elements count up from zero."""
    return g.reshape(g.count_to(g.ReduceProd(shape, keepdims=0)), shape)


def _moved(g: Builder, x: Value, dtype: DType, move: Callable[[Value], Value]) -> Value:
    """onnxruntime moves strings rightly only one at a time, so their positions are moved."""
    if dtype is not string:
        return move(x)
    return g.Gather(g.Reshape(x, [-1]), move(positions(g, g.Shape(x))))


def taken(g: Builder, x: Value, indices: Operand, axis: int, dtype: DType) -> Value:
    return _moved(g, x, dtype, lambda y: g.Gather(y, indices, axis=axis))


def placed(g: Builder, values: Value, at: Value, shape: Value, dtype: DType) -> Value:
    """Zeros of a shape, with `values` added at some of its `positions`."""
    zeros, flat = g.filled(g.ReduceProd(shape), 0, dtype), g.Reshape(values, [-1])
    return g.reshape(g.ScatterElements(zeros, g.Reshape(at, [-1]), flat, reduction="add"), shape)


@rule("StridedSliceGrad")
def _strided_slice_grad(g: Builder, shape: Value, *inputs: Value, **masks: int) -> Value:
    begin, end, strides, gradient = inputs
    at = _strided_slice(g, positions(g, g.ints(shape)), begin, end, strides, **masks)
    return placed(g, gradient, at, g.ints(shape), gradient.dtype)
