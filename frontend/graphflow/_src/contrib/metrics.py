"""tf.contrib.metrics: tf.metrics with the predictions first.

Each streaming metric gives its value, and an update that adds a batch to its local variables.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from graphflow._src.core.scopes import name_scope
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.metrics import binary, means, ranking
from graphflow._src.metrics.totals import Metric
from graphflow._src.nn.losses import in_top_k
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.reductions import reduce_mean, reduce_sum
from graphflow._src.ops.typing import Keys
from graphflow_format.ir.dtypes import float32


def accuracy(
    predictions: Tensor, labels: Tensor, weights: TensorLike | None = None, name: str | None = None
) -> Tensor:
    """The share of one batch's predictions that equal their labels. It keeps no state."""
    if labels.dtype.is_floating or labels.dtype is not predictions.dtype:
        raise ValueError(f"{labels!r} and {predictions!r} must be of one dtype, and not of floats")
    with name_scope(name, "accuracy", [predictions, labels]):
        right = m.cast(m.equal(predictions, labels), float32)
        if weights is None:
            return reduce_mean(right)
        return m.div(reduce_sum(right * weights), reduce_sum(arrays.ones_like(right) * weights))


def streaming_accuracy(
    predictions: TensorLike,
    labels: TensorLike,
    weights: TensorLike | None = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The running share of predictions that equal their labels."""
    return means.accuracy(
        labels, predictions, weights, metrics_collections, updates_collections, name
    )


def streaming_mean_iou(
    predictions: TensorLike,
    labels: TensorLike,
    num_classes: int,
    weights: TensorLike | None = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The running intersection over union of each class, averaged over the classes."""
    return means.mean_iou(
        labels, predictions, num_classes, weights, metrics_collections, updates_collections, name
    )


def streaming_mean_absolute_error(
    predictions: TensorLike,
    labels: TensorLike,
    weights: TensorLike | None = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The running mean of `|predictions - labels|`."""
    return means.mean_absolute_error(
        labels, predictions, weights, metrics_collections, updates_collections, name
    )


def streaming_mean_relative_error(
    predictions: TensorLike,
    labels: TensorLike,
    normalizer: TensorLike,
    weights: TensorLike | None = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The running mean of `|predictions - labels| / normalizer`."""
    return means.mean_relative_error(
        labels, predictions, normalizer, weights, metrics_collections, updates_collections, name
    )


def streaming_mean_squared_error(
    predictions: TensorLike,
    labels: TensorLike,
    weights: TensorLike | None = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The running mean of `(predictions - labels) ** 2`."""
    return means.mean_squared_error(
        labels, predictions, weights, metrics_collections, updates_collections, name
    )


def streaming_root_mean_squared_error(
    predictions: TensorLike,
    labels: TensorLike,
    weights: TensorLike | None = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The square root of the running mean of `(predictions - labels) ** 2`."""
    return means.root_mean_squared_error(
        labels, predictions, weights, metrics_collections, updates_collections, name
    )


def streaming_auc(
    predictions: TensorLike,
    labels: TensorLike,
    weights: TensorLike | None = None,
    num_thresholds: int = 200,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    curve: str = "ROC",
    name: str | None = None,
) -> Metric:
    """The running area under the ROC or PR curve, sampled at `num_thresholds` points."""
    return binary.auc(
        labels,
        predictions,
        weights,
        num_thresholds,
        metrics_collections,
        updates_collections,
        curve,
        name,
    )


def streaming_precision(
    predictions: TensorLike,
    labels: TensorLike,
    weights: TensorLike | None = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The running share of positive predictions that are right."""
    return binary.precision(
        labels, predictions, weights, metrics_collections, updates_collections, name
    )


def streaming_recall(
    predictions: TensorLike,
    labels: TensorLike,
    weights: TensorLike | None = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The running share of positive labels that are predicted."""
    return binary.recall(
        labels, predictions, weights, metrics_collections, updates_collections, name
    )


def streaming_precision_at_thresholds(
    predictions: TensorLike,
    labels: TensorLike,
    thresholds: Sequence[float],
    weights: TensorLike | None = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The running precision of `predictions > threshold`, for each threshold."""
    return binary.precision_at_thresholds(
        labels, predictions, thresholds, weights, metrics_collections, updates_collections, name
    )


def streaming_recall_at_thresholds(
    predictions: TensorLike,
    labels: TensorLike,
    thresholds: Sequence[float],
    weights: TensorLike | None = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The running recall of `predictions > threshold`, for each threshold."""
    return binary.recall_at_thresholds(
        labels, predictions, thresholds, weights, metrics_collections, updates_collections, name
    )


def streaming_true_positives(
    predictions: TensorLike,
    labels: TensorLike,
    weights: TensorLike | None = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The total weight so far of the cases where both prediction and label are true."""
    return binary.true_positives(
        labels, predictions, weights, metrics_collections, updates_collections, name
    )


def streaming_true_negatives(
    predictions: TensorLike,
    labels: TensorLike,
    weights: TensorLike | None = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The total weight so far of the cases where both prediction and label are false."""
    return binary.true_negatives(
        labels, predictions, weights, metrics_collections, updates_collections, name
    )


def streaming_false_positives(
    predictions: TensorLike,
    labels: TensorLike,
    weights: TensorLike | None = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The total weight so far of the cases that are predicted true and labelled false."""
    return binary.false_positives(
        labels, predictions, weights, metrics_collections, updates_collections, name
    )


def streaming_false_negatives(
    predictions: TensorLike,
    labels: TensorLike,
    weights: TensorLike | None = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The total weight so far of the cases that are predicted false and labelled true."""
    return binary.false_negatives(
        labels, predictions, weights, metrics_collections, updates_collections, name
    )


def streaming_sparse_precision_at_k(
    predictions: TensorLike,
    labels: TensorLike | SparseTensor,
    k: int,
    class_id: int | None = None,
    weights: TensorLike | None = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The running share of the top `k` classes of each row that are among its labels."""
    return ranking.precision_at_k(
        labels, predictions, k, class_id, weights, metrics_collections, updates_collections, name
    )


def streaming_sparse_recall_at_k(
    predictions: TensorLike,
    labels: TensorLike | SparseTensor,
    k: int,
    class_id: int | None = None,
    weights: TensorLike | None = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The running share of each row's labels that are among its top `k` classes."""
    return ranking.recall_at_k(
        labels, predictions, k, class_id, weights, metrics_collections, updates_collections, name
    )


def streaming_recall_at_k(
    predictions: TensorLike,
    labels: TensorLike,
    k: int,
    weights: TensorLike | None = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The running share of rows whose one label is among their top `k` classes."""
    found, name = in_top_k(predictions, labels, k), name or f"recall_at_{k}"
    return means.mean(found, weights, metrics_collections, updates_collections, name)


def aggregate_metrics(*value_update_tuples: Metric) -> tuple[list[Tensor], list[Tensor]]:
    """Split metrics into a list of their values and a list of their updates."""
    return [x[0] for x in value_update_tuples], [x[1] for x in value_update_tuples]


def aggregate_metric_map(
    names_to_tuples: Mapping[str, Metric],
) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Split a dict of metrics into a dict of their values and a dict of their updates."""
    values = {name: value for name, (value, _) in names_to_tuples.items()}
    return values, {name: update for name, (_, update) in names_to_tuples.items()}
