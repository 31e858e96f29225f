"""Images to and from the bytes of their files. Each decoder takes all four formats."""

from __future__ import annotations

from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.image.color import convert_image_dtype
from graphflow._src.image.geometry import crop_to_bounding_box
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.indexing import gather, where_v2
from graphflow._src.ops.text import substr
from graphflow_format.ir.dtypes import as_dtype, int32, uint8, uint16

_DCT_METHODS = "", "INTEGER_FAST", "INTEGER_ACCURATE"
_PNG_START = b"\x89PNG"
_DENSITY_UNITS = {"in": 1.0, "cm": 2.54}


def _decode(contents: TensorLike, name: str, channels: int | None, **options: object) -> Tensor:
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
    """The pixels of a JPEG file, as uint8, shrunk by `ratio`.

    A truncated file needs `try_recover_truncated`, whatever `acceptable_fraction` says.
    """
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
) -> Tensor:
    """The pixels of a JPEG file within `crop_window`, which is (top, left, height, width)."""
    with name_scope(name, "DecodeAndCropJpeg", [contents, crop_window]) as scope:
        options = fancy_upscaling, try_recover_truncated, acceptable_fraction, dct_method
        image = decode_jpeg(contents, channels, ratio, *options)
        window = arrays.unstack(crop_window, 4)
        return arrays.identity(crop_to_bounding_box(image, *window), scope)


def extract_jpeg_shape(
    contents: TensorLike, output_type: DTypeLike = int32, name: str | None = None
) -> Tensor:
    """The height, width and number of channels of a JPEG file."""
    return apply("ExtractJpegShape", contents, output_type=output_type, name=name)


def decode_png(
    contents: TensorLike, channels: int = 0, dtype: DTypeLike = uint8, name: str | None = None
) -> Tensor:
    """The pixels of a PNG file, as uint8 or uint16. With `channels=0` they are as stored."""
    return _decode(contents, name or "DecodePng", channels, dtype=dtype)


def decode_bmp(contents: TensorLike, channels: int = 0, name: str | None = None) -> Tensor:
    """The pixels of a BMP file, as uint8."""
    return _decode(contents, name or "DecodeBmp", channels)


def decode_gif(contents: TensorLike, name: str | None = None) -> Tensor:
    """The frames of a GIF file, as uint8 of shape [frames, height, width, 3]."""
    return _decode(contents, name or "DecodeGif", 3, frames="all")


def decode_image(
    contents: TensorLike,
    channels: int | None = None,
    dtype: DTypeLike = uint8,
    name: str | None = None,
    expand_animations: bool = True,
) -> Tensor:
    """The pixels of a BMP, GIF, JPEG or PNG file.

    With `expand_animations`, a GIF has an axis of frames in front.
    """
    frames, target = "of a gif" if expand_animations else "first", as_dtype(dtype)
    with name_scope(name, "decode_image", [contents]):
        stored = uint8 if target is uint8 else uint16
        image = _decode(contents, "DecodeImage", channels, frames=frames, dtype=stored)
        if target is uint8:
            return image
        # TensorFlow converts from 16 bits for a PNG, and from 8 for the rest. Widening has put
        # those 8 bits in both halves, which is a product with 257.
        is_png = m.equal(substr(contents, 0, len(_PNG_START)), _PNG_START)
        is_png.set_shape([])
        if target.is_floating and target.size > 2:  # in fewer passes
            both = convert_to_tensor([[257, 1 / uint8.max], [1, 1 / uint16.max]], target)
            divisor, scale = arrays.unstack(gather(both, m.cast(is_png, int32)))
            return m.cast(image, target) / divisor * scale
        wide, narrow = (convert_image_dtype(x, target) for x in (image, m.cast(image, uint8)))
        return where_v2(is_png, wide, narrow)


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
    """The bytes of a JPEG file for a uint8 image, at a `quality` from 0 to 100."""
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


def adjust_jpeg_quality(
    image: TensorLike, jpeg_quality: TensorLike, name: str | None = None
) -> Tensor:
    """The image after a round trip through a JPEG file of a quality from 0 to 100."""
    with name_scope(name, "adjust_jpeg_quality", [image]):
        x = convert_to_tensor(image, name="image")
        file = apply("EncodeJpegVariableQuality", convert_image_dtype(x, uint8), jpeg_quality)
        result = convert_image_dtype(decode_jpeg(file), x.dtype)
        result.set_shape(x.shape)
        return result


def encode_png(image: TensorLike, compression: int = -1, name: str | None = None) -> Tensor:
    """The bytes of a PNG file for a uint8 or uint16 image. `compression` is zlib's level."""
    return apply("EncodePng", image, compression=compression, name=name)
