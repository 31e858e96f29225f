"""The functions of TensorFlow 0.x whose arguments differ from their successors'."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import AbstractContextManager

from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import (
    Constraint,
    DeviceLike,
    DTypeLike,
    InitializerLike,
    Regularizer,
    TensorLike,
)
from graphflow._src.ops.indexing import where
from graphflow._src.ops.linalg import matmul
from graphflow._src.variables.scopes import (
    CustomGetter,
    Partitioner,
    Reuse,
    ScopeLike,
    VariableScope,
    variable_scope,
)


def batch_matmul(
    x: TensorLike, y: TensorLike, adj_x: bool = False, adj_y: bool = False, name: str | None = None
) -> Tensor:
    """The product of each pair of matrices in two batches."""
    return matmul(x, y, adjoint_a=bool(adj_x), adjoint_b=bool(adj_y), name=name)


def select(condition: TensorLike, t: TensorLike, e: TensorLike, name: str | None = None) -> Tensor:
    """`t` where `condition` holds, and `e` elsewhere."""
    return where(condition, t, e, name)


def op_scope(
    values: Iterable[object], name: str | None, default_name: str | None = None
) -> AbstractContextManager[str]:
    """`name_scope`, with the values first."""
    return name_scope(name, default_name, values)


def variable_op_scope(
    values: Iterable[object], name_or_scope: ScopeLike, default_name: str | None = None,
    initializer: InitializerLike | None = None, regularizer: Regularizer | None = None,
    caching_device: DeviceLike | None = None, partitioner: Partitioner | None = None,
    custom_getter: CustomGetter | None = None, reuse: Reuse = None, dtype: DTypeLike | None = None,
    use_resource: bool | None = None, constraint: Constraint | None = None,
) -> AbstractContextManager[VariableScope]:  # fmt: skip
    """`variable_scope`, with the values first."""
    return variable_scope(**locals())
