"""Sizes of a model's variables and tensors."""

from __future__ import annotations

from collections.abc import Iterable

from graphflow._src.core.graph import Graph
from graphflow._src.core.tensor import Operand
from graphflow._src.variables.variable import Variable


def tensor_description(var: Operand) -> str:
    """A tensor's dtype and shape as text, such as "(float32 ?x10)"."""
    sizes = "x".join("?" if size is None else str(size) for size in var.shape.sizes or ())
    return f"({var.dtype.name} {sizes})"


def analyze_vars(variables: Iterable[Variable], print_info: bool = False) -> tuple[int, int]:
    """The number of elements in all the variables, and of bytes."""
    lines = ["---------", "Variables: name (type shape) [size]", "---------"]
    elements = size = 0
    for var in variables:
        count = var.shape.num_elements() or 0
        elements, size = elements + count, size + count * var.dtype.size
        lines.append(
            f"{var.name} {tensor_description(var)} [{count}, bytes: {count * var.dtype.size}]"
        )
    if print_info:
        totals = f"Total size of variables: {elements}", f"Total bytes of variables: {size}"
        print(*lines, *totals, sep="\n")
    return elements, size


def analyze_ops(graph: Graph, print_info: bool = False) -> int:
    """The number of elements in all the tensors whose shapes are known."""
    total = 0
    for op in graph.get_operations():
        total += (count := sum(x.shape.num_elements() or 0 for x in op.outputs))
        if print_info:
            print(op.name, "\t->", ", ".join(map(tensor_description, op.outputs)), f"[{count}]")
    return total
