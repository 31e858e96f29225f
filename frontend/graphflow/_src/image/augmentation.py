"""Random changes to images."""

from __future__ import annotations

from collections.abc import Callable

from graphflow._src.core.naming import composite, named
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.image import color
from graphflow._src.image.codecs import adjust_jpeg_quality
from graphflow._src.image.geometry import HEIGHT, as_image, flip_left_right, flip_up_down
from graphflow._src.ops import arrays
from graphflow._src.ops.indexing import where_v2
from graphflow._src.ops.random import uniform
from graphflow_format.ir.dtypes import int32


def _flip_at_random(
    name: str, flip: Callable[[Tensor], Tensor], image: TensorLike, seed: int | None
) -> Tensor:
    with composite(None, name, [image]):
        x = as_image(image)
        draws = uniform(arrays.shape(x)[:HEIGHT], seed=seed)[..., None, None, None]
        # TensorFlow flips a single image on a low draw, and those of a batch on high ones.
        chosen = where_v2(arrays.rank(x) > 3, draws > 0.5, draws < 0.5)
        return named(where_v2(chosen, flip(x), x), "add" if x.type.rank == 4 else "Merge")


def random_flip_left_right(image: TensorLike, seed: int | None = None) -> Tensor:
    """Each image mirrored left to right, with a chance of one half."""
    return _flip_at_random("random_flip_left_right", flip_left_right, image, seed)


def random_flip_up_down(image: TensorLike, seed: int | None = None) -> Tensor:
    """Each image turned upside down, with a chance of one half."""
    return _flip_at_random("random_flip_up_down", flip_up_down, image, seed)


def _shift(max_delta: float, seed: int | None) -> Tensor:
    if max_delta < 0:
        raise ValueError(f"max_delta cannot be negative, but is {max_delta}")
    return uniform([], -max_delta, max_delta, seed=seed)


def _factor(lower: float, upper: float, seed: int | None) -> Tensor:
    if not 0 <= lower < upper:
        raise ValueError(f"The bounds must satisfy 0 <= lower < upper, but are {lower} and {upper}")
    return uniform([], lower, upper, seed=seed)


def random_brightness(image: TensorLike, max_delta: float, seed: int | None = None) -> Tensor:
    """`adjust_brightness` by a random amount within `max_delta` of zero."""
    return color.adjust_brightness(image, _shift(max_delta, seed))


def random_hue(image: TensorLike, max_delta: float, seed: int | None = None) -> Tensor:
    """`adjust_hue` by a random amount within `max_delta` of zero."""
    if max_delta > 0.5:
        raise ValueError(f"max_delta must be at most 0.5, not {max_delta}")
    return color.adjust_hue(image, _shift(max_delta, seed))


def random_contrast(
    image: TensorLike, lower: float, upper: float, seed: int | None = None
) -> Tensor:
    """`adjust_contrast` by a random factor between `lower` and `upper`."""
    return color.adjust_contrast(image, _factor(lower, upper, seed))


def random_saturation(
    image: TensorLike, lower: float, upper: float, seed: int | None = None
) -> Tensor:
    """`adjust_saturation` by a random factor between `lower` and `upper`."""
    return color.adjust_saturation(image, _factor(lower, upper, seed))


def random_jpeg_quality(
    image: TensorLike, min_jpeg_quality: int, max_jpeg_quality: int, seed: int | None = None
) -> Tensor:
    """`adjust_jpeg_quality` to a random quality, from the first bound up to the second."""
    if not 0 <= min_jpeg_quality < max_jpeg_quality <= 100:
        raise ValueError("The bounds must satisfy 0 <= min_jpeg_quality < max_jpeg_quality <= 100")
    return adjust_jpeg_quality(image, uniform([], min_jpeg_quality, max_jpeg_quality, int32, seed))
