"""Boxes in images, each given by two opposite corners: (y1, x1, y2, x2)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays, random
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.indexing import gather, where_v2
from graphflow._src.ops.reductions import argmax, reduce_any, reduce_max, reduce_prod
from graphflow._src.ops.typing import Extent
from graphflow_format.ir.dtypes import float32, int32

_COLORS: list[list[float]] = [
    [1, 1, 0, 1], [0, 0, 1, 1], [1, 0, 0, 1], [0, 1, 0, 1], [0.5, 0, 0.5, 1], [0.5, 0.5, 0, 1],
    [0.5, 0, 0, 1], [0, 0, 0.5, 1], [0, 1, 1, 1], [1, 0, 1, 1],
]  # fmt: skip


def non_max_suppression(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    name: str | None = None,
) -> Tensor:
    """The positions of the best boxes, without any that overlaps a better one too much."""
    limits = max_output_size, iou_threshold, score_threshold
    with name_scope(name, "non_max_suppression", [boxes, scores]):
        return apply("NonMaxSuppression", boxes, scores, *limits, name="NonMaxSuppressionV3")


def _span(first: Tensor, last: Tensor, size: Extent) -> tuple[Tensor, Tensor]:
    """[batch, box, size]: which positions of an axis a box covers, and which are its two ends."""
    scale = m.cast(size - 1, float32)
    first, last = (m.cast(x * scale, int32)[:, :, None] for x in (first, last))
    at = arrays.range(size)
    return (first <= at) & (at <= last), m.equal(at, first) | m.equal(at, last)


def draw_bounding_boxes(
    images: TensorLike, boxes: TensorLike, name: str | None = None, colors: TensorLike | None = None
) -> Tensor:
    """The images with the outline of each box drawn on them. Corners run from 0 to 1."""
    with name_scope(name, "DrawBoundingBoxes", [images, boxes]) as scope:
        x = convert_to_tensor(images, name="images")
        height, width, channels = (arrays.dimension(x, axis) for axis in (1, 2, 3))
        top, left, bottom, right = arrays.unstack(convert_to_tensor(boxes, float32), 4, 2)
        rows, end_rows = (y[:, :, :, None] for y in _span(top, bottom, height))
        columns, end_columns = (y[:, :, None] for y in _span(left, right, width))
        outlines = rows & columns & (end_rows | end_columns)
        numbers = arrays.range(arrays.dimension(top, 1))[:, None, None]
        on_top = reduce_max(where_v2(outlines, numbers, -1), 1)
        palette = m.cast(_COLORS if colors is None else colors, x.dtype)[:, :channels]
        if colors is None:  # a gray image's outlines are white
            palette = where_v2(m.equal(channels, 1), 1, palette)
        paint = gather(palette, on_top % arrays.dimension(palette, 0))
        return where_v2(on_top[..., None] >= 0, paint, x, scope)


class SampleDistortedBoundingBox(NamedTuple):
    """A crop, as the arguments of `tf.slice`, and as a box to draw."""

    begin: Tensor
    size: Tensor
    bboxes: Tensor


def sample_distorted_bounding_box(
    image_size: TensorLike,
    bounding_boxes: TensorLike,
    seed: int | None = None,
    seed2: int | None = None,
    min_object_covered: TensorLike = 0.1,
    aspect_ratio_range: Sequence[float] | None = None,
    area_range: Sequence[float] | None = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> SampleDistortedBoundingBox:
    """The first of some random crops that covers enough of a box, or else the whole image."""
    with name_scope(name, "sample_distorted_bounding_box", [image_size, bounding_boxes]):
        image_size = convert_to_tensor(image_size)
        whole = m.cast(image_size[:2], float32)
        boxes = arrays.reshape(convert_to_tensor(bounding_boxes, float32), [-1, 4])
        no_boxes = m.equal(arrays.size(boxes), 0)
        if not use_image_if_no_bounding_boxes:
            whole = checked(whole, ~no_boxes, "With no boxes, set use_image_if_no_bounding_boxes")
        # The image itself, as a box that is empty unless it is needed.
        spare = m.cast(no_boxes, float32) * [[0.0, 0.0, 1.0, 1.0]]
        low, high = arrays.split(arrays.concat([boxes, spare], 0), 2, 1)
        low, high = m.floor(low * whole), m.floor(high * whole)

        draws = random.uniform([max_attempts or 100, 4], seed=(seed or 0) + (seed2 or 0) or None)
        narrowest, widest = aspect_ratio_range or (0.75, 1.33)
        least, most = (x * reduce_prod(whole) for x in area_range or (0.05, 1.0))
        ratios = narrowest + draws[:, 0] * (widest - narrowest)
        fitting = m.minimum(whole[0], (whole[1] + 0.5) // ratios)
        tallest = m.minimum(m.round(m.sqrt(most / ratios)), fitting)
        shortest = m.minimum(m.round(m.sqrt(least / ratios)), tallest)
        heights = shortest + m.floor(draws[:, 1] * (tallest - shortest + 1))
        # Rounding may have taken the area just out of its range.
        heights += m.cast(heights * m.round(heights * ratios) < least, float32)
        heights -= m.cast(heights * m.round(heights * ratios) > most, float32)
        sizes = arrays.stack([heights, m.round(heights * ratios)], 1)
        starts = m.floor(draws[:, 2:] * (whole - sizes))

        shared = m.minimum((starts + sizes)[:, None], high) - m.maximum(starts[:, None], low)
        box_areas, areas = reduce_prod(high - low, 1), reduce_prod(sizes, 1)
        share = arrays.reshape(m.cast(min_object_covered, float32), [])
        covered = reduce_prod(m.maximum(shared, 0), 2) >= box_areas * share
        fits = (least <= areas) & (areas <= most) & ~reduce_any(sizes > whole, 1)
        good = fits & reduce_any(covered & (box_areas >= 1), 1)
        first, found = argmax(m.cast(good, int32)), reduce_any(good)
        start = where_v2(found, gather(starts, first), 0)
        size = where_v2(found, gather(sizes, first), whole)
        return SampleDistortedBoundingBox(
            m.cast(arrays.concat([start, [0]], 0), image_size.dtype),
            m.cast(arrays.concat([size, [-1]], 0), image_size.dtype),
            arrays.concat([start / whole, (start + size) / whole], 0)[None, None],
        )
