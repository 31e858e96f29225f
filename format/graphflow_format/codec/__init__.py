"""`.gf` files in and out. docs/format.md specifies them."""

from graphflow_format.codec.container import FORMAT_VERSION, MAGIC, encode, read, write
from graphflow_format.codec.faults import (
    DamagedFileError,
    FileError,
    NewerFileError,
    TruncatedFileError,
)

__all__ = [
    "FORMAT_VERSION",
    "MAGIC",
    "DamagedFileError",
    "FileError",
    "NewerFileError",
    "TruncatedFileError",
    "encode",
    "read",
    "write",
]
