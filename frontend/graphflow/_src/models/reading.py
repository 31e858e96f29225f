"""A Bundle from any kind of file that holds a model."""

from __future__ import annotations

import os

from graphflow_format import codec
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


def read_bundle(path: StrPath, skim: bool = False, allow_files: bool = False) -> Bundle:
    """With `skim`, the weights of a `.gf` file are not read."""
    if not is_tensorflows(os.fsdecode(path)):
        return codec.read(path, skim=skim)
    from graphflow._src.interop.tensorflow.importing.models import Choices, read_model

    return read_model(os.fsdecode(path), Choices(allow_files=allow_files))
