"""Slices, gathers, scatters and selections."""

from __future__ import annotations

import builtins
import numbers
from typing import Final, NamedTuple

import numpy as np

from graphflow._src.core.build import apply, convert_to_tensor, get_static_value, is_tensor, make_op
from graphflow._src.core.naming import composite, named, reserve
from graphflow._src.core.scopes import graph_of, name_scope
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.tensor_shape import Dimension
from graphflow._src.core.typing import DTypeLike, Index, TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops.elementwise import cast, maximum
from graphflow._src.ops.typing import Extent, Ints
from graphflow_format.ir import dtypes, shapes
from graphflow_format.ir.program import Attrs
from graphflow_format.ops.schema import blank
from graphflow_format.ops.slicing import MASKS
from graphflow_format.ops.sources import zero

newaxis = None
_ARRAYS: Final = Operand, np.ndarray, np.generic


def take(x: Tensor, indices: TensorLike, axis: int) -> Tensor:
    """A gather that stands for a slice, and so has a dense gradient even along axis 0."""
    return gather(x, indices, axis=axis or -(x.type.rank or arrays.rank(x)))


def slice(
    input_: TensorLike, begin: TensorLike, size: TensorLike, name: str | None = None
) -> Tensor:
    """The block of `input_` that starts at `begin` and has that `size`.

    A size of -1 is the rest.
    """
    with name_scope(name, "Slice", [input_, begin, size]) as scope:
        x = convert_to_tensor(input_, name="input")
        starts, sizes = (convert_to_tensor(v, None, "begin", dtypes.int32) for v in (begin, size))
        known, lengths = starts.type.value or blank(starts.type.shape), sizes.type.value
        if not (x.graph.context.region and known and None in known and shapes.is_known(lengths)):
            return apply("Slice", x, starts, sizes, name=scope)
        # In a loop, a slice with a computed start is a gather, so that one plan serves each step.
        dynamic = [
            i for i, (at, n) in enumerate(zip(known, lengths, strict=True)) if at is None and n >= 0
        ]
        for axis in dynamic:
            x = take(x, starts[axis] + arrays.range(lengths[axis], dtype=starts.dtype), axis)
        rest = [0 if axis in dynamic else starts[axis] for axis in range(len(known))]
        return apply("Slice", x, rest, sizes, name=scope)


def strided_slice(
    input_: TensorLike,
    begin: TensorLike,
    end: TensorLike,
    strides: Ints | None = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    var: Operand | None = None,
    name: str | None = None,
) -> Tensor:
    """`input_[begin:end:strides]` on each axis.

    Bit `i` of each mask applies to entry `i`. Given `var`, the result has an `assign` method, which
    sets that part of the variable.
    """
    flags = begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask
    masks = dict(zip(MASKS, flags, strict=True))
    bounds = begin, end, arrays.ones_like(begin) if strides is None else strides
    part = apply("StridedSlice", input_, *bounds, name=name, **masks)
    if var is not None:
        vars(part)["assign"] = lambda val, name=None: apply(
            "StridedSliceAssign", var, *bounds, val, name=name, **masks
        )
    return part


def _position(index: object, default: int = 0) -> Extent:
    if index is None or isinstance(index, (numbers.Integral, Dimension)):
        return default if index is None else int(index)
    if (
        not isinstance(index, (Operand, np.ndarray))
        or index.dtype not in (dtypes.int32, dtypes.int64)
        or (index.shape.rank if isinstance(index, Operand) else index.ndim)
    ):
        raise TypeError(
            "Only integers, slices, ellipsis, tf.newaxis and scalar integer tensors are valid"
            f" indices, not {index!r}. For a list of positions, use tf.gather."
        )
    scalar = cast(index, dtypes.int32)
    return arrays.reshape(scalar, []) if scalar.type.rank is None else scalar


def _gather_dynamic_indices(x: Tensor, items: list[object]) -> tuple[Tensor, list[object]]:
    """Gather at each index that only a run can tell, so that one plan serves all its values."""
    used = [place for place, item in enumerate(items) if item is not None]
    ellipsis = next((i for i, place in enumerate(used) if items[place] is Ellipsis), len(used))
    for count, place in enumerate(used):
        index = _position(items[place]) if is_tensor(items[place]) else None
        if isinstance(index, Tensor) and index.type.value is None:
            axis = count if count < ellipsis else count - len(used)
            from_front = where_v2(index < 0, index + arrays.dimension(x, axis), index)
            x, items[place] = take(x, [from_front], axis), 0
    return x, items


def _as_items(key: object) -> list[object]:
    return list(key) if isinstance(key, (list, tuple)) else [key]


