"""What an eager plugin supplies, beyond its kernels."""

from __future__ import annotations

import abc
import functools
from collections.abc import Callable
from typing import Any

from graphflow_backends.eager.arena import Scratch
from graphflow_backends.eager.codegen import generate
from graphflow_backends.eager.interpreter import interpret
from graphflow_backends.plugin import Executable, Kernel, Plugin, Segment
from graphflow_format.ir.dtypes import Array, DType
from graphflow_format.ir.terms import Sizes, Term

# writer(*operands, out) puts the result in `out`, which is contiguous. For an elementwise
# primitive, `out` may be one of the operands.
Writer = Callable[..., object]


class EagerPlugin(Plugin):
    """Interprets a cold segment, and runs a hot one as a straight line over reused buffers.

    Its kernels give fresh arrays, with three exceptions. Those for `aliasing.VIEWS` may give views.
    Those for `scatter_*` update their first operand, which is contiguous. That for `check` gives
    a value that is out of range, or None.
    """

    def __init__(self) -> None:
        self.scratch = Scratch()

    @abc.abstractmethod
    def empty(self, shape: Sizes, dtype: DType) -> object:
        """A fresh contiguous array."""

    @abc.abstractmethod
    def carve(self, memory: Any, shape: Sizes, dtype: DType) -> object:
        """An array over the start of a vector of uint8."""

    @abc.abstractmethod
    def shares_memory(self, view: Any, array: Any) -> bool: ...

    @abc.abstractmethod
    def copy_into(self, out: Any, value: Any) -> object: ...

    def copy(self, value: object, term: Term) -> object:
        out = self.empty(term.shape, term.dtype)
        self.copy_into(out, value)
        return out

    def borrow(self, array: Array) -> object:
        """An input or a constant as the plugin's own array, which is only read."""
        return self.to_device(array)

    def release(self, value: Any) -> Array:
        """`to_host` for a fresh array that nothing else will use, so that no copy is needed."""
        return self.to_host(value)

    def adopt(self, array: Array) -> object:
        return self.borrow(array)

    def view(self, value: object) -> Array:
        return self.release(value)

    def kernel(self, term: Term) -> Kernel:
        """The kernel of a term, with its attributes bound."""
        kernel = self.kernels[term.op]
        return functools.partial(kernel, **term.attrs) if term.attrs else kernel

    def writer(self, term: Term) -> Writer | None:
        """A way to compute a term into a given array. It is preferred to the kernel."""
        return None

    def guarded(self, executable: Executable) -> Executable:
        """`executable` under whatever thread-local settings the kernels need."""
        return executable

    def interpret(self, segment: Segment) -> Executable:
        return self.guarded(interpret(self, segment))

    def compile(self, segment: Segment) -> Executable:
        build = functools.partial(generate, self, segment)
        return self.guarded(self.scratch.executable(self, segment, build))
