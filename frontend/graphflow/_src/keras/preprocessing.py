"""What the package keras-preprocessing lacks: Keras' data format, and numpy 2."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from keras_preprocessing import image
from numpy.typing import ArrayLike, DTypeLike

from graphflow._src.keras import backend as K
from graphflow._src.keras.engine.arguments import parameters_of, resolved
from graphflow_format.ir.dtypes import Array

if TYPE_CHECKING:
    from PIL.Image import Image


def pad_sequences(
    sequences: Sequence[Sequence[ArrayLike] | Array], maxlen: int | None = None,
    dtype: DTypeLike = "int32", padding: str = "pre", truncating: str = "pre",
    value: ArrayLike = 0.0,
) -> Array:  # fmt: skip
    """Sequences of one length, by default the longest's. Each end is "pre" or "post"."""
    if {padding, truncating} - {"pre", "post"}:
        raise ValueError("padding and truncating must each be pre or post")
    length = max(map(len, sequences)) if maxlen is None else maxlen
    item_shape = next((np.shape(x[0]) for x in sequences if len(x)), ())
    padded = np.full((len(sequences), length, *item_shape), value, dtype)
    for row, x in zip(padded, sequences, strict=True):
        if count := min(len(x), length):
            place = slice(-count, None) if padding == "pre" else slice(count)
            row[place] = x[-count:] if truncating == "pre" else x[:count]
    return padded


def img_to_array(
    img: object, data_format: str | None = None, dtype: DTypeLike | None = None
) -> Array:
    """One of Pillow's images as an array."""
    return np.asarray(
        image.img_to_array(img, K.normalize_data_format(data_format), dtype or K.floatx())
    )


def array_to_img(
    x: ArrayLike, data_format: str | None = None, scale: bool = True, dtype: DTypeLike | None = None
) -> Image:
    """An array as one of Pillow's images, with `scale` stretched over the range from 0 to 255."""
    made: Image = image.array_to_img(
        x, K.normalize_data_format(data_format), scale, dtype or K.floatx()
    )
    return made


def save_img(
    path: str, x: ArrayLike, data_format: str | None = None, file_format: str | None = None,
    scale: bool = True, **kwargs: object,
) -> None:  # fmt: skip
    """Write an array as an image file. The keywords are for Pillow."""
    image.save_img(path, x, K.normalize_data_format(data_format), file_format, scale, **kwargs)


class ImageDataGenerator(image.ImageDataGenerator):  # type: ignore[misc]
    """Gives batches of images that are changed at random. It takes the package's arguments."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        given = dict(zip(parameters_of(super().__init__), args, strict=False)) | kwargs
        given["data_format"] = resolved("data_format", given.get("data_format"))
        super().__init__(**given | {"dtype": given.get("dtype") or K.floatx()})
