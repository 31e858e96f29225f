"""The distances between an array's elements."""

from __future__ import annotations

import math
from collections.abc import Sequence

from graphflow_format.ir.terms import Sizes


def contiguous_strides(shape: Sizes) -> Sizes:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def merged(shape: Sizes, strides: Sequence[Sizes]) -> list[tuple[int, Sizes]]:
    """The fewest axes that walk several views in the same order: each size, and its strides."""
    axes: list[tuple[int, Sizes]] = []
    for axis, size in enumerate(shape):
        steps = tuple(each[axis] for each in strides)
        if size != 1:
            joins = axes and axes[-1][1] == tuple(step * size for step in steps)
            axes.append((axes.pop()[0] * size if joins else size, steps))
    return axes
