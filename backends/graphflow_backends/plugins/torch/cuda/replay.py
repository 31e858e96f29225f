"""Runs a segment as a CUDA graph.

A graph repeats kernels on fixed addresses, and cannot stop half way. So inputs, state and outputs
each have a tensor that stays, and a segment with a check cannot be one.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import torch

from graphflow_backends.plugin import Cell
from graphflow_backends.plugins.torch.cuda.launches import Launches
from graphflow_format.ir.dtypes import Array

if TYPE_CHECKING:
    from graphflow_backends.plugins.torch.cuda.plugin import TorchGpuPlugin

# Gives a quicker way to run the launches on the same arguments.
Record = Callable[[Launches, Sequence[torch.Tensor]], Callable[[], None]]
# A graph keeps its temporaries for good, and a segment with more than this is slow beside launches.
_MOST_BYTES = 1 << 31


def can_replay(launches: Launches) -> bool:
    stops = any(term.op == "check" for term in launches.segment.terms)
    fits = bool(launches.steps) and launches.scratch_bytes <= _MOST_BYTES
    return fits and not stops and not launches.schedule.replaced


class Replay:
    """An executable."""

    def __init__(self, plugin: TorchGpuPlugin, launches: Launches) -> None:
        self._plugin, self._launches = plugin, launches
        self._inputs = [plugin.empty(x.shape, x.dtype) for x in launches.segment.inputs]
        self._fed = [x.attrs["index"] for x in launches.segment.terms if x.op == "input"]
        self._outputs = launches.new_results()
        self._state: list[tuple[int, torch.Tensor]] = []
        self._again: Callable[[], None] | None = None

    def __call__(self, inputs: Sequence[Array], cells: Sequence[Cell]) -> list[Array]:
        plugin = self._plugin
        for index in self._fed:
            self._inputs[index].copy_(plugin.staged(inputs[index]), non_blocking=True)
        if self._again is None:
            self._state = [(at, plugin.home(cells[at])) for at in self._launches.schedule.held]
        for index, home in self._state:
            if (cell := cells[index]).value is not home:
                cell.value = home.copy_(cell.value)
        (self._again or self._first_run)()
        return [plugin.to_host(y) for y in self._outputs]

    def _first_run(self) -> None:
        arguments = [*self._inputs, *(home for _, home in self._state), *self._outputs]
        in_turn = functools.partial(self._launches.in_turn, arguments)
        in_turn()
        try:
            self._again = self._plugin.record(self._launches, arguments)
        except Exception as error:
            self._plugin.report_failed_move(error)
            self._again = in_turn
