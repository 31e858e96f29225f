"""Padded labels as a SparseTensor, which the CTC loss takes."""

from __future__ import annotations

from typing import Any

from graphflow.contrib.framework.arguments import add_arg_scope
from graphflow.framework.build import convert_to_tensor
from graphflow.framework.scopes import add_to_collections, name_scope
from graphflow.framework.sparse_tensor import SparseTensor
from graphflow.framework.tensor import TensorLike
from graphflow.ops import arrays, indexing
from graphflow.ops.elementwise import not_equal
from graphflow_format.dtypes import int64

__all__ = ["dense_to_sparse"]


@add_arg_scope
def dense_to_sparse(
    tensor: TensorLike, eos_token: Any = 0, outputs_collections: Any = None, scope: Any = None
) -> SparseTensor:
    with name_scope(getattr(scope, "name", scope), "dense_to_sparse", [tensor]):
        x = convert_to_tensor(tensor)
        at = indexing.where(not_equal(x, eos_token))
        labels = SparseTensor(at, indexing.gather_nd(x, at), arrays.shape(x, out_type=int64))
    add_to_collections(outputs_collections or (), labels)
    return labels