def slice_arguments(key: object) -> tuple[list[list[Extent]], Attrs]:
    """The begin, end and strides, and the masks, for what stands between brackets."""
    bounds, masks = [], dict.fromkeys(MASKS, 0)
    for bit, item in enumerate(_as_items(key)):
        if isinstance(item, builtins.slice):
            bounds.append((_position(item.start), _position(item.stop), _position(item.step, 1)))
            ends = {"begin_mask": item.start, "end_mask": item.stop}
            flags = [flag for flag, end in ends.items() if end is None]
        elif item is Ellipsis or item is None:
            bounds.append((0, 0, 1))
            flags = ["new_axis_mask" if item is None else "ellipsis_mask"]
        else:
            at = _position(item)
            bounds.append((at, at + 1 if isinstance(at, int) else 0, 1))
            flags = ["shrink_axis_mask"]
        for flag in flags:
            masks[flag] |= 1 << bit
    return [[bound[part] for bound in bounds] for part in range(3)], masks


def getitem(tensor: TensorLike, key: Index | tuple[Index, ...]) -> Tensor:
    """What `tensor[key]` does."""
    if isinstance(key, bool) or (isinstance(key, _ARRAYS) and key.dtype == dtypes.bool_.numpy):
        return boolean_mask(tensor, key)
    items = _as_items(key)
    computed = [x for x in items if is_tensor(x)]
    if computed:
        with graph_of(computed).as_default():
            reserve(*["add"] * len(computed))  # for the end of each
    with (composite if computed else name_scope)(None, "strided_slice", [tensor]) as scope:
        x, items = _gather_dynamic_indices(convert_to_tensor(tensor), items)
        bounds, masks = slice_arguments(items)
        if computed:
            return named(apply("StridedSlice", x, *bounds, **masks))
        return apply("StridedSlice", x, *bounds, name=scope, **masks)


def gather(
    params: TensorLike,
    indices: TensorLike,
    validate_indices: bool | None = None,
    name: str | None = None,
    axis: TensorLike | None = None,
    batch_dims: int = 0,
) -> Tensor:
    """The slices of `params` at `indices` along `axis`.

    Indices are always checked, whatever `validate_indices` says, as in TensorFlow on a CPU.
    """
    along = batch_dims if axis is None else axis
    return apply("GatherV2", params, indices, along, batch_dims=batch_dims, name=name)


def batch_gather(params: TensorLike, indices: TensorLike, name: str | None = None) -> Tensor:
    """`gather` along the last axis of `indices`. The axes before it are batch axes of both."""
    with composite(name, "BatchGather", [params, indices]):
        positions = convert_to_tensor(indices)
        if depth := len(positions.shape) - 1:
            return named(gather(params, positions, batch_dims=depth), "Reshape_3")
        return named(take(convert_to_tensor(params), positions, 0), "Reshape_2")


def gather_nd(
    params: TensorLike, indices: TensorLike, name: str | None = None, batch_dims: Extent = 0
) -> Tensor:
    """The parts of `params` at the coordinates that lie along the last axis of `indices`."""
    if (known := get_static_value(batch_dims)) is None or (depth := known.item()) < 0:
        raise ValueError(f"batch_dims must be a constant that is not negative, not {batch_dims!r}")
    if not depth:
        return apply("GatherNd", params, indices, name=name)
    with composite(name, "BatchGatherND", [params, indices]):
        coordinates = convert_to_tensor(indices, name="indices")
        coordinates.shape.with_rank_at_least(depth + 1)
        sizes, rank = (
            arrays.shape(coordinates, out_type=coordinates.dtype),
            arrays.rank(coordinates),
        )
        column = arrays.concat([sizes[:-1], [1]], 0)
        prefix = [
            arrays.reshape(
                arrays.range(sizes[axis]),
                arrays.concat([[-1], arrays.fill([rank - 1 - axis], 1)], 0),
            )
            for axis in range(depth)
        ]
        spread = [arrays.broadcast_to(x, column) for x in prefix]
        return named(gather_nd(params, arrays.concat([*spread, coordinates], -1)), "Reshape_3")


def scatter_nd(
    indices: TensorLike, updates: TensorLike, shape: TensorLike, name: str | None = None
) -> Tensor:
    """Zeros of that `shape`, with `updates` added at the coordinates `indices`."""
    return apply("ScatterNd", indices, updates, shape, name=name)


def tensor_scatter_nd_update(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, name: str | None = None
) -> Tensor:
    """A copy of `tensor` with `updates` in place of its parts at the coordinates `indices`."""
    return apply("TensorScatterUpdate", tensor, indices, updates, name=name)


def tensor_scatter_nd_add(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, name: str | None = None
) -> Tensor:
    """A copy of `tensor` with `updates` added at the coordinates `indices`."""
    return apply("TensorScatterAdd", tensor, indices, updates, name=name)


def tensor_scatter_nd_sub(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, name: str | None = None
) -> Tensor:
    """A copy of `tensor` with `updates` subtracted at the coordinates `indices`."""
    return apply("TensorScatterSub", tensor, indices, updates, name=name)


tensor_scatter_update = tensor_scatter_nd_update
tensor_scatter_add = tensor_scatter_nd_add
tensor_scatter_sub = tensor_scatter_nd_sub


