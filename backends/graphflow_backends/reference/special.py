"""The special functions that numpy lacks, computed in float64."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from graphflow_format.ir.dtypes import Array

# B2, B4, ... B16
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)


def _elementwise(function: Callable[[float], float]) -> Callable[[Array], Array]:
    def kernel(x: Array) -> Array:
        values = np.fromiter(map(function, np.ravel(x).tolist()), np.float64, x.size)
        return values.reshape(x.shape).astype(x.dtype)

    return kernel


def _lgamma(x: float) -> float:
    try:
        return math.lgamma(x)
    except (ValueError, OverflowError):
        return math.inf


erf, erfc, lgamma = map(_elementwise, (math.erf, math.erfc, _lgamma))


def _positive_polygamma(x: Array, order: int) -> Array:
    """The asymptotic series, after the recurrence has moved `x` to where the series is exact."""
    shift = 12 + order
    far = x + shift
    total = sum(math.gamma(order + 1) / (x + step) ** (order + 1) for step in range(shift))
    total += math.gamma(order + 1) / (2 * far ** (order + 1))
    total += math.gamma(order) / far**order if order else -np.log(far)
    for k, bernoulli in enumerate(_BERNOULLI, 1):
        total += (
            bernoulli * math.gamma(2 * k + order) / math.gamma(2 * k + 1) / far ** (2 * k + order)
        )
    return np.asarray(total if order % 2 else -total)


def polygamma(x: Array, order: int) -> Array:
    wide = np.asarray(x, np.float64)
    reflected = wide <= 0
    value = _positive_polygamma(np.where(reflected, 1 - wide, wide), order)
    # The reflection formula needs a derivative of cot, which is a polynomial in cot.
    derivative = cot = np.polynomial.Polynomial([0, 1])
    for _ in range(order):
        derivative = derivative.deriv() * -(1 + cot**2)
    mirrored = (-1) ** order * value - np.pi ** (order + 1) * derivative(1 / np.tan(np.pi * wide))
    at_poles = np.where(wide == np.floor(wide), np.inf if order % 2 else np.nan, mirrored)
    return np.where(reflected, at_poles, value).astype(x.dtype)
