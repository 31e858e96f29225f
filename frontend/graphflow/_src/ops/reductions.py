"""Reductions, running totals, segment reductions and sorting."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from graphflow._src.core.build import apply, convert_to_tensor, either_name, make_op
from graphflow._src.core.composites import decomposition
from graphflow._src.core.naming import composite, hidden, named, reserve
from graphflow._src.core.scopes import graph_of, name_scope
from graphflow._src.core.tensor import Operand, Tensor, TensorLike
from graphflow._src.ops import arrays, control, elementwise, indexing
from graphflow_format.ir.dtypes import int64


def _axes_ops(x: TensorLike) -> tuple[str, ...]:
    """The ops with which TensorFlow lists all of `x`'s axes, outside the reduction's scope."""
    known = isinstance(x, Operand) and x.shape.rank is not None
    return ("Const",) if known else ("Rank", "range")


def _reduction(op_type: str) -> Callable[..., Tensor]:
    def function(
        input_tensor: TensorLike,
        axis: Any = None,
        keepdims: bool | None = None,
        name: str | None = None,
        reduction_indices: Any = None,
        keep_dims: bool | None = None,
    ) -> Tensor:
        axes = either_name("axis", axis, "reduction_indices", reduction_indices)
        keep = bool(either_name("keepdims", keepdims, "keep_dims", keep_dims))
        whole = axes is None
        if whole:
            with graph_of([input_tensor]).as_default():
                reserve(*_axes_ops(input_tensor))
        with name_scope(name, op_type, [input_tensor]) as scope:
            x = convert_to_tensor(input_tensor, name="input")
            if whole:
                rank = x.type.rank
                axes = arrays.range(arrays.rank(x)) if rank is None else list(range(rank))
            result = apply(op_type, x, axes, keep_dims=keep, name=scope)
        if whole and not keep:
            result.set_shape([])
        return result

    return function


reduce_sum, reduce_mean, reduce_prod = map(_reduction, ["Sum", "Mean", "Prod"])
reduce_max, reduce_min, reduce_all, reduce_any = map(_reduction, ["Max", "Min", "All", "Any"])


def reduce_logsumexp(
    input_tensor: TensorLike,
    axis: Any = None,
    keepdims: bool | None = None,
    name: str | None = None,
    reduction_indices: Any = None,
    keep_dims: bool | None = None,
) -> Tensor:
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
    input_tensor: TensorLike, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    with composite(name, "reduce_variance", [input_tensor]):
        x = convert_to_tensor(input_tensor, name="input")
        squares = elementwise.square(x - reduce_mean(x, axis, True))
        return named(reduce_mean(squares, axis, keepdims), "Mean_1")


def reduce_std(
    input_tensor: TensorLike, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    with composite(name, "reduce_std", [input_tensor]):
        return named(elementwise.sqrt(reduce_variance(input_tensor, axis, keepdims)), "Sqrt")


def reduce_euclidean_norm(
    input_tensor: TensorLike, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    if axis is None:
        reserve(*_axes_ops(input_tensor))
    with composite(name, "EuclideanNorm", [input_tensor]):
        x = convert_to_tensor(input_tensor, name="input")
        return named(root_of_squares(reduce_sum(x * x, axis, keepdims)))


def count_nonzero(
    input_tensor: TensorLike = None,
    axis: Any = None,
    keepdims: bool | None = None,
    dtype: Any = int64,
    name: str | None = None,
    reduction_indices: Any = None,
    keep_dims: bool | None = None,
    input: TensorLike = None,
) -> Any:
    value = either_name("input", input, "input_tensor", input_tensor)
    with name_scope(name, "count_nonzero", [value]):
        x = convert_to_tensor(value, name="input")
        nonzero = elementwise.cast(elementwise.not_equal(x, arrays.zeros([], x.dtype)), int64)
        count = reduce_sum(nonzero, axis, keepdims, None, reduction_indices, keep_dims)
        return elementwise.cast(count, dtype)


def _position(op_type: str) -> tuple[Callable[..., Tensor], Callable[..., Tensor]]:
    def older(
        input: TensorLike, dimension: Any, output_type: Any = int64, name: Any = None
    ) -> Tensor:
        return apply(op_type, input, dimension, output_type=output_type, name=name)

    def newer(
        input: TensorLike,
        axis: Any = None,
        name: str | None = None,
        dimension: Any = None,
        output_type: Any = int64,
    ) -> Tensor:
        along = either_name("axis", axis, "dimension", dimension)
        return older(input, 0 if along is None else along, output_type, name)

    return older, newer


(arg_max, argmax), (arg_min, argmin) = _position("ArgMax"), _position("ArgMin")


def _running(op_type: str) -> Callable[..., Tensor]:
    def function(
        x: TensorLike,
        axis: Any = 0,
        exclusive: bool = False,
        reverse: bool = False,
        name: Any = None,
    ) -> Tensor:
        return apply(op_type, x, axis, exclusive=exclusive, reverse=reverse, name=name)

    return function


cumsum, cumprod = _running("Cumsum"), _running("Cumprod")


def _unsorted(how: str) -> Callable[..., Tensor]:
    def function(data: TensorLike, segment_ids: Any, num_segments: Any, name: Any = None) -> Tensor:
        return apply(f"UnsortedSegment{how}", data, segment_ids, num_segments, name=name)

    return function


unsorted_segment_sum, unsorted_segment_prod = _unsorted("Sum"), _unsorted("Prod")
unsorted_segment_max, unsorted_segment_min = _unsorted("Max"), _unsorted("Min")


def _segment_sizes(data: Tensor, segment_ids: Any, num_segments: Any) -> Tensor:
    return unsorted_segment_sum(arrays.ones_like(data), segment_ids, num_segments)


def _normalized(default_name: str, scale: Callable[[Tensor], Tensor]) -> Callable[..., Tensor]:
    def function(data: TensorLike, segment_ids: Any, num_segments: Any, name: Any = None) -> Tensor:
        with composite(name, default_name, [data, segment_ids]):
            x = convert_to_tensor(data)
            divisor = scale(elementwise.maximum(_segment_sizes(x, segment_ids, num_segments), 1))
            total = unsorted_segment_sum(x, segment_ids, num_segments)
            divide = elementwise.realdiv if x.dtype.is_floating else elementwise.truncatediv
            return named(divide(total, divisor), "truediv")

    return function


unsorted_segment_mean = _normalized("UnsortedSegmentMean", lambda count: count)
unsorted_segment_sqrt_n = _normalized("UnsortedSegmentSqrtN", elementwise.sqrt)


def _sorted(how: str, unsorted: Callable[..., Tensor]) -> Callable[..., Tensor]:
    @decomposition(f"Segment{how}")
    def _segments(x: Tensor, ids: Tensor) -> Tensor:
        ascending = arrays.concat([ids[:1] >= 0, ids[1:] >= ids[:-1]], 0)
        message = "Segment ids must be sorted and not negative"
        ids = control.with_dependencies([make_op("Require", ascending, message=message)], ids)
        count = elementwise.maximum(reduce_max(ids), -1) + 1
        if how not in ("Max", "Min"):
            return unsorted(x, ids, count)
        return indexing.where_v2(_segment_sizes(x, ids, count) > 0, unsorted(x, ids, count), 0)

    def function(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
        return apply(f"Segment{how}", data, segment_ids, name=name)

    return function


segment_sum, segment_prod = _sorted("Sum", unsorted_segment_sum), _sorted("Prod", _unsorted("Prod"))
segment_max, segment_min = _sorted("Max", unsorted_segment_max), _sorted("Min", _unsorted("Min"))
segment_mean = _sorted("Mean", unsorted_segment_mean)


class TopKV2(NamedTuple):
    values: Tensor
    indices: Tensor


def top_k(input: TensorLike, k: Any = 1, sorted: bool = True, name: str | None = None) -> TopKV2:
    """The result is always sorted, which `sorted=False` allows."""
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
        return ordered(arrays.swap_with_last(best, axis))


def sort(
    values: TensorLike, axis: int = -1, direction: str = "ASCENDING", name: Any = None
) -> Tensor:
    return _sort(values, axis, direction, name or "sort", indices=False)


def argsort(
    values: TensorLike,
    axis: int = -1,
    direction: str = "ASCENDING",
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """The order is always stable, which `stable=False` allows."""
    return _sort(values, axis, direction, name or "argsort", indices=True)
