"""Summary ops. The references spell out the bytes of each message."""

from __future__ import annotations

import io
import struct
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from graphflow_backends.conformance.samples import Maker, Reference, sample
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import NUMBERS, Array, DType, float32, int32, string, uint8


def _strings(value: object) -> Array:
    return np.array(value, object)


def field(number: int, content: bytes) -> bytes:
    """A length-delimited protobuf field of under 128 bytes."""
    return bytes([number << 3 | 2, len(content)]) + content


def _value(tag: bytes, content: bytes) -> bytes:
    return field(1, field(1, tag) + content)


def _scalars(tags: Array, values: Array) -> bytes:
    pairs = zip(tags.flat, values.flat, strict=True)
    return b"".join(_value(tag, struct.pack("<Bf", 0x15, value)) for tag, value in pairs)


def _histogram_of_zeros(tag: Array, values: Array) -> bytes:
    limits = field(6, struct.pack("<3d", 0, 1e-12, sys.float_info.max))
    counts = field(7, struct.pack("<3d", 0, values.size, 0))
    return _value(tag.item(), field(5, struct.pack("<Bd", 0x19, values.size) + limits + counts))


def _black_and_white(tag: Array, batch: Array) -> bytes:
    from PIL import Image

    png = io.BytesIO()
    Image.frombytes("L", (2, 1), b"\x00\xff").save(png, "PNG")
    image = b"\x08\x01\x10\x02\x18\x01" + field(4, png.getvalue())
    return _value(tag.item() + b"/image", field(4, image))


def _one_frame(tag: Array, batch: Array, rate: Array) -> bytes:
    wav = b"RIFF&\0\0\0WAVEfmt " + struct.pack("<IHHIIHH", 16, 1, 1, 8000, 16000, 2, 16)
    wav += b"data" + struct.pack("<Ih", 2, int(32768 * batch.item()))
    layout = struct.pack("<Bf", 0x0D, rate) + b"\x10\x01\x18\x01"
    audio = layout + field(4, wav) + field(5, b"audio/wav")
    return _value(tag.item() + b"/audio/0", field(6, audio))


def _int_vector(tag: Array, values: Array, metadata: Array) -> bytes:
    shape = field(2, field(2, bytes([0x08, len(values)])))
    tensor = b"\x08\x03" + shape + field(4, values.tobytes())
    return _value(tag.item(), field(8, tensor) + field(9, metadata.item()))


def _summary(
    op: str,
    reference: Reference,
    *makers: Maker,
    dtypes: Iterable[DType] = (float32,),
    **attrs: Any,
) -> None:
    sample(op, reference, *makers, dtypes=dtypes, out=(string,), wrt=(), **attrs)


_TAG = _strings(b"b = 0")
_A, _B = (_scalars(_strings(tag), np.array(1.5)) for tag in (b"a", b"b"))

_summary(
    "ScalarSummary",
    _scalars,
    lambda d: [_TAG, d()],
    lambda d: [_strings([b"a", b"b"]), d(2)],
    dtypes=NUMBERS,
)
_summary("ScalarSummary", InvalidArgumentError, lambda d: [_TAG, d(2)])
_summary("HistogramSummary", _histogram_of_zeros, lambda d: [_TAG, d.of([0, 0])], dtypes=NUMBERS)
_summary(
    "HistogramSummary",
    InvalidArgumentError,
    lambda d: [_TAG, d.of([1, np.nan])],
    lambda d: [_TAG, d.of([1, -np.inf])],
)
_summary(
    "ImageSummary",
    _black_and_white,
    lambda d: [_TAG, d.of([[[[0], [255 if d.dtype is uint8 else 0.5]]]] * 2)],
    dtypes=[float32, uint8],
    max_outputs=1,
)
_summary("ImageSummary", InvalidArgumentError, lambda d: [_TAG, d(1, 2, 2, 2)], max_outputs=1)
_summary("AudioSummaryV2", _one_frame, lambda d: [_TAG, d.of([[-0.5]]), d.of(8000)], max_outputs=3)
_summary(
    "TensorSummaryV2",
    _int_vector,
    lambda d: [_TAG, d(3), _strings(field(2, b"shown"))],
    dtypes=[int32],
)
_summary("MergeSummary", lambda *_: _A + _B, lambda d: [_strings(_A), _strings([b"", _B])])
_summary(
    "MergeSummary",
    InvalidArgumentError,
    lambda d: [_strings(_A), _strings(_A)],
    lambda d: [_strings(b"junk")],
)
