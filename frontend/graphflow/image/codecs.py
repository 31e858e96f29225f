"""Images to and from the bytes of their files. Each decoder takes all four formats."""

from __future__ import annotations

from typing import Any

from graphflow.framework.build import apply
from graphflow.framework.scopes import name_scope
from graphflow.framework.tensor import Tensor, TensorLike
from graphflow.image.color import convert_image_dtype
from graphflow.image.geometry import crop_to_bounding_box
from graphflow.ops import arrays
from graphflow.ops.elementwise import equal
from graphflow.ops.flow import cond
from graphflow.ops.text import substr
from graphflow_format.dtypes import DType, as_dtype, int32, uint8, uint16

__all__ = [
    "decode_and_crop_jpeg", "decode_bmp", "decode_gif", "decode_image", "decode_jpeg", "decode_png",
    "encode_jpeg", "encode_png", "extract_jpeg_shape",
]  # fmt: skip

_DCT_METHODS = "", "INTEGER_FAST", "INTEGER_ACCURATE"
_PNG_START = b"\x89PNG"
_DENSITY_UNITS = {"in": 1.0, "cm": 2.54}


def _decode(contents: TensorLike, name: str, channels: int | None, **options: Any) -> Tensor:
    usual = {"frames": "one", "dtype": uint8, "ratio": 1}
    usual |= dict.fromkeys(["rough", "truncated", "accurate"], False)
    return apply("DecodeImage", contents, name=name, channels=channels or 0, **usual | options)


def decode_jpeg(
    contents: TensorLike,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
    dct_method: str = "",
    name: str | None = None,
) -> Tensor:
    """A truncated file needs `try_recover_truncated`, whatever `acceptable_fraction` says."""
    if dct_method not in _DCT_METHODS:
        raise ValueError(f"dct_method must be one of {_DCT_METHODS}, not {dct_method!r}")
    options = {"ratio": ratio, "rough": not fancy_upscaling, "truncated": try_recover_truncated}
    accurate = dct_method == "INTEGER_ACCURATE"
    return _decode(contents, name or "DecodeJpeg", channels, accurate=accurate, **options)


def decode_and_crop_jpeg(
    contents: TensorLike,
    crop_window: TensorLike,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
    dct_method: str = "",
    name: str | None = None,
) -> Any:
    """The window is (top, left, height, width)."""
    with name_scope(name, "DecodeAndCropJpeg", [contents, crop_window]) as scope:
        options = fancy_upscaling, try_recover_truncated, acceptable_fraction, dct_method
        image = decode_jpeg(contents, channels, ratio, *options)
        window = arrays.unstack(crop_window, 4)
        return arrays.identity(crop_to_bounding_box(image, *window), scope)


def extract_jpeg_shape(contents: TensorLike, output_type: Any = int32, name: Any = None) -> Tensor:
    return apply("ExtractJpegShape", contents, output_type=output_type, name=name)


def decode_png(
    contents: TensorLike, channels: int = 0, dtype: Any = uint8, name: Any = None
) -> Any:
    return _decode(contents, name or "DecodePng", channels, dtype=dtype)


def decode_bmp(contents: TensorLike, channels: int = 0, name: str | None = None) -> Tensor:
    return _decode(contents, name or "DecodeBmp", channels)


def decode_gif(contents: TensorLike, name: str | None = None) -> Tensor:
    return _decode(contents, name or "DecodeGif", 3, frames="all")


def decode_image(
    contents: TensorLike,
    channels: int | None = None,
    dtype: Any = uint8,
    name: str | None = None,
    expand_animations: bool = True,
) -> Any:
    """With `expand_animations`, a GIF has an axis of frames in front."""

    def read_as(stored: DType) -> Any:
        frames = "of a gif" if expand_animations else "first"
        image = _decode(contents, "DecodeImage", channels, frames=frames, dtype=stored)
        return convert_image_dtype(image, dtype) if image.dtype != dtype else image

    with name_scope(name, "decode_image", [contents]):
        if as_dtype(dtype) is uint8:
            return read_as(uint8)
        is_png = equal(substr(contents, 0, len(_PNG_START)), _PNG_START)
        return cond(is_png, lambda: read_as(uint16), lambda: read_as(uint8))


def encode_jpeg(
    image: TensorLike,
    format: str = "",
    quality: int = 95,
    progressive: bool = False,
    optimize_size: bool = False,
    chroma_downsampling: bool = True,
    density_unit: str = "in",
    x_density: int = 300,
    y_density: int = 300,
    xmp_metadata: str = "",
    name: str | None = None,
) -> Tensor:
    if density_unit not in _DENSITY_UNITS:
        raise ValueError(f"density_unit must be 'in' or 'cm', not {density_unit!r}")
    return apply(
        "EncodeJpeg",
        image,
        name=name,
        format=format,
        quality=quality,
        progressive=progressive,
        optimize=optimize_size,
        subsampling="4:2:0" if chroma_downsampling else "4:4:4",
        dpi=[round(x * _DENSITY_UNITS[density_unit]) for x in (x_density, y_density)],
        xmp=xmp_metadata,
    )


def encode_png(image: TensorLike, compression: int = -1, name: str | None = None) -> Tensor:
    return apply("EncodePng", image, compression=compression, name=name)
