"""Convolutions, pools, losses and noise."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Unpack

from graphflow._src.interop.onnx.graph import RULES, Builder, NoForm, Value, rule
from graphflow._src.interop.onnx.rules.indexing import is_class
from graphflow._src.interop.onnx.rules.layout import placed
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import DType, int64
from graphflow_format.ir.shapes import Shape
from graphflow_format.ir.terms import Sizes
from graphflow_format.ops.windows import Geometry, Window


@rule("BiasAdd")
def _bias_add(g: Builder, x: Value, bias: Value, data_format: str) -> Value:
    if data_format == "NCHW" and x.rank > 2:
        bias = g.Unsqueeze(bias, [*range(1, x.rank - 1)])
    return g.Add(x, bias)


RULES.update(
    Softmax=lambda g, x: g.Softmax(x, axis=-1),
    LogSoftmax=lambda g, x: g.LogSoftmax(x, axis=-1),
    L2Loss=lambda g, x: g.Mul(g.ReduceSum(g.Mul(x, x), keepdims=0), g.like(x, 0.5)),
)


@rule("SoftmaxCrossEntropyWithLogits")
def _cross_entropy(g: Builder, logits: Value, labels: Value) -> list[Value]:
    spread = g.Expand(logits, g.Shape(labels))
    loss = g.ReduceSum(g.Mul(labels, g.LogSoftmax(spread, axis=-1)), [-1], keepdims=0)
    return [g.Neg(loss), g.Sub(g.Softmax(spread, axis=-1), labels)]


@rule("SparseSoftmaxCrossEntropyWithLogits")
def _sparse_cross_entropy(g: Builder, logits: Value, labels: Value) -> list[Value]:
    column = g.Unsqueeze(g.cast(labels, int64), [-1])
    chosen = g.GatherElements(g.LogSoftmax(logits, axis=-1), column, axis=-1)
    wanted = g.cast(is_class(g, labels, g.length(logits, -1)), logits.dtype)
    return [g.Neg(g.Squeeze(chosen, [-1])), g.Sub(g.Softmax(logits, axis=-1), wanted)]


@rule("InTopKV2")
def _in_top_k(g: Builder, scores: Value, targets: Value, k: Value) -> Value:
    def count(condition: Value) -> Value:
        return g.ReduceSum(g.cast(condition, int64), [1], keepdims=0)

    classes = g.length(scores, 1)
    wanted = is_class(g, targets, classes)
    chosen = g.ReduceSum(g.Where(wanted, scores, g.like(scores, 0)), [1])
    finite = g.Equal(count(g.Less(g.Abs(scores), g.like(scores, float("inf")))), classes)
    high = g.Less(count(g.Greater(scores, chosen)), g.cast(k, int64))
    return g.And(g.And(finite, high), g.Equal(count(wanted), 1))


def _to_first(g: Builder, x: Value, geometry: Geometry) -> Value:
    rank = geometry.rank
    return x if geometry.channels_first else g.Transpose(x, perm=[0, rank - 1, *range(1, rank - 1)])


def _from_first(g: Builder, x: Value, geometry: Geometry) -> Value:
    return x if geometry.channels_first else g.Transpose(x, perm=[0, *range(2, geometry.rank), 1])


def _channels_first(
    g: Builder, x: Value, geometry: Geometry, op: Callable[[Value], Value]
) -> Value:
    return _from_first(g, op(_to_first(g, x, geometry)), geometry)


def _padding(geometry: Geometry, shape: Shape, window: Sequence[int]) -> dict[str, object]:
    """Widths, or where they depend on sizes that are not known, ONNX's own rule."""
    shape = shapes.with_rank(shape, geometry.rank)
    axes = list(zip(geometry.last(shape)[1:-1], window, geometry.strides, strict=True))
    if geometry.same and any(size is None and min(taps, step) > 1 for size, taps, step in axes):
        if max(geometry.dilations) > 1 or any(step > taps + 1 for _, taps, step in axes):
            raise NoForm("with gaps between its windows, over sizes that are not known")
        return {"auto_pad": "SAME_UPPER"}
    pairs = geometry.padding(tuple(size or 1 for size in shape), tuple(window))
    return {"pads": [pair[side] for side in (0, 1) for pair in pairs]}


