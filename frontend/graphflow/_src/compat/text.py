"""tf.compat: text and bytes alike, and `v1`, which is graphflow itself."""

from __future__ import annotations

import numbers
import os

bytes_or_text_types = (bytes, str)
# numpy registers its scalar types with these.
integral_types = (numbers.Integral,)
real_types = (numbers.Real,)
complex_types = (numbers.Complex,)


def as_bytes(bytes_or_text: bytes | bytearray | str, encoding: str = "utf-8") -> bytes:
    """Text encoded, and bytes as they are."""
    if isinstance(bytes_or_text, (bytes, bytearray)):
        return bytes(bytes_or_text)
    return as_text(bytes_or_text).encode(encoding)


def as_text(bytes_or_text: bytes | str, encoding: str = "utf-8") -> str:
    """Bytes decoded, and text as it is."""
    if not isinstance(bytes_or_text, bytes_or_text_types):
        raise TypeError(f"Expected binary or unicode string, got {bytes_or_text!r}")
    return bytes_or_text.decode(encoding) if isinstance(bytes_or_text, bytes) else bytes_or_text


as_str = as_text


def as_str_any(value: object, encoding: str = "utf-8") -> str:
    """Bytes decoded, and `str` of anything else."""
    return value.decode(encoding) if isinstance(value, bytes) else str(value)


def path_to_str(path: str | bytes | os.PathLike[str] | os.PathLike[bytes]) -> str | bytes:
    """A path object as text, and anything else as it is."""
    return as_str_any(os.fspath(path)) if isinstance(path, os.PathLike) else path
