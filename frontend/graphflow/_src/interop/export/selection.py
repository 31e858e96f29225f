"""The part of a model that an export needs, with nothing in it that only reports."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from graphflow._src.core.tensor import Operation
from graphflow_backends.planner.prune import prune
from graphflow_format.errors import FailedPreconditionError, OpError, UnimplementedError
from graphflow_format.ir.dtypes import COMPLEX, Array, bfloat16
from graphflow_format.ir.program import VARIABLE, Node, Program, Ref
from graphflow_format.ir.rewriting import placeholder
from graphflow_format.ir.shapes import TensorType

if TYPE_CHECKING:
    from graphflow._src.saving.named_graph import NamedGraph

Names = str | Sequence[str] | None


def _quiet(node: Node) -> Node:
    """Messages are made of strings, which no other system would know what to do with."""
    if node.op == "Assert":
        attrs = {"message": "An assertion failed"}
        return node._replace(op="Require", inputs=node.inputs[:1], attrs=attrs)
    if node.op in ("Print", "PrintV2"):
        return node._replace(op="NoOp", inputs=(), attrs={})
    inner = {
        name: dataclasses.replace(x, nodes=list(map(_quiet, x.nodes)))
        for name, x in node.attrs.items()
        if isinstance(x, Program)
    }
    return node._replace(attrs={**node.attrs, **inner}) if inner else node


def alone(node: Node, inputs: Sequence[TensorType]) -> Program:
    """The program of one op."""
    refs = tuple((index, 0) for index in range(len(inputs)))
    nodes = [placeholder(f"{node.name}/input_{index}", x) for index, x in enumerate(inputs)]
    outputs = tuple((len(refs), index) for index in range(len(node.types)))
    return Program([*nodes, node._replace(inputs=refs, controls=())], refs, outputs)


def refusal(system: str, faults: Iterable[tuple[Node, str]]) -> OpError:
    """The error that lists each kind of op that a system has no form for, with the reason."""
    users: dict[str, list[str]] = {}
    for node, reason in faults:
        users.setdefault(f"{node.op}{reason and f' ({reason})'}", []).append(node.name)
    lines = [
        f"\n  {kind}: '{first}'" + (f" and {len(others)} more" if others else "")
        for kind, (first, *others) in sorted(users.items())
    ]
    return UnimplementedError.because(
        f"These ops have no form in {system}:{''.join(lines)}\n"
        "Choose outputs that do not need them, or save the model with their results as inputs."
    )


class Selection:
    """Chosen outputs and targets, by default all outputs, and the variables that they use."""

    def __init__(self, model: NamedGraph, names: Names) -> None:
        listed = model.outputs if names is None else [names] if isinstance(names, str) else names
        self.outputs: dict[str, Ref] = {}
        self.targets: dict[str, int] = {}
        for name in listed:
            element = model.element(name)
            if isinstance(element, Operation):
                self.targets[name] = element.index
            else:
                self.outputs[name] = element.address
        if not listed:
            raise ValueError("There is nothing to export: name some outputs")
        self.inputs = {name: x.address for name, x in model.inputs.items()}
        self.graph = Program(list(map(_quiet, model.graph.nodes)))
        self.required = [k for k, x in model.inputs.items() if x.op.type == "Placeholder"]
        # All that can run, whichever of the inputs that have defaults are given.
        self.whole = self.program([self.inputs[name] for name in self.required], self.outputs)
        for what, refused in {"complex numbers": COMPLEX, "bfloat16": {bfloat16}}.items():
            if faults := [x for x in self.whole.walk() if any(y.dtype in refused for y in x.types)]:
                raise refusal("an export", ((x, what) for x in faults))
        held = {x.attrs["shared_name"]: x for x in self.whole.walk() if x.op == VARIABLE}
        self.values: dict[str, Array] = {}
        for name, value in zip(
            held, model.session.runtime.store.read([*held.values()]), strict=True
        ):
            if value is None:
                raise FailedPreconditionError.because(f"Variable {name} is not initialized")
            self.values[name] = value
        self.trainable = {
            variable.op.node.attrs["shared_name"]
            for variable in model.graph.variables.values()
            if variable.trainable and variable.dtype.is_floating
        }

    def program(self, inputs: Iterable[Ref], outputs: Iterable[str]) -> Program:
        results = tuple(self.outputs[name] for name in outputs)
        return prune(Program(self.graph.nodes, tuple(inputs), results, (*self.targets.values(),)))
