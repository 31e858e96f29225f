"""A sparse tensor as three strings, so that whatever holds and stacks dense tensors can hold it.

The strings are the TensorProtos of its indices, values and shape, along a last axis.
"""

from __future__ import annotations

from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import ANY, STRING, DType, int64, string
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops.schema import Effect, Kind, Schema, own, require_dtype

PARTS = 3

_POSITIONS = frozenset({int64})
_SPARSE = {
    "sparse_indices": own(_POSITIONS, 2),
    "sparse_values": own(ANY, 1),
    "sparse_shape": own(_POSITIONS, 1),
}


def _one(indices: TensorType, values: TensorType, shape: TensorType) -> TensorType:
    return TensorType(string, (PARTS,))


def _each_row(indices: TensorType, values: TensorType, shape: TensorType) -> TensorType:
    if shape.shape in ((0,), (1,)):
        raise ValueError("The sparse tensor must have a rank above 1")
    return TensorType(string, (shape.value[0] if shape.value else None, PARTS))


def _stacked(serialized: TensorType, dtype: DType) -> list[TensorType]:
    shapes.require_rank(serialized.shape, 1)
    shapes.merge_dims(serialized.shape[-1] if serialized.shape else None, PARTS)
    values = TensorType(require_dtype(dtype, ANY), (None,))
    return [TensorType(int64, (None, None)), values, TensorType(int64, (None,))]


Schema("SerializeSparse", _SPARSE, _one, effects=Effect.HOST, since=2)
Schema("SerializeManySparse", _SPARSE, _each_row, effects=Effect.HOST, since=2)
# The leading axes of its input become the first of the result. The others fit the largest tensor.
Schema(
    "DeserializeSparse",
    {"serialized_sparse": own(STRING)},
    _stacked,
    attrs={"dtype": Kind.DTYPE},
    effects=Effect.HOST,
    since=2,
)
