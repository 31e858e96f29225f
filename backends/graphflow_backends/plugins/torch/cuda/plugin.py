"""The torch plugin on an NVIDIA GPU."""

from __future__ import annotations

import weakref

import torch

from graphflow_backends.plugin import Cell, Executable, Segment
from graphflow_backends.plugins.feed_checks import checked_on_host
from graphflow_backends.plugins.torch.backend import TorchPlugin
from graphflow_backends.plugins.torch.cuda.launches import Launches, Load
from graphflow_backends.plugins.torch.cuda.repeating import Repeating
from graphflow_backends.plugins.torch.cuda.replay import Record, Replay, can_replay


class TorchGpuPlugin(TorchPlugin):
    # A step is then one CUDA graph, and what it keeps for its gradient stays on the GPU.
    unrolls_loops = True

    def __init__(self, device: str, load: Load, record: Record) -> None:
        super().__init__(device)
        self._load, self.record = load, record
        self._homes: weakref.WeakValueDictionary[object, torch.Tensor] = (
            weakref.WeakValueDictionary()
        )

    def home(self, cell: Cell) -> torch.Tensor:
        """The one tensor in which all graphs expect a piece of state."""
        return self._homes.setdefault((weakref.ref(cell), cell.value.shape), cell.value)

    def compile(self, segment: Segment) -> Executable:
        return checked_on_host(segment, self.fused)

    def repeat(self, segment: Segment, carried: int, most: int) -> Executable:
        with self.allocating():
            return self.guarded(Repeating(self, segment, carried, most), hot=True)

    def fused(self, segment: Segment) -> Executable:
        with self.allocating():
            try:
                launches = Launches(self, segment, self._load)
            except torch.OutOfMemoryError:
                raise
            except Exception as error:  # NVRTC is missing, or does not know this GPU
                self.report_failed_move(error)
                return super().compile(segment)
            replays = can_replay(launches) and not any(map(self.needs_cpu, segment.terms))
            return self.guarded(Replay(self, launches) if replays else launches, hot=True)
