"""What can be wrong with a file."""

from __future__ import annotations

from graphflow_format.errors import DataLossError


class FileError(DataLossError):
    """The file cannot be read as a `.gf` file. Raised itself for a file of another kind."""


class TruncatedFileError(FileError):
    """The file ends early."""


class DamagedFileError(FileError):
    """A checksum, reference or type in the file is wrong."""


class NewerFileError(FileError):
    """The file needs a later version of graphflow."""
