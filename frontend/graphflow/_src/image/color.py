"""Pixel values: their types, color spaces and adjustments. Floats run from 0 to 1."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.naming import composite, formerly, named, renumbered, reserve
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.image.geometry import HEIGHT, WIDTH, as_image
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.indexing import where_v2
from graphflow._src.ops.reductions import reduce_mean, reduce_prod, reduce_std
from graphflow_format.ir.dtypes import Array, as_dtype, float16, float32

# A row for each new channel.
_GRAY = np.array([[0.2989, 0.587, 0.114]])
_LUMA = [0.299, 0.587, 0.114]
_YUV = np.array(
    [_LUMA, [-0.14714119, -0.28886916, 0.43601035], [0.61497538, -0.51496512, -0.10001026]]
)
_FROM_YUV = np.linalg.inv(_YUV)
_YIQ = np.array([_LUMA, [0.59590059, -0.27455667, -0.32134392], [0.2115, -0.52273617, 0.31119955]])
_FROM_YIQ = np.array(
    [[1, 0.95598634, 0.6208248], [1, -0.27201283, -0.64720424], [1, -1.10674021, 1.70423049]]
)


def convert_image_dtype(
    image: TensorLike, dtype: DTypeLike, saturate: bool = False, name: str | None = None
) -> Tensor:
    """The image in another dtype, rescaled. Integers run from 0 to the largest of their type."""
    x, target = convert_to_tensor(image, name="image"), as_dtype(dtype)
    if x.dtype is target:
        return formerly(arrays.identity(x, name), name or "convert_image")
    cast: Callable[..., Tensor] = m.saturate_cast if saturate and target.is_integer else m.cast
    with name_scope(name, "convert_image", [x]) as scope:
        if x.dtype.is_floating:
            return cast(x if target.is_floating else x * (target.max + 0.5), target, scope)
        if target.is_floating:
            return m.multiply(cast(x, target), 1 / x.dtype.max, scope)
        if x.dtype.max > target.max:
            return cast(x // ((x.dtype.max + 1) // (target.max + 1)), target, scope)
        return m.multiply(cast(x, target), (target.max + 1) // (x.dtype.max + 1), scope)


def _in_floats(image: TensorLike, name: str, change: Callable[[Tensor], Tensor]) -> Tensor:
    """`change` applied to the image as floats, with the result back in the image's dtype."""
    with composite(name, name, [image]):
        x = convert_to_tensor(image, name="image")
        floats = x if x.dtype is float16 else convert_image_dtype(x, float32)
        result = convert_image_dtype(change(floats), x.dtype, saturate=True)
        return named(result, "Identity" if x.dtype.is_floating else "convert_image_1")


def _mix(images: TensorLike, weights: Array) -> Tensor:
    x = convert_to_tensor(images, name="images")
    columns: list[list[float]] = weights.T.tolist()
    red, green, blue = (a * b for a, b in zip(_channels(x), columns, strict=True))
    return red + green + blue


def _channels(x: Tensor) -> list[Tensor]:
    return [channel[..., None] for channel in arrays.unstack(x, 3, -1)]


def _change_basis(images: TensorLike, weights: Array) -> Tensor:
    reserve("kernel")
    with composite(None, "Tensordot", [images]):
        result = named(_mix(images, weights))
    renumbered("unstack", "strided_slice", "mul")
    return formerly(result, "add")


def rgb_to_yuv(images: TensorLike) -> Tensor:
    """RGB pixels as luma and the two chroma channels of YUV."""
    return _change_basis(images, _YUV)


def yuv_to_rgb(images: TensorLike) -> Tensor:
    """YUV pixels as red, green and blue."""
    return _change_basis(images, _FROM_YUV)


def rgb_to_yiq(images: TensorLike) -> Tensor:
    """RGB pixels as luma and the two chroma channels of YIQ."""
    return _change_basis(images, _YIQ)


def yiq_to_rgb(images: TensorLike) -> Tensor:
    """YIQ pixels as red, green and blue."""
    return _change_basis(images, _FROM_YIQ)


def rgb_to_grayscale(images: TensorLike, name: str | None = None) -> Tensor:
    """RGB pixels as one channel of luma, in the same dtype."""
    with composite(name, "rgb_to_grayscale", [images]):
        return named(_in_floats(images, "mixed", lambda x: _mix(x, _GRAY)))


def grayscale_to_rgb(images: TensorLike, name: str | None = None) -> Tensor:
    """Gray pixels with their one channel repeated three times."""
    with name_scope(name, "grayscale_to_rgb", [images]) as scope:
        return arrays.stack(arrays.unstack(images, 1, -1) * 3, -1, scope)


