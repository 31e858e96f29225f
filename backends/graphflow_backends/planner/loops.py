"""Turns a While into one program that a plugin can repeat by itself."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphflow_backends.planner.prune import placeholder, prune
from graphflow_format.dtypes import DType
from graphflow_format.ops import SCHEMAS
from graphflow_format.ops.state import VARIABLE
from graphflow_format.program import Node, Program, Ref
from graphflow_format.shapes import TensorType

# The ops that can work on a list that is held as the rows of one tensor.
ON_ROWS = frozenset({"ListRead", "ListWrite", "ListAddAt", "ListClear"})


class _Inliner:
    def __init__(self, nodes: list[Node]) -> None:
        self.nodes = nodes
        self._variables: dict[str, int] = {}

    def inline(self, program: Program, inputs: Sequence[Ref], after: tuple[int, ...]) -> list[Ref]:
        """Copy a pruned program, and give its outputs."""
        moved = dict(enumerate(inputs))

        def ref(old: Ref) -> Ref:
            return moved[old[0]][0], moved[old[0]][1] + old[1]

        for index, node in enumerate(program.nodes[len(inputs) :], len(inputs)):
            controls = (*after, *(moved[source][0] for source in node.controls))
            node = node._replace(inputs=tuple(map(ref, node.inputs)), controls=controls)
            if node.op == VARIABLE and node.name in self._variables:
                moved[index] = self._variables[node.name], 0
            else:
                moved[index] = self._on_rows(node) if node.op in ON_ROWS else self.add(node)
                if node.op == VARIABLE:
                    self._variables[node.name] = moved[index][0]
        return [ref(output) for output in program.outputs]

    def add(self, node: Node) -> Ref:
        self.nodes.append(node)
        return len(self.nodes) - 1, 0

    def _on_rows(self, node: Node) -> Ref:
        def op(name: str, *inputs: Ref, **attrs: object) -> Ref:
            types = SCHEMAS[name].infer([self.nodes[i].types[k] for i, k in inputs], attrs)
            return self.add(node._replace(op=name, inputs=inputs, attrs=attrs, types=types))

        rows, indices, *value = node.inputs
        if node.op in ("ListRead", "ListClear"):
            read = op("GatherV2", rows, indices, op("Const", value=np.array(0)), batch_dims=0)
            if node.op == "ListRead":
                return read
            value = [op("ZerosLike", read)]
        coordinates = op("ExpandDims", indices, op("Const", value=np.array(-1)))
        how = "Add" if node.op == "ListAddAt" else "Update"
        return op(f"TensorScatter{how}", rows, coordinates, *value)


def one_iteration(node: Node, dtypes: Sequence[DType]) -> Program:
    """The body and then the condition, with each list as a tensor of rows.

    `dtypes` has that of each input or of its elements. The last output says whether to go on.
    """
    body, cond = prune(node.attrs["body"]), prune(node.attrs["cond"])
    inputs = [
        source
        if source.types[0].dtype is dtype
        else placeholder(source.name, TensorType(dtype, None))
        for source, dtype in zip(body.nodes, dtypes, strict=False)
    ]
    inliner, carried = _Inliner(inputs), node.attrs["carried"]
    results = inliner.inline(body, body.inputs, ())
    done, _ = inliner.add(Node("NoOp", node.name, (), {}, (), tuple(range(len(inliner.nodes)))))
    going_on = inliner.inline(cond, [*results[:carried], *body.inputs[carried:]], (done,))
    return Program(inliner.nodes, body.inputs, (*results, *going_on))
