"""Gradients of special functions and gamma draws, and of ops whose records hold derivatives."""

from __future__ import annotations

from collections.abc import Callable

from graphflow._src.autodiff.table import by_input, no_gradient, sum_to
from graphflow._src.core.build import apply
from graphflow._src.core.tensor import Tensor
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.arrays import zeros_like
from graphflow._src.ops.special import gamma_density, log_beta
from graphflow_format.ir.dtypes import float64
from graphflow_format.ops.elementwise_op import ELEMENTWISE_OPS

no_gradient("RandomPoissonV2")


def _chain_rule(position: int, derivative: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """A zero gradient stays zero where the derivative is not finite."""
    return lambda g, z, *inputs: sum_to(
        m.multiply_no_nan(derivative(apply, *inputs), g), inputs[position]
    )


for _name, _op in ELEMENTWISE_OPS.items():
    if _op.derivatives:
        by_input(_name, *(x and _chain_rule(i, x) for i, x in enumerate(_op.derivatives)))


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
    x = m.maximum(x, draws.dtype.finfo.tiny)
    return sum_to(g * m.cast(-apply("IgammaGradA", a, x) / gamma_density(a, x), g.dtype), alpha)


by_input("NextAfter", lambda g, z, x, y: sum_to(g, x), lambda g, z, x, y: zeros_like(y))
by_input("RandomGamma", None, _gamma_draws)
_incomplete_gamma("Igamma", 1)
_incomplete_gamma("Igammac", -1)
by_input("Betainc", None, None, _beta)  # as in TensorFlow, for x alone
