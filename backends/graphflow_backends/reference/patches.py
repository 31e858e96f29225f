"""Cuts a convolution into blocks, since all its patches take many times its image's memory."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator

from graphflow_format.ir.terms import Sizes

Box = tuple[range, ...]
# Patches of up to this many elements are never worth cutting up.
_FEW_IN_PATCHES = 1 << 22
# Enough for all the patches of a 3x3 filter that keeps the number of channels.
IMAGES_IN_PATCHES = 5


def blocks(shape: Sizes, most: int) -> Iterator[Box]:
    """Boxes that cover `shape` in order. Each is contiguous, and has from 1 to `most` elements."""
    counts = [max(most // math.prod(shape[axis + 1 :]), 1) for axis in range(len(shape))]
    return itertools.product(
        *(
            [range(start, min(start + count, size)) for start in range(0, size, count)]
            for size, count in zip(shape, counts, strict=True)
        )
    )


@functools.lru_cache(1024)
def result_blocks(
    image: Sizes, filter: Sizes, result: Sizes, images: int = IMAGES_IN_PATCHES
) -> list[Box]:
    """Blocks of [batch, *places] whose patches are at most `images` times the image and result."""
    most = max(_FEW_IN_PATCHES, images * (math.prod(image) + math.prod(result)))
    places = most // (math.prod(filter[:-2]) * image[-1])
    return list(blocks(result[:-1], places))


def slices(box: Box) -> tuple[slice, ...]:
    return tuple([slice(span.start, span.stop, span.step) for span in box])
