"""Images to and from the bytes of their files, and the choice among boxes in them."""

from __future__ import annotations

from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import FLOATS, INDICES, STRING, DType, int32, string, uint8, uint16
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops.schema import Added, Effect, Kind, Schema, own, require_dtype, same

_DEPTHS = frozenset({uint8, uint16})
# What becomes of the frames of a file, and the axes that they add in front.
_FRAMES = {"one": (), "first": (), "all": (None,), "of a gif": None}
_JPEG_CHANNELS = {"": (1, 3), "grayscale": (1,), "rgb": (3,)}


def _decoded(
    contents: TensorType, channels: int, frames: str, dtype: DType, ratio: int, **hints: bool
) -> TensorType:
    if channels not in range(5):
        raise ValueError(f"channels must be from 0 to 4, not {channels}")
    if ratio not in (1, 2, 4, 8):
        raise ValueError(f"ratio must be 1, 2, 4 or 8, not {ratio}")
    shape = shapes.join(_FRAMES[frames], (None, None, channels or None))
    return TensorType(require_dtype(dtype, _DEPTHS), shape)


def _encoded(image: TensorType, allowed: tuple[int, ...]) -> TensorType:
    *sizes, channels = shapes.with_rank(image.shape, 3)
    if channels not in (None, *allowed) or 0 in sizes:
        raise ValueError(f"The image must have pixels, with a number of channels in {allowed}")
    return TensorType(string, ())


def _jpeg(image: TensorType, format: str, quality: int, **options: object) -> TensorType:
    if not 0 <= quality <= 100:
        raise ValueError(f"quality must be from 0 to 100, not {quality}")
    return _encoded(image, _JPEG_CHANNELS[format])


def _png(image: TensorType, compression: int) -> TensorType:
    if not -1 <= compression <= 9:
        raise ValueError(f"compression must be from -1 to 9, not {compression}")
    return _encoded(image, (1, 2, 3, 4))


def _chosen_boxes(boxes: TensorType, scores: TensorType, *limits: TensorType) -> TensorType:
    shapes.merge(boxes.shape, (*shapes.with_rank(scores.shape, 1), 4))
    return TensorType(int32, (None,))


Schema(
    "DecodeImage",
    {"contents": own(STRING, 0)},
    _decoded,
    attrs={
        "channels": Kind.INT,
        "frames": tuple(_FRAMES),
        "dtype": Kind.DTYPE,
        # For a JPEG: how much to shrink it, if its colors are enlarged without smoothing,
        # if it may end early, and if the slower and more accurate DCT is used.
        "ratio": Kind.INT,
        "rough": Kind.BOOL,
        "truncated": Kind.BOOL,
        "accurate": Kind.BOOL,
    },
    effects=Effect.HOST,
    added={"accurate": Added(2, False)},
)
Schema(
    "ExtractJpegShape",
    {"contents": own(STRING, 0)},
    lambda contents, output_type: TensorType(require_dtype(output_type, INDICES), (3,)),
    attrs={"output_type": Kind.DTYPE},
    effects=Effect.HOST,
    since=2,
)
Schema(
    "EncodeJpeg",
    {"image": same(frozenset({uint8}))},
    _jpeg,
    attrs={
        "format": tuple(_JPEG_CHANNELS),
        "quality": Kind.INT,
        "progressive": Kind.BOOL,
        "optimize": Kind.BOOL,
        "subsampling": ("4:2:0", "4:4:4"),
        "dpi": Kind.INTS,
        "xmp": Kind.STR,
    },
    effects=Effect.HOST,
)
Schema(
    "EncodeJpegVariableQuality",
    {"images": own(frozenset({uint8})), "quality": own(frozenset({int32}), 0)},
    lambda image, quality: _jpeg(image, "", quality.value or 0),
    effects=Effect.HOST,
    since=2,
)
Schema("EncodePng", {"image": same(_DEPTHS)}, _png, None, {"compression": Kind.INT}, Effect.HOST)
Schema(
    "NonMaxSuppression",
    {
        "boxes": same(FLOATS, 2),
        "scores": same(FLOATS, 1),
        "max_output_size": own(frozenset({int32}), 0),
        "iou_threshold": same(FLOATS, 0),
        "score_threshold": same(FLOATS, 0),
    },
    _chosen_boxes,
    effects=Effect.HOST,
)
