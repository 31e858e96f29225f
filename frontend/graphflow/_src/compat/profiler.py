"""tf.profiler's counts of parameters and arithmetic. Times come from `Session.explain`."""

from __future__ import annotations

import math
import sys
from typing import NamedTuple, Self, TypedDict

from graphflow._src.core.graph import Graph, get_default_graph
from graphflow._src.core.scopes import GraphKeys
from graphflow._src.core.tensor import Operation
from graphflow_format.flops import flops_of_node
from graphflow_format.ir import shapes
from graphflow_format.tensorflow import messages

_NO_TIMES = "graphflow fuses ops, so a run records no times of ops. Session.explain measures them."

# The operations that TensorFlow counts for each element of a result, beside those of products.
_PER_ELEMENT = {
    **dict.fromkeys(["Add", "BiasAdd", "Equal", "Greater", "GreaterEqual", "Less", "LessEqual"], 1),
    **dict.fromkeys(["Log", "Maximum", "Minimum", "Mul", "Neg", "NotEqual", "Pow", "RealDiv"], 1),
    **dict.fromkeys(["AssignAdd", "AssignSub", "Reciprocal", "Square", "Sub"], 1),
    "Rsqrt": 2,
    "SquaredDifference": 2,
    "Softmax": 5,
}


class GraphNodeProto(NamedTuple):
    """The totals of a graph, or of one of its `children`."""

    name: str
    total_parameters: int = 0
    total_float_ops: int = 0
    children: tuple[GraphNodeProto, ...] = ()


class Options(TypedDict, total=False):
    select: list[str]
    output: str


class ProfileOptionBuilder:
    """Says what `profile` counts, and where it prints."""

    def __init__(self, options: Options | None = None) -> None:
        self._options = options.copy() if options else Options()

    @staticmethod
    def trainable_variables_parameter() -> Options:
        return {"select": ["params"], "output": "stdout"}

    @staticmethod
    def float_operation() -> Options:
        return {"select": ["float_ops"], "output": "stdout"}

    @staticmethod
    def time_and_memory(*least: int, **limits: int) -> Options:
        return {"select": ["micros", "bytes"], "output": "stdout"}

    def with_empty_output(self) -> Self:
        self._options["output"] = "none"
        return self

    def with_file_output(self, outfile: str) -> Self:
        self._options["output"] = f"file:outfile={outfile}"
        return self

    def build(self) -> Options:
        return self._options.copy()


def _float_ops(op: Operation) -> int:
    """As in TensorFlow, an op whose shapes are not all known counts for nothing."""
    if op.type in _PER_ELEMENT:
        return _PER_ELEMENT[op.type] * (shapes.size(op.outputs[0].type.shape) or 0)
    return flops_of_node(op.node, [x.type for x in op.inputs], op.node.types).total


def profile(
    graph: Graph | None = None,
    run_meta: messages.RunMetadata | None = None,
    op_log: None = None,
    cmd: str = "scope",
    options: Options | None = None,
) -> GraphNodeProto:
    """Count and print the trainable parameters, or the floating-point operations.

    There is one line for each variable or op, whichever view `cmd` names.
    """
    options = options or ProfileOptionBuilder.trainable_variables_parameter()
    if op_log is not None or not {"params", "float_ops"}.issuperset(options["select"]):
        raise NotImplementedError(f"profile counts only params and float_ops. {_NO_TIMES}")
    graph, parts = graph or get_default_graph(), []
    if "params" in options["select"]:
        variables = graph.get_collection(GraphKeys.TRAINABLE_VARIABLES)
        parts += [GraphNodeProto(x.op.name, math.prod(x.shape.as_list())) for x in variables]
    if "float_ops" in options["select"]:
        counts = ((op, _float_ops(op)) for op in graph.operations if op.region is None)
        parts += [GraphNodeProto(op.name, 0, count) for op, count in counts if count]
    totals = sum(x.total_parameters for x in parts), sum(x.total_float_ops for x in parts)
    root = GraphNodeProto("_TFProfRoot", *totals, tuple(parts))
    lines = (
        f"{x.name}: {x.total_parameters:,} params, {x.total_float_ops:,} flops\n"
        for x in (root, *parts)
    )
    where, _, path = options.get("output", "stdout").partition(":outfile=")
    if where == "file":
        with open(path, "w") as file:
            file.writelines(lines)
    elif where == "stdout":
        sys.stdout.writelines(lines)
    return root
