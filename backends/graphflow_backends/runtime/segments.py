"""Runs one stage on a plugin, with an executable for each set of shapes that it meets."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from graphflow_backends.blame import blame
from graphflow_backends.planner.cut import shape_determining_inputs
from graphflow_backends.planner.lower import lower, state_nodes
from graphflow_backends.plugin import Cell, CheckFailed, Executable, Plugin, Segment
from graphflow_backends.runtime.cache import Cache
from graphflow_backends.runtime.store import Store
from graphflow_format.dtypes import Array
from graphflow_format.errors import OpError, UnimplementedError
from graphflow_format.program import Program

_VARIANTS_KEPT = 64
# Generating code costs about as much as this many interpreted runs lose.
INTERPRETED_RUNS = 3


@dataclass(slots=True)
class _Variant:
    segment: Segment
    call: Executable
    runs_until_compiled: int
    cells: Sequence[Cell] = ()
    # The store's epoch while `call` can be used with no further questions.
    epoch: int = -1
    used: bool = False


class SegmentStep:
    def __init__(
        self,
        program: Program,
        plugin: Plugin,
        store: Store,
        build: Callable[[Segment], Executable] | None = None,
    ) -> None:
        """`build` makes the executables, if they are not the plugin's usual ones."""
        self._build = build
        self._program, self._plugin, self._store = program, plugin, store
        self._state = state_nodes(program)
        self._determining = shape_determining_inputs(program)
        self._lock = store.lock if self._state else threading.Lock()
        self._variants: Cache[_Variant] = Cache(_VARIANTS_KEPT)

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        key: tuple[object, ...] = tuple([x.shape for x in inputs])
        if self._determining:
            key += tuple([inputs[position].tobytes() for position in self._determining])
        with self._lock:
            variant = self._variants.get(key)
            try:
                if variant is None or variant.epoch != self._store.epoch:
                    return self._run_carefully(key, variant, inputs)
                variant.used = True
                return variant.call(inputs, variant.cells)
            except CheckFailed as failure:
                raise _explain(failure) from None

    def _run_carefully(
        self, key: object, variant: _Variant | None, inputs: Sequence[Array]
    ) -> list[Array]:
        """A run for which the executable may be missing or cold, or the state may have changed."""
        store = self._store
        cells = [store.cell(node) for node in self._state]
        state = [cell.shape for cell in cells]
        if variant is None or variant.segment.state != state:
            values = {position: inputs[position] for position in self._determining}
            shapes = [x.shape for x in inputs]
            segment = lower(self._program, shapes, values, state, self._plugin.kernels)
            variant = self._variants.add(key, self._prepare(segment))
        elif variant.runs_until_compiled:
            variant.used = True
            variant.runs_until_compiled -= 1
            if not variant.runs_until_compiled:
                variant.call = self._plugin.compile(variant.segment)
        for cell in cells:
            store.hand_to(self._plugin, cell)

        try:
            outputs = variant.call(inputs, cells)
        finally:
            for index in variant.segment.writes:
                cell = cells[index]
                if cell.value is not None and tuple(cell.value.shape) != cell.shape:
                    cell.shape = tuple(cell.value.shape)
                    store.epoch += 1
        if not variant.runs_until_compiled and state == [cell.shape for cell in cells]:
            variant.cells, variant.epoch = cells, store.epoch
        return outputs

    def _prepare(self, segment: Segment) -> _Variant:
        if not segment.terms:
            return _Variant(segment, lambda inputs, cells: [], 0)
        for term in segment.terms:
            if term.dtype not in self._plugin.dtypes:
                problem = f"This backend has no {term.dtype.name}. The numpy backend does."
                node, inputs = term.source or (self._program.nodes[-1], ())
                raise blame(UnimplementedError, node, problem, inputs)
        if self._build:
            return _Variant(segment, self._build(segment), 0)
        if interpreted := self._plugin.interpret(segment):
            return _Variant(segment, interpreted, INTERPRETED_RUNS)
        return _Variant(segment, self._plugin.compile(segment), 0)


def _explain(failure: CheckFailed) -> OpError:
    check = failure.term
    assert check.source is not None
    node, inputs = check.source
    return blame(check.attrs["error"], node, check.attrs["message"].format(failure.value), inputs)
