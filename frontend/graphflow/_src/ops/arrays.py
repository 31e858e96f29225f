"""Making tensors, and changing their shape and layout."""

from __future__ import annotations

import builtins
import math
import numbers
from collections.abc import Sequence
from typing import overload

import numpy as np

from graphflow._src.core.build import (
    apply,
    constant,
    convert_to_tensor,
    either_name,
    is_tensor,
    make_op,
)
from graphflow._src.core.indexed_slices import IndexedSlices
from graphflow._src.core.naming import composite, formerly, hidden, named, reserve
from graphflow._src.core.scopes import graph_of, name_scope
from graphflow._src.core.sparse_tensor import SparseTensor, is_sparse
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.tensor_shape import Dimension
from graphflow._src.core.typing import DTypeLike, ShapeLike, TensorLike
from graphflow._src.core.values import to_array
from graphflow._src.ops.arguments import or_axis_first, required_name
from graphflow._src.ops.elementwise import cast
from graphflow._src.ops.typing import Extent, Ints
from graphflow_format.ir import dtypes, shapes
from graphflow_format.ir.dtypes import Array, as_dtype, float32, int32
from graphflow_format.ops.sources import zero

# A larger uniform tensor is a Fill, so that the graph does not hold its elements.
_LARGEST_CONSTANT = 1000


def placeholder(dtype: DTypeLike, shape: ShapeLike = None, name: str | None = None) -> Tensor:
    """A tensor whose value must be fed to every run that needs it."""
    return apply("Placeholder", dtype=dtype, shape=shape, name=name)


def placeholder_with_default(
    input: TensorLike, shape: ShapeLike, name: str | None = None
) -> Tensor:
    """A tensor that can be fed, and is `input` when it is not."""
    return apply("PlaceholderWithDefault", input, shape=shape, name=name)


@overload
def identity(input: TensorLike, name: str | None = None) -> Tensor: ...
@overload
def identity(input: SparseTensor, name: str | None = None) -> SparseTensor: ...
def identity(
    input: TensorLike | SparseTensor, name: str | None = None
) -> Tensor | IndexedSlices | SparseTensor:
    """The same value from a new op, which can have a name or control inputs of its own."""
    if isinstance(input, (IndexedSlices, SparseTensor)):
        return input.with_values(identity(input.values, name))
    return apply("Identity", input, name=name)


def identity_n(input: Sequence[TensorLike], name: str | None = None) -> list[Tensor]:
    """The same values, as the outputs of one new op."""
    return make_op("IdentityN", input, name=name).outputs


def guarantee_const(input: TensorLike, name: str | None = None) -> Tensor:
    """The same value. That it will not change is a hint, which changes no result."""
    return identity(input, name or "GuaranteeConst")


def stop_gradient(input: TensorLike, name: str | None = None) -> Tensor:
    """The same value, treated as a constant by gradients."""
    return apply("StopGradient", input, name=name)


def ensure_shape(x: TensorLike, shape: ShapeLike, name: str | None = None) -> Tensor:
    """`x`, with its shape checked against `shape` now and in every run."""
    return apply("EnsureShape", x, shape=shape, name=name)


def _static_result(op_type: str, x: Tensor) -> int | list[int] | None:
    if op_type != "Shape":
        return x.type.rank if op_type == "Rank" else shapes.size(x.type.shape)
    known = [size for size in x.type.shape or () if size is not None]
    return known if len(known) == x.type.rank else None


def _shape_op(
    op_type: str, input: TensorLike | SparseTensor, name: str | None, **attrs: DTypeLike
) -> Tensor:
    """Shape, Size or Rank: a constant if it is known, so that `input` need not be computed."""
    with name_scope(name, op_type, [input]) as scope:
        if is_sparse(input):
            dense_shape = SparseTensor.from_value(input).dense_shape
            return _sparse_shape_op(op_type, dense_shape, scope, attrs.get("out_type", int32))
        x = convert_to_tensor(input)
        if (value := _static_result(op_type, x)) is None:
            return apply(op_type, x, name=scope, **attrs)
        return constant(value, attrs.get("out_type", int32), name=scope)


