"""Runs one stage on a plugin, with an executable for each set of shapes that it meets."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from graphflow_backends.blame import blame
from graphflow_backends.eager import EagerPlugin
from graphflow_backends.planner.cut import shape_determining_inputs
from graphflow_backends.planner.lower import lower, state_nodes
from graphflow_backends.planner.precision import in_bfloat16
from graphflow_backends.planner.updates import Parts, part_updates
from graphflow_backends.plugin import Cell, CheckFailed, Executable, Plugin, Segment, Successor
from graphflow_backends.runtime.cache import Cache
from graphflow_backends.state.forking import Rank, taken_at_fork
from graphflow_backends.state.store import Store
from graphflow_backends.templates import function, numbered
from graphflow_backends.work import is_product, multiplications
from graphflow_format.errors import OpError, UnimplementedError
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import VARIABLE, Program
from graphflow_format.system.garbage import collector_paused

_VARIANTS_KEPT = 64
# An eager plugin's executables with state share scratch memory, so each costs about 1 KB an op.
_MOST_VARIANTS_KEPT, _OPS_KEPT = 512, 50_000
# Generating code costs about as much as this many interpreted runs lose.
INTERPRETED_RUNS = 3
# Until a stage has met this many sets of shapes, it expects each to come again.
_FEW_SHAPES = 4
# A stage takes the code that serves every shape once it has met this many sets of shapes, and
# has this many multiplications to do on them. At the second count its products pay for it alone.
_STOCK_CODE_FROM = {_FEW_SHAPES: 1 << 25, 1: 1 << 33}
# If it then goes on to meet this many, its updates become a stage of their own.
_MANY_SHAPES = 16


@dataclass(slots=True)
class _Variant:
    """A stage for one set of shapes. It is interpreted, then compiled, then perhaps moved."""

    segment: Segment
    call: Executable
    plugin: Plugin
    # How many runs are left in this form, or a negative number, and what makes the next form.
    runs_left: int = -1
    advance: Callable[[_Variant, Sequence[Array]], None] | None = None
    cells: Sequence[Cell] = ()
    # The store's epoch while `call` can be used with no further questions.
    epoch: int = -1
    used: bool = False
    atomic: bool = False  # that of `call`, once it is final


class _InParts(NamedTuple):
    parts: Parts
    head: SegmentStep
    tail: SegmentStep
    sample: Segment  # of the whole stage

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        slots = [*inputs, *self.head.run(inputs)]
        slots += self.tail.run([slots[at] for at in self.parts.tail_slots])
        return [slots[at] for at in self.parts.results]


# A run with the key of the last one, whose variant has its final form, takes this short way.
_SHORT_WAY = """last_key, variant = segment._settled
    if {condition} and {key} == last_key{and_then}:
        with segment._lock:
            if variant.epoch == store.epoch and (not turn.holder or segment._has_turn()):
                try:
                    {outputs} = variant.call({inputs}, variant.cells)
                except CheckFailed as failure:
                    raise explain(failure) from None
                return {result}"""


class SegmentStep:
    def __init__(
        self,
        program: Program,
        plugin: Plugin,
        store: Store,
        build: Callable[[Segment], Executable] | None = None,
        lock: threading.RLock | None = None,
    ) -> None:
        """`build` makes the executables, if they are not the plugin's usual ones. `lock` is that of
        the stage that this is a part of.
        """
        self._build = build
        self._program, self._plugin, self._store = program, plugin, store
        self._state = state_nodes(program)
        self._determining = shape_determining_inputs(program)
        self._lock = (
            store.lock if self._state else lock or taken_at_fork(threading.RLock(), Rank.KERNEL)
        )
        store.steps[id(self)] = self
        self._has_variables = any(node.op == VARIABLE for node in self._state)
        cheap = self._state and isinstance(plugin, EagerPlugin)
        room = min(_OPS_KEPT // len(program.nodes), _MOST_VARIANTS_KEPT) if cheap else 0
        self._variants: Cache[_Variant] = Cache(max(room, _VARIANTS_KEPT))
        # What interprets and compiles each new variant, and what runs in place of new variants.
        self._starter = plugin
        self._in_parts: _InParts | None = None
        self._may_part, self._multiplications = True, 0
        self._settled: tuple[object, _Variant | None] = None, None
        self._key = function("x", [f"return {self._key_text('x[{}]')}"], {})
        short_way, names = self.short_way("True", "x[{}]", "x", "y", "y")
        self.run: Callable[[Sequence[Array]], list[Array]] = function(
            "x", [short_way, "return segment._run(x)"], names
        )

    def _key_text(self, each: str) -> str:
        """Variants differ in the shape of some input, or in a value that decides shapes."""
        shapes = numbered(f"{each}.shape", range(len(self._program.inputs)))
        return f"({shapes}{numbered(f'{each}.tobytes()', self._determining)})"

    def short_way(
        self,
        condition: str,
        each: str,
        inputs: str,
        outputs: str,
        result: str,
        atomic: bool = False,
    ) -> tuple[str, dict[str, Any]]:
        """Text that makes most runs and returns, for a caller's own function, and its names.

        With `atomic` it makes only those that no signal can cut short.
        """
        given = {"condition": condition, "inputs": inputs, "outputs": outputs, "result": result}
        given["and_then"] = " and variant.atomic" if atomic else ""
        names = {"store": self._store, "CheckFailed": CheckFailed, "explain": _explain}
        names["turn"] = self._store.turn
        return _SHORT_WAY.format(key=self._key_text(each), **given), names | {"segment": self}

    def _has_turn(self) -> bool:
        """Whether it can run now, without seeing a part of another thread's step."""
        return self._store.turn.holder in (None, threading.get_ident()) or not self._has_variables

    def release(self) -> None:
        """Free the executables and their memory, without waiting for the cycle collector."""
        self._variants.discard(list(self._variants))
        self._settled, self._in_parts = (None, None), None

    def _run(self, inputs: Sequence[Array]) -> list[Array]:
        key = self._key(inputs)
        try:
            with self._lock:
                if self._has_turn():
                    return self._run_locked(key, inputs)
            with self._store.turn.taken(), self._lock:
                return self._run_locked(key, inputs)
        except CheckFailed as failure:
            raise _explain(failure) from None

    def _run_locked(self, key: object, inputs: Sequence[Array]) -> list[Array]:
        variant = self._variants.get(key)
        if variant is None or variant.epoch != self._store.epoch or not variant.runs_left:
            return self._run_carefully(key, variant, inputs)
        variant.used = True
        variant.runs_left -= 1
        if variant.runs_left < 0:
            variant.atomic = getattr(variant.call, "atomic", False)
            self._settled = key, variant
        return variant.call(inputs, variant.cells)

    def repeat(self, inputs: Sequence[Array], most: int) -> int:
        """Run from once to `most` times for the sake of the state, and give how often."""
        with self._lock:
            variant = self._variants.get(self._key(inputs))
            repeatedly = (
                variant
                and variant.epoch == self._store.epoch
                and self._has_turn()
                and getattr(variant.call, "repeatedly", None)
            )
            try:
                if variant and repeatedly:
                    return int(repeatedly(inputs, variant.cells, most))
            except CheckFailed as failure:
                raise _explain(failure) from None
        self.run(inputs)
        return 1

    def _run_carefully(
        self, key: object, variant: _Variant | None, inputs: Sequence[Array]
    ) -> list[Array]:
        """A run for which the executable may be missing or due, or the state may have changed."""
        if variant is None and self._in_parts and not self._plugin.heir(self._in_parts.sample):
            return self._in_parts.run(inputs)
        store = self._store
        cells = [store.cell(node) for node in self._state]
        state = [cell.shape for cell in cells]
        if variant is None or variant.segment.state != state:
            with collector_paused():
                first = self._first_form(self._lower(self._plugin, inputs, state))
            variant = self._variants.add(key, first)
        else:
            variant.used = True
        if not variant.runs_left and variant.advance:
            variant.advance(variant, inputs)
        if not self._build and (heir := self._plugin.heir(variant.segment)):
            self._plugin = self._starter = heir
            self._variants, self._in_parts = Cache(_VARIANTS_KEPT), None
            return self._run_carefully(key, None, inputs)
        variant.runs_left -= 1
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
        if state == [cell.shape for cell in cells]:
            variant.cells, variant.epoch = cells, store.epoch
        many = self._starter is not self._plugin and len(self._variants) >= _MANY_SHAPES
        if many and self._may_part:
            self._part_updates(variant.segment)
        return outputs

    def _starter_after(self, segment: Segment, runs: int) -> Plugin:
        """The plugin for a variant's first forms, once some runs of it are counted."""
        if self._starter is self._plugin and not self._build:
            products = filter(is_product, segment.terms)
            self._multiplications += runs * sum(map(multiplications, products))
            if any(
                len(self._variants) + 1 >= shapes and self._multiplications >= work
                for shapes, work in _STOCK_CODE_FROM.items()
            ):
                self._starter = self._plugin.with_stock_code() or self._plugin
        return self._starter

    def _part_updates(self, sample: Segment) -> None:
        self._may_part = False
        if parts := part_updates(self._program):
            self._in_parts = _InParts(parts, self._part(parts.head), self._part(parts.tail), sample)

    def _part(self, program: Program) -> SegmentStep:
        step = SegmentStep(program, self._plugin, self._store, lock=self._lock)
        step._starter, step._may_part = self._starter, False
        return step

    def _lower(self, plugin: Plugin, inputs: Sequence[Array], state: Sequence[Any]) -> Segment:
        values = {position: inputs[position] for position in self._determining}
        segment = lower(self._program, [x.shape for x in inputs], values, state, plugin.kernels)
        if self._plugin.precision == "bfloat16":
            segment = in_bfloat16(segment, plugin.kernels)
        for term in segment.terms:
            if term.dtype not in plugin.dtypes:
                problem = f"This backend has no {term.dtype.name}. The numpy backend does."
                node, types = term.source or (self._program.nodes[-1], ())
                raise blame(UnimplementedError, node, problem, types)
        return segment

    def _first_form(self, segment: Segment) -> _Variant:
        plugin = self._starter_after(segment, 1)
        if not segment.terms:
            return _Variant(segment, lambda inputs, cells: [], plugin)
        if self._build or not (interpreted := plugin.interpret(segment)):
            return _Variant(segment, (self._build or plugin.compile)(segment), plugin)
        few = len(self._variants) + 1 < _FEW_SHAPES
        successor = (self._plugin if few else plugin).successor(segment)
        runs = min(successor.runs, INTERPRETED_RUNS) if successor else INTERPRETED_RUNS
        advance = functools.partial(self._advance, successor, runs)
        return _Variant(segment, interpreted, plugin, runs, advance)

    @collector_paused()
    def _advance(
        self, successor: Successor | None, runs: int, variant: _Variant, inputs: Sequence[Array]
    ) -> None:
        """Give a variant its next form, after `runs` runs."""
        compiled, variant.runs_left = runs > INTERPRETED_RUNS, -1
        if successor and successor.runs <= runs:
            compiled = self._move(successor, variant, inputs) or compiled
            successor = successor.then
        if successor:
            due = max(successor.runs, INTERPRETED_RUNS + 1, runs + 1)
            variant.runs_left = due - runs
            variant.advance = functools.partial(self._advance, successor, due)
        if not compiled:
            variant.plugin = self._starter_after(variant.segment, runs)
            variant.call = variant.plugin.compile(variant.segment)

    def _move(self, successor: Successor, variant: _Variant, inputs: Sequence[Array]) -> bool:
        try:
            if plugin := successor.plugin():
                segment = self._lower(plugin, inputs, variant.segment.state)
                call = plugin.compile(segment)
                variant.segment, variant.call, variant.plugin = segment, call, plugin
        except Exception as error:
            self._plugin.report_failed_move(error)
            return False
        return plugin is not None


def _explain(failure: CheckFailed) -> OpError:
    check = failure.term
    assert check.source is not None
    node, inputs = check.source
    return blame(check.attrs["error"], node, check.attrs["message"].format(failure.value), inputs)
