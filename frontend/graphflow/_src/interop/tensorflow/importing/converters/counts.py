"""How often each integer is in each row, as Keras's encoding layers count them."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from graphflow._src.core.build import constant
from graphflow._src.core.tensor import Tensor
from graphflow._src.interop.tensorflow.importing.converters.direct import known_rank, with_rank
from graphflow._src.interop.tensorflow.importing.converters.ragged import (
    located,
    row_count,
    upto,
    wide,
)
from graphflow._src.interop.tensorflow.importing.table import Converter, Node, formulas
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.indexing import boolean_mask, unique, where_v2
from graphflow._src.ops.reductions import reduce_max, sort, unsorted_segment_sum
from graphflow._src.ops.sequences import searchsorted
from graphflow_format.ir.dtypes import int64


class _Items(NamedTuple):
    values: Tensor
    rows: Tensor  # of the values, against which they broadcast
    row_counts: list[Tensor]  # none for a vector

    def bins(self) -> Tensor:
        bins = m.cast(self.values, int64)
        return checked(bins, bins >= 0, "The values to count must not be negative")

    def places(self, size: Tensor) -> Tensor:
        """Where each is counted, if rows of `size` lie end to end. One too large is at -1."""
        bins = self.bins()
        return arrays.reshape(where_v2(bins < size, self.rows * size + bins, -1), [-1])


def _of_vector(values: Tensor) -> _Items:
    return _Items(values, upto(1), [])


def _of_dense(values: Tensor) -> _Items:
    if known_rank(values) < 2:
        return _of_vector(values)
    return _Items(values, upto(row_count(values))[:, None], [row_count(values)])


def _of_sparse(indices: Tensor, values: Tensor, shape: Tensor) -> _Items:
    rank = with_rank(shape, 1).shape.num_elements() or with_rank(indices, 2).shape[1].value
    if rank is None:
        raise ValueError("the rank of its sparse input must be known")
    return _of_vector(values) if rank == 1 else _Items(values, indices[:, 0], [shape[0]])


def _of_ragged(splits: Tensor, values: Tensor) -> _Items:
    return _Items(
        values, located(wide(splits), upto(row_count(values)))[0], [row_count(splits) - 1]
    )


def _totals(node: Node, places: Tensor, count: Tensor, weights: Tensor) -> Tensor:
    """Empty weights stand for ones."""
    amounts = arrays.ones_like(places, weights.dtype)
    if node.attr("binary_output", False):
        return m.minimum(unsorted_segment_sum(amounts, places, count), 1)
    if weights.shape.num_elements() != 0:
        amounts = arrays.concat([arrays.reshape(weights, [-1]), amounts], 0)[: arrays.size(places)]
    return unsorted_segment_sum(amounts, places, count)


def _to_dense(items_of: Callable[..., _Items]) -> Converter:
    def convert(node: Node, *inputs: Tensor) -> Tensor:
        items, size = items_of(*inputs[:-2]), m.cast(arrays.reshape(inputs[-2], []), int64)
        count = items.row_counts[0] * size if items.row_counts else size
        totals = _totals(node, items.places(size), count, inputs[-1])
        return arrays.reshape(totals, [*items.row_counts, size])

    return convert


def _to_sparse(items_of: Callable[..., _Items]) -> Converter:
    def convert(node: Node, *inputs: Tensor) -> list[Tensor]:
        items, least, most = items_of(*inputs[:-1]), node.attr("minlength"), node.attr("maxlength")
        needed = m.maximum(reduce_max(items.bins()) + 1, max(least, 1))
        size = constant(most, int64) if most > 0 else needed
        places = items.places(size)
        used, _ = unique(sort(boolean_mask(places, places >= 0)))
        numbers = where_v2(places < 0, -1, searchsorted(used, places))
        totals = _totals(node, numbers, arrays.size(used), inputs[-1])
        indices = [used // size, used % size] if items.row_counts else [used]
        return [arrays.stack(indices, 1), totals, arrays.stack([*items.row_counts, size])]

    return convert


_LAYOUTS: dict[str, Callable[..., _Items]] = {
    "Dense": _of_dense,
    "Ragged": _of_ragged,
    "Sparse": _of_sparse,
}

formulas({"Bincount": _to_dense(_of_vector)})
formulas({f"{name}Bincount": _to_dense(x) for name, x in _LAYOUTS.items()})
formulas({f"{name}CountSparseOutput": _to_sparse(x) for name, x in _LAYOUTS.items()})
