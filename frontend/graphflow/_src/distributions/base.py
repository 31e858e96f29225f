"""What all distributions share. A subclass defines `_log_prob`, `_sample_n`, `_mean` and so on."""

from __future__ import annotations

import enum
import functools
import hashlib
import inspect
import math
from collections.abc import Callable
from typing import Any, Self

from graphflow._src.core.build import convert_alike, convert_to_tensor
from graphflow._src.core.naming import formerly, hidden, named
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor, TensorLike
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.distributions.result_names import result_path
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.assertions import assert_positive, checked
from graphflow._src.ops.control import with_dependencies
from graphflow._src.ops.indexing import where_v2
from graphflow._src.ops.reductions import reduce_prod
from graphflow_format.ir.dtypes import int32


class ReparameterizationType(enum.Enum):
    """Whether gradients flow from samples to parameters."""

    FULLY_REPARAMETERIZED = enum.auto()
    NOT_REPARAMETERIZED = enum.auto()


FULLY_REPARAMETERIZED, NOT_REPARAMETERIZED = ReparameterizationType

# Where a subclass lacks a method: the one that it follows from, and how.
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


def _named(path: str | None, compute: Callable[[], Any]) -> Any:
    """What `compute` gives, as the result at `path` of the current scope if there is one."""
    if path is None:
        return compute()
    with hidden():
        return named(compute(), path)


def constructor(init: Callable[..., None]) -> Callable[..., None]:
    """Decorates an `__init__`, so that its ops are within the scope of its `name`."""
    signature = inspect.signature(init)

    @functools.wraps(init)
    def scoped(self: Family, *args: Any, **kwargs: Any) -> None:
        given = signature.bind(self, *args, **kwargs)
        given.apply_defaults()
        with name_scope(given.arguments["name"], type(self).__name__) as scope, hidden("init"):
            init(**given.arguments | {"name": scope})

    return scoped


def _statistic(what: str) -> Callable[..., Any]:
    def method(self: Distribution, name: str = what) -> Any:
        with name_scope(self.name), name_scope(name):
            return _named(result_path(self, what), lambda: self._compute(what))

    return method


def _function(what: str) -> Callable[..., Any]:
    def method(self: Distribution, value: TensorLike, name: str = what) -> Any:
        with name_scope(self.name), name_scope(name):
            x = convert_to_tensor(value, None, "value", self.dtype)
            return _named(result_path(self, what), lambda: self._compute(what, x))

    return method


class Distribution:
    """A batch of distributions over events of one shape."""

    def __init__(
        self,
        dtype: Any,
        reparameterization_type: ReparameterizationType,
        validate_args: bool,
        allow_nan_stats: bool,
        parameters: dict[str, Any] | None = None,
        graph_parents: Any = None,
        name: str | None = None,
    ) -> None:
        self.dtype, self.reparameterization_type = dtype, reparameterization_type
        self.validate_args, self.allow_nan_stats = validate_args, allow_nan_stats
        self._parameters = parameters or {}
        with name_scope(name or type(self).__name__) as scope:
            self.name = scope

    @property
    def parameters(self) -> dict[str, Any]:
        return {key: x for key, x in self._parameters.items() if key not in ("self", "__class__")}

    def copy(self, **override_parameters_kwargs: Any) -> Self:
        return type(self)(**self.parameters | override_parameters_kwargs)

    def _batch_shape(self) -> TensorShape:
        return TensorShape(None)

    def _event_shape(self) -> TensorShape:
        return TensorShape(None)

    @property
    def batch_shape(self) -> TensorShape:
        return TensorShape(self._batch_shape())

    @property
    def event_shape(self) -> TensorShape:
        return TensorShape(self._event_shape())

    def _sizes(self, what: str, name: str) -> Any:
        known = getattr(self, what)
        with name_scope(self.name), name_scope(name):
            if known.is_fully_defined():
                return convert_to_tensor(known.as_list(), int32)
            return self._compute(f"{what}_tensor")

    def batch_shape_tensor(self, name: str = "batch_shape_tensor") -> Any:
        return self._sizes("batch_shape", name)

    def event_shape_tensor(self, name: str = "event_shape_tensor") -> Any:
        return self._sizes("event_shape", name)

    def is_scalar_batch(self, name: str = "is_scalar_batch") -> Tensor:
        return m.equal(arrays.size(self.batch_shape_tensor()), 0, name)

    def is_scalar_event(self, name: str = "is_scalar_event") -> Tensor:
        return m.equal(arrays.size(self.event_shape_tensor()), 0, name)

    def _compute(self, what: str, *arguments: Any) -> Any:
        if hasattr(self, f"_{what}"):
            return getattr(self, f"_{what}")(*arguments)
        if what in _DERIVED and hasattr(self, f"_{_DERIVED[what][0]}"):
            source, convert = _DERIVED[what]
            return convert(self._compute(source, *arguments))
        raise NotImplementedError(f"{type(self).__name__} has no {what}")

    def sample(self, sample_shape: Any = (), seed: int | None = None, name: str = "sample") -> Any:
        with name_scope(self.name), name_scope(name):
            return _named(result_path(self, "sample"), lambda: self._sample(sample_shape, seed))

    def _sample(self, sample_shape: Any, seed: int | None) -> Tensor:
        sizes = arrays.reshape(m.to_int32(convert_to_tensor(sample_shape, None, None, int32)), [-1])
        known = sizes.type.value
        count = reduce_prod(sizes) if known is None or None in known else math.prod(known)
        draws = self._compute("sample_n", count, seed)
        result = arrays.reshape(draws, arrays.concat([sizes, arrays.shape(draws)[1:]], 0))
        result.set_shape(
            TensorShape(known).concatenate(self.batch_shape).concatenate(self.event_shape)
        )
        return result

    prob, log_prob, cdf, log_cdf = map(_function, ["prob", "log_prob", "cdf", "log_cdf"])
    survival_function, quantile = _function("survival_function"), _function("quantile")
    log_survival_function = _function("log_survival_function")
    mean, mode, entropy = map(_statistic, ["mean", "mode", "entropy"])
    variance, stddev, covariance = map(_statistic, ["variance", "stddev", "covariance"])

    def kl_divergence(self, other: Distribution, name: str = "kl_divergence") -> Any:
        with name_scope(self.name), name_scope(name):
            result = kl_divergence(self, other, self.allow_nan_stats)
        return formerly(result, name)

    def cross_entropy(self, other: Distribution, name: str = "cross_entropy") -> Any:
        with name_scope(self.name), name_scope(name):
            return self.entropy() + kl_divergence(self, other, self.allow_nan_stats)

    def __repr__(self) -> str:
        shapes = f"batch_shape={self.batch_shape} event_shape={self.event_shape}"
        return f"<tf.distributions.{type(self).__name__} '{self.name}' {shapes}>"


