"""Hands a loop whole to a plugin that can repeat a segment, once its shapes prove to be fixed."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from graphflow_backends.host.lists import TensorList
from graphflow_backends.planner.arrays import NotStatic
from graphflow_backends.planner.loops import may_repeat, one_iteration
from graphflow_backends.plugin import CONTROL, Executable, Plugin, Segment
from graphflow_backends.runtime.policy import Policy
from graphflow_backends.runtime.segments import SegmentStep
from graphflow_backends.runtime.tiers import Tiers
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array, as_dtype, variant
from graphflow_format.ir.program import Node

if TYPE_CHECKING:
    from graphflow_backends.runtime.runtime import Runtime

# A plugin returns after a stretch of iterations: so that Ctrl-C is heard, and because the room
# for the values that a loop lists is set aside before their number is known.
_LONGEST_STRETCH = 1 << 16
_SHORTEST_STRETCH = 16
_LISTED_BYTES = 1 << 22


def _trips_within(segment: Segment) -> int:
    """How often, at most, the bodies of a segment's own loops run."""
    return sum(
        term.attrs.get("trips", 1) * max(1, *map(_trips_within, term.attrs["bodies"]))
        for term in segment.terms
        if term.op in CONTROL
    )


def _compile(plugin: Plugin, carried: int, segment: Segment) -> Executable:
    inputs = [x.shape for x in segment.inputs[:carried]]
    reshaped = any(segment.state[index] != term.shape for index, term in segment.writes.items())
    if reshaped or inputs != [y.shape for y in segment.outputs[:carried]]:
        raise NotStatic("The loop changes a shape")
    listed = sum(y.size * y.dtype.size for y in segment.outputs[carried:-1])
    longest = max(_LONGEST_STRETCH // max(_trips_within(segment), 1), 1)
    stretch = min(max(_LISTED_BYTES // max(listed, 1), _SHORTEST_STRETCH), longest)
    return plugin.repeat(segment, carried, stretch)


class FusedLoop:
    def __init__(self, node: Node, runtime: Runtime) -> None:
        self._node, self._runtime = node, runtime
        self._carried: int = node.attrs["carried"]
        self._step: SegmentStep | None = None
        self._possible = True

    @classmethod
    def of(cls, node: Node, runtime: Runtime) -> FusedLoop | None:
        plugin = runtime.policy.loop_plugin
        if type(plugin).repeat is Plugin.repeat:
            return None
        return cls(node, runtime) if may_repeat(node, plugin.kernels, plugin.dtypes) else None

    def finish(
        self, values: Sequence[Array | TensorList], first_listed: Sequence[Array]
    ) -> list[Array | TensorList] | None:
        """Run all iterations from the second on, or give None if the runtime has to."""
        lists = [x for x in values if isinstance(x, TensorList)]
        if not self._possible or any(x.growing or x.element is variant for x in lists):
            return None
        try:
            arrays = [x.as_rows() if isinstance(x, TensorList) else x for x in values]
        except InvalidArgumentError:  # the elements differ in shape
            return None
        for index, x in enumerate(values[self._carried :], self._carried):
            if isinstance(x, TensorList) and x.roomy_rows is not None:
                arrays[index] = x.roomy_rows
        stretches, carried = [[x[None] for x in first_listed]], self._carried
        try:
            step, going_on = self._step or self._prepare(arrays), np.array(True)
            while going_on:
                self._runtime.between_iterations()
                *results, going_on = step.run(arrays)
                arrays[:carried] = results[:carried]
                stretches.append(results[carried:])
        except NotStatic:
            self._possible = False
            return None
        pairs = zip(values[:carried], arrays, strict=False)
        finals = [
            TensorList.of_rows(new) if isinstance(old, TensorList) else new for old, new in pairs
        ]
        return finals + [_joined(column) for column in zip(*stretches, strict=True)]

    def _prepare(self, arrays: Sequence[Array]) -> SegmentStep:
        program = one_iteration(self._node, [as_dtype(x.dtype) for x in arrays])
        if program is None:
            raise NotStatic("A shape depends on the loop's values")
        plugin = self._runtime.policy.loop_plugin
        build = functools.partial(_compile, plugin, self._carried)
        self._step = SegmentStep(program, Tiers(Policy(plugin), build), self._runtime.store)
        return self._step


def _joined(stretches: Sequence[Array]) -> TensorList:
    if stretches[0].shape[1:] == stretches[1].shape[1:]:
        count, first = sum(map(len, stretches)), stretches[0]
        room = np.zeros((1 << (count - 1).bit_length(), *first.shape[1:]), first.dtype)
        listed = TensorList.of_rows(np.concatenate(stretches, out=room[:count]))
        listed.roomy_rows = room
        return listed
    rows = [part[index, ...] for part in stretches for index in range(len(part))]
    return TensorList.of_items(rows, as_dtype(stretches[0].dtype))
