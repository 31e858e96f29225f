"""Strings in base64, zlib and JSON, and tensors and sounds as strings."""

from __future__ import annotations

import binascii
import io
import itertools
import string
import wave
import zlib
from collections.abc import Iterable

import numpy as np

from graphflow_backends.host.table import checked_kernel
from graphflow_format.errors import DataLossError, InvalidArgumentError
from graphflow_format.ir.dtypes import Array, DType
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.tensor_proto import fill_tensor, read_tensor

_WINDOW_BITS = {"ZLIB": zlib.MAX_WBITS, "GZIP": zlib.MAX_WBITS + 16}
_WEB_SAFE_DIGITS = f"{string.ascii_letters}{string.digits}-_".encode()
_TO_WEB_SAFE, _FROM_WEB_SAFE = bytes.maketrans(b"+/", b"-_"), bytes.maketrans(b"-_", b"+/")


def _like(x: Array, texts: Iterable[bytes]) -> list[Array]:
    return [np.fromiter(texts, object, x.size).reshape(x.shape)]


@checked_kernel("EncodeBase64")
def _encode(x: Array, pad: bool) -> list[Array]:
    lines = b"".join(map(binascii.b2a_base64, x.ravel().tolist()))
    return _like(x, lines.translate(_TO_WEB_SAFE, b"" if pad else b"=").split(b"\n"))


def _digits(texts: list[bytes]) -> list[bytes] | None:
    """The texts without their padding, if all are web-safe base64."""
    digits = [*map(bytes.rstrip, texts, itertools.repeat(b"="))]
    padded, bare = (np.fromiter(map(len, x), np.intp, len(x)) for x in (texts, digits))
    fits = (bare % 4 != 1) & ((padded == bare) | (padded == bare + -bare % 4))
    return digits if fits.all() and not b"".join(digits).translate(None, _WEB_SAFE_DIGITS) else None


@checked_kernel("DecodeBase64")
def _decode(x: Array) -> list[Array]:
    if (digits := _digits(x.ravel().tolist())) is None:
        bad = next(text for text in x.flat if not _digits([text]))
        raise InvalidArgumentError.because(
            f"{bad[:40]!r} is not web-safe base64, which has - and _ in place of + and /"
        )
    lines = b"==\n".join([*digits, b""]).translate(_FROM_WEB_SAFE)
    return _like(x, map(binascii.a2b_base64, lines.split(b"\n")))


@checked_kernel("SerializeTensor")
def _serialize(x: Array) -> list[Array]:
    message = messages.TensorProto()
    fill_tensor(message, x)
    return [np.array(message.SerializeToString(), object)]


@checked_kernel("ParseTensor")
def _parse(serialized: Array, out_type: DType) -> list[Array]:
    from google.protobuf.message import DecodeError

    try:
        value = read_tensor(messages.TensorProto.FromString(serialized.item()))
    except (DecodeError, TypeError, ValueError) as error:
        raise InvalidArgumentError.because(f"The string is not a TensorProto: {error}") from None
    if value.dtype != out_type.numpy:
        raise InvalidArgumentError.because(f"The tensor is {value.dtype}, not {out_type.name}")
    return [np.array(value)]


@checked_kernel("DecodeCompressed")
def _decompress(x: Array, compression_type: str) -> list[Array]:
    if not compression_type:
        return [x.copy()]
    try:
        return _like(x, [zlib.decompress(text, _WINDOW_BITS[compression_type]) for text in x.flat])
    except zlib.error as error:
        raise DataLossError.because(f"A string is not in {compression_type}: {error}") from None


@checked_kernel("DecodeJSONExample")
def _from_json(x: Array) -> list[Array]:
    from google.protobuf import json_format

    try:
        examples = [json_format.Parse(text, messages.Example()) for text in x.flat]
    except (json_format.ParseError, UnicodeDecodeError) as error:
        raise InvalidArgumentError.because(f"A string is no Example in JSON: {error}") from None
    return _like(x, [example.SerializeToString() for example in examples])


@checked_kernel("EncodeWav")
def _encode_wav(audio: Array, sample_rate: Array) -> list[Array]:
    scaled = np.nan_to_num(audio).astype(np.float64) * 2**15
    samples = np.trunc(scaled + np.copysign(0.5, scaled)).clip(-(2**15), 2**15 - 1)
    channels, rate, file = audio.shape[1], int(sample_rate), io.BytesIO()
    if not (0 < channels < 2**15 and 0 < rate * channels < 2**31):
        raise InvalidArgumentError.because(f"A WAV cannot have {channels} channels at {rate} Hz")
    with wave.open(file, "wb") as sound:
        sound.setparams((channels, 2, rate, len(audio), "NONE", ""))
        sound.writeframes(samples.astype(np.int16).tobytes())
    return [np.array(file.getvalue(), object)]
