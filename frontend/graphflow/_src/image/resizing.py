"""Resizing, one axis at a time. Positions are worked out in float32, as TensorFlow's are."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.composites import decomposition
from graphflow._src.core.naming import composite, was_at
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.image.geometry import (
    HEIGHT,
    WIDTH,
    extent,
    image_result,
    of_known_rank,
    pad_to_bounding_box,
)
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.arguments import required, required_name
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.indexing import gather, gather_nd, where_v2
from graphflow._src.ops.reductions import reduce_max, reduce_min, reduce_sum
from graphflow._src.ops.typing import Extent
from graphflow_format.ir.dtypes import int32

# TensorFlow looks its cubic weights up in a table with this many steps to a pixel.
_CUBIC_STEPS = 1024


class ResizeMethod:
    """The ways in which `resize_images` can interpolate."""

    BILINEAR, NEAREST_NEIGHBOR, BICUBIC, AREA = range(4)


class _Grid(NamedTuple):
    """Where the new pixels along one axis of `image` lie among the old."""

    image: Tensor
    axis: int
    length: Tensor
    align_corners: bool
    half_pixel_centers: bool

    @property
    def last(self) -> Extent:
        return arrays.dimension(self.image, self.axis) - 1

    @property
    def scale(self) -> Tensor:
        gap = m.minimum(self.length - 1, int(self.align_corners))
        return m.to_float(self.last + 1 - gap) / m.to_float(self.length - gap)

    def scaled(self, offset: float) -> Tensor:
        return (m.to_float(arrays.range(self.length)) + offset) * self.scale

    def centres(self) -> Tensor:
        return self.scaled(0.5) - 0.5 if self.half_pixel_centers else self.scaled(0)

    def pixels(self, positions: Tensor) -> Tensor:
        """The old pixels at `positions`. The edge repeats for those beyond it."""
        indices = m.minimum(m.maximum(m.to_int32(positions), 0), self.last)
        return gather(self.image, indices, axis=self.axis)

    def spread(self, weights: Tensor) -> Tensor:
        return weights[(..., *[None] * (-1 - self.axis))]


def _nearest(grid: _Grid) -> Tensor:
    positions = grid.scaled(0.5 * grid.half_pixel_centers)
    return grid.pixels(positions + 0.5 * grid.align_corners)


def _linear(grid: _Grid) -> Tensor:
    centres = grid.centres()
    before, after = (m.to_float(grid.pixels(whole(centres))) for whole in (m.floor, m.ceil))
    return before + (after - before) * grid.spread(centres - m.floor(centres))


def _cubic(grid: _Grid) -> Tensor:
    """Bicubic interpolation along one axis, with Keys's kernel."""
    a, centres = -0.5 if grid.half_pixel_centers else -0.75, grid.centres()
    taps, whole = np.arange(-1, 3, dtype=np.float32)[:, None], m.floor(centres)
    x = abs(m.round((centres - whole) * _CUBIC_STEPS) / _CUBIC_STEPS - taps)
    weights = where_v2(x <= 1, ((a + 2) * x - (a + 3)) * x * x + 1, (((x - 5) * x + 8) * x - 4) * a)
    positions = whole + taps
    if grid.half_pixel_centers:
        weights = where_v2((positions >= 0) & (positions <= m.to_float(grid.last)), weights, 0)
        weights /= reduce_sum(weights, 0)
    pairs = zip(arrays.unstack(positions, 4), arrays.unstack(weights, 4), strict=True)
    return functools.reduce(
        m.add, (m.to_float(grid.pixels(at)) * grid.spread(w) for at, w in pairs)
    )


def _area(grid: _Grid) -> Tensor:
    start, stop = grid.scaled(0), grid.scaled(1)
    positions = m.floor(start) + arrays.range(m.ceil(grid.scale) + 1)[:, None]
    overlaps = m.maximum(m.minimum(positions + 1, stop) - m.maximum(positions, start), 0)
    parts = m.to_float(grid.pixels(positions)) * grid.spread(overlaps / grid.scale)
    return reduce_sum(parts, grid.axis - 1)


