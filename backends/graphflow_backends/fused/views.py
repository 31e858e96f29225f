"""Memory, and strided views of it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from graphflow_backends.strides import contiguous_strides, merged
from graphflow_format.ir.dtypes import Array, DType
from graphflow_format.ir.terms import Sizes


@dataclass(eq=False)
class Buffer:
    """One of a run's arguments, or an `array` that never moves: a constant or scratch memory."""

    size: int
    argument: int | None = None
    array: Array | None = None


class View(NamedTuple):
    """Strides and the offset count elements."""

    buffer: Buffer
    dtype: DType
    shape: Sizes
    strides: Sizes
    offset: int = 0

    @classmethod
    def whole(cls, buffer: Buffer, dtype: DType, shape: Sizes) -> View:
        return cls(buffer, dtype, shape, contiguous_strides(shape))

    @classmethod
    def scratch(cls, dtype: DType, shape: Sizes) -> View:
        return cls.whole(Buffer(math.prod(shape) * dtype.size), dtype, shape)

    def transpose(self, order: Sequence[int]) -> View:
        shape, strides = (
            tuple(each[axis] for axis in order) for each in (self.shape, self.strides)
        )
        return self._replace(shape=shape, strides=strides)

    def broadcast(self, shape: Sizes) -> View:
        own = (
            0 if size == 1 else step for size, step in zip(self.shape, self.strides, strict=True)
        )
        return self._replace(shape=shape, strides=(*[0] * (len(shape) - len(self.shape)), *own))

    def unbroadcast(self) -> View:
        sizes = (size if step else 1 for size, step in zip(self.shape, self.strides, strict=True))
        return self._replace(shape=tuple(sizes))

    def slice(self, spans: Sequence[range]) -> View:
        axes = list(zip(spans, self.strides, strict=True))
        return self._replace(
            shape=tuple(map(len, spans)),
            strides=tuple(span.step * stride for span, stride in axes),
            offset=self.offset + sum(span.start * stride for span, stride in axes),
        )

    def reverse(self, axes: Sequence[int]) -> View:
        return self.slice(
            [range(n)[:: -1 if axis in axes else 1] for axis, n in enumerate(self.shape)]
        )

    def squeezed(self) -> View:
        return self.transpose([axis for axis, size in enumerate(self.shape) if size != 1])

    def split(self, shape: Sizes) -> View:
        """With a shape that is `refined` from its own, which never needs a copy."""
        view = self.squeezed()
        if view.shape == shape:
            return view
        reshaped = view.reshape(shape)
        assert reshaped is not None
        return reshaped

    def reshape(self, shape: Sizes) -> View | None:
        """None if the elements would have to be copied."""
        runs = merged(self.shape, [self.strides])
        strides, left, step = [], 1, 0
        for size in reversed(shape):
            if left == 1 and size != 1:
                left, (step,) = runs.pop()
            if left % size:
                return None
            strides.append(step)
            left, step = left // size, step * size
        return self._replace(shape=shape, strides=tuple(reversed(strides)))


def refined(first: Sizes, second: Sizes) -> Sizes | None:
    """The shape that comes of splitting axes of either of two of one size, if there is one."""
    cuts = {math.prod(shape[axis:]) for shape in (first, second) for axis in range(len(shape) + 1)}
    pairs = list(itertools.pairwise(sorted(cuts, reverse=True)))
    return None if any(a % b for a, b in pairs) else tuple(a // b for a, b in pairs)
