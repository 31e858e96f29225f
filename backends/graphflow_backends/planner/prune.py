"""Keeps the part of a graph that a run needs, at a cost that follows the size of that part."""

from __future__ import annotations

from graphflow_backends.blame import blame
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ops import SCHEMAS
from graphflow_format.ops.state import VARIABLE
from graphflow_format.program import Node, Program, Ref
from graphflow_format.shapes import TensorType


def placeholder(name: str, tensor: TensorType) -> Node:
    attrs = {"dtype": tensor.dtype, "shape": tensor.shape}
    return Node("Placeholder", name, (), attrs, (TensorType(tensor.dtype, tensor.shape),))


class _Pruner:
    def __init__(self, program: Program) -> None:
        self.nodes = program.nodes
        # A fed tensor is renumbered at once, and marked by a negative node until the end.
        self.fed = {ref: (~index, 0) for index, ref in enumerate(program.inputs)}

    def behind_snapshot(self, ref: Ref) -> Ref:
        """A variable's `read` op stands for the variable, so its users read at their own time."""
        node = self.nodes[ref[0]]
        if node.op == "Identity" and not node.controls and self.is_variable(node.inputs[0]):
            return node.inputs[0]
        return ref

    def is_variable(self, ref: Ref) -> bool:
        return self.nodes[ref[0]].op == VARIABLE

    def source(self, ref: Ref) -> Ref:
        if ref not in self.fed:
            ref = self.behind_snapshot(ref)
        return self.fed.get(ref, ref)

    def to_run(self, indices: tuple[int, ...]) -> list[int]:
        """Those of some control inputs or targets that have something to do."""
        return [
            index
            for index in indices
            if not (self.nodes[index].op == "Placeholder" and (index, 0) in self.fed)
            and not (self.nodes[index].types and self.is_variable(self.behind_snapshot((index, 0))))
        ]

    def rewired(self, node: Node) -> tuple[list[Ref], list[int]]:
        if node.op == "Placeholder":
            problem = f"You must feed a value for placeholder '{node.name}': {node.types[0]}"
            raise blame(InvalidArgumentError, node, problem)
        held = SCHEMAS[node.op].variable_count
        inputs = [*node.inputs[:held], *map(self.source, node.inputs[held:])]
        return inputs, self.to_run(node.controls) if node.controls else []


def prune(program: Program) -> Program:
    """The nodes that the outputs and targets need, after a Placeholder for each input."""
    pruner = _Pruner(program)
    outputs = [pruner.source(ref) for ref in program.outputs]
    targets = pruner.to_run(program.targets)
    needed: dict[int, tuple[list[Ref], list[int]]] = {}
    pending = [index for index, _ in outputs] + targets
    while pending:
        index = pending.pop()
        if index >= 0 and index not in needed:
            inputs, controls = needed[index] = pruner.rewired(program.nodes[index])
            pending += [source for source, _ in inputs] + controls

    nodes = [
        placeholder(program.nodes[ref[0]].name, program.type_of(ref)) for ref in program.inputs
    ]
    moved = {~index: index for index in range(len(nodes))}
    for index in sorted(needed):
        inputs, controls = needed[index]
        moved[index] = len(nodes)
        nodes.append(
            program.nodes[index]._replace(
                inputs=tuple([(moved[source], output) for source, output in inputs]),
                controls=tuple([moved[source] for source in controls]),
            )
        )
    return Program(
        nodes,
        tuple((index, 0) for index in range(len(program.inputs))),
        tuple((moved[index], output) for index, output in outputs),
        tuple(moved[index] for index in targets),
    )