def _sparse_shape_op(op_type: str, dense_shape: Tensor, name: str, out_type: DTypeLike) -> Tensor:
    if op_type == "Rank":
        return size(dense_shape, name)
    with hidden():
        if op_type == "Shape":
            return named(cast(dense_shape, out_type), "Cast")
        return named(cast(apply("Prod", dense_shape, 0, keep_dims=False), out_type))


def shape(
    input: TensorLike | SparseTensor, name: str | None = None, out_type: DTypeLike = int32
) -> Tensor:
    """The size of each axis of `input`, as a vector."""
    return _shape_op("Shape", input, name, out_type=out_type)


def size(
    input: TensorLike | SparseTensor, name: str | None = None, out_type: DTypeLike = int32
) -> Tensor:
    """The number of elements in `input`."""
    return _shape_op("Size", input, name, out_type=out_type)


def rank(input: TensorLike | SparseTensor, name: str | None = None) -> Tensor:
    """The number of axes of `input`."""
    return _shape_op("Rank", input, name)


def shape_n(
    input: Sequence[TensorLike], out_type: DTypeLike = int32, name: str | None = None
) -> list[Tensor]:
    """The shape of each of several tensors."""
    with composite(name, "ShapeN", input) as scope:
        return identity_n([shape(x, None, out_type) for x in input], scope)


def dimension(x: Tensor, axis: int) -> Extent:
    """The size of one axis: an int if it is known, and otherwise a tensor."""
    known = x.shape[axis].value
    return shape(x)[axis] if known is None else known


def fill(dims: TensorLike, value: TensorLike, name: str | None = None) -> Tensor:
    """A tensor of shape `dims` with the scalar `value` in every place."""
    return apply("Fill", dims, value, name=name)


def _filled(shape: TensorLike, value: TensorLike, dtype: DTypeLike, name: str) -> Tensor:
    with name_scope(name, None, [shape]) as scope:
        listed = isinstance(shape, (list, tuple)) and any(map(is_tensor, shape))
        if not (listed or is_tensor(shape)):
            # Floats are cut to integers: programs from Python 2 get them by dividing.
            shape = sizes = [int(size) for size in to_array(shape, dtypes.float64).flat]
            if min(sizes, default=0) >= 0 and math.prod(sizes) < _LARGEST_CONSTANT:
                return constant(value, dtype, sizes, scope)
        dims = convert_to_tensor(shape, name="shape_as_tensor", dtype_hint=int32)
        return fill(
            reshape(dims, [1]) if dims.type.rank == 0 else dims, constant(value, dtype), scope
        )


def _one(dtype: DTypeLike) -> int:
    return True if as_dtype(dtype).is_bool else 1


def zeros(shape: TensorLike, dtype: DTypeLike = float32, name: str | None = None) -> Tensor:
    """A tensor of that shape, filled with 0, False or empty strings."""
    return _filled(shape, zero(as_dtype(dtype)), dtype, name or "zeros")


def ones(shape: TensorLike, dtype: DTypeLike = float32, name: str | None = None) -> Tensor:
    """A tensor of that shape, filled with 1 or True."""
    return _filled(shape, _one(dtype), dtype, name or "ones")


def zeros_like(
    tensor: TensorLike,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    optimize: bool = True,
) -> Tensor:
    """Zeros with the shape of `tensor`, and by default its dtype."""
    with name_scope(name, "zeros_like", [tensor]) as scope:
        x = convert_to_tensor(tensor, name="tensor")
        if optimize and x.shape.is_fully_defined():
            return zeros(x.shape, dtype or x.dtype, scope)
        if dtype is None or x.dtype == dtype:
            return apply("ZerosLike", x, name=scope)
        return zeros(apply("Shape", x, out_type=int32), dtype, scope)


