"""The bytes of tensors, and the header's table of them."""

from __future__ import annotations

import math
import threading
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from typing import NamedTuple

import numpy as np

from graphflow_format.codec import fields
from graphflow_format.ir.dtypes import Array, DType, as_dtype, string, variant
from graphflow_format.system.background import map_buffers

ALIGNMENT = 64
_LENGTH = np.dtype("<u8")
# Graphs repeat their small constants many times, so equal ones of up to this size share an entry.
SHARED_BYTES = 64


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
        self._entries: list[list[object]] = []
        self._payloads: list[memoryview] = []
        self._shared: dict[object, int] = {}
        self._end = 0

    def add(self, array: Array) -> int:
        """The index of an entry that holds `array`."""
        payload, index = _as_bytes(array), len(self._entries)
        if len(payload) <= SHARED_BYTES:
            index = self._shared.setdefault((array.dtype, array.shape, bytes(payload)), index)
        if index == len(self._entries):
            offset, name = aligned(self._end), as_dtype(array.dtype).name
            self._entries.append([name, array.shape, offset, len(payload)])
            self._payloads.append(payload)
            self._end = offset + len(payload)
        return index

    def entries(self) -> list[list[object]]:
        payloads = self._payloads
        checksums = map_buffers(lambda at: zlib.crc32(payloads[at]), list(map(len, payloads)))
        return [[*entry, crc] for entry, crc in zip(self._entries, checksums, strict=True)]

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


def read_table(raw: object) -> tuple[list[Entry], int]:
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


def _aligned_bytes(length: int) -> Array:
    memory = np.empty(length + ALIGNMENT, np.uint8)
    return memory[-memory.ctypes.data % ALIGNMENT :][:length]


def _read_payload(
    entry: Entry, file: BufferedIOBase, start: int, padding: int, wanted: bool
) -> Array | None:
    file.seek(start + entry.offset - padding)
    if any(file.read(padding)):
        raise ValueError("the padding before it is not zero")
    if not wanted:
        return None
    length = entry.length
    payload = _aligned_bytes(length) if length > SHARED_BYTES else np.empty(length, np.uint8)
    return payload[: file.readinto(payload.data)]


def _tensor(entry: Entry, payload: Array | None) -> Array:
    dtype, shape, _, length, checksum = entry
    if payload is None:
        return np.broadcast_to(np.zeros((), dtype.numpy), shape)
    if len(payload) != length or zlib.crc32(payload.data) != checksum:
        raise ValueError("it fails its checksum")
    if dtype is string:
        return _strings(payload.data, math.prod(shape)).reshape(shape)
    if dtype.is_bool and payload.max(initial=0) > 1:
        raise ValueError("it has a boolean that is neither 0 nor 1")
    array = payload.view(dtype.numpy.newbyteorder("<"))
    return array.astype(dtype.numpy, copy=False).view(dtype.numpy).reshape(shape)


def read_tensors(entries: list[Entry], file: BufferedIOBase, read_up_to: float) -> list[Array]:
    """From the start of the data section. Zeros stand in for those of over `read_up_to` bytes."""
    start, turn = file.tell(), threading.Lock()

    def read(index: int) -> Array:
        entry = entries[index]
        padding = -entries[index - 1].length % ALIGNMENT if index else 0
        try:
            with turn:
                payload = _read_payload(entry, file, start, padding, entry.length <= read_up_to)
            return _tensor(entry, payload)
        except ValueError as error:
            what = f"{entry.dtype.name}{list(entry.shape)}"
            raise ValueError(f"tensor {index} ({what}): {error}") from None

    return map_buffers(read, [entry.length * (entry.length <= read_up_to) for entry in entries])