def _resampled(
    resample: Callable[[_Grid], Tensor],
    x: Tensor,
    sizes: Tensor,
    align_corners: bool,
    half_pixel_centers: bool = False,
) -> Tensor:
    if align_corners and half_pixel_centers:
        raise ValueError("Only one of align_corners and half_pixel_centers can be set")
    if not sizes.shape.is_compatible_with([2]):
        raise ValueError(f"size must hold a height and a width, but has shape {sizes.shape}")
    x = checked(x, sizes > 0, "The new height and width must be positive")
    for axis, length in ((WIDTH, sizes[1]), (HEIGHT, sizes[0])):
        x = resample(_Grid(x, axis, length, align_corners, half_pixel_centers))
    x.set_shape([None, *(sizes.type.value or [None] * 2), None])
    return x


decomposition("ResizeBilinear")(functools.partial(_resampled, _linear))
decomposition("ResizeNearestNeighbor")(functools.partial(_resampled, _nearest))
decomposition("ResizeBicubic")(functools.partial(_resampled, _cubic))
decomposition("ResizeArea")(functools.partial(_resampled, _area))


def _resize(
    op_type: str, images: TensorLike, size: TensorLike, name: str | None, **attrs: bool
) -> Tensor:
    with name_scope(name, op_type, [images, size]) as scope:
        sizes = m.to_int32(convert_to_tensor(size, name="size", dtype_hint=int32))
        return apply(op_type, images, sizes, name=scope, **attrs)


def resize_bilinear(
    images: TensorLike,
    size: TensorLike,
    align_corners: bool = False,
    name: str | None = None,
    half_pixel_centers: bool = False,
) -> Tensor:
    """Images of a new size, in float32, interpolated among the four nearest pixels."""
    attrs = {"align_corners": align_corners, "half_pixel_centers": half_pixel_centers}
    return _resize("ResizeBilinear", images, size, name, **attrs)


def resize_bicubic(
    images: TensorLike,
    size: TensorLike,
    align_corners: bool = False,
    name: str | None = None,
    half_pixel_centers: bool = False,
) -> Tensor:
    """Images of a new size, in float32, interpolated among the sixteen nearest pixels."""
    attrs = {"align_corners": align_corners, "half_pixel_centers": half_pixel_centers}
    return _resize("ResizeBicubic", images, size, name, **attrs)


def resize_nearest_neighbor(
    images: TensorLike,
    size: TensorLike,
    align_corners: bool = False,
    name: str | None = None,
    half_pixel_centers: bool = False,
) -> Tensor:
    """Images of a new size, in their own dtype, with each pixel copied from the nearest."""
    attrs = {"align_corners": align_corners, "half_pixel_centers": half_pixel_centers}
    return _resize("ResizeNearestNeighbor", images, size, name, **attrs)


def resize_area(
    images: TensorLike, size: TensorLike, align_corners: bool = False, name: str | None = None
) -> Tensor:
    """Images of a new size, in float32, with each pixel the mean of those that it covers."""
    return _resize("ResizeArea", images, size, name, align_corners=align_corners)


_METHODS: dict[int | str, Callable[[Tensor, Tensor, bool], Tensor]] = {
    ResizeMethod.BILINEAR: resize_bilinear,
    ResizeMethod.NEAREST_NEIGHBOR: resize_nearest_neighbor,
    ResizeMethod.BICUBIC: resize_bicubic,
    ResizeMethod.AREA: resize_area,
    "bilinear": resize_bilinear,
    "nearest": resize_nearest_neighbor,
    "bicubic": resize_bicubic,
    "area": resize_area,
}


