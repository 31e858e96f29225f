"""Sparse tensors as strings, which queues and datasets can hold and batch."""

from __future__ import annotations

from graphflow._src.core.build import apply, make_op
from graphflow._src.core.sparse_tensor import SparseTensor, SparseTensorValue
from graphflow._src.core.tensor import Tensor, TensorLike
from graphflow_format.ir import dtypes
from graphflow_format.ir.dtypes import DType


def _serialized(
    op_type: str, sparse: SparseTensor | SparseTensorValue, name: str | None, out_type: DType
) -> Tensor:
    if dtypes.as_dtype(out_type) is not dtypes.string:
        raise NotImplementedError("A sparse tensor can be serialized only to strings")
    return apply(op_type, *SparseTensor.from_value(sparse).components(), name=name)


def serialize_sparse(
    sp_input: SparseTensor | SparseTensorValue,
    name: str | None = None,
    out_type: DType = dtypes.string,
) -> Tensor:
    """Three strings: the indices, the values and the shape."""
    return _serialized("SerializeSparse", sp_input, name, out_type)


def serialize_many_sparse(
    sp_input: SparseTensor | SparseTensorValue,
    name: str | None = None,
    out_type: DType = dtypes.string,
) -> Tensor:
    """Three strings for each row."""
    return _serialized("SerializeManySparse", sp_input, name, out_type)


def deserialize_many_sparse(
    serialized_sparse: TensorLike, dtype: DType, rank: int | None = None, name: str | None = None
) -> SparseTensor:
    """The serialized tensors stacked into one of that `rank`, as large as the largest of them."""
    label = name or "DeserializeManySparse"
    op = make_op("DeserializeSparse", serialized_sparse, dtype=dtype, name=label)
    indices, values, shape = op.outputs
    indices.set_shape([None, rank])
    shape.set_shape([rank])
    return SparseTensor(indices, values, shape)