def invert_permutation(x: TensorLike, name: str | None = None) -> Tensor:
    """The permutation `y` for which `y[x[i]]` is `i`."""
    with name_scope(name, "InvertPermutation", [x]) as scope:
        order = convert_to_tensor(x, name="x")
        positions = arrays.range(arrays.size(order, out_type=order.dtype))
        return scatter_nd(order[:, None], positions, arrays.shape(order), scope)


def one_hot(
    indices: TensorLike,
    depth: TensorLike,
    on_value: TensorLike | None = None,
    off_value: TensorLike | None = None,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Each index as `depth` values, with `on_value` at that index and `off_value` elsewhere."""
    if isinstance(indices, (np.ndarray, np.generic)) and indices.dtype.kind in "fb":
        indices = indices.astype(np.int64)  # TensorFlow casts arrays, though not tensors or lists
    with name_scope(name, "one_hot", [indices, depth, on_value, off_value]) as scope:
        on, off = (
            None
            if x is None
            else convert_to_tensor(x, None, label, None if hasattr(x, "dtype") else dtype)
            for label, x in (("on_value", on_value), ("off_value", off_value))
        )
        given = [x.dtype for x in (on, off) if x is not None]
        dtype = dtypes.as_dtype(dtype or next(iter(given), dtypes.float32))
        if set(given) - {dtype}:
            raise TypeError(f"on_value and off_value must both be {dtype.name}")
        on = arrays.ones([], dtype, "on_value") if on is None else on
        fill = zero(dtype) if off is None else off
        return apply(
            "OneHot", indices, depth, on, fill, axis=-1 if axis is None else axis, name=scope
        )


def sequence_mask(
    lengths: TensorLike,
    maxlen: TensorLike | None = None,
    dtype: DTypeLike = dtypes.bool_,
    name: str | None = None,
) -> Tensor:
    """Each length as `maxlen` values, of which that many at the start are true."""
    with name_scope(name, "SequenceMask", [lengths, maxlen]):
        counts = convert_to_tensor(lengths)
        if maxlen is None and (known := get_static_value(counts)) is not None:
            maxlen = known.max(initial=0)
        if maxlen is None:
            maxlen = maximum(apply("Max", arrays.reshape(counts, [-1]), 0, keep_dims=False), 0)
        positions = arrays.range(maxlen)
        return cast(positions < cast(arrays.expand_dims(counts, -1), positions.dtype), dtype)


def _where(
    select: str, condition: TensorLike, x: TensorLike | None, y: TensorLike | None, name: str | None
) -> Tensor:
    if x is None and y is None:
        return apply("Where", condition, name=name)
    if x is None or y is None:
        raise ValueError("x and y must both be given, or both be None")
    return apply(select, condition, x, y, name=name)


def where(
    condition: TensorLike,
    x: TensorLike | None = None,
    y: TensorLike | None = None,
    name: str | None = None,
) -> Tensor:
    """`x` where `condition` is true and `y` elsewhere.

    A vector of conditions picks whole rows. Without `x` and `y`, the result is the coordinates of
    the true elements.
    """
    return _where("Select", condition, x, y, name)


def where_v2(
    condition: TensorLike,
    x: TensorLike | None = None,
    y: TensorLike | None = None,
    name: str | None = None,
) -> Tensor:
    """`x` where `condition` is true and `y` elsewhere, with all three broadcast together.

    Without `x` and `y`, the result is the coordinates of the true elements.
    """
    return _where("SelectV2", condition, x, y, name)


def boolean_mask(
    tensor: TensorLike, mask: TensorLike, name: str | None = "boolean_mask", axis: int | None = None
) -> Tensor:
    """The parts of `tensor` where `mask` is true. The masked axes, from `axis` on, become one."""
    with composite(name, "boolean_mask", [tensor, mask]):
        x, keep = convert_to_tensor(tensor, name="tensor"), convert_to_tensor(mask, name="mask")
        if not keep.type.rank:
            raise ValueError("The mask must have a known rank of at least 1")
        start = axis or 0
        stop = start + keep.type.rank
        shapes.merge(x.shape[start:stop].sizes, keep.type.shape)
        sizes = arrays.shape(x)
        flat = arrays.reshape(
            x, arrays.concat([sizes[:start], [arrays.size(keep)], sizes[stop:]], 0)
        )
        return named(gather(flat, where(arrays.reshape(keep, [-1]))[:, 0], axis=start), "GatherV2")


class Unique(NamedTuple):
    """The distinct values, and the place among them of each element."""

    y: Tensor
    idx: Tensor


def unique(x: TensorLike, out_idx: DTypeLike = dtypes.int32, name: str | None = None) -> Unique:
    """The distinct values of a vector in order of first appearance, and each element's index."""
    return Unique(*make_op("Unique", x, out_idx=out_idx, name=name).outputs)
