"""Runs a hot segment as one CUDA graph, which takes one launch in place of one for each kernel.

A graph repeats kernels on fixed addresses, and cannot stop half way. So inputs, state and outputs
each have a tensor that stays, and the segment's checks run first, on the host.
"""

from __future__ import annotations

import dataclasses
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import torch

from graphflow_backends.plugin import Cell, Executable, Segment
from graphflow_format.dtypes import Array
from graphflow_format.terms import Term

if TYPE_CHECKING:
    from graphflow_backends.plugins.torch.backend import TorchPlugin

Work = Callable[[], object]
# capture(work, device) does the work once, and gives a quicker way to do it again.
Capture = Callable[[Work, torch.device], Work]

# A graph keeps its temporaries for good, and a segment with more than this is slow beside launches.
_MOST_BYTES = 1 << 31
_ONE_CAPTURE_AT_A_TIME = threading.Lock()


def cuda_graph(work: Work, device: torch.device) -> Work:
    with _ONE_CAPTURE_AT_A_TIME, torch.cuda.device(device):
        # Libraries set up for each thread and stream on first use, which they cannot in a capture.
        usual, side = torch.cuda.current_stream(), torch.cuda.Stream()
        side.wait_stream(usual)
        with torch.cuda.stream(side):
            work()
        usual.wait_stream(side)
        graph = torch.cuda.CUDAGraph()
        try:
            # A capture records kernels and runs none. If it fails, it leaves its stream current.
            with (
                torch.cuda.stream(usual),
                torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"),
            ):
                work()
        except RuntimeError as error:
            warnings.warn(f"A segment runs without a CUDA graph: {error}", stacklevel=1)
            return work
    return graph.replay


def checks_of(segment: Segment) -> Segment:
    """The part of a segment that its checks need."""
    needed: set[Term] = set()
    for term in reversed(segment.terms):
        if term.op == "check" or term in needed:
            needed.update((term, *term.inputs))
    return Segment([x for x in segment.terms if x in needed], segment.inputs, (), {}, ())


def without_checks(segment: Segment) -> Segment:
    return dataclasses.replace(segment, terms=[x for x in segment.terms if x.op != "check"])


def can_replay(segment: Segment) -> bool:
    keeps_shapes = all(segment.state[index] == x.shape for index, x in segment.writes.items())
    on_host = (term.op for term in checks_of(segment).terms)
    cheap_checks = not any(op.startswith(("state", "dot", "conv")) for op in on_host)
    computed = sum(term.size * term.dtype.size for term in segment.terms if term.inputs)
    return keeps_shapes and cheap_checks and 0 < computed <= _MOST_BYTES


class Replay:
    """An executable. `check` runs the segment's checks, and `body` the rest, on device tensors."""

    def __init__(
        self,
        plugin: TorchPlugin,
        segment: Segment,
        check: Executable,
        body: Callable[..., list[Any]],
    ) -> None:
        self._plugin, self._check, self._body = plugin, check, body
        self._inputs = {
            x.attrs["index"]: plugin.empty(x.shape, x.dtype)
            for x in segment.terms
            if x.op == "input"
        }
        self._outputs = [plugin.empty(y.shape, y.dtype) for y in segment.outputs]
        self._used = {x.attrs["index"] for x in segment.terms if x.op == "state"} | {
            *segment.writes
        }
        self._state: dict[int, torch.Tensor] = {}
        self._again: Work | None = None

    def __call__(self, inputs: Sequence[Array], cells: Sequence[Cell]) -> list[Array]:
        self._check(inputs, ())
        for index, tensor in self._inputs.items():
            tensor.copy_(self._plugin.staged(inputs[index]), non_blocking=True)
        for index in self._used:
            cell = cells[index]
            if (own := self._state.setdefault(index, cell.value)) is not cell.value:
                cell.value = own.copy_(cell.value)
        if self._again is None:
            assert self._plugin.capture is not None
            work = _work(self._body, self._inputs, self._state, self._outputs)
            self._again = self._plugin.capture(work, self._plugin.device)
        else:
            self._again()
        return [self._plugin.to_host(y) for y in self._outputs]


def _work(
    body: Callable[..., list[Any]],
    inputs: dict[int, torch.Tensor],
    state: dict[int, torch.Tensor],
    outputs: list[torch.Tensor],
) -> Work:
    def work() -> None:
        cells = {index: Cell(tensor) for index, tensor in state.items()}
        for out, value in zip(outputs, body(inputs, cells), strict=True):
            out.copy_(value)
        for index, cell in cells.items():
            if cell.value is not state[index]:
                state[index].copy_(cell.value)

    return work
