"""Ops that call the functions in a GraphDef's library. Each call gets its own copy of the body."""

from __future__ import annotations

from collections.abc import Sequence

from graphflow._src.core.build import constant, get_static_value
from graphflow._src.core.regions import Region
from graphflow._src.core.scopes import control_dependencies
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.interop.tensorflow.importing.converters.lists import Popped
from graphflow._src.interop.tensorflow.importing.frames import (
    as_scalar,
    choice,
    invariant,
    once_done,
    two_way,
)
from graphflow._src.interop.tensorflow.importing.specs import RESOURCE, Source, Spec, specs_of
from graphflow._src.interop.tensorflow.importing.table import (
    Alias,
    Converted,
    Node,
    converts,
    is_list,
)
from graphflow._src.ops import elementwise, flow
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import bool_
from graphflow_format.tensorflow.signatures import signature

_DEEPEST_CALL = 32


def _parsed(node: Node, name: str) -> tuple[dict[str, Spec], list[Source], list[Source]]:
    """A function's nodes, its parameters and its results."""
    functions = node.builder.file.functions
    if name not in functions:
        raise ValueError(f"the file lacks the function '{name}'")
    function = functions[name]
    nodes = {x.name: x for x in function.node_def}
    # An op that is not known has its outputs numbered as they are met.
    met: dict[str, list[str]] = {}

    def parse(text: str) -> Source:
        if ":" not in text:
            return f"^{text}", 0  # a parameter, whose name a node may share
        source, output, index = text.split(":")
        op = nodes[source].op
        if op in functions:
            names = [x.name for x in functions[op].signature.output_arg]
        elif theirs := signature(op):
            before = [x.name for x in theirs.outputs].index(output)
            return source, sum(theirs.output_counts(nodes[source].attr)[:before]) + int(index)
        else:
            names = met[source] = list(dict.fromkeys([*met.get(source, ()), output]))
        return source, names.index(output) + int(index)

    parameters = [parse(x.name) for x in function.signature.input_arg]
    results = [parse(function.ret[x.name]) for x in function.signature.output_arg]
    specs = specs_of(function.node_def, parse)
    for key, spec in specs.items():  # a parameter is there from the start
        specs[key] = spec._replace(controls=[x for x in spec.controls if x in nodes])
    return specs, parameters, results


def call(
    node: Node, name: str, arguments: Sequence[object]
) -> tuple[list[object], list[Operation]]:
    """A function's results, and the ops that must run whether they need them or not."""
    outer, (specs, parameters, results) = node.builder, _parsed(node, name)
    calling, effects = outer.file.calling, sorted(outer.file.functions[name].control_ret.values())
    if name in calling or len(calling) > _DEEPEST_CALL:
        raise ValueError(f"the function '{name}' is recursive")
    given = dict(zip(parameters, arguments, strict=True))
    prefix = f"{outer.graph.unique_name('call')}/"
    builder = type(outer)(outer.file, specs, given, prefix)
    calling.append(name)
    try:
        wanted = {*effects, *(x for x, _ in results)}
        builder.build(x for x in specs if x in wanted)
    finally:
        calling.pop()
    return list(map(builder.value, results)), builder.waits(results, effects)


@converts("PartitionedCall StatefulPartitionedCall __call__", anything=True)
def _inlined(node: Node, *arguments: object) -> Converted:
    results, effects = call(node, node.attr("f", node.spec.op), arguments)
    pairs = zip(results, node.spec.type_numbers("Tout") or [0] * len(results), strict=True)
    handles = [dtype == RESOURCE or not isinstance(x, Tensor) for x, dtype in pairs]
    if any(map(is_list, results)) or any(handles):
        marked = zip(results, handles, strict=True)
        return Alias([x if is_handle else once_done(x, effects) for x, is_handle in marked])
    with control_dependencies(effects):
        return (
            node.becomes("IdentityN", [once_done(x, ()) for x in results])
            if results
            else node.becomes("NoOp")
        )


@converts("BatchFunction", anything=True)
def _batched(node: Node, *arguments: object) -> Converted:
    """Its attributes tell a server how to join requests, which changes no row's result."""
    node.heeded.update(node.spec.attrs)
    return _inlined(node, *arguments)


def _branch(node: Node, name: str, arguments: Sequence[object]) -> list[Tensor]:
    """The results, and last a tensor that is there even if the function has only effects."""
    results, effects = call(node, name, arguments)
    return [once_done(x, effects) for x in (*results, constant(True))]


def _is_never(flag: Tensor) -> bool:
    """Keras's random layers ask if `training` and more all hold, also where that is False."""
    packed = flag.op.inputs[0] if flag.op.type == "All" else None
    parts = packed.op.inputs if packed is not None and packed.op.type == "Pack" else [flag]
    values = (get_static_value(x) for x in parts if x.type.shape == ())
    return any(x is not None and not x for x in values)


@converts("If StatelessIf", anything=True)
def _if(node: Node, predicate: Tensor, *arguments: object) -> Alias:
    names = node.attr("else_branch"), node.attr("then_branch")
    if _is_never(predicate):
        return Alias(_branch(node, names[0], arguments))
    wanted = elementwise.cast(predicate, bool_)
    return Alias(two_way(wanted, lambda taken: _branch(node, names[taken], arguments)))


@converts("Case StatelessCase", anything=True)
def _case(node: Node, index: Tensor, *arguments: object) -> Alias:
    names = node.attr("branches")
    labels = {at: f"branch_{at}" for at in range(len(names))}
    return Alias(choice(index, lambda taken: _branch(node, names[taken], arguments), labels))


def _roles(node: Node) -> tuple[list[int], list[int]]:
    """The positions of the values that a loop's body changes, and of the lists that it pops."""
    specs, parameters, results = _parsed(node, node.attr("body"))
    changed, popped = [], []
    for position, (parameter, result) in enumerate(zip(parameters, results, strict=True)):
        for _ in specs:
            if result[0] not in specs or specs[result[0]].op != "Identity":
                break
            result = specs[result[0]].inputs[0]
        last = specs.get(result[0])
        if last and (last.op, last.inputs[:1], result[1]) == ("TensorListPopBack", [parameter], 0):
            popped.append(position)
        elif result != parameter and node.spec.type_numbers("T")[position] != RESOURCE:
            changed.append(position)
    return changed, popped


@converts("While StatelessWhile", anything=True)
def _while(node: Node, *arguments: object) -> Alias:
    (changed, popped), stated = _roles(node), node.attr("output_shapes", [])

    def with_state(state: Sequence[Tensor]) -> list[object]:
        """The first value that a loop carries is the count of its iterations."""
        carried: dict[int, object] = dict(zip(changed, state[1:], strict=True))
        carried |= {position: Popped.of(arguments[position], state[0]) for position in popped}
        return [carried.get(position, x) for position, x in enumerate(arguments)]

    def going_on(state: list[Tensor]) -> Tensor:
        (wanted,), effects = call(node, node.attr("cond"), with_state(state))
        return as_scalar(elementwise.cast(once_done(wanted, effects), bool_))

    def step(region: Region) -> list[Tensor]:
        results, effects = call(node, node.attr("body"), with_state(region.parameters))
        state = [region.parameters[0] + 1, *(results[position] for position in changed)]
        return [once_done(x, effects) for x in state]

    start = [once_done(arguments[position], ()) for position in changed]
    kept = [invariant(x, stated[at : at + 1]) for at, x in zip(changed, start, strict=True)]
    op = flow.loop([constant(0), *start], [shapes.unknown(0), *kept], going_on, step)
    return Alias(with_state(op.outputs))
