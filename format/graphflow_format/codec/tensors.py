"""The bytes of tensors, and the header's table of them."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from graphflow_format.codec import fields
from graphflow_format.dtypes import Array, DType, as_dtype, string, variant

ALIGNMENT = 64
_LENGTH = np.dtype("<u8")
# Graphs repeat their small constants many times, so equal ones of up to this size share an entry.
_SHARED_BYTES = 64


def aligned(offset: int) -> int:
    return -(-offset // ALIGNMENT) * ALIGNMENT


def _as_bytes(array: Array) -> memoryview:
    if array.dtype.hasobject:
        items = array.ravel().tolist()
        return memoryview(np.array([len(x) for x in items], _LENGTH).tobytes() + b"".join(items))
    little = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
    return little.reshape(-1).view(np.uint8).data


class TableWriter:
    def __init__(self) -> None:
        self.entries: list[list[Any]] = []
        self._payloads: list[memoryview] = []
        self._shared: dict[Any, int] = {}
        self._end = 0

    def add(self, array: Array) -> int:
        """The index of an entry that holds `array`."""
        payload, index = _as_bytes(array), len(self.entries)
        if len(payload) <= _SHARED_BYTES:
            index = self._shared.setdefault((array.dtype, array.shape, bytes(payload)), index)
        if index == len(self.entries):
            offset, name = aligned(self._end), as_dtype(array.dtype).name
            self.entries.append([name, array.shape, offset, len(payload), zlib.crc32(payload)])
            self._payloads.append(payload)
            self._end = offset + len(payload)
        return index

    def chunks(self) -> Iterator[bytes | memoryview]:
        end = 0
        for payload in self._payloads:
            yield bytes(aligned(end) - end)
            yield payload
            end = aligned(end) + len(payload)


class Entry(NamedTuple):
    dtype: DType
    shape: tuple[int, ...]
    offset: int
    length: int
    checksum: int


def read_table(raw: Any) -> tuple[list[Entry], int]:
    """The entries, which must follow one another, and the length of the data they describe."""
    entries, end = [], 0
    for index, item in enumerate(fields.array(raw)):
        dtype, sizes, *numbers = fields.array(item, 5)
        shape = tuple(map(fields.count, fields.shape(fields.array(sizes)) or ()))
        entry = Entry(fields.dtype(dtype), shape, *map(fields.count, numbers))
        least = math.prod(shape) * (_LENGTH.itemsize if entry.dtype is string else entry.dtype.size)
        if entry.length < least or (entry.length > least and entry.dtype is not string):
            raise ValueError(f"tensor {index} has {entry.length} bytes for shape {list(shape)}")
        if entry.dtype is variant:
            raise ValueError(f"tensor {index} is a list, which a file cannot hold")
        if entry.offset != aligned(end):
            raise ValueError(f"tensor {index} does not start where the one before it ends")
        entries.append(entry)
        end = entry.offset + entry.length
    return entries, end


def _strings(payload: memoryview, count: int) -> Array:
    lengths = np.frombuffer(payload, _LENGTH, count).tolist()
    start = count * _LENGTH.itemsize
    if start + sum(lengths) != len(payload):
        raise ValueError("the lengths of a tensor's strings do not add up")
    items = np.empty(count, object)
    for index, length in enumerate(lengths):
        items[index] = bytes(payload[start : start + length])
        start += length
    return items


def read_tensors(entries: list[Entry], data: memoryview, checked_up_to: float) -> list[Array]:
    """Read-only views of `data`. Those of more than `checked_up_to` bytes are not looked at."""
    arrays = []
    for index, (dtype, shape, offset, length, checksum) in enumerate(entries):
        payload, checked = data[offset : offset + length], length <= checked_up_to
        if checked and zlib.crc32(payload) != checksum:
            raise ValueError(f"tensor {index} ({dtype.name}{list(shape)}) fails its checksum")
        if any(data[offset + length : aligned(offset + length)]):
            raise ValueError(f"the padding after tensor {index} is not zero")
        if dtype is string:
            array = _strings(payload, math.prod(shape))
        else:
            array = np.frombuffer(payload, dtype.numpy.newbyteorder("<"))
            if checked and dtype.is_bool and array.view(np.uint8).max(initial=0) > 1:
                raise ValueError(f"tensor {index} has a boolean that is neither 0 nor 1")
        array.flags.writeable = False
        arrays.append(array.astype(dtype.numpy, copy=False).reshape(shape))
    return arrays
