"""A program as a function of a library's arrays."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from graphflow._src.interop.export.gradients import DISPUTED, Callee, OwnGradient
from graphflow._src.interop.export.library import Library
from graphflow._src.interop.export.selection import alone
from graphflow._src.interop.export.stages import Stage
from graphflow_backends.blame import blame
from graphflow_backends.planner import lists
from graphflow_backends.planner.arrays import NotStatic, Value
from graphflow_backends.planner.control import Loop, unrolled
from graphflow_backends.planner.cut import Place, cut
from graphflow_backends.planner.decompose import straight_line
from graphflow_backends.runtime import Runtime
from graphflow_format.errors import OpError
from graphflow_format.ir.dtypes import string
from graphflow_format.ir.program import Node, Program
from graphflow_format.ir.rewriting import Rewriter
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops import SCHEMAS
from graphflow_format.ops.composites import DECOMPOSITION
from graphflow_format.ops.control import branches, chosen

RANDOM = ("RandomUniform", "RandomStandardNormal", "TruncatedNormal")
# The label of the gradient rule of each op, by name, that does not have its usual one.
Overrides = Mapping[str, str]
# Takes the place of a value that is no longer needed, so that its memory can go.
_FREED = np.empty(0)


class Function:
    def __init__(self, program: Program, overrides: Overrides) -> None:
        program = straight_line(program, kept=overrides)
        stages, self._results = cut(_with_calls(program, overrides))
        last_user = {slot: index for index, stage in enumerate(stages) for slot in stage.slots}
        for slot in self._results:
            last_user.pop(slot, None)
        self._steps = [
            (
                _call(stage.program) if stage.place is Place.RUNTIME else Stage(stage.program),
                stage.slots,
                [slot for slot in stage.slots if last_user.get(slot) == index],
            )
            for index, stage in enumerate(stages)
        ]

    def __call__(self, library: Library, inputs: Sequence[Value]) -> list[Value]:
        values = list(inputs)
        for step, slots, finished in self._steps:
            values += step(library, [values[slot] for slot in slots])
            for slot in finished:
                values[slot] = _FREED
        return [values[slot] for slot in self._results]


def _if(node: Node, overrides: Overrides) -> Callee:
    sides = [Function(program, overrides) for program in branches(node)]

    def call(library: Library, inputs: Sequence[Value]) -> list[Value]:
        condition, *values = inputs
        answer = library.known(condition)
        if answer is None:
            return library.choose(sides, condition, values)
        return sides[chosen(answer, len(sides))](library, values)

    return call


def _while(node: Node, overrides: Overrides) -> Callee:
    loop: Loop[Library] = Loop(node, lambda program: Function(program, overrides))

    def call(library: Library, inputs: Sequence[Value]) -> list[Value]:
        if (whole := library.scan(loop, inputs)) is not None:
            return whole
        results, going_on = unrolled(library, loop, inputs)
        if going_on is None:
            return results
        return library.repeat(loop, going_on, [*results[: loop.carried], *inputs[loop.carried :]])

    return call


def _draw(node: Node, library: Library, inputs: Sequence[Value]) -> list[Value]:
    return [library.draw(node.op, tuple(library.needed(inputs[0]).tolist()), node.attrs["dtype"])]


def _stop(node: Node, library: Library, inputs: Sequence[Value]) -> list[Value]:
    return [x if isinstance(x, np.ndarray) else library.stop_gradient(x) for x in inputs]


def _on_host(node: Node, types: Sequence[TensorType]) -> Callee:
    plan = Runtime("numpy").plan(alone(node, types))

    def call(library: Library, inputs: Sequence[Value]) -> list[Value]:
        pairs = zip(map(library.needed, inputs), types, strict=True)
        return [*plan.run([x.astype(known.dtype.numpy) for x, known in pairs])]

    return call


# Host ops that have no gradient. They run on the values of their inputs, so never in a trace.
_SEARCHES = ("Where", "Unique", "SearchSorted", "NonMaxSuppression")
_CONSTRUCTS: dict[str, Callable[[Node, Overrides], Callee]] = {
    "If": _if,
    "Case": _if,
    "While": _while,
}
_CALLS: dict[str, Callable[[Node, Library, Sequence[Value]], Sequence[Value]]] = {
    **dict.fromkeys(RANDOM, _draw),
    "StopGradient": _stop,
}


def unsupported(program: Program) -> Iterator[tuple[Node, str]]:
    """The ops that cannot be run, each with the reason if that is not the op itself."""
    known = {*_CALLS, *_SEARCHES, *_CONSTRUCTS, *lists.LIST_OPS}
    for node in program.walk():
        if SCHEMAS[node.op].effects and node.op not in known:
            yield node, ""
        elif node.op != "Placeholder" and any(x.dtype is string for x in node.types):
            yield node, "of strings"
        elif DECOMPOSITION in node.attrs and any(unsupported(node.attrs[DECOMPOSITION].program)):
            yield node, ""


def _callee(node: Node, inputs: list[TensorType], overrides: Overrides) -> Callee | None:
    if node.op in _CONSTRUCTS:
        return _CONSTRUCTS[node.op](node, overrides)
    if node.op in lists.LIST_OPS:
        return functools.partial(lists.apply, node, inputs)
    if node.op in _SEARCHES:
        return _on_host(node, inputs)
    if node.op in _CALLS:
        return functools.partial(_CALLS[node.op], node)
    label = overrides.get(node.name, node.op)
    disputed = label != node.op or node.op in DISPUTED
    pure = inputs and not SCHEMAS[node.op].variable_count
    if disputed and pure and any(y.dtype.is_floating for y in node.types):
        return OwnGradient(node, inputs, label, lambda gradient: Function(gradient, {}))
    return None


def _with_calls(program: Program, overrides: Overrides) -> Program:
    """Each op that the library has a part in becomes a Python call, so that stages end at it."""
    rewriter = Rewriter(program)

    def add(node: Node, callee: Callee | None) -> int:
        call = node._replace(op="PyFunc", attrs={"func": callee, "original": node})
        return rewriter.add(node if callee is None else call)

    for index, old in enumerate(program.nodes):
        node, types = rewriter.rewired(old), list(map(program.type_of, old.inputs))
        inputs = list(node.inputs)
        if held := SCHEMAS[node.op].variable_count:  # no gradient passes an assignment
            for at in range(held, len(inputs)):
                stop = Node("StopGradient", node.name, (inputs[at],), {}, (types[at],))
                inputs[at] = add(stop, functools.partial(_stop, stop)), 0
        callee = _callee(node, types, overrides)
        rewriter.moved[index] = add(node._replace(inputs=tuple(inputs)), callee)
    return rewriter.finish()


def _call(program: Program) -> Callee:
    """The step for a stage of inputs, constants and one call."""
    *sources, node = program.nodes
    constants = [source.attrs["value"] for source in sources[len(program.inputs) :]]
    callee, original = node.attrs["func"], node.attrs["original"]

    def step(library: Library, inputs: Sequence[Value]) -> list[Value]:
        operands = [*inputs, *constants]
        try:
            results = callee(library, [operands[index] for index, _ in node.inputs])
        except NotStatic as error:
            raise NotStatic(f"{error}\n  in op '{original.name}' ({original.op})") from None
        except OpError as error:
            raise (
                blame(type(error), original, error.message) if error.node_def is None else error
            ) from None
        return [results[output] for _, output in program.outputs]

    return step
