"""Ops whose inputs are arranged otherwise here, or that take several ops."""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn

import numpy as np

from graphflow._src.core.build import apply, constant, make_op
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.interop.tensorflow.importing.converters.direct import (
    direct,
    known,
    known_rank,
    through_api,
)
from graphflow._src.interop.tensorflow.importing.table import (
    Converted,
    Node,
    Refusal,
    converts,
    formulas,
)
from graphflow._src.ops import arrays, callbacks, diagonals, sequences
from graphflow._src.ops.crosses import bucketize
from graphflow._src.ops.elementwise import cast, equal, log1p, maximum, minimum
from graphflow._src.ops.indexing import (
    gather,
    gather_nd,
    tensor_scatter_nd_add,
    tensor_scatter_nd_sub,
    tensor_scatter_nd_update,
    where,
    where_v2,
)
from graphflow._src.ops.reductions import (
    cumsum,
    reduce_any,
    reduce_euclidean_norm,
    reduce_max,
    sort,
)
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import bool_, int32, int64, string
from graphflow_format.ops import SCHEMAS


@converts("FixedUnigramCandidateSampler")
def _unigram_sampler(node: Node, classes: Tensor) -> Operation:
    if node.attr("vocab_file") or node.attr("num_shards") != 1:
        raise Refusal("its weights must be in the graph, and in one shard")
    weights = np.array(node.attr("unigrams"), np.float32) ** node.attr("distortion")
    padded = np.pad(weights, (node.attr("num_reserved_ids"), 0))
    return direct(node.spec.op, node, classes, weights=padded)


def _alignment(node: Node) -> str:
    return str(node.attr("align", "LEFT_LEFT"))  # as it is before version 3


def _empty(node: Node, shape: Tensor) -> Tensor:
    node.heeded.add("init")  # zeros serve where any values would
    return arrays.zeros(shape, node.attr("dtype"))


formulas(
    {
        "ApproximateEqual": lambda node, x, y: abs(x - y) < node.attr("tolerance"),
        "Bucketize": lambda node, x: bucketize(x, node.attr("boundaries")),
        "Concat": lambda node, axis, *xs: direct("ConcatV2", node, *xs, axis),
        "ConjugateTranspose": lambda node, x, order: arrays.transpose(x, order, conjugate=True),
        "Div": lambda node, x, y: direct(
            "TruncateDiv" if x.dtype.is_integer else "RealDiv", node, x, y
        ),
        "DynamicStitch": lambda node, *xs: direct("DynamicStitch", node, *xs),
        "Empty": _empty,
        "EuclideanNorm": lambda node, x, axes: reduce_euclidean_norm(
            x, axes, node.attr("keep_dims")
        ),
        "Gather": lambda node, x, indices: direct("GatherV2", node, x, indices, 0),
        "InTopK": lambda node, x, targets: direct("InTopKV2", node, x, targets, node.attr("k")),
        "InplaceAdd": lambda node, x, rows, y: tensor_scatter_nd_add(x, rows[:, None], y),
        "InplaceSub": lambda node, x, rows, y: tensor_scatter_nd_sub(x, rows[:, None], y),
        "InplaceUpdate": lambda node, x, rows, y: tensor_scatter_nd_update(x, rows[:, None], y),
        "LowerBound UpperBound": lambda node, rows, values: direct(
            "SearchSorted", node, rows, values, side="left" if "Lower" in node.spec.op else "right"
        ),
        "MatrixDiagV2 MatrixDiagV3": lambda node, x, k, rows, columns, fill: diagonals.matrix_diag(
            x, None, known(k), known(rows), known(columns), fill, _alignment(node)
        ),
        "MatrixDiagPartV2 MatrixDiagPartV3": lambda node, x, k, padding: diagonals.matrix_diag_part(
            x, None, known(k), padding, _alignment(node)
        ),
        "MatrixSetDiagV2 MatrixSetDiagV3": lambda node, x, values, k: diagonals.matrix_set_diag(
            x, values, None, known(k), _alignment(node)
        ),
        "MaxPoolV2": lambda node, x, size, strides: direct(
            "MaxPool", node, x, ksize=known(size), strides=known(strides)
        ),
        "MaxPoolGradV2": lambda node, x, y, g, size, strides: direct(
            "MaxPoolGrad", node, x, y, g, ksize=known(size), strides=known(strides)
        ),
        "NthElement": lambda node, x, n: gather(
            sort(x, direction="DESCENDING" if node.attr("reverse") else "ASCENDING"), n, axis=-1
        ),
        "Polygamma": lambda node, a, x: direct("Polygamma", node, cast(a, int32), x),
        "Print": lambda node, x, *data: callbacks.Print(
            x, data, node.attr("message"), node.attr("first_n"), node.attr("summarize")
        ),
        "Reverse": lambda node, x, flags: direct(
            "ReverseV2", node, x, np.flatnonzero(known(flags))
        ),
        "ShapeN": lambda node, *xs: [through_api("shape", node, x) for x in xs],
        "TopK": lambda node, x: direct("TopKV2", node, x, node.attr("k")),
        "Xlog1py": lambda node, x, y: where_v2(equal(x, 0), x, x * log1p(y)),
    }
)


