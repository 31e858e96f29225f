"""Puts the branch that will run in place of an If whose condition follows from fed flags.

An If cuts a step in two. Without this, a model whose layers each ask `is_training` would be many
segments, and on a GPU all its activations would pass through the host.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence

from graphflow_backends.planner.order import order_variables
from graphflow_backends.planner.prune import prune
from graphflow_format.dtypes import bool_
from graphflow_format.ops.state import VARIABLE
from graphflow_format.program import Node, Program, Ref

# Functions of an op's boolean inputs, for when each has one element.
_LOGIC: dict[str, Callable[..., bool]] = {
    **dict.fromkeys(("Identity", "PlaceholderWithDefault", "Reshape"), bool),
    "LogicalNot": operator.not_,
    "LogicalAnd": operator.and_,
    "LogicalOr": operator.or_,
}


def _logical_sources(nodes: Sequence[Node], node: Node) -> list[int]:
    inputs = node.inputs if node.op in _LOGIC else ()
    return [source for source, output in inputs if nodes[source].types[output].dtype is bool_]


def deciding_flags(program: Program) -> list[int]:
    """The inputs of a pruned program that are one boolean, and that some condition comes from."""
    behind: set[int] = set()
    for index, node in reversed(list(enumerate(program.nodes))):
        if node.op == "If":
            behind.add(node.inputs[0][0])
        elif index in behind:
            behind.update(_logical_sources(program.nodes, node))
    return [
        position
        for position, ref in enumerate(program.inputs)
        if ref[0] in behind and not program.type_of(ref).shape
    ]


class _Inliner:
    def __init__(self, inputs: Sequence[Node], flags: Mapping[int, bool]) -> None:
        self.nodes = list(inputs)
        self._known = dict(flags)
        self._variables: dict[str, int] = {}

    def _add(self, node: Node) -> int:
        index = len(self.nodes)
        if node.op == VARIABLE and self._variables.setdefault(node.name, index) != index:
            return self._variables[node.name]
        if node.op == "Const" and node.types[0][:2] == (bool_, ()):
            self._known[index] = bool(node.attrs["value"])
        elif sources := _logical_sources(self.nodes, node):
            values = [self._known.get(source) for source in sources]
            if None not in values:
                self._known[index] = _LOGIC[node.op](*values)
        self.nodes.append(node)
        return index

    def _wait_for(self, sources: Sequence[int], like: Node) -> int:
        return self._add(Node("NoOp", like.name, (), {}, (), tuple(sources), like.device))

    def copy(self, program: Program, inputs: Sequence[Ref], after: tuple[int, ...]) -> list[Ref]:
        """Gives the outputs. What followed an If follows all of its branch."""
        results = {own[0]: [ref] for own, ref in zip(program.inputs, inputs, strict=True)}
        ends = {index: given[0][0] for index, given in results.items()}
        for index, node in enumerate(program.nodes):
            if index in results:
                continue
            operands = tuple(results[source][output] for source, output in node.inputs)
            earlier = [ends[x] for x in (*node.controls, *(source for source, _ in node.inputs))]
            controls = () if node.op == VARIABLE else (*after, *earlier)
            if node.op == "If" and (taken := self._known.get(operands[0][0])) is not None:
                branch = prune(node.attrs["then_branch" if taken else "else_branch"])
                start = self._wait_for(controls, node)
                results[index] = self.copy(order_variables(branch), operands[1:], (start,))
                ends[index] = self._wait_for(range(start, len(self.nodes)), node)
            else:
                ends[index] = self._add(node._replace(inputs=operands, controls=controls))
                results[index] = [(ends[index], output) for output in range(len(node.types))]
        return [results[source][output] for source, output in program.outputs]


def with_branches_taken(program: Program, flags: Mapping[int, bool]) -> Program:
    """For a program whose variables are in order. `flags` has the values of some of its inputs."""
    if all(node.op != "If" for node in program.nodes):
        return program
    inliner = _Inliner([program.nodes[source] for source, _ in program.inputs], flags)
    inputs = tuple((index, 0) for index in range(len(program.inputs)))
    outputs = inliner.copy(program, inputs, ())
    return Program(inliner.nodes, inputs, tuple(outputs))
