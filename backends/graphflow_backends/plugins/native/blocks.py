"""A kernel that runs other kernels on one block of their operands after another.

Each thread takes its own share of the blocks, and then any that are left, with scratch memory of
its own. So what one of those kernels hands the next stays in that thread's cache, and no thread
waits between them.
"""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Collection, Container, Sequence
from dataclasses import dataclass, field

import numpy as np

from graphflow_backends.fused.kernels import Kernel
from graphflow_backends.fused.views import Buffer, View
from graphflow_backends.plugins.native.ir import KERNEL_PARAMETERS, Function
from graphflow_backends.plugins.native.kernels import GenericKernel, through
from graphflow_backends.plugins.native.linking import entries
from graphflow_backends.plugins.native.machine import Machine, generic_function
from graphflow_backends.plugins.native.memory import placed
from graphflow_backends.plugins.native.profiles import CACHE_LINE
from graphflow_backends.plugins.native.tables import (
    SLOTS,
    Fields,
    Layout,
    call_at,
    entry,
    in_slots,
    laid_out,
    offset,
    spans,
)
from graphflow_format.ir.dtypes import Array, int64, uint8

# A row of `shares` counts the claims to one task's blocks, and has the first of them and their
# number. A row of `steps` has a kernel, its number of tasks, and where its operands start in
# `parts`. `offsets` has a row for each block.
_FIELDS = ("tasks", "local_bytes", "step_count", "shares", "steps", "offsets", "parts")
_SHARE = CACHE_LINE // int64.size
# The inner kernels' bases: address 0, the layout's `parts`, and then this kernel's own operands.
_PARTS, _LOCAL = 1, 2
# Threads take a block each if that keeps this share of them busy. Otherwise they share each block.
_BUSY = 0.8


@dataclass(eq=False)
class Moving(Buffer):
    """A buffer as one block sees it: `offsets` has how many bytes into `whole` each starts."""

    whole: Buffer = field(kw_only=True)
    offsets: Array = field(kw_only=True)

    @classmethod
    def of(cls, view: View, offsets: Array) -> Moving:
        """These offsets count elements."""
        return cls(0, whole=view.buffer, offsets=offsets * view.dtype.size)


@functools.cache
def _kernel(slots: int) -> int:
    function = Function(KERNEL_PARAMETERS)
    bases = function.value(f"alloca ptr, i64 {_LOCAL + slots}")
    own_claims = function.value("alloca i64")
    layout = Layout(function, function.operand(slots), _FIELDS)
    tasks, parts = layout["tasks"], layout.table("parts")

    def set_base(index: int, pointer: str) -> None:
        function.do(f"store ptr {pointer}, ptr {function.moved(bases, int64, index)}")

    set_base(0, "null")
    set_base(_PARTS, parts)
    set_base(_LOCAL, function.moved(function.operand(0), uint8, "%task", layout["local_bytes"]))

    def run(block: str) -> None:
        offsets = layout.table("offsets", block, slots)
        for at in range(1, slots):
            set_base(_LOCAL + at, offset(function, function.operand(at), offsets, at))
        with function.counted(0, layout["step_count"]) as step:
            row = layout.table("steps", step.index, 3)
            address, own_tasks, start = (entry(function, row, at) for at in range(3))
            with function.counted(0, own_tasks) as task:
                arguments = bases, function.moved(parts, int64, start), task.index
                call_at(function, address, KERNEL_PARAMETERS.split(", "), arguments)

    # A lone task counts for itself, since it may be a part of blocks that several threads run.
    function.do(f"store i64 0, ptr {own_claims}")
    is_alone = function.value(f"icmp eq i64 {tasks}, 1")
    with function.counted("%task", function.value(f"add i64 %task, {tasks}")) as turn:
        share = layout.table("shares", function.value(f"urem i64 {turn.index}, {tasks}"), _SHARE)
        claims = function.value(f"select i1 {is_alone}, ptr {own_claims}, ptr {share}")
        first, size = entry(function, share, 1), entry(function, share, 2)
        # Each task asks in vain once, so each run adds the same number to the claims.
        tickets = function.value(f"add i64 {size}, {tasks}")
        with function.counted(0, tickets) as asking:
            ticket = function.value(f"atomicrmw add ptr {claims}, i64 1 monotonic")
            number = function.value(f"urem i64 {ticket}, {tickets}")
            with function.when("slt", number, size):
                run(function.value(f"add i64 {first}, {number}"))
            asking.again = function.value(f"icmp slt i64 {number}, {size}")
    return generic_function(function)


