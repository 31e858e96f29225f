"""Making tensors, and changing their shape and layout."""

from __future__ import annotations

import builtins
import functools
import math
import numbers
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from graphflow._src.core.build import (
    apply,
    constant,
    convert_alike,
    convert_to_tensor,
    either_name,
    is_tensor,
    make_op,
)
from graphflow._src.core.composites import decomposition
from graphflow._src.core.indexed_slices import IndexedSlices
from graphflow._src.core.naming import composite, hidden, named, reserve
from graphflow._src.core.scopes import graph_of, name_scope
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Tensor, TensorLike
from graphflow._src.core.tensor_shape import Dimension
from graphflow._src.core.values import to_array
from graphflow._src.ops.elementwise import cast, maximum
from graphflow_format.ir import dtypes, shapes
from graphflow_format.ir.dtypes import as_dtype, float32, int32
from graphflow_format.ops.sources import zero

# A larger uniform tensor is a Fill, so that the graph does not hold its elements.
_LARGEST_CONSTANT = 1000

T = TypeVar("T")


def placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> Tensor:
    return apply("Placeholder", dtype=dtype, shape=shape, name=name)


def placeholder_with_default(input: TensorLike, shape: Any, name: str | None = None) -> Tensor:
    return apply("PlaceholderWithDefault", input, shape=shape, name=name)


def identity(input: TensorLike, name: str | None = None) -> Any:
    if isinstance(input, (IndexedSlices, SparseTensor)):
        return input.with_values(identity(input.values, name))
    return apply("Identity", input, name=name)


def identity_n(input: Sequence[TensorLike], name: str | None = None) -> list[Tensor]:
    return make_op("IdentityN", input, name=name).outputs


def stop_gradient(input: TensorLike, name: str | None = None) -> Tensor:
    return apply("StopGradient", input, name=name)


def ensure_shape(x: TensorLike, shape: Any, name: str | None = None) -> Tensor:
    return apply("EnsureShape", x, shape=shape, name=name)


def _describe(op_type: str, input: TensorLike, name: str | None, **attrs: Any) -> Tensor:
    """Shape, Size or Rank: a constant if it is known, so that `input` need not be computed."""
    with name_scope(name, op_type, [input]) as scope:
        if isinstance(input, SparseTensor):
            return _describe_sparse(op_type, input.dense_shape, scope, attrs.get("out_type", int32))
        x = convert_to_tensor(input)
        known = {"Shape": x.type.shape, "Size": shapes.size(x.type.shape), "Rank": x.type.rank}
        if known[op_type] is None or (op_type == "Shape" and not x.shape.is_fully_defined()):
            return apply(op_type, x, name=scope, **attrs)
        return constant(known[op_type], attrs.get("out_type", int32), name=scope)


def _describe_sparse(op_type: str, dense_shape: Tensor, name: str, out_type: Any) -> Tensor:
    if op_type == "Rank":
        return size(dense_shape, name)
    with hidden():
        if op_type == "Shape":
            return named(cast(dense_shape, out_type), "Cast")
        return named(cast(apply("Prod", dense_shape, 0, keep_dims=False), out_type))


def shape(input: TensorLike, name: str | None = None, out_type: Any = int32) -> Tensor:
    return _describe("Shape", input, name, out_type=out_type)


def size(input: TensorLike, name: str | None = None, out_type: Any = int32) -> Tensor:
    return _describe("Size", input, name, out_type=out_type)


def rank(input: TensorLike, name: str | None = None) -> Tensor:
    return _describe("Rank", input, name)


def shape_n(input: Sequence[TensorLike], out_type: Any = int32, name: Any = None) -> list[Tensor]:
    with composite(name, "ShapeN", input) as scope:
        return identity_n([shape(x, None, out_type) for x in input], scope)


def dimension(x: Tensor, axis: int) -> Any:
    """The size of one axis: an int if it is known, and otherwise a tensor."""
    known = x.shape[axis].value
    return shape(x)[axis] if known is None else known


