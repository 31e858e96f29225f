"""Cross-entropies and other measures of a network's output."""

from __future__ import annotations

import math

from graphflow._src.core.build import apply, convert_alike, convert_to_tensor, either_name
from graphflow._src.core.naming import composite, hidden, named
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.arguments import required
from graphflow._src.ops.indexing import where_v2
from graphflow._src.ops.reductions import reduce_sum
from graphflow._src.ops.weighting import aligned_weights
from graphflow_format.ir.dtypes import HALVES


def _required(
    labels: TensorLike | None, logits: TensorLike | None, positional: object = None
) -> tuple[TensorLike, TensorLike]:
    # TensorFlow 0.x took the logits first, so arguments without names could be either way round.
    if positional is not None:
        raise ValueError("Only call this loss with named arguments (labels=..., logits=...)")
    if labels is None or logits is None:
        raise ValueError("Both labels and logits must be provided")
    return labels, logits


def l2_loss(t: TensorLike, name: str | None = None) -> Tensor:
    """Half the sum of the squares of all elements."""
    return apply("L2Loss", t, name=name)


def softmax_cross_entropy_with_logits_v2(
    labels: TensorLike,
    logits: TensorLike,
    axis: int | None = None,
    name: str | None = None,
    dim: int | None = None,
) -> Tensor:
    """The cross-entropy of the distributions `labels` and `softmax(logits)` along `axis`."""
    along = either_name("axis", axis, "dim", dim)
    with composite(name, "softmax_cross_entropy_with_logits", [logits, labels]) as scope:
        scores = convert_to_tensor(logits, name="logits")
        inputs = [scores, m.cast(convert_to_tensor(labels, name="labels"), scores.dtype)]
        if along not in (None, -1):
            axes = list(range(len(scores.shape)))
            axes.append(axes.pop(along))
            inputs = [arrays.transpose(x, axes) for x in inputs]
        # TensorFlow's op takes matrices, and its loss is then reshaped.
        flat = scores.type.rank == 2 and along in (None, -1)
        loss = apply("SoftmaxCrossEntropyWithLogits", *inputs, name=scope if flat else None)
        return named(arrays.identity(loss), "Cast_2" if scores.dtype in HALVES else "Reshape_2")


def softmax_cross_entropy_with_logits(
    _sentinel: None = None,
    labels: TensorLike | None = None,
    logits: TensorLike | None = None,
    dim: int = -1,
    name: str | None = None,
    axis: int | None = None,
) -> Tensor:
    """The cross-entropy of `labels` and `softmax(logits)`, with no gradient for the labels."""
    labels, logits = _required(labels, logits, _sentinel)
    with name_scope(name, "softmax_cross_entropy_with_logits_sg", [logits, labels]) as scope:
        fixed = arrays.stop_gradient(labels, "labels_stop_gradient")
        return softmax_cross_entropy_with_logits_v2(
            fixed, logits, dim if axis is None else axis, scope
        )


def sparse_softmax_cross_entropy_with_logits(
    _sentinel: None = None,
    labels: TensorLike | None = None,
    logits: TensorLike | None = None,
    name: str | None = None,
) -> Tensor:
    """`-log(softmax(logits))` at each label, which is the index of a class."""
    labels, logits = _required(labels, logits, _sentinel)
    with name_scope(name, "SparseSoftmaxCrossEntropyWithLogits", [labels, logits]):
        classes, scores = convert_to_tensor(labels), convert_to_tensor(logits)
        if scores.shape and not scores.shape[:-1].is_compatible_with(classes.shape):
            raise ValueError(
                f"labels of shape {classes.shape} must be logits of shape {scores.shape}"
                " without their last dimension"
            )
        if scores.type.rank == 2:
            return apply("SparseSoftmaxCrossEntropyWithLogits", scores, classes, name=name)
        with hidden():
            loss = apply("SparseSoftmaxCrossEntropyWithLogits", scores, classes)
            return named(loss, "Reshape_2")


