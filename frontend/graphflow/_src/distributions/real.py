"""Distributions over the real line, or an interval of it."""

from __future__ import annotations

import math

import numpy as np

from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.distributions.base import RegisterKL
from graphflow._src.distributions.family import Family, another_seed, constructor
from graphflow._src.nn.activations import softplus
from graphflow._src.ops import elementwise as m
from graphflow._src.ops import random, special
from graphflow._src.ops.indexing import where_v2
from graphflow._src.ops.special import LOG_ROOT_TWO_PI
from graphflow._src.ops.typing import Extent


class _Symmetric(Family):
    """A standard distribution that is symmetric about 0, moved to `loc` and widened by `scale`."""

    loc: Tensor
    scale: Tensor

    def _standard(self, x: Tensor) -> Tensor:
        return (x - self.loc) / self.scale

    def _mean(self) -> Tensor:
        return self.loc + self._like

    def _mode(self) -> Tensor:
        return self.loc + self._like

    def _survival_function(self, x: Tensor) -> Tensor:
        return self._compute("cdf", 2 * self.loc - x)

    def _log_survival_function(self, x: Tensor) -> Tensor:
        return self._compute("log_cdf", 2 * self.loc - x)


class Normal(_Symmetric):
    """The Gaussian distribution with mean `loc` and standard deviation `scale`."""

    @constructor
    def __init__(
        self,
        loc: TensorLike,
        scale: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Normal",
    ) -> None:
        options = validate_args, allow_nan_stats, name
        self.loc, self.scale = self._floats(options, "scale", loc=loc, scale=scale)

    def _sample_n(self, n: Extent, seed: int | None) -> Tensor:
        return random.normal(self._shape_of(n), dtype=self.dtype, seed=seed) * self.scale + self.loc

    def _log_prob(self, x: Tensor) -> Tensor:
        return -0.5 * m.square(self._standard(x)) - (LOG_ROOT_TWO_PI + m.log(self.scale))

    def _cdf(self, x: Tensor) -> Tensor:
        return special.ndtr(self._standard(x))

    def _log_cdf(self, x: Tensor) -> Tensor:
        return special.log_ndtr(self._standard(x))

    def _quantile(self, p: Tensor) -> Tensor:
        return special.ndtri(p) * self.scale + self.loc

    def _entropy(self) -> Tensor:
        return 0.5 + LOG_ROOT_TWO_PI + m.log(self._stddev())

    def _stddev(self) -> Tensor:
        return self.scale + self._like


@RegisterKL(Normal, Normal)
def _between_normals(a: Normal, b: Normal, name: str | None) -> Tensor:
    ratio = m.square(a.scale) / m.square(b.scale)
    return 0.5 * (m.square((a.loc - b.loc) / b.scale) + ratio - 1 - m.log(ratio))


class Laplace(_Symmetric):
    """The density `exp(-abs(x - loc) / scale) / (2 * scale)`."""

    @constructor
    def __init__(
        self,
        loc: TensorLike,
        scale: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Laplace",
    ) -> None:
        options = validate_args, allow_nan_stats, name
        self.loc, self.scale = self._floats(options, "scale", loc=loc, scale=scale)

    def _sample_n(self, n: Extent, seed: int | None) -> Tensor:
        least = np.nextafter(self.dtype.as_numpy_dtype(-1), 0)
        u = random.uniform(self._shape_of(n), least, 1, self.dtype, seed)
        return self.loc - self.scale * m.sign(u) * m.log1p(-abs(u))

    def _log_prob(self, x: Tensor) -> Tensor:
        return -abs(self._standard(x)) - m.log(2 * self.scale)

    def _cdf(self, x: Tensor) -> Tensor:
        return m.exp(self._log_cdf(x))

    def _log_cdf(self, x: Tensor) -> Tensor:
        z = self._standard(x)
        return where_v2(z < 0, z - math.log(2), m.log1p(-0.5 * m.exp(-m.maximum(z, 0))))

    def _entropy(self) -> Tensor:
        return 1 + m.log(2 * self.scale + self._like)

    def _stddev(self) -> Tensor:
        return math.sqrt(2) * self.scale + self._like


