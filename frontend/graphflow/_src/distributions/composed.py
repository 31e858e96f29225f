"""Distributions that are made of others."""

from __future__ import annotations

import abc
from collections.abc import Callable, Sequence

from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.distributions.base import (
    NOT_REPARAMETERIZED,
    Distribution,
    RegisterKL,
    kl_divergence,
)
from graphflow._src.distributions.discrete import Categorical
from graphflow._src.distributions.family import another_seed
from graphflow._src.nn.activations import log_softmax
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.indexing import one_hot
from graphflow._src.ops.reductions import reduce_logsumexp, reduce_sum
from graphflow._src.ops.typing import Extent


def _known_rank(shape: TensorShape, what: str) -> int:
    if shape.rank is None:
        raise ValueError(f"The rank of {what} must be known")
    return shape.rank


class Independent(Distribution):
    """The last axes of a batch as one event: by default, all but the first."""

    def __init__(
        self,
        distribution: Distribution,
        reinterpreted_batch_ndims: int | None = None,
        validate_args: bool = False,
        name: str | None = None,
    ) -> None:
        rank = _known_rank(distribution.batch_shape, "the batch shape")
        count = max(rank - 1, 0) if reinterpreted_batch_ndims is None else reinterpreted_batch_ndims
        if not 0 <= count <= rank:
            raise ValueError(f"reinterpreted_batch_ndims must be from 0 to {rank}, not {count}")
        self.distribution, self.reinterpreted_batch_ndims = distribution, count
        self._kept = rank - count
        super().__init__(
            distribution.dtype,
            distribution.reparameterization_type,
            validate_args,
            distribution.allow_nan_stats,
            {"distribution": distribution, "reinterpreted_batch_ndims": count},
            name=name or f"Independent{distribution.name.rstrip('/')}",
        )

    def _batch_shape(self) -> TensorShape:
        return self.distribution.batch_shape[: self._kept]

    def _batch_shape_tensor(self) -> Tensor:
        return self.distribution.batch_shape_tensor()[: self._kept]

    def _event_shape(self) -> TensorShape:
        inner = self.distribution
        return inner.batch_shape[self._kept :].concatenate(inner.event_shape)

    def _event_shape_tensor(self) -> Tensor:
        inner = self.distribution
        return arrays.concat(
            [inner.batch_shape_tensor()[self._kept :], inner.event_shape_tensor()], 0
        )

    def _summed(self, x: Tensor) -> Tensor:
        return reduce_sum(x, list(range(-self.reinterpreted_batch_ndims, 0)))

    def _sample_n(self, n: Extent, seed: int | None) -> Tensor:
        return self.distribution.sample(n, seed)

    def _log_prob(self, x: Tensor) -> Tensor:
        return self._summed(self.distribution.log_prob(x))

    def _entropy(self) -> Tensor:
        return self._summed(self.distribution.entropy())

    def _mean(self) -> Tensor:
        return self.distribution.mean()

    def _variance(self) -> Tensor:
        return self.distribution.variance()

    def _mode(self) -> Tensor:
        return self.distribution.mode()


@RegisterKL(Independent, Independent)
def _between_independents(a: Independent, b: Independent, name: str | None) -> Tensor:
    same_axes = a.reinterpreted_batch_ndims == b.reinterpreted_batch_ndims
    if not (same_axes and a.event_shape.is_compatible_with(b.event_shape)):
        raise ValueError(f"The event shapes {a.event_shape} and {b.event_shape} do not match")
    return a._summed(kl_divergence(a.distribution, b.distribution, name=name))