def resize_images(
    images: TensorLike,
    size: TensorLike,
    method: int | str = ResizeMethod.BILINEAR,
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> Tensor:
    """An image or a batch at a new height and width, by one of ResizeMethod.

    Images that are known to have that size come back as they are, in their own dtype.
    """
    if method not in _METHODS:
        raise ValueError(f"There is no resize method {method!r}")
    with name_scope(name, "resize", [images, size]):
        x, sizes = of_known_rank(images), convert_to_tensor(size, dtype_hint=int32)
        if not sizes.dtype.is_integer:
            raise ValueError(f"size must be two integers, not {sizes!r}")
        old = x.shape[HEIGHT:-1]
        if preserve_aspect_ratio and old.is_fully_defined() and all(sizes.type.value or [None]):
            current = np.array(old.as_list(), np.float32)
            fitted = np.round(min(np.float32(sizes.type.value) / current) * current)
            sizes = convert_to_tensor(fitted.astype(np.int32))
        elif preserve_aspect_ratio:
            lengths = m.to_float(extent(x))
            sizes = m.to_int32(m.round(reduce_min(m.to_float(sizes) / lengths) * lengths))
        if old.is_fully_defined() and old.sizes == sizes.type.value:
            return x
        if x.type.rank == 4:
            return _METHODS[method](x, sizes, align_corners)
        batch = _METHODS[method](arrays.expand_dims(x, 0), sizes, align_corners)
        return was_at(arrays.squeeze(batch, 0), r"Resize.*")


resize = resize_images


def resize_image_with_pad(
    image: TensorLike,
    target_height: TensorLike,
    target_width: TensorLike,
    method: int | str = ResizeMethod.BILINEAR,
    align_corners: bool = False,
) -> Tensor:
    """The image at the largest size that fits, in the middle of zeros."""
    with composite(None, "resize_image_with_pad", [image]):
        x = of_known_rank(image)
        old, target = m.to_float(extent(x)), m.to_float([target_height, target_width])
        new = old / reduce_max(old / target)
        top, left = arrays.unstack(m.to_int32(m.maximum((target - new) / 2, 0)))
        resized = resize_images(x, m.to_int32(new), method, align_corners)
        padded = pad_to_bounding_box(resized, top, left, target_height, target_width)
        return image_result(padded, "pad_to_bounding_box/Pad")


def _across_box(start: Tensor, stop: Tensor, count: Tensor, last: Tensor) -> Tensor:
    """For each box, `count` evenly spaced positions, or the middle for one."""
    step = (stop - start) * last / m.to_float(m.maximum(count - 1, 1))
    spaced = start * last + m.to_float(arrays.range(count)) * step
    return where_v2(count > 1, spaced, 0.5 * (start + stop) * last)


@decomposition("CropAndResize")
def _crops(
    x: Tensor, boxes: Tensor, owners: Tensor, sizes: Tensor, method: str, extrapolation_value: float
) -> Tensor:
    top, left, bottom, right = arrays.split(boxes, 4, 1)
    last_row, last_column = (m.to_float(size - 1) for size in extent(x))
    rows = _across_box(top, bottom, sizes[0], last_row)[:, :, None]
    columns = _across_box(left, right, sizes[1], last_column)[:, None, :]
    inside = (rows >= 0) & (rows <= last_row) & (columns >= 0) & (columns <= last_column)

    def pixels(row: Tensor, column: Tensor) -> Tensor:
        parts = (m.to_int32(where_v2(inside, part, 0)) for part in (row, column))
        everywhere = arrays.broadcast_to(owners[:, None, None], arrays.shape(inside))
        return m.to_float(gather_nd(x, arrays.stack([everywhere, *parts], -1)))

    def between(at: Tensor, value: Callable[[Tensor], Tensor]) -> Tensor:
        if method == "nearest":
            return value(at + 0.5)
        before = value(m.floor(at))
        return before + (value(m.ceil(at)) - before) * (at - m.floor(at))[..., None]

    crops = between(rows, lambda row: between(columns, functools.partial(pixels, row)))
    return where_v2(inside[..., None], crops, extrapolation_value)


def crop_and_resize(
    image: TensorLike,
    boxes: TensorLike,
    box_ind: TensorLike | None = None,
    crop_size: TensorLike | None = None,
    method: str = "bilinear",
    extrapolation_value: float = 0,
    name: str | None = None,
    box_indices: TensorLike | None = None,
) -> Tensor:
    """A crop for each box, resized to `crop_size`.

    Boxes are (top, left, bottom, right), from 0 to 1, each in the image that `box_ind` names.
    """
    owners = required_name("box_indices", box_indices, "box_ind", box_ind)
    with name_scope(name, "CropAndResize", [image, boxes]) as scope:
        inputs = image, m.to_float(boxes), m.to_int32(owners), required("crop_size", crop_size)
        attrs = {"method": method, "extrapolation_value": extrapolation_value}
        return apply("CropAndResize", *inputs, name=scope, **attrs)
