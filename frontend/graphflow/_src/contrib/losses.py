"""tf.contrib.losses: tf.losses with the predictions first, and weights for leading axes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphflow._src import losses as core
from graphflow._src.contrib.framework.arguments import add_arg_scope
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.naming import composite, named
from graphflow._src.core.tensor import Tensor, TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops.weighting import aligned_weights

add_loss = add_arg_scope(core.add_loss)

_EACH: dict[str, Any] = {"loss_collection": None, "reduction": core.Reduction.NONE}


def _leading(weights: TensorLike, values: TensorLike) -> Tensor:
    x = convert_to_tensor(values)
    w = aligned_weights(weights, x)
    while w.type.rank and w.type.rank < (x.type.rank or 0):
        w = arrays.expand_dims(w, -1)
    return w


def compute_weighted_loss(losses: TensorLike, weights: TensorLike = 1.0, scope: Any = None) -> Any:
    loss = core.compute_weighted_loss(losses, _leading(weights, losses), scope, None)
    add_loss(loss)  # to the collection that an arg_scope may name
    return loss


def _weighted(
    loss: Callable[..., Any],
    labels: Any,
    predictions: Any,
    weights: Any,
    scope: Any,
    **options: Any,
) -> Any:
    default_name = loss.__name__ + (
        "_loss" if loss.__name__.endswith(("entropy", "distance")) else ""
    )
    with composite(scope, default_name, [predictions, labels]):
        each = loss(labels, predictions, **_EACH, **options)
        return named(compute_weighted_loss(each, weights), "value")


def absolute_difference(
    predictions: Any, labels: Any = None, weights: Any = 1.0, scope: Any = None
) -> Any:
    return _weighted(core.absolute_difference, labels, predictions, weights, scope)


def mean_squared_error(
    predictions: Any, labels: Any = None, weights: Any = 1.0, scope: Any = None
) -> Any:
    return _weighted(core.mean_squared_error, labels, predictions, weights, scope)


def log_loss(
    predictions: Any, labels: Any = None, weights: Any = 1.0, epsilon: Any = 1e-7, scope: Any = None
) -> Any:
    return _weighted(core.log_loss, labels, predictions, weights, scope, epsilon=epsilon)


def cosine_distance(
    predictions: Any, labels: Any = None, axis: Any = None, weights: Any = 1.0, scope: Any = None,
    dim: Any = None,
) -> Any:  # fmt: skip
    return _weighted(core.cosine_distance, labels, predictions, weights, scope, axis=axis, dim=dim)


def hinge_loss(logits: Any, labels: Any = None, scope: Any = None) -> Any:
    """The loss of each element. It joins no collection."""
    with composite(scope, "hinge_loss", [logits, labels]):
        return named(core.hinge_loss(labels, logits, **_EACH), "Relu")


def sigmoid_cross_entropy(
    logits: Any,
    multi_class_labels: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: Any = None,
) -> Any:
    inputs = multi_class_labels, logits, weights, scope
    return _weighted(core.sigmoid_cross_entropy, *inputs, label_smoothing=label_smoothing)


def softmax_cross_entropy(
    logits: Any,
    onehot_labels: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: Any = None,
) -> Any:
    inputs = onehot_labels, logits, weights, scope
    return _weighted(core.softmax_cross_entropy, *inputs, label_smoothing=label_smoothing)


def sparse_softmax_cross_entropy(
    logits: Any, labels: Any, weights: Any = 1.0, scope: Any = None
) -> Any:
    return _weighted(core.sparse_softmax_cross_entropy, labels, logits, weights, scope)
