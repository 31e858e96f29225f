"""Strings in base64, zlib and JSON, and tensors and sounds as strings."""

from __future__ import annotations

import struct
import zlib

import numpy as np

from graphflow_backends.conformance.families.strings import known, texts
from graphflow_format.errors import DataLossError, InvalidArgumentError
from graphflow_format.ir.dtypes import float32, int32

_SEVEN = b'\x08\x03\x12\x04\x12\x02\x08\x01"\x04\x07\0\0\0'

known("EncodeBase64", [texts([b"\xff\xfe", b""])], [b"__4", b""], pad=False)
known("DecodeBase64", [texts([b"__4", b"YQ=="])], [b"\xff\xfe", b"a"])
known("DecodeBase64", [texts(b"a+b/")], InvalidArgumentError)
known("SerializeTensor", [np.array([7], np.int32)], np.array(_SEVEN, object))
known("ParseTensor", [texts(_SEVEN)], [7], out=(int32,), out_type=int32)
known("ParseTensor", [texts(_SEVEN)], InvalidArgumentError, out_type=float32)
known("DecodeCompressed", [texts([zlib.compress(b"ab")])], [b"ab"], compression_type="ZLIB")
known("DecodeCompressed", [texts([b"ab"])], DataLossError, compression_type="GZIP")
known("DecodeJSONExample", [texts([b'{"features": {}}'])], texts([b"\n\0"]))
known("DecodeJSONExample", [texts([b"{]"])], InvalidArgumentError)
_WAV = b"RIFF(\0\0\0WAVEfmt " + struct.pack("<I2H2I2H", 16, 1, 1, 8, 16, 2, 16) + b"data\4\0\0\0"
known("EncodeWav", [np.array([[0.5], [2]], np.float32), 8], texts(_WAV + b"\0\x40\xff\x7f"))
