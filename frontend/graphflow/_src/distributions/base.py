"""What all distributions share. A subclass defines `_log_prob`, `_sample_n`, `_mean` and so on."""

from __future__ import annotations

import enum
import math
import re
from collections.abc import Callable, Sequence
from typing import Self, TypeAlias

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.naming import ANY_NUMBER, hidden, named, was_at
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import TensorLike
from graphflow._src.distributions.result_names import result_path
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.reductions import reduce_prod
from graphflow_format.ir.dtypes import DType, int32


class ReparameterizationType(enum.Enum):
    """Whether gradients flow from samples to parameters."""

    FULLY_REPARAMETERIZED = enum.auto()
    NOT_REPARAMETERIZED = enum.auto()


FULLY_REPARAMETERIZED, NOT_REPARAMETERIZED = ReparameterizationType

# For a method that a subclass lacks: the method to derive it from, and how.
_DERIVED: dict[str, tuple[str, Callable[[Tensor], Tensor]]] = {
    "prob": ("log_prob", m.exp),
    "log_prob": ("prob", m.log),
    "cdf": ("log_cdf", m.exp),
    "log_cdf": ("cdf", m.log),
    "survival_function": ("cdf", lambda cdf: 1 - cdf),
    "log_survival_function": ("cdf", lambda cdf: m.log1p(-cdf)),
    "variance": ("stddev", m.square),
    "stddev": ("variance", m.sqrt),
}


def _named(path: str | None, compute: Callable[[], Tensor]) -> Tensor:
    """What `compute` gives, as the result at `path` of the current scope if there is one."""
    if path is None:
        return compute()
    with hidden():
        return named(compute(), path)


class Distribution:
    """A batch of distributions over events of one shape."""

    def __init__(
        self,
        dtype: DType,
        reparameterization_type: ReparameterizationType,
        validate_args: bool,
        allow_nan_stats: bool,
        parameters: dict[str, object] | None = None,
        graph_parents: Sequence[Tensor] | None = None,
        name: str | None = None,
    ) -> None:
        self.dtype, self.reparameterization_type = dtype, reparameterization_type
        self.validate_args, self.allow_nan_stats = validate_args, allow_nan_stats
        self._parameters = parameters or {}
        with name_scope(name or type(self).__name__) as scope:
            self.name = scope

    @property
    def parameters(self) -> dict[str, object]:
        """The arguments that the distribution was made with."""
        return {key: x for key, x in self._parameters.items() if key not in ("self", "__class__")}

    def copy(self, **override_parameters_kwargs: object) -> Self:
        """A distribution of the same class, with some arguments replaced."""
        kind: Callable[..., Self] = type(self)
        return kind(**self.parameters | override_parameters_kwargs)

    def _batch_shape(self) -> TensorShape:
        return TensorShape(None)

    def _event_shape(self) -> TensorShape:
        return TensorShape(None)

    @property
    def batch_shape(self) -> TensorShape:
        """The static shape of the batch of independent distributions."""
        return TensorShape(self._batch_shape())

    @property
    def event_shape(self) -> TensorShape:
        """The static shape of one draw from one distribution."""
        return TensorShape(self._event_shape())

    def _sizes(self, what: str, name: str) -> Tensor:
        known = getattr(self, what)
        with name_scope(self.name), name_scope(name):
            if known.is_fully_defined():
                return convert_to_tensor(known.as_list(), int32)
            return self._compute(f"{what}_tensor")

    def batch_shape_tensor(self, name: str = "batch_shape_tensor") -> Tensor:
        """`batch_shape`, as it is when the graph runs."""
        return self._sizes("batch_shape", name)

    def event_shape_tensor(self, name: str = "event_shape_tensor") -> Tensor:
        """`event_shape`, as it is when the graph runs."""
        return self._sizes("event_shape", name)

    def is_scalar_batch(self, name: str = "is_scalar_batch") -> Tensor:
        return m.equal(arrays.size(self.batch_shape_tensor()), 0, name)

    def is_scalar_event(self, name: str = "is_scalar_event") -> Tensor:
        return m.equal(arrays.size(self.event_shape_tensor()), 0, name)

    def _compute(self, what: str, *arguments: Tensor | int | None) -> Tensor:
        """Call the subclass's method for `what`, or derive the result from another method."""
        if hasattr(self, f"_{what}"):
            method: Callable[..., Tensor] = getattr(self, f"_{what}")
            return method(*arguments)
        if what in _DERIVED and hasattr(self, f"_{_DERIVED[what][0]}"):
            source, convert = _DERIVED[what]
            return convert(self._compute(source, *arguments))
        raise NotImplementedError(f"{type(self).__name__} has no {what}")

    def sample(
        self, sample_shape: TensorLike = (), seed: int | None = None, name: str = "sample"
    ) -> Tensor:
        """Random draws, of shape `sample_shape + batch_shape + event_shape`."""
        with name_scope(self.name), name_scope(name):
            return _named(result_path(self, "sample"), lambda: self._sample(sample_shape, seed))

    def _sample(self, sample_shape: TensorLike, seed: int | None) -> Tensor:
        sizes = arrays.reshape(m.to_int32(convert_to_tensor(sample_shape, None, None, int32)), [-1])
        known = sizes.type.value
        count = reduce_prod(sizes) if known is None or None in known else math.prod(known)
        draws = self._compute("sample_n", count, seed)
        result = arrays.reshape(draws, arrays.concat([sizes, arrays.shape(draws)[1:]], 0))
        result.set_shape(
            TensorShape(known).concatenate(self.batch_shape).concatenate(self.event_shape)
        )
        return result

    def _scoped_result(self, what: str, name: str, *values: TensorLike) -> Tensor:
        """A statistic, or a function of one value, in the method's name scope."""
        with name_scope(self.name), name_scope(name):
            tensors = [convert_to_tensor(x, None, "value", self.dtype) for x in values]
            return _named(result_path(self, what), lambda: self._compute(what, *tensors))

    def prob(self, value: TensorLike, name: str = "prob") -> Tensor:
        """The density at `value`, or for a discrete distribution its probability."""
        return self._scoped_result("prob", name, value)

    def log_prob(self, value: TensorLike, name: str = "log_prob") -> Tensor:
        """The logarithm of `prob`."""
        return self._scoped_result("log_prob", name, value)

    def cdf(self, value: TensorLike, name: str = "cdf") -> Tensor:
        """The probability that a sample is at most `value`."""
        return self._scoped_result("cdf", name, value)

    def log_cdf(self, value: TensorLike, name: str = "log_cdf") -> Tensor:
        """The logarithm of `cdf`."""
        return self._scoped_result("log_cdf", name, value)

    def survival_function(self, value: TensorLike, name: str = "survival_function") -> Tensor:
        """The probability that a sample is more than `value`."""
        return self._scoped_result("survival_function", name, value)

    def log_survival_function(
        self, value: TensorLike, name: str = "log_survival_function"
    ) -> Tensor:
        """The logarithm of `survival_function`."""
        return self._scoped_result("log_survival_function", name, value)

    def quantile(self, value: TensorLike, name: str = "quantile") -> Tensor:
        """The point at which `cdf` reaches `value`."""
        return self._scoped_result("quantile", name, value)

    def mean(self, name: str = "mean") -> Tensor:
        """The expected value of a sample."""
        return self._scoped_result("mean", name)

    def mode(self, name: str = "mode") -> Tensor:
        """The likeliest sample."""
        return self._scoped_result("mode", name)

    def entropy(self, name: str = "entropy") -> Tensor:
        """The Shannon entropy, in nats."""
        return self._scoped_result("entropy", name)

    def variance(self, name: str = "variance") -> Tensor:
        """The variance of each element of a sample."""
        return self._scoped_result("variance", name)

    def stddev(self, name: str = "stddev") -> Tensor:
        """The square root of `variance`."""
        return self._scoped_result("stddev", name)

    def covariance(self, name: str = "covariance") -> Tensor:
        """The matrix of covariances between the elements of a sample."""
        return self._scoped_result("covariance", name)

    def kl_divergence(self, other: Distribution, name: str = "kl_divergence") -> Tensor:
        """KL(self || other), in nats."""
        with name_scope(self.name), name_scope(name):
            result = kl_divergence(self, other, self.allow_nan_stats)
        return _formerly_under(name, result)

    def cross_entropy(self, other: Distribution, name: str = "cross_entropy") -> Tensor:
        """The expected value of `-other.log_prob(x)`, where `x` is drawn from this one."""
        with name_scope(self.name), name_scope(name):
            return self.entropy() + kl_divergence(self, other, self.allow_nan_stats)

    def __repr__(self) -> str:
        shapes = f"batch_shape={self.batch_shape} event_shape={self.event_shape}"
        return f"<tf.distributions.{type(self).__name__} '{self.name}' {shapes}>"


