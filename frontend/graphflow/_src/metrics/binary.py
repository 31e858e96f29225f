"""Metrics of a yes-or-no classifier, from counts of its right and wrong answers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from graphflow._src.core.tensor import Tensor, TensorLike
from graphflow._src.metrics.totals import (
    Metric,
    Total,
    accumulate,
    metric_scope,
    publish,
    weights_for,
)
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.assertions import Assert
from graphflow._src.ops.control import with_dependencies
from graphflow._src.ops.indexing import where_v2
from graphflow._src.ops.reductions import argmin, reduce_all, reduce_sum
from graphflow._src.ops.weighting import same_rank
from graphflow_format.ir.dtypes import bool_, float32

# The label and the prediction that each outcome counts.
_OUTCOMES = {
    "true_positives": (True, True),
    "false_negatives": (True, False),
    "true_negatives": (False, False),
    "false_positives": (False, True),
}
_TP, _FN, _TN, _FP = _OUTCOMES
_COUNT_PATHS = "Identity", "AssignAdd"  # the names of a plain count and its update
# TensorFlow's margin around the thresholds 0 and 1, and its guards against dividing by zero.
_MARGIN, _AUC_GUARD = 1e-7, 1e-6


def _counts(
    outcomes: Iterable[str], labels: Any, predictions: Any, weights: Any, thresholds: Any = None
) -> dict[str, Tensor]:
    """The weight of each outcome in a batch: a scalar, or a number for each threshold."""
    truth, scores = same_rank(m.cast(labels, bool_), m.cast(predictions, float32))
    scores.shape.assert_is_compatible_with(truth.shape)
    each = weights_for(scores, weights)
    truth, scores, each = (arrays.reshape(x, [-1]) for x in (truth, scores, each))
    if thresholds is None:
        guess = m.cast(scores, bool_)
    else:
        valid = reduce_all((scores >= 0) & (scores <= 1))
        scores = with_dependencies([Assert(valid, ["predictions must be in [0, 1]"])], scores)
        guess = scores > [[threshold] for threshold in thresholds]
    return {
        name: reduce_sum(where_v2(m.equal(truth, label) & m.equal(guess, answer), each, 0), -1)
        for name in outcomes
        for label, answer in [_OUTCOMES[name]]
    }


def _by_threshold(outcomes: Iterable[str], inputs: Any, thresholds: Any) -> list[Total]:
    labels, predictions, weights = inputs
    counts = _counts(outcomes, labels, predictions, weights, thresholds)
    return [accumulate(name, count, [len(thresholds)]) for name, count in counts.items()]


def _overall(default_name: str, formula: Any, *outcomes: str) -> Callable[..., Metric]:
    def function(
        labels: TensorLike, predictions: TensorLike, weights: TensorLike = None,
        metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None,
    ) -> Metric:  # fmt: skip
        with metric_scope(name, default_name, [predictions, labels, weights]):
            totals = [
                accumulate(f"{outcome}/count" if len(outcomes) > 1 else "count", count)
                for outcome, count in _counts(outcomes, labels, predictions, weights).items()
            ]
            paths = ("value", "update_op") if len(outcomes) > 1 else _COUNT_PATHS
            return publish(formula, totals, metrics_collections, updates_collections, paths)

    return function


def _at_thresholds(default_name: str, formula: Any, *outcomes: str) -> Callable[..., Metric]:
    def function(
        labels: TensorLike, predictions: TensorLike, thresholds: Sequence[float],
        weights: TensorLike = None, metrics_collections: Any = None,
        updates_collections: Any = None, name: str | None = None,
    ) -> Metric:  # fmt: skip
        with metric_scope(name, default_name, [predictions, labels, weights]):
            totals = _by_threshold(outcomes, (labels, predictions, weights), thresholds)
            kind = default_name.partition("_")[0]
            paths = (f"{kind}_value", f"{kind}_update_op") if len(outcomes) > 1 else _COUNT_PATHS
            return publish(formula, totals, metrics_collections, updates_collections, paths)

    return function


def _share(part: Tensor, rest: Tensor) -> Tensor:
    return m.div_no_nan(part, part + rest)


def _guarded_share(part: Tensor, rest: Tensor) -> Tensor:
    return part / (_MARGIN + part + rest)


true_positives, false_negatives, true_negatives, false_positives = (
    _overall(outcome, lambda count: count, outcome) for outcome in _OUTCOMES
)
(
    true_positives_at_thresholds,
    false_negatives_at_thresholds,
    true_negatives_at_thresholds,
    false_positives_at_thresholds,
) = (_at_thresholds(outcome, lambda count: count, outcome) for outcome in _OUTCOMES)
precision, recall = _overall("precision", _share, _TP, _FP), _overall("recall", _share, _TP, _FN)
precision_at_thresholds = _at_thresholds("precision_at_thresholds", _guarded_share, _TP, _FP)
recall_at_thresholds = _at_thresholds("recall_at_thresholds", _guarded_share, _TP, _FN)


def _inner_thresholds(count: int) -> list[float]:
    return [step / (count - 1) for step in range(1, count - 1)]


def _interpolated_pr_area(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor) -> Tensor:
    """Counts, and not precisions, vary linearly between thresholds (Davis and Goadrich, 2006)."""
    predicted, gained = tp + fp, tp[:-1] - tp[1:]
    more, fewer = predicted[:-1], predicted[1:]
    slope = m.div_no_nan(gained, m.maximum(more - fewer, 0))
    growth = where_v2((more > 0) & (fewer > 0), m.div_no_nan(more, fewer), 1)
    areas = slope * (gained + (tp[1:] - slope * fewer) * m.log(growth))
    return reduce_sum(m.div_no_nan(areas, m.maximum(tp[1:] + fn[1:], 0)))


# The height of the curve between two neighbouring thresholds.
_HEIGHTS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "trapezoidal": lambda a, b: (a + b) / 2,
    "careful_interpolation": lambda a, b: (a + b) / 2,
    "minoring": m.minimum,
    "majoring": m.maximum,
}


def auc(
    labels: TensorLike, predictions: TensorLike, weights: TensorLike = None,
    num_thresholds: int = 200, metrics_collections: Any = None, updates_collections: Any = None,
    curve: str = "ROC", name: str | None = None, summation_method: str = "trapezoidal",
    thresholds: Sequence[float] | None = None,
) -> Metric:  # fmt: skip
    if curve not in ("ROC", "PR") or summation_method not in _HEIGHTS:
        raise ValueError(f"curve must be ROC or PR, and summation_method one of {list(_HEIGHTS)}")
    interpolated = (curve, summation_method) == ("PR", "careful_interpolation")

    def area(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor) -> Tensor:
        if interpolated:
            return _interpolated_pr_area(tp, fn, tn, fp)
        found = (tp + _AUC_GUARD) / (tp + fn + _AUC_GUARD)
        if curve == "ROC":
            x, y = fp / (fp + tn + _AUC_GUARD), found
        else:
            x, y = found, (tp + _AUC_GUARD) / (tp + fp + _AUC_GUARD)
        return reduce_sum((x[:-1] - x[1:]) * _HEIGHTS[summation_method](y[:-1], y[1:]))

    inner = _inner_thresholds(num_thresholds) if thresholds is None else sorted(thresholds)
    with metric_scope(name, "auc", [labels, predictions, weights]):
        cuts = [-_MARGIN, *inner, 1 + _MARGIN]
        totals = _by_threshold(_OUTCOMES, (labels, predictions, weights), cuts)
        paths = ("interpolate_pr_auc",) * 2 if interpolated else ("value", "update_op")
        return publish(area, totals, metrics_collections, updates_collections, paths)


def _rate_at_rate(
    name: Any, wanted: str, target: float, num_thresholds: int, inputs: Any, collections: Any
) -> Metric:
    """One of sensitivity and specificity, at the threshold where the other is nearest `target`."""
    given = "specificity" if wanted == "sensitivity" else "sensitivity"
    if not 0 <= target <= 1:
        raise ValueError(f"The {given} must be in [0, 1], not {target}")

    def rate(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor) -> Tensor:
        rates = {"sensitivity": _guarded_share(tp, fn), "specificity": _guarded_share(tn, fp)}
        # Of thresholds that tie, the one that favours the wanted rate is taken.
        step = 1 if wanted == "sensitivity" else -1
        return rates[wanted][::step][argmin(abs(rates[given] - target)[::step])]

    with metric_scope(name, f"{wanted}_at_{given}", inputs):
        top = 1 + _MARGIN if wanted == "sensitivity" else 1 - _MARGIN
        cuts = [-_MARGIN, *_inner_thresholds(num_thresholds), top]
        return publish(rate, _by_threshold(_OUTCOMES, inputs, cuts), *collections)


def sensitivity_at_specificity(
    labels: TensorLike, predictions: TensorLike, specificity: float, weights: TensorLike = None,
    num_thresholds: int = 200, metrics_collections: Any = None, updates_collections: Any = None,
    name: str | None = None,
) -> Metric:  # fmt: skip
    inputs, collections = (labels, predictions, weights), (metrics_collections, updates_collections)
    return _rate_at_rate(name, "sensitivity", specificity, num_thresholds, inputs, collections)


def specificity_at_sensitivity(
    labels: TensorLike, predictions: TensorLike, sensitivity: float, weights: TensorLike = None,
    num_thresholds: int = 200, metrics_collections: Any = None, updates_collections: Any = None,
    name: str | None = None,
) -> Metric:  # fmt: skip
    inputs, collections = (labels, predictions, weights), (metrics_collections, updates_collections)
    return _rate_at_rate(name, "specificity", sensitivity, num_thresholds, inputs, collections)
