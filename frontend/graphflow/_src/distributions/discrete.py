"""Distributions over choices and counts."""

from __future__ import annotations

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.distributions.base import RegisterKL
from graphflow._src.distributions.family import Family, another_seed, constructor
from graphflow._src.distributions.positive import covariance_of_choice
from graphflow._src.distributions.real import Logistic
from graphflow._src.nn.activations import log_softmax, softmax, softplus
from graphflow._src.nn.losses import sigmoid_cross_entropy_with_logits
from graphflow._src.ops import arrays, random, special
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.indexing import one_hot, where_v2
from graphflow._src.ops.reductions import argmax, reduce_max, reduce_sum, unsorted_segment_sum
from graphflow._src.ops.typing import Extent
from graphflow_format.ir.dtypes import as_dtype, int32


class Choice(Family):
    """A distribution that is given by either logits or probabilities."""

    reparameterized = False

    def _init_choice(
        self,
        logits: TensorLike | None,
        probs: TensorLike | None,
        dtype: DTypeLike | None,
        options: tuple[bool, bool, str],
        multiclass: bool = True,
    ) -> None:
        parameter = probs if logits is None else logits
        if parameter is None or (logits is not None and probs is not None):
            raise ValueError("Exactly one of logits and probs must be given")
        (given,) = self._floats(options, parameter=parameter)
        self.dtype = as_dtype(dtype or given.dtype)
        if probs is None:
            self.logits, self.probs = given, (softmax if multiclass else m.sigmoid)(given)
            return
        excess = abs(reduce_sum(given, -1, True) - 1) if multiclass else given - 1
        tolerance = 20 * given.dtype.finfo.eps if multiclass else 0
        valid = (given >= 0) & (excess <= tolerance)
        self.probs = self._valid(given, valid, "probs must be probabilities")
        self.logits = m.log(self.probs) if multiclass else m.log(self.probs) - m.log1p(-self.probs)


class Bernoulli(Choice):
    """1 with probability `probs`, or `sigmoid(logits)`, and otherwise 0."""

    @constructor
    def __init__(
        self,
        logits: TensorLike | None = None,
        probs: TensorLike | None = None,
        dtype: DTypeLike = int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Bernoulli",
    ) -> None:
        options = validate_args, allow_nan_stats, name
        self._init_choice(logits, probs, dtype, options, multiclass=False)

    def _sample_n(self, n: Extent, seed: int | None) -> Tensor:
        draws = random.uniform(self._shape_of(n), dtype=self.probs.dtype, seed=seed)
        return m.cast(draws < self.probs, self.dtype)

    def _log_prob(self, x: Tensor) -> Tensor:
        x = m.cast(x, self.logits.dtype)
        x = self._valid(x, m.equal(x * x, x), "A sample must be 0 or 1")
        labels, logits = x + self._like, self.logits + arrays.zeros_like(x)
        return -sigmoid_cross_entropy_with_logits(labels=labels, logits=logits)

    def _entropy(self) -> Tensor:
        return self.logits * m.sigmoid(-self.logits) + softplus(-self.logits)

    def _mean(self) -> Tensor:
        return arrays.identity(self.probs)

    def _variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def _mode(self) -> Tensor:
        return m.cast(self.probs > 0.5, self.dtype)


@RegisterKL(Bernoulli, Bernoulli)
def _between_bernoullis(a: Bernoulli, b: Bernoulli, name: str | None) -> Tensor:
    return m.add_n(
        [
            m.sigmoid(p) * (softplus(-q) - softplus(-p))
            for p, q in ((a.logits, b.logits), (-a.logits, -b.logits))
        ]
    )


class RelaxedBernoulli(Choice):
    """The sigmoid of a logistic sample, which nears a Bernoulli as `temperature` nears 0."""

    reparameterized = True

    @constructor
    def __init__(
        self,
        temperature: TensorLike,
        logits: TensorLike | None = None,
        probs: TensorLike | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "RelaxedBernoulli",
    ) -> None:
        options = validate_args, allow_nan_stats, name
        self._init_choice(logits, probs, None, options, multiclass=False)
        t = convert_to_tensor(temperature, self.dtype, "temperature")
        self.temperature = t = self._valid(t, t > 0, "temperature must be positive")
        self.distribution = Logistic(self.logits / t, 1 / t)
        self._like += arrays.zeros_like(t)

    def _sample_n(self, n: Extent, seed: int | None) -> Tensor:
        return m.sigmoid(self.distribution.sample(n, seed))

    def _log_prob(self, x: Tensor) -> Tensor:
        on, off = m.log(x), m.log1p(-x)
        return self.distribution.log_prob(on - off) - on - off

    def _cdf(self, x: Tensor) -> Tensor:
        return self.distribution.cdf(m.log(x) - m.log1p(-x))