def broadcast_static_shape(shape_x: Any, shape_y: Any) -> Any:
    return type(shape_x)(shapes.broadcast(shape_x.sizes, shape_y.sizes))


def broadcast_dynamic_shape(shape_x: TensorLike, shape_y: TensorLike) -> Tensor:
    with composite(None, "BroadcastArgs", [shape_x, shape_y]) as scope:
        first = convert_to_tensor(shape_x, dtype_hint=int32)
        return shape(zeros(first) + zeros(shape_y), scope, first.dtype)


def fill(dims: TensorLike, value: TensorLike, name: str | None = None) -> Tensor:
    return apply("Fill", dims, value, name=name)


def _filled(shape: Any, value: Any, dtype: Any, name: str) -> Tensor:
    with name_scope(name, None, [shape]) as scope:
        listed = isinstance(shape, (list, tuple)) and any(map(is_tensor, shape))
        if not (listed or is_tensor(shape)):
            # Floats are cut to integers: programs from Python 2 get them by dividing.
            shape = [int(size) for size in to_array(shape, dtypes.float64).flat]
            if min(shape, default=0) >= 0 and math.prod(shape) < _LARGEST_CONSTANT:
                return constant(value, dtype, shape, scope)
        dims = convert_to_tensor(shape, name="shape_as_tensor", dtype_hint=int32)
        return fill(
            reshape(dims, [1]) if dims.type.rank == 0 else dims, constant(value, dtype), scope
        )


def _one(dtype: Any) -> Any:
    return True if as_dtype(dtype).is_bool else 1


def zeros(shape: Any, dtype: Any = float32, name: str | None = None) -> Tensor:
    return _filled(shape, zero(as_dtype(dtype)), dtype, name or "zeros")


def ones(shape: Any, dtype: Any = float32, name: str | None = None) -> Tensor:
    return _filled(shape, _one(dtype), dtype, name or "ones")


def zeros_like(
    tensor: TensorLike, dtype: Any = None, name: str | None = None, optimize: bool = True
) -> Tensor:
    with name_scope(name, "zeros_like", [tensor]) as scope:
        x = convert_to_tensor(tensor, name="tensor")
        if optimize and x.shape.is_fully_defined():
            return zeros(x.shape, dtype or x.dtype, scope)
        if dtype is None or x.dtype == dtype:
            return apply("ZerosLike", x, name=scope)
        return zeros(apply("Shape", x, out_type=int32), dtype, scope)


def ones_like(
    tensor: TensorLike, dtype: Any = None, name: str | None = None, optimize: bool = True
) -> Tensor:
    with name_scope(name, "ones_like", [tensor]) as scope:
        x = convert_to_tensor(tensor, name="tensor")
        dims = shape(x) if optimize else apply("Shape", x, out_type=int32)
        return ones(dims, dtype or x.dtype, scope)


_RANGE_DTYPES = [int32, dtypes.int64, dtypes.float16, float32, dtypes.float64]


def range(
    start: TensorLike,
    limit: TensorLike = None,
    delta: TensorLike = 1,
    dtype: Any = None,
    name: str | None = "range",
) -> Tensor:
    given = {"start": start, "limit": limit, "delta": delta}
    if limit is None:
        given |= {"start": 0, "limit": start}
    with name_scope(name, "Range", given.values()) as scope:
        bounds = [
            x if is_tensor(x) else convert_to_tensor(x, dtype, label) for label, x in given.items()
        ]
        widest = dtype or max((x.dtype for x in bounds), key=_RANGE_DTYPES.index)
        return apply("Range", *(cast(x, widest) for x in bounds), dtype=widest, name=scope)


