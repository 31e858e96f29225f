"""A sparse embedding looks up each distinct id once, to spare a parameter server's network.

In one process that gains nothing, and the count of distinct ids is a new shape in each run.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from graphflow_format.ir.program import Node, Program, Ref
from graphflow_format.ir.rewriting import Rewriter


def _gathers_rows(program: Program, node: Node, indices: Ref) -> bool:
    if node.op != "GatherV2" or node.attrs["batch_dims"] or node.inputs[1] != indices:
        return False
    return bool(program.type_of(node.inputs[2]).value == 0)


def _behind_copies(nodes: Sequence[Node], at: int, uses: Counter[int]) -> Node | None:
    """The op whose result a node passes on unchanged, if nothing else uses that on the way."""
    expected = 1
    while uses[at] == expected:
        node = nodes[at]
        if node.op == "Reshape":
            shape, _ = node.inputs[1]
            if (nodes[shape].op, nodes[shape].inputs, uses[shape]) != ("Shape", node.inputs[:1], 1):
                return None
        elif node.op != "Identity":
            return node
        at, expected = node.inputs[0][0], len(node.inputs)
    return None


def _undoes_unique(program: Program, outer: Node, uses: Counter[int]) -> bool:
    """Whether it is `table[distinct][positions]`, and the only user of those."""
    nodes, (rows, _), (unique, _) = program.nodes, *outer.inputs[:2]
    if nodes[unique].op != "Unique" or nodes[unique].controls or uses[unique] != 2:
        return False
    inner = _behind_copies(nodes, rows, uses)
    is_lookup = inner is not None and _gathers_rows(program, inner, (unique, 0))
    return is_lookup and _gathers_rows(program, outer, (unique, 1))


def looking_up_directly(program: Program) -> Program:
    """`table[ids]` in place of `table[distinct][positions]`."""
    nodes = program.nodes
    if all(node.op != "Unique" for node in nodes):
        return program
    uses = Counter(source for node in nodes for source in node.sources())
    uses.update([*(source for source, _ in program.outputs), *program.targets])
    outer = {
        i for i, x in enumerate(nodes) if x.op == "GatherV2" and _undoes_unique(program, x, uses)
    }
    uniques, rewriter = {nodes[index].inputs[1][0] for index in outer}, Rewriter(program)
    for index, node in enumerate(nodes):
        if index in uniques:
            rewriter.replaced[index, 0] = rewriter.refs(node.inputs)[0]
        elif index in outer:
            rewriter.copy(index, node._replace(op="Identity", inputs=node.inputs[:1], attrs={}))
        else:
            rewriter.copy(index)
    return rewriter.finish()