class Poisson(Family):
    """The number of events in an interval, with the mean `rate` or `exp(log_rate)`."""

    reparameterized = False

    @constructor
    def __init__(
        self,
        rate: TensorLike | None = None,
        log_rate: TensorLike | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Poisson",
    ) -> None:
        options = validate_args, allow_nan_stats, name
        if rate is not None and log_rate is None:
            (self.rate,) = self._floats(options, "rate", rate=rate)
            self.log_rate = m.log(self.rate)
        elif rate is None and log_rate is not None:
            (self.log_rate,) = self._floats(options, log_rate=log_rate)
            self.rate = m.exp(self.log_rate)
        else:
            raise ValueError("Exactly one of rate and log_rate must be given")

    def _sample_n(self, n: Extent, seed: int | None) -> Tensor:
        return random.random_poisson(self.rate, [n], self.dtype, seed)

    def _counted(self, x: Tensor) -> Tensor:
        return self._valid(x, m.equal(x, abs(m.floor(x))), "A sample must be a count")

    def _log_prob(self, x: Tensor) -> Tensor:
        return self._counted(x) * self.log_rate - m.lgamma(1 + x) - self.rate

    def _cdf(self, x: Tensor) -> Tensor:
        return special.igammac(1 + self._counted(x), self.rate)

    def _mean(self) -> Tensor:
        return arrays.identity(self.rate)

    def _variance(self) -> Tensor:
        return arrays.identity(self.rate)

    def _mode(self) -> Tensor:
        return m.floor(self.rate)


def _classes(logits: Tensor, count: Extent, seed: int | None, dtype: DTypeLike = int32) -> Tensor:
    """`count` draws for each vector of logits, as [vectors, count]."""
    rows = arrays.reshape(logits, [-1, arrays.dimension(logits, -1)])
    return random.multinomial(rows, count, seed, output_dtype=dtype)


class Categorical(Choice):
    """The index of a class, drawn with probabilities `probs` or `softmax(logits)`."""

    @constructor
    def __init__(
        self,
        logits: TensorLike | None = None,
        probs: TensorLike | None = None,
        dtype: DTypeLike = int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Categorical",
    ) -> None:
        options = validate_args, allow_nan_stats, name
        self._init_choice(logits, probs, dtype, options)
        self.event_size = arrays.shape(self.logits)[-1]
        self._like = reduce_sum(self._like, -1)

    def _sample_n(self, n: Extent, seed: int | None) -> Tensor:
        draws = arrays.transpose(_classes(self.logits, n, seed))
        return m.cast(arrays.reshape(draws, self._shape_of(n)), self.dtype)

    def _class_of(self, x: Tensor) -> Tensor:
        k = m.to_int32(x)
        return self._valid(k, m.equal(m.cast(k, x.dtype), x), "A sample must be a whole number")

    def _log_prob(self, x: Tensor) -> Tensor:
        k = self._class_of(x)
        k = checked(k, (k >= 0) & (k < self.event_size), "A sample is not one of the classes")
        chosen = one_hot(k, self.event_size, True, False)
        return reduce_sum(where_v2(chosen, log_softmax(self.logits), 0), -1)

    def _cdf(self, x: Tensor) -> Tensor:
        """As in TensorFlow, the class `x` itself is left out."""
        earlier = arrays.range(self.event_size) < self._class_of(x)[..., None]
        return reduce_sum(where_v2(earlier, self.probs, 0), -1)

    def _entropy(self) -> Tensor:
        return -reduce_sum(log_softmax(self.logits) * self.probs, -1)

    def _mode(self) -> Tensor:
        return m.cast(argmax(self.logits, -1), self.dtype)


@RegisterKL(Categorical, Categorical)
def between_choices(a: Choice, b: Choice, name: str | None) -> Tensor:
    return reduce_sum(softmax(a.logits) * (log_softmax(a.logits) - log_softmax(b.logits)), -1)


