"""Padded labels as a SparseTensor, which the CTC loss takes."""

from __future__ import annotations

from collections.abc import Iterable

from graphflow._src.contrib.framework.arguments import add_arg_scope
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.scopes import add_to_collections, name_scope
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.typing import CollectionKey, TensorLike
from graphflow._src.ops import arrays, indexing
from graphflow._src.ops.elementwise import not_equal
from graphflow._src.variables.scopes import ScopeLike, VariableScope
from graphflow_format.ir.dtypes import int64


@add_arg_scope
def dense_to_sparse(
    tensor: TensorLike,
    eos_token: TensorLike = 0,
    outputs_collections: Iterable[CollectionKey] | None = None,
    scope: ScopeLike = None,
) -> SparseTensor:
    """The elements of `tensor` that are not `eos_token`, as a SparseTensor."""
    name = scope.name if isinstance(scope, VariableScope) else scope
    with name_scope(name, "dense_to_sparse", [tensor]):
        x = convert_to_tensor(tensor)
        at = indexing.where(not_equal(x, eos_token))
        labels = SparseTensor(at, indexing.gather_nd(x, at), arrays.shape(x, out_type=int64))
    add_to_collections(outputs_collections or (), labels)
    return labels
