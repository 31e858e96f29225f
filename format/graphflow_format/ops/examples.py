"""Ops that read TFRecord files and parse the Examples in them."""

from __future__ import annotations

from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import BOOL, STRING, DType, float32, int64, string
from graphflow_format.ir.shapes import Shape, TensorType
from graphflow_format.ops.queues import COMPRESSIONS, NAMED, host_op, scalar
from graphflow_format.ops.schema import Effect, Kind, Schema, own, require_dtype

_FEATURE_TYPES = frozenset({float32, int64, string})


def _parsed(
    leading: Shape, sparse: tuple[DType, ...], dense: list[DType], dense_shapes: tuple[Shape, ...]
) -> list[TensorType]:
    """All the sparse features' indices, their values and their shapes, and then the dense ones."""
    for dtype in (*sparse, *dense):
        require_dtype(dtype, _FEATURE_TYPES)
    if any(shape is None or None in shape[1:] for shape in dense_shapes):
        raise ValueError("Only the first size of a feature's shape may be unknown")
    rank = None if leading is None else len(leading) + 1
    return [
        *[TensorType(int64, (None, rank))] * len(sparse),
        *[TensorType(dtype, (None,)) for dtype in sparse],
        *[TensorType(int64, (rank,))] * len(sparse),
        *[
            TensorType(dtype, shapes.checked(shapes.join(leading, shape)))
            for dtype, shape in zip(dense, dense_shapes, strict=True)
        ],
    ]


def _example(
    serialized: TensorType,
    keys: TensorType,
    defaults: list[TensorType],
    sparse_types: tuple[DType, ...],
    dense_shapes: tuple[Shape, ...],
) -> list[TensorType]:
    shapes.merge(keys.shape, (len(sparse_types) + len(defaults),))
    return _parsed(serialized.shape, sparse_types, [x.dtype for x in defaults], dense_shapes)


def _lists(
    serialized: TensorType,
    keys: TensorType,
    optional: TensorType,
    sparse_types: tuple[DType, ...],
    dense_types: tuple[DType, ...],
    dense_shapes: tuple[Shape, ...],
) -> list[TensorType]:
    shapes.merge(keys.shape, (len(sparse_types) + len(dense_types),))
    shapes.merge(optional.shape, (len(dense_types),))
    return _parsed((None,), sparse_types, list(dense_types), dense_shapes)


def _batch_of_lists(
    serialized: TensorType,
    keys: TensorType,
    optional: TensorType,
    sparse_types: tuple[DType, ...],
    dense_types: tuple[DType, ...],
    dense_shapes: tuple[Shape, ...],
) -> list[TensorType]:
    """The features, and then the number of steps of each dense one in each example."""
    _lists(serialized, keys, optional, sparse_types, dense_types, dense_shapes)
    batch = shapes.with_rank(serialized.shape, 1)
    features = _parsed((*batch, None), sparse_types, list(dense_types), dense_shapes)
    return [*features, *[TensorType(int64, batch)] * len(dense_types)]


# `keys` names the sparse features and then the dense ones.
_LAYOUT = {"sparse_types": Kind.DTYPES, "dense_shapes": Kind.SHAPES}
# A feature whose default is empty is required. One whose first size is unknown is padded with it.
host_op(
    "ParseExample",
    {
        "serialized": own(STRING, 0, 1),
        "keys": own(STRING, 1),
        "defaults": own(_FEATURE_TYPES)._replace(variadic=True),
    },
    _example,
    _LAYOUT,
)
host_op(
    "ParseFeatureLists",
    {"serialized": own(STRING, 0), "keys": own(STRING, 1), "optional": own(BOOL, 1)},
    _lists,
    _LAYOUT | {"dense_types": Kind.DTYPES},
)
Schema(
    "ParseFeatureListBatch",
    {"serialized": own(STRING, 1), "keys": own(STRING, 1), "optional": own(BOOL, 1)},
    _batch_of_lists,
    attrs=_LAYOUT | {"dense_types": Kind.DTYPES},
    effects=Effect.HOST,
    since=2,
)
host_op(
    "TFRecordReaderV2", {}, scalar(string), NAMED | {"compression_type": COMPRESSIONS}, files=True
)
