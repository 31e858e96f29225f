"""Traces a Python function of tensors into a Program, for an op that holds one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from graphflow._src.core.constructs import as_programs
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.regions import Region
from graphflow._src.core.tensor import Operation, Tensor
from graphflow_format.ir.program import Program
from graphflow_format.ir.shapes import TensorType


class Traced(NamedTuple):
    # Its inputs are the function's parameters, and then `captures`.
    program: Program
    # The outer tensors that it uses, and the outer ops that it waits for. They must be inputs and
    # control inputs of the op that holds the program.
    captures: list[Tensor]
    controls: list[Operation]


def trace(
    function: Callable[..., Sequence[Tensor]], types: Sequence[TensorType], name: str
) -> Traced:
    """Call `function` with a tensor of each type. It gives a flat list of tensors."""
    graph = get_default_graph()
    region = Region(graph, graph.context.region, name, is_function=True)
    with graph.name_scope(f"{region.name}/"), graph.inside(region):
        parameters = [region.add_parameter(known, "argument") for known in types]
        for output in function(*parameters):
            region.add_output(output)
    (program,), captures, controls = as_programs([region])
    return Traced(program, captures, controls)