def _hue(images: TensorLike) -> tuple[Tensor, Tensor, Tensor]:
    """Each pixel's hue, its greatest channel, and how far its least lies below that."""
    red, green, blue = _channels(convert_to_tensor(images, name="images"))
    value = m.maximum(m.maximum(red, green), blue)
    chroma = value - m.minimum(m.minimum(red, green), blue)
    sixths = where_v2(m.equal(green, value), 2 * chroma + blue - red, 4 * chroma + red - green)
    hue = m.div_no_nan(where_v2(m.equal(red, value), green - blue, sixths), 6 * chroma)
    return where_v2(hue < 0, hue + 1, hue), value, chroma


def _to_hsv(images: TensorLike) -> list[Tensor]:
    hue, value, chroma = _hue(images)
    return [hue, where_v2(value > 0, m.div_no_nan(chroma, value), 0), value]


def rgb_to_hsv(images: TensorLike, name: str | None = None) -> Tensor:
    """RGB pixels as hue, saturation and value, each from 0 to 1."""
    with name_scope(name, "RGBToHSV", [images]) as scope:
        return arrays.concat(_to_hsv(images), -1, scope)


def _from_hue(hue: Tensor, least: Tensor, chroma: Tensor) -> Tensor:
    """A channel at a time, since arithmetic along an axis of three leaves vectors half empty."""
    sixths = 6 * hue
    ramps = abs(sixths - 3) - 1, 2 - abs(sixths - 2), 2 - abs(sixths - 4)
    return arrays.concat([least + chroma * _clipped(ramp) for ramp in ramps], -1)


def _from_hsv(hue: Tensor, saturation: Tensor, value: Tensor) -> Tensor:
    return _from_hue(hue, (1 - saturation) * value, saturation * value)


def _clipped(x: Tensor) -> Tensor:
    return m.minimum(m.maximum(x, 0), 1)


def hsv_to_rgb(images: TensorLike, name: str | None = None) -> Tensor:
    """Pixels of hue, saturation and value as red, green and blue."""
    with composite(name, "HSVToRGB", [images]):
        return named(_from_hsv(*_channels(convert_to_tensor(images, name="images"))))


def adjust_brightness(image: TensorLike, delta: TensorLike) -> Tensor:
    """The image with `delta` added to every channel, on the scale of 0 to 1."""
    return _in_floats(image, "adjust_brightness", lambda x: x + m.cast(delta, x.dtype))


def adjust_contrast(images: TensorLike, contrast_factor: TensorLike) -> Tensor:
    """The images with each channel's distance from its mean multiplied by `contrast_factor`."""

    def change(x: Tensor) -> Tensor:
        mean = reduce_mean(as_image(x), [HEIGHT, WIDTH], True)
        factor = m.cast(contrast_factor, x.dtype)
        factor.shape.assert_has_rank(0)
        return (x - mean) * factor + mean

    return _in_floats(images, "adjust_contrast", change)


def adjust_gamma(image: TensorLike, gamma: TensorLike = 1, gain: TensorLike = 1) -> Tensor:
    """`gain * image ** gamma`, on the scale of 0 to 1."""

    if isinstance(gamma, (int, float)) and gamma < 0:
        raise ValueError(f"gamma cannot be negative, but is {gamma}")

    def change(x: Tensor) -> Tensor:
        power = m.cast(gamma, x.dtype)
        return m.cast(gain, x.dtype) * x ** checked(power, power >= 0, "gamma cannot be negative")

    return _in_floats(image, "adjust_gamma", change)


def adjust_hue(image: TensorLike, delta: TensorLike, name: str | None = None) -> Tensor:
    """The RGB image with its hue rotated by `delta`, where 1 is a full turn."""

    def change(x: Tensor) -> Tensor:
        hue, value, chroma = _hue(x)
        shifted = hue + m.cast(delta, x.dtype)
        return _from_hue(shifted - m.floor(shifted), value - chroma, chroma)

    return _in_floats(image, name or "adjust_hue", change)


def adjust_saturation(
    image: TensorLike, saturation_factor: TensorLike, name: str | None = None
) -> Tensor:
    """The RGB image with its saturation multiplied by a factor, and clamped to [0, 1]."""

    def change(x: Tensor) -> Tensor:
        hue, saturation, value = _to_hsv(x)
        return _from_hsv(hue, _clipped(saturation * m.cast(saturation_factor, x.dtype)), value)

    return _in_floats(image, name or "adjust_saturation", change)


def per_image_standardization(image: TensorLike) -> Tensor:
    """Each image with mean 0 and, unless it is nearly uniform, variance 1.

    Integers give float32, as before and after TensorFlow 1.15, which clips them to their own type.
    """
    with composite(None, "per_image_standardization", [image]) as scope:
        given, axes = as_image(image), [HEIGHT, WIDTH, -1]
        x, dtype = m.to_float(given), given.dtype if given.dtype.is_floating else float32
        least = m.rsqrt(m.to_float(reduce_prod(arrays.shape(x)[HEIGHT:])))
        spread = m.maximum(reduce_std(x, axes, True), least)
        result = m.realdiv(x - reduce_mean(x, axes, True), spread, scope)
        return named(m.cast(result, dtype), "Identity")
