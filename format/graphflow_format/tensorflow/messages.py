"""TensorFlow's protobuf messages, by name: `messages.GraphDef`, `messages.Example`.

A class is loaded on first use, so importing this module does not load protobuf. Most classes are
those that tensorboard ships, and the others are in `declarations`.
"""

from __future__ import annotations

import importlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from google.protobuf.message import Message

_M = TypeVar("_M", bound="Message")

# What TensorFlow's example_pb2 and feature_pb2 hold, as this module stands in for both.
__all__ = [  # noqa: F822
    "BytesList", "Example", "Feature", "FeatureList", "FeatureLists", "Features", "FloatList",
    "Int64List", "SequenceExample",
]  # fmt: skip

# The module of tensorboard.compat.proto that has each class.
_IN_TENSORBOARD = {
    name: f"{module}_pb2"
    for module, names in {
        "attr_value": ["AttrValue"],
        "config": ["RunMetadata"],
        "event": ["Event", "SessionLog"],
        "function": ["FunctionDef"],
        "graph": ["GraphDef"],
        "meta_graph": [
            "AssetFileDef",
            "CollectionDef",
            "MetaGraphDef",
            "SignatureDef",
            "TensorInfo",
        ],
        "node_def": ["NodeDef"],
        "saver": ["SaverDef"],
        "step_stats": ["StepStats"],
        "summary": ["Summary", "SummaryMetadata"],
        "tensor": ["TensorProto"],
        "tensor_shape": ["TensorShapeProto"],
        "trackable_object_graph": ["TrackableObjectGraph"],
        "variable": ["VariableDef"],
        "versions": ["VersionDef"],
    }.items()
    for name in names
}


def __getattr__(name: str) -> Any:
    if name in _IN_TENSORBOARD:
        module = importlib.import_module(f"tensorboard.compat.proto.{_IN_TENSORBOARD[name]}")
        return globals().setdefault(name, getattr(module, name))
    if name[:1].isupper():
        from graphflow_format.tensorflow.declarations import CLASSES

        if name in CLASSES:
            return globals().setdefault(name, CLASSES[name])
    raise AttributeError(f"There is no message named {name!r}")


def _decode_error() -> type[Exception]:
    """Imported only once something is raised, as an import costs more than a small message."""
    from google.protobuf.message import DecodeError

    error: type[Exception] = DecodeError
    return error


def parse(kind: type[_M], data: bytes) -> _M:
    """Raises ValueError for bytes that are not such a message."""
    try:
        message: _M = kind.FromString(data)
    except _decode_error():
        raise ValueError(f"it is cut off, or is not a {kind.DESCRIPTOR.name}") from None
    return message


def parse_all(kind: type[_M], records: Iterable[bytes]) -> list[_M]:
    return [parse(kind, record) for record in records]


def to_text(message: Message) -> str:
    """Before protobuf 6.31, `str` leaves the quotes in bytes unescaped."""
    from google.protobuf.text_format import MessageToString

    return str(MessageToString(message))
