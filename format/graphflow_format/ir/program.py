"""A graph as plain immutable data."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.shapes import TensorType

# A tensor: the position of its node, and which of that node's outputs it is.
Ref = tuple[int, int]

# A node's attributes. The Kind of each, in its op's Schema, says what its value is.
Attrs = Mapping[str, Any]

VARIABLE = "VariableV2"
NODE_NAME = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_.\\/>-]*")


class Node(NamedTuple):
    """One use of an op. Its inputs and controls are always earlier nodes."""

    op: str
    name: str
    inputs: tuple[Ref, ...]
    attrs: Attrs
    types: tuple[TensorType, ...]
    controls: tuple[int, ...] = ()
    device: str = ""
    # The user's file and line that built the node. For error messages; never saved.
    origin: tuple[str, int] | None = None

    def sources(self) -> list[int]:
        """The nodes that it waits for, by data or control edges."""
        return [*(index for index, _ in self.inputs), *self.controls]

    def subprograms(self) -> list[Program]:
        return [value for value in self.attrs.values() if isinstance(value, Program)]


@dataclass(frozen=True, eq=False)
class Program:
    """Nodes, and a way to call them: give `inputs`, run `targets`, and get `outputs`.

    The branches of an If and the parts of a While are Programs, held in their node's attributes.
    They see nothing of the enclosing graph but their inputs and, by name, its variables.
    """

    nodes: Sequence[Node]
    inputs: tuple[Ref, ...] = ()
    outputs: tuple[Ref, ...] = ()
    targets: tuple[int, ...] = ()

    def type_of(self, ref: Ref) -> TensorType:
        return self.nodes[ref[0]].types[ref[1]]

    def walk(self) -> Iterator[Node]:
        """Every node, those of nested programs included."""
        pending = [self]
        while pending:
            for node in pending.pop().nodes:
                yield node
                pending += node.subprograms()


class VariableInfo(NamedTuple):
    """The nodes that make up one `tf.Variable`."""

    node: int
    snapshot: int
    initializer: int | None  # None if it was not saved
    trainable: bool


class Item(NamedTuple):
    """A member of a collection.

    `value` is a Ref for kind "tensor", a node's position for "op", the position of the variable's
    node for "variable", and a bool, int, float, str or bytes for "plain".
    """

    kind: str
    value: Any


@dataclass(frozen=True)
class Signature:
    """The names by which a saved model is fed and run."""

    inputs: Mapping[str, Ref] = field(default_factory=dict)
    outputs: Mapping[str, Ref] = field(default_factory=dict)
    targets: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Bundle:
    """All that a `.gf` file holds."""

    nodes: Sequence[Node]
    signature: Signature = field(default_factory=Signature)
    variables: Sequence[VariableInfo] = ()
    collections: Mapping[str, Sequence[Item]] = field(default_factory=dict)
    # By `shared_name`. A variable that is absent is not initialized.
    values: Mapping[str, Array] = field(default_factory=dict)
    # How far each seeded random op has drawn, by node name. One that is absent has not.
    streams: Mapping[str, int] = field(default_factory=dict)
    seed: int | None = None
