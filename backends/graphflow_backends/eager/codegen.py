"""Writes a segment as one Python function of calls, over buffers and views that are made once."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from graphflow_backends.eager.aliasing import Aliasing
from graphflow_backends.eager.arena import Arena
from graphflow_backends.plugin import LEAVES, CheckFailed, Executable, Segment
from graphflow_backends.templates import function
from graphflow_format.ir.dtypes import string
from graphflow_format.ir.primitives import SCATTERS, VIEWS
from graphflow_format.ir.terms import Term

if TYPE_CHECKING:
    from graphflow_backends.eager.base import EagerPlugin

# An output with more elements is computed into a fresh array, which costs less than a copy.
_COPIED_OUTPUT = 1024
# Up to this size a concat has memory of its own, and its parts are computed straight into it.
_ASSEMBLED_SIZE = 4096


class _Generator:
    def __init__(self, plugin: EagerPlugin, segment: Segment, arena: Arena) -> None:
        self.plugin, self.segment, self.arena = plugin, segment, arena
        self.aliasing = Aliasing(segment)
        self.lines: list[str] = []
        self.globals: dict[str, object] = {"blocks": self.arena.blocks}
        self.global_names: dict[int, str] = {}
        self.names: dict[Term, str] = {}
        self.fixed: dict[Term, object] = {}  # arrays that are the same object in every run
        self.locals: dict[Term, str] = {}
        self.spare_locals: list[str] = []
        self.local_count = 0
        outputs = (segment.outputs[position] for position in self.aliasing.fresh_outputs)
        self.handed_over = {term for term in outputs if term.size > _COPIED_OUTPUT}
        self.placed: dict[Term, object] = {}
        self.assembled: set[Term] = set()
        for term in segment.terms:
            if term.op == "concat":
                self.assemble(term)

    def assemble(self, concat: Term) -> None:
        parts = [x.inputs[0] if x.op == "reshape" else x for x in concat.inputs]
        spoken_for = (self.placed, self.aliasing.in_place, self.handed_over)
        taken = any(x in group for x in (concat, *parts) for group in spoken_for)
        contiguous = math.prod(concat.shape[: concat.attrs["axis"]]) == 1
        if concat.size > _ASSEMBLED_SIZE or not contiguous or taken:
            return
        if len(set(parts)) == len(parts) and all(
            x.op not in LEAVES and self.plugin.writer(x) for x in parts
        ):
            self.placed[concat] = self.plugin.empty(concat.shape, concat.dtype)
            flat, start = self.plugin.kernels["reshape"](self.placed[concat], (concat.size,)), 0
            for x in parts:
                piece = self.plugin.kernels["slice"](flat, (range(start, start + x.size),))
                self.placed[x] = self.plugin.kernels["reshape"](piece, x.shape)
                start += x.size
            self.assembled.add(concat)

    def refer(self, value: object) -> str:
        if id(value) not in self.global_names:
            self.global_names[id(value)] = name = f"g{len(self.globals)}"
            self.globals[name] = value
        return self.global_names[id(value)]

    def call(self, callee: object, *arguments: str) -> str:
        return f"{self.refer(callee)}({', '.join(arguments)})"

    def fix(self, term: Term, array: object) -> str:
        self.fixed[term] = array
        self.names[term] = self.refer(array)
        return self.names[term]

    def assign(self, term: Term, expression: str) -> str:
        if not self.spare_locals:
            self.local_count += 1
            self.spare_locals.append(f"v{self.local_count}")
        self.names[term] = self.locals[term] = self.spare_locals.pop()
        self.lines.append(f"{self.names[term]} = {expression}")
        return self.names[term]

    def destination(self, term: Term) -> str:
        """Name the array that a term is to be computed into."""
        if term in self.aliasing.in_place:
            index = self.aliasing.in_place[term]
            if term.shape != self.segment.state[index]:
                reshape = self.plugin.kernels["reshape"]
                return self.assign(term, self.call(reshape, f"s{index}", self.refer(term.shape)))
            self.names[term] = f"s{index}"
            return self.names[term]
        if term in self.placed:
            return self.fix(term, self.placed[term])
        if term in self.handed_over or term.dtype is string:
            empty = self.call(self.plugin.empty, self.refer(term.shape), self.refer(term.dtype))
            return self.assign(term, empty)
        for x in term.inputs:
            alike = (x.shape, x.dtype) == (term.shape, term.dtype)
            if alike and self.arena.holds(x) and self.aliasing.may_overwrite(term, x):
                self.arena.pass_on(x, term)
                return self.fix(term, self.fixed[x])
        return self.fix(
            term,
            self.plugin.carve(
                self.arena.lend(term, term.size * term.dtype.size), term.shape, term.dtype
            ),
        )

    def add(self, term: Term) -> None:
        plugin = self.plugin
        operands = [self.names[x] for x in term.inputs]
        if term.op == "constant":
            self.fix(term, plugin.borrow(term.attrs["value"]))
        elif term.op == "input":
            self.assign(term, self.call(plugin.borrow, f"inputs[{term.attrs['index']:d}]"))
        elif term.op == "state":
            self.names[term] = f"s{term.attrs['index']:d}"
        elif term.op == "check":
            self.lines.append(f"fault = {self.call(plugin.kernel(term), *operands)}")
            failure = self.call(CheckFailed, self.refer(term), "int(fault)")
            self.lines.append(f"if fault is not None: raise {failure}")
        elif term in self.assembled:
            self.destination(term)
        elif term.op in SCATTERS:
            if self.aliasing.updates(term) and operands[0] in self.locals.values():
                out = self.assign(term, operands[0])
            elif (out := self.destination(term)) != operands[0]:
                self.lines.append(self.call(plugin.copy_into, out, operands[0]))
            self.lines.append(self.call(plugin.kernel(term), out, *operands[1:]))
        elif writer := plugin.writer(term):
            self.lines.append(self.call(writer, *operands, self.destination(term)))
        elif (view := self.fixed_view(term)) is not None:
            self.fix(term, view)
        else:
            self.assign(term, self.call(plugin.kernel(term), *operands))

        for expired in self.aliasing.expiring.get(term, ()):
            self.arena.take_back(expired)
            if expired in self.locals:
                self.spare_locals.append(self.locals.pop(expired))

    def fixed_view(self, term: Term) -> object:
        if term.op not in VIEWS or term.inputs[0] not in self.fixed:
            return None
        array = self.fixed[term.inputs[0]]
        view = self.plugin.kernel(term)(array)
        return view if self.plugin.shares_memory(view, array) else None

    def new_state(self, index: int, term: Term) -> str:
        value = self.names[term]
        copy = self.call(self.plugin.copy, value, self.refer(term))
        if not self.aliasing.is_scattered(index, term):
            return copy
        # It went through a reshape, which is free to copy.
        return f"s{index} if {self.call(self.plugin.shares_memory, value, f's{index}')} else {copy}"

    def body(self) -> list[str]:
        plugin, segment = self.plugin, self.segment
        for term in segment.terms:
            self.add(term)
        used = {term.attrs["index"] for term in segment.terms if term.op == "state"}
        used.update(self.aliasing.in_place.values())
        outputs = []
        for position, term in enumerate(segment.outputs):
            fresh = position in self.aliasing.fresh_outputs and term not in self.fixed
            outputs.append(self.call(plugin.release if fresh else plugin.to_host, self.names[term]))
        # State that was not computed in place is replaced by a copy, once all copies are made.
        copies = {
            index: self.new_state(index, term)
            for index, term in segment.writes.items()
            if self.names[term] != f"s{index}"
        }
        return [
            *(f"s{index:d} = cells[{index:d}].value" for index in sorted(used)),
            *self.lines,
            f"outputs = [{', '.join(outputs)}]",
            *(f"n{index:d} = {copy}" for index, copy in copies.items()),
            *(f"cells[{index:d}].value = n{index:d}" for index in copies),
            "return outputs",
        ]


def generate(plugin: EagerPlugin, segment: Segment, arena: Arena) -> Executable:
    generator = _Generator(plugin, segment, arena)
    return function("inputs, cells", generator.body(), generator.globals)