def linspace(start: TensorLike, stop: TensorLike, num: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "LinSpace", [start, stop, num]) as scope:
        first, last = convert_alike(start, stop, names=["start", "stop"])
        if not first.dtype.is_floating:
            first, last = cast(first, dtypes.float64), cast(last, dtypes.float64)
        count = cast(num, int32)
        gaps = maximum(count - 1, 1)
        index = reshape(range(count), concat([[count], ones([rank(first + last)], int32)], 0))
        spaced = first + (last - first) / cast(gaps, first.dtype) * cast(index, first.dtype)
        return apply("SelectV2", index >= gaps, last, spaced, name=scope)


lin_space = linspace


def reshape(tensor: TensorLike, shape: Any, name: str | None = None) -> Tensor:
    return apply("Reshape", tensor, shape, name=name)


def expand_dims(
    input: TensorLike, axis: Any = None, name: str | None = None, dim: Any = None
) -> Tensor:
    return apply("ExpandDims", input, either_name("axis", axis, "dim", dim), name=name)


def squeeze(
    input: TensorLike, axis: Any = None, name: str | None = None, squeeze_dims: Any = None
) -> Tensor:
    axes = either_name("axis", axis, "squeeze_dims", squeeze_dims)
    return apply("Squeeze", input, squeeze_dims=() if axes is None else np.ravel(axes), name=name)


def transpose(
    a: TensorLike, perm: Any = None, name: str | None = "transpose", conjugate: bool = False
) -> Tensor:
    """All dtypes are real, so each is its own conjugate."""
    with name_scope(name, "transpose", [a]) as scope:
        x = convert_to_tensor(a, name="a")
        if perm is None and x.type.rank is not None:
            perm = list(reversed(builtins.range(x.type.rank)))
        return apply(
            "Transpose", x, range(rank(x) - 1, -1, -1) if perm is None else perm, name=scope
        )


def swap_with_last(x: Tensor, axis: int) -> Tensor:
    """`x` with `axis` and its last axis exchanged."""
    known = x.type.rank
    if axis == -1 or (known is not None and shapes.axis_index(axis, known) == known - 1):
        return x
    if known is not None:
        order = list(builtins.range(known))
        order[axis], order[-1] = order[-1], order[axis]
        return transpose(x, order)
    count = rank(x)
    ends = stack([axis % count, count - 1])
    return transpose(x, apply("TensorScatterUpdate", range(count), ends[:, None], ends[::-1]))


def reverse(
    tensor: TensorLike, axis: Any = None, name: str | None = None, dims: Any = None
) -> Tensor:
    axes = either_name("axis", axis, "dims", dims)
    # TensorFlow 0.x took a flag for each axis.
    if isinstance(axes, (list, tuple)) and axes and all(type(flag) is bool for flag in axes):
        axes = np.flatnonzero(axes).astype(np.int32)
    return apply("ReverseV2", tensor, axes, name=name)


reverse_v2 = reverse


def broadcast_to(input: TensorLike, shape: Any, name: str | None = None) -> Tensor:
    return apply("BroadcastTo", input, shape, name=name)


def tile(input: TensorLike, multiples: Any, name: str | None = None) -> Tensor:
    return apply("Tile", input, multiples, name=name)


@decomposition("Roll")
def _rolled(x: Tensor, shift: Tensor, axis: Tensor) -> Tensor:
    shifts, axes = (unstack(reshape(cast(value, int32), [-1])) for value in (shift, axis))
    y = x
    for amount, along in zip(shifts, axes, strict=True):
        length = shape(x)[along]
        sources = (range(length) - amount) % maximum(length, 1)
        # Counted from the end, because a gather along axis 0 has a sparse gradient.
        y = apply("GatherV2", y, sources, along % rank(x) - rank(x), batch_dims=0)
    y.set_shape(x.shape)
    return y


def roll(input: TensorLike, shift: Any, axis: Any, name: str | None = None) -> Tensor:
    return apply("Roll", input, shift, axis, name=name)


