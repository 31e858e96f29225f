"""The table from TensorFlow's op types to the functions that build them here."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from graphflow.framework.build import make_op
from graphflow.framework.tensor import Operation, Tensor
from graphflow.interop.importing.specs import REQUIRED, Spec
from graphflow_format.dtypes import variant

if TYPE_CHECKING:
    from graphflow.interop.importing.builder import Builder


class Node(NamedTuple):
    """A node that is being imported."""

    spec: Spec
    name: str  # its name in the graph
    builder: Builder

    def attr(self, name: str, default: Any = REQUIRED) -> Any:
        return self.spec.attr(name, default)

    def becomes(self, op_type: str, *inputs: Any, **attrs: Any) -> Operation:
        """Add the op that has the node's name and outputs."""
        return make_op(op_type, *inputs, name=f"{self.name}/", **attrs)


class Alias(NamedTuple):
    """The outputs of a node that needs no op of its own."""

    values: Sequence[Any]


# converter(node, *inputs) gives the result of `node.becomes`, an Alias, or its output or outputs.
# It raises ValueError or TypeError for a node that it cannot build.
Converter = Callable[..., Any]

CONVERTERS: dict[str, Converter] = {}
# The ops whose converters take lists and handles. To all others a TensorArray's flow is a zero.
TAKE_ANYTHING: set[str] = set()


def converts(op_types: str, anything: bool = False) -> Callable[[Converter], Converter]:
    def register(converter: Converter) -> Converter:
        CONVERTERS.update(dict.fromkeys(op_types.split(), converter))
        TAKE_ANYTHING.update(op_types.split() if anything else ())
        return converter

    return register


def formulas(table: dict[str, Any], anything: bool = False) -> None:
    for op_types, converter in table.items():
        converts(op_types, anything)(converter)


def is_list(value: Any) -> bool:
    return isinstance(value, Tensor) and value.dtype is variant