def ones_like(
    tensor: TensorLike,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    optimize: bool = True,
) -> Tensor:
    """Ones with the shape of `tensor`, and by default its dtype."""
    with name_scope(name, "ones_like", [tensor]) as scope:
        x = convert_to_tensor(tensor, name="tensor")
        dims = shape(x) if optimize else apply("Shape", x, out_type=int32)
        return ones(dims, dtype or x.dtype, scope)


_RANGE_DTYPES = [int32, dtypes.int64, dtypes.bfloat16, dtypes.float16, float32, dtypes.float64]


def range(
    start: TensorLike,
    limit: TensorLike | None = None,
    delta: TensorLike = 1,
    dtype: DTypeLike | None = None,
    name: str | None = "range",
) -> Tensor:
    """The numbers from `start` up to but not including `limit`, in steps of `delta`.

    Given one bound alone, they run from 0 up to it.
    """
    if limit is None:
        start, limit = 0, start
    given = {"start": start, "limit": limit, "delta": delta}
    with name_scope(name, "Range", given.values()) as scope:
        bounds = [
            x if is_tensor(x) else convert_to_tensor(x, dtype, label) for label, x in given.items()
        ]
        widest = dtype or max((x.dtype for x in bounds), key=_RANGE_DTYPES.index)
        return apply("Range", *(cast(x, widest) for x in bounds), dtype=widest, name=scope)


def reshape(tensor: TensorLike, shape: TensorLike, name: str | None = None) -> Tensor:
    """The same elements in row-major order, in another shape. One size may be -1, for the rest."""
    return apply("Reshape", tensor, shape, name=name)


def expand_dims(
    input: TensorLike,
    axis: TensorLike | None = None,
    name: str | None = None,
    dim: TensorLike | None = None,
) -> Tensor:
    """`input` with a new axis of size 1 at `axis`."""
    return apply("ExpandDims", input, required_name("axis", axis, "dim", dim), name=name)


def squeeze(
    input: TensorLike,
    axis: Ints | None = None,
    name: str | None = None,
    squeeze_dims: Ints | None = None,
) -> Tensor:
    """`input` without the given axes of size 1, or by default without all of them."""
    axes = either_name("axis", axis, "squeeze_dims", squeeze_dims)
    return apply("Squeeze", input, squeeze_dims=() if axes is None else np.ravel(axes), name=name)


def transpose(
    a: TensorLike,
    perm: TensorLike | None = None,
    name: str | None = "transpose",
    conjugate: bool = False,
) -> Tensor:
    """`a` with its axes in the order `perm`, or by default reversed."""
    with name_scope(name, "transpose", [a]) as scope:
        x = convert_to_tensor(a, name="a")
        x = apply("Conj", x) if conjugate and x.dtype.is_complex else x
        if perm is None and x.type.rank is not None:
            perm = list(reversed(builtins.range(x.type.rank)))
        return apply(
            "Transpose", x, range(rank(x) - 1, -1, -1) if perm is None else perm, name=scope
        )


def swap_with_last(x: Tensor, axis: int | Tensor) -> Tensor:
    """`x` with `axis` and its last axis exchanged."""
    known = x.type.rank
    if not isinstance(axis, Operand):
        if axis == -1 or (known is not None and shapes.axis_index(axis, known) == known - 1):
            return x
        if known is not None:
            order = list(builtins.range(known))
            order[axis], order[-1] = order[-1], order[axis]
            return transpose(x, order)
    count = rank(x)
    ends = stack([axis + count * cast(axis < 0, int32), count - 1])
    return transpose(x, apply("TensorScatterUpdate", range(count), ends[:, None], ends[::-1]))


