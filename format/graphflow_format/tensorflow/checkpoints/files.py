"""Which files a checkpoint's prefix stands for, and the errors of using them."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator

from graphflow_format import errors
from graphflow_format.system.os_errors import translated_errors

_SHARD = r"-\d{5}-of-\d{5}"


@contextlib.contextmanager
def reporting(path: str) -> Iterator[None]:
    """Gives TensorFlow's exception for an OSError, or for a parser's ValueError, about `path`."""
    try:
        with translated_errors(path):
            yield
    except ValueError as error:
        raise errors.DataLossError.because(f"{path} is damaged: {error}") from None


def index_path(prefix: str) -> str:
    return f"{prefix}.index"


def data_path(prefix: str, shard: int, shards: int) -> str:
    return f"{prefix}.data-{shard:05}-of-{shards:05}"


def _with_suffix(prefix: str, pattern: str) -> list[str]:
    folder, name = os.path.split(prefix)
    wanted = re.compile(re.escape(name) + pattern)
    names = os.listdir(folder or ".") if os.path.isdir(folder or ".") else []
    return [prefix + x[len(name) :] for x in sorted(names) if wanted.fullmatch(x)]


def data_paths(prefix: str) -> list[str]:
    return _with_suffix(prefix, rf"\.data{_SHARD}")


def v1_paths(prefix: str) -> list[str]:
    """The files of a checkpoint in the older format. Its state file writes shards as ?????."""
    if os.path.isfile(prefix):
        return [prefix]
    return _with_suffix(re.sub(r"-\?{5}-of-\d{5}$", "", prefix), _SHARD)


def main_path(prefix: str) -> str | None:
    """The file whose presence means that the checkpoint is whole, if there is one."""
    if os.path.isfile(index_path(prefix)):
        return index_path(prefix)
    return next(iter(v1_paths(prefix)), None)


def remove(*paths: str) -> None:
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
