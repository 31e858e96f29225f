"""The cache of what has been made of one stage, for each set of shapes that it has met."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Sequence

import numpy as np

from graphflow_backends.planner.arrays import Value
from graphflow_backends.planner.cut import shape_determining_inputs
from graphflow_backends.planner.lower import lower, state_nodes
from graphflow_backends.plugin import Segment
from graphflow_backends.runtime.cache import Cache, Entry
from graphflow_format.ir.program import Program
from graphflow_format.ir.terms import Sizes


class Variants(Cache[Entry]):
    """Variants differ in a shape, or in the value of an input that is `determining`."""

    def __init__(self, program: Program, capacity: int, with_state: int = 0) -> None:
        """A stage that has state keeps `with_state` variants, if that is more than `capacity`."""
        self.program = program
        self.state = state_nodes(program)
        self.determining = shape_determining_inputs(program)
        super().__init__(max(capacity, with_state) if self.state else capacity)

    def lower(
        self,
        inputs: Sequence[Value],
        shapes: Sequence[Sizes],
        state: Sequence[Sizes | None],
        fused: Container[str],
    ) -> Segment:
        """Of `inputs`, only the determining ones are looked at."""
        values = {index: np.asarray(inputs[index]) for index in self.determining}
        return lower(self.program, shapes, values, state, fused)

    def find(
        self,
        inputs: Sequence[Value],
        shapes: Sequence[Sizes],
        state: Sequence[Sizes],
        fused: Container[str],
        make: Callable[[Segment], Entry],
        tag: Hashable = None,
    ) -> Entry:
        """The variant that `make` made of the lowered stage, now or before with the same `tag`."""
        key = (tag, *shapes, *state, *[np.asarray(inputs[i]).tobytes() for i in self.determining])
        if (variant := self.get(key)) is None:
            return self.add(key, make(self.lower(inputs, shapes, state, fused)))
        variant.used = True
        return variant