def _binary_inputs(labels: TensorLike | None, logits: TensorLike | None) -> list[Tensor]:
    labels, logits = _required(labels, logits)
    x, z = convert_alike(logits, labels, names=["logits", "labels"])
    if not z.shape.is_compatible_with(x.shape):
        raise ValueError(f"logits and labels must have the same shape ({x.shape} vs {z.shape})")
    return [x, z]


def sigmoid_cross_entropy_with_logits(
    _sentinel: None = None,
    labels: TensorLike | None = None,
    logits: TensorLike | None = None,
    name: str | None = None,
    targets: TensorLike | None = None,
) -> Tensor:
    """The cross-entropy of each label, from 0 to 1, and `sigmoid` of its logit."""
    labels = either_name("labels", labels, "targets", targets)
    labels, logits = _required(labels, logits, _sentinel)
    with name_scope(name, "logistic_loss", [logits, labels]) as scope:
        x, z = _binary_inputs(labels, logits)
        # One test picks both branches, so that the gradient is right at zero too.
        positive = x >= 0
        tail = m.log1p(m.exp(where_v2(positive, -x, x)))
        return m.add(where_v2(positive, x, 0) - x * z, tail, scope)


def weighted_cross_entropy_with_logits(
    labels: TensorLike | None = None,
    logits: TensorLike | None = None,
    pos_weight: TensorLike | None = None,
    name: str | None = None,
    targets: TensorLike | None = None,
) -> Tensor:
    """`sigmoid_cross_entropy_with_logits`, with the term for true labels times `pos_weight`."""
    with composite(name, "logistic_loss", [logits, labels, targets]) as scope:
        x, z = _binary_inputs(either_name("labels", labels, "targets", targets), logits)
        weight = 1 + (convert_to_tensor(required("pos_weight", pos_weight), x.dtype) - 1) * z
        return m.add((1 - z) * x, weight * (m.log1p(m.exp(-abs(x))) + apply("Relu", -x)), scope)


def log_poisson_loss(
    targets: TensorLike,
    log_input: TensorLike,
    compute_full_loss: bool = False,
    name: str | None = None,
) -> Tensor:
    """The negative log likelihood of counts, given the logarithms of Poisson rates.

    Only the full loss includes log(targets!), by Stirling's approximation.
    """
    with composite(name, "log_poisson_loss", [log_input, targets]):
        x, z = _binary_inputs(targets, log_input)
        loss = m.subtract(m.exp(x), x * z)
        if not compute_full_loss:
            return named(loss, "sub")
        stirling = z * m.log(z) - z + 0.5 * m.log(2 * math.pi * z)
        return named(loss + where_v2((z >= 0) & (z <= 1), 0, stirling), "add_1")


def in_top_k(
    predictions: TensorLike, targets: TensorLike, k: TensorLike, name: str | None = None
) -> Tensor:
    """Whether each example's target is among its `k` highest predictions. Ties count as in."""
    with name_scope(name, "in_top_k", [predictions, targets]):
        return apply("InTopKV2", predictions, targets, k, name=name)


def compute_average_loss(
    per_example_loss: TensorLike,
    sample_weight: TensorLike | None = None,
    global_batch_size: TensorLike | None = None,
) -> Tensor:
    """The sum of the weighted losses over `global_batch_size`, which is by default their rows."""
    losses = convert_to_tensor(per_example_loss)
    rows = arrays.shape(losses)[0] if global_batch_size is None else global_batch_size
    if sample_weight is not None:
        losses *= m.cast(aligned_weights(sample_weight, losses), losses.dtype)
    return reduce_sum(losses) / m.cast(rows, losses.dtype)


def scale_regularization_loss(regularization_loss: TensorLike) -> Tensor:
    """The sum of the losses. TensorFlow divides it among replicas, of which there is one."""
    return reduce_sum(regularization_loss)
