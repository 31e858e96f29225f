"""The layout of a file: a fixed preamble, a msgpack header, then the tensors."""

from __future__ import annotations

import math
import os
import struct
import zlib
from io import BufferedIOBase

import msgpack

from graphflow_format.codec import fields, header, tensors
from graphflow_format.codec.faults import (
    DamagedFileError,
    FileError,
    NewerFileError,
    TruncatedFileError,
)
from graphflow_format.codec.validation import validate
from graphflow_format.ir.program import Bundle
from graphflow_format.ops import OPSET_VERSION
from graphflow_format.system import atomic
from graphflow_format.system.atomic import StrPath
from graphflow_format.system.garbage import collector_paused

FORMAT_VERSION = 1
# The first byte is not text, and the line ending shows a transfer that converted the file as text.
MAGIC = b"\x89GFLOW\r\n"
MAX_HEADER_BYTES = 1 << 29

_LEAD = struct.Struct("<8sQI")  # the magic bytes, the header's length and the header's checksum
_CHECKSUM = struct.Struct("<I")  # of the lead, so that a damaged length is not taken for a cut
_HEADER_START = _LEAD.size + _CHECKSUM.size
_VERSIONS = {"format": FORMAT_VERSION, "opset": OPSET_VERSION}
# What a look at the graph alone still reads: the constants that static shapes come from.
_SKIMMED_BYTES = 1024


@collector_paused()
def encode(bundle: Bundle) -> list[bytes | memoryview]:
    """The pieces of a file. Raises ValueError for a bundle that could not be read back."""
    table = tensors.TableWriter()
    bundle = validate(bundle)
    versions = _VERSIONS | {"opset": header.lowest_opset(bundle.nodes)}
    content = versions | header.encode(bundle, table.add) | {"tensors": table.entries()}
    packed = msgpack.packb(content)
    if len(packed) > MAX_HEADER_BYTES:
        raise ValueError(f"The graph needs a header of more than {MAX_HEADER_BYTES} bytes")
    lead = _LEAD.pack(MAGIC, len(packed), zlib.crc32(packed))
    front = lead + _CHECKSUM.pack(zlib.crc32(lead)) + packed
    return [front.ljust(tensors.aligned(len(front)), b"\0"), *table.chunks()]


def write(path: StrPath, bundle: Bundle) -> None:
    chunks = encode(bundle)
    with atomic.replacing(path) as file:
        file.writelines(chunks)


@collector_paused()
def read(path: StrPath, *, skim: bool = False) -> Bundle:
    """A checked bundle. Each of its `values` is a writable array with memory of its own.

    With `skim`, large tensors are neither read nor checked, and zeros stand in for them.
    """
    name = os.fspath(path)
    try:
        with open(path, "rb") as file:
            return _parse(name, file, skim)
    except header.OutsideOp as error:
        raise FileError.because(
            f"{name} uses the op {error}, which another package defines. Import that package first."
        ) from None
    except (ValueError, msgpack.UnpackException) as error:
        cause = str(error) or "its header is not msgpack"
    raise DamagedFileError.because(f"{name} is damaged: {cause}")


def _without_duplicates(pairs: list[tuple[object, object]]) -> dict[object, object]:
    items = list(pairs)
    mapping = dict(items)
    if len(mapping) != len(items):
        raise ValueError("a map in its header has a key twice")
    return mapping


def _parse(name: str, file: BufferedIOBase, skim: bool) -> Bundle:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)

    def require_length(length: int) -> None:
        if size < length:
            raise TruncatedFileError.because(
                f"{name} is cut off: it has {size} bytes, and needs at least {length}"
            )

    content = file.read(_HEADER_START)
    if not MAGIC.startswith(content[: len(MAGIC)]):
        raise FileError.because(f"{name} is not a graphflow file, or its first bytes are damaged")
    require_length(_HEADER_START)
    _, length, checksum = _LEAD.unpack_from(content)
    if _CHECKSUM.unpack_from(content, _LEAD.size) != (zlib.crc32(content[: _LEAD.size]),):
        raise ValueError("its preamble fails its checksum")
    if length > MAX_HEADER_BYTES:
        raise ValueError(f"its header is longer than {MAX_HEADER_BYTES} bytes")
    data_start = tensors.aligned(_HEADER_START + length)
    require_length(data_start)
    packed = file.read(length)
    if zlib.crc32(packed) != checksum or any(file.read(data_start - file.tell())):
        raise ValueError("its header fails its checksum")

    parts = fields.mapping(
        msgpack.unpackb(packed, use_list=False, object_pairs_hook=_without_duplicates)
    )
    for key, known in _VERSIONS.items():
        if (version := fields.count(parts.get(key))) > known:
            raise NewerFileError.because(
                f"{name} was written by a newer graphflow: its {key} version is {version}, and"
                f" this one reads up to {known}. Upgrade graphflow."
            )
    fields.mapping(parts, (*_VERSIONS, *header.KEYS, "tensors"))
    entries, data_length = tensors.read_table(parts["tensors"])
    require_length(data_start + data_length)
    if extra := size - data_start - data_length:
        raise ValueError(f"{extra} bytes follow its last tensor")
    arrays = tensors.read_tensors(entries, file, _SKIMMED_BYTES if skim else math.inf)
    return validate(header.decode(parts, arrays, [entry.length for entry in entries]))
