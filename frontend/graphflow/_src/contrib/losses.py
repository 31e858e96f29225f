"""tf.contrib.losses: tf.losses with the predictions first, and weights for leading axes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphflow._src import losses as core
from graphflow._src.contrib.framework.arguments import add_arg_scope
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.naming import composite, named
from graphflow._src.core.scopes import GraphKeys
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops.arguments import required
from graphflow._src.ops.weighting import aligned_weights

_UNREDUCED: dict[str, Any] = {"loss_collection": None, "reduction": core.Reduction.NONE}


@add_arg_scope
def add_loss(loss: Tensor, loss_collection: str | None = GraphKeys.LOSSES) -> None:
    """Add `loss` to the collection that `get_total_loss` sums, or to another."""
    core.add_loss(loss, loss_collection)


def _on_leading_axes(weights: TensorLike, values: TensorLike) -> Tensor:
    """`weights` with trailing axes of size 1 added, so that they broadcast to `values`."""
    x = convert_to_tensor(values)
    w = aligned_weights(weights, x)
    while w.type.rank and w.type.rank < (x.type.rank or 0):
        w = arrays.expand_dims(w, -1)
    return w


def compute_weighted_loss(
    losses: TensorLike, weights: TensorLike = 1.0, scope: str | None = None
) -> Tensor:
    """The weighted sum of `losses` over the number of nonzero weights. It joins LOSSES."""
    loss = core.compute_weighted_loss(losses, _on_leading_axes(weights, losses), scope, None)
    add_loss(loss)  # to the collection that an arg_scope may name
    return loss


def _weighted(
    default_name: str,
    loss: Callable[..., Tensor],
    labels: TensorLike | None,
    predictions: TensorLike,
    weights: TensorLike,
    scope: str | None,
    **options: object,
) -> Tensor:
    with composite(scope, default_name, [predictions, labels]):
        each = loss(labels, predictions, **_UNREDUCED, **options)
        return named(compute_weighted_loss(each, weights), "value")


def absolute_difference(
    predictions: TensorLike,
    labels: TensorLike | None = None,
    weights: TensorLike = 1.0,
    scope: str | None = None,
) -> Tensor:
    """The weighted mean of `|predictions - labels|`."""
    return _weighted(
        "absolute_difference", core.absolute_difference, labels, predictions, weights, scope
    )


def mean_squared_error(
    predictions: TensorLike,
    labels: TensorLike | None = None,
    weights: TensorLike = 1.0,
    scope: str | None = None,
) -> Tensor:
    """The weighted mean of `(predictions - labels) ** 2`."""
    return _weighted(
        "mean_squared_error", core.mean_squared_error, labels, predictions, weights, scope
    )


def log_loss(
    predictions: TensorLike,
    labels: TensorLike | None = None,
    weights: TensorLike = 1.0,
    epsilon: float = 1e-7,
    scope: str | None = None,
) -> Tensor:
    """The weighted mean binary cross entropy of probabilities. `epsilon` keeps the logs finite."""
    return _weighted(
        "log_loss", core.log_loss, labels, predictions, weights, scope, epsilon=epsilon
    )


def cosine_distance(
    predictions: TensorLike,
    labels: TensorLike | None = None,
    axis: int | None = None,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    dim: int | None = None,
) -> Tensor:
    """The weighted mean of 1 minus the dot product along `axis`, for vectors of length 1."""
    return _weighted(
        "cosine_distance_loss",
        core.cosine_distance,
        labels,
        predictions,
        weights,
        scope,
        axis=axis,
        dim=dim,
    )


def hinge_loss(
    logits: TensorLike, labels: TensorLike | None = None, scope: str | None = None
) -> Tensor:
    """`max(0, 1 - sign * logits)` for each element, where labels 0 and 1 have signs -1 and 1.

    It is not reduced, and joins no collection.
    """
    labels = required("labels", labels)
    with composite(scope, "hinge_loss", [logits, labels]):
        return named(core.hinge_loss(labels, logits, **_UNREDUCED), "Relu")


def sigmoid_cross_entropy(
    logits: TensorLike,
    multi_class_labels: TensorLike,
    weights: TensorLike = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
) -> Tensor:
    """The weighted mean cross entropy of logits for independent classes."""
    inputs = multi_class_labels, logits, weights, scope
    return _weighted(
        "sigmoid_cross_entropy_loss",
        core.sigmoid_cross_entropy,
        *inputs,
        label_smoothing=label_smoothing,
    )


def softmax_cross_entropy(
    logits: TensorLike,
    onehot_labels: TensorLike,
    weights: TensorLike = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
) -> Tensor:
    """The weighted mean cross entropy of logits for exclusive classes, with one-hot labels."""
    inputs = onehot_labels, logits, weights, scope
    return _weighted(
        "softmax_cross_entropy_loss",
        core.softmax_cross_entropy,
        *inputs,
        label_smoothing=label_smoothing,
    )


def sparse_softmax_cross_entropy(
    logits: TensorLike, labels: TensorLike, weights: TensorLike = 1.0, scope: str | None = None
) -> Tensor:
    """The weighted mean cross entropy of logits for exclusive classes, with ids as labels."""
    return _weighted(
        "sparse_softmax_cross_entropy_loss",
        core.sparse_softmax_cross_entropy,
        labels,
        logits,
        weights,
        scope,
    )