def _or_axis_first(**old_order: str) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Also take TensorFlow 0.x's arguments, given here in order, each with its present name."""

    def decorate(function: Callable[..., T]) -> Callable[..., T]:
        @functools.wraps(function)
        def either(*args: Any, **given: Any) -> T:
            named = {old_order.get(key, key): value for key, value in given.items()}
            if len(named) < len(given):
                raise TypeError(f"{function.__name__} got one argument twice: {', '.join(given)}")
            # A number cannot be joined or split, so it must be the axis.
            if args and isinstance(args[0], numbers.Integral):
                return function(**dict(zip(old_order.values(), args, strict=False)), **named)
            return function(*args, **named)

        return either

    return decorate


@_or_axis_first(concat_dim="axis", values="values", name="name")
def concat(values: Any, axis: Any, name: str | None = "concat") -> Tensor:
    parts = list(values) if isinstance(values, (list, tuple)) else [values]
    if len(parts) == 1:
        with name_scope(name, "concat", parts):
            return apply("Identity", parts[0], name=name)
    return apply("ConcatV2", parts, axis, name=name)


def stack(values: Any, axis: int = 0, name: str | None = "stack") -> Tensor:
    if axis == 0:
        return convert_to_tensor(values, name=name)
    return apply("Pack", list(values), axis=axis, name=name)


def parallel_stack(values: Any, name: str | None = "parallel_stack") -> Tensor:
    with name_scope(name, "parallel_stack", [values]):
        return stack(values, name="ParallelConcat")


def unstack(
    value: TensorLike, num: int | None = None, axis: int = 0, name: str | None = "unstack"
) -> list[Tensor]:
    x = convert_to_tensor(value)
    if num is None and x.type.shape is not None:
        num = x.type.shape[shapes.axis_index(axis, len(x.type.shape))]
    if num is None:
        raise ValueError(f"Cannot infer num from shape {x.shape}")
    return list(make_op("Unpack", x, num=num, axis=axis, name=name).outputs)


@_or_axis_first(split_dim="axis", num_split="num_or_size_splits", value="value", name="name")
def split(
    value: TensorLike,
    num_or_size_splits: Any,
    axis: Any = 0,
    num: int | None = None,
    name: str | None = "split",
) -> list[Tensor]:
    """That many equal parts, or parts of those sizes."""
    if not is_tensor(num_or_size_splits):
        with graph_of([value]).as_default():
            reserve("Const")
    if isinstance(num_or_size_splits, (numbers.Integral, Dimension)):
        return list(make_op("Split", axis, value, num_split=num_or_size_splits, name=name).outputs)
    with name_scope(name, "split", [value, num_or_size_splits]) as scope:
        sizes = convert_to_tensor(num_or_size_splits, name="size_splits")
        if sizes.type.rank == 0:
            raise ValueError("The number of parts must be a Python int, not a tensor")
        if (count := num or sizes.shape[0].value) is None:
            raise ValueError(f"Cannot infer num from size splits of shape {sizes.shape}")
        return list(make_op("SplitV", value, sizes, axis, num_split=count, name=scope).outputs)


def pad(
    tensor: TensorLike,
    paddings: Any,
    mode: str = "CONSTANT",
    name: str | None = None,
    constant_values: TensorLike = 0,
) -> Tensor:
    if mode.upper() != "CONSTANT":
        return apply("MirrorPad", tensor, paddings, mode=mode.upper(), name=name)
    if not is_tensor(constant_values) and np.ndim(constant_values) == 0 and constant_values == 0:
        return apply("Pad", tensor, paddings, name=name)
    return apply("PadV2", tensor, paddings, constant_values, name=name)


def meshgrid(*args: TensorLike, indexing: str = "xy", name: str = "meshgrid") -> list[Tensor]:
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    axes = list(builtins.range(len(args)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    with composite(name, "meshgrid", args):
        lines = [
            reshape(x, [-1 if other == axis else 1 for other in sorted(axes)])
            for x, axis in zip(args, axes, strict=True)
        ]
        sizes = [size(lines[axis]) for axis in axes]
        return [named(broadcast_to(line, sizes), "mul", r"BroadcastTo.*") for line in lines]
