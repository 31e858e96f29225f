"""Functions that combine the elements of several tensors, which are broadcast together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import overload

from graphflow._src.core.build import apply, convert_alike, convert_to_tensor
from graphflow._src.core.indexed_slices import IndexedSlices
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, Gradient, ShapeLike, TensorLike
from graphflow._src.ops.elementwise.casts import cast
from graphflow._src.ops.elementwise.unary import logical_not
from graphflow._src.ops.typing import Dense
from graphflow_format.ir import dtypes


def _sum_of(op_type: str, x: TensorLike, y: TensorLike, name: str | None) -> Tensor:
    if isinstance(x, (str, bytes)) or getattr(x, "dtype", None) is dtypes.string:
        return apply("StringJoin", [x, y], separator="", name=name or op_type)
    return apply(op_type, x, y, name=name)


def add(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x + y` for each pair of elements. Strings are joined."""
    return _sum_of("Add", x, y, name)


def add_v2(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The op of `x + y`, which differs from that of `add` only in its type."""
    return _sum_of("AddV2", x, y, name)


def subtract(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x - y` for each pair of elements."""
    return apply("Sub", x, y, name=name)


def multiply(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x * y` for each pair of elements."""
    return apply("Mul", x, y, name=name)


def pow(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x` to the power of `y`."""
    return apply("Pow", x, y, name=name)


def realdiv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x / y` for floats."""
    return apply("RealDiv", x, y, name=name)


def floor_div(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x / y`, rounded down to a whole number."""
    return apply("FloorDiv", x, y, name=name)


def floormod(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The remainder of `floor_div`, which has the sign of `y`."""
    return apply("FloorMod", x, y, name=name)


def truncatediv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The quotient of integers, rounded towards zero as in C."""
    return apply("TruncateDiv", x, y, name=name)


def truncatemod(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The remainder of `truncatediv`, which has the sign of `x`."""
    return apply("TruncateMod", x, y, name=name)


mod = floormod


def floordiv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Python's `//`: the quotient rounded down."""
    return apply("FloorDiv", x, y, name=name or "floordiv")


def div_no_nan(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x / y`, but zero wherever `y` is zero."""
    return apply("DivNoNan", x, y, name=name or "div_no_nan")


def multiply_no_nan(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x * y`, but zero wherever `y` is zero, even if `x` is infinite or NaN."""
    return apply("MulNoNan", x, y, name=name or "multiply_no_nan")


def truediv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Python 3's `/`: integers become floats wide enough to hold them."""
    with name_scope(name, "truediv", [x, y]) as scope:
        x, y = convert_alike(x, y)
        if x.dtype is y.dtype and x.dtype.is_integer:
            wide = dtypes.float32 if x.dtype.size <= 2 else dtypes.float64
            x, y = cast(x, wide), cast(y, wide)
        return realdiv(x, y, scope)


divide = truediv


def div(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Python 2's `/`: integers are floored."""
    with name_scope(name, "div", [x, y]) as scope:
        x, y = convert_alike(x, y)
        return (floor_div if x.dtype.is_integer else realdiv)(x, y, scope)


def maximum(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The larger of each pair of elements."""
    return apply("Maximum", x, y, name=name)


def minimum(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The smaller of each pair of elements."""
    return apply("Minimum", x, y, name=name)


def squared_difference(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`(x - y) ** 2` for each pair of elements."""
    return apply("SquaredDifference", x, y, name=name)


def xlogy(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x * log(y)`, but zero wherever `x` is zero."""
    return apply("Xlogy", x, y, name=name)


def xdivy(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x / y`, but zero wherever `x` is zero."""
    return apply("Xdivy", x, y, name=name)


def atan2(y: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """The angle of each point (x, y), from -pi to pi."""
    return apply("Atan2", y, x, name=name)


def polygamma(a: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """The `a`th derivative of `digamma`. `a` is one whole number for all of `x`."""
    with name_scope(name, "Polygamma", [a, x]) as scope:
        return apply("Polygamma", cast(a, dtypes.int32), x, name=scope)


def equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Whether `x == y`, for each pair of elements."""
    return apply("Equal", x, y, name=name)


def not_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Whether `x != y`, for each pair of elements."""
    return apply("NotEqual", x, y, name=name)


def less(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Whether `x < y`, for each pair of elements."""
    return apply("Less", x, y, name=name)


def less_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Whether `x <= y`, for each pair of elements."""
    return apply("LessEqual", x, y, name=name)


def greater(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Whether `x > y`, for each pair of elements."""
    return apply("Greater", x, y, name=name)


def greater_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Whether `x >= y`, for each pair of elements."""
    return apply("GreaterEqual", x, y, name=name)


def logical_and(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Whether both of each pair of bools are true."""
    return apply("LogicalAnd", x, y, name=name)


def logical_or(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Whether at least one of each pair of bools is true."""
    return apply("LogicalOr", x, y, name=name)


def logical_xor(x: TensorLike, y: TensorLike, name: str | None = "LogicalXor") -> Tensor:
    """Whether exactly one of each pair of bools is true."""
    return logical_and(logical_or(x, y), logical_not(logical_and(x, y)), name)


@overload
def scalar_mul(scalar: TensorLike, x: Dense, name: str | None = None) -> Tensor: ...
@overload
def scalar_mul(scalar: TensorLike, x: IndexedSlices, name: str | None = None) -> IndexedSlices: ...
def scalar_mul(scalar: TensorLike, x: TensorLike, name: str | None = None) -> Gradient:
    """`x` times one number. IndexedSlices stay sparse."""
    factor = convert_to_tensor(scalar, getattr(x, "dtype", None), "scalar")
    factor.shape.assert_has_rank(0)
    if isinstance(x, IndexedSlices):
        return x.with_values(multiply(factor, x.values, name))
    return multiply(factor, x, name)


def add_n(inputs: Sequence[TensorLike], name: str | None = None) -> Tensor:
    """The sum of a list of tensors of one shape."""
    if not isinstance(inputs, (list, tuple)) or not inputs:
        raise ValueError("add_n needs a list of at least one tensor")
    if len(inputs) == 1 and name is None:
        return convert_to_tensor(inputs[0])
    return apply("AddN", inputs, name=name)


def accumulate_n(
    inputs: Sequence[TensorLike],
    shape: ShapeLike = None,
    tensor_dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """The sum of a list of tensors, checked against `shape` and `tensor_dtype`."""
    total = add_n(inputs, name or "AccumulateNV2")
    if tensor_dtype is not None and total.dtype != tensor_dtype:
        raise TypeError(f"tensor_dtype is {tensor_dtype}, but the inputs are {total.dtype.name}")
    total.set_shape(shape)
    return total
