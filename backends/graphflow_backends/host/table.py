"""The table of host ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from graphflow_format.dtypes import Array
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ops import SCHEMAS
from graphflow_format.ops.sources import type_of_array
from graphflow_format.program import Node
from graphflow_format.shapes import TensorType

if TYPE_CHECKING:
    from graphflow_backends.runtime.runtime import Runtime

# kernel(*inputs) gives a fresh array for each output, and copies any input that it keeps.
# It raises `SomeError.because(...)`, and the runtime adds which op failed.
HostKernel = Callable[..., Sequence[Array]]
# Makes the kernel of one node, once for each plan that holds it.
Binder = Callable[[Node, "Runtime"], HostKernel]

BINDERS: dict[str, Binder] = {}


def binder(op: str) -> Callable[[Binder], Binder]:
    def register(function: Binder) -> Binder:
        BINDERS[op] = function
        return function

    return register


def result_types(node: Node, *inputs: Array) -> tuple[TensorType, ...]:
    """Apply an op's type rule to the inputs that it got, which may be the first to show a fault."""
    try:
        return SCHEMAS[node.op].infer([type_of_array(x) for x in inputs], node.attrs)
    except ValueError as error:
        raise InvalidArgumentError.because(str(error)) from None
