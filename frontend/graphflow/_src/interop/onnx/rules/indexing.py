"""Gathers and scatters."""

from __future__ import annotations

from graphflow._src.interop.onnx.graph import END, RULES, Builder, NoForm, Value, axis_of, rule
from graphflow._src.interop.onnx.rules.layout import placed, positions, taken
from graphflow_format.ir.dtypes import DType, bool_, float32, int32, int64, string
from graphflow_format.ir.shapes import TensorType

# How ONNX's ScatterND is to combine values, for each op that becomes one.
_SCATTERS = {
    "TensorScatterUpdate": "none",
    "TensorScatterAdd": "add",
    "TensorScatterSub": "add",
    "TensorScatterMin": "min",
    "TensorScatterMax": "max",
}
_SEGMENTS = {
    "UnsortedSegmentSum": "add",
    "UnsortedSegmentProd": "mul",
    "UnsortedSegmentMin": "min",
    "UnsortedSegmentMax": "max",
}


@rule("GatherV2")
def _gather(g: Builder, x: Value, indices: Value, axis: Value, batch_dims: int) -> Value:
    rows = g.cast(indices, int64)
    if not batch_dims:
        return taken(g, x, rows, axis.integer, x.dtype)
    batch = axis_of(indices, batch_dims)
    if axis_of(x, axis.integer) != batch:
        raise NoForm("with axes between the batch and the gathered one")
    return g.GatherND(x, g.Unsqueeze(rows, [-1]), batch_dims=batch)


@rule("GatherGrad")
def _gather_grad(
    g: Builder, gradient: Value, shape: Value, indices: Value, axis: Value, batch_dims: int
) -> Value:
    sizes = g.ints(shape)
    numbered = Value(positions(g, sizes).name, TensorType(int64, g.node.types[0].shape))
    at = _gather(g, numbered, indices, axis, batch_dims)
    return placed(g, gradient, at, sizes, gradient.dtype)


@rule("GatherNd")
def _gather_nd(g: Builder, x: Value, indices: Value) -> Value:
    if indices.type.shape and indices.type.shape[-1] == 0:
        raise NoForm("with no coordinates")
    return g.GatherND(x, g.cast(indices, int64))


@rule(" ".join(_SCATTERS))
def _tensor_scatter(g: Builder, x: Value, indices: Value, updates: Value) -> Value:
    updates = g.Neg(updates) if g.node.op == "TensorScatterSub" else updates
    return g.ScatterND(x, g.cast(indices, int64), updates, reduction=_SCATTERS[g.node.op])


@rule("ScatterNd")
def _scatter_nd(g: Builder, indices: Value, updates: Value, shape: Value) -> Value:
    dtype = updates.dtype
    zeros, how = g.filled(g.ints(shape), 0, dtype), "none" if dtype is bool_ else "add"
    return g.ScatterND(zeros, g.cast(indices, int64), updates, reduction=how)


@rule(" ".join(_SEGMENTS))
def _segments(g: Builder, x: Value, ids: Value, count: Value) -> Value:
    """Rows with a negative id go to a spare segment at the end."""
    how, dtype = _SEGMENTS[g.node.op], x.dtype
    start = {"add": 0, "mul": 1, "max": dtype.min, "min": dtype.max}[how]
    inner = g.Slice(g.Shape(x), g.Shape(g.Shape(ids)), [END])
    empty = g.filled(g.join(g.Add(g.ints(count), 1), inner), start, dtype)
    rows = g.Unsqueeze(g.Max(g.cast(ids, int64), -1), [-1])
    return g.Slice(g.ScatterND(empty, rows, x, reduction=how), [0], [-1])


def is_class(g: Builder, indices: Value, depth: Value, axis: int = -1) -> Value:
    classes = g.count_to(depth)
    if axis != -1 and (after := indices.rank - axis % (indices.rank + 1)):
        classes = g.Unsqueeze(classes, [*range(1, after + 1)])
    return g.Equal(g.Unsqueeze(g.cast(indices, int64), [axis]), classes)


@rule("OneHot")
def _one_hot(g: Builder, indices: Value, depth: Value, on: Value, off: Value, axis: int) -> Value:
    return g.select(is_class(g, indices, g.cast(depth, int64), axis), on, off, on.dtype)


@rule("Unique")
def _unique(g: Builder, x: Value, out_idx: DType) -> list[Value]:
    wide = x if x.dtype.is_floating or x.dtype is string else g.cast(x, int64)
    values, _, places = g.several("Unique", 3, wide, sorted=0)
    return [g.cast(values, x.dtype), g.cast(places, out_idx)]


@rule("SparseTensorDenseMatMul")
def _sparse_matmul(
    g: Builder,
    at: Value,
    values: Value,
    shape: Value,
    dense: Value,
    adjoint_a: bool,
) -> Value:
    at, dtype, first = g.cast(at, int64), values.dtype, int(adjoint_a)
    products = g.Mul(g.Gather(dense, g.Gather(at, 1 - first, axis=1)), g.Unsqueeze(values, [1]))
    zeros = g.filled(g.join(g.Gather(g.ints(shape), [first]), g.length(dense, [1])), 0, dtype)
    return g.ScatterND(zeros, g.Gather(at, [first], axis=1), products, reduction="add")


@rule("MaskedSparseMatMul")
def _masked_matmul(g: Builder, at: Value, values: Value, *rest: Value, adjoint_a: bool) -> Value:
    shape, dense, kept = rest
    at, values = (Value(g.Compress(x, kept, axis=0).name, x.type) for x in (at, values))
    return _sparse_matmul(g, at, values, shape, dense, adjoint_a)


@rule("SearchSorted")
def _search_sorted(g: Builder, rows: Value, values: Value, side: str, out_type: DType) -> Value:
    precedes = g.Less if side == "left" else g.LessOrEqual
    before = precedes(g.Unsqueeze(rows, [-2]), g.Unsqueeze(values, [-1]))
    return g.ReduceSum(g.cast(before, out_type), [-1], keepdims=0)


@rule("NonMaxSuppression")
def _suppress(g: Builder, boxes: Value, scores: Value, most: Value, *thresholds: Value) -> Value:
    """ONNX's op is for a batch of images and their classes, and gives the place of each too."""
    one_image = g.Unsqueeze(g.cast(boxes, float32), [0])
    one_class = g.Unsqueeze(g.cast(scores, float32), [0, 1])
    limits = (g.Reshape(g.cast(x, float32), [1]) for x in thresholds)
    chosen = g.NonMaxSuppression(one_image, one_class, g.ints(most), *limits)
    return g.cast(g.Gather(chosen, 2, axis=1), int32)


RULES["Where"] = lambda g, x: g.Transpose(g.NonZero(g.cast(x, bool_)))
