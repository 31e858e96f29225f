"""The heads for classification and regression."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from graphflow._src.core.sparse_tensor import SparseTensor, SparseTensorValue
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.estimator.head import (
    SUM_OVER_BATCH_SIZE,
    Labels,
    LossFn,
    Named,
    SingleHead,
    WeightColumn,
)
from graphflow._src.estimator.serving import ClassificationOutput, ExportOutput, RegressionOutput
from graphflow._src.estimator.spec import MetricOps
from graphflow._src.lookup import KeyValueTensorInitializer, StaticHashTable
from graphflow._src.metrics import binary
from graphflow._src.metrics.means import accuracy, mean
from graphflow._src.nn import losses
from graphflow._src.nn.activations import softmax
from graphflow._src.ops import arrays
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.elementwise import cast, exp, maximum, sigmoid, square
from graphflow._src.ops.indexing import gather
from graphflow._src.ops.reductions import argmax, reduce_mean
from graphflow._src.ops.sparse_layout import sparse_to_indicator
from graphflow_format.ir.dtypes import float32, string

Vocabulary = Sequence[str] | None


def _within(labels: Tensor, most: int) -> Tensor:
    problem = f"Labels must be between 0 and {most}. Check n_classes and label_vocabulary."
    return checked(labels, (labels >= 0) & (labels <= most), problem)


def _majority(share: Tensor) -> Tensor:
    return maximum(share, 1 - share)


class _Classifying(SingleHead):
    # How the area under the curve of precision and recall is summed.
    pr_summation = "careful_interpolation"

    def _set_classes(
        self, count: int, vocabulary: Vocabulary, thresholds: Sequence[float] | None = None
    ) -> None:
        if not isinstance(vocabulary, (list, tuple, type(None))):
            raise ValueError(f"label_vocabulary should be a list or a tuple, not {vocabulary!r}")
        self._count, self._vocabulary, self._thresholds = count, vocabulary, list(thresholds or ())
        self._names = vocabulary or [str(index) for index in range(count)]
        if not all(0 < x < 1 for x in self._thresholds):
            raise ValueError(f"thresholds must be in (0, 1), not {thresholds}")

    def _ids(self, labels: Tensor) -> Tensor:
        if (labels.dtype is string) != bool(self._vocabulary):
            raise ValueError(
                f"Labels are {labels.dtype.name}, and must be strings if, and only if, there is a"
                " label_vocabulary"
            )
        if not self._vocabulary:
            return labels
        entries = KeyValueTensorInitializer(
            self._names, np.arange(len(self._names), dtype=np.int64)
        )
        return StaticHashTable(entries, -1, "class_id_lookup").lookup(labels)

    def _for_each(self, example: Tensor, row: TensorLike) -> Tensor:
        return arrays.tile([row], [arrays.shape(example)[0], 1])

    def _classes(self, logits: Tensor) -> Named:
        ids = arrays.expand_dims(argmax(logits, -1, name="class_ids"), -1)
        return {
            "probabilities": softmax(logits, name="probabilities"),
            "class_ids": ids,
            "classes": gather(self._names, ids, name="str_classes"),
            "all_class_ids": self._for_each(logits, list(range(self._count))),
            "all_classes": self._for_each(logits, self._names),
        }

    def _outputs(self, predictions: Named) -> dict[str, ExportOutput]:
        scores = predictions["probabilities"]
        return {"classification": ClassificationOutput(scores, self._for_each(scores, self._names))}

    def _curves(self, labels: Tensor, scores: Tensor, weights: Tensor) -> dict[str, MetricOps]:
        return {
            "auc": binary.auc(labels, scores, weights),
            "auc_precision_recall": binary.auc(
                labels, scores, weights, curve="PR", summation_method=self.pr_summation
            ),
        }

    def _at_thresholds(
        self, labels: Tensor, scores: Tensor, weights: Tensor
    ) -> dict[str, MetricOps]:
        found: dict[str, MetricOps] = {}
        for x in self._thresholds:
            at = f"positive_threshold_{x:g}"
            found[f"accuracy/{at}"] = accuracy(labels, scores >= x, weights)
            found[f"precision/{at}"] = binary.precision(labels, scores > x, weights)
            found[f"recall/{at}"] = binary.recall(labels, scores > x, weights)
        return found


Classifying = TypeVar("Classifying", bound=_Classifying)


def with_trapezoids(head: Classifying) -> Classifying:
    """As in the premade Estimators and in contrib."""
    head.pr_summation = "trapezoidal"
    return head


class BinaryClassHead(_Classifying):
    """Two classes, from one logit, with the sigmoid cross entropy."""

    def __init__(
        self,
        weight_column: WeightColumn = None,
        thresholds: Sequence[float] | None = None,
        label_vocabulary: Vocabulary = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        loss_fn: LossFn = None,
        name: str | None = None,
    ) -> None:
        super().__init__(1, weight_column, loss_reduction, loss_fn, name)
        self._set_classes(2, label_vocabulary, thresholds)

    def predictions(self, logits: Tensor) -> Named:
        both = arrays.concat([arrays.zeros_like(logits), logits], -1, "two_class_logits")
        return {"logits": logits, "logistic": sigmoid(logits, "logistic"), **self._classes(both)}

    def _outputs(self, predictions: Named) -> dict[str, ExportOutput]:
        regression = RegressionOutput(predictions["logistic"])
        return super()._outputs(predictions) | {"regression": regression}

    def _targets(self, labels: Tensor) -> Tensor:
        return _within(cast(self._ids(labels), float32), 1)

    def _losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        return losses.sigmoid_cross_entropy_with_logits(labels=labels, logits=logits)

    def _metrics(self, predictions: Named, labels: Tensor, weights: Tensor) -> dict[str, MetricOps]:
        ids, scores, share = (
            predictions["class_ids"],
            predictions["logistic"],
            mean(labels, weights),
        )
        return {
            "accuracy": accuracy(labels, ids, weights),
            "precision": binary.precision(labels, ids, weights),
            "recall": binary.recall(labels, ids, weights),
            "prediction/mean": mean(scores, weights),
            "label/mean": share,
            "accuracy_baseline": (_majority(share[0]), _majority(share[1])),
            **self._curves(labels, scores, weights),
            **self._at_thresholds(labels, scores, weights),
        }


class MultiClassHead(_Classifying):
    """One of three or more classes, with the softmax cross entropy."""

    def __init__(
        self,
        n_classes: int,
        weight_column: WeightColumn = None,
        label_vocabulary: Vocabulary = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        loss_fn: LossFn = None,
        name: str | None = None,
    ) -> None:
        if n_classes is None or n_classes <= 2:
            raise ValueError(f"n_classes must be > 2, not {n_classes}")
        super().__init__(int(n_classes), weight_column, loss_reduction, loss_fn, name)
        self._set_classes(int(n_classes), label_vocabulary)

    def predictions(self, logits: Tensor) -> Named:
        return {"logits": logits, **self._classes(logits)}

    def _targets(self, labels: Tensor) -> Tensor:
        if not (ids := self._ids(labels)).dtype.is_integer:
            raise ValueError(f"Labels dtype should be integer, not {ids.dtype.name}")
        return _within(ids, self._count - 1)

    def _losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        ids = cast(labels[..., 0], "int64")
        return losses.sparse_softmax_cross_entropy_with_logits(labels=ids, logits=logits)[..., None]

    def _metrics(self, predictions: Named, labels: Tensor, weights: Tensor) -> dict[str, MetricOps]:
        return {"accuracy": accuracy(labels, predictions["class_ids"], weights)}


class MultiLabelHead(_Classifying):
    """Any number of classes for each example: labels are multi-hot, or a SparseTensor of ids."""

    def __init__(
        self,
        n_classes: int,
        weight_column: WeightColumn = None,
        thresholds: Sequence[float] | None = None,
        label_vocabulary: Vocabulary = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        loss_fn: LossFn = None,
        classes_for_class_based_metrics: Sequence[int | str] | None = None,
        name: str | None = None,
    ) -> None:
        if n_classes is None or n_classes < 2:
            raise ValueError(f"n_classes must be > 1 for multi-label classification: {n_classes}")
        super().__init__(n_classes, weight_column, loss_reduction, loss_fn, name)
        self._set_classes(n_classes, label_vocabulary, thresholds)
        self._label_width, watched = n_classes, classes_for_class_based_metrics or ()
        self._watched = [self._names.index(x) if isinstance(x, str) else x for x in watched]

    def predictions(self, logits: Tensor) -> Named:
        return {
            "logits": logits,
            "probabilities": sigmoid(logits, "probabilities"),
            "classes": self._for_each(logits, self._names),
        }

    def _dense_labels(self, labels: Labels) -> Tensor:
        if not isinstance(labels, (SparseTensor, SparseTensorValue)):
            return super()._dense_labels(labels)
        given = SparseTensor.from_value(labels)
        ids = _within(self._ids(given.values), self._count - 1)
        return sparse_to_indicator(given.with_values(ids), self._count)

    def _targets(self, labels: Tensor) -> Tensor:
        return _within(cast(labels, float32), 1)

    def _losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        each = losses.sigmoid_cross_entropy_with_logits(labels=labels, logits=logits)
        return reduce_mean(each, -1, keepdims=True)

    def _metrics(self, predictions: Named, labels: Tensor, weights: Tensor) -> dict[str, MetricOps]:
        scores = predictions["probabilities"]
        found = self._curves(labels, scores, weights) | self._at_thresholds(labels, scores, weights)
        for index in self._watched:
            name = self._names[index] if self._vocabulary else f"class{index}"
            truth, own = (x[..., index : index + 1] for x in (labels, scores))
            of_class = self._curves(truth, own, weights) | {"probability_mean": mean(own, weights)}
            found |= {f"{key}/{name}": x for key, x in of_class.items()}
        return found


class RegressionHead(SingleHead):
    """Numbers, with the squared error. `inverse_link_fn` makes predictions from the logits."""

    def __init__(
        self,
        label_dimension: int = 1,
        weight_column: WeightColumn = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        loss_fn: LossFn = None,
        inverse_link_fn: Callable[[Tensor], Tensor] | None = None,
        name: str | None = None,
    ) -> None:
        if label_dimension < 1:
            raise ValueError(f"Invalid label_dimension {label_dimension}.")
        super().__init__(label_dimension, weight_column, loss_reduction, loss_fn, name)
        self._label_width = self._loss_width = label_dimension
        self._link = inverse_link_fn

    def predictions(self, logits: Tensor) -> Named:
        if self._link is None:
            return {"predictions": logits}
        return {"predictions": self._link(logits), "logits": logits}

    def _outputs(self, predictions: Named) -> dict[str, ExportOutput]:
        return {"regression": RegressionOutput(predictions["predictions"])}

    def _losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        return square(logits - labels)

    def _metrics(self, predictions: Named, labels: Tensor, weights: Tensor) -> dict[str, MetricOps]:
        return {
            "prediction/mean": mean(predictions["predictions"], weights),
            "label/mean": mean(labels, weights),
        }


class LogisticRegressionHead(RegressionHead):
    """A probability, with the sigmoid cross entropy against labels in [0, 1]."""

    def __init__(
        self,
        weight_column: WeightColumn = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        name: str | None = None,
    ) -> None:
        super().__init__(1, weight_column, loss_reduction, None, sigmoid, name)

    def _losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        return losses.sigmoid_cross_entropy_with_logits(labels=_within(labels, 1), logits=logits)


class PoissonRegressionHead(RegressionHead):
    """Counts, whose logarithms are the logits, with the Poisson loss."""

    def __init__(
        self,
        label_dimension: int = 1,
        weight_column: WeightColumn = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        compute_full_loss: bool = True,
        name: str | None = None,
    ) -> None:
        super().__init__(label_dimension, weight_column, loss_reduction, None, exp, name)
        self._full = compute_full_loss

    def _losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        return losses.log_poisson_loss(labels, logits, self._full)
