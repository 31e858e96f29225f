"""Slices by position, and their gradients."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphflow_format.ir import primitives as p
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import ANY, NUMBERS, bool_, int64
from graphflow_format.ir.shapes import Dim, Dims, Shape, TensorType
from graphflow_format.ir.terms import Sizes, Term
from graphflow_format.ops.schema import Kind, KnownType, Schema, same, static, variable

MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")
# An assignment to no more of a variable than this leaves the rest untouched.
_SCATTERED_SHARE = 1 / 8


class _Selection(NamedTuple):
    spans: list[range | None]  # for each input axis, the positions taken, or None if unknown
    shape: Dims

    @property
    def known_spans(self) -> list[range]:
        """All of them, in an expansion."""
        return [span for span in self.spans if span is not None]


class _Entry(NamedTuple):
    """One item between the brackets."""

    begin: Dim
    end: Dim
    stride: Dim
    from_start: bool
    to_end: bool
    ellipsis: bool
    new_axis: bool
    shrink: bool


_WHOLE = _Entry(0, 0, 1, True, True, False, False, False)


def _entries(rank: int, bounds: tuple[Dims, ...], masks: dict[str, int]) -> Iterator[_Entry]:
    """The items of a slice, with its ellipsis, stated or implied, written out."""
    if len({len(bound) for bound in bounds}) > 1:
        raise ValueError("begin, end and strides must have the same length")
    entries = [
        _Entry._make([*limits, *(bool(masks[name] >> i & 1) for name in MASKS)])
        for i, limits in enumerate(zip(*bounds, strict=True))
    ]
    ellipses = sum(entry.ellipsis for entry in entries)
    if ellipses > 1:
        raise ValueError("A slice may have only one ellipsis")
    used = sum(not (entry.ellipsis or entry.new_axis) for entry in entries)
    if used > rank:
        raise ValueError(f"A tensor of rank {rank} cannot take {used} indices")
    for entry in entries if ellipses else [*entries, _WHOLE._replace(ellipsis=True)]:
        yield from [_WHOLE] * (rank - used) if entry.ellipsis else [entry]


def _span(entry: _Entry, size: Dim) -> range | None:
    if entry.stride == 0:
        raise ValueError("A slice's stride cannot be 0")
    if size is None:
        return None
    if entry.shrink:
        if entry.begin is None:
            return None
        if not -size <= entry.begin < size:
            raise ValueError(f"Index {entry.begin} is out of bounds for a dimension of size {size}")
        return range(entry.begin % size, entry.begin % size + 1)
    start, stop = (0 if entry.from_start else entry.begin), (0 if entry.to_end else entry.end)
    if None in (start, stop, entry.stride):
        return None
    return range(size)[
        None if entry.from_start else start : None if entry.to_end else stop : entry.stride
    ]


def _select(shape: Dims, bounds: tuple[Dims, ...], masks: dict[str, int]) -> _Selection:
    spans: list[range | None] = []
    result: list[Dim] = []
    for entry in _entries(len(shape), bounds, masks):
        if entry.new_axis:
            result.append(1)
            continue
        span = _span(entry, shape[len(spans)])
        spans.append(span)
        if not entry.shrink:
            result.append(None if span is None else len(span))
    return _Selection(spans, tuple(result))


def _strided_slice(
    x: TensorType, begin: Shape, end: Shape, strides: Shape, **masks: int
) -> TensorType:
    if x.shape is None or begin is None or end is None or strides is None:
        return TensorType(x.dtype, None)
    spans, shape = _select(x.shape, (begin, end, strides), masks)
    value = None
    if x.value is not None and x.rank == 1 and spans[0] is not None and len(shape) <= 1:
        picked = tuple(x.value[i] for i in spans[0])
        value = picked if shape else picked[0]
    return TensorType(x.dtype, shapes.checked(shape), value)


def _forwards(spans: list[range]) -> tuple[tuple[range, ...], Sizes]:
    """The same positions in ascending order, and the axes on which they descended."""
    descending = tuple(axis for axis, span in enumerate(spans) if span.step < 0)
    return tuple(span[::-1] if span.step < 0 else span for span in spans), descending


def _expand_strided_slice(result: KnownType, x: Term, *bounds: Dims, **masks: int) -> Term:
    spans, descending = _forwards(_select(x.shape, bounds, masks).known_spans)
    return p.reverse(p.slice(x, spans=spans), axes=descending).reshape(*result.shape)


def _strided_slice_grad(
    shape: Shape, begin: Shape, end: Shape, strides: Shape, gradient: TensorType, **masks: int
) -> TensorType:
    whole = TensorType(gradient.dtype, shapes.checked(shape))
    shapes.merge(_strided_slice(whole, begin, end, strides, **masks).shape, gradient.shape)
    return whole


def _expand_strided_slice_grad(
    result: KnownType,
    shape: Sizes,
    begin: Sizes,
    end: Sizes,
    strides: Sizes,
    gradient: Term,
    **masks: int,
) -> Term:
    spans, descending = _forwards(_select(shape, (begin, end, strides), masks).known_spans)
    ascending = p.reverse(gradient.reshape(*map(len, spans)), axes=descending)
    return p.unslice(ascending, shape=shape, spans=spans)


_BOUNDS = {"stack": static(1), "stack_1": static(1), "stack_2": static(1)}
_MASK_KINDS = dict.fromkeys(MASKS, Kind.INT)

Schema(
    "StridedSlice",
    {"input": same(ANY)} | _BOUNDS,
    _strided_slice,
    _expand_strided_slice,
    _MASK_KINDS,
)
Schema(
    "StridedSliceGrad",
    {"shape": static(1)} | _BOUNDS | {"dy": same(NUMBERS)},
    _strided_slice_grad,
    _expand_strided_slice_grad,
    _MASK_KINDS,
)


def _slice_assign(
    ref: TensorType, begin: Shape, end: Shape, strides: Shape, value: TensorType, **masks: int
) -> TensorType:
    part = _strided_slice(ref, begin, end, strides, **masks).shape
    shapes.merge(shapes.broadcast(part, value.shape), part)
    return TensorType(ref.dtype, ref.shape)


def _set_spans(ref: Term, spans: list[range], value: Term) -> Term:
    """A scatter, whose rows are what follows the last axis that is not taken whole."""
    depth = max(axis + 1 for axis, span in enumerate(spans) if span != range(ref.shape[axis]))
    leading, row = ref.shape[:depth], ref.shape[depth:]
    positions = np.ravel_multi_index(np.ix_(*spans[:depth]), leading).ravel()
    table, rows = ref.reshape(math.prod(leading), *row), value.reshape(len(positions), *row)
    return p.scatter_set(table, ref.constant(positions, int64), rows).reshape(*ref.shape)


def _expand_slice_assign(
    result: KnownType,
    ref: Term,
    begin: Sizes,
    end: Sizes,
    strides: Sizes,
    value: Term,
    **masks: int,
) -> Term:
    selection = _select(ref.shape, (begin, end, strides), masks)
    part = tuple(size or 0 for size in selection.shape)
    if 0 < math.prod(part) <= ref.size * _SCATTERED_SHARE:
        return _set_spans(ref, selection.known_spans, value.broadcast(part))
    covered, placed = (
        _expand_strided_slice_grad(
            result, ref.shape, begin, end, strides, x.broadcast(part), **masks
        )
        for x in (ref.constant(True, bool_), value)
    )
    return p.select(covered, placed, ref)


Schema(
    "StridedSliceAssign",
    {"ref": variable(ANY)} | _BOUNDS | {"value": same(ANY)},
    _slice_assign,
    _expand_slice_assign,
    _MASK_KINDS,
)


def _slice_size(length: Dim, begin: Dim, size: Dim) -> Dim:
    start, count = begin or 0, size or 0
    if start < 0 or count < -1 or (length is not None and start + max(count, 0) > length):
        raise ValueError(f"Cannot take {size} elements from {begin} in a dimension of {length}")
    if size != -1:
        return size
    return None if length is None or begin is None else length - begin


def _slice(x: TensorType, begin: Shape, size: Shape) -> TensorType:
    known = next((part for part in (x.shape, begin, size) if part is not None), None)
    if known is None:
        return TensorType(x.dtype, None)
    lengths, starts, sizes = (shapes.with_rank(part, len(known)) for part in (x.shape, begin, size))
    shape = tuple(map(_slice_size, lengths, starts, sizes))
    tracked = x.value is not None and x.rank == 1 and None not in (*starts, *shape)
    return TensorType(x.dtype, shape, x.value[starts[0] :][: shape[0]] if tracked else None)


def _expand_slice(result: KnownType, x: Term, begin: Sizes, size: Sizes) -> Term:
    spans = (range(start, start + n) for start, n in zip(begin, result.shape, strict=True))
    return p.slice(x, spans=tuple(spans))


Schema("Slice", {"input": same(ANY), "begin": static(1), "size": static(1)}, _slice, _expand_slice)
