"""Builds an If from Switch and Merge nodes, and a While from a frame."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from graphflow._src.core.build import apply, constant, make_op
from graphflow._src.core.constructs import Construct
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.regions import Region
from graphflow._src.core.scopes import control_dependencies
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.interop.tensorflow.importing.inert import inert
from graphflow._src.interop.tensorflow.importing.specs import Source, Spec
from graphflow._src.interop.tensorflow.importing.structure import (
    Branch,
    Choice,
    Context,
    Frame,
    Structure,
)
from graphflow._src.interop.tensorflow.importing.table import is_list
from graphflow._src.ops import arrays, flow
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import DType, float32
from graphflow_format.ir.rewriting import reachable

if TYPE_CHECKING:
    from graphflow._src.interop.tensorflow.importing.builder import Builder

# The ops that give a TensorArray's flow, and those that pass one on.
_GIVE_FLOW = {
    f"TensorArray{op}{version}"
    for op in ("Write", "Scatter", "Split", "Unpack")
    for version in ("", "V2", "V3")
}
_PASS_FLOW = {
    "Identity",
    "Enter",
    "Exit",
    "Switch",
    "Merge",
    "NextIteration",
    "Add",
    "AddV2",
    "AddN",
}


def once_done(value: object, ops: Sequence[Operation]) -> Tensor:
    if not isinstance(value, Tensor):
        raise TypeError("a handle cannot be the result of a branch or of a loop's body")
    if not ops:
        return value
    with control_dependencies(ops):
        return apply("ListClear", value, []) if is_list(value) else apply("Identity", value)


def as_scalar(x: Tensor) -> Tensor:
    return x if x.type.shape == () else arrays.reshape(x, [])


def blank_list(dtype: DType = float32) -> Tensor:
    return apply("ListNew", 0, dtype=dtype, element_shape=None, growing=True)


def _as_list(x: Tensor) -> Tensor:
    """The gradient of a flow starts as the number zero."""
    return x if is_list(x) else blank_list()


def two_way(predicate: Tensor, side: Callable[[int], list[Tensor]]) -> list[Tensor]:
    """An If of what `side(1)` and `side(0)` build."""
    return choice(predicate, side, {1: "then", 0: "else"})


def choice(
    predicate: Tensor, side: Callable[[int], list[Tensor]], labels: dict[int, str]
) -> list[Tensor]:
    """An If or a Case of what `side` builds for each of some numbers."""
    graph, regions, results = get_default_graph(), [], []
    for taken, label in labels.items():
        regions.append(Region(graph, graph.context.region, label))
        with graph.inside(regions[-1]):
            results.append(side(taken))
    lists = [any(map(is_list, column)) for column in zip(*results, strict=True)]
    for region, xs in zip(regions, results, strict=True):
        with graph.inside(region):
            xs[:] = [_as_list(x) if listed else x for x, listed in zip(xs, lists, strict=True)]
    return list(flow.branch(as_scalar(predicate), regions, results))


def invariant(start: Tensor, stated: Sequence[shapes.Shape]) -> shapes.Shape:
    """Unless the file says more, a value that a loop carries keeps only its rank."""
    if stated and not is_list(start) and shapes.compatible(stated[0], start.type.shape):
        return stated[0]
    return shapes.unknown(start.type.rank)


def _result(builder: Builder, source: Source) -> Tensor:
    return once_done(builder.value(source), builder.waits([source]))


def _complete(
    builder: Builder, specs: Sequence[Spec], build: Callable[[], Sequence[object]]
) -> None:
    """Give the nodes that lead out of a construct its results."""
    reason, results = "", list[object]([None] * len(specs))
    try:
        with builder.adding(specs[0]):
            results[:] = build()
    except (ValueError, TypeError, LookupError) as error:
        reason = str(error).partition("\n")[0] or repr(error)
    for spec, result in zip(specs, results, strict=True):
        waits = builder.waits((), spec.controls) if spec.op == "Merge" else []
        with builder.adding(spec) as node, control_dependencies(waits):
            builder.finish(node, inert(node, [], reason) if reason else result, waits)


def _within(context: Context, branch: Branch, taken: int) -> Context:
    return (*context, Branch(branch.origin, taken, branch.predicate))


def build_cond(builder: Builder, choices: list[Choice], context: Context) -> None:
    branch, consumers = choices[0].branch, builder.structure.consumers
    # A Merge's second output says which of its inputs came.
    indexed = [x for x in choices if any(output for output, _, _ in consumers[x.merge.name])]

    def side(taken: int) -> list[Tensor]:
        sources = [choice.sides.get(taken) for choice in choices]
        builder.build(
            (x[0] for x in sources if x and x not in builder.given), _within(context, branch, taken)
        )
        # A branch that has an op on a variable reads it itself, and so only if it is taken.
        tested = builder.tensor(branch.origin).op
        is_guard = taken and tested.type == "IsVariableInitialized"
        guards = [make_op(tested.type, *tested.inputs)] if is_guard else []
        results = [
            once_done(_result(builder, x), guards) if x else _dead(choice.merge)
            for choice, x in zip(choices, sources, strict=True)
        ]
        return results + [constant(x.merge.inputs.index(x.sides[taken])) for x in indexed]

    def build() -> list[object]:
        results = two_way(_result(builder, branch.predicate), side)
        indices = iter(results[len(choices) :])
        pairs = zip(choices, results, strict=False)
        return [[y, next(indices)] if choice in indexed else y for choice, y in pairs]

    _complete(builder, [choice.merge for choice in choices], build)


def _dead(merge: Spec) -> Tensor:
    with control_dependencies([make_op("Require", False, message="This branch was removed")]):
        return apply("Identity", arrays.zeros([], merge.attr("T")))


def build_pushed(builder: Builder, trigger: Spec, context: Context) -> None:
    """Add the values that branches in a loop compute only for the loop's gradient."""
    structure = builder.structure

    def reach(name: str, outer: Context) -> None:
        branch = next(iter(structure.contexts[name][len(outer) :]), None)
        builder.build([name], outer)
        if name not in builder.made and isinstance(branch, Branch):

            def side(taken: int) -> list[Tensor]:
                if taken == branch.taken:
                    reach(name, (*outer, branch))
                return []

            with builder.adding(structure.specs[name]._replace(name=f"{name}/branch")):
                two_way(builder.tensor(branch.predicate), side)

    for name in trigger.controls:
        if structure.specs[name].op == "StackPushV2":
            reach(name, context)


