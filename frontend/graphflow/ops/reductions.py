"""Reductions, running totals, segment reductions and sorting."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from graphflow.framework.build import apply, convert_to_tensor, either_name, make_op
from graphflow.framework.scopes import name_scope
from graphflow.framework.tensor import Tensor, TensorLike
from graphflow.ops import arrays, control, elementwise, indexing
from graphflow_format.dtypes import int64

__all__ = [
    "arg_max", "arg_min", "argmax", "argmin", "argsort", "count_nonzero", "cumprod", "cumsum",
    "reduce_all", "reduce_any", "reduce_logsumexp", "reduce_max", "reduce_mean", "reduce_min",
    "reduce_prod", "reduce_sum", "segment_max", "segment_mean", "segment_min", "segment_prod",
    "segment_sum", "sort", "unsorted_segment_max", "unsorted_segment_mean", "unsorted_segment_min",
    "unsorted_segment_prod", "unsorted_segment_sqrt_n", "unsorted_segment_sum",
]  # fmt: skip

# (x, axes, keepdims, the result's name)
_Reducer = Callable[[Tensor, Any, bool, str], Tensor]


def _reduction(default_name: str, reducer: _Reducer | None = None) -> Callable[..., Tensor]:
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
        with name_scope(name, default_name, [input_tensor]) as scope:
            x = convert_to_tensor(input_tensor, name="input")
            whole = axes is None
            if whole:
                rank = x.type.rank
                axes = arrays.range(arrays.rank(x)) if rank is None else list(range(rank))
            if reducer is None:
                result = apply(default_name, x, axes, keep_dims=keep, name=scope)
            else:
                result = reducer(x, axes, keep, scope)
        if whole and not keep:
            result.set_shape([])
        return result

    return function


reduce_sum, reduce_mean, reduce_prod = map(_reduction, ["Sum", "Mean", "Prod"])
reduce_max, reduce_min, reduce_all, reduce_any = map(_reduction, ["Max", "Min", "All", "Any"])


def _logsumexp(x: Tensor, axes: Any, keep: bool, name: str) -> Tensor:
    peak = reduce_max(x, axes, True)
    shift = arrays.stop_gradient(indexing.where_v2(elementwise.is_finite(peak), peak, 0))
    logs = elementwise.log(reduce_sum(elementwise.exp(x - shift), axes, keep))
    return elementwise.add(logs, reduce_max(shift, axes, keep), name)


def root_of_squares(squares: Tensor) -> Tensor:
    """A square root whose gradient at zero is zero, and not infinite."""
    vanishes = elementwise.equal(squares, 0)
    return indexing.where_v2(vanishes, 0, elementwise.sqrt(indexing.where_v2(vanishes, 1, squares)))


def _variance(x: Tensor, axes: Any, keep: bool, name: str | None) -> Tensor:
    return reduce_mean(elementwise.square(x - reduce_mean(x, axes, True)), axes, keep, name)


reduce_logsumexp = _reduction("ReduceLogSumExp", _logsumexp)
reduce_variance = _reduction("reduce_variance", _variance)
reduce_std = _reduction(
    "reduce_std", lambda x, axes, keep, name: elementwise.sqrt(_variance(x, axes, keep, None), name)
)
reduce_euclidean_norm = _reduction(
    "EuclideanNorm",
    lambda x, axes, keep, name: arrays.identity(
        root_of_squares(reduce_sum(x * x, axes, keep)), name
    ),
)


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
        with name_scope(name, default_name, [data, segment_ids]) as scope:
            x = convert_to_tensor(data)
            divisor = scale(elementwise.maximum(_segment_sizes(x, segment_ids, num_segments), 1))
            total = unsorted_segment_sum(x, segment_ids, num_segments)
            divide = elementwise.realdiv if x.dtype.is_floating else elementwise.truncatediv
            return divide(total, divisor, scope)

    return function


unsorted_segment_mean = _normalized("UnsortedSegmentMean", lambda count: count)
unsorted_segment_sqrt_n = _normalized("UnsortedSegmentSqrtN", elementwise.sqrt)


def _sorted(how: str, unsorted: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def function(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
        with name_scope(name, f"Segment{how}", [data, segment_ids]) as scope:
            x, ids = convert_to_tensor(data), convert_to_tensor(segment_ids)
            ascending = arrays.concat([ids[:1] >= 0, ids[1:] >= ids[:-1]], 0)
            message = "Segment ids must be sorted and not negative"
            ids = control.with_dependencies([make_op("Require", ascending, message=message)], ids)
            count = elementwise.maximum(reduce_max(ids), -1) + 1
            if how not in ("Max", "Min"):
                return unsorted(x, ids, count, scope)
            occupied = _segment_sizes(x, ids, count) > 0
            return indexing.where_v2(occupied, unsorted(x, ids, count), 0, scope)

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


def _sort(values: TensorLike, axis: int, direction: str, name: str) -> list[Tensor]:
    if direction not in ("ASCENDING", "DESCENDING"):
        raise ValueError(f"direction must be ASCENDING or DESCENDING, not {direction!r}")
    with name_scope(name, None, [values]):
        x = convert_to_tensor(values, name="values")

        def ordered(tensor: Tensor) -> Tensor:
            """Its own inverse. Inverting the bits reverses integers without overflow."""
            if direction == "DESCENDING":
                return tensor
            return -tensor if x.dtype.is_floating else ~tensor

        keys = ordered(arrays.swap_with_last(x, axis))
        best, positions = top_k(keys, arrays.dimension(keys, -1))
        return [arrays.swap_with_last(result, axis) for result in (ordered(best), positions)]


def sort(
    values: TensorLike, axis: int = -1, direction: str = "ASCENDING", name: Any = None
) -> Tensor:
    return _sort(values, axis, direction, name or "sort")[0]


def argsort(
    values: TensorLike,
    axis: int = -1,
    direction: str = "ASCENDING",
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """The order is always stable, which `stable=False` allows."""
    return _sort(values, axis, direction, name or "argsort")[1]
