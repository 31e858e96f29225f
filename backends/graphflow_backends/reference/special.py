"""The special functions that numpy lacks, from scipy and in float64."""

from __future__ import annotations

import numpy as np

from graphflow_format.ir.dtypes import Array


def _from_scipy(name: str, x: Array, *leading: int) -> Array:
    import scipy.special

    return np.asarray(getattr(scipy.special, name)(*leading, np.asarray(x, np.float64)), x.dtype)


def erf(x: Array) -> Array:
    return _from_scipy("erf", x)


def erfc(x: Array) -> Array:
    return _from_scipy("erfc", x)


def lgamma(x: Array) -> Array:
    """scipy passes minus infinity on, where TensorFlow gives infinity."""
    return _from_scipy("gammaln", np.where(x == -np.inf, -x, x))


def polygamma(x: Array, order: int) -> Array:
    return _from_scipy("polygamma", x, order) if order else _from_scipy("digamma", x)
