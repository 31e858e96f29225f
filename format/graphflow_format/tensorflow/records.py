"""TFRecord framing: a length, its checksum, the payload, and its checksum."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import IO

from graphflow_format.errors import DataLossError
from graphflow_format.tensorflow.checkpoints.wire import masked_crc

_HEADER = struct.Struct("<QI")
_CRC = struct.Struct("<I")
_LARGEST_READ = 1 << 26  # so that a false length costs no more memory than the file has bytes


def frame(payload: bytes) -> bytes:
    length = len(payload).to_bytes(8, "little")
    return b"".join(
        [length, _CRC.pack(masked_crc(length)), payload, _CRC.pack(masked_crc(payload))]
    )


def _read(file: IO[bytes], size: int) -> bytes:
    parts = []
    while size and (part := file.read(min(size, _LARGEST_READ))):
        parts.append(part)
        size -= len(part)
    if size:
        raise EOFError
    return b"".join(parts)


def read_records(file: IO[bytes], growing: bool = False) -> Iterator[bytes]:
    """Each payload. In a `growing` file, a last record that is cut off is no error."""
    offset, name = 0, getattr(file, "name", "the file")

    def check(content: bytes, crc: int) -> bytes:
        if masked_crc(content) != crc:
            raise DataLossError.because(f"corrupted record at {offset} in {name}")
        return content

    try:
        while start := file.read(_HEADER.size):
            header = start + _read(file, _HEADER.size - len(start))
            length, crc = _HEADER.unpack(header)
            check(header[:8], crc)
            yield check(_read(file, length), *_CRC.unpack(_read(file, _CRC.size)))
            offset += _HEADER.size + length + _CRC.size
    except EOFError:
        if not growing:
            raise DataLossError.because(f"truncated record at {offset} in {name}") from None
