"""Ops that reshape, reorder, join, repeat and pad tensors."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np

from graphflow_format.ir import primitives as p
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import ANY, INDICES, Array, int64
from graphflow_format.ir.shapes import Dim, Dims, Shape, TensorType
from graphflow_format.ir.terms import Sizes, Term
from graphflow_format.ops.schema import Kind, KnownType, Schema, blank, many, same, static
from graphflow_format.ops.sources import require_any, zero


def _reshaped(x: TensorType, shape: Shape) -> TensorType:
    """`x` under another shape. A size keeps its value between scalar and one-element vector."""
    value = None
    if x.dtype in INDICES and x.value is not None and x.rank in (0, 1):
        flat = x.value if x.rank else (x.value,)
        value = flat[0] if shape == () else flat if shape == (len(flat),) else None
    return TensorType(x.dtype, shapes.checked(shape), value)


def _to_result_shape(result: KnownType, x: Term, *others: object, **attrs: object) -> Term:
    return x.reshape(*result.shape)


def _reshape(x: TensorType, sizes: Shape | int) -> TensorType:
    shape = (sizes,) if isinstance(sizes, int) else sizes
    if shape is None:
        return TensorType(x.dtype, None)
    if shape.count(-1) > 1:
        raise ValueError(f"Only one size may be -1, but the shape is {shapes.describe(shape)}")
    given = shapes.checked(tuple(size for size in shape if size != -1))
    have, want, rest = shapes.size(x.shape), shapes.size(given), None
    if have is not None and want is not None:
        if -1 in shape and have == want == 0:
            # TensorFlow settles 0 / 0 by leaving the empty axes out on both sides.
            have, want = (shapes.size(tuple(filter(None, s or ()))) or 1 for s in (x.shape, given))
        rest = have // want if want and -1 in shape else 1
        if rest * want != have:
            raise ValueError(
                f"Cannot reshape a tensor with {have} elements to shape {shapes.describe(shape)}"
            )
    return _reshaped(x, tuple(rest if size == -1 else size for size in shape))


def _expand_dims(x: TensorType, axis: Dim | Dims) -> TensorType:
    if isinstance(axis, tuple):
        (axis,) = axis
    if x.shape is None or axis is None:
        return TensorType(x.dtype, None)
    at = shapes.axis_index(axis, len(x.shape) + 1)
    return _reshaped(x, (*x.shape[:at], 1, *x.shape[at:]))


def _squeeze(x: TensorType, squeeze_dims: Sizes) -> TensorType:
    if x.shape is None or (not squeeze_dims and None in x.shape):
        return TensorType(x.dtype, None)
    axes = {shapes.axis_index(axis, len(x.shape)) for axis in squeeze_dims}
    for axis in axes:
        if x.shape[axis] not in (1, None):
            raise ValueError(f"Cannot squeeze dimension {axis}, whose size is {x.shape[axis]}")
    axes = axes or {axis for axis, size in enumerate(x.shape) if size == 1}
    return _reshaped(x, tuple(size for axis, size in enumerate(x.shape) if axis not in axes))


Schema("Reshape", {"tensor": same(ANY), "shape": static(0, 1)}, _reshape, _to_result_shape)
Schema("ExpandDims", {"input": same(ANY), "dim": static(0, 1)}, _expand_dims, _to_result_shape)
Schema("Squeeze", {"input": same(ANY)}, _squeeze, _to_result_shape, {"squeeze_dims": Kind.INTS})


def _transpose(x: TensorType, order: Shape) -> TensorType:
    if order is None:
        return TensorType(x.dtype, shapes.unknown(x.rank))
    shape = shapes.with_rank(x.shape, len(order))
    shapes.axis_set([axis for axis in order if axis is not None], len(order))
    return TensorType(x.dtype, tuple(None if axis is None else shape[axis] for axis in order))


def _inverse_permutation(order: Sizes) -> Array:
    shapes.axis_set(order, len(order))
    return np.argsort(np.array(order, np.int64) % max(len(order), 1))


def _untranspose(x: TensorType, order: Shape) -> TensorType:
    if not shapes.is_known(order):
        return TensorType(x.dtype, shapes.unknown(x.rank))
    return _transpose(x, tuple(_inverse_permutation(order).tolist()))


def _reverse(x: TensorType, axis: Shape) -> TensorType:
    if x.rank is not None and shapes.is_known(axis):
        shapes.axis_set(axis, x.rank)
    return TensorType(x.dtype, x.shape)


def _broadcast_to(x: TensorType, shape: Shape) -> TensorType:
    shapes.checked(shape)
    if not shapes.compatible(shapes.broadcast(x.shape, shape), shape):
        raise ValueError(f"Cannot broadcast {x} to {shapes.describe(shape)}")
    return TensorType(x.dtype, shape)


def _tile(x: TensorType, multiples: Shape) -> TensorType:
    if shapes.checked(multiples) is None:
        return TensorType(x.dtype, shapes.unknown(x.rank))
    counts = multiples or ()
    pairs = zip(shapes.with_rank(x.shape, len(counts)), counts, strict=True)
    return TensorType(x.dtype, tuple(map(shapes.size, pairs)))


def _expand_tile(result: KnownType, x: Term, multiples: Sizes) -> Term:
    """One broadcast, with an axis for each count or size that is not 1."""
    if 0 in result.shape:
        return x.constant(np.zeros(result.shape))
    pairs = zip(multiples, x.shape, strict=True)
    axes = [axis for count, size in pairs for axis in ((1, count), (size, size)) if axis[1] != 1]
    spread = x.reshape(*(old for old, _ in axes)).broadcast(tuple(new for _, new in axes))
    return spread.reshape(*result.shape)


Schema(
    "Transpose",
    {"x": same(ANY), "perm": static(1)},
    _transpose,
    lambda _, x, order: x.transpose(*(axis % x.rank for axis in order)),
)
Schema(
    "Untranspose",
    {"x": same(ANY), "perm": static(1)},
    _untranspose,
    lambda _, x, order: x.transpose(*_inverse_permutation(order).tolist()),
)
Schema(
    "ReverseV2",
    {"tensor": same(ANY), "axis": static(1)},
    _reverse,
    lambda _, x, axis: p.reverse(x, axes=shapes.axis_set(axis, x.rank)),
)
Schema(
    "BroadcastTo",
    {"input": same(ANY), "shape": static(1)},
    _broadcast_to,
    lambda _, x, shape: x.broadcast(shape),
)
Schema("Tile", {"input": same(ANY), "multiples": static(1)}, _tile, _expand_tile)


def _concat(parts: list[TensorType], axis: int | None) -> TensorType:
    dtype = require_any(parts).dtype
    rank = next((x.rank for x in parts if x.rank is not None), None)
    if rank is None:
        return TensorType(dtype, None)
    if rank == 0:
        raise ValueError("Scalars cannot be concatenated. Use tf.stack.")
    ranked = [shapes.with_rank(x.shape, rank) for x in parts]
    if axis is None:
        return TensorType(dtype, shapes.unknown(rank))
    axis = shapes.axis_index(axis, rank)
    others: list[Shape] = [shapes.replace(shape, axis, None) for shape in ranked]
    length = shapes.total(shape[axis] for shape in ranked)
    common = reduce(shapes.merge, others)
    shape = shapes.replace(common or (), axis, length)
    if dtype not in INDICES or blank(shape) is None:
        return TensorType(dtype, shape)
    return TensorType(dtype, shape, shapes.join(*(x.value or blank(x.shape) for x in parts)))


def _pack(parts: list[TensorType], axis: int) -> TensorType:
    dtype = require_any(parts).dtype
    shape = reduce(shapes.merge, (x.shape for x in parts))
    if shape is None:
        return TensorType(dtype, None)
    at = shapes.axis_index(axis, len(shape) + 1)
    rows = tuple(x.value if x.value is not None else blank(shape) for x in parts)
    tracked = dtype in INDICES and at == 0 and (shape == () or blank(shape) is not None)
    packed = shapes.checked((*shape[:at], len(parts), *shape[at:]))
    return TensorType(dtype, packed, rows if tracked else None)


def _expand_pack(result: KnownType, parts: list[Term], axis: int) -> Term:
    axis %= len(result.shape)
    return p.concat(*(x.reshape(*shapes.replace(result.shape, axis, 1)) for x in parts), axis=axis)


MAX_OUTPUTS = 1 << 20


def _require_count(count: int, least: int) -> None:
    if not least <= count <= MAX_OUTPUTS:
        raise ValueError(f"The number of parts must be from {least} to {MAX_OUTPUTS}, not {count}")


def _unpack(x: TensorType, num: int, axis: int) -> list[TensorType]:
    _require_count(num, 0)
    if x.shape is None:
        return [TensorType(x.dtype, None)] * num
    axis = shapes.axis_index(axis, len(x.shape))
    shapes.merge_dims(x.shape[axis], num)
    values = x.value if x.value is not None and axis == 0 else [None] * num
    return [TensorType(x.dtype, shapes.replace(x.shape, axis), value) for value in values]


def _expand_unpack(result: KnownType, x: Term, num: int, axis: int) -> list[Term]:
    return [x.narrow(axis, i, i + 1).reshape(*result.shape) for i in range(num)]


def _part_sizes(length: int | None, sizes: Dims) -> Dims:
    """Split sizes with the -1, if any, worked out."""
    if sizes.count(-1) > 1:
        raise ValueError("Only one split size may be -1")
    if any(size is not None and size < -1 for size in sizes):
        raise ValueError(f"Split sizes cannot be negative, but are {list(sizes)}")
    given = shapes.total(size for size in sizes if size != -1)
    rest = None if length is None or given is None else length - given
    if rest is not None and (rest < 0 or (rest and -1 not in sizes)):
        raise ValueError(f"Split sizes {list(sizes)} do not add up to {length}")
    return tuple(rest if size == -1 else size for size in sizes)


def _split_v(x: TensorType, sizes: Shape, axis: int | None, num_split: int) -> list[TensorType]:
    _require_count(num_split, 1)
    if sizes is not None and len(sizes) != num_split:
        raise ValueError(f"{len(sizes)} split sizes were given for {num_split} parts")
    if x.shape is None or axis is None:
        return [TensorType(x.dtype, shapes.unknown(x.rank))] * num_split
    axis = shapes.axis_index(axis, len(x.shape))
    parts = _part_sizes(x.shape[axis], sizes or (None,) * num_split)
    return [TensorType(x.dtype, shapes.replace(x.shape, axis, size)) for size in parts]


def _equal_sizes(x: TensorType, axis: int | None, count: int) -> Shape:
    _require_count(count, 1)
    if x.shape is None or axis is None:
        return None
    length = x.shape[shapes.axis_index(axis, len(x.shape))]
    if length is not None and length % count:
        raise ValueError(f"A dimension of size {length} cannot be split evenly in {count}")
    return None if length is None else (length // count,) * count


def _cut(x: Term, sizes: Sizes, axis: int) -> list[Term]:
    edges = np.cumsum([0, *_part_sizes(x.shape[axis], sizes)]).tolist()
    return [x.narrow(axis, *edges[i : i + 2]) for i in range(len(sizes))]


Schema(
    "ConcatV2",
    {"values": many(ANY), "axis": static(0)},
    _concat,
    lambda _, parts, axis: p.concat(*parts, axis=axis % parts[0].rank),
)
Schema("Pack", {"values": many(ANY)}, _pack, _expand_pack, {"axis": Kind.INT})
Schema("Unpack", {"value": same(ANY)}, _unpack, _expand_unpack, {"num": Kind.INT, "axis": Kind.INT})
Schema(
    "Split",
    {"split_dim": static(0), "value": same(ANY)},
    lambda axis, x, num_split: _split_v(x, _equal_sizes(x, axis, num_split), axis, num_split),
    lambda _, axis, x, num_split: _cut(x, (x.shape[axis] // num_split,) * num_split, axis),
    {"num_split": Kind.INT},
)
Schema(
    "SplitV",
    {"value": same(ANY), "size_splits": static(1), "split_dim": static(0)},
    _split_v,
    lambda _, x, sizes, axis, num_split: _cut(x, sizes, axis),
    {"num_split": Kind.INT},
)


def _pad(
    x: TensorType, paddings: Sequence[Dims] | None, *others: object, **attrs: object
) -> TensorType:
    if paddings is None:
        return TensorType(x.dtype, shapes.unknown(x.rank))
    for pair in paddings:
        if len(pair) != 2 or any(width is not None and width < 0 for width in pair):
            raise ValueError(f"Each padding must be two sizes >= 0, not {list(pair)}")
    pairs = zip(shapes.with_rank(x.shape, len(paddings)), paddings, strict=True)
    return TensorType(x.dtype, tuple(shapes.total((size, *pair)) for size, pair in pairs))


def _pad_with(result: TensorType, x: Term, paddings: p.Padding, value: Term) -> Term:
    for axis, pair in enumerate(paddings):
        before, after = (value.broadcast(shapes.replace(x.shape, axis, width)) for width in pair)
        x = p.concat(before, x, after, axis=axis)
    return x


def _mirror_pad(result: TensorType, x: Term, paddings: p.Padding, mode: str) -> Term:
    for axis, pair in enumerate(paddings):
        room = max(x.shape[axis] - (mode == "REFLECT"), 0)
        if max(pair) > room:
            raise ValueError(
                f"{mode} padding of axis {axis} can be {room} at most, not {max(pair)}"
            )
        if max(pair):
            sources = np.pad(
                np.arange(x.shape[axis]), pair, "reflect" if mode == "REFLECT" else "symmetric"
            )
            x = p.take(x, x.constant(sources, int64), axis=axis)
    return x


_PADDED = {"input": same(ANY), "paddings": static(2)}
Schema("Pad", _PADDED, _pad, lambda _, x, pairs: p.pad(x, padding=pairs, value=zero(x.dtype)))
Schema("PadV2", _PADDED | {"constant_values": same(ANY, 0)}, _pad, _pad_with)
Schema("MirrorPad", _PADDED, _pad, _mirror_pad, {"mode": ("REFLECT", "SYMMETRIC")})
