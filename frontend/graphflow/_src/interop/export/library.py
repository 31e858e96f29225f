"""What it takes to run a program on the arrays of torch or jax, which then differentiate it."""

from __future__ import annotations

import abc
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Protocol, Self, cast

import numpy as np

from graphflow_backends.planner.arrays import Arrays, NotStatic, Tracer, Value
from graphflow_backends.planner.control import Function, Loop, branch, repeat, scan
from graphflow_backends.plugin import Kernel
from graphflow_format.ir.dtypes import Array, DType
from graphflow_format.ir.terms import Sizes, Term

if TYPE_CHECKING:
    from graphflow._src.interop.export.gradients import OwnGradient


class Library(Arrays):
    """One call of a model.

    Small values that follow from constants and shapes stay numpy arrays, known even in a trace.
    """

    kernels: ClassVar[Mapping[str, Kernel]]

    @classmethod
    @abc.abstractmethod
    def kernel(cls, term: Term) -> Callable[..., Value]:
        """A term as a function of its operands, which it leaves unchanged."""

    @abc.abstractmethod
    def from_numpy(self, array: Array) -> Value: ...

    @abc.abstractmethod
    def to_numpy(self, x: Value) -> Array | None:
        """None if the array has no values."""

    @abc.abstractmethod
    def apply(self, op: OwnGradient, operands: Sequence[Value]) -> Sequence[Value]:
        """`op.forward`, with `op.backward` for its gradient."""

    @abc.abstractmethod
    def draw(self, op: str, shape: Sizes, dtype: DType) -> Value:
        """The result of a random op."""

    def scan(self, loop: Loop[Self], values: Sequence[Value]) -> list[Value] | None:
        """A whole loop, if there is a better way than to run each iteration."""
        return None

    def repeat(self, loop: Loop[Self], going_on: Value, values: Sequence[Value]) -> list[Value]:
        """The rest of a loop whose condition has no value."""
        raise NotStatic("The loop's condition needs values")

    def choose(
        self, sides: Sequence[Function[Self]], condition: Value, values: Sequence[Value]
    ) -> list[Value]:
        """The results of an If or a Case whose first input has no value. An else comes first."""
        raise NotStatic("The condition needs values")

    def array(self, x: Value) -> Value:
        return self.from_numpy(x) if isinstance(x, np.ndarray) else x

    def known(self, x: Value) -> Array | None:
        return x if isinstance(x, np.ndarray) else self.to_numpy(x)

    def run(self, primitive: str, *operands: Value, **attrs: object) -> Value:
        result: Value = self.kernels[primitive](*map(self.array, operands), **attrs)
        return result

    def checked(self, x: Value, dtype: DType, indices: Value, size: int) -> Value:
        failed = any_outside(indices, 0, size)
        if isinstance(failed, np.ndarray) and not failed:
            return x
        return self.nan_if(failed, x, dtype)


class TracingLibrary(Library, Tracer):
    """One that takes loops and branches as the planner's `scan`, `while` and `cond`."""

    # A loop that may stop early is run up to its bound only if that is no more than this.
    longest_scan: ClassVar[int]

    def scan(self, loop: Loop[Self], values: Sequence[Value]) -> list[Value] | None:
        """Every loop with a bound, since only those can be differentiated or written out."""
        before = dict(self.state)
        try:
            trips, is_exact = loop.trips(self, values)
            if trips is None or not is_exact:
                bounds = (trips, *loop.room(self, values), self.longest_scan + 1)
                if (trips := min(x for x in bounds if x is not None)) > self.longest_scan:
                    return None
            return scan(self, loop, values, trips, is_exact)
        except NotStatic:  # and then it is unrolled, if its condition is known
            self.state = before
            return None

    def repeat(self, loop: Loop[Self], going_on: Value, values: Sequence[Value]) -> list[Value]:
        return repeat(self, loop, going_on, values)

    def choose(
        self, sides: Sequence[Function[Self]], condition: Value, values: Sequence[Value]
    ) -> list[Value]:
        return branch(self, sides, condition, values)


class _Ordered(Protocol):
    """The operators that the arrays of numpy, torch and jax share."""

    def __lt__(self, bound: int) -> Array: ...

    def __gt__(self, bound: int) -> Array: ...


def any_outside(x: Value, low: int, high: int) -> Value:
    """Whether an array of numpy's or of a library's has an element that is not in [low, high)."""
    limits = np.iinfo(np.int32)  # an index may be held in less than its own dtype
    numbers = cast(_Ordered, x)
    failed: Value = ((numbers < max(low, limits.min)) | (numbers > min(high - 1, limits.max))).any()
    return np.asarray(failed) if isinstance(x, np.ndarray) else failed
