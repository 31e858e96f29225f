"""keras.constraints."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import Axes
from graphflow._src.keras import backend as K
from graphflow._src.keras import objects
from graphflow._src.ops.elementwise import cast
from graphflow._src.ops.indexing import gather_nd


class Constraint(objects.Configured):
    """A function that gives the value that a weight takes after each step."""

    def __call__(self, w: Tensor) -> Tensor:
        return w


def _norms(w: Tensor, axis: Axes) -> Tensor:
    return K.sqrt(K.sum(w * w, axis, keepdims=True))


class NonNeg(Constraint):
    """Zeroes the negative elements."""

    def __call__(self, w: Tensor) -> Tensor:
        return w * cast(w >= 0, w.dtype)


@dataclass(eq=False)
class UnitNorm(Constraint):
    """Scales the vectors along `axis` to length 1."""

    axis: Axes = 0

    def __call__(self, w: Tensor) -> Tensor:
        return w / (K.epsilon() + _norms(w, self.axis))


@dataclass(eq=False)
class MinMaxNorm(Constraint):
    """Moves the lengths of the vectors along `axis` into a range, by `rate` of the way."""

    min_value: float = 0.0
    max_value: float = 1.0
    rate: float = 1.0
    axis: Axes = 0

    def __call__(self, w: Tensor) -> Tensor:
        norms = _norms(w, self.axis)
        wanted = self.rate * K.clip(norms, self.min_value, self.max_value) + (1 - self.rate) * norms
        return w * (wanted / (K.epsilon() + norms))


@dataclass(eq=False)
class MaxNorm(Constraint):
    """Shortens the vectors along `axis` that are longer than `max_value`."""

    max_value: float = 2
    axis: Axes = 0

    def __call__(self, w: Tensor) -> Tensor:
        return MinMaxNorm(0, self.max_value, axis=self.axis)(w)


class RadialConstraint(Constraint):
    """Gives each square ring of a convolution's window one value from the diagonal."""

    def __call__(self, w: Tensor) -> Tensor:
        size = int(w.shape.with_rank(4)[0].merge_with(w.shape[1]))
        outward = np.maximum(np.arange(size), np.arange(size)[::-1]) - size // 2
        rings = np.maximum.outer(outward, outward)
        # TensorFlow's choice of element, which for an odd size is that of the ring inside.
        corners = size // 2 + rings - ((rings == 0) | (size % 2 == 1))
        return gather_nd(w, np.stack([corners, corners], -1))


max_norm = maxnorm = MaxNorm
non_neg = nonneg = NonNeg
unit_norm = unitnorm = UnitNorm
min_max_norm, radial_constraint = MinMaxNorm, RadialConstraint


def serialize(constraint: objects.Identifier) -> objects.Serialized:
    """A constraint's class and config."""
    return objects.serialize_keras_object(constraint)


def deserialize(
    config: objects.Identifier, custom_objects: objects.CustomObjects = None
) -> Callable[[Tensor], Tensor] | None:
    """The constraint of this name or config."""
    known = objects.defined_in(globals())
    found: Constraint | None = objects.deserialize_keras_object(
        config, known, custom_objects, "constraint"
    )
    return found


def get(identifier: objects.Identifier) -> Callable[[Tensor], Tensor] | None:
    """The constraint that an argument stands for."""
    return deserialize(identifier)
