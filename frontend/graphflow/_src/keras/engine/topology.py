"""The calls that lead to some tensors: their order, and their form in a config."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

from graphflow._src.core import nest
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.typing import Nested
from graphflow._src.keras import backend as K
from graphflow._src.keras.engine.inputs import InputLayer
from graphflow._src.keras.engine.layer import Layer, serialize
from graphflow._src.keras.engine.nodes import Node, history_of
from graphflow._src.keras.engine.op_layers import give_history
from graphflow._src.keras.objects import Config
from graphflow._src.keras.typing import Tensors


def _sources(node: Node) -> Iterator[Node]:
    if not isinstance(node.outbound_layer, InputLayer):
        give_history([node.input_tensors, node.arguments])
    return (x.node for x in node.sources())


def _walk(outputs: Tensors) -> tuple[list[Node], list[Node]]:
    """The nodes in the orders in which a depth-first search enters them and leaves them."""
    give_history(outputs)
    entered: dict[Node, None] = {}
    left: list[Node] = []
    ends = (x.node for x in map(history_of, nest.flatten(outputs)) if x)
    stack: list[tuple[Node | None, Iterator[Node]]] = [(None, ends)]
    while stack:
        node, sources = stack[-1]
        if following := next((x for x in sources if x not in entered), None):
            entered[following] = None
            stack.append((following, _sources(following)))
        else:
            stack.pop()
            left += [node] if node else []
    return list(entered), left


def ordered(outputs: Tensors) -> tuple[list[Node], list[Layer]]:
    """The calls and the layers behind `outputs`, farthest first. Files have this order."""
    entered, left = _walk(outputs)
    depths: dict[Node, int] = {}
    layer_depths = dict.fromkeys((node.outbound_layer for node in entered), 0)
    for node in reversed(left):
        layer = node.outbound_layer
        depths[node] = layer_depths[layer] = max(depths.get(node, 0), layer_depths[layer])
        for source in node.sources():
            depths[source.node] = max(depths.get(source.node, 0), depths[node] + 1)
    return sorted(depths, key=lambda x: -depths[x]), sorted(
        layer_depths, key=lambda x: -layer_depths[x]
    )


def get_source_inputs(
    tensor: Tensors, layer: Layer | None = None, node_index: int | None = None
) -> Tensors:
    """The inputs that a tensor is computed from, or else that of one call of `layer`."""
    if layer is not None:
        tensor = layer.get_output_at(node_index or 0)
    nodes = [x for x in _walk(tensor)[1] if isinstance(x.outbound_layer, InputLayer)]
    return [node.output_tensors for node in nodes] if history_of(tensor) else tensor


def replay(
    nodes: Sequence[Node],
    values: dict[Tensor, Tensor],
    layer_for: Callable[[Layer], Layer] | None = None,
) -> None:
    """Make the calls again. `values` has the new inputs for the old, and gains all the outputs."""

    def current(x: Tensor) -> Tensor:
        return values.get(x, x) if history_of(x) else x

    for node in nodes:
        if not isinstance(layer := node.outbound_layer, InputLayer):
            inputs, arguments = nest.map_structure(current, (node.input_tensors, node.arguments))
            if arguments.get("training") is K.symbolic_learning_phase():
                arguments.pop("training", None)
            outputs = (layer_for(layer) if layer_for else layer)(inputs, **arguments)
            values.update(zip(*map(nest.flatten, (node.output_tensors, outputs)), strict=True))


def _listed(structure: Tensors) -> Tensors:
    return structure if nest.is_nested(structure) else [structure]


def to_config(
    nodes: Sequence[Node], layers: Sequence[Layer], inputs: Tensors, outputs: Tensors
) -> Config:
    """A tensor is written as [the name of its layer, which call of it, which output]."""
    used = set(nodes)
    calls = {layer: [x for x in layer.inbound_nodes if x in used] for layer in layers}

    def reference(x: object, *more: object) -> list[object]:
        if (history := history_of(x)) is None:
            raise ValueError(
                f"The model cannot be saved, since {x!r} comes from no Input. Make it in a layer"
            )
        layer = history.layer
        # A network's first call is its own definition.
        first = int(getattr(layer, "_is_graph_network", False))
        return [layer.name, first + calls[layer].index(history.node), history.tensor_index, *more]

    def written(node: Node) -> object:
        given = {k: x for k, x in node.arguments.items() if x is not K.symbolic_learning_phase()}
        arguments = nest.map_structure(
            lambda x: reference(x) if isinstance(x, Operand) else x, given
        )
        return nest.map_structure(lambda x: reference(x, arguments), _listed(node.input_tensors))

    def entry(layer: Layer) -> Config:
        inbound = [] if isinstance(layer, InputLayer) else [written(x) for x in calls[layer]]
        return {"name": layer.name, **serialize(layer), "inbound_nodes": inbound}

    return {
        "layers": [entry(layer) for layer in layers],
        "input_layers": nest.map_structure(reference, _listed(inputs)),
        "output_layers": nest.map_structure(reference, _listed(outputs)),
    }


@dataclass(frozen=True)
class Reference:
    """A tensor in a config: which output of which call of the layer with this name."""

    name: str
    call: int
    output: int


class Call(NamedTuple):
    """What a layer is called with, in which each tensor is a Reference."""

    inputs: object
    arguments: Config


def with_references(x: object, arguments: Config | None = None) -> Nested[Reference]:
    """A tensor is [name, call, output], and a constant ["_CONSTANT_VALUE", -1, value].

    Each input of a call also has the call's other arguments, which are added to `arguments`.
    """

    def parsed(x: object) -> object:
        match x:
            case [str(name), int(call), value, dict(others)]:
                if arguments is not None:
                    arguments.update({k: with_references(item) for k, item in others.items()})
                return parsed([name, call, value])
            case ["_CONSTANT_VALUE", -1, value]:
                return value
            case [str(name), int(call), int(output)]:
                return Reference(name, call, output)
            case list() | tuple():
                return [parsed(item) for item in x]
            case dict():
                return {key: parsed(item) for key, item in x.items()}
        return x

    return cast("Nested[Reference]", parsed(x))


def parsed_call(node: object) -> Call:
    arguments: Config = {}
    inputs = with_references(node, arguments)
    return Call(inputs[0] if isinstance(inputs, list) and len(inputs) == 1 else inputs, arguments)


def connect(
    layers: Mapping[str, Layer], calls: Mapping[str, Sequence[Call]], ends: object
) -> tuple[list[Tensors], list[Tensor]]:
    """The tensors for a list of `ends`, and the results of calls that nothing else uses."""
    results: dict[str, list[list[Tensor]]] = {
        name: [nest.flatten(x.output)] if isinstance(x, InputLayer) else []
        for name, x in layers.items()
    }
    waiting = {name: collections.deque(x) for name, x in calls.items()}
    # Versions of Keras differ on whether a nested network's calls count from 0 or from 1.
    numbers = collections.defaultdict(set)
    for x in nest.flatten([ends, *calls.values()]):
        if isinstance(x, Reference):
            numbers[x.name].add(x.call)

    def tensor(x: object) -> object:
        if not isinstance(x, Reference):
            return x
        return results[x.name][x.call - min(numbers[x.name])][x.output]

    def make_next_call(name: str) -> bool:
        try:
            inputs, arguments = nest.map_structure(tensor, waiting[name][0])
        except LookupError:  # no call is left, or an input is yet to be made
            return False
        waiting[name].popleft()
        results[name].append(nest.flatten(layers[name](inputs, **arguments)))
        return True

    while any(waiting.values()):
        if not sum(map(make_next_call, layers)):
            stuck = [name for name, left in waiting.items() if left]
            raise ValueError(f"The config does not say where the inputs of {stuck} come from")
    unused = [x for x in layers if x not in numbers and not isinstance(layers[x], InputLayer)]
    others = [y for name in unused for call in results[name] for y in call]
    return nest.map_structure(tensor, ends), others
