"""tf.contrib.metrics: tf.metrics with the predictions first."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor, TensorLike
from graphflow._src.metrics import binary, means, ranking
from graphflow._src.metrics.totals import Metric
from graphflow._src.nn.losses import in_top_k
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.reductions import reduce_mean, reduce_sum
from graphflow_format.ir.dtypes import float32


def accuracy(
    predictions: Tensor, labels: Tensor, weights: TensorLike = None, name: Any = None
) -> Tensor:
    """The share of one batch that is right."""
    if labels.dtype.is_floating or labels.dtype is not predictions.dtype:
        raise ValueError(f"{labels!r} and {predictions!r} must be of one dtype, and not of floats")
    with name_scope(name, "accuracy", [predictions, labels]):
        right = m.cast(m.equal(predictions, labels), float32)
        if weights is None:
            return reduce_mean(right)
        return m.div(reduce_sum(right * weights), reduce_sum(arrays.ones_like(right) * weights))


def _swapped(metric: Callable[..., Metric]) -> Callable[..., Metric]:
    """`metric` with its first two parameters exchanged."""
    labels, predictions, *rest = inspect.signature(metric).parameters.values()
    signature = inspect.Signature([predictions, labels, *rest])

    @functools.wraps(metric)
    def swapped(*args: Any, **kwargs: Any) -> Metric:
        return metric(**signature.bind(*args, **kwargs).arguments)

    vars(swapped)["__signature__"] = signature
    return swapped


streaming_mean, streaming_mean_tensor = means.mean, means.mean_tensor
streaming_percentage_less = means.percentage_below
streaming_accuracy, streaming_mean_iou = _swapped(means.accuracy), _swapped(means.mean_iou)
streaming_mean_absolute_error = _swapped(means.mean_absolute_error)
streaming_mean_relative_error = _swapped(means.mean_relative_error)
streaming_mean_squared_error = _swapped(means.mean_squared_error)
streaming_root_mean_squared_error = _swapped(means.root_mean_squared_error)
streaming_auc = _swapped(binary.auc)
streaming_precision, streaming_recall = _swapped(binary.precision), _swapped(binary.recall)
streaming_precision_at_thresholds = _swapped(binary.precision_at_thresholds)
streaming_recall_at_thresholds = _swapped(binary.recall_at_thresholds)
streaming_true_positives = _swapped(binary.true_positives)
streaming_true_negatives = _swapped(binary.true_negatives)
streaming_false_positives = _swapped(binary.false_positives)
streaming_false_negatives = _swapped(binary.false_negatives)
streaming_sparse_precision_at_k = _swapped(ranking.precision_at_k)
streaming_sparse_recall_at_k = _swapped(ranking.recall_at_k)


def streaming_recall_at_k(
    predictions: TensorLike, labels: TensorLike, k: int, weights: TensorLike = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    found, name = in_top_k(predictions, labels, k), name or f"recall_at_{k}"
    return means.mean(found, weights, metrics_collections, updates_collections, name)


def aggregate_metrics(*value_update_tuples: Metric) -> tuple[list[Tensor], list[Tensor]]:
    return [x[0] for x in value_update_tuples], [x[1] for x in value_update_tuples]


def aggregate_metric_map(names_to_tuples: Mapping[Any, Metric]) -> tuple[dict[Any, Tensor], ...]:
    return tuple({name: pair[part] for name, pair in names_to_tuples.items()} for part in (0, 1))