def _weights(g: Builder, kernel: Value) -> tuple[Value, Sizes]:
    """A filter in ONNX's layout, and its shape in ours."""
    shape = tuple(size for size in kernel.type.shape or () if size is not None)
    if shape != kernel.type.shape:
        raise NoForm("with a filter of unknown shape")
    order = [kernel.rank - 1, kernel.rank - 2, *range(kernel.rank - 2)]
    if kernel.array is None:
        return g.Transpose(kernel, perm=order), shape
    return g.constant(kernel.array.transpose(order)), shape


@rule("Conv2D Conv3D")
def _conv(g: Builder, x: Value, kernel: Value, **attrs: Unpack[Window]) -> Value:
    if not x.dtype.is_floating:
        raise NoForm("of integers")
    geometry = Geometry(**attrs)
    weights, (*window, depth, _) = _weights(g, kernel)
    settings = _padding(geometry, x.type.shape, window)
    settings |= {"strides": geometry.strides, "dilations": geometry.dilations}
    groups = (geometry.last(x.type.shape)[-1] or depth) // depth
    return _channels_first(g, x, geometry, lambda x: g.Conv(x, weights, group=groups, **settings))


@rule("Conv2DBackpropInput Conv3DBackpropInput")
def _conv_transpose(
    g: Builder, shape: Value, kernel: Value, x: Value, **attrs: Unpack[Window]
) -> Value:
    """The whole spread of each window, cut or padded to the sizes that are asked for."""
    geometry = Geometry(**attrs)
    weights, (*_, depth, _) = _weights(g, kernel)
    groups = (geometry.last(g.node.types[0].shape)[-1] or depth) // depth
    steps = {"strides": geometry.strides, "dilations": geometry.dilations}
    spatial = [*range(2, geometry.rank)]

    def spread(x: Value) -> Value:
        whole = g.ConvTranspose(x, weights, group=groups, **steps)
        sizes = g.Gather(g.ints(shape), geometry.last(tuple(range(geometry.rank)))[1:-1])
        excess = g.Sub(g.length(whole, spatial), sizes)
        explicit = g.constant([pair[0] for pair in geometry.explicit], int64)
        starts = g.Div(g.Max(excess, 0), 2) if geometry.same else explicit
        short = g.Max(g.Sub(starts, excess), 0)
        padded = g.Pad(whole, g.join([0] * (geometry.rank + 2), short))
        return g.Slice(padded, starts, g.Add(starts, sizes), spatial)

    return _channels_first(g, x, geometry, spread)


def _pool_settings(x: Value, geometry: Geometry) -> dict[str, object]:
    if not x.dtype.is_floating:
        raise NoForm("of integers")
    settings = _padding(geometry, x.type.shape, geometry.window)
    return settings | {"strides": geometry.strides, "kernel_shape": geometry.window}


@rule("MaxPool MaxPool3D AvgPool AvgPool3D")
def _pool(g: Builder, x: Value, **attrs: Unpack[Window]) -> Value:
    geometry = Geometry(**attrs)
    pool = g.MaxPool if g.node.op in ("MaxPool", "MaxPool3D") else g.AveragePool
    return _channels_first(g, x, geometry, lambda first: pool(first, **_pool_settings(x, geometry)))


@rule("MaxPoolGrad MaxPool3DGrad MaxPoolGradGrad MaxPool3DGradGrad")
def _at_maxima(g: Builder, x: Value, pooled: Value, other: Value, **attrs: Unpack[Window]) -> Value:
    """Puts values at each window's maximum, or takes them from there, as an argmax does."""
    geometry = Geometry(**attrs)
    first, values = (_to_first(g, each, geometry) for each in (x, other))
    _, at = g.several("MaxPool", 2, first, **_pool_settings(x, geometry))
    if g.node.op in ("MaxPoolGrad", "MaxPool3DGrad"):
        return _from_first(g, placed(g, values, at, g.Shape(first), other.dtype), geometry)
    return _from_first(g, g.Gather(g.Reshape(values, [-1]), at), geometry)


@rule("RandomUniform RandomStandardNormal")
def _noise(g: Builder, shape: Value, dtype: DType, **seeds: int) -> Value:
    draw = g.RandomUniformLike if g.node.op == "RandomUniform" else g.RandomNormalLike
    return draw(g.filled(g.ints(shape), 0, dtype))
