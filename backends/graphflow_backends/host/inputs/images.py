"""The pixels of image files, as TensorFlow's decoders give them.

pillow reads every header. It lacks JPEG's fast DCT, which is TensorFlow's default, and PNG's
16-bit colors, so simplejpeg and pypng read those pixels.
"""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from graphflow_format.ir.dtypes import Array, uint8
from graphflow_format.ir.program import Attrs

if TYPE_CHECKING:
    from PIL.GifImagePlugin import GifImageFile
    from PIL.Image import Image as Picture
    from PIL.ImageFile import ImageFile

_FORMATS = "JPEG", "PNG", "GIF", "BMP"
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
# The bits of a sample and the color type, in a PNG's header. The bits of a BMP's pixel.
_PNG_LAYOUT, _BMP_BITS = struct.Struct("24x2B"), struct.Struct("<28xH")
_PNG_CHANNELS = {0: 1, 2: 3, 3: 3, 4: 2, 6: 4}
_PNG_COLOR_TYPES, _PAETH_FILTER = {2: 4, 3: 2, 4: 6}, 4
# libpng's weights of red, green and blue, in 15 bits.
_PNG_GRAY = np.array([9797, 19234, 3737])
_SRGB_GAMMA = 0.45455


def _converted(image: Picture, channels: int) -> Array:
    return np.array(image.convert(_MODES[channels])).reshape(image.height, image.width, channels)


