"""Checks that a bundle makes sense: every reference, name and type rule."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterable, Sequence

from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import as_dtype
from graphflow_format.ir.program import NODE_NAME, VARIABLE, Bundle, Node, Program, Ref
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops import SCHEMAS, Effect
from graphflow_format.ops.composites import DECOMPOSITION, Decomposition

MAX_NODES = 5_000_000
MAX_NESTING = 32
# The name of an op that another package defines, such as "Mine>Gelu". No op of graphflow has one.
OUTSIDE_OP = re.compile(r"[A-Za-z][A-Za-z0-9_]*>[A-Za-z][A-Za-z0-9_]*")
# The ops with effects that a decomposition may hold. They only give a shape that depends on values.
_PURE_HOST_OPS = ("Unique", "Where")


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _require_nodes(nodes: Sequence[Node], indices: Iterable[int]) -> None:
    for index in indices:
        if index >= len(nodes):
            raise ValueError(f"there is no node {index} to refer to")


def _types(nodes: Sequence[Node], refs: Iterable[Ref]) -> list[TensorType]:
    try:
        return [nodes[index].types[output] for index, output in refs]
    except IndexError:
        raise ValueError("a reference names a tensor that does not exist") from None


def _refined(declared: TensorType, inferred: TensorType) -> TensorType:
    if declared.dtype is not inferred.dtype:
        raise ValueError(f"an output is declared {declared}, but is {inferred}")
    return TensorType(inferred.dtype, shapes.merge(declared.shape, inferred.shape), inferred.value)


class _Validator:
    def __init__(self) -> None:
        self.by_name: dict[str, Node] = {}
        self.variables: dict[str, Node] = {}
        self._count = 0
        self._valid: dict[Decomposition, Decomposition] = {}

    def nodes(self, given: Sequence[Node], depth: int = 0) -> list[Node]:
        self._count += len(given)
        _require(self._count <= MAX_NODES, f"there are more than {MAX_NODES} nodes")
        _require(depth <= MAX_NESTING, f"programs are nested more than {MAX_NESTING} deep")
        nodes: list[Node] = []
        shared_names: set[str] = set()
        for node in given:
            try:
                nodes.append(self._node(node, nodes, depth))
                if node.op == VARIABLE:
                    self._variable(node, shared_names)
            except (TypeError, ValueError) as error:
                raise ValueError(f"node {node.name!r} ({node.op}): {error}") from None
        return nodes

    def _node(self, node: Node, earlier: Sequence[Node], depth: int) -> Node:
        schema = SCHEMAS[node.op]
        _require(NODE_NAME.fullmatch(node.name), "the name is not valid")
        if node.op != VARIABLE:  # a variable has its name in each program that uses it
            _require(node.name not in self.by_name, "the name is used twice")
            self.by_name[node.name] = node
        _require_nodes(earlier, node.controls)
        inputs = _types(earlier, node.inputs)
        for index, _ in node.inputs[: schema.variable_count]:
            _require(earlier[index].op == VARIABLE, "it updates a tensor that is no variable")
        attrs: dict[str, object] = {
            name: self._program(value, depth + 1) if isinstance(value, Program) else value
            for name, value in node.attrs.items()
        }
        if schema.composite:
            attrs[DECOMPOSITION] = self._decomposition(node.attrs[DECOMPOSITION], depth + 1)
        inferred = schema.infer(inputs, attrs)
        _require(len(inferred) == len(node.types), "it has the wrong number of outputs")
        return node._replace(attrs=attrs, types=tuple(map(_refined, node.types, inferred)))

    def _variable(self, node: Node, in_this_program: set[str]) -> None:
        name = node.attrs["shared_name"]
        first = self.variables.setdefault(name, node)
        _require(name not in in_this_program, "its shared_name is used twice")
        _require(self.by_name.setdefault(node.name, first) is first, "the name is used twice")
        _require((first.name, first.attrs) == (node.name, node.attrs), "it has two declarations")
        in_this_program.add(name)

    def _decomposition(self, decomposition: Decomposition, depth: int) -> Decomposition:
        program = decomposition.program
        if decomposition in self._valid:
            self._count += len(program.nodes)
            return self._valid[decomposition]
        for node in program.nodes:
            pure = not SCHEMAS[node.op].effects or node.op in _PURE_HOST_OPS
            _require(pure and node.op != VARIABLE, f"its decomposition may not hold a {node.op}")
        leading = tuple((index, 0) for index in range(len(program.inputs)))
        _require(program.inputs == leading, "its decomposition must start with its inputs")
        outer, self.by_name = self.by_name, {}
        self._valid[decomposition] = Decomposition(self._program(program, depth))
        self.by_name = outer
        return self._valid[decomposition]

    def _program(self, program: Program, depth: int) -> Program:
        nodes = self.nodes(program.nodes, depth)
        _types(nodes, (*program.inputs, *program.outputs))
        _require_nodes(nodes, program.targets)
        placeholders = {(i, 0) for i, node in enumerate(nodes) if node.op == "Placeholder"}
        _require(sorted(program.inputs) == sorted(placeholders), "inputs must be the placeholders")
        return dataclasses.replace(program, nodes=nodes)


def validate(bundle: Bundle) -> Bundle:
    """The bundle with all that can be inferred of its types. Raises ValueError, saying where."""
    validator = _Validator()
    nodes = validator.nodes(bundle.nodes)
    signature = bundle.signature
    _types(nodes, (*signature.inputs.values(), *signature.outputs.values()))
    _require_nodes(nodes, signature.targets.values())
    _require(
        not signature.outputs.keys() & signature.targets, "an output and a target share a name"
    )

    for handle, snapshot, initializer, _ in bundle.variables:
        _require_nodes(nodes, (handle, snapshot, initializer or 0))
        users = [(snapshot, "Identity")] + (
            [] if initializer is None else [(initializer, "Assign")]
        )
        linked = all(nodes[i].op == op and nodes[i].inputs[0] == (handle, 0) for i, op in users)
        _require(linked and nodes[handle].op == VARIABLE, f"node {handle} is not a variable")
    declared = {info.node for info in bundle.variables}
    _require(len(declared) == len(bundle.variables), "a variable is listed twice")

    for name, items in bundle.collections.items():
        _types(nodes, (value for kind, value in items if kind == "tensor"))
        _require_nodes(nodes, (value for kind, value in items if kind == "op"))
        members = {value for kind, value in items if kind == "variable"}
        _require(members <= declared, f"collection {name!r} holds a variable that is not listed")
    for name, value in bundle.values.items():
        _require(name in validator.variables, f"there is a value for {name!r}, but no variable")
        dtype = validator.variables[name].types[0].dtype
        _require(as_dtype(value.dtype) is dtype, f"the value of {name!r} is not {dtype.name}")
    for name in bundle.streams:
        node = validator.by_name.get(name)
        _require(node and Effect.RANDOM in SCHEMAS[node.op].effects, f"{name!r} is no random op")
    return dataclasses.replace(bundle, nodes=nodes)
