"""The functions that define composite ops, and their tracing into decompositions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from graphflow._src.core.tensor import Tensor
from graphflow_format.ir import shapes
from graphflow_format.ir.program import Program
from graphflow_format.ir.rewriting import placeholder
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops import SCHEMAS
from graphflow_format.ops.composites import DECOMPOSITION, Decomposition
from graphflow_format.system.families import import_all

Formula = TypeVar("Formula", bound=Callable[..., Tensor | Sequence[Tensor]])

_FORMULAS: dict[str, Callable[..., Tensor | Sequence[Tensor]]] = {}
_PACKAGES_WITH_FORMULAS = "ops", "nn", "image"


def decomposition(op_type: str) -> Callable[[Formula], Formula]:
    """Define a composite op by `formula(*inputs, **attrs)`, which gives its output or outputs.

    Where the op's schema allows an input one rank, the formula gets a tensor of that rank.
    """

    def register(formula: Formula) -> Formula:
        _FORMULAS[op_type] = formula
        return formula

    return register


@functools.lru_cache(maxsize=1024)
def _traced(
    op_type: str,
    types: tuple[TensorType, ...],
    attrs: tuple[tuple[str, object], ...],
) -> Decomposition:
    from graphflow._src.core.graph import Graph  # which builds on this module

    if op_type not in _FORMULAS:  # modules are loaded on first use
        for package in _PACKAGES_WITH_FORMULAS:
            import_all(f"graphflow._src.{package}")
    schema, inputs = SCHEMAS[op_type], []
    schema.check(types)
    with Graph().as_default() as graph:
        nodes = (placeholder(f"x{i}", x)._replace(types=(x,)) for i, x in enumerate(types))
        parameters = [graph.append(node).outputs[0] for node in nodes]
        for x, (_, spec) in zip(parameters, schema.specs(len(types)), strict=True):
            if x.type.rank is None and spec.ranks and len(spec.ranks) == 1:
                shape = shapes.unknown(*spec.ranks)
                (x,) = graph.add_op("EnsureShape", [x], {"shape": shape}, "ranked").outputs
            inputs.append(x)
        made = _FORMULAS[op_type](*schema.arrange(inputs), **dict(attrs))
        results = [
            graph.add_op("Identity", [y], {}, "result").outputs[0] if y in parameters else y
            for y in ([made] if isinstance(made, Tensor) else made)
        ]
    sources, ends = (tuple(x.address for x in side) for side in (parameters, results))
    return Decomposition(Program(graph.nodes, sources, ends))


def with_decomposition(
    op_type: str, types: Sequence[TensorType], attrs: Mapping[str, object]
) -> Mapping[str, object]:
    """The attributes of a new node. Composites that are alike share one decomposition."""
    if not SCHEMAS[op_type].composite or DECOMPOSITION in attrs:
        return attrs
    traced = _traced(op_type, tuple(types), tuple(attrs.items()))
    return {**attrs, DECOMPOSITION: traced}
