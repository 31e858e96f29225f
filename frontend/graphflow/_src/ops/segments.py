"""Means of segments, and reductions over segments whose ids are sorted."""

from __future__ import annotations

import functools
from collections.abc import Callable

from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.composites import decomposition
from graphflow._src.core.naming import composite, named
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops import reductions as r
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.indexing import gather, where_v2
from graphflow_format.ir.dtypes import int32

# A reduction of (values, segment ids, number of segments).
Combiner = Callable[[Tensor, Tensor, TensorLike], Tensor]

_UNSORTED_IDS = "Segment ids must be sorted and not negative"


def _sizes(data: Tensor, segment_ids: TensorLike, num_segments: TensorLike) -> Tensor:
    ones = arrays.ones_like(data, data.dtype.real_dtype)
    return r.unsorted_segment_sum(ones, segment_ids, num_segments)


def _sum_over_size(data: TensorLike, ids: TensorLike, count: TensorLike, root: bool) -> Tensor:
    """The sum of each segment, divided by its size or by the square root of that."""
    x = convert_to_tensor(data)
    sizes = m.maximum(_sizes(x, ids, count), 1)
    divisor = m.cast(m.sqrt(sizes) if root else sizes, x.dtype)
    divide = m.truncatediv if x.dtype.is_integer else m.realdiv
    return named(divide(r.unsorted_segment_sum(x, ids, count), divisor), "truediv")


def unsorted_segment_mean(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Row `i` is the mean of the rows of `data` whose id is `i`, or 0 if there are none."""
    with composite(name, "UnsortedSegmentMean", [data, segment_ids]):
        return _sum_over_size(data, segment_ids, num_segments, root=False)


def unsorted_segment_sqrt_n(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Row `i` is the sum of the rows whose id is `i`, over the square root of their number."""
    with composite(name, "UnsortedSegmentSqrtN", [data, segment_ids]):
        return _sum_over_size(data, segment_ids, num_segments, root=True)


def _sorted_segments(combine: Combiner, x: Tensor, ids: Tensor) -> Tensor:
    """`combine`, after a check of the ids. The maximum or minimum of an empty segment is 0."""
    ascending = arrays.concat([ids[:1] >= 0, ids[1:] >= ids[:-1]], 0)
    ids = checked(ids, ascending, _UNSORTED_IDS)
    count = m.maximum(r.reduce_max(ids), -1) + 1
    if combine in (r.unsorted_segment_max, r.unsorted_segment_min):
        return where_v2(_sizes(x, ids, count) > 0, combine(x, ids, count), 0)
    return combine(x, ids, count)


decomposition("SegmentSum")(functools.partial(_sorted_segments, r.unsorted_segment_sum))
decomposition("SegmentProd")(functools.partial(_sorted_segments, r.unsorted_segment_prod))
decomposition("SegmentMax")(functools.partial(_sorted_segments, r.unsorted_segment_max))
decomposition("SegmentMin")(functools.partial(_sorted_segments, r.unsorted_segment_min))
decomposition("SegmentMean")(functools.partial(_sorted_segments, unsorted_segment_mean))


def segment_sum(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """Row `i` is the sum of the rows of `data` whose id is `i`. The ids must be sorted."""
    return apply("SegmentSum", data, segment_ids, name=name)


def segment_prod(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """Row `i` is the product of the rows of `data` whose id is `i`. The ids must be sorted."""
    return apply("SegmentProd", data, segment_ids, name=name)


def segment_max(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """Row `i` is the maximum of the rows whose id is `i`, or else 0. The ids must be sorted."""
    return apply("SegmentMax", data, segment_ids, name=name)


def segment_min(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """Row `i` is the minimum of the rows whose id is `i`, or else 0. The ids must be sorted."""
    return apply("SegmentMin", data, segment_ids, name=name)


def segment_mean(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """Row `i` is the mean of the rows whose id is `i`, or else 0. The ids must be sorted."""
    return apply("SegmentMean", data, segment_ids, name=name)


def _of_chosen_rows(
    default_name: str,
    combine: Combiner,
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    name: str | None,
    num_segments: TensorLike | None,
) -> Tensor:
    with composite(name, default_name, [data, indices, segment_ids]):
        ids = convert_to_tensor(segment_ids, dtype_hint=int32)
        rising = ids >= arrays.pad(ids, [[1, 0]])[:-1]
        ids = checked(ids, rising, _UNSORTED_IDS)
        count = m.maximum(r.reduce_max(ids), -1) + 1 if num_segments is None else num_segments
        # The reshape makes the gradient dense, as TensorFlow's is.
        rows = gather(arrays.reshape(data, arrays.shape(data)), indices)
        return named(combine(rows, ids, count))


def sparse_segment_sum(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    name: str | None = None,
    num_segments: TensorLike | None = None,
) -> Tensor:
    """`segment_sum` of the rows of `data` at `indices`."""
    return _of_chosen_rows(
        "SparseSegmentSum", r.unsorted_segment_sum, data, indices, segment_ids, name, num_segments
    )


def sparse_segment_mean(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    name: str | None = None,
    num_segments: TensorLike | None = None,
) -> Tensor:
    """`segment_mean` of the rows of `data` at `indices`."""
    return _of_chosen_rows(
        "SparseSegmentMean", unsorted_segment_mean, data, indices, segment_ids, name, num_segments
    )


def sparse_segment_sqrt_n(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    name: str | None = None,
    num_segments: TensorLike | None = None,
) -> Tensor:
    """`sparse_segment_sum`, with each sum divided by the square root of its number of rows."""
    return _of_chosen_rows(
        "SparseSegmentSqrtN",
        unsorted_segment_sqrt_n,
        data,
        indices,
        segment_ids,
        name,
        num_segments,
    )
