"""The prepare phase: what is made of the weights once, and again only when they change."""

from __future__ import annotations

import dataclasses
import functools
import math
import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graphflow_backends import heap
from graphflow_backends.eager.interpreter import interpret
from graphflow_backends.fused.kernels import Kernel
from graphflow_backends.fused.views import Buffer, View
from graphflow_backends.planner.prepare import computed_weights, steady_state, with_constants
from graphflow_backends.plugin import Cell, Executable, Segment, atomicity
from graphflow_backends.plugins.native.driver import driver
from graphflow_backends.plugins.native.machine import Machine
from graphflow_backends.plugins.native.memory import is_scratch
from graphflow_backends.plugins.native.profiles import CACHE_LINE
from graphflow_backends.plugins.native.program import Program
from graphflow_backends.plugins.numpy.backend import NumpyPlugin
from graphflow_format.ir.dtypes import Array, DType, uint8
from graphflow_format.ir.terms import Sizes, Term

Fill = Callable[[Sequence[Cell]], None]
# Makes a view from another, by the kernels that it gives.
Recipe = Callable[[View], tuple[View, list[Kernel]]]


@dataclass(eq=False)
class Prepared:
    """All of a session's executables that need this array share it."""

    array: Array
    # The constants that it is made of, whose addresses are in its key.
    constants: Sequence[Array]
    # Those of the variables that it was last made of. None until it has been made.
    versions: list[object] | None = None


Cache = weakref.WeakValueDictionary[Hashable, Prepared]


class _Origin(NamedTuple):
    key: Hashable
    state: tuple[int, ...] = ()
    constants: tuple[Array, ...] = ()


class Weights:
    """Those of one executable. It is to be compiled from `segment`, which takes them as given."""

    def __init__(
        self, segment: Segment, plugin: NumpyPlugin, cache: Cache, machine: Machine
    ) -> None:
        self._plugin, self._cache, self._machine = plugin, cache, machine
        # Each shape of a stage that has many would watch the variables, to little gain.
        steady = {} if machine.any_shape else steady_state(segment)
        held = [index for index, shape in enumerate(segment.state) if shape is not None]
        self._variables = {
            argument: _Origin(steady[index], (index,))
            for argument, index in enumerate(held, len(segment.inputs))
            if index in steady
        }
        self._origins: dict[int, _Origin] = {}  # by the `id` of a prepared array
        self._fills: list[tuple[Prepared, tuple[int, ...], Fill]] = []
        computed = computed_weights(segment, steady)
        arrays = {part.outputs[0]: self._computed(part, steady) for part in computed}
        self.segment = with_constants(segment, arrays, plugin.kernels) if arrays else segment

    def _prepared(self, origin: _Origin, dtype: DType, shape: Sizes) -> Prepared:
        if (prepared := self._cache.get(origin.key)) is None:
            # Lanes that no column fills are multiplied too, so they are to hold zeros.
            memory = np.zeros(math.prod(shape) * dtype.size + CACHE_LINE, np.uint8)
            array = self._plugin.carve(memory[-memory.ctypes.data % CACHE_LINE :], shape, dtype)
            prepared = Prepared(array, origin.constants)
            self._cache[origin.key] = prepared
        self._origins[id(prepared.array)] = origin
        return prepared

    def _computed(self, part: Segment, names: dict[int, str]) -> Array:
        numbers = {term: number for number, term in enumerate(part.terms)}

        def described(term: Term) -> Hashable:
            if term.op == "state":
                return names[term.attrs["index"]], term.shape
            if term.op == "constant":
                value = term.attrs["value"]
                is_small = value.nbytes <= 1 << 16
                return value.dtype, value.shape, value.tobytes() if is_small else id(value)
            return term.op, *term.attrs.items(), *map(numbers.__getitem__, term.inputs)

        state = tuple(x.attrs["index"] for x in part.terms if x.op == "state")
        constants = tuple(x.attrs["value"] for x in part.terms if x.op == "constant")
        origin, (weight,) = (
            _Origin(tuple(map(described, part.terms)), state, constants),
            part.outputs,
        )
        prepared = self._prepared(origin, weight.dtype, weight.shape)
        compute = self._plugin.guarded(interpret(self._plugin, part))
        array = prepared.array
        self._fills.append((prepared, state, lambda cells: np.copyto(array, compute((), cells)[0])))
        return array

    def _origin(self, buffer: Buffer) -> _Origin | None:
        if buffer.array is None:
            return None if buffer.argument is None else self._variables.get(buffer.argument)
        return self._origins.get(id(buffer.array)) or _Origin(id(buffer.array), (), (buffer.array,))

    def is_fixed(self, view: View) -> bool:
        return self._origin(view.buffer) is not None

    def is_variable(self, view: View) -> bool:
        origin = self._origin(view.buffer)
        return bool(origin and origin.state)

    def derived(self, source: View, how: Hashable, recipe: Recipe) -> View:
        """What a recipe makes of fixed weights. Recipes with the same `how` make the same."""
        origin = self._origin(source.buffer)
        assert origin is not None
        is_argument = source.buffer.array is None
        made, kernels = recipe(source._replace(buffer=Buffer(0, 0)) if is_argument else source)
        key = origin.key, source[1:], how
        prepared = self._prepared(origin._replace(key=key), uint8, (made.buffer.size,))
        made.buffer.array = prepared.array
        passing = list(
            dict.fromkeys(x.buffer for k in kernels for x in k.views() if is_scratch(x.buffer))
        )
        for argument, buffer in enumerate(passing, int(is_argument)):
            buffer.argument = argument
        plugin, machine = self._plugin, dataclasses.replace(self._machine, any_shape=True)
        program = functools.cache(lambda: Program(plugin, kernels, machine))

        def fill(cells: Sequence[Cell]) -> None:
            arguments = (
                [np.require(cells[origin.state[0]].value, None, ["C", "A"])] if is_argument else []
            )
            arguments += [np.empty(buffer.size, np.uint8) for buffer in passing]
            driver().wake()
            with program().layouts:
                for step, _ in program().steps:
                    step(np.ndarray, *arguments)

        self._fills.append((prepared, origin.state, fill))
        return made

    def before(self, run: Executable) -> Executable:
        """Prepare what needs only constants. The executable that it gives prepares the rest."""
        fills = self._fills
        if fills:
            heap.trim(self.segment)  # what compiling has freed
        _bring_up_to_date([each for each in fills if not each[1]], ())
        vars(run).update(prepared=[prepared for prepared, *_ in fills])
        if not (changing := [each for each in fills if each[1]]):
            return run
        watches = sorted({index for _, state, _ in changing for index in state})
        seen: list[object] = []

        def prepared_run(inputs: Sequence[Array], cells: Sequence[Cell]) -> list[Array]:
            if (versions := [cells[index].version for index in watches]) != seen:
                _bring_up_to_date(changing, cells)
                seen[:] = versions
            return run(inputs, cells)

        vars(prepared_run).update(watches=watches, is_atomic_for=atomicity(run))
        return prepared_run


def _bring_up_to_date(
    fills: Sequence[tuple[Prepared, tuple[int, ...], Fill]], cells: Sequence[Cell]
) -> None:
    for prepared, state, fill in fills:
        if (versions := [cells[index].version for index in state]) != prepared.versions:
            fill(cells)
            prepared.versions = versions
