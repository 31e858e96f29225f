"""The plain functions of tf.contrib.distributions."""

from __future__ import annotations

import math
from collections.abc import Sequence

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.clip import clip_by_value
from graphflow._src.ops.indexing import gather
from graphflow._src.ops.linalg import matrix_band_part
from graphflow._src.ops.reductions import sort
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import float64, int32

# How a place among the values, counted from the largest, is rounded.
_ROUNDINGS = {"lower": m.ceil, "higher": m.floor, "nearest": m.round}


def percentile(
    x: TensorLike,
    q: TensorLike,
    axis: int | Sequence[int] | None = None,
    interpolation: str | None = None,
    keep_dims: bool = False,
    validate_args: bool = False,
    name: str | None = None,
) -> Tensor:
    """The value that `q` percent of the others are below: the "nearest", "lower" or "higher"."""
    if (rounded := _ROUNDINGS.get(interpolation or "nearest")) is None:
        raise ValueError(f"interpolation must be one of {list(_ROUNDINGS)}, not {interpolation!r}")
    with name_scope(name, "percentile", [x, q]):
        x, share = convert_to_tensor(x), m.cast(q, float64) / 100
        share.shape.assert_has_rank(0)
        if validate_args:
            share = checked(share, (share >= 0) & (share <= 1), "q must be from 0 to 100")
        sizes = arrays.shape(x)
        if axis is None:
            rows, kept_sizes = arrays.reshape(x, [-1]), arrays.ones_like(sizes)
        else:
            rank, given = len(x.shape), axis if isinstance(axis, Sequence) else [axis]
            reduced = [shapes.axis_index(at, rank) for at in given]
            kept = {at: arrays.dimension(x, at) for at in range(rank) if at not in reduced}
            rows = arrays.reshape(arrays.transpose(x, [*kept, *reduced]), [*kept.values(), -1])
            kept_sizes = arrays.stack([kept.get(at, 1) for at in range(rank)])
        last = arrays.shape(rows)[-1] - 1
        place = m.cast(rounded(m.cast(last, float64) * (1 - share)), int32)
        found = gather(sort(rows, -1, "DESCENDING"), clip_by_value(place, 0, last), axis=-1)
        return arrays.reshape(found, kept_sizes) if keep_dims else found


def softplus_inverse(x: TensorLike, name: str | None = None) -> Tensor:
    """`log(exp(x) - 1)`, without overflow."""
    with name_scope(name, "softplus_inverse", [x]):
        x = convert_to_tensor(x)
        return x + m.log(-m.expm1(-x))


def fill_triangular(x: TensorLike, upper: bool = False, name: str | None = None) -> Tensor:
    """A triangular matrix from the `n * (n + 1) / 2` elements of each vector, laid in a spiral."""
    with name_scope(name, "fill_triangular", [x]):
        x = convert_to_tensor(x)
        count = x.shape.with_rank_at_least(1)[-1].value
        n = math.isqrt(2 * (count or 0))
        if count != n * (n + 1) // 2:
            raise ValueError(f"The last size of {x!r} must be a known n * (n + 1) / 2")
        tail = x[..., n:]
        both = [x, arrays.reverse(tail, [-1])] if upper else [tail, arrays.reverse(x, [-1])]
        square = arrays.reshape(
            arrays.concat(both, -1), arrays.concat([arrays.shape(x)[:-1], [n, n]], 0)
        )
        square.set_shape(x.shape[:-1].concatenate([n, n]))
        return matrix_band_part(square, 0, -1) if upper else matrix_band_part(square, -1, 0)
