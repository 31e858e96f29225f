"""Repairs of SciPy and scikit-learn."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from graphtool.launch.repairs.tools import (
    by_position,
    fall_back,
    renaming,
    repair_functions,
    repair_methods,
    restore,
)

Function = Callable[..., object]

_SCORES = (
    "accuracy_score average_precision_score classification_report confusion_matrix f1_score"
    " log_loss precision_recall_fscore_support precision_score recall_score roc_auc_score roc_curve"
)


def numpy_names(scipy: ModuleType) -> None:
    """`scipy.zeros`, `scipy.random` and the rest were numpy's."""
    fall_back(scipy, functools.partial(getattr, np))


def sparse_matrices(sparse: ModuleType) -> None:
    restore(
        sparse.spmatrix,
        A=property(lambda matrix: matrix.toarray()),
        H=property(lambda matrix: matrix.conjugate().T),
    )


def mode(stats: ModuleType) -> None:
    """Its results kept the axis."""
    repair_functions(stats, "mode", lambda f, *args, **kw: f(*args, **{"keepdims": True} | kw))


def _mean_squared_error(
    error: Function, /, *args: object, squared: bool = True, **options: object
) -> object:
    from sklearn.metrics import root_mean_squared_error

    return by_position(error if squared else root_mean_squared_error, *args, **options)


def metrics(module: ModuleType) -> None:
    repair_functions(module, _SCORES, by_position)
    repair_functions(module, "mean_squared_error", _mean_squared_error)


def _folds(
    start: Function,
    folds: object,
    n_splits: int = 5,
    shuffle: bool = False,
    random_state: object = None,
) -> None:
    """A seed without `shuffle` was allowed, and had nothing to seed."""
    start(folds, n_splits, shuffle=shuffle, random_state=random_state if shuffle else None)


def folds(module: ModuleType) -> None:
    for kind in (module.KFold, module.StratifiedKFold):
        repair_methods(kind, "__init__", _folds)
    for kind in (module.ShuffleSplit, module.StratifiedShuffleSplit):
        repair_methods(kind, "__init__", by_position)


def preprocessing(module: ModuleType) -> None:
    repair_methods(module.OneHotEncoder, "__init__", renaming(sparse="sparse_output"))
    repair_functions(module, "label_binarize normalize scale", by_position)


def _class_weights(
    compute: Function, class_weight: object, classes: ArrayLike, y: object
) -> object:
    return compute(class_weight, classes=np.asarray(classes), y=y)


def class_weights(module: ModuleType) -> None:
    repair_functions(module, "compute_class_weight", _class_weights)


def _k_means(
    start: Function, /, *args: object, n_jobs: object = None, precompute_distances: object = None,
    **options: object,
) -> None:  # fmt: skip
    """Those two chose only how the work was done."""
    start(*args, **options)


def clusters(module: ModuleType) -> None:
    repair_methods(module.KMeans, "__init__", _k_means)


def embeddings(manifold: ModuleType) -> None:
    repair_methods(manifold.TSNE, "__init__", renaming(n_iter="max_iter"))


def feature_names(text: ModuleType) -> None:
    restore(text.CountVectorizer, get_feature_names=lambda x: x.get_feature_names_out().tolist())
