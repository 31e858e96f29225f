"""Gradients of the incomplete gamma and beta functions. As in TensorFlow, Betainc has one for x."""

from __future__ import annotations

from graphflow.autodiff.table import by_input, no_gradient, sum_to
from graphflow.framework.build import apply
from graphflow.framework.tensor import Tensor
from graphflow.ops import elementwise as m
from graphflow.ops.special import gamma_density, log_beta

no_gradient("RandomGamma RandomPoissonV2")


def _incomplete_gamma(op_type: str, sign: int) -> None:
    by_input(
        op_type,
        lambda g, z, a, x: sum_to(sign * g * apply("IgammaGradA", a, x), a),
        lambda g, z, a, x: sum_to(sign * g * gamma_density(a, x), x),
    )


def _beta(g: Tensor, z: Tensor, a: Tensor, b: Tensor, x: Tensor) -> Tensor:
    return sum_to(g * m.exp(m.xlogy(a - 1, x) + m.xlogy(b - 1, 1 - x) - log_beta(a, b)), x)


_incomplete_gamma("Igamma", 1)
_incomplete_gamma("Igammac", -1)
by_input("Betainc", None, None, _beta)