class Logistic(_Symmetric):
    """The distribution whose `cdf` is `sigmoid((x - loc) / scale)`."""

    @constructor
    def __init__(
        self,
        loc: TensorLike,
        scale: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Logistic",
    ) -> None:
        options = validate_args, allow_nan_stats, name
        self.loc, self.scale = self._floats(options, "scale", loc=loc, scale=scale)

    def _sample_n(self, n: Extent, seed: int | None) -> Tensor:
        u = random.uniform(self._shape_of(n), self.dtype.finfo.tiny, 1, self.dtype, seed)
        return self.loc + self.scale * (m.log(u) - m.log1p(-u))

    def _log_prob(self, x: Tensor) -> Tensor:
        z = self._standard(x)
        return -softplus(z) - softplus(-z) - m.log(self.scale)

    def _cdf(self, x: Tensor) -> Tensor:
        return m.sigmoid(self._standard(x))

    def _log_cdf(self, x: Tensor) -> Tensor:
        return -softplus(-self._standard(x))

    def _entropy(self) -> Tensor:
        return 2 + m.log(self.scale + self._like)

    def _stddev(self) -> Tensor:
        return math.pi / math.sqrt(3) * self.scale + self._like


class StudentT(_Symmetric):
    """Student's t with `df` degrees of freedom, multiplied by `scale` and moved to `loc`."""

    @constructor
    def __init__(
        self,
        df: TensorLike,
        loc: TensorLike,
        scale: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "StudentT",
    ) -> None:
        options = validate_args, allow_nan_stats, name
        self.df, self.loc, self.scale = self._floats(options, "df", df=df, loc=loc, scale=scale)

    def _sample_n(self, n: Extent, seed: int | None) -> Tensor:
        normal = random.normal(self._shape_of(n), dtype=self.dtype, seed=seed)
        df, second_seed = self.df + self._like, another_seed(seed, "student_t")
        chi_squared = random.random_gamma([n], df / 2, 0.5, self.dtype, second_seed)
        return normal * m.rsqrt(chi_squared / df) * self.scale + self.loc

    def _log_normalizer(self) -> Tensor:
        ratio = m.lgamma(self.df / 2) - m.lgamma((self.df + 1) / 2)
        return m.log(abs(self.scale)) + m.log(self.df * math.pi) / 2 + ratio

    def _log_prob(self, x: Tensor) -> Tensor:
        spread = m.log1p(m.square(self._standard(x)) / self.df)
        return -(self.df + 1) / 2 * spread - self._log_normalizer()

    def _cdf(self, x: Tensor) -> Tensor:
        tail = special.betainc(self.df / 2, 0.5, self.df / (self._standard(x) ** 2 + self.df)) / 2
        return where_v2(x < self.loc, tail, 1 - tail)

    def _entropy(self) -> Tensor:
        slope = m.digamma((self.df + 1) / 2) - m.digamma(self.df / 2)
        return self._log_normalizer() + (self.df + 1) / 2 * slope + self._like

    def _mean(self) -> Tensor:
        return self._where_defined(self.df > 1, self.loc)

    def _variance(self) -> Tensor:
        finite = m.square(self.scale) * self.df / where_v2(self.df > 2, self.df - 2, 1)
        return self._where_defined(self.df > 1, where_v2(self.df > 2, finite, math.inf))


class Uniform(Family):
    """A constant density from `low` up to, but not including, `high`."""

    @constructor
    def __init__(
        self,
        low: TensorLike = 0.0,
        high: TensorLike = 1.0,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Uniform",
    ) -> None:
        options = validate_args, allow_nan_stats, name
        low, self.high = self._floats(options, low=low, high=high)
        self.low = self._valid(low, low < self.high, "low must be less than high")

    def range(self, name: str = "range") -> Tensor:
        """The width of the interval."""
        return m.subtract(self.high, self.low, name)

    def _sample_n(self, n: Extent, seed: int | None) -> Tensor:
        return self.low + self.range() * random.uniform(self._shape_of(n), 0, 1, self.dtype, seed)

    def _prob(self, x: Tensor) -> Tensor:
        density = where_v2((x < self.low) | (x >= self.high), 0, 1 / self.range())
        return where_v2(m.is_nan(x), x, density)

    def _cdf(self, x: Tensor) -> Tensor:
        return m.minimum(m.maximum((x - self.low) / self.range(), 0), 1)

    def _entropy(self) -> Tensor:
        return m.log(self.range())

    def _mean(self) -> Tensor:
        return (self.low + self.high) / 2

    def _stddev(self) -> Tensor:
        return self.range() / math.sqrt(12)
