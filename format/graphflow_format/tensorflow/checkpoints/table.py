"""LevelDB's table: a file of sorted keys and their values, in blocks with checksums."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

from graphflow_format.tensorflow.checkpoints.wire import Cursor, masked_crc, varint

_MAGIC = struct.pack("<Q", 0xDB4775248B80FB57)
_FOOTER_BYTES = 48
_BLOCK_BYTES = 1 << 18
_RESTART_INTERVAL = 16
_PLAIN, _SNAPPY = b"\0", b"\1"

Row = tuple[bytes, bytes]


class Block(NamedTuple):
    rows: list[Row]
    restarts: int


def is_table(path: str) -> bool:
    with open(path, "rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - len(_MAGIC)))
        return file.read() == _MAGIC


def _common_length(a: bytes, b: bytes) -> int:
    shorter = min(len(a), len(b))
    return next((at for at in range(shorter) if a[at] != b[at]), shorter)


def _write_block(file: BinaryIO, rows: list[Row], restart_interval: int = 1) -> bytes:
    """Gives the block's handle. A restart is a row with a whole key, where a search can begin."""
    entries, restarts, size, previous = [], [0], 0, b""
    for index, (key, value) in enumerate(rows):
        if index and not index % restart_interval:
            restarts.append(size)
            previous = b""
        shared = _common_length(previous, key)
        lengths = map(varint, (shared, len(key) - shared, len(value)))
        entries.append(b"".join([*lengths, key[shared:], value]))
        size, previous = size + len(entries[-1]), key
    block = b"".join([*entries, struct.pack(f"<{len(restarts) + 1}I", *restarts, len(restarts))])
    handle = varint(file.tell()) + varint(len(block))
    file.writelines([block, _PLAIN, struct.pack("<I", masked_crc(block, _PLAIN))])
    return handle


def _in_blocks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    block: list[Row] = []
    size = 0
    for row in rows:
        block.append(row)
        size += sum(map(len, row))
        if size >= _BLOCK_BYTES:
            yield block
            block, size = [], 0
    if block:
        yield block


def write(file: BinaryIO, rows: Iterable[Row]) -> None:
    """`rows` must be in the order of their keys."""
    index = [(x[-1][0], _write_block(file, x, _RESTART_INTERVAL)) for x in _in_blocks(rows)]
    handles = _write_block(file, []) + _write_block(file, index)
    file.write(handles.ljust(_FOOTER_BYTES - len(_MAGIC), b"\0") + _MAGIC)


def _unsnappy(packed: bytes) -> bytes:
    import cramjam

    try:
        return bytes(cramjam.snappy.decompress_raw(packed))
    except cramjam.DecompressionError:
        raise ValueError("a block cannot be decompressed") from None


def _read_block(file: BinaryIO, handle: Cursor, end: int) -> Block:
    offset, size = handle.varint(), handle.varint()
    if offset + size > end:
        raise ValueError("a block lies past the end of the file")
    file.seek(offset)
    block, compression = file.read(size), file.read(1)
    if Cursor(file.read(4)).fixed(4) != masked_crc(block, compression):
        raise ValueError("a block fails its checksum")
    if compression == _SNAPPY:
        block = _unsnappy(block)
    restarts = Cursor(block[-4:]).fixed(4)
    cursor, key, rows = Cursor(block[: -4 * (1 + restarts)]), b"", []
    while cursor:
        shared, added, length = cursor.varint(), cursor.varint(), cursor.varint()
        key = key[:shared] + cursor.take(added)
        rows.append((key, cursor.take(length)))
    return Block(rows, restarts)


def read_blocks(file: BinaryIO) -> Iterator[Block]:
    """Raises ValueError for a damaged table."""
    end = file.seek(0, 2) - _FOOTER_BYTES
    file.seek(max(end, 0))
    footer = file.read()
    if end < 0 or not footer.endswith(_MAGIC):
        raise ValueError("it is cut off or is no checkpoint, as it lacks the closing mark")
    handles = Cursor(footer)
    # The footer has no checksum, but the index must lie between the empty filters and the footer.
    filters, filters_size, index, index_size = (handles.varint() for _ in range(4))
    if (filters + filters_size + 5, index + index_size + 5) != (index, end):
        raise ValueError("its footer does not point at its index")
    handles = Cursor(varint(index) + varint(index_size))
    for _, handle in _read_block(file, handles, end).rows:
        yield _read_block(file, Cursor(handle), end)


def read(file: BinaryIO) -> Iterator[Row]:
    return (row for block in read_blocks(file) for row in block.rows)
