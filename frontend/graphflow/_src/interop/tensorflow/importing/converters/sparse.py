"""Sparse tensors, each of which an op takes as its indices, values and shape, and segments."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.interop.tensorflow.importing.converters.direct import direct, known
from graphflow._src.interop.tensorflow.importing.table import (
    Converted,
    Converter,
    Node,
    Refusal,
    converts,
    formulas,
)
from graphflow._src.namespaces.stubs import resolve
from graphflow._src.ops import arrays, segments, sparse_layout, sparse_math
from graphflow._src.ops.elementwise import cast
from graphflow._src.ops.indexing import gather_nd, scatter_nd, where
from graphflow_format.ir.dtypes import bool_, int64


def _sparse(indices: Tensor, values: Tensor, shape: Tensor) -> SparseTensor:
    return SparseTensor(cast(indices, int64), values, cast(shape, int64))


def by_part(results: Sequence[SparseTensor]) -> list[Tensor]:
    """All their indices, then their values, and then their shapes."""
    return [x for part in zip(*(y.components() for y in results), strict=True) for x in part]


@converts("SparseReshape")
def _reshape(node: Node, indices: Tensor, shape: Tensor, new_shape: Tensor) -> list[Tensor]:
    result = sparse_layout.sparse_reshape(SparseTensor(indices, indices[:, 0], shape), new_shape)
    return [result.indices, result.dense_shape]


@converts("SparseFillEmptyRows")
def _fill_empty_rows(node: Node, *inputs: Tensor) -> list[Tensor]:
    result, empty = sparse_layout.sparse_fill_empty_rows(_sparse(*inputs[:3]), inputs[3])
    return [result.indices, result.values, empty]


@converts("SerializeSparse SerializeManySparse")
def _packed(node: Node, *inputs: Tensor) -> Converted:
    """A dataset carries a sparse tensor as three variants, and here as three strings."""
    node.heeded.add("out_type")
    return direct(node.spec.op, node, *inputs)


@converts("SparseAdd")
def _add(node: Node, *inputs: Tensor) -> Converted:
    total = sparse_math.sparse_add(_sparse(*inputs[:3]), _sparse(*inputs[3:6]), known(inputs[6]))
    return total.components() if isinstance(total, SparseTensor) else total


@converts("SparseConcat")
def _concat(node: Node, *inputs: Tensor) -> Sequence[Tensor]:
    count = node.attr("N")
    parts = [_sparse(*inputs[at::count]) for at in range(count)]
    return sparse_layout.sparse_concat(node.attr("concat_dim"), parts).components()


@converts("SparseSplit")
def _split(node: Node, axis: Tensor, *inputs: Tensor) -> list[Tensor]:
    whole, count = _sparse(*inputs), node.attr("num_split")
    return by_part(sparse_layout.sparse_split(sp_input=whole, num_split=count, axis=known(axis)))


@converts("SparseCrossV2")
def _cross(node: Node, *inputs: Tensor) -> Converted:
    if known(inputs[-1]) != b"_X_":
        raise Refusal("its separator must be _X_")
    attrs = {"hashed_output": False, "num_buckets": 0, "hash_key": 0}
    return direct("SparseCross", node, *inputs[:-1], **attrs)


@converts("DenseToSparseSetOperation")
def _sets(node: Node, dense: Tensor, *others: Tensor) -> Converted:
    indices = where(arrays.ones_like(dense, bool_))
    own = indices, gather_nd(dense, indices), arrays.shape(dense, out_type=int64)
    return direct("SparseToSparseSetOperation", node, *own, *others)


def _reduced(function: str) -> Converter:
    def convert(node: Node, *inputs: Tensor) -> Converted:
        y = resolve(function)(_sparse(*inputs[:3]), known(inputs[3]), node.attr("keep_dims"))
        return y.components() if isinstance(y, SparseTensor) else [y]

    return convert


def _of_rows(
    node: Node, x: Tensor, rows: Tensor, ids: Tensor, count: Tensor | None = None
) -> Tensor:
    return SEGMENTS[node.spec.op.removesuffix("WithNumSegments")](x, rows, ids, None, count)


def _with_dense(function: Callable[[Tensor, Tensor], Tensor]) -> Converter:
    """The values of a sparse tensor, each combined with the dense one's in its place."""
    return lambda node, indices, values, shape, dense: function(
        values, gather_nd(arrays.broadcast_to(dense, shape), indices)
    )


_ARITHMETIC = {"Add": operator.add, "Div": operator.truediv, "Mul": operator.mul}
SEGMENTS = {
    "SparseSegmentMean": segments.sparse_segment_mean,
    "SparseSegmentSqrtN": segments.sparse_segment_sqrt_n,
    "SparseSegmentSum": segments.sparse_segment_sum,
}

formulas({f"{x} {x}WithNumSegments": _of_rows for x in SEGMENTS})
formulas({f"SparseDenseCwise{x}": _with_dense(y) for x, y in _ARITHMETIC.items()})
formulas(
    {
        "SparseCross": lambda node, *xs: direct("SparseCross", node, *xs),
        "SparseReduceMax": _reduced("sparse_reduce_max"),
        "SparseReduceMaxSparse": _reduced("sparse_reduce_max_sparse"),
        "SparseReduceSum": _reduced("sparse_reduce_sum"),
        "SparseReduceSumSparse": _reduced("sparse_reduce_sum_sparse"),
        "SparseReorder": lambda node, *xs: sparse_layout.sparse_reorder(_sparse(*xs)).components()[
            :2
        ],
        "SparseSlice": lambda node, *xs: sparse_layout.sparse_slice(
            _sparse(*xs[:3]), *xs[3:]
        ).components(),
        "SparseSoftmax": lambda node, *xs: sparse_math.sparse_softmax(_sparse(*xs)).values,
        "SparseTensorDenseAdd": lambda node, *xs: xs[3] + scatter_nd(xs[0], xs[1], xs[2]),
        "SparseTensorDenseMatMul": lambda node, *xs: sparse_math.sparse_tensor_dense_matmul(
            _sparse(*xs[:3]), xs[3], *(node.attr(f"adjoint_{x}") for x in "ab")
        ),
    }
)
