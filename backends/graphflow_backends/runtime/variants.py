"""The cache of what has been made of one stage, for each set of shapes that it has met."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Sequence

import numpy as np

from graphflow_backends.blame import blame
from graphflow_backends.planner.arrays import Value
from graphflow_backends.planner.cut import shape_determining_inputs
from graphflow_backends.planner.demand import only_what_is_used
from graphflow_backends.planner.lower import lower, state_nodes
from graphflow_backends.planner.precision import in_bfloat16
from graphflow_backends.planner.speculation import Speculation
from graphflow_backends.plugin import Plugin, Segment
from graphflow_backends.runtime.cache import Cache, Entry
from graphflow_format.errors import UnimplementedError
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import Program
from graphflow_format.ir.terms import Sizes


class Variants(Cache[Entry]):
    """Variants differ in a shape, or in the value of an input that is `determining`."""

    def __init__(
        self, program: Program, capacity: int, speculation: Speculation | None = None
    ) -> None:
        super().__init__(capacity)
        self.program, self.speculation = program, speculation
        self.state = state_nodes(program)
        self.determining = (
            speculation.determining if speculation else shape_determining_inputs(program)
        )

    def lower(
        self,
        inputs: Sequence[Value],
        shapes: Sequence[Sizes],
        state: Sequence[Sizes | None],
        fused: Container[str],
    ) -> Segment:
        """Of `inputs`, only the determining ones are looked at, unless a speculation asks."""
        values = {index: np.asarray(inputs[index]) for index in self.determining}
        return lower(self.program, shapes, values, state, fused, self.speculation, inputs)

    def for_plugin(
        self, inputs: Sequence[Array], state: Sequence[Sizes | None], plugin: Plugin, precision: str
    ) -> Segment:
        segment = self.lower(inputs, [x.shape for x in inputs], state, plugin.kernels)
        segment = only_what_is_used(segment, plugin.kernels)
        if precision == "bfloat16":
            segment = in_bfloat16(segment, plugin.kernels)
        for term in segment.walk():
            if term.dtype not in plugin.dtypes:
                problem = f"This backend has no {term.dtype.name}. The numpy backend does."
                node, types = term.source or (self.program.nodes[-1], ())
                raise blame(UnimplementedError, node, problem, types)
        return segment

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
