"""Runs a function of one element on a stack of elements, with a call for each stage."""

from __future__ import annotations

import functools
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from graphflow_backends.host.boxed_sparse import serialize_lists
from graphflow_backends.planner.cut import Place, Stage, cut
from graphflow_backends.planner.lower import state_nodes
from graphflow_backends.planner.prune import prune
from graphflow_backends.planner.vectorise import NotVectorisable, TooMany, vectorise
from graphflow_backends.plugin import Executable, Segment
from graphflow_backends.runtime.plan import single_op
from graphflow_backends.runtime.variants import Variants
from graphflow_backends.state.forking import Rank, taken_at_fork
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import VARIABLE, Program
from graphflow_format.ir.shapes import is_known
from graphflow_format.ops.boxed_sparse import PARTS
from graphflow_format.ops.strings import BROADCASTING, DECODERS

if TYPE_CHECKING:
    from graphflow_backends.runtime.runtime import Runtime

# No value of a stage is to take more than this for a whole stack.
_STACK_BYTES = 1 << 22
_VARIANTS_KEPT = 64
_MOST_GROUPS = 16

# An array, and whether it is a stack or one value for all elements.
Value = tuple[Array, bool]
_Step = Callable[[Sequence[Value], int], list[Value]]


def _spread(value: Value, n: int) -> Array:
    x, stacked = value
    return x if stacked else np.broadcast_to(x, (n, *x.shape))


def _serialize_step(values: Sequence[Value], n: int) -> list[Value]:
    if not values[0][1]:
        raise NotVectorisable("an example that is no element")
    return [(serialize_lists(*(x for x, _ in values)), True)]


def _only_serializes_parsed_lists(program: Program) -> bool:
    """Whether the parts of each parsed sparse feature go to SerializeSparse, and no others do.

    They have no stacks, since they vary in length, so between the two they are those of a batch.
    """
    features = {
        tuple((index, at + part * count) for part in range(PARTS))
        for index, node in enumerate(program.nodes)
        if node.op == "ParseExample"
        for count in [len(node.attrs["sparse_types"])]
        for at in range(count)
    }
    parts = {ref for feature in features for ref in feature}
    return parts.isdisjoint(program.outputs) and all(
        node.inputs in features if node.op == "SerializeSparse" else parts.isdisjoint(node.inputs)
        for node in program.nodes
    )


def _parses_fixed_shapes(program: Program) -> bool:
    """Whether it parses one example, whose dense features a batch would not pad."""
    node = program.nodes[-1]
    return (
        node.op == "ParseExample"
        and program.type_of(node.inputs[0]).shape == ()
        and all(map(is_known, node.attrs["dense_shapes"]))
    )


def _host_step(program: Program, runtime: Runtime) -> _Step:
    node = program.nodes[-1]
    if node.op == "SerializeSparse":
        return _serialize_step
    if node.op not in BROADCASTING | DECODERS and not _parses_fixed_shapes(program):
        raise NotVectorisable(node.op)
    run = single_op(program, runtime)
    sources = [source for source, _ in node.inputs]
    ranks = [x.attrs["value"].ndim for x in program.nodes if x.op == "Const"]

    def step(values: Sequence[Value], n: int) -> list[Value]:
        arrays = [x for x, _ in values]
        stacks = [index for index, (_, stacked) in enumerate(values) if stacked]
        if node.op in BROADCASTING:
            rank = max([*ranks, *(x.ndim - stacked for x, stacked in values)])
            for index in stacks:
                x = arrays[index]
                arrays[index] = x.reshape(n, *[1] * (rank + 1 - x.ndim), *x.shape[1:])
        elif not set(stacks).isdisjoint(sources[1:]):
            raise NotVectorisable(node.op)
        return [(y, bool(stacks)) for y in run(arrays)]

    return step


def _strides(segment: Segment) -> list[int]:
    """How far one run moves the stream of each random op."""
    strides = [0] * len(segment.state)
    for index, term in segment.writes.items():
        if [term.op, *(x.op for x in term.inputs)] != ["add", "state", "constant"]:
            raise NotVectorisable("stream")
        strides[index] = int(term.inputs[1].attrs["value"][0])
    return strides


@dataclass(slots=True)
class _Variant:
    call: Executable
    stacked: list[bool]
    strides: list[int]
    used: bool = False


