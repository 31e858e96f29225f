"""Turns a While into one program that a plugin can repeat by itself."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphflow_backends.planner.prune import prune
from graphflow_format.ir.dtypes import DType
from graphflow_format.ir.program import Node, Program, Ref
from graphflow_format.ir.rewriting import Rewriter, placeholder
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops import SCHEMAS

# The ops that can work on a list that is held as the rows of one tensor.
ON_ROWS = frozenset({"ListRead", "ListWrite", "ListAddAt", "ListClear"})


def _add_on_rows(rewriter: Rewriter, node: Node) -> Ref:
    """Add the ops that do to a tensor's rows what `node` does to a list."""

    def op(name: str, *inputs: Ref, **attrs: object) -> Ref:
        types = SCHEMAS[name].infer([rewriter.nodes[i].types[k] for i, k in inputs], attrs)
        return rewriter.add(node._replace(op=name, inputs=inputs, attrs=attrs, types=types)), 0

    rows, indices, *value = node.inputs
    if node.op in ("ListRead", "ListClear"):
        read = op("GatherV2", rows, indices, op("Const", value=np.array(0)), batch_dims=0)
        if node.op == "ListRead":
            return read
        value = [op("ZerosLike", read)]
    coordinates = op("ExpandDims", indices, op("Const", value=np.array(-1)))
    how = "Add" if node.op == "ListAddAt" else "Update"
    return op(f"TensorScatter{how}", rows, coordinates, *value)


def _copy_with_lists_as_rows(rewriter: Rewriter) -> tuple[Ref, ...]:
    """Gives the outputs."""
    for index, node in rewriter.remaining():
        if node.op in ON_ROWS:
            rewriter.moved[index], _ = _add_on_rows(rewriter, rewriter.rewired(node))
        else:
            rewriter.copy(index)
    return rewriter.refs(rewriter.source.outputs)


def one_iteration(node: Node, dtypes: Sequence[DType]) -> Program:
    """The body and then the condition, with each list as a tensor of rows.

    `dtypes` has that of each input or of its elements. The last output says whether to go on.
    """
    body, cond = prune(node.attrs["body"]), prune(node.attrs["cond"])
    iteration, carried = Rewriter(body), node.attrs["carried"]
    for index, (source, dtype) in enumerate(zip(body.nodes, dtypes, strict=False)):
        as_rows = placeholder(source.name, TensorType(dtype, None))
        iteration.copy(index, source if source.types[0].dtype is dtype else as_rows)
    results = _copy_with_lists_as_rows(iteration)
    done = iteration.add_join(range(len(iteration.nodes)), node)
    test = iteration.inlining(cond, [*results[:carried], *body.inputs[carried:]], [done])
    return Program(iteration.nodes, body.inputs, (*results, *_copy_with_lists_as_rows(test)))
