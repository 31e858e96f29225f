"""tf.losses: weighted losses that are reduced to a number and kept in a collection."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from graphflow._src.core.build import constant, convert_to_tensor, either_name
from graphflow._src.core.naming import composite, hidden, named, visible
from graphflow._src.core.scopes import GraphKeys, add_to_collection, get_collection, name_scope
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.nn import losses as entropies
from graphflow._src.nn.activations import relu
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.reductions import reduce_sum
from graphflow._src.ops.typing import Scalar
from graphflow._src.ops.weighting import aligned_weights, broadcast_weights, same_rank
from graphflow_format.ir.dtypes import DType, float32


class Reduction:
    """The ways in which the weighted losses of a batch become one number."""

    NONE = "none"
    SUM = "weighted_sum"
    MEAN = "weighted_mean"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"

    @classmethod
    def all(cls) -> tuple[str, ...]:
        """Every reduction, once."""
        return cls.NONE, cls.SUM, cls.MEAN, cls.SUM_OVER_BATCH_SIZE, cls.SUM_BY_NONZERO_WEIGHTS

    @classmethod
    def validate(cls, key: str) -> None:
        """Raise ValueError unless `key` is a reduction."""
        if key not in cls.all():
            raise ValueError(f"The reduction must be one of tf.losses.Reduction, not {key!r}")


def _nonzero(weights: Tensor) -> Tensor:
    return m.cast(m.not_equal(weights, 0), weights.dtype)


# What each element adds to the divisor of the total, given the weights.
_SHARES: dict[str, Callable[[Tensor], Tensor]] = {
    Reduction.MEAN: lambda weights: weights,
    Reduction.SUM_OVER_BATCH_SIZE: arrays.ones_like,
    Reduction.SUM_BY_NONZERO_WEIGHTS: _nonzero,
}
_LOSSES, _DEFAULT_REDUCTION = GraphKeys.LOSSES, Reduction.SUM_BY_NONZERO_WEIGHTS


def add_loss(loss: Operand, loss_collection: str | None = _LOSSES) -> None:
    """Add a loss to a collection, from which `get_total_loss` takes it."""
    if loss_collection:
        add_to_collection(loss_collection, loss)


def get_losses(scope: str | None = None, loss_collection: str = _LOSSES) -> list[Tensor]:
    """The losses in a collection, or those of them whose names start with `scope`."""
    return get_collection(loss_collection, scope)


def get_regularization_losses(scope: str | None = None) -> list[Tensor]:
    """The penalties that regularizers have added, or those whose names start with `scope`."""
    return get_collection(GraphKeys.REGULARIZATION_LOSSES, scope)


def get_regularization_loss(
    scope: str | None = None, name: str = "total_regularization_loss"
) -> Tensor:
    """The sum of the regularization losses, or 0 if there are none."""
    losses = get_regularization_losses(scope)
    return m.add_n(losses, name) if losses else constant(0.0)


def get_total_loss(
    add_regularization_losses: bool = True, name: str = "total_loss", scope: str | None = None
) -> Tensor:
    """The sum of all collected losses, by default with the regularization losses."""
    penalties = get_regularization_losses(scope) if add_regularization_losses else []
    return m.add_n(get_losses(scope) + penalties, name)


def compute_weighted_loss(
    losses: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _DEFAULT_REDUCTION,
) -> Tensor:
    """`losses` times `weights`, reduced as `reduction` says and added to a collection."""
    Reduction.validate(reduction)
    with composite(scope, "weighted_loss", [losses, weights]):
        given = convert_to_tensor(losses)
        each = m.cast(given, float32)
        spread = broadcast_weights(weights, each)
        loss = named(each * m.cast(weights, float32), "Mul")
        if reduction != Reduction.NONE:
            loss = named(reduce_sum(loss), "Sum")
        if reduction in _SHARES:
            loss = named(m.div_no_nan(loss, reduce_sum(_SHARES[reduction](spread))), "value")
        with visible():
            loss = m.cast(loss, given.dtype)
        add_loss(loss, loss_collection)
        return loss


@contextlib.contextmanager
def _compared(
    scope: str | None,
    default_name: str,
    labels: TensorLike | None,
    predictions: TensorLike | None,
    dtype: DType | None = float32,
) -> Iterator[tuple[str, Tensor, Tensor]]:
    """The name scope, and labels and predictions of one shape and dtype."""
    if labels is None or predictions is None:
        raise ValueError("A loss needs both labels and predictions, but one is None")
    with name_scope(scope, default_name, [predictions, labels]) as name:
        guess = m.cast(predictions, dtype) if dtype else convert_to_tensor(predictions)
        truth = m.cast(labels, guess.dtype)
        guess.shape.assert_is_compatible_with(truth.shape)
        yield name, truth, guess


def absolute_difference(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _DEFAULT_REDUCTION,
) -> Tensor:
    """The weighted loss of `abs(predictions - labels)`."""
    with _compared(scope, "absolute_difference", labels, predictions) as (name, z, x):
        return compute_weighted_loss(abs(x - z), weights, name, loss_collection, reduction)


def mean_squared_error(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _DEFAULT_REDUCTION,
) -> Tensor:
    """The weighted loss of `(predictions - labels) ** 2`."""
    with _compared(scope, "mean_squared_error", labels, predictions) as (name, z, x):
        losses = m.squared_difference(x, z)
        return compute_weighted_loss(losses, weights, name, loss_collection, reduction)


def huber_loss(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    delta: Scalar = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _DEFAULT_REDUCTION,
) -> Tensor:
    """A weighted loss that is quadratic for errors up to `delta`, and linear beyond."""
    with _compared(scope, "huber_loss", labels, predictions) as (name, z, x):
        error = abs(x - z)
        near = m.minimum(error, delta)
        losses = 0.5 * (near * near) + delta * (error - near)
        return compute_weighted_loss(losses, weights, name, loss_collection, reduction)


def log_loss(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    epsilon: TensorLike = 1e-7,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _DEFAULT_REDUCTION,
) -> Tensor:
    """The weighted binary cross-entropy of labels and predicted probabilities."""
    with _compared(scope, "log_loss", labels, predictions) as (name, z, x):
        losses = -(z * m.log(x + epsilon)) - (1 - z) * m.log(1 - x + epsilon)
        return compute_weighted_loss(losses, weights, name, loss_collection, reduction)


def hinge_loss(
    labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _DEFAULT_REDUCTION,
) -> Tensor:
    """The weighted loss of `max(0, 1 - y * logits)`, where `y` is -1 for a label of 0."""
    with _compared(scope, "hinge_loss", labels, logits) as (name, z, x):
        losses = relu(1 - (2 * z - 1) * x)
        return compute_weighted_loss(losses, weights, name, loss_collection, reduction)


def cosine_distance(
    labels: TensorLike,
    predictions: TensorLike,
    axis: int | None = None,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _DEFAULT_REDUCTION,
    dim: int | None = None,
) -> Tensor:
    """The weighted loss of 1 minus the dot product along `axis`, of vectors of unit length."""
    if (along := either_name("axis", axis, "dim", dim)) is None:
        raise ValueError("cosine_distance needs an axis")
    with _compared(scope, "cosine_distance_loss", labels, predictions) as (name, z, x):
        losses = 1 - reduce_sum(x * z, [along], True)
        return compute_weighted_loss(losses, weights, name, loss_collection, reduction)


def sigmoid_cross_entropy(
    multi_class_labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _DEFAULT_REDUCTION,
) -> Tensor:
    """The weighted cross-entropy of independent yes-or-no labels and `sigmoid(logits)`."""
    labels = multi_class_labels
    with _compared(scope, "sigmoid_cross_entropy_loss", labels, logits, None) as (name, z, x):
        if label_smoothing > 0:
            z = z * (1 - label_smoothing) + 0.5 * label_smoothing
        losses = entropies.sigmoid_cross_entropy_with_logits(labels=z, logits=x, name="xentropy")
        return compute_weighted_loss(losses, weights, name, loss_collection, reduction)


def softmax_cross_entropy(
    onehot_labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _DEFAULT_REDUCTION,
) -> Tensor:
    """The weighted cross-entropy of one-hot labels and `softmax(logits)`."""
    labels = onehot_labels
    with _compared(scope, "softmax_cross_entropy_loss", labels, logits, None) as (name, z, x):
        if label_smoothing > 0:
            z = z * (1 - label_smoothing) + label_smoothing / m.cast(arrays.shape(z)[-1], x.dtype)
        fixed = arrays.stop_gradient(z, "labels_stop_gradient")
        losses = entropies.softmax_cross_entropy_with_logits_v2(fixed, x, name="xentropy")
        return compute_weighted_loss(losses, weights, name, loss_collection, reduction)


def sparse_softmax_cross_entropy(
    labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _DEFAULT_REDUCTION,
) -> Tensor:
    """The weighted cross-entropy of class indices and `softmax(logits)`."""
    with name_scope(scope, "sparse_softmax_cross_entropy_loss", [logits, labels]) as name:
        classes, scores = same_rank(labels, logits, excess=1)
        losses = entropies.sparse_softmax_cross_entropy_with_logits(
            labels=classes, logits=scores, name="xentropy"
        )
        weights = aligned_weights(weights, losses)
        return compute_weighted_loss(losses, weights, name, loss_collection, reduction)


def mean_pairwise_squared_error(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
) -> Tensor:
    """The error in the differences between each pair of an example's elements."""
    with (
        _compared(scope, "mean_pairwise_squared_error", labels, predictions) as (_, z, x),
        hidden(),
    ):
        errors, weights = x - z, m.cast(weights, float32)
        axes = arrays.range(1, arrays.rank(errors))
        count = reduce_sum(_nonzero(broadcast_weights(weights, errors)), axes, True)
        squares = m.div_no_nan(reduce_sum(m.square(errors), axes, True), m.maximum(count - 1, 0))
        pairs = m.maximum(count * (count - 1), 0)
        products = m.div_no_nan(m.square(reduce_sum(errors, axes, True)), pairs)
        loss = named(reduce_sum(2 * (squares - products) * weights), "value_2")
        add_loss(loss, loss_collection)
        return loss