class _StackedStage:
    def __init__(self, program: Program, runtime: Runtime) -> None:
        self._store = runtime.store
        self._variants: Variants[_Variant] = Variants(program, _VARIANTS_KEPT)
        self._random = self._variants.state
        self._lock = taken_at_fork(threading.Lock(), Rank.KERNEL)

    def _prepare(self, stacks: Sequence[int], n: int, single: Segment) -> _Variant:
        segment, stacked = vectorise(single, stacks, n)
        varying = (
            x for x in segment.terms if x.op not in ("constant", "input") and x.shape[:1] == (n,)
        )
        largest = max((x.size * x.dtype.size for x in varying), default=0)
        if largest > _STACK_BYTES:
            raise TooMany(n * _STACK_BYTES // largest)
        host = self._store.host
        return _Variant(host.interpret(segment) or host.compile(segment), stacked, _strides(single))

    def _in_groups(self, values: Sequence[Value], n: int, varying: list[int]) -> list[Value]:
        """For inputs that decide shapes or slices and take few values, as a label does."""
        groups: dict[object, list[int]] = defaultdict(list)
        columns = ([values[index][0][row, ...] for row in range(n)] for index in varying)
        for row, known in enumerate(zip(*columns, strict=True)):
            groups[tuple([x.tobytes() for x in known])].append(row)
        if self._random or len(groups) > _MOST_GROUPS:
            raise NotVectorisable("slices that depend on the element")
        parts = []
        for rows in groups.values():
            # Repeats round the size up to a power of two, so that few sizes need plans.
            filled = np.resize(rows, min(1 << (len(rows) - 1).bit_length(), n))
            group = [(x[filled], True) if stacked else (x, False) for x, stacked in values]
            for index in varying:
                group[index] = values[index][0][rows[0], ...], False
            parts.append([_spread(y, len(filled))[: len(rows)] for y in self(group, len(filled))])
        if len({tuple(y.shape[1:] for y in part) for part in parts}) > 1:
            raise NotVectorisable("shapes that depend on the element")
        places = np.argsort(np.concatenate([*groups.values()]))
        return [(np.concatenate(ys)[places], True) for ys in zip(*parts, strict=True)]

    def __call__(self, values: Sequence[Value], n: int) -> list[Value]:
        if varying := [index for index in self._variants.determining if values[index][1]]:
            return self._in_groups(values, n, varying)
        inputs, shapes = [x for x, _ in values], [x.shape[stacked:] for x, stacked in values]
        stacks = tuple([index for index, (_, stacked) in enumerate(values) if stacked])
        streams, make = [(2,) for _ in self._random], functools.partial(self._prepare, stacks, n)
        variant = self._variants.find(inputs, shapes, streams, (), make, (n, stacks))
        for node, stride in zip(self._random, variant.strides, strict=True):
            start, seed = self._store.advance(node, n * stride)
            inputs.append(np.stack([start + stride * np.arange(n), np.full(n, seed)], 1))
        with self._lock:
            return list(zip(variant.call(inputs, ()), variant.stacked, strict=True))


class StackedPlan:
    """Making or running one raises NotVectorisable if the elements must be taken one by one."""

    def __init__(self, program: Program, runtime: Runtime) -> None:
        program = prune(program)
        if any(node.op == VARIABLE for node in program.nodes):
            raise NotVectorisable(VARIABLE)
        if not _only_serializes_parsed_lists(program):
            raise NotVectorisable("sparse tensors")
        stages, self._results = cut(program)
        # A stack that a later stage turned down would have used its random numbers up.
        if any(state_nodes(stage.program) for stage in stages[:-1]):
            raise NotVectorisable("stream")
        self._steps = [(self._step(stage, runtime), stage.slots) for stage in stages]

    @staticmethod
    def _step(stage: Stage, runtime: Runtime) -> _Step:
        make = _host_step if stage.place is Place.RUNTIME else _StackedStage
        return make(stage.program, runtime)

    def run(self, stacks: Sequence[Array], shared: Sequence[Array]) -> list[Array]:
        n = len(stacks[0])
        values = [*((x, True) for x in stacks), *((x, False) for x in shared)]
        for step, slots in self._steps:
            values += step([values[slot] for slot in slots], n)
        return [_spread(values[slot], n) for slot in self._results]
