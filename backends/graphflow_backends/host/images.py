"""Image files, and the choice among boxes."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.inputs import images
from graphflow_backends.host.table import HostKernel, binder, kernel, result_types
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import Node

_BOXES_AT_ONCE = 32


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


@binder("EncodePng")
def _encode_png(node: Node, context: Context) -> HostKernel:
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


@kernel("NonMaxSuppression")
def _non_max_suppression(
    node: Node,
    context: Context,
    boxes: Array,
    scores: Array,
    most: Array,
    overlap: Array,
    least: Array,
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
