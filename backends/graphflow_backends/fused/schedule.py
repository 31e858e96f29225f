"""Turns a segment into kernels over views of its arguments and of scratch memory."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from graphflow_backends.eager.aliasing import Aliasing
from graphflow_backends.fused.fusion import Abilities, Fusion, Group
from graphflow_backends.fused.kernels import (
    Access,
    Call,
    Expr,
    Kernel,
    Loop,
    Store,
    copy,
    in_order,
    load,
    number,
)
from graphflow_backends.fused.views import Buffer, View
from graphflow_backends.fused.windows import around
from graphflow_backends.planner.rewrites import identity_of
from graphflow_backends.plugin import LEAVES, Segment, unreshaped
from graphflow_format.ir import primitives as p
from graphflow_format.ir.dtypes import bool_
from graphflow_format.ir.shapes import replace
from graphflow_format.ir.terms import Sizes, Term


def _along(indices: View, axis: int, shape: Sizes) -> View:
    strides = tuple(indices.strides[0] if other == axis else 0 for other in range(len(shape)))
    return indices._replace(shape=shape, strides=strides)


def _indexed(table: View, indices: View, axis: int, shape: Sizes) -> Access:
    rows = table._replace(shape=shape, strides=replace(table.strides, axis, 0))
    return Access(rows, _along(indices, axis, shape), table.strides[axis])


class Schedule:
    """A run's arguments are the inputs, the state that has values, and fresh arrays for `results`.

    The results are the outputs, and then the new values of the state in `replaced`.
    """

    def __init__(self, segment: Segment, abilities: Abilities) -> None:
        self._abilities, self.tuning = abilities, abilities.tuning
        self.kernels: list[Kernel] = []
        self.state = segment.state
        self.held = [index for index, shape in enumerate(segment.state) if shape is not None]
        self.replaced = [i for i, term in segment.writes.items() if segment.state[i] != term.shape]
        self.results = [*segment.outputs, *(segment.writes[index] for index in self.replaced)]
        self._views: dict[Term, View] = {}
        buffers = (Buffer(0, argument) for argument in itertools.count())
        inputs = [View.whole(next(buffers), x.dtype, x.shape) for x in segment.inputs]
        state = {index: next(buffers) for index in self.held}
        self._add_segment(segment, inputs, state, [(term, next(buffers)) for term in self.results])

    def _add_segment(
        self,
        segment: Segment,
        inputs: Sequence[View],
        state: Mapping[int, Buffer],
        results: Sequence[tuple[Term, Buffer]],
    ) -> None:
        """Add the kernels that fill the results, and update the state that keeps its shape."""
        self._inputs, self._state, self._handed_over = inputs, state, dict(results)
        for term, buffer in results:
            self._handed_over.setdefault(unreshaped(term), buffer)
        self._fusion = Fusion(segment, self._abilities)
        self._in_place = Aliasing(self._fusion.ordered).in_place
        self._hand_over_tables(segment)
        for term in self._fusion.ordered.terms:
            group = self._fusion.group_of.get(term)
            if group is not None and not self._abilities.is_expression(term):
                self._add(term)
            elif group is not None and group.members[0] is term and not group.serves:
                self._loop(group, lambda value: [])

        updates = ((y, state[i]) for i, y in segment.writes.items() if segment.state[i] == y.shape)
        self._copy_out(
            [
                (self.view(term), View.whole(to, term.dtype, term.shape))
                for term, to in (*results, *updates)
                if term.size
            ]
        )

    def _hand_over_tables(self, segment: Segment) -> None:
        """A table that only a scatter uses is made in that scatter's result, and needs no copy."""
        uses = segment.uses()
        for term in reversed(segment.terms):
            if term.op in p.SCATTERS and term not in self._in_place:
                own = View.scratch(term.dtype, term.shape).buffer
                buffer = self._handed_over.setdefault(term, own)
                for table in (term.inputs[0], unreshaped(term.inputs[0])):
                    if uses[table] > 1:
                        break
                    self._handed_over[table] = buffer

    def plan(self, term: Term, operands: list[View], out: View) -> list[Kernel]:
        """The kernels for a term that has no loop."""
        return [Call(term, operands, out)]

    def copying(self, source: View, out: View) -> Kernel:
        return copy(load(source), out)

    def scratch_for(self, term: Term) -> View:
        """Contiguous, unless the term is an expression."""
        return View.scratch(term.dtype, term.shape)

    def _copy_out(self, moves: list[tuple[View, View]]) -> None:
        """State may be both a source and a target, so what comes from it is set aside first."""
        moves = [
            (source, target) for source, target in moves if source.squeezed() != target.squeezed()
        ]
        overwritten = {target.buffer for _, target in moves}
        staged = [(self.copied(x) if x.buffer in overwritten else x, target) for x, target in moves]
        self.kernels += [copy(load(source), target) for source, target in staged]

    def view(self, term: Term) -> View:
        chain = [term]
        while chain[-1] not in self._views and chain[-1].op in p.VIEWS:
            chain.append(chain[-1].inputs[0])
        for x in reversed(chain):
            if x not in self._views:
                self._views[x] = self._leaf(x) if x.op in LEAVES else self._derived(x)
        return self._views[term]

    def _leaf(self, term: Term) -> View:
        if term.op == "input":
            return self._inputs[term.attrs["index"]]
        if term.op == "constant":
            buffer = Buffer(0, array=np.require(term.attrs["value"], requirements=["C", "A"]))
        else:
            buffer = self._state[term.attrs["index"]]
        return View.whole(buffer, term.dtype, term.shape)

    def _derived(self, term: Term) -> View:
        assert term.op in p.VIEWS
        source = self._views[term.inputs[0]]
        view: View | None = getattr(source, term.op)(*term.attrs.values())
        if view is None:
            fresh = self._handed_over.get(term) or View.scratch(term.dtype, term.shape).buffer
            self.kernels.append(self.copying(source, View.whole(fresh, term.dtype, source.shape)))
            return View.whole(fresh, term.dtype, term.shape)
        return view

    def copied(self, view: View) -> View:
        out = View.scratch(view.dtype, view.shape)
        self.kernels.append(self.copying(view, out))
        return out

    def _destination(self, term: Term, reads: Callable[[View], bool] | None = None) -> View:
        """`reads` says whether the term's own loop would see a write to a view too soon."""
        out = None
        if reads and term in self._in_place:
            out = View.whole(self._state[self._in_place[term]], term.dtype, term.shape)
        if out is None or (reads and reads(out)):
            fresh = self._handed_over.get(term)
            out = View.whole(fresh, term.dtype, term.shape) if fresh else self.scratch_for(term)
        self._views[term] = out
        return out

    def _expressions(self, group: Group) -> Callable[[Term, Sizes], Expr]:
        """A function for a term's value within a group's loop, as an operand of some shape."""
        built: dict[Term | View, Expr] = {}

        def value(term: Term, shape: Sizes) -> Expr:
            member = term
            while member.op == "reshape":
                member = member.inputs[0]
            if member in built:
                return built[member]
            scalar = member.inputs[0] if member.op == "broadcast" else member
            if scalar.op == "constant" and scalar.size == 1:
                return number(scalar.attrs["value"].item(), term.dtype)
            view = group.fitted(self.view(term).broadcast(shape))
            return built.setdefault(view, load(view))

        for term in reversed(group.members):
            if term.op == "take":
                table, indices = map(self.view, term.inputs)
                rows = _indexed(table, indices, term.attrs["axis"], term.shape)
                built[term] = Expr("load", term.dtype, detail=rows.through(group.fitted))
            else:
                operands = [value(x, term.shape) for x in term.inputs]
                built[term] = Expr(term.op, term.dtype, operands, term.attrs)
        return value

    def _loop(
        self,
        group: Group,
        own: Callable[[Callable[[Term, Sizes], Expr]], list[Store]],
        identity: float | None = None,
        serial: bool = False,
    ) -> None:
        """Add a group's loop: the stores that `own` makes, and those of members that others use."""
        assert group.shape is not None
        value = self._expressions(group)
        stored = [term for term in reversed(group.members) if term in self._fusion.stored]
        stores = own(value)
        values = [value(term, term.shape) for term in stored]
        computed = in_order([*(store.value for store in stores), *values])
        loads = [expr.detail for expr in computed if expr.op == "load"]

        def too_soon(out: View) -> bool:
            return any(
                x != Access(group.fitted(out)) and any(v.buffer is out.buffer for v in x.views())
                for x in loads
            )

        for term, expr in zip(stored, values, strict=True):
            stores.append(Store(expr, Access(group.fitted(self._destination(term, too_soon)))))
        self.kernels.append(Loop(group.shape, stores, identity, serial))

    def _into(self, term: Term, slot: int, place: Access) -> None:
        """Add the loop that puts an operand in a place, or combines it with what is there."""
        x, combiner = term.inputs[slot], term.primitive.combiner
        group = self._fusion.loops[term, slot]
        place = place.through(group.fitted)
        self._loop(
            group,
            lambda value: [Store(value(x, x.shape), place, combiner.name if combiner else None)],
            identity_of(term.primitive, term.dtype) if term.op in p.REDUCTIONS else None,
            serial=term.op in p.SCATTERS,
        )

    def _add(self, term: Term) -> None:
        looped = (term, len(term.inputs) - 1) in self._fusion.loops
        if term.op == "check" and self._abilities.accumulates:
            self._check(term)
        elif term.op in p.SCATTERS:
            self._scatter(term)
        elif looped:
            (self._reduce if term.op in p.REDUCTIONS else self._assemble)(term)
        else:
            planned = self.plan(term, list(map(self.view, term.inputs)), self._destination(term))
            self.kernels += planned

    def _check(self, term: Term) -> None:
        view = self.view(term.inputs[0])
        x, dtype = load(view), view.dtype
        low, high = (
            number(term.attrs["low"], dtype),
            number(min(term.attrs["high"] - 1, dtype.max), dtype),
        )
        outside = Expr(
            "logical_or", bool_, [Expr("less", bool_, [x, low]), Expr("less", bool_, [high, x])]
        )
        flag = Access(View.scratch(bool_, ()).broadcast(view.shape))
        self.kernels.append(
            Loop(view.shape, [Store(outside, flag, "logical_or")], False, check=(term, view))
        )

    def _reduce(self, term: Term) -> None:
        (x,) = term.inputs
        kept = tuple(1 if axis in term.attrs["axes"] else size for axis, size in enumerate(x.shape))
        out = View.whole(self._destination(term).buffer, term.dtype, kept)
        self._into(term, 0, Access(out.broadcast(x.shape)))

    def _scatter(self, term: Term) -> None:
        (table, indices), rows = map(self.view, term.inputs[:2]), term.inputs[2]
        group = self._fusion.loops.get((term, 2))
        others = (x for member in (group.members if group else ()) for x in member.inputs)
        roots = {self._root(x) for x in (*others, *term.inputs[1:])}

        def reads(out: View) -> bool:
            is_moved = table.buffer is out.buffer and table.squeezed() != out.squeezed()
            return out.buffer in roots or is_moved

        out = self._destination(term, reads)
        if out.squeezed() != table.squeezed():
            self.kernels.append(copy(load(table), out))
        if group:
            self._into(term, 2, _indexed(out, indices, 0, rows.shape))
        else:
            planned = self.plan(term, [out, indices, self.view(rows)], out)
            self.kernels += planned

    def _root(self, term: Term) -> Buffer | None:
        while term.op in p.VIEWS:
            term = term.inputs[0]
        return self.view(term).buffer if term.op in LEAVES or term in self._views else None

    def _assemble(self, term: Term) -> None:
        """A concat, a pad or an unslice: each operand is computed straight into its place."""
        out, attrs, start = self._destination(term), term.attrs, 0
        if term.op == "pad" and not any(attrs["padding"][0]):
            self.kernels += around(out, attrs["padding"][1:], attrs["value"], self.tuning)
        elif term.op != "concat":
            self.kernels.append(copy(number(attrs.get("value", 0), term.dtype), out))
        for slot, x in enumerate(term.inputs):
            if term.op == "concat":
                before = [start if axis == attrs["axis"] else 0 for axis in range(x.rank)]
                start += x.shape[attrs["axis"]]
            else:
                before = [pair[0] for pair in attrs.get("padding", ())]
            spans = attrs.get("spans") or [
                range(at, at + size) for at, size in zip(before, x.shape, strict=True)
            ]
            self._into(term, slot, Access(out.slice(spans)))
