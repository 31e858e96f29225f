"""The gamma distribution, and those that are made from it."""

from __future__ import annotations

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.distributions.base import RegisterKL
from graphflow._src.distributions.family import Family, another_seed, constructor
from graphflow._src.ops import arrays, random, special
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.arguments import required
from graphflow._src.ops.diagonals import matrix_diag
from graphflow._src.ops.reductions import reduce_all, reduce_sum
from graphflow._src.ops.typing import Extent


class Gamma(Family):
    """A density on x > 0, proportional to `x ** (concentration - 1) * exp(-rate * x)`."""

    @constructor
    def __init__(
        self,
        concentration: TensorLike,
        rate: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Gamma",
    ) -> None:
        options = validate_args, allow_nan_stats, name
        self.concentration, self.rate = self._floats(
            options, "concentration rate", concentration=concentration, rate=rate
        )

    def _sample_n(self, n: Extent, seed: int | None) -> Tensor:
        return random.random_gamma([n], self.concentration, self.rate, self.dtype, seed)

    def _rescaled(self, x: Tensor) -> Tensor:
        return self.rate * self._valid(x, x > 0, "A sample must be positive")

    def _log_prob(self, x: Tensor) -> Tensor:
        a, z = self.concentration, self._rescaled(x)
        return m.xlogy(a - 1, z) - z - m.lgamma(a) + m.log(self.rate)

    def _cdf(self, x: Tensor) -> Tensor:
        return special.igamma(self.concentration, self._rescaled(x))

    def _entropy(self) -> Tensor:
        a = self.concentration
        return a - m.log(self.rate) + m.lgamma(a) + (1 - a) * m.digamma(a)

    def _mean(self) -> Tensor:
        return self.concentration / self.rate

    def _variance(self) -> Tensor:
        return self.concentration / m.square(self.rate)

    def _mode(self) -> Tensor:
        return self._where_defined(self.concentration > 1, (self.concentration - 1) / self.rate)


@RegisterKL(Gamma, Gamma)
def _between_gammas(a: Gamma, b: Gamma, name: str | None) -> Tensor:
    p, q, ratio = a.concentration, b.concentration, b.rate / a.rate
    return (p - q) * m.digamma(p) + m.lgamma(q) - m.lgamma(p) - q * m.log(ratio) + p * (ratio - 1)


class Exponential(Gamma):
    """The density `rate * exp(-rate * x)`, on x > 0."""

    @constructor
    def __init__(
        self,
        rate: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Exponential",
    ) -> None:
        options = validate_args, allow_nan_stats, name
        rate = convert_to_tensor(rate, name="rate")
        super().__init__(arrays.ones([], rate.dtype), rate, *options)

    def _sample_n(self, n: Extent, seed: int | None) -> Tensor:
        least = self.dtype.finfo.tiny
        return -m.log(random.uniform(self._shape_of(n), least, 1, self.dtype, seed)) / self.rate

    def _cdf(self, x: Tensor) -> Tensor:
        return -m.expm1(-self._rescaled(x))

    def _log_survival_function(self, x: Tensor) -> Tensor:
        return -self._rescaled(x)


def _entropy_of_shares(alpha: Tensor) -> Tensor:
    return special.lbeta(alpha) - reduce_sum((alpha - 1) * _mean_logs(alpha), -1)


def _mean_logs(alpha: Tensor) -> Tensor:
    return m.digamma(alpha) - m.digamma(reduce_sum(alpha, -1, True))


def _divergence_of_shares(p: Tensor, q: Tensor) -> Tensor:
    return reduce_sum((p - q) * _mean_logs(p), -1) - special.lbeta(p) + special.lbeta(q)


def covariance_of_choice(shares: Tensor) -> Tensor:
    """The covariance of a one-hot vector that is drawn with these probabilities."""
    return matrix_diag(shares) - shares[..., None] * shares[..., None, :]


