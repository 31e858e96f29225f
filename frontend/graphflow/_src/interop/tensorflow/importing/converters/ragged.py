"""Ragged tensors. A graph holds one as its values and, for each ragged axis, its splits.

Row `i` of an axis is the items from `splits[i]` up to `splits[i + 1]`.
"""

from __future__ import annotations

from collections.abc import Sequence

from graphflow._src.core.build import get_static_value, make_op
from graphflow._src.core.tensor import Tensor
from graphflow._src.interop.tensorflow.importing.converters.direct import known_rank, with_rank
from graphflow._src.interop.tensorflow.importing.table import Node, converts
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.indexing import gather, where_v2
from graphflow._src.ops.reductions import cumsum, reduce_max
from graphflow._src.ops.sequences import searchsorted
from graphflow_format.ir.dtypes import int64


def upto(count: Tensor | int) -> Tensor:
    return arrays.range(m.cast(count, int64))


def row_count(x: Tensor) -> Tensor:
    return arrays.shape(x, out_type=int64)[0]


def wide(vector: Tensor) -> Tensor:
    return m.cast(with_rank(vector, 1), int64)


def _splits_of(lengths: Tensor) -> Tensor:
    return arrays.pad(cumsum(lengths), [[1, 0]])


def splits_of_rows(rows: Tensor, count: Tensor) -> Tensor:
    """From the row of each item, in order, and the number of rows."""
    return searchsorted(rows, upto(count + 1), out_type=int64)


def located(splits: Tensor, items: Tensor) -> tuple[Tensor, Tensor]:
    """The row and the column of each of some items."""
    rows = searchsorted(splits[1:], items, "right", int64)
    return rows, items - gather(splits, rows)


def _longest(splits: Tensor) -> Tensor:
    return m.maximum(reduce_max(splits[1:] - splits[:-1]), 0)


def _all_splits(kinds: Sequence[str], partitions: Sequence[Tensor]) -> list[Tensor]:
    found: list[Tensor] = []
    for kind, x in zip(kinds, partitions, strict=True):
        if kind == "FIRST_DIM_SIZE":
            count = m.cast(arrays.reshape(x, []), int64)
        else:
            is_splits = {"ROW_SPLITS": True, "VALUE_ROWIDS": False}[kind]
            found.append(wide(x) if is_splits else splits_of_rows(wide(x), count))
            count = found[-1][-1]
    return found


def _size(shape: Tensor, axis: int, own: Tensor) -> Tensor | int:
    """What `shape` asks for along an axis, where -1 leaves it open."""
    if shape.type.rank == 0:
        return own
    stated = get_static_value(shape[axis])
    if stated is None:
        return where_v2(shape[axis] < 0, own, m.cast(shape[axis], int64))
    return own if stated < 0 else int(stated)


@converts("RaggedTensorToTensor")
def _to_dense(node: Node, shape: Tensor, values: Tensor, default: Tensor, *rest: Tensor) -> Tensor:
    """A place with no item points past the last one: at an empty row, or at the default."""
    levels = _all_splits(node.attr("row_partition_types"), rest)
    rows = row_count(levels[0]) - 1
    places = m.minimum(upto(_size(shape, 0, rows)), rows)
    for axis, splits in enumerate(levels, 1):
        start, stop = (gather(splits, x)[..., None] for x in (places, m.minimum(places + 1, rows)))
        places, rows = start + upto(_size(shape, axis, _longest(splits))), splits[-1]
        places = where_v2(places < stop, places, rows)
    filler = arrays.broadcast_to(default, arrays.shape(values)[1:])
    return gather(arrays.concat([values, filler[None]], 0), places)


def _as_sparse(values: Tensor, levels: Sequence[Tensor]) -> list[Tensor]:
    inner = arrays.unstack(arrays.shape(values, out_type=int64), known_rank(values))[1:]
    flat, columns = arrays.reshape(values, [-1]), []
    items = upto(row_count(flat))
    for size in reversed(inner):
        columns.append(items % size)
        items //= size
    for splits in reversed(levels):
        items, column = located(splits, items)
        columns.append(column)
    shape = [row_count(levels[0]) - 1, *map(_longest, levels), *inner]
    return [arrays.stack([items, *columns[::-1]], 1), flat, arrays.stack(shape)]


@converts("RaggedTensorToSparse")
def _to_sparse(node: Node, *inputs: Tensor) -> list[Tensor]:
    return _as_sparse(inputs[-1], [*map(wide, inputs[:-1])])


def _ranges(starts: Tensor, lengths: Tensor, steps: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The splits and the values of a row for each start."""
    splits = _splits_of(lengths)
    rows, columns = located(splits, upto(splits[-1]))
    ahead = columns if steps is None else m.cast(columns, steps.dtype) * gather(steps, rows)
    return splits, gather(starts, rows) + ahead


@converts("RaggedRange")
def _range(node: Node, *bounds: Tensor) -> list[Tensor]:
    shape = arrays.shape(arrays.reshape(bounds[0] + bounds[1] + bounds[2], [-1]))
    starts, limits, steps = (arrays.broadcast_to(x, shape) for x in bounds)
    steps = checked(steps, m.not_equal(steps, 0), "A range's delta cannot be 0")
    lengths = (
        -((starts - limits) // steps)
        if steps.dtype.is_integer
        else m.ceil((limits - starts) / steps)
    )
    splits, values = _ranges(starts, m.maximum(m.cast(lengths, int64), 0), steps)
    return [m.cast(splits, node.attr("Tsplits")), values]


@converts("RaggedGather")
def _gather(node: Node, *inputs: Tensor) -> list[Tensor]:
    *levels, values, indices = inputs
    rank = node.attr("OUTPUT_RAGGED_RANK") - len(levels) + 1
    sizes, items = arrays.shape(indices, out_type=int64), wide(arrays.reshape(indices, [-1]))
    found, rows = [], sizes[0] if rank else sizes
    for axis in range(1, rank):
        found.append(upto(rows + 1) * sizes[axis])
        rows *= sizes[axis]
    for splits in map(wide, levels):
        starts = gather(splits[:-1], items)
        new_splits, items = _ranges(starts, gather(splits[1:], items) - starts)
        found.append(new_splits)
    typed = [m.cast(x, levels[0].dtype) for x in found[0 if rank else 1 :]]
    return [*typed, gather(values, items)]


@converts("RaggedCross")
def _cross(node: Node, *inputs: Tensor) -> list[Tensor]:
    """All become sparse, since SparseCross would put the dense ones last."""
    order, rest = node.attr("input_order"), iter(inputs)
    values, splits, *sparse, dense = ([next(rest) for _ in range(order.count(x))] for x in "RRSSSD")

    def of_dense(x: Tensor) -> list[Tensor]:
        sizes = arrays.shape(x, out_type=int64)
        return _as_sparse(arrays.reshape(x, [-1]), [upto(sizes[0] + 1) * sizes[1]])

    kinds = {
        "R": (_as_sparse(with_rank(x, 1), [wide(y)]) for x, y in zip(values, splits, strict=True)),
        "S": (list(parts) for parts in zip(*sparse, strict=True)),
        "D": (of_dense(x) for x in dense),
    }
    parts = [x for part in zip(*(next(kinds[x]) for x in order), strict=True) for x in part]
    attrs = {x: node.attr(x) for x in ("hashed_output", "num_buckets", "hash_key")}
    indices, crossed, shape = make_op("SparseCross", parts, N=len(order), **attrs).outputs
    found = splits_of_rows(indices[:, 0], shape[0])
    return [crossed, m.cast(found, node.attr("out_row_splits_type"))]