class _Counts(Family):
    """How often each class comes up in `total_count` draws."""

    event_rank = 1
    reparameterized = False

    def _count(self, total_count: TensorLike) -> None:
        n = convert_to_tensor(total_count, name="total_count", dtype_hint=self.dtype)
        n = m.cast(n, self.dtype)
        self.total_count = self._valid(
            n, m.equal(n, abs(m.floor(n))), "total_count must be a count"
        )
        self._like += arrays.zeros_like(self._by_class(n))

    def _by_class(self, n: Tensor) -> Tensor:
        return n[..., None]

    def _log_orderings(self, counts: Tensor) -> Tensor:
        valid = (
            m.equal(counts, abs(m.floor(counts)))
            & m.equal(reduce_sum(counts, -1), self.total_count)[..., None]
        )
        counts = self._valid(counts, valid, "The counts must sum to total_count")
        return m.lgamma(self.total_count + 1) - reduce_sum(m.lgamma(counts + 1), -1)

    def _tally(self, logits: Tensor, n: Extent, seed: int | None) -> Tensor:
        logits += arrays.zeros(self._shape_of(n), self.dtype)
        totals = m.to_int32(arrays.broadcast_to(self.total_count, arrays.shape(logits)[:-1]))
        totals, most = arrays.reshape(totals, [-1, 1]), reduce_max(m.to_int32(self.total_count))
        starts = arrays.range(arrays.size(totals))[:, None] * arrays.dimension(logits, -1)
        cells = where_v2(arrays.range(most) < totals, starts + _classes(logits, most, seed), -1)
        counts = unsorted_segment_sum(
            arrays.ones_like(cells, self.dtype), cells, arrays.size(logits)
        )
        return arrays.reshape(counts, arrays.shape(logits))


class Multinomial(_Counts, Choice):
    """How often each class comes up in `total_count` draws with fixed probabilities."""

    @constructor
    def __init__(
        self,
        total_count: TensorLike,
        logits: TensorLike | None = None,
        probs: TensorLike | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Multinomial",
    ) -> None:
        options = validate_args, allow_nan_stats, name
        self._init_choice(logits, probs, None, options)
        self._count(total_count)

    def _sample_n(self, n: Extent, seed: int | None) -> Tensor:
        return self._tally(self.logits, n, seed)

    def _log_prob(self, x: Tensor) -> Tensor:
        return reduce_sum(x * log_softmax(self.logits), -1) + self._log_orderings(x)

    def _mean(self) -> Tensor:
        return self.total_count[..., None] * self.probs

    def _variance(self) -> Tensor:
        return self._mean() * (1 - self.probs)

    def _covariance(self) -> Tensor:
        return self.total_count[..., None, None] * covariance_of_choice(self.probs)


class DirichletMultinomial(_Counts):
    """A multinomial whose probabilities are drawn from a Dirichlet distribution."""

    @constructor
    def __init__(
        self,
        total_count: TensorLike,
        concentration: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "DirichletMultinomial",
    ) -> None:
        options = validate_args, allow_nan_stats, name
        (self.concentration,) = self._floats(options, "concentration", concentration=concentration)
        self._count(total_count)
        total = self.total_concentration = reduce_sum(self.concentration, -1)
        self._shares = self.concentration / total[..., None]
        self._n = self._by_class(self.total_count)
        self._spread = self._n * (self._n + total[..., None]) / (1 + total[..., None])

    def _by_class(self, n: Tensor) -> Tensor:
        """As in TensorFlow, counts may have an axis for the classes already."""
        return n if n.type.rank == self.concentration.type.rank else n[..., None]

    def _sample_n(self, n: Extent, seed: int | None) -> Tensor:
        weights = random.random_gamma([n], self.concentration + self._like, None, self.dtype, seed)
        return self._tally(m.log(weights), n, another_seed(seed, "dirichlet_multinomial"))

    def _log_prob(self, x: Tensor) -> Tensor:
        ordered = special.lbeta(self.concentration + x) - special.lbeta(self.concentration)
        return ordered + self._log_orderings(x)

    def _mean(self) -> Tensor:
        return self._n * self._shares

    def _variance(self) -> Tensor:
        return self._spread * self._shares * (1 - self._shares)

    def _covariance(self) -> Tensor:
        return self._spread[..., None] * covariance_of_choice(self._shares)
