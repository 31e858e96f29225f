"""Comparing protobuf messages in tests."""

from __future__ import annotations

import difflib
from typing import TYPE_CHECKING

from graphflow_format.tensorflow import messages

if TYPE_CHECKING:
    from google.protobuf.message import Message


def as_message(expected: Message | str, like: Message) -> Message:
    from google.protobuf import text_format

    return text_format.Merge(expected, type(like)()) if isinstance(expected, str) else expected


def require_equal(expected: Message | str, actual: Message, note: str | None = None) -> None:
    wanted, found = (messages.to_text(x) for x in (as_message(expected, actual), actual))
    if wanted != found:
        lines = difflib.unified_diff(
            wanted.splitlines(), found.splitlines(), "expected", "actual", lineterm=""
        )
        raise AssertionError("\n".join([note or "The messages differ", *lines]))


def assert_equal_graph_def(actual: messages.GraphDef, expected: messages.GraphDef) -> None:
    """Check that two graphs have the same nodes, in any order and whatever their versions."""

    def canonical(graph_def: messages.GraphDef) -> messages.GraphDef:
        if not isinstance(graph_def, messages.GraphDef):
            raise TypeError(f"Expected a tf.GraphDef, not a {type(graph_def).__name__}")
        result = messages.GraphDef(node=sorted(graph_def.node, key=lambda node: node.name))
        for node in result.node:
            node.input.sort(key=lambda source: source if source.startswith("^") else "")
        return result

    require_equal(canonical(expected), canonical(actual))
