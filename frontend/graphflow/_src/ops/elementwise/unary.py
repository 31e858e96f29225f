"""Functions of each element of one tensor."""

from __future__ import annotations

from typing import overload

import numpy as np

from graphflow._src.core.build import apply
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow_format.ir.dtypes import DType


def _is_complex(x: object) -> bool:
    if hasattr(x, "dtype"):
        return isinstance(x.dtype, (DType, np.dtype)) and "complex" in x.dtype.name
    return any(map(_is_complex, x)) if isinstance(x, (list, tuple)) else isinstance(x, complex)


def _of_values(
    op_type: str, x: TensorLike | SparseTensor, name: str | None
) -> Tensor | SparseTensor:
    """An op that maps zero to zero, and so needs only the stored values of a sparse tensor."""
    if isinstance(x, SparseTensor):
        return x.with_values(apply(op_type, x.values, name=name))
    return apply(op_type, x, name=name)


@overload
def abs(x: TensorLike, name: str | None = None) -> Tensor: ...
@overload
def abs(x: SparseTensor, name: str | None = None) -> SparseTensor: ...
def abs(x: TensorLike | SparseTensor, name: str | None = None) -> Tensor | SparseTensor:
    """The magnitude of each element."""
    return _of_values("ComplexAbs" if _is_complex(x) else "Abs", x, name)


@overload
def negative(x: TensorLike, name: str | None = None) -> Tensor: ...
@overload
def negative(x: SparseTensor, name: str | None = None) -> SparseTensor: ...
def negative(x: TensorLike | SparseTensor, name: str | None = None) -> Tensor | SparseTensor:
    """Each element with its sign flipped."""
    return _of_values("Neg", x, name)


@overload
def sign(x: TensorLike, name: str | None = None) -> Tensor: ...
@overload
def sign(x: SparseTensor, name: str | None = None) -> SparseTensor: ...
def sign(x: TensorLike | SparseTensor, name: str | None = None) -> Tensor | SparseTensor:
    """-1, 0 or 1 for each element below, at or above zero, and `x / abs(x)` for a complex one."""
    if isinstance(x, SparseTensor):
        return x.with_values(sign(x.values, name))
    if _is_complex(x):
        z = apply("StopGradient", x)
        return apply("DivNoNan", z, apply("Cast", abs(z), dtype=z.dtype), name=name or "Sign")
    return apply("Sign", x, name=name)


@overload
def square(x: TensorLike, name: str | None = None) -> Tensor: ...
@overload
def square(x: SparseTensor, name: str | None = None) -> SparseTensor: ...
def square(x: TensorLike | SparseTensor, name: str | None = None) -> Tensor | SparseTensor:
    """Each element times itself."""
    return _of_values("Square", x, name)


@overload
def sqrt(x: TensorLike, name: str | None = None) -> Tensor: ...
@overload
def sqrt(x: SparseTensor, name: str | None = None) -> SparseTensor: ...
def sqrt(x: TensorLike | SparseTensor, name: str | None = None) -> Tensor | SparseTensor:
    """The square root of each element, which is NaN below zero."""
    return _of_values("Sqrt", x, name)


def floor(x: TensorLike, name: str | None = None) -> Tensor:
    """Each element rounded down to a whole number."""
    return apply("Floor", x, name=name)


def ceil(x: TensorLike, name: str | None = None) -> Tensor:
    """Each element rounded up to a whole number."""
    return apply("Ceil", x, name=name)


def round(x: TensorLike, name: str | None = None) -> Tensor:
    """The nearest whole number to each element. A half goes to the even one."""
    return apply("Round", x, name=name)


def rint(x: TensorLike, name: str | None = None) -> Tensor:
    """The nearest whole number to each float. A half goes to the even one."""
    return apply("Rint", x, name=name)


def rsqrt(x: TensorLike, name: str | None = None) -> Tensor:
    """`1 / sqrt(x)` for each element."""
    return apply("Rsqrt", x, name=name)


def reciprocal(x: TensorLike, name: str | None = None) -> Tensor:
    """`1 / x` for each element."""
    return apply("Reciprocal", x, name=name)


def sigmoid(x: TensorLike, name: str | None = None) -> Tensor:
    """The logistic function, `1 / (1 + exp(-x))`."""
    return apply("Sigmoid", x, name=name)


def exp(x: TensorLike, name: str | None = None) -> Tensor:
    """e to the power of each element."""
    return apply("Exp", x, name=name)


def expm1(x: TensorLike, name: str | None = None) -> Tensor:
    """`exp(x) - 1`, without the loss of precision near zero."""
    return apply("Expm1", x, name=name)