def _is_flow(structure: Structure, source: Source) -> bool:
    def passed_on(source: Source) -> list[Source]:
        if (op := structure.op_of(source)) not in _PASS_FLOW:
            return []
        return structure.specs[source[0]].inputs[: 1 if op == "Switch" else None]

    return any(structure.op_of(x) in _GIVE_FLOW for x in reachable([source], passed_on))


def build_loop(builder: Builder, frame: Frame, context: Context) -> None:
    inner, made = (*context, frame), builder.made

    def enter(parameters: Sequence[Tensor], results: list[Source]) -> list[Tensor]:
        for variable, x in zip(frame.variables, parameters[1:], strict=True):
            made[variable.merge.name] = made[variable.start[0]]._replace(
                values=[x], done=(), after=()
            )
        builder.build((name for name, _ in results), inner)
        return [_result(builder, source) for source in results]

    def going_on(parameters: list[Tensor]) -> Tensor:
        known = len(made)
        (wanted,) = enter(parameters, [(frame.condition, 0)])
        while len(made) > known:  # the body builds again what it shares with the condition
            made.popitem()
        return as_scalar(wanted)

    def step(region: Region) -> list[Tensor]:
        count, *state = region.parameters
        if frame.forward is not None:
            forward = builder.loops[frame.forward]
            region.forward = Construct.of(forward).regions[1], forward.outputs[0] - 1 - count
        made[frame.condition] = made[frame.enters[0].name]._replace(done=(), after=())
        pairs = zip(enter(region.parameters, [x.next for x in frame.variables]), state, strict=True)
        return [count + 1, *(_as_list(new) if is_list(old) else new for new, old in pairs)]

    def build() -> list[Tensor]:
        start, kept = [constant(0)], [shapes.unknown(0)]
        for variable in frame.variables:
            x = _result(builder, variable.start)
            start.append(_as_list(x) if _is_flow(builder.structure, variable.next) else x)
            kept.append(invariant(start[-1], variable.merge.attr("_output_shapes", ())))
        builder.loops[frame] = op = flow.loop(start, kept, going_on, step)
        finals = dict(zip((x.merge.name for x in frame.variables), op.outputs[1:], strict=False))
        return [finals[merge] for _, merge in frame.exits]

    _complete(builder, [spec for spec, _ in frame.exits], build)
