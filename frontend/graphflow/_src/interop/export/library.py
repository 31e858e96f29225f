"""What it takes to run a program on the arrays of torch or jax, which then differentiate it."""

from __future__ import annotations

import abc
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from graphflow_backends.plugin import Kernel
from graphflow_format.ir.dtypes import Array, DType
from graphflow_format.ir.terms import Sizes, Term

if TYPE_CHECKING:
    from graphflow._src.interop.export.evaluation import Branch, Loop
    from graphflow._src.interop.export.gradients import OwnGradient


class NotStatic(Exception):
    """Something needs values or fixed shapes, and the library is tracing without them."""


class Library(abc.ABC):
    """One call of a model.

    Small values that follow from constants and shapes stay numpy arrays, known even in a trace.
    """

    kernels: ClassVar[Mapping[str, Kernel]]

    def __init__(self, state: dict[str, Any]) -> None:
        self.state = state  # each variable's latest value

    @classmethod
    @abc.abstractmethod
    def kernel(cls, term: Term) -> Callable[..., Any]:
        """A term as a function of its operands, which it leaves unchanged."""

    @abc.abstractmethod
    def from_numpy(self, array: Array) -> Any: ...

    @abc.abstractmethod
    def to_numpy(self, x: Any) -> Array | None:
        """None if the array has no values."""

    @abc.abstractmethod
    def stop_gradient(self, x: Any) -> Any: ...

    @abc.abstractmethod
    def apply(self, op: OwnGradient, operands: Sequence[Any]) -> Sequence[Any]:
        """`op.forward`, with `op.backward` for its gradient."""

    @abc.abstractmethod
    def draw(self, op: str, shape: Sizes, dtype: DType) -> Any:
        """The result of a random op."""

    def unstack(self, x: Any) -> Sequence[Any] | None:
        """The rows of an array, if taking them all at once costs less than taking each."""
        return None

    def scan(self, loop: Loop, values: Sequence[Any]) -> Sequence[Any] | None:
        """A whole loop, if there is a better way than to run each iteration."""
        return None

    def repeat(self, loop: Loop, values: Sequence[Any]) -> Sequence[Any]:
        """The rest of a loop whose condition has no value."""
        raise NotStatic("The loop's condition needs values")

    def choose(self, branch: Branch, condition: Any, values: Sequence[Any]) -> Sequence[Any]:
        """The results of a branch whose condition has no value."""
        raise NotStatic("The condition needs values")

    def array(self, x: Any) -> Any:
        return self.from_numpy(x) if isinstance(x, np.ndarray) else x

    def known(self, x: Any) -> Array | None:
        return x if isinstance(x, np.ndarray) else self.to_numpy(x)

    def needed(self, x: Any) -> Array:
        value = self.known(x)
        if value is None:
            raise NotStatic("A shape depends on values")
        return value

    def run(self, primitive: str, *operands: Any, **attrs: Any) -> Any:
        return self.kernels[primitive](*map(self.array, operands), **attrs)

    def spoiled(self, x: Any, failed: Any, dtype: DType) -> Any:
        """A trace cannot raise, so floats that follow from a failed check become NaN."""
        if not dtype.is_floating:
            return x
        nan, one = (np.array(number, dtype.numpy) for number in (np.nan, 1))
        return self.run("mul", x, self.run("select", failed, nan, one))

    def zeros(self, shape: Sizes, dtype: DType) -> Any:
        return self.run("broadcast", np.zeros((), dtype.numpy), shape=shape)
