"""Ops that only order other ops."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from graphflow._src.core import nest
from graphflow._src.core.build import make_op
from graphflow._src.core.scopes import control_dependencies, name_scope
from graphflow._src.core.tensor import Operation
from graphflow._src.ops.arrays import identity


def no_op(name: str | None = None) -> Operation:
    return make_op("NoOp", name=name)


def group(*inputs: Any, name: str | None = None) -> Operation:
    ops = nest.flatten(inputs)
    with name_scope(name, "group_deps", ops) as scope, control_dependencies(ops):
        return no_op(scope)


def with_dependencies(dependencies: Iterable[Any], output_tensor: Any, name: Any = None) -> Any:
    with (
        name_scope(name, "control_dependency", [output_tensor]) as scope,
        control_dependencies(dependencies),
    ):
        if isinstance(output_tensor, Operation):
            return group(output_tensor, name=scope)
        return identity(output_tensor, scope)


def tuple(
    tensors: Iterable[Any], name: str | None = None, control_inputs: Iterable[Any] | None = None
) -> list[Any]:
    """The same tensors, each ready only when all are and `control_inputs` have run."""
    items = list(tensors)
    with name_scope(name, "tuple", items):
        gate = group([x for x in items if hasattr(x, "graph")], list(control_inputs or ()))
        return [None if x is None else with_dependencies([gate], x) for x in items]
