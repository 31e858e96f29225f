"""What lists, branches and loops need of the arrays that they work on.

They are written once, in primitives. The planner runs them on terms, and the exports on the arrays
of torch and jax.
"""

from __future__ import annotations

import abc
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from graphflow_format.ir.dtypes import Array, DType, as_dtype
from graphflow_format.ir.terms import Sizes


class NotStatic(Exception):
    """Something needs values or fixed shapes, and is being traced without them."""


class Value(Protocol):
    """A term, a library's array, a numpy array, or a list of one of those."""

    @property
    def shape(self) -> Sizes: ...

    @property
    def dtype(self) -> object: ...


def sizes(x: Value) -> Sizes:
    """The shape in plain integers, which under torch.compile it need not be."""
    return tuple(map(int, x.shape))


def dtype_of(x: Value) -> DType:
    """torch's dtypes are none of numpy's, and are told by their names."""
    given = x.dtype
    return as_dtype(given if isinstance(given, DType | np.dtype) else str(given).rpartition(".")[2])


class Arrays(abc.ABC):
    """Runs primitives on one kind of array. A numpy array may stand in for one of them."""

    def __init__(self, state: dict[str, Value]) -> None:
        self.state = state  # the latest value of each variable and random stream, by name

    @abc.abstractmethod
    def run(self, primitive: str, *operands: Value, **attrs: object) -> Value:
        """The result of a primitive. The operands are left as they are."""

    @abc.abstractmethod
    def array(self, x: Value) -> Value:
        """`x`, converted if it is numpy's."""

    @abc.abstractmethod
    def known(self, x: Value) -> Array | None:
        """The elements of `x`, or None if they will be known only later."""

    @abc.abstractmethod
    def checked(self, x: Value, dtype: DType, indices: Value, size: int) -> Value:
        """`x`, on condition that the indices, which are not known yet, are all below `size`."""

    def stop_gradient(self, x: Value) -> Value:
        return x

    def unstack(self, x: Value) -> Sequence[Value] | None:
        """The rows of an array, if taking them all at once costs less than taking each."""
        return None

    def expected(self, x: Value) -> Array | None:
        """`known` for a count, which may also be assumed and then checked."""
        return self.known(x)

    def needed(self, x: Value) -> Array:
        value = self.expected(x)
        if value is None:
            raise NotStatic("A shape depends on values")
        return value

    def zeros(self, shape: Sizes, dtype: DType) -> Value:
        return self.run("broadcast", np.zeros((), dtype.numpy), shape=shape)

    def reshape(self, x: Value, *shape: int) -> Value:
        return self.run("reshape", x, shape=shape)

    def nan_if(self, failed: Value, x: Value, dtype: DType) -> Value:
        """A library's trace cannot raise, so floats that follow from a failed check become NaN."""
        if not dtype.is_floating:
            return x
        nan, one = (np.array(number, dtype.numpy) for number in (np.nan, 1))
        return self.run("mul", x, self.run("select", failed, nan, one))


# A branch or an iteration as a primitive takes it: a pure function of arrays alone.
Body = Callable[..., Sequence[Value]]


class Tracer(Arrays):
    """Arrays that have the primitives of `plugin.CONTROL`."""

    @abc.abstractmethod
    def control(
        self, primitive: str, operands: Sequence[Value], bodies: Sequence[Body], **attrs: int | None
    ) -> Sequence[Value]:
        """The results of one of those. The bodies may use arrays that they are not given."""

    @abc.abstractmethod
    def trace(self, body: Body, operands: Sequence[Value]) -> None:
        """Call `body` on arrays that have only the types of `operands`, and keep nothing of it."""
