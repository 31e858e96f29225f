"""Tells what a file is by its content, so that a sound one of another kind is named as such."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator

from graphflow_format import codec
from graphflow_format.errors import DataLossError, InvalidArgumentError

_CONVERT_THE_SOURCE = "Open the SavedModel, graph or Keras file that it was made from"
_UNPACK = "Unpack it, and give the model that it holds"

# How each kind starts, what it is, and what to do in its place.
_BY_CONTENT = [
    (rb".{4}TFL3", "a TensorFlow Lite model", _CONVERT_THE_SOURCE),
    (rb"\x08[\x02-\x20][\x12\x1a\x22\x28\x3a]", "an ONNX model", _CONVERT_THE_SOURCE),
    (rb'\s*\{.*"(modelTopology|weightsManifest)"', "a TensorFlow.js model", _CONVERT_THE_SOURCE),
    (rb".{12,40}brain\.Event:", "an event file", "Read it with tensorboard"),
    (rb"PK\x03\x04.{26}[^\0]*data\.pkl", "a PyTorch file", ""),
    (rb"PK\x03\x04.{26}[^\0]*\.npy|\x93NUMPY", "a file of numpy arrays", ""),
    (rb"PK\x03\x04|\x1f\x8b\x08|.{257}ustar", "an archive", _UNPACK),
    (rb"\x80[\x02-\x05][\x95c}(\]\x8a]", "a Python pickle", ""),
    (rb".{4}\0{4}\{\"", "a safetensors file", ""),
    (rb"GGUF", "a GGUF model", ""),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", "a picture", ""),
    (rb"\s*[\[{][^\0-\x08\x0e-\x1f]*\Z", "a JSON file", ""),
    (rb"(\s*#[^\n]*\n)*\s*item ?:? ?\{", "a label map", ""),
    (rb"(\s*#[^\n]*\n)*\s*model ?:? ?\{", "a training configuration", ""),
    (rb"version https://git-lfs", "a pointer to the real file", "Fetch that with `git lfs pull`"),
]
_BY_NAME = {
    "fingerprint.pb": ("a SavedModel's fingerprint", "Give the folder that it is in"),
    "keras_metadata.pb": (
        "a SavedModel's description of its layers",
        "Give the folder that it is in",
    ),
    "tfhub_module.pb": ("a Hub module's version", "Give the folder that it is in"),
}
_START = 512


def _is_records(start: bytes) -> bool:
    from graphflow_format.tensorflow.checkpoints.wire import masked_crc

    return len(start) >= 12 and masked_crc(start[:8]) == int.from_bytes(start[8:12], "little")


def _kind_of(path: str) -> tuple[str, str] | None:
    with open(path, "rb") as file:
        start = file.read(_START)
    matches = ((kind, advice) for x, kind, advice in _BY_CONTENT if re.match(x, start, re.S))
    found = _BY_NAME.get(os.path.basename(path)) or next(matches, None)
    return found or (("a TFRecord file", "") if _is_records(start) else None)


@contextlib.contextmanager
def naming_other_kinds(path: str) -> Iterator[None]:
    """If the block cannot read a file because it is plainly something else, say what it is."""
    try:
        yield
    except (DataLossError, codec.FileError):
        if not (found := os.path.isfile(path) and _kind_of(path)):
            raise
        kind, advice = found
        raise InvalidArgumentError.because(
            f"{path} is {kind}, and not a model that graphflow opens.{advice and f' {advice}.'}"
        ) from None