_Divergence: TypeAlias = Callable[..., Tensor]
_DIVERGENCES: dict[tuple[type, type], _Divergence] = {}


def RegisterKL(dist_cls_a: type, dist_cls_b: type) -> Callable[[_Divergence], _Divergence]:
    """Decorates `function(a, b, name)`, which gives the divergence of `a` from `b`."""

    def register(function: _Divergence) -> _Divergence:
        if not callable(function):
            raise TypeError(f"RegisterKL takes a function, not {function!r}")
        if _DIVERGENCES.setdefault((dist_cls_a, dist_cls_b), function) is not function:
            raise ValueError(f"KL({dist_cls_a.__name__} || {dist_cls_b.__name__}) is registered")
        return function

    return register


def _formerly_under(scope: str, x: Tensor) -> Tensor:
    return was_at(x, f"{re.escape(scope)}{ANY_NUMBER}(/.*)?")


def kl_divergence(
    distribution_a: Distribution,
    distribution_b: Distribution,
    allow_nan_stats: bool = True,
    name: str | None = None,
) -> Tensor:
    """KL(a || b), by the function registered for the nearest of their classes."""
    first, second = type(distribution_a).__mro__, type(distribution_b).__mro__
    pairs = [(a, b) for a in first for b in second if (a, b) in _DIVERGENCES]
    if not pairs:
        raise NotImplementedError(
            f"No KL({first[0].__name__} || {second[0].__name__}) is registered"
        )
    nearest = min(pairs, key=lambda pair: first.index(pair[0]) + second.index(pair[1]))
    function, path = _DIVERGENCES[nearest], result_path(distribution_a, "kl_divergence")
    if path and name:
        path = f"{name}/{path.rpartition('/')[2]}"
    with name_scope("KullbackLeibler"):
        result = _named(path, lambda: function(distribution_a, distribution_b, name=name))
        if not allow_nan_stats:
            result = checked(result, ~m.is_nan(result), "The KL is NaN")
    return _formerly_under(name, result) if name and path else result
