"""Keras' models as scikit-learn's estimators."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from graphflow._src.keras import losses
from graphflow._src.keras.callbacks.base import History
from graphflow._src.keras.engine.arguments import parameters_of
from graphflow._src.keras.models import Model
from graphflow._src.keras.objects import Config
from graphflow._src.keras.typing import Arrays
from graphflow._src.keras.utils import to_categorical
from graphflow_format.ir.dtypes import Array

if TYPE_CHECKING:
    from sklearn.utils import Tags


class _Wrapper:
    """`sk_params` are for `build_fn`, which gives a compiled model, and for its methods."""

    _estimator_type: ClassVar[str]

    def __init__(self, build_fn: Callable[..., Model] | None = None, **sk_params: object) -> None:
        self.build_fn = build_fn
        self.sk_params: Config = {}
        self.set_params(**sk_params)

    def _builder(self) -> Callable[..., Model]:
        if not callable(builder := self.build_fn or self):
            raise ValueError("Give a build_fn, or define __call__ in a subclass")
        return builder

    def get_params(self, **params: object) -> Config:
        return copy.copy(self.sk_params) | {"build_fn": self.build_fn}

    def set_params(self, **params: object) -> Self:
        takers = self._builder(), Model.fit, Model.predict, Model.evaluate
        if unknown := params.keys() - {name for f in takers for name in parameters_of(f)}:
            raise ValueError(f"{', '.join(sorted(unknown))} is not a legal parameter")
        self.sk_params |= params
        return self

    def filter_sk_params(self, fn: Callable[..., object], override: Config | None = None) -> Config:
        """Those of `sk_params` that a function takes."""
        return {k: x for k, x in self.sk_params.items() if k in parameters_of(fn)} | (
            override or {}
        )

    def _targets(self, y: ArrayLike) -> ArrayLike:
        return y

    def fit(self, x: Arrays, y: ArrayLike, **kwargs: object) -> History:
        """Build a new model and train it. Gives its History."""
        self.model = self._builder()(**self.filter_sk_params(self._builder()))
        return self.model.fit(x, self._targets(y), **self.filter_sk_params(Model.fit, kwargs))

    def _outputs(self, x: Arrays, kwargs: Config) -> Array:
        return np.asarray(self.model.predict(x, **self.filter_sk_params(Model.predict, kwargs)))

    def _scores(self, x: Arrays, y: ArrayLike, kwargs: Config) -> dict[str, float]:
        results = self.model.evaluate(
            x, self._targets(y), **self.filter_sk_params(Model.evaluate, kwargs)
        )
        return dict(zip(self.model.metrics_names, np.array(results, ndmin=1), strict=True))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model")

    def __sklearn_tags__(self) -> Tags:
        from sklearn.utils import Tags, TargetTags

        return Tags(self._estimator_type, TargetTags(required=True))


class KerasClassifier(_Wrapper):
    """A classifier for scikit-learn, from a function that gives a compiled model."""

    _estimator_type = "classifier"

    def _targets(self, y: ArrayLike) -> ArrayLike:
        if np.ndim(y) == 2 and np.shape(y)[1] > 1:
            return y
        numbers = np.searchsorted(self.classes_, np.asarray(y))
        loss = getattr(self.model.loss_functions[0], "fn", None)
        one_hot = loss is losses.categorical_crossentropy
        return to_categorical(numbers, len(self.classes_)) if one_hot else numbers

    def fit(self, x: Arrays, y: ArrayLike, **kwargs: object) -> History:
        one_hot = np.ndim(y) == 2 and np.shape(y)[1] > 1
        self.classes_: Array = np.arange(np.shape(y)[1]) if one_hot else np.unique(y)
        self.n_classes_ = len(self.classes_)
        return super().fit(x, y, **kwargs)

    def predict_proba(self, x: Arrays, **kwargs: object) -> Array:
        """The chance of each class."""
        chances = self._outputs(x, kwargs)
        return np.hstack([1 - chances, chances]) if chances.shape[1] == 1 else chances

    def predict(self, x: Arrays, **kwargs: object) -> Array:
        """The likeliest class of each example."""
        return np.asarray(self.classes_[self.predict_proba(x, **kwargs).argmax(-1)])

    def score(self, x: Arrays, y: ArrayLike, **kwargs: object) -> float:
        """The accuracy, which the model must have as a metric."""
        scores = self._scores(x, y, kwargs)
        if (accuracy := scores.get("acc", scores.get("accuracy"))) is None:
            raise ValueError("To be scored, the model must be compiled with metrics=['accuracy']")
        return accuracy


class KerasRegressor(_Wrapper):
    """A regressor for scikit-learn, from a function that gives a compiled model."""

    _estimator_type = "regressor"

    def predict(self, x: Arrays, **kwargs: object) -> Array:
        return np.squeeze(self._outputs(x, kwargs))

    def score(self, x: Arrays, y: ArrayLike, **kwargs: object) -> float:
        """Minus the loss, since a higher score is better."""
        return -self._scores(x, y, kwargs)["loss"]
