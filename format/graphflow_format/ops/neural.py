"""Activations, softmax and its losses."""

from __future__ import annotations

import math

import numpy as np

from graphflow_format.ir import primitives as p
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import FLOATS, INDICES, NUMBERS, REALS, DType, bool_
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ir.terms import Term
from graphflow_format.ops.checks import bounded
from graphflow_format.ops.elementwise import ByFormula, Formula
from graphflow_format.ops.indexing import is_class, take_along_last
from graphflow_format.ops.schema import Kind, Schema, like_first, own, same

# From Klambauer et al., "Self-Normalizing Neural Networks".
SELU_SCALE = 1.0507009873554805
SELU_ALPHA = 1.6732632423543772

_ACTIVATIONS: dict[str, tuple[frozenset[DType], Formula]] = {
    "Relu": (REALS, lambda x: p.maximum(x, 0)),
    "Relu6": (REALS, lambda x: p.minimum(p.maximum(x, 0), 6)),
    "Elu": (FLOATS, lambda x: p.select(x < 0, p.expm1(x), x)),
    "Selu": (FLOATS, lambda x: SELU_SCALE * p.select(x < 0, SELU_ALPHA * p.expm1(x), x)),
    "Softplus": (FLOATS, lambda x: p.maximum(x, 0) + p.log1p(p.exp(-p.abs(x)))),
    "Softsign": (FLOATS, lambda x: x / (1 + p.abs(x))),
}
for _name, (_allowed, _formula) in _ACTIVATIONS.items():
    Schema(_name, {"features": same(_allowed)}, like_first, ByFormula(_formula))


def _same_shapes(a: TensorType, b: TensorType, **attrs: object) -> TensorType:
    return TensorType(a.dtype, shapes.merge(a.shape, b.shape))


_LEAK = {"alpha": Kind.FLOAT}
_GATED = {"gradients": same(FLOATS), "features": same(FLOATS)}

Schema(
    "LeakyRelu",
    {"features": same(FLOATS)},
    like_first,
    lambda _, x, alpha: p.select(x > 0, x, x * alpha),
    _LEAK,
)
Schema("ReluGrad", _GATED, _same_shapes, lambda _, g, x: p.mask(g, x > 0))
Schema("Relu6Grad", _GATED, _same_shapes, lambda _, g, x: p.mask(g, (x > 0) & (x < 6)))
Schema(
    "LeakyReluGrad",
    _GATED,
    _same_shapes,
    lambda _, g, x, alpha: p.select(x > 0, g, g * alpha),
    _LEAK,
)


def _channel_axis(rank: int, data_format: str) -> int:
    return 1 if data_format == "NCHW" else rank - 1


def _bias_add(x: TensorType, bias: TensorType, data_format: str) -> TensorType:
    shapes.require_rank(x.shape, 2 if data_format == "NCHW" else 1)
    if x.shape is None:
        return TensorType(x.dtype, None)
    axis = _channel_axis(len(x.shape), data_format)
    channels = shapes.merge_dims(x.shape[axis], *shapes.with_rank(bias.shape, 1))
    return TensorType(x.dtype, shapes.replace(x.shape, axis, channels))


def _expand_bias_add(result: TensorType, x: Term, bias: Term, data_format: str) -> Term:
    return x + bias.reshape(bias.size, *[1] * (x.rank - 1 - _channel_axis(x.rank, data_format)))


Schema(
    "BiasAdd",
    {"value": same(NUMBERS), "bias": same(NUMBERS, 1)},
    _bias_add,
    _expand_bias_add,
    {"data_format": ("NHWC", "NCHW")},
)
Schema(
    "L2Loss",
    {"t": same(FLOATS)},
    lambda x: TensorType(x.dtype, ()),
    lambda _, x: p.reduce_sum(x * x, axes=tuple(range(x.rank))) * 0.5,
)


def _over_classes(logits: TensorType) -> TensorType:
    shapes.require_rank(logits.shape, 1)
    return like_first(logits)


def _loss_and_slope(dtype: DType, shape: shapes.Shape) -> list[TensorType]:
    shapes.require_rank(shape, 1)
    return [TensorType(dtype, shape and shape[:-1]), TensorType(dtype, shape)]


def _cross_entropy(logits: TensorType, labels: TensorType) -> list[TensorType]:
    return _loss_and_slope(logits.dtype, shapes.broadcast(logits.shape, labels.shape))


def _expand_cross_entropy(result: TensorType, logits: Term, labels: Term) -> list[Term]:
    logits = logits.broadcast(np.broadcast_shapes(logits.shape, labels.shape))
    loss = -p.reduce_sum(labels * p.log_softmax(logits), axes=(logits.rank - 1,))
    return [loss, p.softmax(logits) - labels]


def _sparse_cross_entropy(logits: TensorType, labels: TensorType) -> list[TensorType]:
    shape = shapes.merge(logits.shape, shapes.join(labels.shape, (None,)))
    return _loss_and_slope(logits.dtype, shape)


def _expand_sparse_cross_entropy(result: TensorType, logits: Term, labels: Term) -> list[Term]:
    classes = logits.shape[-1]
    bounded(labels, classes, "Label")
    chosen = take_along_last(p.log_softmax(logits), labels.reshape(*labels.shape, 1))
    slope = p.softmax(logits) - is_class(labels, classes).astype(logits.dtype)
    return [-chosen.reshape(*labels.shape), slope]


Schema("Softmax", {"logits": same(FLOATS)}, _over_classes, ByFormula(p.softmax))
Schema("LogSoftmax", {"logits": same(FLOATS)}, _over_classes, ByFormula(p.log_softmax))
# The second output of each is the gradient of the first with respect to the logits.
Schema(
    "SoftmaxCrossEntropyWithLogits",
    {"features": same(FLOATS), "labels": same(FLOATS)},
    _cross_entropy,
    _expand_cross_entropy,
)
Schema(
    "SparseSoftmaxCrossEntropyWithLogits",
    {"features": same(FLOATS), "labels": own(INDICES)},
    _sparse_cross_entropy,
    _expand_sparse_cross_entropy,
)


def _in_top_k(scores: TensorType, targets: TensorType, k: TensorType) -> TensorType:
    return TensorType(bool_, shapes.merge(shapes.with_rank(scores.shape, 2)[:1], targets.shape))


def _expand_in_top_k(result: TensorType, scores: Term, targets: Term, k: Term) -> Term:
    classes = scores.shape[1]
    valid = (targets >= 0) & (targets < classes)
    chosen = take_along_last(scores, p.select(valid, targets, 0).reshape(targets.size, 1))
    ahead = p.reduce_sum((scores > chosen).astype(k.dtype), axes=(1,))
    return valid & (ahead < k) & p.reduce_all(p.abs(scores) < math.inf, axes=(1,))


Schema(
    "InTopKV2",
    {"predictions": same(FLOATS, 2), "targets": own(INDICES, 1), "k": own(INDICES, 0)},
    _in_top_k,
    _expand_in_top_k,
)
