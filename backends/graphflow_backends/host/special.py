"""The regularized incomplete gamma and beta functions, by series and continued fractions."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from graphflow_backends.host.table import binder, result_types
from graphflow_backends.reference.special import lgamma, polygamma
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import Node

_PRECISION = 1e-15
# Terms are needed in proportion to the root of the parameters. This many serve up to 1e8.
_MOST_TERMS = 100_000
# A function of a + step * i has step times its derivative as its imaginary part, with no rounding.
_COMPLEX_STEP = 1e-30


def _continued_fraction(first: Array, term: Callable[[int], tuple[Any, Any]]) -> Any:
    """1 / (first + a1 / (b1 + a2 / ...)), where `term(n)` gives an and bn (Lentz's method)."""
    d = value = 1 / first
    c, pending = np.inf, np.ones(first.shape, bool)
    for a, b in map(term, range(1, _MOST_TERMS)):
        c, d = b + a / c, 1 / (b + a * d)
        value = np.where(pending, value * c * d, value)
        # The imaginary part goes on changing where a whole number ends the real fraction.
        change = c * d - 1
        pending &= np.maximum(abs(change.real), abs(change.imag) / _COMPLEX_STEP) > _PRECISION
        if not pending.any():
            break
    return value


def _gamma_series(a: Array, x: Array) -> Any:
    total = term = 1 / a
    for n in range(1, _MOST_TERMS):
        term = term * x / (a + n)
        total = total + term
        if not (abs(term) > _PRECISION * abs(total)).any():
            break
    return total


def _gamma_fraction(a: Array, x: Array) -> Any:
    return _continued_fraction(x + 1 - a, lambda n: (n * (a - n), x + 2 * n + 1 - a))


def _gamma_tail(a: Array, x: Array) -> tuple[Array, Array]:
    """Where the lower tail is the one that converges, and that tail or else the upper."""
    lower, sums = x < a.real + 1, np.empty_like(a)
    for where, method in ((lower, _gamma_series), (~lower, _gamma_fraction)):
        sums[where] = method(a[where], x[where])
    scale = np.exp(a.real * np.log(x) - x - lgamma(a.real))
    return lower, np.where(x == np.inf, 0, scale * sums) + np.where(a.real > 0, 0, np.nan)


def _igamma(a: Array, x: Array, upper: bool = False) -> Array:
    lower, tail = _gamma_tail(a, x)
    return np.where(lower == upper, 1 - tail, tail)


def _igamma_grad_a(a: Array, x: Array) -> Array:
    lower, tail = _gamma_tail(a + _COMPLEX_STEP * 1j, x)
    slope = tail.real * (np.log(x) - polygamma(a, 0)) + tail.imag / _COMPLEX_STEP
    return np.where(tail == 0, 0, np.where(lower, slope, -slope))


def _betainc(a: Array, b: Array, x: Array) -> Array:
    swapped = x > (a + 1) / (a + b + 2)
    a, b, x = np.where(swapped, [b, a, 1 - x], [a, b, x])

    def term(n: int) -> tuple[Any, Any]:
        half = (n + 1) // 2
        top = half * (b - half) if n % 2 else -(a + half) * (a + b + half)
        return top * x / ((a + n) * (a + n + 1)), 1

    scale = np.exp(a * np.log(x) + b * np.log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b))
    # The first level of the fraction is 1 / (1 + odd / rest).
    rest = _continued_fraction(np.ones_like(x), term)
    tail = scale / a / (1 - (a + b) * x / (a + 1) * rest)
    return np.where((a > 0) & (b > 0), np.where(swapped, 1 - tail, tail), np.nan)


def _run(function: Callable[..., Array], node: Node, *inputs: Array) -> list[Array]:
    result: Any = result_types(node, *inputs)[0]
    flat = (np.broadcast_to(x, result.shape).ravel().astype(np.float64) for x in inputs)
    with np.errstate(all="ignore"):
        return [function(*flat).astype(result.dtype.numpy).reshape(result.shape)]


_FUNCTIONS: dict[str, Callable[..., Array]] = {
    "Igamma": _igamma,
    "Igammac": functools.partial(_igamma, upper=True),
    "IgammaGradA": _igamma_grad_a,
    "Betainc": _betainc,
}
for _op in _FUNCTIONS:
    binder(_op)(lambda node, context: functools.partial(_run, _FUNCTIONS[node.op], node))