def _jpeg(data: bytes, image: ImageFile, channels: int, attrs: Attrs) -> Array:
    import simplejpeg

    inks, ratio = image.mode == "CMYK", attrs["ratio"]
    channels = channels or (1 if image.mode == "L" else 3)

    def by_pillow() -> Array:
        image.draft(_MODES[channels], (max(image.width // ratio, 1), max(image.height // ratio, 1)))
        return _converted(image, channels)

    if channels not in (1, 3) or (inks and channels == 1):  # which TensorFlow refuses
        return by_pillow()
    options = {
        "colorspace": "CMYK" if inks else "GRAY" if channels == 1 else "RGB",
        "fastdct": not attrs["accurate"],
        "fastupsample": attrs["rough"],
    }
    if ratio > 1:
        width, height = (-(-side // ratio) for side in image.size)
        options |= {"min_height": height, "min_width": width}
    try:
        pixels: Array = simplejpeg.decode_jpeg(data, **options)
    except ValueError:
        # Stray bytes are allowed, and an early end is not. Only pillow tells the two apart.
        nearly = by_pillow()
        try:
            pixels = simplejpeg.decode_jpeg(data, strict=False, **options)
        except ValueError:  # an irregular header or subsampling
            pixels = ~np.array(image) if inks else nearly  # pillow inverts inks
    if not inks:
        return pixels
    light = (pixels if "adobe" in image.info else ~pixels).astype(np.uint16)
    return np.asarray(light[..., :3] * light[..., 3:] // 255, np.uint8)


def _gray(colors: Array, gamma: float) -> Array:
    """libpng's gray, which mixes linear light if a file states a gamma that is not near 1."""
    top, half = np.iinfo(colors.dtype).max, 1 << 14
    if abs(gamma - 1) <= 0.05:
        return np.asarray(colors @ _PNG_GRAY + (half if top > 255 else 0) >> 15, colors.dtype)
    linear, encoded = (
        (top * np.linspace(0, 1, top + 1) ** power + 0.5).astype(colors.dtype)
        for power in (1 / gamma, gamma)
    )
    mixed = encoded[linear[colors] @ _PNG_GRAY + half >> 15]
    return np.where((colors == colors[..., :1]).all(-1), colors[..., 0], mixed)


def _deep_samples(data: bytes) -> Array:
    import png

    try:
        return np.array([*png.Reader(bytes=data).read()[2]], np.uint16)
    except (png.Error, zlib.error) as error:
        raise ValueError(error) from None


def _png(data: bytes, image: ImageFile, channels: int, attrs: Attrs) -> Array:
    bits, color_type = _PNG_LAYOUT.unpack_from(data)
    stored, key = _PNG_CHANNELS[color_type], image.info.get("transparency")
    if image.mode == "P" and key is not None:
        stored, key = 4, None
    channels = channels or stored
    if bits == 8 and channels >= 3 and "transparency" not in image.info:
        return _converted(image, channels)
    if bits < 16 or (channels == 3 <= stored and attrs["dtype"] is uint8):
        samples = _converted(image, stored)
    elif stored == 1:
        samples = np.array(image)[..., None]
    else:
        samples = _deep_samples(data).reshape(image.height, image.width, stored)
    if channels == stored:
        return samples

    colors, top = samples[..., : 1 if stored < 3 else 3], np.iinfo(samples.dtype).max
    if channels < 3 <= stored:
        gamma = _SRGB_GAMMA if "srgb" in image.info else image.info.get("gamma") or 1
        planes = [_gray(colors, gamma)[..., None]]
    else:
        planes = [colors] * (3 if stored < 3 <= channels else 1)
    if channels % 2 == 0 and stored % 2 == 0:
        planes.append(samples[..., -1:])
    elif channels % 2 == 0 and key is None:
        # TensorFlow's opaque is the file's largest sample, even where that is below 255.
        planes.append(np.full_like(samples[..., :1], 2**bits - 1))
    elif channels % 2 == 0:
        key = key * (255 // (2**bits - 1)) if bits in (2, 4) else key
        planes.append((colors != key).any(-1, keepdims=True).astype(samples.dtype) * top)
    return np.concatenate(planes, -1)


def _bmp(data: bytes, image: Any, channels: int, attrs: Attrs) -> Array:
    """TensorFlow gives the bytes of each pixel: a palette's indices, or a fourth as alpha."""
    (bits,) = _BMP_BITS.unpack_from(data)
    if bits == 8 and channels < 2:
        return np.array(image)[..., None]
    if bits == 32 and channels in (0, 4):
        from PIL import Image

        _, _, offset, (_, stride, direction) = image.tile[0]
        body = data[offset:]
        return np.array(Image.frombytes("RGBA", image.size, body, "raw", "BGRA", stride, direction))
    return _converted(image, channels or 3)


def _gif(data: bytes, image: GifImageFile, channels: int, attrs: Attrs) -> Array:
    from PIL import ImageSequence

    if attrs["frames"] == "one" and image.n_frames > 1:
        raise ValueError("it has several frames, so it needs decode_gif or decode_image")
    if attrs["frames"] in ("one", "first"):
        return _converted(image, channels or 3)
    return np.stack([_converted(frame, channels or 3) for frame in ImageSequence.Iterator(image)])


# An MPO is a JPEG with more pictures after the first.
_DECODERS: dict[str, Callable[..., Array]] = {
    "JPEG": _jpeg,
    "MPO": _jpeg,
    "PNG": _png,
    "BMP": _bmp,
    "GIF": _gif,
}


def decode(data: bytes, attrs: Attrs) -> Array:
    """`attrs` are those of a DecodeImage op."""
    from PIL import Image

    if attrs["truncated"] and data.startswith(_JPEG_START):
        data += _JPEG_END
    image = Image.open(io.BytesIO(data), formats=_FORMATS)
    pixels = _DECODERS[str(image.format)](data, image, attrs["channels"], attrs)
    if attrs["frames"] == "all" and pixels.ndim == 3:
        pixels = pixels[None]
    if pixels.dtype == attrs["dtype"].numpy:
        return pixels
    rescaled = pixels >> 8 if attrs["dtype"] is uint8 else pixels * np.uint16(257)
    return np.asarray(rescaled, attrs["dtype"].numpy)


def jpeg_shape(data: bytes) -> list[int]:
    from PIL import Image

    image = Image.open(io.BytesIO(data), formats=["JPEG"])
    return [image.height, image.width, len(image.getbands())]


def _filtered_rows(pixels: Array) -> bytes:
    """16-bit rows under Paeth's filter. pypng writes none, so a smooth image would stay large."""
    given = pixels.astype(">u2", order="C").view(np.uint8)
    padded = np.pad(given, [(1, 0), (1, 0), (0, 0)]).astype(np.int16)
    left, above, corner = neighbours = padded[1:, :-1], padded[:-1, 1:], padded[:-1, :-1]
    nearest = abs(np.stack(neighbours) - (left + above - corner)).argmin(0)
    errors = (given - nearest.choose(neighbours)).astype(np.uint8).reshape(len(pixels), -1)
    return bytes(np.insert(errors, 0, _PAETH_FILTER, 1))


def encode(pixels: Array, file_format: str, **options: Any) -> bytes:
    """`options` are pillow's."""
    file, (height, width, channels) = io.BytesIO(), pixels.shape
    if pixels.dtype == np.uint8 or channels == 1:
        from PIL import Image

        image = Image.fromarray(pixels[..., 0] if channels == 1 else pixels)
        image.save(file, file_format, **options)
    else:
        import png

        header = struct.pack(">2I2B3x", width, height, 16, _PNG_COLOR_TYPES[channels])
        body = zlib.compress(_filtered_rows(pixels), options["compress_level"])
        png.write_chunks(file, [(b"IHDR", header), (b"IDAT", body), (b"IEND", b"")])
    return file.getvalue()
