"""A schedule in machine code: the driver's tables, and the executable that runs them."""

from __future__ import annotations

import itertools
import math
import weakref
from collections.abc import Callable, Sequence

import numpy as np

from graphflow_backends.eager.arena import Arena
from graphflow_backends.fused.kernels import Call, Kernel, Loop
from graphflow_backends.fused.schedule import Schedule
from graphflow_backends.fused.views import View
from graphflow_backends.plugin import Cell, CheckFailed, Executable, Segment
from graphflow_backends.plugins.native.driver import ROUNDS, UNFIT_ARGUMENT, driver
from graphflow_backends.plugins.native.kernels import GenericKernel
from graphflow_backends.plugins.native.layouts import Layouts
from graphflow_backends.plugins.native.linking import entries
from graphflow_backends.plugins.native.machine import Machine
from graphflow_backends.plugins.native.markers import Advance, Jump, Label
from graphflow_backends.plugins.numpy.backend import NumpyPlugin
from graphflow_backends.reference.kernels import KERNELS
from graphflow_backends.templates import function, numbered
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.primitives import SCATTERS

# Repeated runs return to Python after about this many elements, counting a kernel's call as a few.
_REPEATED_ELEMENTS, _ELEMENTS_PER_STEP = 1 << 24, 64
# Aligning takes a microsecond. Without it, a weight and its slots can lie so close together within
# a page that the CPU takes each load for one of what it has just stored.
_ALIGNED_FROM_BYTES = 1 << 16

# step(np.ndarray, *arguments) gives 0, UNFIT_ARGUMENT, or the number from 1 of a failed check.
Step = Callable[..., int]


def _as_array(view: View, arguments: Sequence[Array]) -> Array:
    buffer, size = view.buffer, view.dtype.size
    memory = buffer.array if buffer.argument is None else arguments[buffer.argument]
    strides = [stride * size for stride in view.strides]
    return np.ndarray(view.shape, view.dtype.numpy, memory, view.offset * size, strides)


def _location(view: View) -> tuple[int, int]:
    """Which of the driver's bases a view is in, and at what offset. Base 0 is address 0."""
    buffer, offset = view.buffer, view.offset * view.dtype.size
    if buffer.argument is not None:
        return buffer.argument + 1, offset
    assert buffer.array is not None
    return 0, buffer.array.ctypes.data + offset


class Program:
    """A schedule in machine code, as steps that take turns with numpy's kernels."""

    def __init__(self, plugin: NumpyPlugin, kernels: list[Kernel], machine: Machine) -> None:
        self.plugin, self.is_long, self.elements = plugin, False, 0
        self._brief_elements = machine.profile.most_elements_under_gil
        self.table: Array | None = None  # that of the last stretch
        self._entries = entries(kernels, machine)
        self._tables: dict[int, Array] = {}
        self.steps: list[tuple[Step, list[Kernel]]] = []
        for by_numpy, group in itertools.groupby(kernels, lambda k: isinstance(k, Call)):
            stretch = list(group)
            if by_numpy:
                self.steps += [(self._by_numpy(k), [k]) for k in stretch if isinstance(k, Call)]
            else:
                self.steps.append(self._stretch(stretch))
        self.layouts = Layouts(
            [(self._tables[id(k)], k.lay_out) for k in kernels if isinstance(k, GenericKernel)]
        )

    def _stretch(self, kernels: list[Kernel]) -> tuple[Step, list[Kernel]]:
        steps = [kernel for kernel in kernels if not isinstance(kernel, Label)]
        # For each label, the number of the step that follows it.
        labels = (at for at, kernel in enumerate(kernels) if isinstance(kernel, Label))
        places = {id(kernels[at]): at - earlier for earlier, at in enumerate(labels)}
        rows, visited, cursors = [], list[int](), 0
        for at, kernel in enumerate(steps):
            visited.append(_ELEMENTS_PER_STEP)
            if isinstance(kernel, Jump | Advance):
                target = places[id(kernel.target)]
                rows.append(self._steering(kernel, target - at))
                visited[target:] = [count * kernel.target.trips for count in visited[target:]]
                cursors = max([cursors, *(-_location(view)[0] for view in kernel.views())])
            else:
                rows.append(self._row(kernel))
                visited[at] += max(math.prod(view.shape) for view in kernel.views())
        is_shared = any(tasks > 1 for _, tasks, *_ in rows)
        self.is_long |= is_shared
        self.elements += sum(visited)
        self.table = driver().table(rows, is_shared or sum(visited) > self._brief_elements, cursors)
        return driver().function(self.table), steps

    def _row(self, kernel: Kernel) -> tuple[int, ...]:
        views, (address, tasks, layout, _) = kernel.views(), self._entries[id(kernel)]
        # A generic kernel's layout is filled in by `Layouts`.
        last = (0, 0) if layout is None else (0, layout.ctypes.data)
        self._tables[id(kernel)] = table = np.array([*map(_location, views), last], np.int64)
        flag = _location(views[0])[1] if isinstance(kernel, Loop) and kernel.check else 0
        return address, tasks, table.ctypes.data, flag

    def _steering(self, marker: Jump | Advance, distance: int) -> tuple[int, ...]:
        if isinstance(marker, Jump):
            address, operands = driver().unless, list(_location(marker.unless))
        else:
            address, operands = driver().advance, []
            for cursor, view in marker.moves:
                assert cursor.argument is not None
                operands += cursor.argument + 1, *_location(view)
        self._tables[id(marker)] = table = np.array([distance, *operands, 0], np.int64)
        return address, 0, table.ctypes.data, 0

    def _by_numpy(self, kernel: Call) -> Step:
        term = kernel.term
        plain, writer = self.plugin.kernel(term), self.plugin.writer(term)

        def compute(arrays: Sequence[Array], cells: Sequence[Cell]) -> list[Array]:
            *operands, out = arrays
            if term.op in SCATTERS:
                plain(*operands)
            elif writer:
                writer(*arrays)
            else:
                out[...] = plain(*operands)
            return []

        quietly = self.plugin.guarded(compute)

        def step(kind: type, *arguments: Array) -> int:
            if not all(
                type(x) is kind and x.flags.c_contiguous and x.flags.aligned for x in arguments
            ):
                return UNFIT_ARGUMENT
            quietly([_as_array(view, arguments) for view in kernel.views()], ())
            return 0

        return step


