"""Image files, through pillow, and the choice among boxes."""

from __future__ import annotations

import io
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from graphflow_backends.host.table import HostKernel, binder, result_types
from graphflow_format.dtypes import Array, uint8
from graphflow_format.errors import InvalidArgumentError, UnimplementedError
from graphflow_format.program import Node

if TYPE_CHECKING:
    from graphflow_backends.runtime.runtime import Runtime

_FORMATS = "JPEG", "PNG", "GIF", "BMP"
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_PNG_DEPTH_AT = 24
# libpng's weights of red, green and blue, in 15 bits.
_PNG_GRAY = np.array([9797, 19234, 3737])
_BOXES_AT_ONCE = 32


def _stored_channels(image: Any) -> int:
    if image.format == "GIF" or image.mode == "CMYK":
        return 3
    colors = 1 if image.mode in ("1", "L", "LA", "I;16") else 3
    return colors + bool(image.has_transparency_data)


def _pixels(image: Any, channels: int) -> Array:
    if image.mode == "I;16":
        gray = np.array(image)
        planes = [gray] * (1 if channels < 3 else 3) + [gray | 0xFFFF] * (1 - channels % 2)
        return np.stack(planes, -1)
    pixels = np.array(image.convert(_MODES[channels])).reshape(image.height, image.width, channels)
    if image.format == "PNG" and channels < 3 <= _stored_channels(image):
        pixels[..., 0] = np.asarray(image.convert("RGBA"))[..., :3] @ _PNG_GRAY >> 15
    return pixels


def _decode(data: bytes, attrs: Mapping[str, Any]) -> Array:
    from PIL import Image, ImageSequence

    ending = _JPEG_END if attrs["truncated"] and data.startswith(_JPEG_START) else b""
    image: Any = Image.open(io.BytesIO(data + ending), formats=_FORMATS)
    channels, frames = attrs["channels"] or _stored_channels(image), attrs["frames"]
    if data.startswith(_JPEG_START):
        image.draft(_MODES[channels], [max(side // attrs["ratio"], 1) for side in image.size])
        image.decoderconfig = (*image.decoderconfig[:1], int(attrs["rough"]))
    deep = image.format == "PNG" and data[_PNG_DEPTH_AT] == 16
    if deep and image.mode != "I;16" and attrs["dtype"] is not uint8:
        raise UnimplementedError.because("Of 16-bit PNGs, only gray ones can be read as uint16")
    animated = image.format == "GIF"
    if animated and frames == "one" and image.n_frames > 1:
        raise ValueError("it has several frames, so it needs decode_gif or decode_image")
    if frames == "all" or (animated and frames == "of a gif"):
        pixels = np.stack([_pixels(frame, channels) for frame in ImageSequence.Iterator(image)])
    else:
        pixels = _pixels(image, channels)
    if pixels.dtype == attrs["dtype"].numpy:
        return pixels
    rescaled = pixels >> 8 if attrs["dtype"] is uint8 else pixels * np.uint16(257)
    return np.asarray(rescaled, attrs["dtype"].numpy)


@binder("DecodeImage")
def _decode_image(node: Node, runtime: Runtime) -> HostKernel:
    from PIL import Image, UnidentifiedImageError

    def decode(contents: Array) -> list[Array]:
        result_types(node, contents)
        try:
            return [_decode(contents.item(), node.attrs)]
        except UnidentifiedImageError:
            problem = f"it is none of {', '.join(_FORMATS)}"
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            problem = str(error)
        raise InvalidArgumentError.because(f"Cannot decode the image: {problem}")

    return decode


def encode_image(pixels: Array, file_format: str, **options: Any) -> bytes:
    from PIL import Image

    if pixels.dtype != np.uint8 and pixels.shape[-1] > 1:
        raise UnimplementedError.because("Of uint16 images, only gray ones can be written")
    file = io.BytesIO()
    image = Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)
    image.save(file, file_format, **options)
    return file.getvalue()


def _encoder(node: Node, file_format: str, **options: Any) -> HostKernel:
    def encode(image: Array) -> list[Array]:
        result_types(node, image)
        return [np.array(encode_image(image, file_format, **options), object)]

    return encode


@binder("EncodeJpeg")
def _encode_jpeg(node: Node, runtime: Runtime) -> HostKernel:
    options = {**node.attrs, "xmp": node.attrs["xmp"].encode()}
    del options["format"]
    return _encoder(node, "JPEG", **options)


@binder("EncodePng")
def _encode_png(node: Node, runtime: Runtime) -> HostKernel:
    return _encoder(node, "PNG", compress_level=node.attrs["compression"])


def _apart(extents: Array, first: Array, second: Array, overlap: Array) -> Array:
    """For each pair of boxes, whether they overlap little. `extents` has their sides and areas."""
    a, b = extents[:, first, None], extents[:, None, second]
    height, width = (
        np.maximum(np.minimum(a[axis + 2], b[axis + 2]) - np.maximum(a[axis], b[axis]), 0)
        for axis in (0, 1)
    )
    shared = height * width
    return np.asarray(shared <= overlap * (a[4] + b[4] - shared))


@binder("NonMaxSuppression")
def _non_max_suppression(node: Node, runtime: Runtime) -> HostKernel:
    def choose(
        boxes: Array, scores: Array, most: Array, overlap: Array, least: Array
    ) -> list[Array]:
        result_types(node, boxes, scores, most, overlap, least)
        order = np.argsort(-scores, kind="stable")
        rest, chosen = order[scores[order] > least], list[int]()
        corners = boxes.T.reshape(2, 2, -1)
        low, high = corners.min(0), corners.max(0)
        extents = np.concatenate([low, high, (high - low).prod(0, keepdims=True)])
        while len(rest) and len(chosen) < most:
            best, rest = rest[:_BOXES_AT_ONCE], rest[_BOXES_AT_ONCE:]
            apart, alive = _apart(extents, best, best, overlap), np.ones(len(best), bool)
            for at in range(len(best)):
                if alive[at]:
                    alive[at + 1 :] &= apart[at, at + 1 :]
            chosen += best[alive].tolist()
            rest = rest[_apart(extents, best[alive], rest, overlap).all(0)]
        return [np.array(chosen[: max(int(most), 0)], np.int32)]

    return choose
