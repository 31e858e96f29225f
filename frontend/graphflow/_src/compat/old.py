"""The functions of TensorFlow 0.x whose arguments differ from their successors'."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any

from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor, TensorLike
from graphflow._src.ops.indexing import where
from graphflow._src.ops.linalg import matmul
from graphflow._src.variables.scopes import VariableScope, variable_scope


def batch_matmul(
    x: TensorLike, y: TensorLike, adj_x: bool = False, adj_y: bool = False, name: Any = None
) -> Tensor:
    return matmul(x, y, adjoint_a=bool(adj_x), adjoint_b=bool(adj_y), name=name)


def select(condition: TensorLike, t: TensorLike, e: TensorLike, name: Any = None) -> Tensor:
    return where(condition, t, e, name)


def op_scope(
    values: Iterable[Any], name: str | None, default_name: str | None = None
) -> AbstractContextManager[str]:
    return name_scope(name, default_name, values)


def variable_op_scope(
    values: Iterable[Any], name_or_scope: Any, default_name: Any = None, initializer: Any = None,
    regularizer: Any = None, caching_device: Any = None, partitioner: Any = None,
    custom_getter: Any = None, reuse: Any = None, dtype: Any = None,
    use_resource: bool | None = None, constraint: Any = None,
) -> AbstractContextManager[VariableScope]:  # fmt: skip
    return variable_scope(**locals())
