"""`sklearn.cross_validation` and the other parts that scikit-learn had until 0.20 or 0.22."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn import model_selection
from sklearn.impute import SimpleImputer

from graphflow_format.ir.dtypes import Array

Splits = list[tuple[Array, Array]]  # the rows to train on and to test on, for each fold
Seed = int | np.random.RandomState | None

cross_val_predict = model_selection.cross_val_predict
cross_val_score = model_selection.cross_val_score
train_test_split = model_selection.train_test_split


def KFold(n: int, n_folds: int = 3, shuffle: bool = False, random_state: Seed = None) -> Splits:
    return list(model_selection.KFold(n_folds, shuffle, random_state).split(np.zeros(n)))


def StratifiedKFold(
    y: ArrayLike, n_folds: int = 3, shuffle: bool = False, random_state: Seed = None
) -> Splits:
    return list(model_selection.StratifiedKFold(n_folds, shuffle, random_state).split(y, y))


def ShuffleSplit(n: int, n_iter: int = 10, *args: object, **options: object) -> Splits:
    return list(model_selection.ShuffleSplit(n_iter, *args, **options).split(np.zeros(n)))


def StratifiedShuffleSplit(
    y: ArrayLike, n_iter: int = 10, *args: object, **options: object
) -> Splits:
    return list(model_selection.StratifiedShuffleSplit(n_iter, *args, **options).split(y, y))


def Imputer(
    missing_values: float | str = "NaN", strategy: str = "mean", axis: int = 0, copy: bool = True
) -> SimpleImputer:
    if axis:
        raise ValueError("Imputer fills columns only. Transpose the data, and pass axis=0.")
    return SimpleImputer(missing_values=float(missing_values), strategy=strategy, copy=copy)


def linear_assignment(X: ArrayLike) -> Array:
    """The row and the column of each pair in the cheapest matching."""
    return np.column_stack(linear_sum_assignment(X))
