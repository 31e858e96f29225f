"""A segment as launches: generated loops, and torch's kernels for products and reductions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

import torch

from graphflow_backends.fused import windows
from graphflow_backends.fused.fusion import Abilities
from graphflow_backends.fused.kernels import Call, Kernel, Loop
from graphflow_backends.fused.schedule import Schedule
from graphflow_backends.fused.views import Buffer, View
from graphflow_backends.plugin import Cell, CheckFailed, Segment
from graphflow_backends.plugins.torch.cuda import source
from graphflow_format.ir.dtypes import Array, float16
from graphflow_format.ir.primitives import SCATTERS
from graphflow_format.ir.terms import Term

if TYPE_CHECKING:
    from graphflow_backends.plugins.torch.backend import TorchPlugin

Memory = dict[Buffer, torch.Tensor]
_POOLS = {"max_pool": windows.pool, "max_pool_grad": windows.pool_grad}


class Loops(Protocol):
    def launch(self, kernel: int, blocks: int, addresses: tuple[int, ...]) -> None: ...


# Compiles the texts of some kernels.
Load = Callable[[list[str], torch.device], Loops]


class Launch(NamedTuple):
    start: Callable[[Memory], None]
    writes: set[Buffer]
    touches: set[Buffer]


def _has_independent_steps(kernel: Kernel) -> bool:
    return isinstance(kernel, Loop) and not any(store.combine for store in kernel.stores)


class _GpuSchedule(Schedule):
    def plan(self, term: Term, operands: list[View], out: View) -> list[Kernel]:
        if term.op in _POOLS and term.dtype is not float16:
            loops = _POOLS[term.op](term, operands, out, self.tuning)
            if loops and all(map(_has_independent_steps, loops)):
                return loops
        # torch has no negative strides.
        operands = [self.copied(x) if min(x.strides, default=0) < 0 else x for x in operands]
        return [Call(term, operands, out)]


def _tensor(view: View, memory: Memory) -> torch.Tensor:
    whole = memory[view.buffer]
    return whole.as_strided(view.shape, view.strides, whole.storage_offset() + view.offset)


class Launches:
    """An executable. torch's allocator gives each buffer its memory when it is first written."""

    def __init__(self, plugin: TorchPlugin, segment: Segment, load: Load) -> None:
        self._plugin, self.segment, self.device = plugin, segment, plugin.device
        self.schedule = _GpuSchedule(segment, Abilities(source.computes))
        kernels = self.schedule.kernels
        sources = {id(k): source.write(k) for k in kernels if isinstance(k, Loop)}
        texts = list(dict.fromkeys(x.text for x in sources.values()))
        loops = load(texts, plugin.device) if texts else None
        numbers = {text: at for at, text in enumerate(texts)}
        self.steps: list[Launch] = []
        for kernel in kernels:
            if isinstance(kernel, Call):
                start, written = self._call(kernel), [kernel.out]
            else:
                assert isinstance(kernel, Loop) and loops
                code = sources[id(kernel)]
                start = self._loop(loops, numbers[code.text], code)
                written = [store.place.view for store in kernel.stores]
            self.steps.append(
                Launch(start, {x.buffer for x in written}, {x.buffer for x in kernel.views()})
            )

        last_use = {buffer: at for at, step in enumerate(self.steps) for buffer in step.touches}
        self._expiring: dict[int, list[Buffer]] = defaultdict(list)
        for buffer, at in last_use.items():
            self._expiring[at].append(buffer)
        self._constants = {x: plugin.to_device(x.array) for x in last_use if x.array is not None}
        self._arguments = {x: x.argument for x in last_use if x.argument is not None}
        self.scratch_bytes = sum(buffer.size for buffer in last_use)

    def _allocate(self, view: View, memory: Memory) -> torch.Tensor:
        if view.buffer not in memory:
            size = view.buffer.size // view.dtype.size
            memory[view.buffer] = self._plugin.empty((size,), view.dtype)
        return memory[view.buffer]

    def _loop(self, loops: Loops, number: int, code: source.Source) -> Callable[[Memory], None]:
        def start(memory: Memory) -> None:
            addresses = (
                self._allocate(x, memory).data_ptr() + x.offset * x.dtype.size for x in code.views
            )
            loops.launch(number, code.blocks, tuple(addresses))

        return start

    def _call(self, call: Call) -> Callable[[Memory], None]:
        term, out = call.term, call.out
        kernel, writer = self._plugin.kernel(term), self._plugin.writer(term)

        def start(memory: Memory) -> None:
            operands = [_tensor(x, memory) for x in call.operands]
            if writer:
                self._allocate(out, memory)
                writer(*operands, _tensor(out, memory))
            elif (result := kernel(*operands)) is None or term.op in SCATTERS:
                return
            elif term.op == "check":
                raise CheckFailed(term, int(result))
            elif out.buffer in memory:
                _tensor(out, memory).copy_(result)
            else:
                memory[out.buffer] = result.contiguous()

        return start

    def bind(self, arguments: Sequence[torch.Tensor]) -> Memory:
        """The arguments are those that `Schedule` names, and are contiguous."""
        return self._constants | {x: arguments[at] for x, at in self._arguments.items()}

    def in_turn(self, arguments: Sequence[torch.Tensor]) -> None:
        memory = self.bind(arguments)
        for at, step in enumerate(self.steps):
            step.start(memory)
            for buffer in self._expiring[at]:
                memory.pop(buffer, None)

    def new_results(self) -> list[torch.Tensor]:
        return [self._plugin.empty(y.shape, y.dtype) for y in self.schedule.results]

    def __call__(self, inputs: Sequence[Array], cells: Sequence[Cell]) -> list[Array]:
        state, results = [cells[index].value for index in self.schedule.held], self.new_results()
        self.in_turn([*map(self._plugin.borrow, inputs), *state, *results])
        count = len(self.segment.outputs)
        for index, value in zip(self.schedule.replaced, results[count:], strict=True):
            cells[index].value = value
        return [self._plugin.release(y) for y in results[:count]]
