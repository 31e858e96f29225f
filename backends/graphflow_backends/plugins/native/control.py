"""Schedules `cond`, `while` and `scan`: their bodies' kernels go in line, between jumps."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Sequence

import numpy as np

from graphflow_backends.fused.kernels import Call
from graphflow_backends.fused.views import Buffer, View
from graphflow_backends.planner.arrays import NotStatic
from graphflow_backends.planner.builder import TermBuilder
from graphflow_backends.plugin import CONTROL, Segment
from graphflow_backends.plugins.native.bfloat16 import with_narrowings
from graphflow_backends.plugins.native.machine import Machine
from graphflow_backends.plugins.native.markers import Advance, Jump, Label
from graphflow_backends.plugins.native.schedule import CpuSchedule
from graphflow_format.ir.dtypes import bool_, uint8
from graphflow_format.ir.primitives import SCATTERS
from graphflow_format.ir.terms import PRIMITIVES, Term

_FALSE = View.whole(Buffer(0, array=np.zeros(1, bool)), bool_, ())
# The driver's base 0, from which a cursor that only counts starts.
_ORIGIN = Buffer(0, -1)


def _in_place(body: Segment, carried: int, wanted: Sequence[int]) -> Segment:
    """A body whose carried values are its state, and which gives only the `wanted` outputs."""
    builder = TermBuilder(PRIMITIVES)
    leaves = [
        builder.leaf("state" if at < carried else "input", x.dtype, x.shape, index=at)
        for at, x in enumerate(body.inputs)
    ]
    # A table is updated in place only once all reads of it are done.
    used = {x for term in body.terms for x in term.inputs}
    terms = sorted(body.terms, key=lambda term: term.op in SCATTERS and term not in used)
    ordered = Segment(terms, body.inputs, body.outputs, {}, ())
    new = builder.copy(ordered, dict(zip(body.inputs, leaves, strict=True)))
    outputs = [new[y] for y in body.outputs]
    writes = {at: y for at, y in enumerate(outputs[:carried]) if y.size}
    state = [x.shape for x in leaves[:carried]]
    return builder.finish(leaves, [outputs[at] for at in wanted], writes, state)


def _row(cursor: Buffer, rows: View) -> View:
    return View(cursor, rows.dtype, rows.shape[1:], rows.strides[1:])


class ControlSchedule(CpuSchedule):
    def __init__(self, segment: Segment, machine: Machine) -> None:
        self._cursors = (Buffer(0, argument) for argument in itertools.count(-2, -1))
        super().__init__(segment, machine)

    def _add(self, term: Term) -> None:
        if term.op in CONTROL:
            self._control(term)
        elif term.op != "result":
            super()._add(term)

    def _check(self, term: Term) -> None:
        """What a check fails on is read after the run, when no cursor is left."""
        (x,) = term.inputs
        if (self.view(x).buffer.argument or 0) < 0:
            self._views[x] = self.copied(self.view(x))
        super()._check(term)

    def _control(self, term: Term) -> None:
        operands, carried = list(map(self.view, term.inputs)), term.attrs.get("carried", 0)
        results = {
            y.attrs["index"]: View.whole(self._destination(y).buffer, y.dtype, y.shape)
            for y in self._fusion.ordered.terms
            if y.op == "result" and y.inputs[0] is term
        }
        for at, start in enumerate(operands[:carried]):
            operands[at] = results.pop(at, View.scratch(start.dtype, start.shape))
            if all(start.shape):
                self.kernels.append(self.copying(start, operands[at]))
        written = [*operands[:carried], *results.values()]
        end = Label([*operands, *results.values()], [view.buffer for view in written])
        bodies = [
            with_narrowings(_in_place(body, carried, list(results)), self.machine)
            for body in term.attrs["bodies"]
        ]
        outputs, state = list(results.values()), [x.buffer for x in operands[:carried]]
        if term.op == "cond":
            otherwise = Label()
            self.kernels.append(Jump(operands[0], otherwise))
            self._body(bodies[1], operands[1:], state, outputs)
            self.kernels += Jump(_FALSE, end), otherwise
            self._body(bodies[0], operands[1:], state, outputs)
        elif term.op == "while":
            top = Label(trips=term.attrs["trips"])
            self.kernels += top, Jump(operands[0], end)
            self._body(bodies[0], operands, state, outputs)
            self.kernels.append(Jump(_FALSE, top))
        else:
            self._scan(term, bodies[0], operands, outputs)
        self.kernels.append(end)

    def _scan(self, term: Term, body: Segment, operands: list[View], stacks: list[View]) -> None:
        carried, streamed, trips = (term.attrs[x] for x in ("carried", "streamed", "trips"))
        countdown = View(_ORIGIN, uint8, (trips,), (-1,), trips)
        moving = [*operands[carried : carried + streamed], *stacks, countdown]
        rows = [_row(next(self._cursors), view) for view in moving]
        inputs = [*operands[:carried], *rows[:streamed], *operands[carried + streamed :]]
        pairs, top = list(zip(rows, moving, strict=True)), Label(trips=trips)
        self.kernels += Advance([(row.buffer, view) for row, view in pairs], top), top
        self._body(body, inputs, [x.buffer for x in operands[:carried]], rows[streamed:-1])
        steps = [(row.buffer, row._replace(offset=view.strides[0])) for row, view in pairs]
        self.kernels.append(Advance(steps, top))

    def _body(
        self, body: Segment, inputs: Sequence[View], state: Sequence[Buffer], outputs: list[View]
    ) -> None:
        first, results = len(self.kernels), zip(body.outputs, outputs, strict=True)
        inner = copy.copy(self)
        inner._add_segment(
            body, inputs, dict(enumerate(state)), [(y, x.buffer) for y, x in results]
        )
        if calls := [kernel for kernel in self.kernels[first:] if isinstance(kernel, Call)]:
            raise NotStatic(f"Only numpy has a kernel for {calls[0].term.op}")
