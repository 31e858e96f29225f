"""Resizing and warping images, and every kind of non-max suppression."""

from __future__ import annotations

import math

from graphflow._src.core.build import get_static_value
from graphflow._src.core.tensor import Tensor
from graphflow._src.image import detection
from graphflow._src.image.boxes import non_max_suppression
from graphflow._src.image.geometry import extent
from graphflow._src.image.projective import projected
from graphflow._src.image.scaling import scale_and_translate
from graphflow._src.interop.tensorflow.importing.converters.direct import through_api, with_rank
from graphflow._src.interop.tensorflow.importing.table import Converted, Node, converts
from graphflow._src.ops import arrays
from graphflow._src.ops.indexing import gather, where_v2

_LAST_PRODUCER_OF_TENSORFLOW_1 = 134


@converts("ScaleAndTranslate")
def _scaled(node: Node, images: Tensor, size: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    options = node.attr("kernel_type"), node.attr("antialias")
    return scale_and_translate(with_rank(images, 4), size, scale, shift, *options)


@converts("ImageProjectiveTransform ImageProjectiveTransformV2 ImageProjectiveTransformV3")
@converts("Addons>ImageProjectiveTransformV2")
def _projected(node: Node, images: Tensor, transforms: Tensor, *rest: Tensor) -> Tensor:
    """Later versions take the result's size, and then a value to fill it with."""
    images, mode = with_rank(images, 4), node.attr("fill_mode", "CONSTANT")
    height, width = (rest[0][0], rest[0][1]) if rest else extent(images)
    rows = arrays.reshape(transforms, [-1, 8])
    result = projected(images, rows, node.attr("interpolation"), height, width, mode, *rest[1:])
    result.set_shape([images.shape[0], None, None, images.shape[3]])
    return result


def _softly(node: Node, boxes: Tensor, scores: Tensor, *limits: Tensor) -> tuple[Tensor, Tensor]:
    most, overlap, least, sigma = limits
    if node.builder.file.producer > _LAST_PRODUCER_OF_TENSORFLOW_1:  # later ones only lower scores
        overlap = where_v2(sigma > 0, math.inf, overlap)
    ranked = with_rank(boxes, 2), with_rank(scores, 1)
    return detection.non_max_suppression_with_scores(*ranked, most, overlap, least, sigma)


@converts("NonMaxSuppressionV4 NonMaxSuppressionV5")
def _suppression(node: Node, boxes: Tensor, scores: Tensor, *limits: Tensor) -> Converted:
    """The fifth version takes a sigma for soft suppression, and gives the scores too."""
    most, overlap, least, *sigma = limits
    if sigma and get_static_value(sigma[0]) != 0:
        results = [*_softly(node, boxes, scores, *limits)]
    else:
        kept = non_max_suppression(boxes, scores, most, overlap, least)
        results = [kept, gather(scores, kept)] if sigma else [kept]
    count = arrays.size(results[0])
    if node.attr("pad_to_max_output_size"):
        results = [detection.filled(x, most) for x in results]
    return [*results, count]


@converts("NonMaxSuppressionWithOverlaps")
def _by_overlaps(node: Node, overlaps: Tensor, scores: Tensor, *limits: Tensor) -> Converted:
    ranked = with_rank(overlaps, 2), with_rank(scores, 1)
    return through_api("image.non_max_suppression_overlaps", node, *ranked, *limits)


@converts("CombinedNonMaxSuppression")
def _by_class(node: Node, boxes: Tensor, scores: Tensor, *limits: Tensor) -> Converted:
    ranked = with_rank(boxes, 4), with_rank(scores, 3)
    return through_api("image.combined_non_max_suppression", node, *ranked, *limits)
