"""Padded labels as a SparseTensor, which the CTC loss takes."""

from __future__ import annotations

from typing import Any

from graphflow._src.contrib.framework.arguments import add_arg_scope
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.scopes import add_to_collections, name_scope
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import TensorLike
from graphflow._src.ops import arrays, indexing
from graphflow._src.ops.elementwise import not_equal
from graphflow_format.ir.dtypes import int64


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
