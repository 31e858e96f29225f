"""Gradients of gamma draws and of the incomplete gamma and beta functions."""

from __future__ import annotations

import numpy as np

from graphflow._src.autodiff.table import by_input, no_gradient, sum_to
from graphflow._src.core.build import apply
from graphflow._src.core.tensor import Tensor
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.special import gamma_density, log_beta
from graphflow_format.ir.dtypes import float64

no_gradient("RandomPoissonV2")


def _incomplete_gamma(op_type: str, sign: int) -> None:
    by_input(
        op_type,
        lambda g, z, a, x: sum_to(sign * g * apply("IgammaGradA", a, x), a),
        lambda g, z, a, x: sum_to(sign * g * gamma_density(a, x), x),
    )


def _beta(g: Tensor, z: Tensor, a: Tensor, b: Tensor, x: Tensor) -> Tensor:
    return sum_to(g * m.exp(m.xlogy(a - 1, x) + m.xlogy(b - 1, 1 - x) - log_beta(a, b)), x)


def _gamma_draws(g: Tensor, draws: Tensor, shape: Tensor, alpha: Tensor) -> Tensor:
    """Each draw keeps its quantile as `alpha` moves."""
    a, x = m.cast(alpha, float64), m.cast(draws, float64)
    x = m.maximum(x, np.finfo(draws.dtype.numpy).tiny)
    return sum_to(g * m.cast(-apply("IgammaGradA", a, x) / gamma_density(a, x), g.dtype), alpha)


by_input("RandomGamma", None, _gamma_draws)
_incomplete_gamma("Igamma", 1)
_incomplete_gamma("Igammac", -1)
by_input("Betainc", None, None, _beta)  # as in TensorFlow, for x alone
