"""Image files."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.inputs import images
from graphflow_backends.host.table import HostKernel, binder, checked_kernel, result_types
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import Node


def _reader(node: Node, kinds: str, read: Callable[[bytes], Array]) -> HostKernel:
    from PIL import Image, UnidentifiedImageError

    def decode(contents: Array) -> list[Array]:
        result_types(node, contents)
        try:
            return [read(contents.item())]
        except UnidentifiedImageError:
            problem = f"it is no {kinds}"
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            problem = str(error)
        raise InvalidArgumentError.because(f"Cannot decode the image: {problem}")

    return decode


@binder("DecodeImage")
def _decode_image(node: Node, context: Context) -> HostKernel:
    return _reader(node, "JPEG, PNG, GIF or BMP", lambda data: images.decode(data, node.attrs))


@binder("ExtractJpegShape")
def _jpeg_shape(node: Node, context: Context) -> HostKernel:
    dtype = node.attrs["output_type"].numpy
    return _reader(node, "JPEG", lambda data: np.array(images.jpeg_shape(data), dtype))


def _encoder(node: Node, file_format: str, **options: object) -> HostKernel:
    def encode(image: Array) -> list[Array]:
        result_types(node, image)
        return [np.array(images.encode(image, file_format, **options), object)]

    return encode


@binder("EncodeJpeg")
def _encode_jpeg(node: Node, context: Context) -> HostKernel:
    options = {**node.attrs, "xmp": node.attrs["xmp"].encode()}
    del options["format"]
    return _encoder(node, "JPEG", **options)


@checked_kernel("EncodeJpegVariableQuality")
def _encode_jpeg_at(image: Array, quality: Array) -> list[Array]:
    # The check is kept by shapes, so it has not seen every quality.
    if not 0 <= quality <= 100:
        raise InvalidArgumentError.because(f"quality must be from 0 to 100, not {quality}")
    return [np.array(images.encode(image, "JPEG", quality=int(quality), dpi=(300, 300)), object)]


@binder("EncodePng")
def _encode_png(node: Node, context: Context) -> HostKernel:
    return _encoder(node, "PNG", compress_level=node.attrs["compression"])