class _Mixed(Distribution, abc.ABC):
    """A choice among components, whose results have an axis for them before the event's axes."""

    def __init__(
        self,
        choice: Categorical,
        like: Distribution,
        options: tuple[bool, bool, str],
        parameters: dict[str, object],
    ) -> None:
        validate_args, allow_nan_stats, name = options
        super().__init__(
            like.dtype, NOT_REPARAMETERIZED, validate_args, allow_nan_stats, parameters, name=name
        )
        if not isinstance(choice, Categorical):
            raise TypeError(f"The choice of a component must be a Categorical, not {choice!r}")
        self._choice, self._like = choice, like
        self._axis = -1 - _known_rank(like.event_shape, "the components' event shape")

    @abc.abstractmethod
    def _of_each(self, statistic: Callable[[Distribution], Tensor]) -> Tensor: ...

    @abc.abstractmethod
    def _at(self, function: Callable[[Distribution, Tensor], Tensor], x: Tensor) -> Tensor:
        """A number for each component, along the last axis."""

    @abc.abstractmethod
    def _draws(self, n: Extent, seed: int | None) -> Tensor: ...

    def _event_shape(self) -> TensorShape:
        return self._like.event_shape

    def _event_shape_tensor(self) -> Tensor:
        return self._like.event_shape_tensor()

    def _weighted(self, weights: Tensor, each: Tensor) -> Tensor:
        for _ in range(-1 - self._axis):
            weights = weights[..., None]
        return reduce_sum(m.cast(weights, each.dtype) * each, self._axis)

    def _sample_n(self, n: Extent, seed: int | None) -> Tensor:
        # Each member of the batch chooses anew, even if all have the same weights.
        sizes = arrays.concat([self.batch_shape_tensor(), [self._choice.event_size]], 0)
        chosen = Categorical(arrays.broadcast_to(self._choice.logits, sizes)).sample(n, seed)
        return self._weighted(one_hot(chosen, self._choice.event_size), self._draws(n, seed))

    def _mixed_logs(self, logs: Tensor) -> Tensor:
        return reduce_logsumexp(logs + log_softmax(self._choice.logits), -1)

    def _log_prob(self, x: Tensor) -> Tensor:
        return self._mixed_logs(self._at(lambda each, y: each.log_prob(y), x))

    def _log_cdf(self, x: Tensor) -> Tensor:
        return self._mixed_logs(self._at(lambda each, y: each.log_cdf(y), x))

    def _mean(self) -> Tensor:
        return self._weighted(self._choice.probs, self._of_each(lambda each: each.mean()))

    def _variance(self) -> Tensor:
        centre = arrays.expand_dims(self._mean(), self._axis)
        spread = m.square(self._of_each(lambda each: each.mean()) - centre)
        return self._weighted(self._choice.probs, self._of_each(lambda x: x.variance()) + spread)


class MixtureSameFamily(_Mixed):
    """A mixture whose components lie along the last axis of one distribution's batch."""

    def __init__(
        self,
        mixture_distribution: Categorical,
        components_distribution: Distribution,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MixtureSameFamily",
    ) -> None:
        choice, components = mixture_distribution, components_distribution
        self.mixture_distribution, self.components_distribution = choice, components
        options = validate_args, allow_nan_stats, name
        super().__init__(choice, components, options, dict(vars(self)))
        counts = components.batch_shape.with_rank_at_least(1)[-1], choice.logits.shape[-1]
        if not counts[0].is_compatible_with(counts[1]):
            raise ValueError(f"There are {counts[0]} components, but {counts[1]} weights")

    def _batch_shape(self) -> TensorShape:
        return self._like.batch_shape[:-1]

    def _batch_shape_tensor(self) -> Tensor:
        return self._like.batch_shape_tensor()[:-1]

    def _of_each(self, statistic: Callable[[Distribution], Tensor]) -> Tensor:
        return statistic(self._like)

    def _at(self, function: Callable[[Distribution, Tensor], Tensor], x: Tensor) -> Tensor:
        return function(self._like, arrays.expand_dims(x, self._axis))

    def _draws(self, n: Extent, seed: int | None) -> Tensor:
        return self._like.sample(n, another_seed(seed, "mixture"))


class Mixture(_Mixed):
    """A mixture of a list of distributions. It always samples as with `use_static_graph=True`."""

    def __init__(
        self,
        cat: Categorical,
        components: Sequence[Distribution],
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        use_static_graph: bool = False,
        name: str = "Mixture",
    ) -> None:
        if not components:
            raise ValueError("components must be a list of at least one distribution")
        self.cat, self.components = cat, list(components)
        options = validate_args, allow_nan_stats, name
        super().__init__(cat, components[0], options, dict(vars(self)))
        self.num_components, self._batch = len(components), cat.batch_shape
        if not cat.logits.shape[-1].is_compatible_with(len(components)):
            raise ValueError(f"There are {len(components)} components, but {cat.logits!r}")
        for component in components:
            self._batch = self._batch.merge_with(component.batch_shape)
            component.event_shape.assert_is_compatible_with(self.event_shape)

    def _batch_shape(self) -> TensorShape:
        return self._batch

    def _batch_shape_tensor(self) -> Tensor:
        return self.cat.batch_shape_tensor()

    def _of_each(self, statistic: Callable[[Distribution], Tensor]) -> Tensor:
        return arrays.stack([*map(statistic, self.components)], self._axis)

    def _at(self, function: Callable[[Distribution, Tensor], Tensor], x: Tensor) -> Tensor:
        return arrays.stack([function(component, x) for component in self.components], -1)

    def _draws(self, n: Extent, seed: int | None) -> Tensor:
        draws = []
        for component in self.components:
            seed = another_seed(seed, "mixture")
            draws.append(component.sample(n, seed))
        return arrays.stack(draws, self._axis)