def executable(segment: Segment, schedule: Schedule, program: Program, arena: Arena) -> Executable:
    def stopped(number: int, status: int, cells: Sequence[Cell], *arguments: Array) -> list[Array]:
        if status == UNFIT_ARGUMENT:
            return again([np.array(x, order="C") for x in arguments[:inputs]], cells)
        failed = program.steps[number][1][status - 1]
        assert isinstance(failed, Loop) and failed.check
        term, view = failed.check
        raise CheckFailed(term, KERNELS["check"](_as_array(view, arguments), **term.attrs))

    inputs, outputs = len(segment.inputs), len(segment.outputs)
    names = {"ndarray": np.ndarray, "empty": np.empty, "stopped": stopped, "helpers": driver()}
    names["aligned"] = program.plugin.empty
    xs, ys = numbered("x{}", range(inputs)), numbered("y{}", range(len(schedule.results)))
    lines = [f"({xs}) = inputs"]
    for i, term in enumerate(schedule.results):
        is_large = term.size * term.dtype.size >= _ALIGNED_FROM_BYTES
        names |= {
            f"shape{i}": term.shape,
            f"dtype{i}": term.dtype if is_large else term.dtype.numpy,
        }
        lines.append(f"y{i} = {'aligned' if is_large else 'empty'}(shape{i}, dtype{i})")
    arguments = xs + numbered("cells[{}].value", schedule.held) + ys
    if len(program.steps) > 1:
        lines, arguments = [*lines, f"arguments = {arguments}"], "*arguments"
    for i, (step, kernels) in enumerate(program.steps):
        names[f"step{i}"] = step
        if program.is_long and not any(isinstance(k, Call) for k in kernels):
            lines.append("if helpers.asleep: helpers.wake()")
        lines.append(f"if status := step{i}(ndarray, {arguments}):")
        lines.append(f"    return stopped({i}, status, cells, {arguments})")
    lines += [f"cells[{index}].value = y{i}" for i, index in enumerate(schedule.replaced, outputs)]
    lines.append(f"return [{numbered('y{}', range(outputs))}]")
    if not program.layouts.are_short:
        names["layouts"], lines = program.layouts, ["with layouts:", *(f"    {x}" for x in lines)]
    run: Executable = function("inputs, cells", lines, names)
    # A reference cycle would keep scratch memory until the collector came by.
    again: Executable = weakref.proxy(run)

    def repeatedly(inputs: Sequence[Array], cells: Sequence[Cell], most: int) -> int:
        assert program.table is not None
        program.table[ROUNDS] = rounds = min(most, max(_REPEATED_ELEMENTS // program.elements, 1))
        try:
            again(inputs, cells)
        finally:
            program.table[ROUNDS] = 1
        return rounds

    if len(program.steps) == 1 and program.table is not None and not schedule.replaced:
        vars(run).update(repeatedly=repeatedly, is_atomic_for=driver().matcher(segment.inputs))
    # The tables hold addresses within these.
    vars(run).update(program=program, arena=arena)
    return run
