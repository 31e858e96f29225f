"""A Bundle from any kind of file that holds a model."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from graphflow._src.interop.tensorflow.importing.locations import checkpoint_at
from graphflow._src.models.kinds import naming_other_kinds
from graphflow._src.saving.signatures import DEFAULT_KEY
from graphflow_format import codec
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.program import Bundle
from graphflow_format.system.atomic import StrPath

if TYPE_CHECKING:
    from graphflow._src.interop.tensorflow.importing.models import Choices

_SUFFIXES = ".pb", ".pbtxt", ".meta", ".index"
# How a GraphDef, a MetaGraphDef and a SavedModel start, in binary and as text.
_GRAPH = re.compile(rb"[\n\x12]|\x08\x01\x12|node |meta_info_def |graph_def |saved_model_schema")
_KERAS_FILES = "config.json", "model.weights.h5"


def is_keras(path: str) -> bool:
    """Whether a path is HDF5, or a `.keras` archive, zipped or not."""
    if os.path.isdir(path):
        return all(os.path.isfile(os.path.join(path, x)) for x in _KERAS_FILES)
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        start = file.read(64)
    is_archive = start.startswith(b"PK") and (path.endswith(".keras") or b"metadata.json" in start)
    return is_archive or start.startswith(b"\x89HDF")


def is_tensorflows(path: str) -> bool:
    """Whether a path is a graph, a checkpoint, a SavedModel or Keras', and not a `.gf` file."""
    if is_keras(path):
        return True
    if os.path.isfile(path):
        with open(path, "rb") as file:
            start = file.read(64)
        if start.startswith(codec.MAGIC):
            return False
        if path.endswith(_SUFFIXES) or (_GRAPH.match(start) and not path.endswith(".gf")):
            return True
    return os.path.isdir(path) or checkpoint_at(path) is not None


def import_model(
    path: str, choices: Choices, allow_code: bool = False, every_signature: bool = False
) -> Bundle:
    """A file of TensorFlow's or of Keras'."""
    from graphflow._src.interop.tensorflow.importing.models import read_model

    if not is_keras(path):
        with naming_other_kinds(path):
            return read_model(path, choices, every_signature)
    from graphflow._src.models.keras.opening import open_model

    if choices.checkpoint or choices.tags or choices.signature not in (None, DEFAULT_KEY):
        raise InvalidArgumentError.because(
            f"{path} is Keras' file, which has its own weights, no tags and one signature"
        )
    return read_model(path, choices, build=lambda sess: open_model(sess, path, allow_code))


def read_bundle(
    path: StrPath,
    skim: bool = False,
    allow_files: bool = False,
    signature: str | None = None,
    tags: Iterable[str] = (),
    allow_code: bool = False,
    *,
    every_signature: bool = True,
) -> Bundle:
    """With `skim`, the weights are not read, and ops need not be able to run."""
    path, tags = os.fsdecode(path), (tags,) if isinstance(tags, str) else tuple(tags)
    if not is_tensorflows(path):
        with naming_other_kinds(path):
            bundle = codec.read(path, skim=skim)
        if tags or signature not in (None, DEFAULT_KEY):
            raise InvalidArgumentError.because(
                f"{path} is no SavedModel, so it has no tags, and no signature but {DEFAULT_KEY}"
            )
        return bundle
    from graphflow._src.interop.tensorflow.importing.models import Choices

    choices = Choices(signature=signature, tags=tags, allow_files=allow_files, with_values=not skim)
    return import_model(path, choices, allow_code, every_signature)
