"""Finds a loop's counters, and what follows from them: how long it can run, and what it indexes."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from graphflow_backends.planner.accesses import assigned
from graphflow_backends.planner.prune import prune
from graphflow_backends.planner.trim import used_inputs
from graphflow_format.ir.program import VARIABLE, Node, Program, Ref
from graphflow_format.ops import SCHEMAS, Effect

# For `counter OP limit`: the direction in which the counter ends the loop, and if it may be equal.
_COMPARISONS = {"Less": (1, 0), "LessEqual": (1, 1), "Greater": (-1, 0), "GreaterEqual": (-1, 1)}
_SIGNS = {"Add": 1, "AddV2": 1, "Sub": -1}


class Limit(NamedTuple):
    """A part of a loop's condition that compares a counter with a value that never changes."""

    counter: int
    value: Program  # of the loop's inputs
    inclusive: int


class Access(NamedTuple):
    """A list that each iteration reads or writes at a counter. Both are the loop's inputs."""

    items: int
    counter: int
    element: Ref


def _origin(program: Program, ref: Ref) -> Ref:
    while program.nodes[ref[0]].op == "Identity":
        (ref,) = program.nodes[ref[0]].inputs
    return ref


def _conjuncts(program: Program) -> Iterator[Node]:
    pending = list(program.outputs)
    while pending:
        node = program.nodes[_origin(program, pending.pop())[0]]
        if node.op == "LogicalAnd":
            pending += node.inputs
        else:
            yield node


class Counting:
    def __init__(self, loop: Node) -> None:
        self.carried: int = loop.attrs["carried"]
        self.cond, self.body = prune(loop.attrs["cond"]), prune(loop.attrs["body"])
        # What each counter gains in an iteration.
        self.steps = {i: step for i in range(self.carried) if (step := self._step(i))}
        self._assigned = assigned(self.body) | assigned(self.cond)
        limits = list(map(self._limit, _conjuncts(self.cond)))
        self.limits = [limit for limit in limits if limit]
        # Whether the limits are all there is to the condition, which then need not be run.
        self.is_only_limited = all(limits) and not assigned(self.cond)
        self.reads = list(self._reads())
        # Only those of lists that the loop does nothing else with.
        self.writes = list(self._writes())

    def _step(self, position: int) -> int | None:
        node = self.body.nodes[_origin(self.body, self.body.outputs[position])[0]]
        if node.op not in _SIGNS or not node.types[0].dtype.is_integer or node.types[0].shape != ():
            return None
        step = self.body.type_of(node.inputs[1]).value
        counts = step and _origin(self.body, node.inputs[0]) == (position, 0)
        return step * _SIGNS[node.op] if counts else None

    def _limit(self, node: Node) -> Limit | None:
        if node.op not in _COMPARISONS:
            return None
        direction, inclusive = _COMPARISONS[node.op]
        for side, (counter, other) in ((1, node.inputs), (-1, node.inputs[::-1])):
            position = _origin(self.cond, counter)[0]
            value = prune(dataclasses.replace(self.cond, outputs=(other,)))
            if self.steps.get(position, 0) * direction * side > 0 and self._is_invariant(value):
                return Limit(position, value, inclusive)
        return None

    def _is_invariant(self, value: Program) -> bool:
        """Whether a part of the condition gives the same in each iteration."""
        nodes = list(value.walk())
        read = {node.attrs["shared_name"] for node in nodes if node.op == VARIABLE}
        draws = any(Effect.RANDOM in SCHEMAS[node.op].effects for node in nodes)
        carried = any(position < self.carried for position in used_inputs(value))
        return not (carried or draws or read & self._assigned)

    def _reads(self) -> Iterator[Access]:
        for index, node in enumerate(self.body.nodes):
            if node.op == "ListRead":
                items, counter = (_origin(self.body, ref)[0] for ref in node.inputs)
                if self.carried <= items < len(self.body.inputs) and counter in self.steps:
                    yield Access(items, counter, (index, 0))

    def _writes(self) -> Iterator[Access]:
        body, tested = self.body, used_inputs(self.cond)
        uses = Counter([*body.outputs, *(ref for node in body.nodes for ref in node.inputs)])
        for position, result in enumerate(body.outputs[: self.carried]):
            node = body.nodes[result[0]]
            if node.op == "ListWrite" and node.inputs[0] == (position, 0):
                counter = _origin(body, node.inputs[1])[0]
                private = uses[position, 0] == uses[result] == 1 and position not in tested
                if private and counter in self.steps:
                    yield Access(position, counter, node.inputs[2])

    def streamed(self, reads: bool = True) -> Program:
        """The body, taking the elements of `reads` as further inputs.

        It gives the element in place of each list in `writes`, so it touches no whole list.
        """
        outputs = list(self.body.outputs)
        for write in self.writes:
            outputs[write.items] = write.element
        inputs = (*self.body.inputs, *(read.element for read in self.reads if reads))
        return Program(self.body.nodes, inputs, tuple(outputs))
