"""Reading a protobuf message from a file, in binary or as text."""

from __future__ import annotations

import re
from collections.abc import Callable

from google.protobuf import empty_pb2, message, text_format

from graphflow_format.errors import DataLossError
from graphflow_format.tensorflow import messages

_TEXT = re.compile(rb"\s*(#[^\n]*\n\s*)*[a-z_]+ ?[:{<]\s")
_LFS_POINTER = b"version https://git-lfs"


def damaged(path: str, problem: object) -> Exception:
    return DataLossError.because(f"{path} is damaged: {problem}")


def read_message(path: str, kind: type[message.Message]) -> message.Message:
    with open(path, "rb") as file:
        return _parsed(path, file.read(), kind)


def _parsed(path: str, data: bytes, kind: type[message.Message]) -> message.Message:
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
        detail = f" ({str(error)[:200]})" if isinstance(error, text_format.Error) else ""
        raise damaged(path, f"it is cut off, or is not a {kind.DESCRIPTOR.name}{detail}") from None


def _has_nodes(graph_def: messages.GraphDef) -> bool:
    return bool(graph_def.node) and all(node.op and node.name for node in graph_def.node)


def _is_some_message(data: bytes) -> bool:
    """Whether the outermost fields are whole, which they seldom are in a file that is cut off."""
    try:
        empty_pb2.Empty.FromString(data)
    except message.DecodeError:
        return False
    return True


def read_graph(path: str) -> messages.GraphDef | messages.MetaGraphDef | messages.SavedModel:
    """Whichever the file holds, which its name does not tell."""
    with open(path, "rb") as file:
        data = file.read()
    is_whole: dict[type[message.Message], Callable[[message.Message], bool]] = {
        messages.GraphDef: _has_nodes,
        messages.MetaGraphDef: lambda x: _has_nodes(x.graph_def),
        messages.SavedModel: lambda x: any(_has_nodes(y.graph_def) for y in x.meta_graphs),
    }
    failures = []
    for kind, holds_graph in is_whole.items():
        try:
            if holds_graph(found := _parsed(path, data, kind)):
                return found
        except DataLossError as error:
            failures.append(error)
    if failures and not _is_some_message(data):
        raise failures[0]
    raise DataLossError.because(
        f"{path} holds no graph that can be read. It may be another message."
    )
