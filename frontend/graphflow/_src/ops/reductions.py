"""Reductions, running totals, segment reductions and sorting."""

from __future__ import annotations

from typing import NamedTuple

from graphflow._src.core.build import apply, convert_to_tensor, either_name, make_op
from graphflow._src.core.naming import composite, hidden, named, reserve, was_at
from graphflow._src.core.scopes import graph_of, name_scope
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.ops import arrays, elementwise, indexing
from graphflow._src.ops.arguments import required_name
from graphflow_format.ir.dtypes import bool_, float64, int64


def _axes_ops(x: TensorLike) -> tuple[str, ...]:
    """The ops with which TensorFlow lists all of `x`'s axes, outside the reduction's scope."""
    known = isinstance(x, Operand) and x.shape.rank is not None
    return ("Const",) if known else ("Rank", "range")


def _reduce(
    op_type: str,
    input_tensor: TensorLike,
    axis: TensorLike | None,
    keepdims: bool | None,
    name: str | None,
    reduction_indices: TensorLike | None,
    keep_dims: bool | None,
) -> Tensor:
    axes = either_name("axis", axis, "reduction_indices", reduction_indices)
    keep = bool(either_name("keepdims", keepdims, "keep_dims", keep_dims))
    whole = axes is None
    if whole:
        with graph_of([input_tensor]).as_default():
            reserve(*_axes_ops(input_tensor))
    with name_scope(name, op_type, [input_tensor]) as scope:
        hint = bool_ if op_type in ("All", "Any") and not hasattr(input_tensor, "dtype") else None
        x = convert_to_tensor(input_tensor, name="input", dtype_hint=hint)
        if axes is None:
            rank = x.type.rank
            axes = arrays.range(arrays.rank(x)) if rank is None else list(range(rank))
        result = apply(op_type, x, axes, keep_dims=keep, name=scope)
    if whole and not keep:
        result.set_shape([])
    return result


