"""Partly known shapes, and the type of a tensor. None stands for an unknown size or rank."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import zip_longest
from typing import Any, NamedTuple, TypeGuard, TypeVar

from graphflow_format.ir.dtypes import DType

Dim = int | None
Dims = tuple[Dim, ...]
Shape = Dims | None

_D = TypeVar("_D", bound=Dim)

MAX_RANK = 32


class TensorType(NamedTuple):
    """What is known of a tensor before it is computed.

    `value` lets static shapes flow through `reshape(x, [shape(x)[0], 8])`: for a scalar or a
    small integer tensor it is a number or nested tuples of numbers, with None where unknown.
    """

    dtype: DType
    shape: Shape
    value: Any = None

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    def __str__(self) -> str:
        return f"{self.dtype.name}{describe(self.shape)}"


def describe(shape: Shape) -> str:
    if shape is None:
        return "[...]"
    return f"[{', '.join('?' if dim is None else str(dim) for dim in shape)}]"


def unknown(rank: int | None) -> Shape:
    return None if rank is None else (None,) * rank


def is_known(shape: Shape) -> TypeGuard[tuple[int, ...]]:
    return shape is not None and None not in shape


def size(shape: Shape) -> Dim:
    if shape is None or None in shape:
        return None
    return math.prod(dim or 0 for dim in shape)


def total(dims: Iterable[Dim]) -> Dim:
    terms = list(dims)
    return None if None in terms else sum(dim or 0 for dim in terms)


def checked(shape: Shape) -> Shape:
    """`shape`, if it can be the shape of a tensor."""
    if shape is not None:
        if len(shape) > MAX_RANK:
            raise ValueError(f"A tensor has at most {MAX_RANK} dimensions, not {len(shape)}")
        if any(dim is not None and dim < 0 for dim in shape):
            raise ValueError(f"Dimensions must be >= 0, but the shape is {describe(shape)}")
    return shape


def compatible(a: Shape, b: Shape) -> bool:
    if a is None or b is None:
        return True
    return len(a) == len(b) and all(
        m == n or m is None or n is None for m, n in zip(a, b, strict=True)
    )


def merge_dims(m: Dim, n: Dim) -> Dim:
    if m is not None and n is not None and m != n:
        raise ValueError(f"Dimensions must be equal, but are {m} and {n}")
    return n if m is None else m


def merge(a: Shape, b: Shape) -> Shape:
    """All that is known of a shape that is both `a` and `b`."""
    if a is None or b is None or a == b:
        return b if a is None else a
    if not compatible(a, b):
        raise ValueError(f"Shapes {describe(a)} and {describe(b)} are incompatible")
    return tuple(map(merge_dims, a, b))


def either(a: Shape, b: Shape) -> Shape:
    """All that is known of a shape that is one of `a` and `b`."""
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(m if m == n else None for m, n in zip(a, b, strict=True))


def broadcast(a: Shape, b: Shape) -> Shape:
    if a is None or b is None:
        return None
    if a == b or not b:
        return a
    pairs = zip_longest(reversed(a), reversed(b), fillvalue=1)
    return tuple([n if m == 1 else m if n == 1 else merge_dims(m, n) for m, n in pairs][::-1])


def with_rank(shape: Shape, rank: int) -> Dims:
    if shape is None:
        return (None,) * rank
    if len(shape) != rank:
        raise ValueError(f"Shape must be rank {rank} but is rank {len(shape)}")
    return shape


def require_rank(shape: Shape, least: int) -> None:
    if shape is not None and len(shape) < least:
        raise ValueError(f"Shape must be at least rank {least} but is rank {len(shape)}")


def join(*parts: Shape) -> Shape:
    """The dimensions of all `parts`, one after another."""
    if None in parts:
        return None
    return tuple(dim for part in parts for dim in part or ())


def replace(shape: tuple[_D, ...], axis: int, *dims: _D) -> tuple[_D, ...]:
    """`shape` with `dims`, or nothing, in place of the dimension at `axis`."""
    return (*shape[:axis], *dims, *shape[axis + 1 :])


def axis_index(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ValueError(f"Axis {axis} is out of range for a tensor of rank {rank}")
    return axis % rank


def axis_set(axes: int | Iterable[int], rank: int) -> tuple[int, ...]:
    """The given axes, counted from the front and in ascending order."""
    listed = [axes] if isinstance(axes, int) else list(axes)
    indices = sorted({axis_index(axis, rank) for axis in listed})
    if len(indices) != len(listed):
        raise ValueError(f"Axes {listed} name one dimension twice")
    return tuple(indices)