def log(x: TensorLike, name: str | None = None) -> Tensor:
    """The natural logarithm of each element."""
    return apply("Log", x, name=name)


def log1p(x: TensorLike, name: str | None = None) -> Tensor:
    """`log(1 + x)`, without the loss of precision near zero."""
    return apply("Log1p", x, name=name)


def sin(x: TensorLike, name: str | None = None) -> Tensor:
    """The sine of each angle, given in radians."""
    return apply("Sin", x, name=name)


def cos(x: TensorLike, name: str | None = None) -> Tensor:
    """The cosine of each angle, given in radians."""
    return apply("Cos", x, name=name)


def tan(x: TensorLike, name: str | None = None) -> Tensor:
    """The tangent of each angle, given in radians."""
    return apply("Tan", x, name=name)


def asin(x: TensorLike, name: str | None = None) -> Tensor:
    """The angle from -pi/2 to pi/2 whose sine is `x`."""
    return apply("Asin", x, name=name)


def acos(x: TensorLike, name: str | None = None) -> Tensor:
    """The angle from 0 to pi whose cosine is `x`."""
    return apply("Acos", x, name=name)


def atan(x: TensorLike, name: str | None = None) -> Tensor:
    """The angle from -pi/2 to pi/2 whose tangent is `x`."""
    return apply("Atan", x, name=name)


def sinh(x: TensorLike, name: str | None = None) -> Tensor:
    """The hyperbolic sine, `(exp(x) - exp(-x)) / 2`."""
    return apply("Sinh", x, name=name)


def cosh(x: TensorLike, name: str | None = None) -> Tensor:
    """The hyperbolic cosine, `(exp(x) + exp(-x)) / 2`."""
    return apply("Cosh", x, name=name)


@overload
def tanh(x: TensorLike, name: str | None = None) -> Tensor: ...
@overload
def tanh(x: SparseTensor, name: str | None = None) -> SparseTensor: ...
def tanh(x: TensorLike | SparseTensor, name: str | None = None) -> Tensor | SparseTensor:
    """The hyperbolic tangent, which runs from -1 to 1."""
    return _of_values("Tanh", x, name)


def asinh(x: TensorLike, name: str | None = None) -> Tensor:
    """The inverse of `sinh`."""
    return apply("Asinh", x, name=name)


def acosh(x: TensorLike, name: str | None = None) -> Tensor:
    """The inverse of `cosh`, which is NaN below 1."""
    return apply("Acosh", x, name=name)


def atanh(x: TensorLike, name: str | None = None) -> Tensor:
    """The inverse of `tanh`, which is NaN outside [-1, 1]."""
    return apply("Atanh", x, name=name)


@overload
def erf(x: TensorLike, name: str | None = None) -> Tensor: ...
@overload
def erf(x: SparseTensor, name: str | None = None) -> SparseTensor: ...
def erf(x: TensorLike | SparseTensor, name: str | None = None) -> Tensor | SparseTensor:
    """The error function, which runs from -1 to 1."""
    return _of_values("Erf", x, name)


def erfc(x: TensorLike, name: str | None = None) -> Tensor:
    """`1 - erf(x)`, without the loss of precision for large `x`."""
    return apply("Erfc", x, name=name)


def lgamma(x: TensorLike, name: str | None = None) -> Tensor:
    """The logarithm of the magnitude of the gamma function."""
    return apply("Lgamma", x, name=name)


def digamma(x: TensorLike, name: str | None = None) -> Tensor:
    """The derivative of `lgamma`."""
    return apply("Digamma", x, name=name)


def is_nan(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether each element is NaN."""
    return apply("IsNan", x, name=name)


def is_inf(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether each element is an infinity, of either sign."""
    return apply("IsInf", x, name=name)


def is_finite(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether each element is neither infinite nor NaN."""
    return apply("IsFinite", x, name=name)


def logical_not(x: TensorLike, name: str | None = None) -> Tensor:
    """The opposite of each bool."""
    return apply("LogicalNot", x, name=name)


def log_sigmoid(x: TensorLike, name: str | None = None) -> Tensor:
    """`log(sigmoid(x))`, which does not underflow for very negative `x`."""
    with name_scope(name, "LogSigmoid", [x]) as scope:
        return negative(apply("Softplus", negative(x)), scope)


def check_numerics(tensor: TensorLike, message: str, name: str | None = None) -> Tensor:
    """`tensor`, or a failed run that reports `message` if it holds a NaN or an infinity."""
    return apply("CheckNumerics", tensor, message=message, name=name)
