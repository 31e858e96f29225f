"""The parts in which a partitioned variable is stored."""

from __future__ import annotations

import math
from collections.abc import Iterable
from types import EllipsisType

import numpy as np

from graphflow_format.ir.dtypes import Array, DType
from graphflow_format.tensorflow import messages

# The start and length of a part along each axis.
Extents = tuple[tuple[int, int], ...]
WHOLE_AXIS = (0, -1)


def extents_of(part: messages.TensorSliceProto) -> Extents:
    return tuple((x.start, x.length) if x.HasField("length") else WHOLE_AXIS for x in part.extent)


def _ordered(number: int) -> bytes:
    """A signed number as bytes that sort as it does. A run of ones in front gives their count."""
    size = max(number, ~number).bit_length() // 7 + 1
    return (number % (1 << 8 * size) ^ ((1 << size) - 1) << 7 * size).to_bytes(size)


def key_of(name: bytes, extents: Extents) -> bytes:
    """The key of one part in a checkpoint's table."""
    escaped = b"\0\xff".join(piece.replace(b"\xff", b"\xff\0") for piece in name.split(b"\0"))
    rank = bytes([1, len(extents)] if extents else [0])
    bounds = b"".join(_ordered(number) for axis in extents for number in axis)
    return b"\0" + escaped + b"\0\1" + rank + bounds


def _window(extents: Extents, shape: tuple[int, ...]) -> tuple[slice | EllipsisType, ...]:
    pairs = zip(extents, shape, strict=True)
    return *(slice(start, size if n < 0 else start + n) for (start, n), size in pairs), ...


def assemble(dtype: DType, shape: tuple[int, ...], parts: Iterable[tuple[Extents, Array]]) -> Array:
    parts = list(parts)
    if sum(part.size for _, part in parts) != math.prod(shape):
        raise ValueError("the parts of a tensor do not fill it")
    whole = np.zeros(shape, dtype.numpy)
    for extents, part in parts:
        room = whole[_window(extents, shape)]
        room[...] = part.reshape(room.shape)
    return whole