class Beta(Family):
    """A density proportional to `x ** (concentration1 - 1) * (1 - x) ** (concentration0 - 1)`."""

    @constructor
    def __init__(
        self,
        concentration1: TensorLike | None = None,
        concentration0: TensorLike | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Beta",
    ) -> None:
        options = validate_args, allow_nan_stats, name
        given = {
            "concentration1": required("concentration1", concentration1),
            "concentration0": required("concentration0", concentration0),
        }
        a, b = self.concentration1, self.concentration0 = self._floats(
            options, " ".join(given), **given
        )
        self.total_concentration = a + b
        self._pair = arrays.stack([a + self._like, b + self._like], -1)

    def _sample_n(self, n: Extent, seed: int | None) -> Tensor:
        a, b = arrays.unstack(self._pair, 2, -1)
        first = random.random_gamma([n], a, None, self.dtype, seed)
        second = random.random_gamma([n], b, None, self.dtype, another_seed(seed, "beta"))
        return first / (first + second)

    def _inside(self, x: Tensor) -> Tensor:
        return self._valid(x, (x > 0) & (x < 1), "A sample must be between 0 and 1")

    def _log_prob(self, x: Tensor) -> Tensor:
        a, b, x = self.concentration1, self.concentration0, self._inside(x)
        return m.xlogy(a - 1, x) + (b - 1) * m.log1p(-x) - special.log_beta(a, b)

    def _cdf(self, x: Tensor) -> Tensor:
        return special.betainc(self.concentration1, self.concentration0, self._inside(x))

    def _entropy(self) -> Tensor:
        return _entropy_of_shares(self._pair)

    def _mean(self) -> Tensor:
        return self.concentration1 / self.total_concentration

    def _variance(self) -> Tensor:
        return self._mean() * (1 - self._mean()) / (1 + self.total_concentration)

    def _mode(self) -> Tensor:
        peak = (self.concentration1 - 1) / (self.total_concentration - 2)
        return self._where_defined(reduce_all(self._pair > 1, -1), peak)


class Dirichlet(Family):
    """A density on probability vectors, proportional to `prod(x ** (concentration - 1))`."""

    event_rank = 1

    @constructor
    def __init__(
        self,
        concentration: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Dirichlet",
    ) -> None:
        options = validate_args, allow_nan_stats, name
        (self.concentration,) = self._floats(options, "concentration", concentration=concentration)
        self.total_concentration = reduce_sum(self.concentration, -1)

    def _sample_n(self, n: Extent, seed: int | None) -> Tensor:
        draws = random.random_gamma([n], self.concentration, None, self.dtype, seed)
        return draws / reduce_sum(draws, -1, True)

    def _log_prob(self, x: Tensor) -> Tensor:
        whole = abs(reduce_sum(x, -1, True) - 1) <= 20 * self.dtype.finfo.eps
        x = self._valid(x, whole & (x > 0), "A sample must be positive, and sum to 1")
        return reduce_sum(m.xlogy(self.concentration - 1, x), -1) - special.lbeta(
            self.concentration
        )

    def _entropy(self) -> Tensor:
        return _entropy_of_shares(self.concentration)

    def _mean(self) -> Tensor:
        return self.concentration / self.total_concentration[..., None]

    def _variance(self) -> Tensor:
        return self._mean() * (1 - self._mean()) / (1 + self.total_concentration[..., None])

    def _covariance(self) -> Tensor:
        return covariance_of_choice(self._mean()) / (1 + self.total_concentration[..., None, None])

    def _mode(self) -> Tensor:
        excess = self.concentration - 1
        peak = excess / reduce_sum(excess, -1, True)
        return self._where_defined(reduce_all(excess > 0, -1, True), peak)


RegisterKL(Beta, Beta)(lambda a, b, name: _divergence_of_shares(a._pair, b._pair))
RegisterKL(Dirichlet, Dirichlet)(
    lambda a, b, name: _divergence_of_shares(a.concentration, b.concentration)
)
