"""The layers that scale, resize and crop images, as they work in inference."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.image import resizing
from graphflow._src.image.scaling import scale_and_translate
from graphflow._src.keras.engine.layer import Layer
from graphflow._src.keras.typing import LayerOptions
from graphflow._src.layers.core import channels_first
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.blocks import sizes_of
from graphflow._src.ops.flow import smart_cond
from graphflow._src.ops.typing import Extent

_METHODS: dict[str, Callable[..., Tensor]] = {
    "bilinear": resizing.resize_bilinear,
    "nearest": resizing.resize_nearest_neighbor,
    "bicubic": resizing.resize_bicubic,
}
# The filters of the other methods, and of those two when they antialias.
_FILTERS = {"bilinear": "triangle", "bicubic": "keyscubic"}
_FILTERS |= {name: name for name in ("lanczos3", "lanczos5", "gaussian", "mitchellcubic")}


def resize(
    images: Tensor, size: TensorLike, method: str = "bilinear", antialias: bool = False
) -> Tensor:
    """TensorFlow 2's `tf.image.resize`, for a batch."""
    if method in _FILTERS and (antialias or method not in _METHODS):
        new = convert_to_tensor(size, "int32")
        scale = m.to_float(new) / m.to_float(sizes_of(images)[1:3])
        shift = arrays.zeros([2])
        return scale_and_translate(images, new, scale, shift, _FILTERS[method], antialias)
    if method == "area":
        return resizing.resize_area(images, size)
    if method not in _METHODS:
        raise NotImplementedError(f"there is no {method} interpolation")
    return _METHODS[method](images, size, half_pixel_centers=True)


def _centre(images: Tensor, height: Extent, width: Extent) -> Tensor:
    _, rows, columns, _ = sizes_of(images)
    top, left = (rows - height) // 2, (columns - width) // 2
    return images[:, top : top + height, left : left + width]


def _in_proportion(images: Tensor, height: int, width: int) -> Tensor:
    """The largest centre that has the proportions of this size."""
    _, rows, columns, _ = sizes_of(images)
    sizes = (rows, columns * height // width), (columns, rows * width // height)
    kept = [min(a, b) if type(a) is type(b) is int else m.minimum(a, b) for a, b in sizes]
    return _centre(images, *kept)


class _OfImages(Layer):
    def __init__(self, data_format: str | None, **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        self.data_format = data_format

    def _transformed(self, images: Tensor) -> Tensor:
        raise NotImplementedError

    def call(self, inputs: Tensor) -> Tensor:
        first, x = channels_first(self.data_format), m.cast(inputs, self.dtype)
        y = self._transformed(arrays.transpose(x, [0, 2, 3, 1]) if first else x)
        return m.cast(arrays.transpose(y, [0, 3, 1, 2]) if first else y, self.dtype)


class Resizing(_OfImages):
    def __init__(
        self, height: int, width: int, interpolation: str = "bilinear",
        crop_to_aspect_ratio: bool = False, data_format: str | None = None,
        antialias: bool = False, **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(data_format, **kwargs)
        self.height, self.width = height, width
        self.method, self.crops = (interpolation, antialias), crop_to_aspect_ratio

    def _transformed(self, images: Tensor) -> Tensor:
        kept = _in_proportion(images, self.height, self.width) if self.crops else images
        return resize(kept, [self.height, self.width], *self.method)


class CenterCrop(Resizing):
    """An image that is too small is enlarged."""

    def _transformed(self, images: Tensor) -> Tensor:
        (_, rows, columns, _), size = sizes_of(images), (self.height, self.width)
        y: Tensor = smart_cond(
            m.logical_and(rows >= self.height, columns >= self.width),
            lambda: _centre(images, *size),
            lambda: resize(_in_proportion(images, *size), size),
        )
        y.set_shape([None, *size, None])
        return y


class UpSampling2D(_OfImages):
    """Standalone Keras interpolates from the corners of pixels, and the others from centres."""

    def __init__(
        self, size: Sequence[int], data_format: str | None, interpolation: str,
        half_pixel_centers: bool, **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(data_format, **kwargs)
        self.size, self.method, self.from_centres = size, interpolation, half_pixel_centers

    def _transformed(self, images: Tensor) -> Tensor:
        sizes = [n * factor for n, factor in zip(sizes_of(images)[1:3], self.size, strict=True)]
        if self.from_centres:
            return resize(images, sizes, self.method)
        return resizing.resize_bilinear(images, sizes)


class Rescaling(Layer):
    def __init__(
        self, scale: ArrayLike, offset: ArrayLike = 0.0, **kwargs: Unpack[LayerOptions]
    ) -> None:
        super().__init__(**kwargs)
        self.scale, self.offset = np.array(scale, self.dtype), np.array(offset, self.dtype)

    def call(self, inputs: Tensor) -> Tensor:
        return m.cast(inputs, self.dtype) * self.scale + self.offset


class Augmentation(Layer):
    """RandomFlip and its kin, whose arguments matter only in training."""

    def __init__(self, name: str, dtype: str, **in_training: object) -> None:
        super().__init__(name=name, dtype=dtype)

    def call(self, inputs: Tensor, training: object = None) -> Tensor:
        return m.cast(inputs, self.dtype)
