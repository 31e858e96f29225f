"""The table from TensorFlow's op types to the functions that build them here."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from graphflow._src.core.build import make_op
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.interop.tensorflow.importing.specs import REQUIRED, Spec
from graphflow_format.ir.dtypes import variant
from graphflow_format.ops.unsupported import UNSUPPORTED
from graphflow_format.tensorflow.signatures import signature

if TYPE_CHECKING:
    from graphflow._src.interop.tensorflow.importing.builder import Builder

_ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"  # the shared name of unshared resources
# Attributes that change no result: they are for speed, for messages, or repeat what is known.
_HINTS = frozenset(
    name
    for names in (
        "use_locking use_cudnn_on_gpu grad_a grad_b grad_x grad_y a_is_sparse b_is_sparse sorted",
        "parallel_iterations swap_memory config config_proto executor_type allowed_devices",
        "frame_name is_constant stack_name tensor_array_name source debug_name message",
        "clear_after_read validate_indices validate_shape output_shapes num_elements",
        "num_sparse sparse_gradient compute_v use_node_name_sharing Tout",
    )
    for name in names.split()
)


class Refusal(ValueError):
    """A node cannot be imported for a reason of its own, whatever its inputs are."""


class Node(NamedTuple):
    """A node that is being imported."""

    spec: Spec
    name: str  # its name in the graph
    builder: Builder
    heeded: set[str]  # the attributes that its converter has read

    def attr(self, name: str, otherwise: object = REQUIRED) -> Any:
        self.heeded.add(name)
        return self.spec.attr(name, otherwise)

    def resource_name(self) -> str:
        """Nodes that agree in this are one variable, table, queue or reader."""
        container, shared = self.attr("container"), self.attr("shared_name")
        own = self.spec.name if shared in ("", _ANONYMOUS) else shared
        return f"{container}/{own}" if container else own

    def session_name(self) -> str:
        """The name under which a session keeps the node's queue, reader or iterator."""
        shared = self.resource_name()
        return self.builder.prefix + shared if self.attr("shared_name") else self.name

    def require_heeded(self) -> None:
        """Raises for an attribute that could change the results, and that nothing has read."""
        spec, theirs = self.spec, signature(self.spec.op)
        if theirs is None:  # a call of one of the file's functions
            return
        for name in set(spec.attrs) - self.heeded - _HINTS - theirs.implied:
            kind = theirs.kinds.get(name, "type" if name == "T" else "")  # a view gives each op a T
            is_type = "type" in kind and name not in theirs.defaults
            if not (is_type or name.startswith("_")):
                value = spec.attr(name)
                if not np.array_equal(value, np.asarray(spec.default(name))):
                    raise Refusal(f"its attribute {name} cannot be {value!r}")

    def becomes(self, op_type: str, *inputs: TensorLike, **attrs: object) -> Operation:
        """Add the op that has the node's name and outputs."""
        if op_type != UNSUPPORTED:
            self.require_heeded()
        return make_op(op_type, *inputs, name=f"{self.name}/", **attrs)


class Table(NamedTuple):
    """A hash table, as three variables. Each ends with a spare row, which no key matches."""

    codes: Tensor  # a number for each key, in rising order
    keys: Tensor
    values: Tensor


class Alias(NamedTuple):
    """The outputs of a node that needs no op of its own."""

    values: Sequence[object]


# converter(node, *inputs) gives the result of `node.becomes`, an Alias, or its output or outputs.
# It raises ValueError or TypeError for a node that it cannot build.
Converted = Operation | Alias | Tensor | Sequence[Tensor]
Converter = Callable[..., Converted]
_C = TypeVar("_C", bound=Converter)

CONVERTERS: dict[str, Converter] = {}
# The ops whose converters take lists and handles. To all others a TensorArray's flow is a zero.
TAKE_ANYTHING: set[str] = set()


def converts(op_types: str, anything: bool = False) -> Callable[[_C], _C]:
    def register(converter: _C) -> _C:
        CONVERTERS.update(dict.fromkeys(op_types.split(), converter))
        TAKE_ANYTHING.update(op_types.split() if anything else ())
        return converter

    return register


def formulas(table: dict[str, Converter], anything: bool = False) -> None:
    for op_types, converter in table.items():
        converts(op_types, anything)(converter)


def is_list(value: object) -> bool:
    return isinstance(value, Tensor) and value.dtype is variant
