"""The assign family. Each update is atomic, so `use_locking` has nothing left to choose."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphflow._src.core.build import apply
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Operand, Tensor, TensorLike
from graphflow._src.core.tensor_shape import TensorShape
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

    @property
    def handle(self) -> Tensor:
        return self

    @property
    def dtype(self) -> DType:
        return self.type.dtype

    @property
    def shape(self) -> TensorShape:
        return TensorShape(self.type.shape)


def update(op_type: str, ref: Any, *inputs: Any, **options: Any) -> Tensor:
    result = apply(op_type, ref, *inputs, **options)
    variable = result.graph.variables.get(result.op.inputs[0].op.index)
    if variable is None or not variable.is_resource:
        return result
    return _UpdatedResource(result, variable)


def assign(
    ref: Any,
    value: TensorLike,
    validate_shape: bool | None = None,
    use_locking: bool | None = None,
    name: str | None = None,
) -> Tensor:
    return update("Assign", ref, value, validate_shape=validate_shape is not False, name=name)


def assign_add(ref: Any, value: TensorLike, use_locking: Any = None, name: Any = None) -> Tensor:
    return update("AssignAdd", ref, value, name=name)


def assign_sub(ref: Any, value: TensorLike, use_locking: Any = None, name: Any = None) -> Tensor:
    return update("AssignSub", ref, value, name=name)


def _scatter(how: str) -> Callable[..., Tensor]:
    locks = how.endswith("Update")

    def function(
        ref: Any, indices: Any, updates: TensorLike, use_locking: bool = locks, name: Any = None
    ) -> Tensor:
        return update(f"Scatter{how}", ref, indices, updates, name=name)

    return function


scatter_update, scatter_add, scatter_sub = map(_scatter, ["Update", "Add", "Sub"])
scatter_mul, scatter_div, scatter_min, scatter_max = map(_scatter, ["Mul", "Div", "Min", "Max"])
scatter_nd_update, scatter_nd_add, scatter_nd_sub = map(_scatter, ["NdUpdate", "NdAdd", "NdSub"])


def count_up_to(ref: Any, limit: int, name: str | None = None) -> Tensor:
    """Add one and give the old value, or raise OutOfRangeError once that has reached `limit`."""
    with name_scope(name, "CountUpTo", [ref]) as scope:
        return subtract(apply("Increment", ref, limit=limit), 1, scope)


def is_variable_initialized(variable: Any) -> Tensor:
    return apply("IsVariableInitialized", variable)
