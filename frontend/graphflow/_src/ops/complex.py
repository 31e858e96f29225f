"""The parts of complex numbers. Each function also takes real ones."""

from __future__ import annotations

import math

from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops.elementwise import cast
from graphflow_format.ir.dtypes import NUMBERS, complex64, complex128
from graphflow_format.ops.schema import require_dtype


def complex(real: TensorLike, imag: TensorLike, name: str | None = None) -> Tensor:
    """`real + 1j * imag`: complex64 from float32, and complex128 from float64."""
    return apply("Complex", real, imag, name=name)


def real(input: TensorLike, name: str | None = None) -> Tensor:
    """The real part of each element."""
    x = convert_to_tensor(input, name="input")
    return apply("Real", x, name=name) if x.dtype.is_complex else x


def imag(input: TensorLike, name: str | None = None) -> Tensor:
    """The imaginary part of each element."""
    x = convert_to_tensor(input, name="input")
    return apply("Imag", x, name=name) if x.dtype.is_complex else arrays.zeros_like(x, name=name)


def conj(x: TensorLike, name: str | None = None) -> Tensor:
    """Each element with the sign of its imaginary part flipped."""
    x = convert_to_tensor(x, name="x")
    require_dtype(x.dtype, NUMBERS)
    return apply("Conj", x, name=name) if x.dtype.is_complex else x


def angle(input: TensorLike, name: str | None = None) -> Tensor:
    """The argument of each element, from -pi to pi."""
    with name_scope(name, "Angle", [input]) as scope:
        x = convert_to_tensor(input, name="input")
        return (
            apply("Angle", x, name=scope) if x.dtype.is_complex else cast(x < 0, x.dtype) * math.pi
        )


def to_complex64(x: TensorLike, name: str | None = "ToComplex64") -> Tensor:
    """`x` as complex64."""
    return cast(x, complex64, name)


def to_complex128(x: TensorLike, name: str | None = "ToComplex128") -> Tensor:
    """`x` as complex128."""
    return cast(x, complex128, name)
