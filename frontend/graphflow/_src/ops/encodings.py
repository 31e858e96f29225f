"""Strings in base64 and zlib, and tensors as strings."""

from __future__ import annotations

from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.ops.elementwise import equal
from graphflow._src.ops.text import substr


def encode_base64(input: TensorLike, pad: bool = False, name: str | None = None) -> Tensor:
    """Each string in web-safe base64, which has - and _ in place of + and /."""
    return apply("EncodeBase64", input, pad=pad, name=name)


def decode_base64(input: TensorLike, name: str | None = None) -> Tensor:
    """Each string decoded from web-safe base64, with or without padding."""
    return apply("DecodeBase64", input, name=name)


def decode_compressed(
    bytes: TensorLike, compression_type: str = "", name: str | None = None
) -> Tensor:
    """Each string decompressed from "ZLIB" or "GZIP", or with "" as it is."""
    return apply("DecodeCompressed", bytes, compression_type=compression_type, name=name)


def serialize_tensor(tensor: TensorLike, name: str | None = None) -> Tensor:
    """A tensor as the bytes of a TensorProto."""
    return apply("SerializeTensor", convert_to_tensor(tensor), name=name)


def parse_tensor(serialized: TensorLike, out_type: DTypeLike, name: str | None = None) -> Tensor:
    """The tensor in the bytes of a TensorProto, whose dtype must be `out_type`."""
    return apply("ParseTensor", serialized, out_type=out_type, name=name)


def is_jpeg(contents: TensorLike, name: str | None = None) -> Tensor:
    """Whether a file starts as a JPEG does."""
    with name_scope(name, "is_jpeg", [contents]):
        return equal(substr(contents, 0, 3), b"\xff\xd8\xff", name)
