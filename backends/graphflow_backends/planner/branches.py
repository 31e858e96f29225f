"""Puts the branch that will run in place of an If whose condition follows from fed flags.

An If cuts a step in two. Without this, a model whose layers each ask `is_training` would be many
segments, and on a GPU all its activations would pass through the host.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence

from graphflow_backends.planner.order import order_variables
from graphflow_backends.planner.prune import prune
from graphflow_format.ir.dtypes import bool_
from graphflow_format.ir.program import Node, Program
from graphflow_format.ir.rewriting import Rewriter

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


def known_value(nodes: Sequence[Node], node: Node, known: Mapping[int, bool]) -> bool | None:
    if node.op == "Const" and node.types[0][:2] == (bool_, ()):
        return bool(node.attrs["value"])
    values = [known.get(source) for source in _logical_sources(nodes, node)]
    return _LOGIC[node.op](*values) if values and None not in values else None


def _copy_taking_branches(rewriter: Rewriter, known: dict[int, bool]) -> None:
    """What followed an If follows all of its branch. `known` has values of the new nodes."""
    for index, old in rewriter.remaining():
        node = rewriter.rewired(old._replace(controls=tuple(old.sources())))
        if node.op == "If" and (taken := known.get(node.inputs[0][0])) is not None:
            branch = order_variables(prune(node.attrs["then_branch" if taken else "else_branch"]))
            start = rewriter.add_join(node.controls, node)
            inner = rewriter.inlining(branch, node.inputs[1:], [start])
            _copy_taking_branches(inner, known)
            end = rewriter.add_join(range(start, len(rewriter.nodes)), node)
            rewriter.replace(index, inner.refs(branch.outputs), end)
        else:
            rewriter.moved[index] = rewriter.add(node)
            if (value := known_value(rewriter.nodes, node, known)) is not None:
                known[rewriter.moved[index]] = value


def with_branches_taken(program: Program, flags: Mapping[int, bool]) -> Program:
    """For a program whose variables are in order. `flags` has the values of some of its inputs."""
    if all(node.op != "If" for node in program.nodes):
        return program
    rewriter = Rewriter(program)
    for index, _ in program.inputs:
        rewriter.copy(index)
    _copy_taking_branches(rewriter, dict(flags))
    return rewriter.finish()
