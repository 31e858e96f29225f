"""The table of host ops."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from graphflow_format.dtypes import Array
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ops import SCHEMAS, Effect
from graphflow_format.ops.sources import type_of_array
from graphflow_format.program import Node, Program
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


def handle_binder(*ops: str) -> Callable[[Callable[[Node, Runtime], Any]], None]:
    """Register the maker of a resource, for ops that give its handle: their `shared_name`."""

    def register(make: Callable[[Node, Runtime], Any]) -> None:
        def bind(node: Node, runtime: Runtime) -> HostKernel:
            name = node.attrs["shared_name"].encode()
            runtime.store.resource(name, lambda: make(node, runtime))
            handle = np.array(name, object)
            return lambda: [handle.copy()]

        BINDERS.update(dict.fromkeys(ops, bind))

    return register


class Untrusted(dict[str, Any]):
    """The attributes of a node that may not run. They mark it in every copy and every session."""


def without_file_access(nodes: Sequence[Node]) -> list[Node]:
    """The same nodes, of which those that read or write files fail when they are planned."""

    def guarded(node: Node) -> Node:
        attrs = {
            name: dataclasses.replace(x, nodes=without_file_access(x.nodes))
            if isinstance(x, Program)
            else x
            for name, x in node.attrs.items()
        }
        uses_files = Effect.FILES in SCHEMAS[node.op].effects
        return node._replace(attrs=Untrusted(attrs) if uses_files else attrs)

    return [guarded(node) for node in nodes]


def result_types(node: Node, *inputs: Array) -> tuple[TensorType, ...]:
    """Apply an op's type rule to the inputs that it got, which may be the first to show a fault."""
    try:
        return SCHEMAS[node.op].infer([type_of_array(x) for x in inputs], node.attrs)
    except ValueError as error:
        raise InvalidArgumentError.because(str(error)) from None
