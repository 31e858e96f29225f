"""The optional libraries, and the error that says how to install one that is missing."""

from __future__ import annotations

import importlib
from typing import Self

from graphflow_format.errors import UnavailableError

# The library that each extra of the distribution installs.
LIBRARIES = {
    "conformance": "hypothesis",
    "jax": "jax",
    "jupyter": "ipykernel",
    "keras": "h5py",
    "native": "llvmlite",
    "onnx": "onnx",
    "serve": "uvicorn",
    "torch": "torch",
    "view": "pygraphviz",
}


class MissingLibraryError(UnavailableError, ImportError):
    """An optional library cannot be imported. The message ends with its install command."""

    @classmethod
    def of(cls, feature: str, library: str, command: str, cause: Exception) -> Self:
        return cls.because(f"{feature} needs {library} ({cause}). Install it with: {command}")


def install_command(extra: str) -> str:
    # Double quotes are the ones that every shell takes, Windows' included.
    return f'pip install "graphflow-ml[{extra}]"'


def require(extra: str, feature: str, library: str | None = None) -> None:
    """Import the extra's library, or raise MissingLibraryError: "`feature` needs ..."."""
    library = library or LIBRARIES[extra]
    try:
        importlib.import_module(library)
    except ImportError as error:
        raise MissingLibraryError.of(feature, library, install_command(extra), error) from None
