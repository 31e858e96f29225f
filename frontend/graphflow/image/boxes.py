"""Boxes in images, each given by two opposite corners: (y1, x1, y2, x2)."""

from __future__ import annotations

import math
from typing import Any

from graphflow.framework.build import apply
from graphflow.framework.tensor import Tensor, TensorLike

__all__ = ["non_max_suppression"]


def non_max_suppression(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: Any,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    name: str | None = None,
) -> Tensor:
    """The positions of the best boxes, without any that overlaps a better one too much."""
    limits = max_output_size, iou_threshold, score_threshold
    return apply("NonMaxSuppression", boxes, scores, *limits, name=name)
