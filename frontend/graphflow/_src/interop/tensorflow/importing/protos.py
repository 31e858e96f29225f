"""Reading a protobuf message from a file, in binary or as text."""

from __future__ import annotations

import re

from google.protobuf import message, text_format

from graphflow_format.errors import DataLossError

_TEXT = re.compile(rb"\s*(#[^\n]*\n\s*)*[a-z_]+ ?[:{<]\s")
_LFS_POINTER = b"version https://git-lfs"


def damaged(path: str, problem: object) -> Exception:
    return DataLossError.because(f"{path} is damaged: {problem}")


def read_message(path: str, kind: type[message.Message]) -> message.Message:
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
        detail = f" ({str(error)[:200]})" if isinstance(error, text_format.Error) else ""
        raise damaged(path, f"it is cut off, or is not a {kind.DESCRIPTOR.name}{detail}") from None
