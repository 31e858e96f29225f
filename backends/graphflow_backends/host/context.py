"""What a host op may ask of the session that runs it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol

from graphflow_backends.state.store import Store
from graphflow_backends.state.waits import Waits
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import Program


class Context(Protocol):
    store: Store
    waits: Waits

    def input_function(self, program: Program) -> Callable[[Sequence[Array]], list[Array]]:
        """Runs a program that prepares input."""

    def stacked_input_function(
        self, program: Program
    ) -> Callable[[Sequence[Array], Sequence[Array]], list[Array]]:
        """Runs it on stacks of elements and on values that all share. May raise NotVectorisable."""
