"""Special functions, which scipy computes, and samplers that reject: all run on the host."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import FLOATS, INDICES, Array, DType, float32, float64
from graphflow_format.ir.shapes import Shape, TensorType
from graphflow_format.ops.elementwise_op import ElementwiseOp, broadcast_rule
from graphflow_format.ops.random import SEEDS
from graphflow_format.ops.schema import Effect, Kind, Schema, require_dtype, same, static

_WIDE_FLOATS = frozenset({float32, float64})


# At the edge of a domain scipy gives the limit, where TensorFlow mostly gives NaN.
def _igamma(a: Array, x: Array) -> Array:
    from scipy.special import gammainc

    return np.select([x == 0, a > 0], [0, gammainc(a, x)], np.nan)


def _igammac(a: Array, x: Array) -> Array:
    from scipy.special import gammaincc

    return np.where(a > 0, gammaincc(a, x), np.nan)


def _betainc(a: Array, b: Array, x: Array) -> Array:
    from scipy.special import betainc

    return np.where((a > 0) & (b > 0) & np.isfinite(a + b), betainc(a, b, x), np.nan)


def _zeta(x: Array, q: Array) -> Array:
    from scipy.special import zeta

    return np.where((x > 1) & (q == np.inf), np.nan, zeta(x, q))


ElementwiseOp(
    name="Zeta",
    inputs=["x", "q"],
    dtypes=_WIDE_FLOATS,
    kernel=_zeta,
    derivatives=[None, lambda apply, x, q: -x * apply("Zeta", x + 1, q)],
    examples={(2, 1): math.pi**2 / 6, (2, 0.5): math.pi**2 / 2, (4, 2): math.pi**4 / 90 - 1},
    since=2,
)
ElementwiseOp(
    name="Igamma",
    inputs=["a", "x"],
    dtypes=_WIDE_FLOATS,
    kernel=_igamma,
    examples={(2, x): 1 - (1 + x) * math.exp(-x) for x in (0.1, 2.5, 3.5, 9)},
)
ElementwiseOp(
    name="Igammac",
    inputs=["a", "x"],
    dtypes=_WIDE_FLOATS,
    kernel=_igammac,
    examples={(2, x): (1 + x) * math.exp(-x) for x in (0.1, 2.5, 3.5, 9)},
)
ElementwiseOp(
    name="Betainc",
    inputs=["a", "b", "x"],
    dtypes=_WIDE_FLOATS,
    kernel=_betainc,
    examples={(0.5, 0.5, x): math.asin(math.sqrt(x)) * 2 / math.pi for x in (0.1, 0.4, 0.9)},
)
# It has no ElementwiseOp, whose kernel would take its step in float64.
Schema(
    "NextAfter",
    dict.fromkeys(["x1", "x2"], same(_WIDE_FLOATS)),
    broadcast_rule,
    effects=Effect.HOST,
    since=2,
)
# The derivative of Igamma by `a`.
Schema("IgammaGradA", dict.fromkeys("ax", same(_WIDE_FLOATS)), broadcast_rule, effects=Effect.HOST)


def _draws(shape: Shape, parameter: TensorType, dtype: DType, **seeds: int) -> TensorType:
    whole = shapes.checked(shapes.join(shape, parameter.shape))
    return TensorType(require_dtype(dtype, FLOATS | INDICES), whole)


for _name, _parameter in {"RandomGamma": "alpha", "RandomPoissonV2": "rate"}.items():
    Schema(
        _name,
        {"shape": static(1), _parameter: same(FLOATS | INDICES)},
        _draws,
        attrs=SEEDS | {"dtype": Kind.DTYPE},
        effects=Effect.RANDOM | Effect.HOST,
    )


def _scaled_bessel(name: str, x: Array) -> Array:
    import scipy.special

    return np.asarray(getattr(scipy.special, name)(x))


def _bessel_1_slope(apply: Any, x: Any) -> Any:
    """It is 1/2 at zero, where the formula has 0/0."""
    own, is_zero = apply("BesselI1e", x), 1 - abs(apply("Sign", x))
    return apply("BesselI0e", x) - own * (apply("Sign", x) + 1 / (x + is_zero)) - is_zero / 2


ElementwiseOp(
    name="BesselI0e",
    inputs=["x"],
    dtypes=FLOATS,
    kernel=functools.partial(_scaled_bessel, "i0e"),
    derivatives=[lambda apply, x: apply("BesselI1e", x) - apply("Sign", x) * apply("BesselI0e", x)],
    examples={(1,): 1.2660658777520084 / math.e, (-2,): 2.2795853023360673 / math.e**2},
    since=2,
)
ElementwiseOp(
    name="BesselI1e",
    inputs=["x"],
    dtypes=FLOATS,
    kernel=functools.partial(_scaled_bessel, "i1e"),
    derivatives=[_bessel_1_slope],
    examples={(1,): 0.5651591039924851 / math.e, (-2,): -1.590636854637329 / math.e**2},
    since=2,
)
