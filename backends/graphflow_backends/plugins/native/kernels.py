"""The kinds of step that the CPU has beside loops."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from graphflow_backends.fused.views import View
from graphflow_format.ir.dtypes import Array


@dataclass
class Product:
    """out[*rows, n] is the sum over `depth` axes of left[*rows, *depth] * right[*rows, *depth, n].

    `right` and `out` are contiguous along n, and `right` does not change along the last row axis.
    """

    left: View
    right: View
    out: View
    # Whether each element of the factors holds two bfloat16.
    paired: bool = False

    def views(self) -> list[View]:
        return [self.left, self.right, self.out]


@dataclass
class Transposition:
    """Copies a matrix that is contiguous along its first axis into one that is along its second."""

    source: View
    out: View

    def views(self) -> list[View]:
        return [self.source, self.out]


@dataclass
class GenericKernel:
    """A call of code that serves every shape. It gets what `lay_out` makes as one more operand."""

    address: int
    tasks: int
    operands: list[View]
    lay_out: Callable[[], Array]

    def views(self) -> list[View]:
        return self.operands
