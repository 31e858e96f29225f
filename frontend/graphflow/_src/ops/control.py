"""Ops that only order other ops."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any, overload

from graphflow._src.core import nest
from graphflow._src.core.build import make_op
from graphflow._src.core.scopes import colocate_with, control_dependencies, device, name_scope
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.typing import Dependency, Nested, TensorLike
from graphflow._src.ops.arrays import identity


def no_op(name: str | None = None) -> Operation:
    """An op that does nothing, for others to be ordered around."""
    return make_op("NoOp", name=name)


def group(*inputs: Nested[Dependency], name: str | None = None) -> Operation:
    """One op that runs all of `inputs`, which are ops, tensors or structures of them."""
    ops = nest.flatten(inputs)
    with name_scope(name, "group_deps", ops) as scope, control_dependencies(ops):
        devices = {getattr(x, "device", "") for x in ops}
        with device(devices.pop() if len(devices) == 1 else ""):
            return no_op(scope)


@overload
def with_dependencies(
    dependencies: Iterable[Dependency], output_tensor: TensorLike, name: str | None = None
) -> Tensor: ...
@overload
def with_dependencies(
    dependencies: Iterable[Dependency], output_tensor: Operation, name: str | None = None
) -> Operation: ...
@overload
def with_dependencies(
    dependencies: Iterable[Dependency], output_tensor: SparseTensor, name: str | None = None
) -> SparseTensor: ...
def with_dependencies(
    dependencies: Iterable[Dependency],
    output_tensor: TensorLike | Operation | SparseTensor,
    name: str | None = None,
) -> Tensor | Operation | SparseTensor:
    """`output_tensor`, which is ready only once `dependencies` have run."""
    with (
        name_scope(name, "control_dependency", [output_tensor]) as scope,
        control_dependencies(dependencies),
    ):
        if isinstance(output_tensor, Operation):
            return group(output_tensor, name=scope)
        with colocate_with(output_tensor) if isinstance(output_tensor, Operand) else nullcontext():
            return identity(output_tensor, scope)


def tuple(
    tensors: Iterable[Any],
    name: str | None = None,
    control_inputs: Iterable[Dependency] | None = None,
) -> list[Any]:
    """The same tensors, each ready only when all are and `control_inputs` have run."""
    items = list(tensors)
    with name_scope(name, "tuple", items):
        gate = group([x for x in items if hasattr(x, "graph")], list(control_inputs or ()))
        return [None if x is None else with_dependencies([gate], x) for x in items]