def reduce_sum(
    input_tensor: TensorLike,
    axis: TensorLike | None = None,
    keepdims: bool | None = None,
    name: str | None = None,
    reduction_indices: TensorLike | None = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """The sum along `axis`, or of all elements. With `keepdims`, reduced axes stay with size 1."""
    return _reduce("Sum", input_tensor, axis, keepdims, name, reduction_indices, keep_dims)


def reduce_mean(
    input_tensor: TensorLike,
    axis: TensorLike | None = None,
    keepdims: bool | None = None,
    name: str | None = None,
    reduction_indices: TensorLike | None = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """The mean along `axis`, or of all elements. That of integers is an integer."""
    return _reduce("Mean", input_tensor, axis, keepdims, name, reduction_indices, keep_dims)


def reduce_prod(
    input_tensor: TensorLike,
    axis: TensorLike | None = None,
    keepdims: bool | None = None,
    name: str | None = None,
    reduction_indices: TensorLike | None = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """The product along `axis`, or of all elements."""
    return _reduce("Prod", input_tensor, axis, keepdims, name, reduction_indices, keep_dims)


def reduce_max(
    input_tensor: TensorLike,
    axis: TensorLike | None = None,
    keepdims: bool | None = None,
    name: str | None = None,
    reduction_indices: TensorLike | None = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """The largest element along `axis`, or of all."""
    return _reduce("Max", input_tensor, axis, keepdims, name, reduction_indices, keep_dims)


def reduce_min(
    input_tensor: TensorLike,
    axis: TensorLike | None = None,
    keepdims: bool | None = None,
    name: str | None = None,
    reduction_indices: TensorLike | None = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """The smallest element along `axis`, or of all."""
    return _reduce("Min", input_tensor, axis, keepdims, name, reduction_indices, keep_dims)


def reduce_all(
    input_tensor: TensorLike,
    axis: TensorLike | None = None,
    keepdims: bool | None = None,
    name: str | None = None,
    reduction_indices: TensorLike | None = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """Whether every bool along `axis`, or in the whole tensor, is true."""
    return _reduce("All", input_tensor, axis, keepdims, name, reduction_indices, keep_dims)


def reduce_any(
    input_tensor: TensorLike,
    axis: TensorLike | None = None,
    keepdims: bool | None = None,
    name: str | None = None,
    reduction_indices: TensorLike | None = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """Whether some bool along `axis`, or in the whole tensor, is true."""
    return _reduce("Any", input_tensor, axis, keepdims, name, reduction_indices, keep_dims)


def reduce_logsumexp(
    input_tensor: TensorLike,
    axis: TensorLike | None = None,
    keepdims: bool | None = None,
    name: str | None = None,
    reduction_indices: TensorLike | None = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """`log(sum(exp(x)))` along `axis`, computed so that it does not overflow."""
    axes = either_name("axis", axis, "reduction_indices", reduction_indices)
    keep = either_name("keepdims", keepdims, "keep_dims", keep_dims)
    with composite(name, "ReduceLogSumExp", [input_tensor]):
        x = convert_to_tensor(input_tensor, name="input")
        peak = reduce_max(x, axes, True)
        shift = arrays.stop_gradient(indexing.where_v2(elementwise.is_finite(peak), peak, 0))
        logs = elementwise.log(reduce_sum(elementwise.exp(x - shift), axes, keep))
        return named(logs + reduce_max(shift, axes, keep), "Add")


def root_of_squares(squares: Tensor) -> Tensor:
    """A square root whose gradient at zero is zero, and not infinite."""
    vanishes = elementwise.equal(squares, 0)
    return indexing.where_v2(vanishes, 0, elementwise.sqrt(indexing.where_v2(vanishes, 1, squares)))


def reduce_variance(
    input_tensor: TensorLike,
    axis: TensorLike | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    """The mean squared distance from the mean along `axis`, with no correction for bias."""
    with composite(name, "reduce_variance", [input_tensor]):
        x = convert_to_tensor(input_tensor, name="input")
        squares = elementwise.square(x - reduce_mean(x, axis, True))
        return named(reduce_mean(squares, axis, keepdims), "Mean_1")


def reduce_std(
    input_tensor: TensorLike,
    axis: TensorLike | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    """The square root of `reduce_variance`."""
    with composite(name, "reduce_std", [input_tensor]):
        return named(elementwise.sqrt(reduce_variance(input_tensor, axis, keepdims)), "Sqrt")


def reduce_euclidean_norm(
    input_tensor: TensorLike,
    axis: TensorLike | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    """The square root of the sum of squares along `axis`."""
    if axis is None:
        reserve(*_axes_ops(input_tensor))
    with composite(name, "EuclideanNorm", [input_tensor]):
        x = convert_to_tensor(input_tensor, name="input")
        squares = x * (apply("Conj", x) if x.dtype.is_complex else x)
        total = reduce_sum(squares, axis, keepdims)
        total = elementwise.cast(total, float64) if x.dtype.is_integer else total
        return named(elementwise.cast(root_of_squares(total), x.dtype))


def count_nonzero(
    input_tensor: TensorLike | None = None,
    axis: TensorLike | None = None,
    keepdims: bool | None = None,
    dtype: DTypeLike = int64,
    name: str | None = None,
    reduction_indices: TensorLike | None = None,
    keep_dims: bool | None = None,
    input: TensorLike | None = None,
) -> Tensor:
    """How many elements along `axis` are not 0, False or an empty string."""
    value = required_name("input", input, "input_tensor", input_tensor)
    with name_scope(name, "count_nonzero", [value]):
        x = convert_to_tensor(value, name="input")
        nonzero = elementwise.cast(elementwise.not_equal(x, arrays.zeros([], x.dtype)), int64)
        count = reduce_sum(nonzero, axis, keepdims, None, reduction_indices, keep_dims)
        return elementwise.cast(count, dtype)


def arg_max(
    input: TensorLike,
    dimension: TensorLike,
    output_type: DTypeLike = int64,
    name: str | None = None,
) -> Tensor:
    """The index of the first largest element along `dimension`."""
    return apply("ArgMax", input, dimension, output_type=output_type, name=name)


def arg_min(
    input: TensorLike,
    dimension: TensorLike,
    output_type: DTypeLike = int64,
    name: str | None = None,
) -> Tensor:
    """The index of the first smallest element along `dimension`."""
    return apply("ArgMin", input, dimension, output_type=output_type, name=name)


def argmax(
    input: TensorLike,
    axis: TensorLike | None = None,
    name: str | None = None,
    dimension: TensorLike | None = None,
    output_type: DTypeLike = int64,
) -> Tensor:
    """The index of the first largest element along `axis`, which is 0 by default."""
    along = either_name("axis", axis, "dimension", dimension)
    return arg_max(input, 0 if along is None else along, output_type, name)


def argmin(
    input: TensorLike,
    axis: TensorLike | None = None,
    name: str | None = None,
    dimension: TensorLike | None = None,
    output_type: DTypeLike = int64,
) -> Tensor:
    """The index of the first smallest element along `axis`, which is 0 by default."""
    along = either_name("axis", axis, "dimension", dimension)
    return arg_min(input, 0 if along is None else along, output_type, name)


def cumsum(
    x: TensorLike,
    axis: TensorLike = 0,
    exclusive: bool = False,
    reverse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The running sum along `axis`. With `exclusive`, each sum leaves out its own element."""
    return apply("Cumsum", x, axis, exclusive=exclusive, reverse=reverse, name=name)


def cumprod(
    x: TensorLike,
    axis: TensorLike = 0,
    exclusive: bool = False,
    reverse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The running product along `axis`. With `exclusive`, each leaves out its own element."""
    return apply("Cumprod", x, axis, exclusive=exclusive, reverse=reverse, name=name)


def unsorted_segment_sum(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Row `i` is the sum of the rows of `data` whose id is `i`. Negative ids are dropped."""
    return apply("UnsortedSegmentSum", data, segment_ids, num_segments, name=name)


def unsorted_segment_prod(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Row `i` is the product of the rows of `data` whose id is `i`, or 1 if there are none."""
    return apply("UnsortedSegmentProd", data, segment_ids, num_segments, name=name)


def unsorted_segment_max(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Row `i` is the maximum of the rows whose id is `i`, or else the dtype's lowest value."""
    return apply("UnsortedSegmentMax", data, segment_ids, num_segments, name=name)


def unsorted_segment_min(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Row `i` is the minimum of the rows whose id is `i`, or else the dtype's highest value."""
    return apply("UnsortedSegmentMin", data, segment_ids, num_segments, name=name)


class TopKV2(NamedTuple):
    values: Tensor
    indices: Tensor


def top_k(
    input: TensorLike, k: TensorLike = 1, sorted: bool = True, name: str | None = None
) -> TopKV2:
    """The `k` largest values along the last axis, and their indices.

    They always come in descending order, which `sorted=False` allows.
    """
    return TopKV2(*make_op("TopKV2", input, k, name=name).outputs)


def _sort(values: TensorLike, axis: int, direction: str, name: str, indices: bool) -> Tensor:
    if direction not in ("ASCENDING", "DESCENDING"):
        raise ValueError(f"direction must be ASCENDING or DESCENDING, not {direction!r}")
    with name_scope(name, None, [values]):
        x = convert_to_tensor(values, name="values")

        def ordered(tensor: Tensor) -> Tensor:
            """Its own inverse. Inverting the bits reverses integers without overflow."""
            if direction == "DESCENDING":
                return tensor
            return -tensor if x.dtype.is_floating else ~tensor

        keys = arrays.swap_with_last(ordered(x), axis)
        with hidden():
            count = arrays.dimension(keys, -1)
        best, positions = top_k(keys, count)
        if indices:
            return arrays.swap_with_last(positions, axis)
        moved = arrays.swap_with_last(best, axis)
        return ordered(best) if moved is best else was_at(ordered(moved), "transpose_1")


def sort(
    values: TensorLike, axis: int = -1, direction: str = "ASCENDING", name: str | None = None
) -> Tensor:
    """`values` in order along `axis`."""
    return _sort(values, axis, direction, name or "sort", indices=False)


def argsort(
    values: TensorLike,
    axis: int = -1,
    direction: str = "ASCENDING",
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """The indices that put `values` in order along `axis`.

    Equal values always keep their order, which `stable=False` allows.
    """
    return _sort(values, axis, direction, name or "argsort", indices=True)
