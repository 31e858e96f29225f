"""keras.losses: functions that give a loss for each example, and objects that reduce those."""

from __future__ import annotations

import math
from collections.abc import Callable

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.keras import backend as K
from graphflow._src.keras import objects
from graphflow._src.keras.settings import settings
from graphflow._src.nn.activations import softplus
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.indexing import where_v2


def _pair(y_true: TensorLike, y_pred: TensorLike) -> tuple[Tensor, Tensor]:
    guess = convert_to_tensor(y_pred)
    return m.cast(y_true, guess.dtype), guess


def mean_squared_error(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """The mean of the squared errors along the last axis."""
    return K.mean(m.squared_difference(*_pair(y_true, y_pred)), -1)


def mean_absolute_error(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """The mean of the absolute errors along the last axis."""
    truth, guess = _pair(y_true, y_pred)
    return K.mean(abs(guess - truth), -1)


def mean_absolute_percentage_error(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """The mean of the absolute errors, each as a percentage of the true value."""
    truth, guess = _pair(y_true, y_pred)
    return 100 * K.mean(abs((truth - guess) / K.clip(abs(truth), K.epsilon(), None)), -1)


def mean_squared_logarithmic_error(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """The mean squared error of `log(1 + y)`."""
    truth, guess = (m.log(K.clip(y, K.epsilon(), None) + 1) for y in _pair(y_true, y_pred))
    return mean_squared_error(truth, guess)


def _shortfall(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    truth, guess = _pair(y_true, y_pred)
    binary = K.all(m.equal(truth, 0) | m.equal(truth, 1))
    return m.maximum(1 - where_v2(binary, 2 * truth - 1, truth) * guess, 0)


def hinge(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """The mean of `max(1 - y_true * y_pred, 0)`. Labels of 0 and 1 stand for -1 and 1."""
    return K.mean(_shortfall(y_true, y_pred), -1)


def squared_hinge(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """The mean of the squares of what `hinge` averages."""
    return K.mean(m.square(_shortfall(y_true, y_pred)), -1)


def categorical_hinge(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """How far the true class's score is from leading the others by 1."""
    truth, guess = _pair(y_true, y_pred)
    return m.maximum(0.0, K.max((1 - truth) * guess, -1) - K.sum(truth * guess, -1) + 1)


def huber_loss(y_true: TensorLike, y_pred: TensorLike, delta: float = 1.0) -> Tensor:
    """For each element, half the squared error up to `delta`, and a straight line beyond."""
    truth, guess = _pair(y_true, y_pred)
    error = abs(guess - truth)
    near = m.minimum(error, delta)
    return 0.5 * near * near + delta * (error - near)


def logcosh(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """The mean of `log(cosh(error))`."""
    truth, guess = _pair(y_true, y_pred)
    return K.mean(guess - truth + softplus(2 * (truth - guess)) - math.log(2), -1)


def _smoothed(truth: Tensor, share: TensorLike, classes: TensorLike) -> Tensor:
    if isinstance(share, (int, float)) and not share:
        return truth
    share = m.cast(share, truth.dtype)
    return truth * (1 - share) + share / m.cast(classes, truth.dtype)


def binary_crossentropy(
    y_true: TensorLike, y_pred: TensorLike, from_logits: bool = False, label_smoothing: float = 0
) -> Tensor:
    """The mean cross-entropy of the yes-or-no answers along the last axis."""
    truth, guess = _pair(y_true, y_pred)
    return K.mean(
        K.binary_crossentropy(_smoothed(truth, label_smoothing, 2), guess, from_logits), -1
    )


def categorical_crossentropy(
    y_true: TensorLike, y_pred: TensorLike, from_logits: bool = False, label_smoothing: float = 0
) -> Tensor:
    """The cross-entropy of the distributions along the last axis."""
    truth, guess = _pair(y_true, y_pred)
    truth = _smoothed(truth, label_smoothing, arrays.shape(truth)[-1])
    return K.categorical_crossentropy(truth, guess, from_logits)


def sparse_categorical_crossentropy(
    y_true: TensorLike, y_pred: TensorLike, from_logits: bool = False, axis: int = -1
) -> Tensor:
    """The cross-entropy of the distributions along `axis`, given the number of each one's class."""
    return K.sparse_categorical_crossentropy(y_true, y_pred, from_logits, axis)


def kullback_leibler_divergence(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """The sum of `y_true * log(y_true / y_pred)`."""
    truth, guess = (K.clip(y, K.epsilon(), 1) for y in _pair(y_true, y_pred))
    return K.sum(truth * m.log(truth / guess), -1)


def poisson(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """The mean of `y_pred - y_true * log(y_pred)`."""
    truth, guess = _pair(y_true, y_pred)
    return K.mean(guess - truth * m.log(guess + K.epsilon()), -1)


def cosine_similarity(y_true: TensorLike, y_pred: TensorLike, axis: int = -1) -> Tensor:
    """The cosine of the angle between the vectors along `axis`, which Keras 2.2 negates."""
    truth, guess = _pair(y_true, y_pred)
    cosines = K.sum(K.l2_normalize(truth, axis) * K.l2_normalize(guess, axis), axis)
    return -cosines if settings.standalone else cosines


mse = MSE = mean_squared_error
mae = MAE = mean_absolute_error
mape = MAPE = mean_absolute_percentage_error
msle = MSLE = mean_squared_logarithmic_error
kld = KLD = kullback_leibler_divergence
cosine = cosine_proximity = cosine_similarity


def lined_up(weights: TensorLike, values: Tensor) -> Tensor:
    """Weights that cover the leading axes of `values`, with axes of size 1 for the others."""
    w = m.cast(weights, values.dtype)
    if not w.shape.rank or not values.shape.rank:
        return w
    missing = values.shape.rank - w.shape.rank
    return K.squeeze(w, -1) if missing == -1 else w[(..., *[None] * missing)] if missing else w


class Reduction:
    """How a Loss makes one number of the examples' losses. AUTO is SUM_OVER_BATCH_SIZE."""

    AUTO, NONE, SUM, SUM_OVER_BATCH_SIZE = "auto", "none", "sum", "sum_over_batch_size"


_REDUCTIONS: dict[str, Callable[[Tensor], Tensor]] = {
    Reduction.AUTO: K.mean,
    Reduction.NONE: arrays.identity,
    Reduction.SUM: K.sum,
    Reduction.SUM_OVER_BATCH_SIZE: K.mean,
}


class Loss(objects.Configured):
    """Weights and reduces what `call(y_true, y_pred)` gives for each example."""

    def __init__(self, reduction: str = Reduction.AUTO, name: str | None = None) -> None:
        if reduction not in _REDUCTIONS:
            raise ValueError(f"reduction must be one of {list(_REDUCTIONS)}, not {reduction!r}")
        self.reduction, self.name = reduction, name

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        """The loss of each example."""
        raise NotImplementedError(f"{type(self).__name__} must define call")

    def __call__(
        self, y_true: TensorLike, y_pred: TensorLike, sample_weight: TensorLike | None = None
    ) -> Tensor:
        with name_scope(self.name or type(self).__name__.lstrip("_"), values=[y_pred]):
            losses = convert_to_tensor(self.call(*map(convert_to_tensor, (y_true, y_pred))))
            if sample_weight is not None:
                losses *= lined_up(sample_weight, losses)
            return _REDUCTIONS[self.reduction](losses)


class LossFunctionWrapper(Loss):
    """The Loss for a function of `y_true` and `y_pred`."""

    def __init__(
        self, fn: Callable[..., Tensor], reduction: str = Reduction.AUTO, name: str | None = None,
        **kwargs: object,
    ) -> None:  # fmt: skip
        super().__init__(reduction, name)
        self.fn, self._options = fn, kwargs

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return self.fn(y_true, y_pred, **self._options)

    def get_config(self) -> objects.Config:
        return {"reduction": self.reduction, "name": self.name} | self._options


class MeanSquaredError(LossFunctionWrapper):
    """`mean_squared_error` as a Loss."""

    def __init__(self, reduction: str = "auto", name: str = "mean_squared_error") -> None:
        super().__init__(mean_squared_error, reduction, name)


class MeanAbsoluteError(LossFunctionWrapper):
    """`mean_absolute_error` as a Loss."""

    def __init__(self, reduction: str = "auto", name: str = "mean_absolute_error") -> None:
        super().__init__(mean_absolute_error, reduction, name)


class MeanAbsolutePercentageError(LossFunctionWrapper):
    """`mean_absolute_percentage_error` as a Loss."""

    def __init__(
        self, reduction: str = "auto", name: str = "mean_absolute_percentage_error"
    ) -> None:
        super().__init__(mean_absolute_percentage_error, reduction, name)


class MeanSquaredLogarithmicError(LossFunctionWrapper):
    """`mean_squared_logarithmic_error` as a Loss."""

    def __init__(
        self, reduction: str = "auto", name: str = "mean_squared_logarithmic_error"
    ) -> None:
        super().__init__(mean_squared_logarithmic_error, reduction, name)


class Hinge(LossFunctionWrapper):
    """`hinge` as a Loss."""

    def __init__(self, reduction: str = "auto", name: str = "hinge") -> None:
        super().__init__(hinge, reduction, name)


class SquaredHinge(LossFunctionWrapper):
    """`squared_hinge` as a Loss."""

    def __init__(self, reduction: str = "auto", name: str = "squared_hinge") -> None:
        super().__init__(squared_hinge, reduction, name)


class CategoricalHinge(LossFunctionWrapper):
    """`categorical_hinge` as a Loss."""

    def __init__(self, reduction: str = "auto", name: str = "categorical_hinge") -> None:
        super().__init__(categorical_hinge, reduction, name)


class LogCosh(LossFunctionWrapper):
    """`logcosh` as a Loss."""

    def __init__(self, reduction: str = "auto", name: str = "logcosh") -> None:
        super().__init__(logcosh, reduction, name)


class KLDivergence(LossFunctionWrapper):
    """`kullback_leibler_divergence` as a Loss."""

    def __init__(self, reduction: str = "auto", name: str = "kullback_leibler_divergence") -> None:
        super().__init__(kullback_leibler_divergence, reduction, name)


class Poisson(LossFunctionWrapper):
    """`poisson` as a Loss."""

    def __init__(self, reduction: str = "auto", name: str = "poisson") -> None:
        super().__init__(poisson, reduction, name)


class Huber(LossFunctionWrapper):
    """`huber_loss` as a Loss."""

    def __init__(
        self, delta: float = 1.0, reduction: str = "auto", name: str = "huber_loss"
    ) -> None:
        super().__init__(huber_loss, reduction, name, delta=delta)


class CosineSimilarity(LossFunctionWrapper):
    """`cosine_similarity` as a Loss."""

    def __init__(
        self, axis: int = -1, reduction: str = "auto", name: str = "cosine_similarity"
    ) -> None:
        super().__init__(cosine_similarity, reduction, name, axis=axis)


class BinaryCrossentropy(LossFunctionWrapper):
    """`binary_crossentropy` as a Loss."""

    def __init__(
        self,
        from_logits: bool = False,
        label_smoothing: float = 0,
        reduction: str = "auto",
        name: str = "binary_crossentropy",
    ) -> None:
        super().__init__(
            binary_crossentropy,
            reduction,
            name,
            from_logits=from_logits,
            label_smoothing=label_smoothing,
        )


class CategoricalCrossentropy(LossFunctionWrapper):
    """`categorical_crossentropy` as a Loss."""

    def __init__(
        self,
        from_logits: bool = False,
        label_smoothing: float = 0,
        reduction: str = "auto",
        name: str = "categorical_crossentropy",
    ) -> None:
        super().__init__(
            categorical_crossentropy,
            reduction,
            name,
            from_logits=from_logits,
            label_smoothing=label_smoothing,
        )


class SparseCategoricalCrossentropy(LossFunctionWrapper):
    """`sparse_categorical_crossentropy` as a Loss."""

    def __init__(
        self,
        from_logits: bool = False,
        reduction: str = "auto",
        name: str = "sparse_categorical_crossentropy",
    ) -> None:
        super().__init__(sparse_categorical_crossentropy, reduction, name, from_logits=from_logits)


def serialize(loss: objects.Identifier) -> objects.Serialized:
    """A function's name, or a Loss's class and config."""
    return objects.serialize_keras_object(loss)


def deserialize(
    name: objects.Identifier, custom_objects: objects.CustomObjects = None
) -> Callable[..., Tensor] | None:
    """The loss of this name or config."""
    known = objects.defined_in(globals())
    found: Loss | None = objects.deserialize_keras_object(
        name, known, custom_objects, "loss function"
    )
    return found


def get(identifier: objects.Identifier) -> Callable[..., Tensor] | None:
    """The loss that an argument stands for."""
    return deserialize(identifier)