def _taking_turns(
    kernels: Sequence[Kernel],
    count: int,
    moving: Collection[Moving],
    local: Container[Buffer],
    machine: Machine,
) -> GenericKernel:
    tasks = min(machine.threads, count)
    places, local_bytes = placed(kernels, local.__contains__)
    views = [view for kernel in kernels for view in kernel.views()]
    outer = dict.fromkeys(
        x.buffer for x in views if x.buffer not in places and x.buffer.array is None
    )
    bases = {buffer: base for base, buffer in enumerate(outer, _LOCAL + 1)}
    slots = max(1 << len(outer).bit_length(), SLOTS)
    linked = entries(kernels, machine.alone())

    def location(view: View) -> tuple[int, int]:
        buffer, at = view.buffer, view.offset * view.dtype.size
        if buffer in bases:
            return bases[buffer], at
        if buffer in places:
            return _LOCAL, places[buffer] + at
        assert buffer.array is not None
        return 0, buffer.array.ctypes.data + at

    def lay_out() -> Array:
        steps, parts, end = [], [], 0
        for kernel in kernels:
            address, own_tasks, layout, _ = linked[id(kernel)]
            own = kernel.lay_out() if isinstance(kernel, GenericKernel) else layout
            operands = [*map(location, kernel.views())]
            operands.append((_PARTS, (end + 2 * len(operands) + 2) * int64.size))
            steps.append((address, own_tasks, end))
            parts.append(np.ravel(operands) if own is None else np.append(operands, own))
            end += len(parts[-1])
        offsets = np.zeros((count, slots), np.int64)
        for buffer in filter(bases.__contains__, moving):
            offsets[:, bases[buffer] - _LOCAL] = buffer.offsets
        shares = np.zeros((tasks, _SHARE), np.int64)
        shares[:, 1:3] = [(start, stop - start) for start, stop in spans(count, tasks)]
        fields: Fields = {
            "tasks": tasks,
            "local_bytes": local_bytes,
            "step_count": len(steps),
            "shares": shares,
            "steps": np.array(steps),
            "offsets": offsets,
            "parts": np.concatenate(parts),
        }
        return laid_out(_FIELDS, fields)

    # The shape of the first operand tells how much work there is.
    work = count * sum(math.prod(view.shape) for view in views)
    operands = [View(Buffer(tasks * local_bytes), uint8, (work,), (0,))]
    wholes: dict[Buffer, Buffer] = {buffer: buffer.whole for buffer in moving}
    operands += [View(wholes.get(x, x), uint8, (), ()) for x in outer]
    return in_slots(_kernel(slots), tasks, operands, lay_out, slots)


def _of_block(kernel: Kernel, block: int, moving: Container[Moving]) -> Kernel:
    """A kernel for one block as it is for the block of that number. Only `moving` move."""

    def moved(view: View) -> View:
        if not isinstance(view.buffer, Moving) or view.buffer not in moving:
            return view
        further = int(view.buffer.offsets[block]) // view.dtype.size
        return view._replace(buffer=view.buffer.whole, offset=view.offset + further)

    return through(kernel, moved)


def _is_shared_out(count: int, machine: Machine) -> bool:
    return count > 1 and count >= _BUSY * (count + -count % machine.threads)


def with_a_thread_for_each(count: int, machine: Machine) -> Machine:
    """The machine with no more threads than `count` blocks keep busy."""
    fewer = (dataclasses.replace(machine, threads=n) for n in range(machine.threads, 0, -1))
    return next(x for x in fewer if _is_shared_out(count, x))


def for_each_block(count: int, machine: Machine) -> Machine:
    """The machine that the kernels of one of `count` blocks are to be made for."""
    return machine.alone() if _is_shared_out(count, machine) else machine


def in_blocks(
    kernels: Sequence[Kernel],
    count: int,
    moving: Collection[Moving],
    local: Container[Buffer],
    machine: Machine,
) -> list[Kernel]:
    """Runs the kernels of one block for all. Only they use the `local` buffers."""
    if _is_shared_out(count, machine):
        return [_taking_turns(kernels, count, moving, local, machine)]
    return [_of_block(kernel, block, moving) for block in range(count) for kernel in kernels]
