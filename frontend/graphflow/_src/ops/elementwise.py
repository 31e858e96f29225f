"""Arithmetic, comparisons and casts, element by element."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphflow._src.core.build import apply, convert_alike, convert_to_tensor
from graphflow._src.core.indexed_slices import IndexedSlices
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Tensor, TensorLike
from graphflow_format.ir import dtypes
from graphflow_format.ir.dtypes import as_dtype

# These work on a SparseTensor's values, because they leave a zero as it is.
_KEEP_ZERO = frozenset({"Abs", "Neg", "Sign", "Square", "Sqrt", "Tanh", "Erf"})


def unary(op_type: str, default_name: str | None = None) -> Callable[..., Tensor]:
    def function(x: TensorLike, name: str | None = None) -> Any:
        if isinstance(x, SparseTensor) and op_type in _KEEP_ZERO:
            return x.with_values(function(x.values, name))
        return apply(op_type, x, name=name or default_name)

    return function


def binary(op_type: str, default_name: str | None = None) -> Callable[..., Tensor]:
    def function(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
        return apply(op_type, x, y, name=name or default_name)

    return function


abs, negative, sign, square = map(unary, ["Abs", "Neg", "Sign", "Square"])
floor, ceil, round, rint = map(unary, ["Floor", "Ceil", "Round", "Rint"])
sqrt, rsqrt, reciprocal, sigmoid = map(unary, ["Sqrt", "Rsqrt", "Reciprocal", "Sigmoid"])
exp, expm1, log, log1p = map(unary, ["Exp", "Expm1", "Log", "Log1p"])
sin, cos, tan, asin, acos, atan = map(unary, ["Sin", "Cos", "Tan", "Asin", "Acos", "Atan"])
sinh, cosh, tanh = map(unary, ["Sinh", "Cosh", "Tanh"])
asinh, acosh, atanh = map(unary, ["Asinh", "Acosh", "Atanh"])
erf, erfc, lgamma, digamma = map(unary, ["Erf", "Erfc", "Lgamma", "Digamma"])
is_nan, is_inf, is_finite, logical_not = map(unary, ["IsNan", "IsInf", "IsFinite", "LogicalNot"])

subtract, multiply, pow = map(binary, ["Sub", "Mul", "Pow"])
realdiv, floor_div, floormod = map(binary, ["RealDiv", "FloorDiv", "FloorMod"])
floordiv, mod = binary("FloorDiv", "floordiv"), floormod
truncatediv, truncatemod = map(binary, ["TruncateDiv", "TruncateMod"])
maximum, minimum, squared_difference = map(binary, ["Maximum", "Minimum", "SquaredDifference"])
div_no_nan, multiply_no_nan = (
    binary("DivNoNan", "div_no_nan"),
    binary("MulNoNan", "multiply_no_nan"),
)
xlogy, xdivy = map(binary, ["Xlogy", "Xdivy"])
equal, not_equal, less, less_equal = map(binary, ["Equal", "NotEqual", "Less", "LessEqual"])
greater, greater_equal = map(binary, ["Greater", "GreaterEqual"])
logical_and, logical_or = map(binary, ["LogicalAnd", "LogicalOr"])


def _sum_of(op_type: str, x: TensorLike, y: TensorLike, name: str | None) -> Tensor:
    if isinstance(x, (str, bytes)) or getattr(x, "dtype", None) is dtypes.string:
        return apply("StringJoin", [x, y], separator="", name=name or op_type)
    return apply(op_type, x, y, name=name)


def add(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    return _sum_of("Add", x, y, name)


def add_v2(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The op of `x + y`, which differs from that of `add` only in its type."""
    return _sum_of("AddV2", x, y, name)


def atan2(y: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    return apply("Atan2", y, x, name=name)


def logical_xor(x: TensorLike, y: TensorLike, name: str | None = "LogicalXor") -> Tensor:
    return logical_and(logical_or(x, y), logical_not(logical_and(x, y)), name)


def polygamma(a: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """`a` is one whole number for all of `x`."""
    with name_scope(name, "Polygamma", [a, x]) as scope:
        return apply("Polygamma", cast(a, dtypes.int32), x, name=scope)


def log_sigmoid(x: TensorLike, name: str | None = None) -> Tensor:
    with name_scope(name, "LogSigmoid", [x]) as scope:
        return negative(apply("Softplus", negative(x)), scope)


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
        return (realdiv if x.dtype.is_floating else floor_div)(x, y, scope)


def scalar_mul(scalar: TensorLike, x: Any, name: str | None = None) -> Any:
    factor = convert_to_tensor(scalar, getattr(x, "dtype", None), "scalar")
    factor.shape.assert_has_rank(0)
    if isinstance(x, IndexedSlices):
        return x.with_values(multiply(factor, x.values, name))
    return multiply(factor, x, name)


def add_n(inputs: Sequence[TensorLike], name: str | None = None) -> Tensor:
    if not isinstance(inputs, (list, tuple)) or not inputs:
        raise ValueError("add_n needs a list of at least one tensor")
    if len(inputs) == 1 and name is None:
        return convert_to_tensor(inputs[0])
    return apply("AddN", inputs, name=name)


def accumulate_n(
    inputs: Sequence[TensorLike], shape: Any = None, tensor_dtype: Any = None, name: Any = None
) -> Tensor:
    total = convert_to_tensor(add_n(inputs, name or "AccumulateNV2"), tensor_dtype)
    total.set_shape(shape)
    return total


def cast(x: TensorLike, dtype: Any, name: str | None = None) -> Any:
    if isinstance(x, (IndexedSlices, SparseTensor)):
        with name_scope(name, "Cast", [x]) as scope:
            return x.with_values(cast(x.values, dtype, scope))
    with name_scope(name, "Cast", [x]) as scope:
        x = convert_to_tensor(x, name="x")
        return x if x.dtype is as_dtype(dtype) else apply("Cast", x, dtype=dtype, name=scope)


def _cast_to(dtype: dtypes.DType, default_name: str) -> Callable[..., Any]:
    def function(x: TensorLike, name: str | None = default_name) -> Any:
        return x if isinstance(x, Tensor) and x.dtype is dtype else cast(x, dtype, name)

    return function


to_float, to_double = _cast_to(dtypes.float32, "ToFloat"), _cast_to(dtypes.float64, "ToDouble")
to_int32, to_int64 = _cast_to(dtypes.int32, "ToInt32"), _cast_to(dtypes.int64, "ToInt64")


def saturate_cast(value: TensorLike, dtype: Any, name: str | None = None) -> Any:
    with name_scope(name, "saturate_cast", [value]) as scope:
        x, target = convert_to_tensor(value, name="value"), as_dtype(dtype)
        if float(x.dtype.min) < float(target.min):
            x = maximum(x, target.min)
        if float(x.dtype.max) > float(target.max):
            # The target's largest value may round up on its way into a float.
            top = x.dtype.as_numpy_dtype(target.max)
            x = minimum(x, np.nextafter(top, 0) if int(top) > int(target.max) else top)
        return cast(x, target, scope)


def check_numerics(tensor: TensorLike, message: str, name: str | None = None) -> Tensor:
    return apply("CheckNumerics", tensor, message=message, name=name)
