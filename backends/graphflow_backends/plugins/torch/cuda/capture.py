"""Records launches as a CUDA graph, which then takes one launch in place of many."""

from __future__ import annotations

import functools
import threading
import weakref
from collections.abc import Callable, Sequence

import torch

from graphflow_backends.plugins.torch.cuda.lanes import spread
from graphflow_backends.plugins.torch.cuda.launches import Launches
from graphflow_format.system.garbage import collector_paused

_LANES = 4
# Launches that overlap cannot reuse each other's memory, and large ones fill the GPU alone.
_MOST_BYTES_SIDE_BY_SIDE = 1 << 28
_ONE_AT_A_TIME = threading.Lock()


@functools.cache
def _streams(device: torch.device) -> list[torch.cuda.Stream]:
    """Always the same, since torch keeps memory and a cuBLAS workspace for each."""
    return [torch.cuda.Stream(device) for _ in range(_LANES)]


def _side_by_side(
    launches: Launches, arguments: Sequence[torch.Tensor], streams: list[torch.cuda.Stream]
) -> None:
    first, *others = streams
    for stream in others:
        stream.wait_stream(first)
    memory = launches.bind(arguments)
    ends: list[torch.cuda.Event] = []
    try:
        for step, turn in zip(launches.steps, spread(launches.steps, len(streams)), strict=True):
            stream = streams[turn.lane]
            for earlier in turn.after:
                stream.wait_event(ends[earlier])
            with torch.cuda.stream(stream):
                step.start(memory)
            ends.append(stream.record_event())
    finally:
        for stream in others:
            first.wait_stream(stream)


class Recorder:
    """Its graphs run one after another, so they share the memory for their temporaries."""

    def __init__(self) -> None:
        self._graphs: weakref.WeakSet[torch.cuda.CUDAGraph] = weakref.WeakSet()

    def __call__(self, launches: Launches, arguments: Sequence[torch.Tensor]) -> Callable[[], None]:
        """Runs nothing. Libraries cannot set up in a capture, so this thread has run it before."""
        graph, streams = torch.cuda.CUDAGraph(), _streams(launches.device)
        # Collecting an old graph would break the capture.
        with _ONE_AT_A_TIME, collector_paused(), torch.cuda.device(launches.device):
            for stream in streams:
                with torch.cuda.stream(stream):
                    torch.cuda.current_blas_handle()
            sibling = next(iter(self._graphs), None)
            with torch.cuda.stream(streams[0]):
                graph.capture_begin(sibling.pool() if sibling else None, "thread_local")
                try:
                    if launches.scratch_bytes <= _MOST_BYTES_SIDE_BY_SIDE:
                        _side_by_side(launches, arguments, streams)
                    else:
                        launches.in_turn(arguments)
                finally:
                    graph.capture_end()
            self._graphs.add(graph)
        return graph.replay
