"""tf.python_io: TFRecord files, outside a graph."""

from __future__ import annotations

import dataclasses
import os
import zlib
from collections.abc import Iterator
from typing import Self

from graphflow._src.core.values import as_bytes
from graphflow._src.io.filesystem import Path
from graphflow_backends.host.inputs.tfrecords import tf_records
from graphflow_format.errors import FailedPreconditionError
from graphflow_format.system.os_errors import translated_errors
from graphflow_format.tensorflow.records import frame

_COMPRESSIONS: dict[object, str] = {
    None: "",
    "": "",
    0: "",
    1: "ZLIB",
    "ZLIB": "ZLIB",
    2: "GZIP",
    "GZIP": "GZIP",
}


_GZIP_WINDOW_BITS = zlib.MAX_WBITS + 16  # which asks zlib for a gzip header


class TFRecordCompressionType:
    """The ways to compress a whole TFRecord file."""

    NONE, ZLIB, GZIP = range(3)


@dataclasses.dataclass
class TFRecordOptions:
    """How a TFRecord file is compressed.

    Flushing and buffer sizes change nothing that is read back, and are left to zlib.
    """

    compression_type: str | int | None = None
    flush_mode: int | None = None
    input_buffer_size: int | None = None
    output_buffer_size: int | None = None
    window_bits: int | None = None
    compression_level: int | None = None
    compression_method: int | None = None
    mem_level: int | None = None
    compression_strategy: int | None = None

    def __post_init__(self) -> None:
        self.get_compression_type_string(self)

    @classmethod
    def get_compression_type_string(cls, options: TFRecordOptions | str | int | None) -> str:
        """ "GZIP", "ZLIB" or "", for options or any spelling of a compression type."""
        if isinstance(options, TFRecordOptions):
            return cls.get_compression_type_string(options.compression_type)
        if options not in _COMPRESSIONS:
            raise ValueError(f"Not a valid compression_type: {options!r}. There are GZIP and ZLIB.")
        return _COMPRESSIONS[options]


def _compressor(given: TFRecordOptions | str | int | None) -> zlib._Compress | None:
    options = given if isinstance(given, TFRecordOptions) else TFRecordOptions(given)
    kind, level = options.get_compression_type_string(options), options.compression_level
    if not kind:
        return None
    return zlib.compressobj(
        zlib.Z_DEFAULT_COMPRESSION if level is None else level,
        options.compression_method or zlib.DEFLATED,
        options.window_bits or (_GZIP_WINDOW_BITS if kind == "GZIP" else zlib.MAX_WBITS),
        options.mem_level or zlib.DEF_MEM_LEVEL,
        options.compression_strategy or zlib.Z_DEFAULT_STRATEGY,
    )


class TFRecordWriter:
    """Writes records to a new TFRecord file."""

    def __init__(self, path: Path, options: TFRecordOptions | str | int | None = None) -> None:
        self._path, self._compressor = path, _compressor(options)
        with translated_errors(path):
            self._file = open(path, "wb")  # noqa: SIM115 (it is open until `close`)

    def write(self, record: bytes | str) -> None:
        self._require_open()
        framed = frame(as_bytes(record))
        with translated_errors(self._path):
            self._file.write(self._compressor.compress(framed) if self._compressor else framed)

    def flush(self) -> None:
        self._require_open()
        with translated_errors(self._path):
            if self._compressor:
                self._file.write(self._compressor.flush(zlib.Z_SYNC_FLUSH))
            self._file.flush()

    def close(self) -> None:
        if hasattr(self, "_file") and not self._file.closed:
            with translated_errors(self._path), self._file:
                if self._compressor:
                    self._file.write(self._compressor.flush())

    __del__ = close

    def _require_open(self) -> None:
        if self._file.closed:
            raise FailedPreconditionError.because("Writer is closed.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def tf_record_iterator(
    path: Path, options: TFRecordOptions | str | int | None = None
) -> Iterator[bytes]:
    """The records of a TFRecord file, in order."""
    return tf_records(os.fsencode(path), TFRecordOptions.get_compression_type_string(options))
