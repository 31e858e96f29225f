"""Varints, protobuf fields and checksums. Checkpoints need too little of protobuf to load it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

_VARINT, _FIXED64, _BYTES, _FIXED32 = 0, 1, 2, 5


def masked_crc(*parts: Any) -> int:
    """The checksum of some bytes objects or contiguous arrays, one after another."""
    import google_crc32c

    crc = 0
    for part in parts:
        crc = google_crc32c.extend(crc, part)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def varint(number: int) -> bytes:
    number &= 2**64 - 1
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


class Cursor:
    """Reads from the front of some bytes. Raises ValueError at their end."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.position = 0

    def __bool__(self) -> bool:
        return self.position < len(self._data)

    def take(self, count: int) -> bytes:
        start, self.position = self.position, self.position + count
        if self.position > len(self._data):
            raise ValueError("a record ends too soon")
        return self._data[start : self.position]

    def fixed(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def varint(self) -> int:
        number = 0
        for shift in range(0, 70, 7):
            (byte,) = self.take(1)
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                return number
        raise ValueError("a number is too long")


def field(number: int, value: int | bytes) -> bytes:
    """One field of a message. Like protobuf, this leaves out a zero."""
    if isinstance(value, bytes):
        return varint(number << 3 | _BYTES) + varint(len(value)) + value
    return varint(number << 3 | _VARINT) + varint(value) if value else b""


def fixed32_field(number: int, value: int) -> bytes:
    return varint(number << 3 | _FIXED32) + value.to_bytes(4, "little")


class Message:
    """The fields of a protobuf message, by number."""

    def __init__(self, data: bytes) -> None:
        self._numbers: dict[int, int] = {}
        self._chunks: dict[int, list[bytes]] = defaultdict(list)
        cursor = Cursor(data)
        while cursor:
            number, kind = divmod(cursor.varint(), 8)
            if kind == _BYTES:
                self._chunks[number].append(cursor.take(cursor.varint()))
            elif kind == _VARINT:
                self._numbers[number] = cursor.varint()
            elif kind in (_FIXED32, _FIXED64):
                self._numbers[number] = cursor.fixed(4 if kind == _FIXED32 else 8)
            else:
                raise ValueError(f"a field has the unknown wire type {kind}")

    def number(self, field: int) -> int:
        return self._numbers.get(field, 0)

    def chunks(self, field: int) -> list[bytes]:
        return self._chunks[field]

    def data(self, field: int) -> bytes:
        return b"".join(self._chunks[field])

    def message(self, field: int) -> Message:
        return Message(self.data(field))

    def messages(self, field: int) -> list[Message]:
        return [Message(chunk) for chunk in self._chunks[field]]


def encode_shape(shape: Iterable[int]) -> bytes:
    return b"".join(field(2, field(1, size)) for size in shape)


def decode_shape(shape: Message) -> tuple[int, ...]:
    return tuple(dimension.number(1) for dimension in shape.messages(2))