@converts("Equal NotEqual")
def _compare(node: Node, x: Tensor, y: Tensor) -> Converted:
    """TensorFlow 2's == and != give one answer for shapes that do not broadcast.

    Where the graph does not show that they differ so, a run that meets such shapes fails.
    """
    if not node.attr("incompatible_shape_error"):
        try:
            shapes.broadcast(x.type.shape, y.type.shape)
        except ValueError:
            return constant(node.spec.op == "NotEqual")
    return direct(node.spec.op, node, x, y)


@converts("ToBool")
def _truth(node: Node, x: Tensor) -> Tensor:
    """A scalar is true unless it is zero or empty, and any other tensor if it has elements."""
    if known_rank(x):
        return arrays.size(x) > 0
    return ~equal(x, b"") if x.dtype is string else cast(x, bool_)


@converts("UniqueV2 UniqueWithCountsV2")
def _unique(node: Node, x: Tensor, axis: Tensor) -> Converted:
    if known(axis) and x.type.rank != 1:
        raise Refusal("it can take only a vector")
    return direct(node.spec.op.removesuffix("V2"), node, x)


@converts("TensorStridedSliceUpdate")
def _with_slice(node: Node, x: Tensor, *rest: Tensor) -> Tensor:
    begin, end, strides, value = rest
    masks = {name: node.attr(name) for name in SCHEMAS["StridedSlice"].attrs}
    positions = arrays.reshape(arrays.range(arrays.size(x)), arrays.shape(x))
    chosen = apply("StridedSlice", positions, begin, end, strides, **masks)
    values = arrays.reshape(arrays.broadcast_to(value, arrays.shape(chosen)), [-1])
    flat = tensor_scatter_nd_update(
        arrays.reshape(x, [-1]), arrays.reshape(chosen, [-1, 1]), values
    )
    return arrays.reshape(flat, arrays.shape(x))


@converts("BoostedTreesBucketize")
def _quantiles(node: Node, *inputs: Tensor) -> list[Tensor]:
    """TensorFlow Transform's buckets. Each includes its upper boundary, and the last all beyond."""
    count, found = node.attr("num_features"), []
    for pair in zip(inputs[:count], inputs[count:], strict=True):
        values, boundaries = (arrays.reshape(x, [-1]) for x in pair)
        last = maximum(arrays.size(boundaries) - 1, 0)
        found.append(minimum(sequences.searchsorted(boundaries, values), last))
    return found


@converts("Svd")
def _svd(node: Node, x: Tensor) -> Converted:
    """TensorFlow's op has empty outputs for the bases that it does not compute."""
    if node.attr("compute_uv"):
        return direct("Svd", node, x)
    values = apply("Svd", x, compute_uv=False, full_matrices=node.attr("full_matrices"))
    return [values, *[arrays.zeros([0], x.dtype)] * 2]


@converts("PyFunc PyFuncStateless EagerPyFunc")
def _python(node: Node, *inputs: Tensor) -> NoReturn:
    raise Refusal("it calls Python code, which a file cannot hold")


# Whether a value is in the result, from whether it is in each set.
_SET_OPERATIONS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "a-b": lambda a, b: a & ~b,
    "b-a": lambda a, b: b & ~a,
    "intersection": lambda a, b: a & b,
    "union": lambda a, b: a | b,
}


@converts("DenseToDenseSetOperation")
def _sets(node: Node, *sets: Tensor) -> list[Tensor]:
    """Losses and metrics check the shapes of their weights with this."""
    values = sort(arrays.concat(sets, -1))
    members = (reduce_any(equal(values[..., None], x[..., None, :]), -1) for x in sets)
    earlier = arrays.concat([values[..., :1] - 1, values[..., :-1]], -1)
    kept = _SET_OPERATIONS[node.attr("set_operation")](*members) & ~equal(values, earlier)
    at, counts = where(kept), cumsum(cast(kept, int64), -1)
    indices = arrays.concat([at[:, :-1], gather_nd(counts, at)[:, None] - 1], 1)
    shape: list[TensorLike] = [
        arrays.shape(values, out_type=int64)[:-1],
        [maximum(reduce_max(counts), 0)],
    ]
    return [indices, gather_nd(values, at), arrays.concat(shape, 0)]


@converts("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
def _batch_norm(node: Node, x: Tensor, scale: Tensor, offset: Tensor, *moving: Tensor) -> Converted:
    """TensorFlow 2's op can move the averages too."""
    factor = node.attr("exponential_avg_factor")
    if factor == 1 or not node.attr("is_training"):
        return direct(node.spec.op, node, x, scale, offset, *moving)
    attrs = {name: node.attr(name) for name in SCHEMAS[node.spec.op].attrs}
    y, *statistics = make_op(node.spec.op, x, scale, offset, *moving, **attrs).outputs
    pairs = zip(moving, statistics, strict=False)
    return [y, *(old * (1 - factor) + new * factor for old, new in pairs), *statistics[2:]]
