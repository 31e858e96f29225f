"""tf.bitwise: operations on the bits of integers."""

from __future__ import annotations

from graphflow._src.core.build import apply
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike


def bitwise_and(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The bits that are set in both `x` and `y`."""
    return apply("BitwiseAnd", x, y, name=name)


def bitwise_or(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The bits that are set in `x`, in `y` or in both."""
    return apply("BitwiseOr", x, y, name=name)


def bitwise_xor(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The bits in which `x` and `y` differ."""
    return apply("BitwiseXor", x, y, name=name)


def left_shift(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x` with its bits moved `y` places towards the high end."""
    return apply("LeftShift", x, y, name=name)


def right_shift(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x` with its bits moved `y` places towards the low end. A sign is kept."""
    return apply("RightShift", x, y, name=name)


def invert(x: TensorLike, name: str | None = None) -> Tensor:
    """`x` with every bit flipped."""
    return apply("Invert", x, name=name)
