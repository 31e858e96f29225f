"""Edges within an image, and similarity between two."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from graphflow._src.core.naming import composite, hidden, named
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.image.color import convert_image_dtype
from graphflow._src.image.geometry import HEIGHT, WIDTH, as_image, extent, of_known_rank
from graphflow._src.nn.activations import relu
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.indexing import gather
from graphflow._src.ops.reductions import reduce_mean, reduce_prod, reduce_sum
from graphflow_format.ir.dtypes import float32

_PIXELS = [HEIGHT, WIDTH]
_SCALE_POWERS = 0.0448, 0.2856, 0.3001, 0.2363, 0.1333


def _filtered(x: Tensor, down: Sequence[float], across: Sequence[float]) -> Tensor:
    """Each channel correlated with a separable filter, wherever all of it fits."""
    for weights, after in ((down, [slice(None)] * 2), (across, [slice(None)])):
        spans = [slice(tap, tap + 1 - len(weights) or None) for tap in range(len(weights))]
        x = m.add_n([x[(..., span, *after)] * w for span, w in zip(spans, weights, strict=True)])
    return x


def _padded(x: Tensor, down: list[int], across: list[int], mode: str = "CONSTANT") -> Tensor:
    return arrays.pad(x, [*[[0, 0]] * (len(x.shape) - 3), down, across, [0, 0]], mode)


def _steps(x: Tensor) -> tuple[Tensor, Tensor]:
    return x[..., 1:, :, :] - x[..., :-1, :, :], x[..., 1:, :] - x[..., :-1, :]


def total_variation(images: TensorLike, name: str | None = None) -> Tensor:
    """For each image, the sum of the absolute differences between neighbouring pixels."""
    with composite(name, "total_variation", [images]):
        down, across = (reduce_sum(abs(x), [*_PIXELS, -1]) for x in _steps(as_image(images)))
        return named(down + across, "add")


@hidden("image_gradients")
def image_gradients(image: TensorLike) -> tuple[Tensor, Tensor]:
    """The difference to the next pixel down, and to the next across. The last ones are zero."""
    down, across = _steps(of_known_rank(image))
    return _padded(down, [0, 1], [0, 0]), _padded(across, [0, 0], [0, 1])


@hidden("sobel_edges")
def sobel_edges(image: TensorLike) -> Tensor:
    """Sobel's vertical and horizontal gradients of each channel, along a new last axis."""
    x, slope, blur = _padded(of_known_rank(image), [1, 1], [1, 1], "REFLECT"), [-1, 0, 1], [1, 2, 1]
    if not x.dtype.is_floating:
        raise TypeError(f"sobel_edges needs floats, not {x.dtype.name}")
    return arrays.stack([_filtered(x, slope, blur), _filtered(x, blur, slope)], -1)


def _as_floats(first: TensorLike, second: TensorLike, max_val: TensorLike) -> list[Tensor]:
    a, b = as_image(first), as_image(second)
    a.shape[HEIGHT:].assert_is_compatible_with(b.shape[HEIGHT:])
    return [convert_image_dtype(x, float32) for x in (a, b, m.cast(max_val, a.dtype))]


def psnr(a: TensorLike, b: TensorLike, max_val: TensorLike, name: str | None = None) -> Tensor:
    """The peak signal-to-noise ratio of each pair of images, in decibels."""
    with composite(name, "PSNR", [a, b]):
        a, b, peak = _as_floats(a, b, max_val)
        error = reduce_mean(m.squared_difference(a, b), [*_PIXELS, -1])
        return named((2 * m.log(peak) - m.log(error)) * (10 / math.log(10)), "Identity_3")


def _similarity(
    a: Tensor, b: Tensor, peak: Tensor, size: int, sigma: float, k1: float, k2: float
) -> tuple[Tensor, Tensor]:
    """For each channel, its SSIM, and the part of it that is contrast and structure."""
    bell = np.exp(-0.5 * ((np.arange(size) - (size - 1) / 2) / sigma) ** 2)
    window = (bell / bell.sum()).tolist()
    a = checked(a, m.minimum(*extent(a)) >= size, f"The images must be at least {size} by {size}")
    mean_a, mean_b, product, squares = (
        _filtered(x, window, window) for x in (a, b, a * b, a * a + b * b)
    )
    cross, own = 2 * mean_a * mean_b, mean_a * mean_a + mean_b * mean_b
    c1, c2 = (k1 * peak) ** 2, (k2 * peak) ** 2
    structure = (2 * product - cross + c2) / (squares - own + c2)
    similarity = (cross + c1) / (own + c1) * structure
    return reduce_mean(similarity, _PIXELS), reduce_mean(structure, _PIXELS)


def ssim(
    img1: TensorLike,
    img2: TensorLike,
    max_val: TensorLike,
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
) -> Tensor:
    """The structural similarity of each pair of images, which is 1 if they are equal."""
    with name_scope(None, "SSIM", [img1, img2]):
        a, b, peak = _as_floats(img1, img2, max_val)
        return reduce_mean(_similarity(a, b, peak, filter_size, filter_sigma, k1, k2)[0], -1)


def _halved(x: Tensor) -> Tensor:
    for axis in _PIXELS:
        size = arrays.dimension(x, axis)
        evens = arrays.range(0, size, 2)
        x = (gather(x, evens, axis=axis) + gather(x, m.minimum(evens + 1, size - 1), axis=axis)) / 2
    return x


def ssim_multiscale(
    img1: TensorLike,
    img2: TensorLike,
    max_val: TensorLike,
    power_factors: Sequence[float] = _SCALE_POWERS,
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
) -> Tensor:
    """The structural similarity of each pair of images, over a scale for each power factor."""
    with composite(None, "MS-SSIM", [img1, img2]):
        a, b, peak = _as_floats(img1, img2, max_val)
        scales: list[tuple[Tensor, Tensor]] = []
        for _ in power_factors:
            scales.append(_similarity(a, b, peak, filter_size, filter_sigma, k1, k2))
            a, b = _halved(a), _halved(b)
        terms = arrays.stack([*(structure for _, structure in scales[:-1]), scales[-1][0]], -1)
        return reduce_mean(reduce_prod(relu(terms) ** list(power_factors), -1), -1)
