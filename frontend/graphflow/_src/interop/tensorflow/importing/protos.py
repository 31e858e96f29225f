"""Reading a protobuf message from a file, in binary or as text."""

from __future__ import annotations

import re
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory, text_format
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

from graphflow_format.errors import DataLossError

_TEXT = re.compile(rb"\s*(#[^\n]*\n\s*)*[a-z_]+ ?[:{<]\s")
_LFS_POINTER = b"version https://git-lfs"


def _saved_model() -> Any:
    """tensorboard lacks this message. In a package of our own, it clashes with no other."""
    kinds, inner = descriptor_pb2.FieldDescriptorProto, MetaGraphDef.DESCRIPTOR
    file = descriptor_pb2.FileDescriptorProto(
        name="graphflow/_src/interop/tensorflow/saved_model.proto",
        package="graphflow",
        dependency=[inner.file.name],
    )
    fields = file.message_type.add(name="SavedModel").field
    fields.add(name="saved_model_schema_version", number=1, type=kinds.TYPE_INT64)
    fields.add(name="meta_graphs", number=2, label=kinds.LABEL_REPEATED, type_name=inner.full_name)
    added = descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(added.message_types_by_name["SavedModel"])


SavedModel = _saved_model()


def damaged(path: str, problem: object) -> Exception:
    return DataLossError.because(f"{path} is damaged: {problem}")


def read_message(path: str, kind: Any) -> Any:
    with open(path, "rb") as file:
        data = file.read()
    if data.startswith(_LFS_POINTER):
        raise damaged(
            path, "it is only a pointer to the real file. Fetch that with `git lfs pull`."
        )
    try:
        if _TEXT.match(data) and b"\0" not in data:
            text = data.decode().replace(
                "googleapis.com/tensorflow.", "googleapis.com/tensorboard."
            )
            return text_format.Parse(text, kind(), allow_unknown_field=True)
        return kind.FromString(data)
    except (message.DecodeError, text_format.Error, UnicodeError, RecursionError) as error:
        detail = f" ({str(error)[:200]})" * isinstance(error, text_format.Error)
        raise damaged(path, f"it is cut off, or is not a {kind.DESCRIPTOR.name}{detail}") from None
