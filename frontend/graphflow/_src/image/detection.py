"""The forms of non-maximum suppression that detectors use."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import TensorLike
from graphflow._src.image.boxes import non_max_suppression
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.flow import while_loop
from graphflow._src.ops.functional import map_fn
from graphflow._src.ops.indexing import gather, where_v2
from graphflow._src.ops.reductions import argmax, reduce_any, reduce_prod, reduce_sum, top_k
from graphflow_format.ir.dtypes import float32, int32


def filled(x: Tensor, length: TensorLike, value: float = 0) -> Tensor:
    """A vector, padded at its end."""
    padded = arrays.pad(x, [[0, length - arrays.size(x)]], constant_values=value)
    return arrays.reshape(padded, [length])


def non_max_suppression_padded(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    pad_to_max_output_size: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The positions that `non_max_suppression` gives, perhaps padded with 0, and their number."""
    with name_scope(name, "non_max_suppression_padded", [boxes, scores]):
        chosen = non_max_suppression(boxes, scores, max_output_size, iou_threshold, score_threshold)
        count = arrays.size(chosen)
        return filled(chosen, max_output_size) if pad_to_max_output_size else chosen, count


def _one_by_one(
    scores: Tensor, most: TensorLike, least: TensorLike, lowered: Callable[[Tensor, Tensor], Tensor]
) -> tuple[Tensor, Tensor]:
    """Take the best box that is left, and then have `lowered(scores, best)` for the others."""
    numbers = arrays.range(arrays.size(scores))

    def goes_on(left: Tensor, chosen: Tensor, taken: Tensor) -> Tensor:
        return (arrays.size(chosen) < most) & reduce_any(left > least)

    def take(left: Tensor, chosen: Tensor, taken: Tensor) -> tuple[Tensor, ...]:
        best = argmax(left, output_type=int32)
        rest = where_v2(m.equal(numbers, best) | ~(left > least), -math.inf, lowered(left, best))
        return rest, arrays.concat([chosen, [best]], 0), arrays.concat([taken, [left[best]]], 0)

    start = scores, numbers[:0], scores[:0]
    _, chosen, taken = while_loop(goes_on, take, start, (TensorShape([None]),) * 3)
    return chosen, taken


def non_max_suppression_with_scores(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    soft_nms_sigma: TensorLike = 0.0,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The positions and scores of the best boxes. With a sigma, an overlap lowers a score."""
    with name_scope(name, "non_max_suppression_with_scores", [boxes, scores]):
        first, second = arrays.split(convert_to_tensor(boxes), 2, 1)
        low, high = m.minimum(first, second), m.maximum(first, second)
        areas = reduce_prod(high - low, 1)
        decay = m.div_no_nan(-0.5, m.cast(soft_nms_sigma, areas.dtype))

        def lowered(left: Tensor, best: Tensor) -> Tensor:
            sides = m.minimum(high, high[best]) - m.maximum(low, low[best])
            shared = reduce_prod(m.maximum(sides, 0), 1)
            overlaps = m.div_no_nan(shared, areas + areas[best] - shared)
            softened = left * m.exp(decay * overlaps * overlaps)
            return where_v2(overlaps >= iou_threshold, -math.inf, softened)

        given = convert_to_tensor(scores, areas.dtype)
        return _one_by_one(given, max_output_size, score_threshold, lowered)


def non_max_suppression_overlaps(
    overlaps: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    overlap_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    name: str | None = None,
) -> Tensor:
    """`non_max_suppression`, given how much each pair of boxes overlaps."""
    with name_scope(name, "non_max_suppression_overlaps", [overlaps, scores]):
        close = convert_to_tensor(overlaps) >= overlap_threshold

        def lowered(left: Tensor, best: Tensor) -> Tensor:
            return where_v2(close[:, best], -math.inf, left)

        return _one_by_one(convert_to_tensor(scores), max_output_size, score_threshold, lowered)[0]


class CombinedNonMaxSuppression(NamedTuple):
    """Each image's detections from best to worst and then zeros, and their number."""

    nmsed_boxes: Tensor
    nmsed_scores: Tensor
    nmsed_classes: Tensor
    valid_detections: Tensor


def combined_non_max_suppression(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size_per_class: TensorLike,
    max_total_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    pad_per_class: bool = False,
    clip_boxes: bool = True,
    name: str | None = None,
) -> CombinedNonMaxSuppression:
    """Suppression within each class, of [image, box, class or 1, 4] by [image, box, class]."""
    with name_scope(name, "combined_non_max_suppression", [boxes, scores]):
        given = convert_to_tensor(scores, float32)
        images, count, classes = (arrays.dimension(given, axis) for axis in range(3))
        corners = arrays.broadcast_to(
            convert_to_tensor(boxes, float32), [images, count, classes, 4]
        )
        corners = arrays.reshape(arrays.transpose(corners, [0, 2, 1, 3]), [-1, count, 4])
        given = arrays.reshape(arrays.transpose(given, [0, 2, 1]), [-1, count])
        each = convert_to_tensor(max_output_size_per_class, int32)

        def of_class(pair: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
            chosen = non_max_suppression(*pair, each, iou_threshold, score_threshold)
            return filled(chosen, each), filled(gather(pair[1], chosen), each, -math.inf)

        chosen, kept = map_fn(of_class, (corners, given), (int32, float32))
        corners = arrays.reshape(gather(corners, chosen, batch_dims=1), [images, -1, 4])
        total = m.minimum(max_total_size, each * classes) if pad_per_class else max_total_size
        kept = arrays.pad(
            arrays.reshape(kept, [images, -1]), [[0, 0], [0, total]], constant_values=-math.inf
        )
        best, places = top_k(kept, total)
        found = best > -math.inf
        places = where_v2(found, places, 0)
        corners = where_v2(found[..., None], gather(corners, places, batch_dims=1), 0)
        return CombinedNonMaxSuppression(
            m.minimum(m.maximum(corners, 0), 1) if clip_boxes else corners,
            where_v2(found, best, 0),
            m.cast(places // each, float32),
            reduce_sum(m.cast(found, int32), 1),
        )
