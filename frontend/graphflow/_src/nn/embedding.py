"""Looking up rows of a table."""

from __future__ import annotations

from collections.abc import Callable

from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.naming import composite, named
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops.clip import clip_by_norm
from graphflow._src.ops.elementwise import cast, div_no_nan, maximum, sqrt
from graphflow._src.ops.indexing import boolean_mask, gather, where_v2
from graphflow._src.ops.reductions import (
    cumprod,
    reduce_max,
    reduce_prod,
    reduce_sum,
    unsorted_segment_sum,
)
from graphflow._src.ops.typing import Extent
from graphflow_format.ir.dtypes import HALVES, float32


def _interleaved(shards: list[Tensor], ids: Tensor) -> Tensor:
    """Where each id is in the shards laid end to end, if they were dealt out in turn."""
    starts: list[Extent] = [0]
    for shard in shards[:-1]:
        starts.append(starts[-1] + arrays.dimension(shard, 0))
    return gather(cast(starts, ids.dtype), ids % len(shards)) + ids // len(shards)


def embedding_lookup(
    params: TensorLike,
    ids: TensorLike,
    partition_strategy: str = "mod",
    name: str | None = None,
    validate_indices: bool = True,
    max_norm: TensorLike | None = None,
) -> Tensor:
    """The rows at `ids` of a table, or of a list of its shards. Indices are always checked."""
    if partition_strategy not in ("mod", "div"):
        raise ValueError(f"partition_strategy must be 'mod' or 'div', not {partition_strategy!r}")
    # A partitioned variable has `shards`.
    given = (
        list(params) if isinstance(params, (list, tuple)) else getattr(params, "shards", [params])
    )
    with composite(name, "embedding_lookup", [*given, ids]) as scope:
        shards, rows = [convert_to_tensor(x) for x in given], convert_to_tensor(ids, name="ids")
        if len(shards) > 1 and partition_strategy == "mod":
            rows = _interleaved(shards, rows)
        whole = len(shards) == 1
        table = shards[0] if whole else arrays.concat(shards, 0)
        found = gather(table, rows, name=scope if whole else None)
        if max_norm is not None:
            found = clip_by_norm(
                found, max_norm, arrays.range(arrays.rank(rows), arrays.rank(found))
            )
        return named(found, "Identity" if whole else "Reshape_1")


# What a bag's weighted sum is divided by, given its weights and the way to add them up.
_DIVISORS: dict[str, Callable[[Tensor, Callable[[Tensor], Tensor]], Tensor] | None] = {
    "sum": None,
    "mean": lambda weights, total: total(weights),
    "sqrtn": lambda weights, total: sqrt(total(weights * weights)),
}


def _rows(
    params: TensorLike, ids: TensorLike, partition_strategy: str, max_norm: TensorLike | None
) -> Tensor:
    """Rows that are to be added up. Sums of 16 bits are taken, and given, in float32."""
    rows = embedding_lookup(params, ids, partition_strategy, max_norm=max_norm)
    return cast(rows, float32) if rows.dtype in HALVES else rows


def combined(
    weighted: Tensor, weights: Tensor, total: Callable[[Tensor], Tensor], combiner: str | None
) -> Tensor:
    """Reduce the weighted rows of each bag, which `total` adds up. An empty bag gives zeros."""
    if (combiner or "mean") not in _DIVISORS:
        raise ValueError(f"combiner must be one of {', '.join(_DIVISORS)}, not {combiner!r}")
    summed, divisor = total(weighted), _DIVISORS[combiner or "mean"]
    return summed if divisor is None else div_no_nan(summed, divisor(weights, total))


def _combined(
    rows: Tensor, weights: Tensor | None, bags: Tensor, count: TensorLike, combiner: str | None
) -> Tensor:
    each = arrays.ones_like(bags, rows.dtype) if weights is None else cast(weights, rows.dtype)
    each = arrays.reshape(each, [-1] + [1] * (len(rows.shape) - 1))
    weighted = rows if weights is None else rows * each
    return combined(weighted, each, lambda x: unsorted_segment_sum(x, bags, count), combiner)


def embedding_lookup_sparse(
    params: TensorLike,
    sp_ids: SparseTensor,
    sp_weights: SparseTensor | None,
    partition_strategy: str = "mod",
    name: str | None = None,
    combiner: str | None = None,
    max_norm: TensorLike | None = None,
) -> Tensor:
    """The weighted sum or mean of the table's rows, for each row of `sp_ids`.

    The result ends with the last row that has an id.
    """
    with composite(name, "embedding_lookup_sparse", [params, sp_ids]) as scope:
        rows = _rows(params, sp_ids.values, partition_strategy, max_norm)
        bags = convert_to_tensor(sp_ids.indices)[:, 0]
        weights = None if sp_weights is None else sp_weights.values
        count = maximum(reduce_max(bags), -1) + 1
        return apply("Identity", _combined(rows, weights, bags, count, combiner), name=scope)


def safe_embedding_lookup_sparse(
    embedding_weights: TensorLike,
    sparse_ids: SparseTensor,
    sparse_weights: SparseTensor | None = None,
    combiner: str = "mean",
    default_id: int | None = None,
    name: str | None = None,
    partition_strategy: str = "div",
    max_norm: TensorLike | None = None,
) -> Tensor:
    """`embedding_lookup_sparse` over the last axis of ids of any rank.

    Negative ids are dropped, and a row without ids gets the table's row `default_id`, or else
    zeros.
    """

    def rows(ids: TensorLike) -> Tensor:
        return _rows(embedding_weights, ids, partition_strategy, max_norm)

    with composite(name, "embedding_lookup", [embedding_weights, sparse_ids]):
        outer = sparse_ids.dense_shape[:-1]
        for entries in [sparse_ids] if sparse_weights is None else [sparse_ids, sparse_weights]:
            entries.values.set_shape([None])  # which a placeholder may not know
        valid, weights = sparse_ids.values >= 0, None
        if sparse_weights is not None:
            valid = valid if combiner == "sum" else valid & (sparse_weights.values > 0)
            weights = boolean_mask(sparse_weights.values, valid)
        steps = cumprod(outer, exclusive=True, reverse=True)
        bags = boolean_mask(reduce_sum(sparse_ids.indices[:, :-1] * steps, 1), valid)
        count = reduce_prod(outer)
        found = _combined(
            rows(boolean_mask(sparse_ids.values, valid)), weights, bags, count, combiner
        )
        if default_id is not None:
            filled = unsorted_segment_sum(arrays.ones_like(bags), bags, count) > 0
            found = where_v2(filled[:, None], found, rows([default_id]))
        width = arrays.shape(found, out_type=outer.dtype)[1:]
        result = named(arrays.reshape(found, arrays.concat([outer, width], 0)), "Reshape_2")
        result.set_shape(sparse_ids.get_shape()[:-1].concatenate(found.shape[1:]))
        return result
