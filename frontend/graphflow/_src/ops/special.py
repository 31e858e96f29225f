"""Special functions that are built on others."""

from __future__ import annotations

import math
from collections.abc import Sequence

from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.naming import composite
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.indexing import where_v2
from graphflow._src.ops.reductions import reduce_sum
from graphflow_format.ir.dtypes import float64

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


def igamma(a: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """The regularised lower incomplete gamma function, P(a, x)."""
    return apply("Igamma", a, x, name=name)


def igammac(a: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """The regularised upper incomplete gamma function, `1 - igamma(a, x)`."""
    return apply("Igammac", a, x, name=name)


def betainc(a: TensorLike, b: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """The regularised incomplete beta function: the Beta(a, b) distribution function at `x`."""
    return apply("Betainc", a, b, x, name=name)


def zeta(x: TensorLike, q: TensorLike, name: str | None = None) -> Tensor:
    """Hurwitz's zeta function: the sum of `(q + n) ** -x` over n = 0, 1, 2 and so on."""
    return apply("Zeta", x, q, name=name)


def nextafter(x1: TensorLike, x2: TensorLike, name: str | None = None) -> Tensor:
    """The float that follows `x1` in the direction of `x2`."""
    return apply("NextAfter", x1, x2, name=name)


def gamma_density(a: Tensor, x: Tensor) -> Tensor:
    return m.exp(m.xlogy(a - 1, x) - x - m.lgamma(a))


def log_beta(a: Tensor, b: Tensor) -> Tensor:
    return m.lgamma(a) + m.lgamma(b) - m.lgamma(a + b)


def lbeta(x: TensorLike, name: str | None = None) -> Tensor:
    """The logarithm of the beta function of each vector along the last axis."""
    with name_scope(name, "lbeta", [x]):
        return reduce_sum(m.lgamma(x), [-1]) - m.lgamma(reduce_sum(x, [-1]))


def ndtr(x: Tensor) -> Tensor:
    """The distribution function of the standard normal."""
    return 0.5 * m.erfc(x * -math.sqrt(0.5))


def log_ndtr(x: Tensor) -> Tensor:
    """`log(ndtr(x))`. Far to the left, where `ndtr` underflows, an asymptotic series takes over."""
    edge = -20 if x.dtype.size == 8 else -10
    far, near = m.minimum(x, edge), m.maximum(x, edge)
    r = 1 / (far * far)
    series = m.log1p(r * (r * (3 - 15 * r) - 1)) - 0.5 / r - m.log(-far) - LOG_ROOT_TWO_PI
    tail = ndtr(-abs(near))
    return where_v2(x < edge, series, where_v2(x > 0, m.log1p(-tail), m.log(ndtr(near))))


def ndtri(x: TensorLike, name: str | None = None) -> Tensor:
    """The inverse of `ndtr`: Newton's method from Hastings's rational estimate."""
    with composite(name, "ndtri", [x]) as scope:
        p = convert_to_tensor(x, name="x")
        tail = where_v2(p < 0.5, p, 1 - p)
        certain = m.equal(tail, 0)
        tail = where_v2(certain, 0.5, tail)
        t = m.sqrt(-2 * m.log(arrays.stop_gradient(tail)))
        z = (2.30753 + 0.27061 * t) / (1 + t * (0.99229 + 0.04481 * t)) - t
        for _ in range(5):
            z -= (ndtr(z) - tail) / m.exp(-0.5 * z * z - LOG_ROOT_TWO_PI)
        z = where_v2(certain, -math.inf, z)
        return where_v2(p < 0.5, z, -z, scope)


def reciprocal_no_nan(x: TensorLike, name: str | None = None) -> Tensor:
    """`1 / x`, but zero wherever `x` is zero."""
    return m.div_no_nan(1, convert_to_tensor(x), name or "reciprocal_no_nan")


def polyval(coeffs: Sequence[TensorLike], x: TensorLike, name: str | None = None) -> Tensor:
    """A polynomial at `x`. The coefficient of the highest power comes first."""
    with name_scope(name, "polyval", [coeffs, x]):
        x = convert_to_tensor(x, name="x")
        total = convert_to_tensor(coeffs[0], x.dtype) if coeffs else arrays.zeros_like(x)
        for coefficient in coeffs[1:]:
            total = total * x + coefficient
        return total


def erfinv(x: TensorLike, name: str | None = None) -> Tensor:
    """The inverse of `erf`."""
    with name_scope(name, "erfinv", [x]) as scope:
        x = convert_to_tensor(x, name="x")
        wide = ndtri((m.cast(x, float64) + 1) / 2)
        return m.multiply(m.cast(wide, x.dtype), math.sqrt(0.5), scope)


def bessel_i0e(x: TensorLike, name: str | None = None) -> Tensor:
    """The modified Bessel function of order 0, times `exp(-abs(x))`."""
    return apply("BesselI0e", x, name=name)


def bessel_i1e(x: TensorLike, name: str | None = None) -> Tensor:
    """The modified Bessel function of order 1, times `exp(-abs(x))`."""
    return apply("BesselI1e", x, name=name)


def bessel_i0(x: TensorLike, name: str | None = None) -> Tensor:
    """The modified Bessel function of order 0."""
    with name_scope(name, "bessel_i0", [x]):
        return m.exp(m.abs(x)) * bessel_i0e(x)


def bessel_i1(x: TensorLike, name: str | None = None) -> Tensor:
    """The modified Bessel function of order 1."""
    with name_scope(name, "bessel_i1", [x]):
        return m.exp(m.abs(x)) * bessel_i1e(x)
