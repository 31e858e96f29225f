"""The records of a TFRecord file, which may be compressed as a whole."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import Any

from graphflow_backends.host.inputs import records
from graphflow_format.errors import DataLossError
from graphflow_format.tensorflow.records import read_records

_RUN_BYTES = 1 << 18
_GZIP_MAGIC = b"\x1f\x8b\x08"


class _Stream(io.RawIOBase):
    def __init__(self, path: bytes, compression: str) -> None:
        self.name = records.shown(path)
        self._blocks = filter(None, records.blocks(path, compression))
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._rest or memoryview(next(self._blocks, b""))
        count = min(len(buffer), len(block))
        buffer[:count], self._rest = block[:count], block[count:]
        return count


def tf_records(path: bytes, compression: str = "") -> Iterator[bytes]:
    with io.BufferedReader(_Stream(path, compression)) as file:
        zipped = file.peek().startswith(_GZIP_MAGIC)
        try:
            yield from read_records(file)
        except DataLossError as error:
            if not zipped:
                raise
            hint = "It looks compressed: read it with the compression type GZIP."
            raise DataLossError.because(f"{error.message}. {hint}") from None


def runs_of_records(path: bytes, compression: str) -> Iterator[list[bytes]]:
    """The records a few at a time. Those before a damaged one still come."""
    run, size = [], 0
    try:
        for record in tf_records(path, compression):
            run.append(record)
            size += len(record) + 1
            if size >= _RUN_BYTES:
                yield run
                run, size = [], 0
    except DataLossError:
        yield from filter(None, [run])
        raise
    yield from filter(None, [run])
