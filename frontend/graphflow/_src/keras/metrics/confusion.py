"""The metrics that count right and wrong answers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from graphflow._src.core import nest
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.keras import backend as K
from graphflow._src.keras.losses import lined_up
from graphflow._src.keras.metrics.base import Metric
from graphflow._src.keras.objects import Config
from graphflow._src.metrics import binary
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.confusion import confusion_matrix
from graphflow._src.ops.control import group
from graphflow._src.ops.linalg import diag_part
from graphflow._src.ops.reductions import top_k
from graphflow._src.variables.variable import Variable

DType = DTypeLike | None
Thresholds = float | Sequence[float] | None
_TP, _TN, _FP, _FN = "true_positives", "true_negatives", "false_positives", "false_negatives"


class _Counting(Metric):
    """Keeps, for each threshold, the weight of each of some outcomes."""

    outcomes: ClassVar[tuple[str, ...]] = _TP, _TN, _FP, _FN
    top_k: int | None = None
    class_id: int | None = None

    def _start(self, thresholds: Sequence[float], name: str | None, dtype: DType) -> None:
        Metric.__init__(self, name, dtype)
        self.thresholds = list(thresholds)
        alone = len(self.outcomes) == 1
        for x in self.outcomes:
            setattr(self, x, self.add_weight("accumulator" if alone else x, [len(thresholds)]))

    def _total(self, outcome: str) -> Variable:
        total: Variable = getattr(self, outcome)
        return total

    def _share(self, part: str, rest: str) -> Tensor:
        return m.div_no_nan(self._total(part), self._total(part) + self._total(rest))

    def _scores(self, y_pred: Tensor) -> Tensor:
        return y_pred

    def update_state(
        self, y_true: TensorLike, y_pred: TensorLike, sample_weight: TensorLike | None = None
    ) -> Operation:
        truth, scores = m.cast(y_true, "float32"), self._scores(m.cast(y_pred, "float32"))
        if self.class_id is not None:
            truth, scores = truth[..., self.class_id], scores[..., self.class_id]
        weights = None if sample_weight is None else lined_up(sample_weight, scores)
        batch = binary.Batch(truth, scores, weights)
        counts = binary.outcome_counts(self.outcomes, batch, self.thresholds)
        return group([self._total(x).assign_add(m.cast(n, self.dtype)) for x, n in counts.items()])


class _AtThresholds(_Counting):
    def __init__(
        self, thresholds: Thresholds = None, name: str | None = None, dtype: DType = None
    ) -> None:
        cuts = [0.5] if thresholds is None else nest.flatten(thresholds)
        if not all(0 <= x <= 1 for x in cuts):
            raise ValueError(f"Thresholds must be in [0, 1], not {thresholds}")
        self._start(cuts, name, dtype)
        self.init_thresholds = thresholds

    def result(self) -> Tensor:
        first, *others = self.outcomes
        values = self._share(first, *others) if others else arrays.identity(self._total(first))
        return values[0] if len(self.thresholds) == 1 else values

    def get_config(self) -> Config:
        return super().get_config() | {"thresholds": self.init_thresholds}


class TruePositives(_AtThresholds):
    """The weight of the examples that are true, and were predicted true."""

    outcomes = (_TP,)


class TrueNegatives(_AtThresholds):
    """The weight of the examples that are false, and were predicted false."""

    outcomes = (_TN,)


class FalsePositives(_AtThresholds):
    """The weight of the examples that are false, but were predicted true."""

    outcomes = (_FP,)


class FalseNegatives(_AtThresholds):
    """The weight of the examples that are true, but were predicted false."""

    outcomes = (_FN,)


class _HitRate(_AtThresholds):
    def __init__(
        self, thresholds: Thresholds = None, top_k: int | None = None, class_id: int | None = None,
        name: str | None = None, dtype: DType = None,
    ) -> None:  # fmt: skip
        super().__init__(thresholds, name, dtype)
        self.top_k, self.class_id = top_k, class_id

    def _scores(self, y_pred: Tensor) -> Tensor:
        if self.top_k is None:
            return y_pred
        chosen = K.sum(K.one_hot(top_k(y_pred, self.top_k).indices, K.shape(y_pred)[-1]), -2)
        return chosen if self.init_thresholds is None else chosen * y_pred


class Precision(_HitRate):
    """The share of the examples that were predicted true that are true."""

    outcomes = _TP, _FP


class Recall(_HitRate):
    """The share of the true examples that were predicted true."""

    outcomes = _TP, _FN


class _RateAtRate(_Counting):
    def _start_at(self, target: float, count: int, name: str | None, dtype: DType) -> None:
        if not 0 <= target <= 1 or count < 1:
            raise ValueError("The rate must be in [0, 1], and num_thresholds positive")
        self._start([0.5] if count == 1 else [0, *binary.inner_thresholds(count), 1], name, dtype)
        self.num_thresholds = count


class SensitivityAtSpecificity(_RateAtRate):
    """The true positive rate at the threshold whose true negative rate is nearest `specificity`."""

    def __init__(
        self, specificity: float, num_thresholds: int = 200, name: str | None = None,
        dtype: DType = None,
    ) -> None:  # fmt: skip
        self._start_at(specificity, num_thresholds, name, dtype)
        self.specificity = specificity

    def result(self) -> Tensor:
        return self._share(_TP, _FN)[K.argmin(abs(self._share(_TN, _FP) - self.specificity))]


class SpecificityAtSensitivity(_RateAtRate):
    """The true negative rate at the threshold whose true positive rate is nearest `sensitivity`."""

    def __init__(
        self, sensitivity: float, num_thresholds: int = 200, name: str | None = None,
        dtype: DType = None,
    ) -> None:  # fmt: skip
        self._start_at(sensitivity, num_thresholds, name, dtype)
        self.sensitivity = sensitivity

    def result(self) -> Tensor:
        return self._share(_TN, _FP)[K.argmin(abs(self._share(_TP, _FN) - self.sensitivity))]


_HEIGHTS = {x: binary.HEIGHTS[x] for x in ("minoring", "majoring")}
_HEIGHTS["interpolation"] = binary.HEIGHTS["trapezoidal"]


class AUC(_Counting):
    """The area under the ROC or precision-recall curve, estimated at a set of thresholds."""

    def __init__(
        self, num_thresholds: int = 200, curve: str = "ROC",
        summation_method: str = "interpolation", name: str | None = None, dtype: DType = None,
        thresholds: Sequence[float] | None = None,
    ) -> None:  # fmt: skip
        self.curve, self.summation_method = curve.upper(), summation_method.lower()
        if self.curve not in ("ROC", "PR") or self.summation_method not in _HEIGHTS:
            raise ValueError(f"curve must be ROC or PR, and summation_method in {list(_HEIGHTS)}")
        inner = (
            binary.inner_thresholds(num_thresholds) if thresholds is None else sorted(thresholds)
        )
        self._start([-K.epsilon(), *inner, 1 + K.epsilon()], name, dtype)
        self.num_thresholds = len(self.thresholds)

    def result(self) -> Tensor:
        if (self.curve, self.summation_method) == ("PR", "interpolation"):
            return binary.interpolated_pr_area(
                *(self._total(x).value() for x in (_TP, _FN, _TN, _FP))
            )
        recall = self._share(_TP, _FN)
        x, y = (
            (self._share(_FP, _TN), recall)
            if self.curve == "ROC"
            else (recall, self._share(_TP, _FP))
        )
        return K.sum((x[:-1] - x[1:]) * _HEIGHTS[self.summation_method](y[:-1], y[1:]))

    def get_config(self) -> Config:
        return super().get_config() | {"thresholds": self.thresholds[1:-1]}


class MeanIoU(Metric):
    """The intersection over the union of labels and predictions, as a mean over the classes."""

    def __init__(self, num_classes: int, name: str | None = None, dtype: DType = None) -> None:
        super().__init__(name, dtype)
        self.num_classes = num_classes
        self.total_cm = self.add_weight(
            "total_confusion_matrix", [num_classes] * 2, dtype="float64"
        )

    def update_state(
        self, y_true: TensorLike, y_pred: TensorLike, sample_weight: TensorLike | None = None
    ) -> Operation:
        guess = m.cast(y_pred, "float64")
        weights = arrays.ones_like(guess) * (
            1 if sample_weight is None else lined_up(sample_weight, guess)
        )
        flat = K.flatten(y_true), K.flatten(guess)
        counts = confusion_matrix(*flat, self.num_classes, "float64", weights=K.flatten(weights))
        return self.total_cm.assign_add(counts).op

    def result(self) -> Tensor:
        counts = m.cast(self.total_cm, self.dtype)
        unions = K.sum(counts, 0) + K.sum(counts, 1) - diag_part(counts)
        present = K.sum(m.cast(unions > 0, self.dtype))
        return m.div_no_nan(K.sum(m.div_no_nan(diag_part(counts), unions)), present)
