"""Metrics of the k classes that score highest, for examples that have one label or several."""

from __future__ import annotations

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.naming import composite
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.sparse_tensor import SparseTensor, SparseTensorValue
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.metrics.totals import Metric, accumulate, publish, weights_for
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.indexing import scatter_nd
from graphflow._src.ops.reductions import cumsum, reduce_any, reduce_sum, top_k
from graphflow._src.ops.typing import Keys, SparseLike
from graphflow_format.ir.dtypes import float64, int64


def _label_sets(labels: TensorLike | SparseLike, picks: Tensor) -> tuple[Tensor, Tensor]:
    """Each example's labels along a last axis, and which of them are present."""
    if isinstance(labels, (SparseTensor, SparseTensorValue)):
        values = m.cast(labels.values, int64)
        parts = values, arrays.ones_like(values)
        truth, present = (scatter_nd(labels.indices, x, labels.dense_shape) for x in parts)
    else:
        truth = m.cast(labels, int64)
        present = arrays.ones_like(truth)
    shape = arrays.concat([arrays.shape(picks)[:-1], [-1]], 0)
    return arrays.reshape(truth, shape), arrays.reshape(present, shape) > 0


def _among(ids: Tensor, others: Tensor, present: Tensor | None = None) -> Tensor:
    """Whether each of `ids` is among those of `others` that are present."""
    same = m.equal(ids[..., None], others[..., None, :])
    return reduce_any(same if present is None else same & present[..., None, :], -1)


def _first_mentions(ids: Tensor, present: Tensor) -> Tensor:
    """Which of `ids` are present, and do not repeat an earlier one."""
    place = arrays.range(arrays.shape(ids)[-1])
    earlier = m.equal(ids[..., None], ids[..., None, :]) & (place < place[:, None])
    return present & ~reduce_any(earlier & present[..., None, :], -1)


def _weighted_sum(per_example: Tensor, weights: TensorLike | None) -> Tensor:
    return reduce_sum(per_example * weights_for(per_example, weights))


def _count(flags: Tensor) -> Tensor:
    return reduce_sum(m.cast(flags, float64), -1)


def _label(prefix: str, k: int | None, class_id: int | None = None) -> str:
    return f"{prefix}_at_{k or 'k'}" + ("" if class_id is None else f"_class{class_id}")


def _at_top_k(
    kind: str,
    labels: TensorLike | SparseLike,
    predictions_idx: TensorLike,
    k: int | None,
    class_id: int | None,
    weights: TensorLike | None,
    metrics_collections: Keys,
    updates_collections: Keys,
    name: str | None,
) -> Metric:
    """Precision or recall, as `kind` says."""
    with composite(name, _label(kind, k, class_id), [predictions_idx, labels, weights]):
        picks = m.cast(predictions_idx, int64)
        truth, present = _label_sets(labels, picks)
        if kind == "precision":
            ids, right = picks, _among(picks, truth, present)
            counted, wrong = _first_mentions(picks, arrays.ones_like(right)), "false_positive"
        else:
            ids, right = truth, _among(truth, picks)
            counted, wrong = _first_mentions(truth, present), "false_negative"
        counted = counted if class_id is None else counted & m.equal(ids, class_id)
        totals = [
            accumulate(_label(key, k, class_id), _weighted_sum(_count(counted & x), weights))
            for key, x in (("true_positive", right), (wrong, ~right))
        ]
        return publish(
            lambda a, b: a / (a + b),
            totals,
            metrics_collections,
            updates_collections,
            ("", "update"),
        )


def precision_at_top_k(
    labels: TensorLike | SparseLike,
    predictions_idx: TensorLike,
    k: int | None = None,
    class_id: int | None = None,
    weights: TensorLike | None = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The share of the predicted classes, given by index, that are among an example's labels."""
    return _at_top_k(
        "precision",
        labels,
        predictions_idx,
        k,
        class_id,
        weights,
        metrics_collections,
        updates_collections,
        name,
    )


def recall_at_top_k(
    labels: TensorLike | SparseLike,
    predictions_idx: TensorLike,
    k: int | None = None,
    class_id: int | None = None,
    weights: TensorLike | None = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The share of the labels that are among an example's predicted classes, given by index."""
    return _at_top_k(
        "recall",
        labels,
        predictions_idx,
        k,
        class_id,
        weights,
        metrics_collections,
        updates_collections,
        name,
    )


def precision_at_k(
    labels: TensorLike | SparseLike,
    predictions: TensorLike,
    k: int,
    class_id: int | None = None,
    weights: TensorLike | None = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The share of each example's `k` highest-scoring classes that are among its labels."""
    with name_scope(name, _label("precision", k, class_id), [predictions, labels]) as scope:
        options = class_id, weights, metrics_collections, updates_collections, scope
        return precision_at_top_k(labels, top_k(predictions, k).indices, k, *options)


def recall_at_k(
    labels: TensorLike | SparseLike,
    predictions: TensorLike,
    k: int,
    class_id: int | None = None,
    weights: TensorLike | None = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The share of each example's labels that are among its `k` highest-scoring classes."""
    with name_scope(name, _label("recall", k, class_id), [predictions, labels]) as scope:
        options = class_id, weights, metrics_collections, updates_collections, scope
        return recall_at_top_k(labels, top_k(predictions, k).indices, k, *options)


def average_precision_at_k(
    labels: TensorLike | SparseLike,
    predictions: TensorLike,
    k: int,
    weights: TensorLike | None = None,
    metrics_collections: Keys = None,
    updates_collections: Keys = None,
    name: str | None = None,
) -> Metric:
    """The mean over examples of the average precision at each rank up to `k` that is a label."""
    with composite(name, _label("average_precision", k), [predictions, labels, weights]):
        scores = convert_to_tensor(predictions)
        picks = m.cast(top_k(scores, k).indices, int64)
        truth, present = _label_sets(labels, picks)
        present &= (truth >= 0) & (truth < arrays.shape(scores, out_type=int64)[-1])
        right = m.cast(_among(picks, truth, present), float64)
        precisions = cumsum(right, -1) / arrays.range(1, k + 1, dtype=float64)
        each = reduce_sum(precisions * right, -1) / m.minimum(_count(present), k)
        parts = {"max_1": arrays.ones_like(each), "total": each}
        totals = [accumulate(key, _weighted_sum(part, weights)) for key, part in parts.items()]
        return publish(
            lambda n, total: m.div_no_nan(total, n),
            totals,
            metrics_collections,
            updates_collections,
            ("mean", ""),
        )


sparse_precision_at_k, sparse_average_precision_at_k = precision_at_k, average_precision_at_k
