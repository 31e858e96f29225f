"""Images seen through a projective transform, with a rule for what lies beyond their edges."""

from __future__ import annotations

from collections.abc import Callable

from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.image.geometry import extent
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.indexing import gather, where_v2
from graphflow._src.ops.typing import Extent
from graphflow_format.ir.dtypes import float32, int32


def pixels_at(images: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """[batch, ..., channel], for positions of rank 3 that lie within each image."""
    height, width = extent(images)
    numbers = arrays.range(arrays.dimension(images, 0))[:, None, None]
    flat = arrays.reshape(images, [-1, arrays.dimension(images, 3)])
    return gather(flat, (numbers * height + rows) * width + columns)


def _or_fill(images: Tensor, y: Tensor, x: Tensor, fill: Tensor) -> Tensor:
    height, width = (m.cast(size, float32) for size in extent(images))
    inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
    found = pixels_at(images, *(m.cast(where_v2(inside, z, 0), int32) for z in (y, x)))
    return where_v2(inside[..., None], found, m.cast(fill, images.dtype))


def _nearest(images: Tensor, y: Tensor, x: Tensor, fill: Tensor) -> Tensor:
    row, column = (m.sign(z) * m.floor(abs(z) + 0.5) for z in (y, x))
    return _or_fill(images, row, column, fill)


def _bilinear(images: Tensor, y: Tensor, x: Tensor, fill: Tensor) -> Tensor:
    top, left, values = m.floor(y), m.floor(x), m.cast(images, float32)
    down, across = (y - top)[..., None], (x - left)[..., None]
    upper, lower = (
        (1 - across) * _or_fill(values, row, left, fill)
        + across * _or_fill(values, row, left + 1, fill)
        for row in (top, top + 1)
    )
    return m.cast((1 - down) * upper + down * lower, images.dtype)


def _clamped(at: Tensor, length: Tensor) -> Tensor:
    return m.minimum(m.maximum(at, 0), length - 1)


def _reflected(at: Tensor, length: Tensor) -> Tensor:
    turn = at % (2 * length)
    return _clamped(where_v2(turn < length, turn, 2 * length - turn - 1), length)


def _wrapped(at: Tensor, length: Tensor) -> Tensor:
    """TensorFlow counts the laps by the last position, and so not by the length."""
    laps = m.floor(m.div_no_nan(abs(at), length - 1))
    ahead = where_v2(at > length - 1, at - length * laps, at)
    return _clamped(where_v2(at < 0, at + length * (laps + 1), ahead), length)


INTERPOLATIONS = {"NEAREST": _nearest, "BILINEAR": _bilinear}
# Where a position along an axis of some length is read.
_FILL_MODES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "CONSTANT": lambda at, length: at,
    "NEAREST": _clamped,
    "REFLECT": _reflected,
    "WRAP": _wrapped,
}


def projected(
    images: Tensor,
    transforms: Tensor,
    interpolation: str,
    height: Extent,
    width: Extent,
    fill_mode: str = "CONSTANT",
    fill_value: TensorLike = 0,
) -> Tensor:
    """Each row of `transforms` takes a point of the result to the point that it shows."""
    a0, a1, a2, b0, b1, b2, c0, c1 = arrays.unstack(transforms[:, None, None], 8, 3)
    y, x = (m.cast(arrays.range(size), float32) for size in (height, width))
    y = y[:, None]
    scale, sources = c0 * x + c1 * y + 1, (b0 * x + b1 * y + b2, a0 * x + a1 * y + a2)
    # A point at infinity lies outside the image.
    rows, columns = (
        where_v2(m.equal(scale, 0), -2, _FILL_MODES[fill_mode](z / scale, m.cast(size, float32)))
        for z, size in zip(sources, extent(images), strict=True)
    )
    return INTERPOLATIONS[interpolation](images, rows, columns, m.cast(fill_value, images.dtype))
