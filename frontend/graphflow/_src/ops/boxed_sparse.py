"""Sparse tensors as strings, which queues and datasets can hold and batch."""

from __future__ import annotations

from graphflow._src.core.build import apply, make_op
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.ops.typing import SparseLike
from graphflow_format.ir import dtypes


def _serialized(op_type: str, sparse: SparseLike, name: str | None, out_type: DTypeLike) -> Tensor:
    if dtypes.as_dtype(out_type) is not dtypes.string:
        raise NotImplementedError("A sparse tensor can be serialized only to strings")
    return apply(op_type, *SparseTensor.from_value(sparse).components(), name=name)


def serialize_sparse(
    sp_input: SparseLike,
    name: str | None = None,
    out_type: DTypeLike = dtypes.string,
) -> Tensor:
    """A sparse tensor as three strings: its indices, its values and its shape."""
    return _serialized("SerializeSparse", sp_input, name, out_type)


def serialize_many_sparse(
    sp_input: SparseLike,
    name: str | None = None,
    out_type: DTypeLike = dtypes.string,
) -> Tensor:
    """Each row of a sparse tensor as three strings: its indices, its values and its shape."""
    return _serialized("SerializeManySparse", sp_input, name, out_type)


def deserialize_many_sparse(
    serialized_sparse: TensorLike,
    dtype: DTypeLike,
    rank: int | None = None,
    name: str | None = None,
) -> SparseTensor:
    """The serialized tensors stacked into one of that `rank`, as large as the largest of them."""
    label = name or "DeserializeManySparse"
    op = make_op("DeserializeSparse", serialized_sparse, dtype=dtype, name=label)
    indices, values, shape = op.outputs
    indices.set_shape([None, rank])
    shape.set_shape([rank])
    return SparseTensor(indices, values, shape)
