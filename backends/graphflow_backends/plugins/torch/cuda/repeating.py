"""Runs a loop with its values on the GPU. They become state, which is updated in place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from graphflow_backends.planner.builder import TermBuilder
from graphflow_backends.plugin import Cell, Segment
from graphflow_backends.plugins.feed_checks import loop_control, without_checks
from graphflow_format.ir import primitives as p
from graphflow_format.ir.dtypes import Array, int64

if TYPE_CHECKING:
    from graphflow_backends.plugins.torch.cuda.plugin import TorchGpuPlugin


def _in_state(segment: Segment, carried: int, most: int, builder: TermBuilder) -> Segment:
    """After the segment's own state come its inputs, a count of runs, and the stacked outputs."""
    listed = segment.outputs[carried:-1]
    types = [(x.dtype, x.shape) for x in segment.inputs]
    types += [(int64, (1,)), *((y.dtype, (most, *y.shape)) for y in listed)]
    first = len(segment.state)
    held = [builder.leaf("state", *x, index=index) for index, x in enumerate(types, first)]
    new = builder.copy(segment, dict(zip(segment.inputs, held, strict=False)))
    count, *stacks = held[len(segment.inputs) :]
    values = {held[at]: new[y] for at, y in enumerate(segment.outputs[:carried])}
    for stack, y in zip(stacks, listed, strict=True):
        values[stack] = p.scatter_set(stack, count, new[y].reshape(1, *y.shape))
    values[count] = count + 1
    writes = {index: new[term] for index, term in segment.writes.items()}
    writes |= {x.attrs["index"]: value for x, value in values.items() if value is not x}
    state = [*segment.state, *(x.shape for x in held)]
    return builder.finish([], [new[segment.outputs[-1]]], writes, state)


class Repeating:
    """The executable of `Plugin.repeat`. If the host can count the iterations, none waits."""

    def __init__(self, plugin: TorchGpuPlugin, segment: Segment, carried: int, most: int) -> None:
        self._plugin, self._carried, self._most = plugin, carried, most
        self._control = loop_control(segment, carried)
        resident = _in_state(segment, carried, most, TermBuilder(plugin.kernels))
        self._once = plugin.fused(without_checks(resident, ()) if self._control else resident)
        self._given = [Cell() for _ in range(len(segment.inputs) + 1)]
        self._stacks = [
            Cell(plugin.empty((most, *y.shape), y.dtype)) for y in segment.outputs[carried:-1]
        ]

    def __call__(self, inputs: Sequence[Array], cells: Sequence[Cell]) -> list[Array]:
        plugin, on_host = self._plugin, list(inputs)
        for cell, value in zip(self._given, (*inputs, np.zeros(1, np.int64)), strict=True):
            cell.value = plugin.staged(value).to(plugin.device, non_blocking=True)
        cells, count, going_on = [*cells, *self._given, *self._stacks], 0, np.array(True)
        while going_on and count < self._most:
            if self._control:
                going_on = self._control(on_host)
                self._once((), cells)
            else:
                (going_on,) = self._once((), cells)
            count += 1
        # The runtime soon joins the stacks of all stretches, so page-locked memory is not held up.
        stacks = [x.value[:count].to("cpu", non_blocking=True, copy=True) for x in self._stacks]
        plugin.to_host(self._given[-1].value)  # waits for those copies
        finals = [plugin.to_host(cell.value) for cell in self._given[: self._carried]]
        return [*finals, *(stack.numpy() for stack in stacks), going_on]
