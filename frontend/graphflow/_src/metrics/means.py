"""Metrics that are weighted means."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.naming import composite, named
from graphflow._src.core.tensor import Tensor, TensorLike
from graphflow._src.metrics.totals import (
    Metric,
    accumulate,
    collected,
    metric_scope,
    publish,
    weights_for,
)
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.confusion import confusion_matrix
from graphflow._src.ops.indexing import scatter_nd
from graphflow._src.ops.linalg import diag_part
from graphflow._src.ops.reductions import reduce_mean, reduce_sum
from graphflow._src.ops.weighting import same_rank
from graphflow_format.ir.dtypes import float32, float64, int64


def _mean(elementwise: bool) -> Callable[..., Metric]:
    def function(
        values: TensorLike, weights: TensorLike = None, metrics_collections: Any = None,
        updates_collections: Any = None, name: str | None = None,
    ) -> Metric:  # fmt: skip
        with metric_scope(name, "mean", [values, weights]):
            x = m.cast(values, float32)
            counts = weights_for(x, weights)
            parts = {"total": x * counts, "count": counts}
            totals = [
                accumulate(f"{key}_tensor", part, x.shape)
                if elementwise
                else accumulate(key, reduce_sum(part))
                for key, part in parts.items()
            ]
            return publish(_ratio, totals, metrics_collections, updates_collections)

    return function


def _ratio(total: Tensor, count: Tensor) -> Tensor:
    return m.div_no_nan(total, m.maximum(count, 0))


mean, mean_tensor = _mean(elementwise=False), _mean(elementwise=True)


def _paired(labels: TensorLike, predictions: TensorLike) -> list[Tensor]:
    with composite(None, "remove_squeezable_dimensions", [labels, predictions]):
        truth, guess = same_rank(labels, predictions)
    guess.shape.assert_is_compatible_with(truth.shape)
    return [truth, guess]


def _mean_of(
    default_name: str, measure: Callable[[Tensor, Tensor], Tensor], root: bool = False
) -> Callable[..., Metric]:
    def function(
        labels: TensorLike, predictions: TensorLike, weights: TensorLike = None,
        metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
    ) -> Metric:  # fmt: skip
        value, update = mean(
            measure(*_paired(labels, predictions)), weights, name=name or default_name
        )
        metric = (m.sqrt(value), m.sqrt(update)) if root else (value, update)
        return collected(metric, metrics_collections, updates_collections)

    return function


accuracy = _mean_of("accuracy", lambda truth, guess: m.equal(m.cast(guess, truth.dtype), truth))
mean_absolute_error = _mean_of("mean_absolute_error", lambda truth, guess: abs(guess - truth))
mean_squared_error = _mean_of("mean_squared_error", m.squared_difference)
root_mean_squared_error = _mean_of("root_mean_squared_error", m.squared_difference, root=True)


def mean_relative_error(
    labels: TensorLike, predictions: TensorLike, normalizer: TensorLike, weights: TensorLike = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    truth, guess = _paired(labels, predictions)
    errors = m.div_no_nan(*_paired(abs(truth - guess), normalizer))
    name = name or "mean_relative_error"
    return mean(errors, weights, metrics_collections, updates_collections, name)


def mean_cosine_distance(
    labels: TensorLike, predictions: TensorLike, dim: int, weights: TensorLike = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    cosines = reduce_sum(m.multiply(*_paired(labels, predictions)), [dim], True)
    value, update = mean(cosines, weights, name=name or "mean_cosine_distance")
    return collected(
        (m.subtract(1.0, value), m.subtract(1.0, update)), metrics_collections, updates_collections
    )


def percentage_below(
    values: TensorLike, threshold: TensorLike, weights: TensorLike = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    below, name = convert_to_tensor(values) < threshold, name or "percentage_below_threshold"
    return mean(m.cast(below, float32), weights, metrics_collections, updates_collections, name)


def _flat(labels: TensorLike, predictions: TensorLike, weights: Any, dtype: Any) -> list[Tensor]:
    truth, guess = (arrays.reshape(m.cast(x, int64), [-1]) for x in (labels, predictions))
    each = 1.0 if weights is None else arrays.reshape(m.cast(weights, dtype), [-1])
    return [truth, guess, arrays.ones_like(truth, dtype) * each]


def mean_iou(
    labels: TensorLike, predictions: TensorLike, num_classes: int, weights: TensorLike = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    """The mean is over the classes that have occurred. The update gives the confusion matrix."""
    with metric_scope(name, "mean_iou", [predictions, labels, weights]):
        truth, guess, each = _flat(labels, predictions, weights, float64)
        batch = confusion_matrix(truth, guess, num_classes, float64, weights=each)
        total = accumulate("total_confusion_matrix", batch, [num_classes, num_classes])
        counts = m.cast(total.variable, float32)
        both = diag_part(counts)
        either = reduce_sum(counts, 0) + reduce_sum(counts, 1) - both
        seen = reduce_sum(m.cast(m.not_equal(either, 0), float32))
        value = named(
            m.div_no_nan(reduce_sum(m.div_no_nan(both, either)), seen), "Select_1", "mean_iou"
        )
        return collected(
            (value, named(total.updated, "AssignAdd", "AssignAdd")),
            metrics_collections,
            updates_collections,
        )


def mean_per_class_accuracy(
    labels: TensorLike, predictions: TensorLike, num_classes: int, weights: TensorLike = None,
    metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
) -> Metric:  # fmt: skip
    """The update gives the accuracy of each class."""
    with metric_scope(name, "mean_accuracy", [predictions, labels, weights]):
        truth, guess, each = _flat(labels, predictions, weights, float32)
        parts = {"total": each, "count": each * m.cast(m.equal(truth, guess), float32)}
        total, right = (
            accumulate(key, scatter_nd(truth[:, None], part, [num_classes]), [num_classes])
            for key, part in parts.items()
        )
        each = _ratio(right.variable.value(), total.variable.value())
        value = named(reduce_mean(each), "mean_accuracy", "mean_accuracy")
        update = named(_ratio(right.updated, total.updated), "update_op", "div_no_nan.*")
        return collected((value, update), metrics_collections, updates_collections)