class Family(Distribution):
    """A distribution whose shapes are those of its parameters."""

    event_rank = 0
    reparameterized = True
    # A tensor with the shape of one sample.
    _like: Tensor

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        given = inspect.signature(cls.__init__).bind_partial(self, *args, **kwargs)
        given.apply_defaults()
        self._parameters = given.arguments
        return self

    def _begin(self, dtype: Any, validate_args: bool, allow_nan_stats: bool, name: str) -> None:
        kind = FULLY_REPARAMETERIZED if self.reparameterized else NOT_REPARAMETERIZED
        Distribution.__init__(
            self, dtype, kind, validate_args, allow_nan_stats, self._parameters, name=name
        )

    def _floats(
        self, options: tuple[bool, bool, str], positive: str = "", **given: Any
    ) -> list[Any]:
        """Begin with parameters of one float type, which broadcast to the shape of a sample."""
        tensors = convert_alike(*given.values(), names=list(given))
        if not tensors[0].dtype.is_floating:
            raise ValueError(f"{' and '.join(given)} must be floats, not {tensors[0].dtype.name}")
        self._begin(tensors[0].dtype, *options)
        self._like = functools.reduce(m.add, map(arrays.zeros_like, tensors))
        return [
            with_dependencies([assert_positive(x, message=f"{key} must be positive")], x)
            if self.validate_args and key in positive.split()
            else x
            for key, x in zip(given, tensors, strict=True)
        ]

    def _valid(self, x: Tensor, condition: Tensor, problem: str) -> Any:
        return checked(x, condition, problem) if self.validate_args else x

    def _where_defined(self, condition: Tensor, statistic: Tensor) -> Any:
        if self.allow_nan_stats:
            return where_v2(condition, statistic + self._like, math.nan)
        return checked(statistic + self._like, condition, "The statistic is not defined")

    def _batch_shape(self) -> TensorShape:
        return TensorShape(self._like.shape[: -self.event_rank or None])

    def _batch_shape_tensor(self) -> Tensor:
        return arrays.shape(self._like)[: -self.event_rank or None]

    def _event_shape(self) -> TensorShape:
        if self._like.type.rank is None or not self.event_rank:
            return TensorShape([None] * self.event_rank)
        return TensorShape(self._like.shape[-self.event_rank :])

    def _event_shape_tensor(self) -> Tensor:
        return arrays.shape(self._like)[-self.event_rank :]

    def _shape_of(self, count: Any) -> Tensor:
        return arrays.concat([[count], arrays.shape(self._like)], 0)


def another_seed(seed: int | None, salt: str) -> int | None:
    """The seed of a second stream, derived as TensorFlow derives it."""
    digest = hashlib.md5(f"{seed}{salt}".encode(), usedforsecurity=False).hexdigest()
    return None if seed is None else int(digest[:8], 16) & 0x7FFFFFFF


_DIVERGENCES: dict[tuple[type, type], Callable[..., Any]] = {}


def RegisterKL(dist_cls_a: type, dist_cls_b: type) -> Callable[[Callable[..., Any]], Any]:
    """Decorates `function(a, b, name)`, which gives the divergence of `a` from `b`."""

    def register(function: Callable[..., Any]) -> Any:
        if _DIVERGENCES.setdefault((dist_cls_a, dist_cls_b), function) is not function:
            raise ValueError(f"KL({dist_cls_a.__name__} || {dist_cls_b.__name__}) is registered")
        return function

    return register


def kl_divergence(
    distribution_a: Any, distribution_b: Any, allow_nan_stats: bool = True, name: Any = None
) -> Any:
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
    return formerly(result, name) if name and path else result
