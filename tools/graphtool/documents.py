"""Reads the values of inputs from JSON, also in the forms of a request to TensorFlow Serving."""

from __future__ import annotations

import base64
import json
from collections.abc import Container
from pathlib import Path

from graphtool.terminal import UsageError

SUFFIXES = ".json", ".jsonl", ".ndjson"
UNNAMED = ""  # the name of a file's only value, if it gives none


def _with_bytes(members: dict[str, object]) -> object:
    text = members.get("b64")
    return base64.b64decode(text) if len(members) == 1 and isinstance(text, str) else members


def _parsed(path: Path) -> object:
    """A file with a value on each line is the list of them."""
    line = 0
    try:
        content = path.read_bytes()
        if path.suffix.lower() == ".json":
            return json.loads(content, object_hook=_with_bytes)
        rows = []
        for line, text in enumerate(content.splitlines(), 1):  # noqa: B007
            rows += [json.loads(text, object_hook=_with_bytes)] if text.strip() else []
        return rows
    except (ValueError, RecursionError) as error:
        where = f"{path}, line {line}" if line else path
        raise UsageError(f"Cannot read {where} as JSON: {error}") from None


def values(path: Path, inputs: Container[str]) -> dict[str, object]:
    """By name. A list of objects has one for each example."""
    content = _parsed(path)
    if isinstance(content, dict):
        for key in content.keys() & {"instances", "inputs"}:
            if key not in inputs or isinstance(content[key], dict):
                content = content[key]
                break
    if isinstance(content, dict):
        return content
    if not (isinstance(content, list) and content and isinstance(content[0], dict)):
        return {UNNAMED: content}
    for number, row in enumerate(content, 1):
        if not isinstance(row, dict) or row.keys() != content[0].keys():
            raise UsageError(f"In {path}, example {number} has other names than the first")
    return {name: [row[name] for row in content] for name in content[0]}
