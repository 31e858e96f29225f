"""What the built-in distributions share: checked parameters, and shapes that follow from them."""

from __future__ import annotations

import functools
import hashlib
import inspect
import math
from collections.abc import Callable
from typing import ParamSpec, Self

from graphflow._src.core.build import convert_alike
from graphflow._src.core.naming import hidden
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import TensorLike
from graphflow._src.distributions.base import (
    FULLY_REPARAMETERIZED,
    NOT_REPARAMETERIZED,
    Distribution,
)
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.assertions import assert_positive, checked
from graphflow._src.ops.control import with_dependencies
from graphflow._src.ops.indexing import where_v2
from graphflow._src.ops.typing import Extent
from graphflow_format.ir.dtypes import DType

_P = ParamSpec("_P")


def constructor(init: Callable[_P, None]) -> Callable[_P, None]:
    """Decorates an `__init__`, so that its ops are within the scope of its `name`."""
    signature = inspect.signature(init)

    @functools.wraps(init)
    def scoped(*args: _P.args, **kwargs: _P.kwargs) -> None:
        given = signature.bind(*args, **kwargs)
        given.apply_defaults()
        with name_scope(given.arguments["name"], type(args[0]).__name__) as scope, hidden("init"):
            given.arguments["name"] = scope
            init(*given.args, **given.kwargs)

    return scoped


class Family(Distribution):
    """A distribution whose shapes are those of its parameters."""

    event_rank = 0
    reparameterized = True
    # Zeros in the shape of one sample. Adding them broadcasts a result to that shape.
    _like: Tensor

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        self = super().__new__(cls)
        given = inspect.signature(cls.__init__).bind_partial(self, *args, **kwargs)
        given.apply_defaults()
        self._parameters = given.arguments
        return self

    def _init_base(
        self, dtype: DType, validate_args: bool, allow_nan_stats: bool, name: str
    ) -> None:
        kind = FULLY_REPARAMETERIZED if self.reparameterized else NOT_REPARAMETERIZED
        Distribution.__init__(
            self, dtype, kind, validate_args, allow_nan_stats, self._parameters, name=name
        )

    def _floats(
        self, options: tuple[bool, bool, str], positive: str = "", **given: TensorLike
    ) -> list[Tensor]:
        """Initialize from parameters of one float type, which broadcast to a sample's shape.

        `options` are `validate_args`, `allow_nan_stats` and `name`. `positive` names the parameters
        that must be positive, with spaces between them.
        """
        tensors = convert_alike(*given.values(), names=list(given))
        if not tensors[0].dtype.is_floating:
            raise ValueError(f"{' and '.join(given)} must be floats, not {tensors[0].dtype.name}")
        self._init_base(tensors[0].dtype, *options)
        self._like = functools.reduce(m.add, map(arrays.zeros_like, tensors))
        return [
            with_dependencies([assert_positive(x, message=f"{key} must be positive")], x)
            if self.validate_args and key in positive.split()
            else x
            for key, x in zip(given, tensors, strict=True)
        ]

    def _valid(self, x: Tensor, condition: Tensor, problem: str) -> Tensor:
        """`x`, checked against `condition` if `validate_args` is set."""
        return checked(x, condition, problem) if self.validate_args else x

    def _where_defined(self, condition: Tensor, statistic: Tensor) -> Tensor:
        """`statistic` where `condition` holds. Elsewhere NaN, or an error if NaN is not allowed."""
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

    def _shape_of(self, count: Extent) -> Tensor:
        """The shape of `count` samples."""
        return arrays.concat([[count], arrays.shape(self._like)], 0)


def another_seed(seed: int | None, salt: str) -> int | None:
    """The seed of a second stream, derived as TensorFlow derives it."""
    digest = hashlib.md5(f"{seed}{salt}".encode(), usedforsecurity=False).hexdigest()
    return None if seed is None else int(digest[:8], 16) & 0x7FFFFFFF
