"""A Bundle from any kind of file that holds a model."""

from __future__ import annotations

import os
from collections.abc import Iterable

from graphflow._src.saving.signatures import DEFAULT_KEY
from graphflow_format import codec
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.program import Bundle
from graphflow_format.system.atomic import StrPath

_SUFFIXES = ".pb", ".pbtxt", ".meta", ".index"


def is_tensorflows(path: str) -> bool:
    """Whether a path is a graph, a checkpoint or a SavedModel, and not a `.gf` file."""
    if not os.path.isfile(path):
        return os.path.isdir(path) or os.path.isfile(f"{path}.meta")
    with open(path, "rb") as file:
        ours = file.read(len(codec.MAGIC)) == codec.MAGIC
    return not ours and (path.endswith(_SUFFIXES) or os.path.isfile(f"{path}.meta"))


def read_bundle(
    path: StrPath,
    skim: bool = False,
    allow_files: bool = False,
    signature: str | None = None,
    tags: Iterable[str] = (),
) -> Bundle:
    """With `skim`, the weights of a `.gf` file are not read, and ops need not be able to run."""
    path, tags = os.fsdecode(path), (tags,) if isinstance(tags, str) else tuple(tags)
    if not is_tensorflows(path):
        bundle = codec.read(path, skim=skim)
        if tags or signature not in (None, DEFAULT_KEY):
            raise InvalidArgumentError.because(
                f"{path} is no SavedModel, so it has no tags, and no signature but {DEFAULT_KEY}"
            )
        return bundle
    from graphflow._src.interop.tensorflow.importing.models import Choices, read_model

    choices = Choices(signature=signature, tags=tags, allow_files=allow_files)
    return read_model(path, choices, every_signature=True, must_run=not skim)
