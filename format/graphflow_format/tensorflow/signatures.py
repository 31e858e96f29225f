"""TensorFlow's op signatures. tools/tensorflow_signatures.py writes the table from its registry."""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, TypedDict

from graphflow_format.tensorflow import messages


class Argument(NamedTuple):
    """An input or an output: one tensor, or several."""

    name: str
    type: str  # a dtype, or the attribute that holds one or a list of them
    length: str = ""  # the attribute that says how many tensors of that one type there are


class Signature(NamedTuple):
    inputs: tuple[Argument, ...]
    outputs: tuple[Argument, ...]
    kinds: Mapping[str, str]  # of each attribute, such as "int" or "list(type)"
    defaults: Mapping[str, Any]  # with dtypes by name, and lists for shapes and tensors
    later: frozenset[str]  # the attributes that TensorFlow 1.15 lacks
    # The attributes that only repeat the types and the number of the inputs.
    implied: frozenset[str]

    def is_list(self, argument: Argument) -> bool:
        return self.kinds.get(argument.type) == "list(type)"

    def output_counts(self, attrs: Mapping[str, messages.AttrValue]) -> list[int]:
        """How many tensors each of `outputs` is, in a NodeDef that has these attributes."""
        counts = []
        for x in self.outputs:
            if self.is_list(x):
                counts.append(len(attrs[x.type].list.type) if x.type in attrs else 0)
            else:
                counts.append(attrs[x.length].i if x.length in attrs else 1)
        return counts


class _Entry(TypedDict):
    inputs: list[str]
    outputs: list[str]
    attrs: dict[str, tuple[str] | tuple[str, object]]  # the kind, and any default
    later: NotRequired[list[str]]


@functools.cache
def _table() -> dict[str, _Entry]:
    return dict(json.loads(Path(__file__).with_suffix(".json").read_bytes()))


@functools.lru_cache(maxsize=2048)
def signature(op: str) -> Signature | None:
    """None for an op that TensorFlow 1.15 and 2 both lack."""
    entry = _table().get(op)
    if entry is None:
        return None
    inputs, outputs = (
        tuple(Argument(*text.split(":")) for text in side)
        for side in (entry["inputs"], entry["outputs"])
    )
    attrs = entry["attrs"]
    return Signature(
        inputs,
        outputs,
        {name: described[0] for name, described in attrs.items()},
        {name: described[1] for name, described in attrs.items() if len(described) > 1},
        frozenset(entry.get("later", ())),
        frozenset(name for x in inputs for name in (x.type, x.length) if name in attrs),
    )
