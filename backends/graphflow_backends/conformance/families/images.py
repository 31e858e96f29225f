"""Samples of the ops on image files and boxes."""

from __future__ import annotations

import io
import struct

import numpy as np

from graphflow_backends.conformance.samples import sample
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array, float32, int32, string, uint8
from graphflow_format.ir.program import Attrs

# One row of two pixels, as blue, green and red.
_BMP = struct.pack("<2s3I3I2H24x6B2x", b"BM", 62, 0, 54, 40, 2, 1, 1, 24, 3, 2, 1, 6, 5, 4)
_DECODING: Attrs = {
    "frames": "one",
    "ratio": 1,
    "rough": False,
    "truncated": False,
    "accurate": False,
}
_JPEG: Attrs = {"quality": 75, "progressive": False, "optimize": False, "xmp": ""}


def _saved(pixels: Array, file_format: str, **options: object) -> Array:
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(pixels).save(file, file_format, **options)
    return np.array(file.getvalue(), object)


for _data, _expected in {
    _BMP: lambda contents: np.arange(1, 7).reshape(1, 2, 3),
    _BMP[:-4]: InvalidArgumentError,
    b"no image": InvalidArgumentError,
}.items():
    sample(
        "DecodeImage",
        _expected,
        lambda d, data=_data: [np.array(data, object)],  # type: ignore[misc]
        dtypes=[uint8],
        channels=0,
        dtype=uint8,
        **_DECODING,
    )
sample(
    "ExtractJpegShape",
    lambda contents: np.array([2, 5, 1]),
    lambda d: [_saved(np.zeros((2, 5), np.uint8), "JPEG")],
    dtypes=[int32],
    output_type=int32,
)
sample(
    "EncodePng",
    lambda x: _saved(x, "PNG"),
    lambda d: [d(2, 3, 4)],
    dtypes=[uint8],
    out=(string,),
    compression=-1,
)
sample(
    "EncodeJpeg",
    lambda x: _saved(x, "JPEG", dpi=(72, 72)),
    lambda d: [d(2, 3, 3)],
    out=(string,),
    format="rgb",
    subsampling="4:2:0",
    dpi=(72, 72),
    **_JPEG,
)
sample(
    "EncodeJpegVariableQuality",
    lambda x, quality: _saved(x, "JPEG", quality=40, dpi=(300, 300)),
    lambda d: [d(2, 3, 3), 40],
    dtypes=[uint8],
    out=(string,),
)
_BOXES = [[0, 0, 1, 1], [1, 1.1, 0, 0.1], [5, 5, 6, 6], [8, 8, 9, 9]]
sample(
    "NonMaxSuppression",
    lambda *_: np.array([1, 2]),
    lambda d: [d.of(_BOXES), d.of([0.8, 0.9, 0.5, 0.1]), 3, d.of(0.5), d.of(0.2)],
    dtypes=[float32],
    out=(int32,),
)
