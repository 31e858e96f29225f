"""Resizing with a filter that can widen as the image shrinks, which is to say with antialiasing."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from graphflow._src.core.tensor import Tensor
from graphflow._src.image.geometry import HEIGHT, WIDTH
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.indexing import gather, where_v2
from graphflow._src.ops.reductions import reduce_sum

# Weights that sum to less than this are dropped, and not normalised.
_LEAST_TOTAL = 1000 * float(np.finfo(np.float32).tiny)


class _Filter(NamedTuple):
    radius: float
    weight: Callable[[Tensor], Tensor]  # by the distance, within the radius


def _lanczos(radius: int, x: Tensor) -> Tensor:
    angle = math.pi * m.maximum(x, 1e-3)
    return where_v2(x <= 1e-3, 1, radius * m.sin(angle) * m.sin(angle / radius) / (angle * angle))


def _cubic(near: tuple[float, ...], far: tuple[float, ...]) -> _Filter:
    """By the coefficients of two polynomials, for distances under and over 1."""

    def polynomial(x: Tensor, a: float, b: float, c: float, d: float) -> Tensor:
        return ((a * x + b) * x + c) * x + d

    return _Filter(2, lambda x: where_v2(x < 1, polynomial(x, *near), polynomial(x, *far)))


_FILTERS = {
    **{f"lanczos{n}": _Filter(n, functools.partial(_lanczos, n)) for n in (1, 3, 5)},
    "box": _Filter(1, lambda x: (1 + m.sign(0.5 - x)) / 2),
    "gaussian": _Filter(1.5, lambda x: m.exp(-2 * x * x)),
    "keyscubic": _cubic((1.5, -2.5, 0, 1), (-0.5, 2.5, -4, 2)),
    "mitchellcubic": _cubic((7 / 6, -2, 0, 8 / 9), (-7 / 18, 2, -10 / 3, 16 / 9)),
    "triangle": _Filter(1, lambda x: 1 - x),
}


def scale_and_translate(
    images: Tensor, size: Tensor, scale: Tensor, shift: Tensor, kernel_type: str, antialias: bool
) -> Tensor:
    """Images in float32. `size`, `scale` and `shift` are each for the rows and the columns."""
    radius, weight = _FILTERS[kernel_type.lower()]
    x = m.to_float(images)
    for at, axis in enumerate((HEIGHT, WIDTH)):
        length, step = m.to_float(arrays.dimension(x, axis)), 1 / scale[at]
        stretch = m.maximum(step, 1) if antialias else arrays.ones_like(step)
        centres = (m.to_float(arrays.range(size[at])) + 0.5) * step - step * shift[at]
        taps = arrays.range(m.minimum(2 * m.ceil(radius * stretch) + 1, length))
        positions = m.maximum(m.ceil(centres - radius * stretch - 0.5), 0) + taps[:, None]
        distances = abs((positions + 0.5 - centres) * (1 / stretch))
        counts = (distances < radius) & (positions < length) & (centres >= 0) & (centres <= length)
        weights = where_v2(counts, weight(distances), 0)
        total = reduce_sum(weights, 0)
        weights *= where_v2(abs(total) >= _LEAST_TOTAL, 1 / total, 0)
        pixels = gather(x, m.to_int32(m.minimum(positions, length - 1)), axis=axis)
        x = reduce_sum(pixels * weights[(..., *[None] * (-1 - axis))], axis - 1)
    x.set_shape([None, *(size.type.value or [None] * 2), None])
    return x
