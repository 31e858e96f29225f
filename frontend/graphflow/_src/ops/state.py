"""The assign family. Each update is atomic, so `use_locking` has nothing left to choose."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any

from graphflow._src.core.build import apply
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops.elementwise import subtract
from graphflow_format.ir.dtypes import DType


class _UpdatedResource(Tensor):
    """The result of updating a resource variable. Each use reads the variable after that."""

    def __init__(self, result: Tensor, variable: Operand) -> None:
        super().__init__(result.op, 0, result.type)
        self._variable = variable

    def as_tensor(self) -> Tensor:
        with self.graph.control_dependencies([self.op]):
            return self._variable.as_tensor()

    read_value = value = as_tensor

    @property
    def handle(self) -> Tensor:
        return self

    @property
    def dtype(self) -> DType:
        return self.type.dtype

    @property
    def shape(self) -> TensorShape:
        return TensorShape(self.type.shape)


def update(op_type: str, ref: Operand, *inputs: TensorLike, **options: Any) -> Tensor:
    """Add an op that writes to a variable, and give the variable's value after it."""
    with ref.handle.graph.colocate_with(ref.handle) if isinstance(ref, Operand) else nullcontext():
        result = apply(op_type, ref, *inputs, **options)
    variable = result.graph.variables.get(result.op.inputs[0].op.index)
    if variable is None or not variable.is_resource:
        return result
    return _UpdatedResource(result, variable)


def assign(
    ref: Operand,
    value: TensorLike,
    validate_shape: bool | None = None,
    use_locking: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """Set a variable, or a slice of one, to `value`, and give the variable's new value."""
    if type(ref) is Tensor and (assign_slice := vars(ref).get("assign")):
        updated: Tensor = assign_slice(value, name=name)
        return updated
    return update("Assign", ref, value, validate_shape=validate_shape is not False, name=name)


def assign_add(
    ref: Operand, value: TensorLike, use_locking: bool | None = None, name: str | None = None
) -> Tensor:
    """Add `value` to a variable, and give its new value."""
    return update("AssignAdd", ref, value, name=name)


def assign_sub(
    ref: Operand, value: TensorLike, use_locking: bool | None = None, name: str | None = None
) -> Tensor:
    """Subtract `value` from a variable, and give its new value."""
    return update("AssignSub", ref, value, name=name)


def scatter_update(
    ref: Operand,
    indices: TensorLike,
    updates: TensorLike,
    use_locking: bool = True,
    name: str | None = None,
) -> Tensor:
    """Set the variable's rows at `indices` to `updates`, and give its new value."""
    return update("ScatterUpdate", ref, indices, updates, name=name)


def scatter_add(
    ref: Operand,
    indices: TensorLike,
    updates: TensorLike,
    use_locking: bool = False,
    name: str | None = None,
) -> Tensor:
    """Add `updates` to the variable's rows at `indices`. Repeated indices add up."""
    return update("ScatterAdd", ref, indices, updates, name=name)


def scatter_sub(
    ref: Operand,
    indices: TensorLike,
    updates: TensorLike,
    use_locking: bool = False,
    name: str | None = None,
) -> Tensor:
    """Subtract `updates` from the variable's rows at `indices`. Repeated indices add up."""
    return update("ScatterSub", ref, indices, updates, name=name)


def scatter_mul(
    ref: Operand,
    indices: TensorLike,
    updates: TensorLike,
    use_locking: bool = False,
    name: str | None = None,
) -> Tensor:
    """Multiply the variable's rows at `indices` by `updates`."""
    return update("ScatterMul", ref, indices, updates, name=name)


def scatter_div(
    ref: Operand,
    indices: TensorLike,
    updates: TensorLike,
    use_locking: bool = False,
    name: str | None = None,
) -> Tensor:
    """Divide the variable's rows at `indices` by `updates`."""
    return update("ScatterDiv", ref, indices, updates, name=name)


def scatter_min(
    ref: Operand,
    indices: TensorLike,
    updates: TensorLike,
    use_locking: bool = False,
    name: str | None = None,
) -> Tensor:
    """Lower the variable's rows at `indices` to `updates`, wherever that is smaller."""
    return update("ScatterMin", ref, indices, updates, name=name)


def scatter_max(
    ref: Operand,
    indices: TensorLike,
    updates: TensorLike,
    use_locking: bool = False,
    name: str | None = None,
) -> Tensor:
    """Raise the variable's rows at `indices` to `updates`, wherever that is larger."""
    return update("ScatterMax", ref, indices, updates, name=name)


def scatter_nd_update(
    ref: Operand,
    indices: TensorLike,
    updates: TensorLike,
    use_locking: bool = True,
    name: str | None = None,
) -> Tensor:
    """Set the variable's parts at the coordinates `indices` to `updates`."""
    return update("ScatterNdUpdate", ref, indices, updates, name=name)


def scatter_nd_add(
    ref: Operand,
    indices: TensorLike,
    updates: TensorLike,
    use_locking: bool = False,
    name: str | None = None,
) -> Tensor:
    """Add `updates` to the variable's parts at the coordinates `indices`."""
    return update("ScatterNdAdd", ref, indices, updates, name=name)


def scatter_nd_sub(
    ref: Operand,
    indices: TensorLike,
    updates: TensorLike,
    use_locking: bool = False,
    name: str | None = None,
) -> Tensor:
    """Subtract `updates` from the variable's parts at the coordinates `indices`."""
    return update("ScatterNdSub", ref, indices, updates, name=name)


def count_up_to(ref: Operand, limit: int, name: str | None = None) -> Tensor:
    """Add one and give the old value, or raise OutOfRangeError once that has reached `limit`."""
    with name_scope(name, "CountUpTo", [ref]) as scope:
        return subtract(apply("Increment", ref, limit=limit), 1, scope)


def is_variable_initialized(variable: Operand) -> Tensor:
    """Whether the variable has been given a value in this session."""
    return apply("IsVariableInitialized", variable)