def reverse(
    tensor: TensorLike,
    axis: TensorLike | None = None,
    name: str | None = None,
    dims: TensorLike | None = None,
) -> Tensor:
    """`tensor` with its elements in the opposite order along each of the axes in `axis`."""
    axes = required_name("axis", axis, "dims", dims)
    # TensorFlow 0.x took a flag for each axis.
    if isinstance(axes, (list, tuple)) and axes and all(type(flag) is bool for flag in axes):
        axes = np.flatnonzero(axes).astype(np.int32)
    return apply("ReverseV2", tensor, axes, name=name)


reverse_v2 = reverse


def broadcast_to(input: TensorLike, shape: TensorLike, name: str | None = None) -> Tensor:
    """`input` repeated along new leading axes and axes of size 1, to have that shape."""
    return apply("BroadcastTo", input, shape, name=name)


def tile(input: TensorLike, multiples: TensorLike, name: str | None = None) -> Tensor:
    """`input` laid end to end `multiples[i]` times along each axis `i`."""
    return apply("Tile", input, multiples, name=name)


@or_axis_first(concat_dim="axis", values="values", name="name")
def concat(values: TensorLike, axis: TensorLike, name: str | None = "concat") -> Tensor:
    """Tensors joined end to end along an axis that they already have."""
    parts = list(values) if isinstance(values, (list, tuple)) else [values]
    if len(parts) == 1:
        if is_tensor(axis) and (not axis.dtype.is_integer or convert_to_tensor(axis).type.rank):
            raise ValueError(f"axis must be an integer, not {axis!r}. Put the tensors in a list.")
        with name_scope(name, "concat", parts):
            result = apply("Identity", parts[0], name=name)
        return formerly(result, name or "concat")
    return apply("ConcatV2", parts, axis, name=name)


def stack(
    values: Sequence[TensorLike] | Operand | Array, axis: int = 0, name: str | None = "stack"
) -> Tensor:
    """Tensors of one shape joined along a new axis."""
    if axis == 0:
        return convert_to_tensor(values, name=name)
    return apply("Pack", list(values), axis=axis, name=name)


def parallel_stack(values: Sequence[TensorLike], name: str | None = "parallel_stack") -> Tensor:
    """Tensors of one shape joined along a new first axis."""
    with name_scope(name, "parallel_stack", [values]):
        result = stack(values, name="ParallelConcat")
    return formerly(result, name if name and name != "parallel_stack" else "stack")


def unstack(
    value: TensorLike, num: int | None = None, axis: int = 0, name: str | None = "unstack"
) -> list[Tensor]:
    """The slices of `value` along `axis`, each without that axis."""
    x = convert_to_tensor(value)
    if num is None and x.type.shape is not None:
        num = x.type.shape[shapes.axis_index(axis, len(x.type.shape))]
    if num is None:
        raise ValueError(f"Cannot infer num from shape {x.shape}")
    return list(make_op("Unpack", x, num=num, axis=axis, name=name).outputs)


@or_axis_first(split_dim="axis", num_split="num_or_size_splits", value="value", name="name")
def split(
    value: TensorLike,
    num_or_size_splits: TensorLike,
    axis: TensorLike = 0,
    num: int | None = None,
    name: str | None = "split",
) -> list[Tensor]:
    """`value` cut along `axis` into that many equal parts, or into parts of those sizes."""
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
    paddings: TensorLike,
    mode: str = "CONSTANT",
    name: str | None = None,
    constant_values: TensorLike = 0,
) -> Tensor:
    """`tensor` with `paddings[i]` elements added before and after each axis `i`.

    They are `constant_values`, or a mirror image without the edge (REFLECT) or with it (SYMMETRIC).
    """
    if mode.upper() != "CONSTANT":
        return apply("MirrorPad", tensor, paddings, mode=mode.upper(), name=name)
    if isinstance(constant_values, (int, float, np.generic, np.ndarray)) and np.array_equal(
        constant_values, 0
    ):
        return apply("Pad", tensor, paddings, name=name)
    return apply("PadV2", tensor, paddings, constant_values, name=name)
