"""A program as a function of a library's arrays."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from graphflow._src.interop.export import lists
from graphflow._src.interop.export.counting import Counting
from graphflow._src.interop.export.gradients import DISPUTED, Callee, OwnGradient
from graphflow._src.interop.export.library import Library, NotStatic
from graphflow._src.interop.export.stages import Stage
from graphflow_backends.blame import blame
from graphflow_backends.planner.cut import Place, cut
from graphflow_backends.planner.decompose import decomposed
from graphflow_backends.planner.order import order_variables
from graphflow_backends.planner.prune import prune
from graphflow_format.errors import OpError
from graphflow_format.ir.dtypes import string
from graphflow_format.ir.program import VARIABLE, Node, Program, Ref
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops import SCHEMAS
from graphflow_format.ops.composites import DECOMPOSITION

RANDOM = ("RandomUniform", "RandomStandardNormal", "TruncatedNormal")
# The label of the gradient rule of each op, by name, that does not have its usual one.
Overrides = Mapping[str, str]


class Function:
    def __init__(self, program: Program, overrides: Overrides) -> None:
        program = decomposed(order_variables(prune(program)), kept=overrides)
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

    def __call__(self, library: Library, inputs: Sequence[Any]) -> list[Any]:
        values = list(inputs)
        for step, slots, finished in self._steps:
            values += step(library, [values[slot] for slot in slots])
            for slot in finished:
                values[slot] = None
        return [values[slot] for slot in self._results]


class _Construct:
    def __init__(self, node: Node) -> None:
        inner = list(Program([node]).walk())
        self.name = node.name
        self.variables = sorted({x.attrs["shared_name"] for x in inner if x.op == VARIABLE})
        self.draws = any(x.op in RANDOM for x in inner)


class Branch(_Construct):
    def __init__(self, node: Node, overrides: Overrides) -> None:
        super().__init__(node)
        self.sides = [Function(node.attrs[f"{x}_branch"], overrides) for x in ("else", "then")]

    def __call__(self, library: Library, inputs: Sequence[Any]) -> Sequence[Any]:
        condition, *values = inputs
        answer = library.known(condition)
        if answer is None:
            return library.choose(self, condition, values)
        return self.sides[bool(answer)](library, values)


class Loop(_Construct):
    def __init__(self, node: Node, overrides: Overrides) -> None:
        super().__init__(node)
        self.counting = counting = Counting(node)
        self.carried = counting.carried
        self.cond, self.body = (
            Function(counting.cond, overrides),
            Function(counting.body, overrides),
        )
        self.streamed = Function(counting.streamed(), overrides)
        self.limits = [(limit, Function(limit.value, overrides)) for limit in counting.limits]
        self.listed = [
            counting.body.type_of(y).dtype for y in counting.body.outputs[self.carried :]
        ]

    def __call__(self, library: Library, inputs: Sequence[Any]) -> Sequence[Any]:
        if (whole := library.scan(self, inputs)) is not None:
            return whole
        values, steps = list(inputs), []
        while answer := library.known(self.cond(library, values)[0]):
            results = self.body(library, values)
            values[: self.carried] = results[: self.carried]
            steps += [results[self.carried :]] * bool(self.listed)
        if answer is None:
            return library.repeat(self, values)
        return values[: self.carried] + [
            lists.of_items(library, [step[index] for step in steps], dtype)
            for index, dtype in enumerate(self.listed)
        ]


def _new_list(node: Node, library: Library, inputs: Sequence[Any]) -> list[Any]:
    attrs, size = node.attrs, int(library.needed(inputs[0]))
    return [
        lists.ArrayList(library, size, attrs["dtype"], attrs["element_shape"], attrs["growing"])
    ]


def _on_list(node: Node, library: Library, inputs: Sequence[Any]) -> list[Any]:
    return [lists.METHODS[node.op](*inputs, **node.attrs)]


def _draw(node: Node, library: Library, inputs: Sequence[Any]) -> list[Any]:
    return [library.draw(node.op, tuple(library.needed(inputs[0]).tolist()), node.attrs["dtype"])]


def _stop(node: Node, library: Library, inputs: Sequence[Any]) -> list[Any]:
    return [x if isinstance(x, np.ndarray) else library.stop_gradient(x) for x in inputs]


_CONSTRUCTS: dict[str, Callable[[Node, Overrides], Callee]] = {"If": Branch, "While": Loop}
_CALLS: dict[str, Callable[[Node, Library, Sequence[Any]], Sequence[Any]]] = {
    **dict.fromkeys(lists.METHODS, _on_list),
    **dict.fromkeys(RANDOM, _draw),
    "ListNew": _new_list,
    "ListConcat": lambda node, library, inputs: inputs[0].joined(node.attrs["element_shape"]),
    "StopGradient": _stop,
    "Where": lambda node, library, inputs: [np.argwhere(library.needed(inputs[0]))],
}


def unsupported(program: Program) -> Iterator[tuple[Node, str]]:
    """The ops that cannot be run, each with the reason if that is not the op itself."""
    for node in program.walk():
        if SCHEMAS[node.op].effects and node.op not in (*_CALLS, *_CONSTRUCTS, "ListSplit"):
            yield node, ""
        elif node.op != "Placeholder" and any(x.dtype is string for x in node.types):
            yield node, "of strings"
        elif DECOMPOSITION in node.attrs and any(unsupported(node.attrs[DECOMPOSITION].program)):
            yield node, ""


def _callee(node: Node, inputs: list[TensorType], overrides: Overrides) -> Callee | None:
    if node.op in _CONSTRUCTS:
        return _CONSTRUCTS[node.op](node, overrides)
    if node.op == "ListSplit":
        return lambda library, xs: [lists.split(library, xs[0], xs[1], inputs[0].dtype)]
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
    nodes: list[Node] = []
    moved: list[int] = []

    def add(node: Node, callee: Callee | None) -> int:
        call = node._replace(op="PyFunc", attrs={"func": callee, "original": node})
        nodes.append(node if callee is None else call)
        return len(nodes) - 1

    def relocated(refs: Sequence[Ref]) -> tuple[Ref, ...]:
        return tuple((moved[index], output) for index, output in refs)

    for node in program.nodes:
        types, inputs = list(map(program.type_of, node.inputs)), list(relocated(node.inputs))
        held = SCHEMAS[node.op].variable_count
        for index in range(held, len(inputs)) if held else ():  # no gradient passes an assignment
            stop = Node("StopGradient", node.name, (inputs[index],), {}, (types[index],))
            inputs[index] = add(stop, functools.partial(_stop, stop)), 0
        controls = tuple(moved[index] for index in node.controls)
        callee = _callee(node, types, overrides)
        moved.append(add(node._replace(inputs=tuple(inputs), controls=controls), callee))
    return Program(nodes, relocated(program.inputs), relocated(program.outputs))


def _call(program: Program) -> Callee:
    """The step for a stage of inputs, constants and one call."""
    *sources, node = program.nodes
    constants = [source.attrs["value"] for source in sources[len(program.inputs) :]]
    callee, original = node.attrs["func"], node.attrs["original"]

    def step(library: Library, inputs: Sequence[Any]) -> list[Any]:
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
