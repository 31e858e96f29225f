"""Runs one stage, with a cache that holds an executable for each set of shapes that it meets."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from graphflow_backends.blame import blame_check
from graphflow_backends.eager import EagerPlugin
from graphflow_backends.planner.speculation import Speculation
from graphflow_backends.planner.updates import Parts, part_updates
from graphflow_backends.plugin import CheckFailed, Plugin, Segment, atomicity
from graphflow_backends.runtime.changing import StandIn
from graphflow_backends.runtime.policy import Policy
from graphflow_backends.runtime.sequence import Step
from graphflow_backends.runtime.tiers import Tiers, Variant
from graphflow_backends.runtime.variants import Variants
from graphflow_backends.state.forking import Rank, taken_at_fork
from graphflow_backends.state.store import Store
from graphflow_backends.templates import Names, function, numbered
from graphflow_backends.work import computed
from graphflow_format.errors import OpError
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import VARIABLE, Program
from graphflow_format.ir.terms import Sizes
from graphflow_format.system.garbage import collector_paused

_VARIANTS_KEPT = 64
# An eager plugin's executables with state share scratch memory, so each costs about 1 KB an op.
# So does one without state whose values take few bytes.
_MOST_VARIANTS_KEPT, _OPS_KEPT, _FEW_BYTES = 512, 50_000, 1 << 17
# Once a stage on generic kernels has met this many sets of shapes, its updates become a stage too.
_MANY_SHAPES = 16
# A stage that is cut for its changing shapes is expected to run this often.
_RUNS_OF_A_PART = 1000


class _InParts(NamedTuple):
    parts: Parts
    head: SegmentStep
    tail: SegmentStep
    sample: Segment  # of the whole stage

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        slots = [*inputs, *self.head.run(inputs)]
        slots += self.tail.run([slots[at] for at in self.parts.tail_slots])
        return [slots[at] for at in self.parts.results]


# A run like the last one, whose variant is in its last tier, takes this path.
_FAST_PATH = """last_key, variant, is_atomic_for = segment._settled
    if {is_alike}:
        with lock:
            if variant.epoch == store.epoch and (not turn.holder or segment._has_turn()):
                try:
                    {outputs} = variant.call({inputs}, variant.cells)
                except CheckFailed as failure:
                    raise explain(failure) from None
                return {result}"""
_UNSETTLED = None, None, None


class SegmentStep:
    def __init__(
        self,
        program: Program,
        tiers: Tiers,
        store: Store,
        lock: threading.RLock | None = None,
        speculation: Speculation | None = None,
        may_share: bool = False,
    ) -> None:
        """`lock` is that of the stage that this is a part of, within which results `may_share`."""
        self._program, self._tiers, self._store = program, tiers, store
        cheap = isinstance(tiers.policy.plugin, EagerPlugin)
        self._room = min(_OPS_KEPT // len(program.nodes), _MOST_VARIANTS_KEPT) if cheap else 0
        self._variants: Variants[Variant] = Variants(program, _VARIANTS_KEPT, speculation)
        self._state = self._variants.state
        self._lock = (
            store.lock if self._state else lock or taken_at_fork(threading.RLock(), Rank.KERNEL)
        )
        store.steps[id(self)] = self
        self._has_variables = any(node.op == VARIABLE for node in self._state)
        # What runs in place of new variants, once the updates are a stage of their own.
        self._in_parts: _InParts | None = None
        self._may_part = lock is None and speculation is None
        self._stand_in = None if speculation else StandIn(self._part, may_share)
        # The key, variant and atomicity of the last run, if that variant is in its last tier.
        self._settled: tuple[object, Variant | None, Callable[..., bool] | None] = _UNSETTLED
        # The store's epoch vouches for the state's shapes.
        shapes = numbered("x[{}].shape", range(len(program.inputs)))
        key = f"({shapes}{numbered('x[{}].tobytes()', self._variants.determining)})"
        self._key = function("x", [f"return {key}"], {})
        fast_path, names = self._fast_path(f"{key} == last_key", "x", "y", "y")
        self.run: Step = function("x", [fast_path, "return segment._run(x)"], names)

    def atomic_path(self, condition: str, outputs: str, result: str) -> tuple[str, Names]:
        """Text that makes most runs that no signal can cut short, and returns, and its names.

        It is for a caller's own function, whose values `x0, x1...` may be anything.
        """
        count = len(self._program.inputs)
        xs, values = numbered("x{}", range(count)), enumerate(self._variants.determining, count)
        tests = [condition, "is_atomic_for", f"is_atomic_for({xs})"]
        tests += [f"x{index}.tobytes() == last_key[{at}]" for at, index in values]
        return self._fast_path(" and ".join(tests), f"[{xs}]", outputs, result)

    def _fast_path(self, test: str, inputs: str, outputs: str, result: str) -> tuple[str, Names]:
        text = _FAST_PATH.format(is_alike=test, inputs=inputs, outputs=outputs, result=result)
        names = {"segment": self, "lock": self._lock, "store": self._store}
        names |= {"turn": self._store.turn, "CheckFailed": CheckFailed, "explain": _explain}
        return text, names

    def _has_turn(self) -> bool:
        """Whether it can run now, without seeing a part of another thread's step."""
        return self._store.turn.holder in (None, threading.get_ident()) or not self._has_variables

    def release(self) -> None:
        """Free the executables and their memory, without waiting for the cycle collector."""
        self._variants.discard(list(self._variants))
        self._settled, self._in_parts, self._stand_in = _UNSETTLED, None, None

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
            return self._run_slowly(key, variant, inputs)
        variant.used = True
        variant.runs_left -= 1
        if variant.runs_left < 0:
            self._settled = key, variant, atomicity(variant.call)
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

    def _run_slowly(
        self, key: object, variant: Variant | None, inputs: Sequence[Array]
    ) -> list[Array]:
        """A run for which the executable may be missing or due, or the state may have changed."""
        tiers, store = self._tiers, self._store
        parts = self._in_parts
        if variant is None and parts and not tiers.policy.device_plugin(parts.sample):
            return parts.run(inputs)
        stand_in = self._stand_in if variant is None and tiers.policy.patient else None
        if stand_in and (outputs := stand_in.run(self._variants, key, inputs)) is not None:
            return outputs
        cells = [store.cell(node) for node in self._state]
        state = [cell.shape for cell in cells]
        lower_for = functools.partial(self._lower, inputs, state)
        if variant is None or variant.segment.state != state:
            variant = self._start(key, inputs, state)
        else:
            variant.used = True
        if not variant.runs_left:
            tiers.advance(variant, len(self._variants) + 1, lower_for)
        if plugin := tiers.policy.device_plugin(variant.segment):
            self._tiers = Tiers(Policy(plugin))
            self._variants = Variants(self._program, _VARIANTS_KEPT, self._variants.speculation)
            self._in_parts, self._room = None, 0
            return self._run_slowly(key, None, inputs)
        variant.runs_left -= 1
        for cell in cells:
            store.hand_to(tiers.policy.plugin, cell)
        for index in variant.segment.writes if store.loans else ():
            store.detach(cells[index])
        for index in variant.segment.writes:
            store.will_change(cells[index])
        for index in getattr(variant.call, "watches", ()):
            store.watch(cells[index])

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
        if self._may_part and tiers.generic and len(self._variants) >= _MANY_SHAPES:
            self._part_updates(variant.segment)
        return outputs

    def prepare(self, inputs: Sequence[Array]) -> None:
        """Make the variant for some inputs, without running it."""
        with self._lock:
            self._start(self._key(inputs), inputs, [self._store.cell(x).shape for x in self._state])

    @collector_paused()
    def _start(self, key: object, inputs: Sequence[Array], state: list[Sizes | None]) -> Variant:
        segment, variants = self._lower(inputs, state, self._tiers.first), self._variants
        is_small = (
            self._state or sum(x.size * x.dtype.size for x in computed(segment)) <= _FEW_BYTES
        )
        variants.capacity = max(self._room if is_small else 0, _VARIANTS_KEPT)
        return variants.add(key, self._tiers.start(segment, len(variants) + 1))

    def _part(self, program: Program, speculation: Speculation | None, may_share: bool) -> Step:
        tiers = self._tiers.for_part(_RUNS_OF_A_PART)
        return SegmentStep(program, tiers, self._store, self._lock, speculation, may_share).run

    def _part_updates(self, sample: Segment) -> None:
        self._may_part = False
        if parts := part_updates(self._program):
            head, tail = (
                SegmentStep(program, self._tiers.for_part(), self._store, self._lock)
                for program in (parts.head, parts.tail)
            )
            self._in_parts = _InParts(parts, head, tail, sample)

    def _lower(
        self, inputs: Sequence[Array], state: Sequence[Sizes | None], plugin: Plugin
    ) -> Segment:
        precision = self._tiers.policy.plugin.precision
        return self._variants.for_plugin(inputs, state, plugin, precision)


def _explain(failure: CheckFailed) -> OpError:
    return blame_check(failure.term, failure.value)
