"""Runs a group of stages as one segment, with their loops and branches as terms.

The segment rests on assumptions (planner/speculation.py). If one proves wrong, or any check fails,
it has written nothing, and the stages are driven one by one. They then raise any error.
"""

from __future__ import annotations

import dataclasses
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from graphflow_backends.host.lists import TensorList
from graphflow_backends.planner.accesses import writes_variables
from graphflow_backends.planner.arrays import NotStatic
from graphflow_backends.planner.speculation import Speculation
from graphflow_backends.plugin import Executable, Segment
from graphflow_backends.runtime import loop_costs
from graphflow_backends.runtime.cache import Cache
from graphflow_backends.runtime.policy import Policy
from graphflow_backends.runtime.segments import SegmentStep
from graphflow_backends.runtime.sequence import Step
from graphflow_backends.runtime.tiers import Tiers
from graphflow_backends.state.forking import Rank, taken_at_fork
from graphflow_format.errors import OpError
from graphflow_format.ir.dtypes import Array, as_dtype, variant
from graphflow_format.ir.program import Program
from graphflow_format.ir.rewriting import placeholder
from graphflow_format.ir.shapes import TensorType

if TYPE_CHECKING:
    from graphflow_backends.runtime.runtime import Runtime

_SHAPES_KEPT, _ANSWERS_KEPT = 128, 16
# A group that has had no segment for so many sets of shapes stops trying.
_MOST_REFUSALS = 3
# Further shapes cost this many times less, since the code of the loops' bodies is there already.
_REUSE = 3
# A training step is expected to run this many times as often again as it has so far, and then
# this many times more.
_TRAINING_GOES_ON, _FEWEST_STEPS = 8, 16
# On a device, writing the loops out for one set of shapes costs about what so many runs lose.
_RUNS_BEFORE_UNROLLING = 32


@dataclasses.dataclass(slots=True)
class _Variant:
    """The group for one set of shapes. It has a step for each set of answers to its questions."""

    steps: dict[bytes, SegmentStep] = dataclasses.field(default_factory=dict)
    questions: Executable | None = None
    # What driving has lost since a step was last made.
    lost: float = 0.0
    # It falls with each run that had to be made again, and rises more slowly with the others.
    credit: int = 8
    used: bool = False


def _shape(x: Array | TensorList) -> object:
    return (x.size, x.element, x.element_shape) if isinstance(x, TensorList) else x.shape


def _as_rows(x: Array | TensorList) -> Array:
    if not isinstance(x, TensorList):
        return x
    if x.growing or x.element is variant:
        raise NotStatic("A list grows, or holds lists")
    return x.as_rows()


class WholeStep:
    def __init__(self, program: Program, driven: Step, stages: int, runtime: Runtime) -> None:
        """`driven` runs the `stages` that make up the program."""
        self._program, self._driven, self._runtime = program, driven, runtime
        self._policy, self._overhead = runtime.policy, stages * loop_costs.LOST_ON_A_STAGE
        self._cost, self._trains = loop_costs.to_compile(program), writes_variables(program)
        self._gives_lists = [program.type_of(y).dtype is variant for y in program.outputs]
        self._variants: Cache[_Variant] = Cache(_SHAPES_KEPT)
        self._lock = taken_at_fork(threading.RLock(), Rank.KERNEL)
        self._refusals, self._has_run_whole = 0, False

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        if self._refusals >= _MOST_REFUSALS and not self._has_run_whole:
            return self._driven(inputs)
        key, tally = (self._policy.patient, *map(_shape, inputs)), self._runtime.tally
        is_first = not self._variants
        variant = self._variants.get(key) or self._variants.add(key, _Variant())
        if is_first and self._policy.patient:
            each = self._overhead + loop_costs.likely_loss(self._program)
            variant.lost = self._cost if self._policy.expected_runs * each >= self._cost else 0
        variant.used, penalty = True, 0
        if variant.credit > 0 and (variant.steps or self._is_due(variant)):
            try:
                if (outputs := self._run_whole(variant, list(map(_as_rows, inputs)))) is not None:
                    variant.credit += 1
                    self._has_run_whole = True
                    pairs = zip(outputs, self._gives_lists, strict=True)
                    return [TensorList.of_rows(y) if is_list else y for y, is_list in pairs]  # type: ignore[misc]
            except NotStatic:
                # Once it has been driven, more is known of its loops.
                penalty = 0 if is_first and self._policy.patient else variant.credit
            except OpError:
                penalty = 4 + variant.credit // 8
        before = tally.lost
        outputs = self._driven(inputs)
        variant.lost += self._counted_loss(variant, tally.lost - before + self._overhead)
        variant.credit -= penalty
        if penalty and variant.credit <= 0:
            variant.steps.clear()
            self._refusals += 1
        return outputs

    def _counted_loss(self, variant: _Variant, lost: float) -> float:
        """What a driven run counts towards the cost of compiling."""
        if not self._policy.patient:
            return self._cost_now / _RUNS_BEFORE_UNROLLING
        if self._trains:
            return lost * (_TRAINING_GOES_ON if variant.lost or variant.steps else _FEWEST_STEPS)
        return lost

    @property
    def _cost_now(self) -> float:
        return self._cost / (_REUSE if self._has_run_whole else 1)

    def _is_due(self, variant: _Variant) -> bool:
        count = len(variant.steps)
        has_paid = count < _ANSWERS_KEPT and variant.lost >= self._cost_now * (1 + count / 4)
        return has_paid or not self._policy.drives_loops_first

    def _answers(self, variant: _Variant, inputs: Sequence[Array]) -> bytes:
        if variant.questions is None:
            return b""
        with self._lock:
            return b"".join([y.tobytes() for y in variant.questions(inputs, ())])

    def _run_whole(self, variant: _Variant, inputs: Sequence[Array]) -> list[Array] | None:
        if step := variant.steps.get(self._answers(variant, inputs)):
            return step.run(inputs)
        if not self._is_due(variant):
            return None
        variant.lost = 0
        nodes = list(self._program.nodes)
        for index, x in enumerate(inputs):
            nodes[index] = placeholder(nodes[index].name, TensorType(as_dtype(x.dtype), None))
        program = dataclasses.replace(self._program, nodes=nodes)
        for tiers, speculation in self._attempts(dict(self._runtime.tally.trips)):
            step = SegmentStep(program, tiers, self._runtime.store, speculation=speculation)
            try:
                step.prepare(inputs)
            except NotStatic:
                continue
            questions = speculation.questions
            if not variant.steps and questions and questions.outputs:
                variant.questions = self._runtime.store.host.compile(questions)
            variant.steps[self._answers(variant, inputs)] = step
            return step.run(inputs)
        raise NotStatic("The group has no one segment")

    def _attempts(self, trips: Mapping[str, int]) -> Iterator[tuple[Tiers, Speculation]]:
        """A named backend that has loops compiles nothing that follows from values."""
        policy, plugin = self._policy, self._policy.loop_plugin

        def build(segment: Segment) -> Executable:
            loop_costs.require_worthwhile(segment)
            return policy.compile_loops(segment)

        if not policy.patient:
            unrolls = plugin.unrolls_loops
            yield Tiers(Policy(plugin), build), Speculation(asks=unrolls, unrolls=unrolls)
            return
        if plugin is not policy.plugin:
            yield Tiers(policy, build, plugin), Speculation(asks=True, trips=trips)
        # Each iteration of a loop that changes its shapes needs code of its own, which can wait.
        yield Tiers(policy), Speculation(asks=True, unrolls=True)
