"""Objects that hold variables, as the graph that `tf.train.Checkpoint` stores beside the values."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Protocol, runtime_checkable

import numpy as np

from graphflow._src.variables.variable import Variable
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.checkpoints.reader import Reader

GRAPH_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH"
_VALUE = "VARIABLE_VALUE"


@runtime_checkable
class Trackable(Protocol):
    """An object joins in by naming what it holds."""

    def _checkpoint_children(self) -> Mapping[str, object]: ...


class StoredValue(Protocol):
    full_name: str  # the variable's
    checkpoint_key: str


def _is_trackable(x: object) -> bool:
    if isinstance(x, (list, tuple, Mapping)):
        return any(map(_is_trackable, x.values() if isinstance(x, Mapping) else x))
    return isinstance(x, Variable) or issubclass(type(x), Trackable)


def require_trackable(name: str, x: object) -> None:
    if not (_is_trackable(x) or isinstance(x, (list, Mapping))):
        raise ValueError(
            "A Checkpoint takes variables, layers, models, optimizers, other Checkpoints, and"
            f" lists and dicts of them, but {name} is {x!r}"
        )


def children_of(x: object) -> dict[str, object]:
    held: Mapping[str, object] | Mapping[int, object] = {}
    if isinstance(x, (list, tuple, Mapping)):
        held = dict(sorted(x.items()) if isinstance(x, Mapping) else enumerate(x))
    elif isinstance(x, Trackable):
        held = x._checkpoint_children()
    return {str(name): child for name, child in held.items() if _is_trackable(child)}


def _escaped(name: str) -> str:
    return name.replace(".", "..").replace("/", ".S")


def _slots(optimizer: object) -> Mapping[str, Mapping[Variable, Variable]]:
    """By the slot's name, and then by its variable."""
    return getattr(optimizer, "_checkpoint_slots", dict)()


def described(root: object) -> tuple[messages.TrackableObjectGraph, dict[str, Variable]]:
    """The graph, and each variable by its key, which is the shortest path to it."""
    graph, variables = messages.TrackableObjectGraph(), {}
    objects: list[tuple[object, str]] = []
    numbers: dict[int, int] = {}

    def number_of(x: object, path: str) -> int:
        if id(x) not in numbers:
            numbers[id(x)], node = len(objects), graph.nodes.add()
            objects.append((x, path))
            if isinstance(x, Variable):
                variables[key := f"{path}/.ATTRIBUTES/{_VALUE}"] = x
                node.attributes.add(name=_VALUE, full_name=x.op.name, checkpoint_key=key)
        return numbers[id(x)]

    number_of(root, "")
    for number, (x, path) in enumerate(objects):  # which grows meanwhile
        for name, child in children_of(x).items():
            found = number_of(child, f"{path}/{_escaped(name)}".removeprefix("/"))
            graph.nodes[number].children.add(node_id=found, local_name=name)
    for number, (x, path) in enumerate(list(objects)):
        for name, slots in _slots(x).items():
            for variable in (variable for variable in slots if id(variable) in numbers):
                own = numbers[id(variable)]
                place = f"{objects[own][1]}/.OPTIMIZER_SLOT/{path}/{_escaped(name)}"
                graph.nodes[number].slot_variables.add(
                    original_variable_node_id=own,
                    slot_name=name,
                    slot_variable_node_id=number_of(slots[variable], place),
                )
    return graph, variables


def stored_graph(reader: Reader) -> messages.TrackableObjectGraph | None:
    if not reader.has_tensor(GRAPH_KEY):
        return None
    content = np.asarray(reader.get_tensor(GRAPH_KEY), object).item()
    return messages.parse(messages.TrackableObjectGraph, content)


def stored_values(graph: messages.TrackableObjectGraph) -> Iterator[StoredValue]:
    return (x for node in graph.nodes for x in node.attributes if x.name == _VALUE)


def matched(root: object, graph: messages.TrackableObjectGraph) -> dict[Variable, str]:
    """The key of each variable that some path leads to, both from `root` and in the graph."""
    pairs: list[tuple[object, int]] = [(root, 0)]
    seen = {id(root)}
    for x, number in pairs:  # which grows meanwhile
        theirs = {edge.local_name: edge.node_id for edge in graph.nodes[number].children}
        for name, child in children_of(x).items():
            if name in theirs and id(child) not in seen:
                seen.add(id(child))
                pairs.append((child, theirs[name]))
    by_number = {number: x for x, number in pairs if isinstance(x, Variable)}
    for x, number in list(pairs):
        for edge in graph.nodes[number].slot_variables:
            slots, own = _slots(x).get(edge.slot_name, {}), edge.original_variable_node_id
            if own in by_number and by_number[own] in slots:
                pairs.append((slots[by_number[own]], edge.slot_variable_node_id))
    return {
        x: value.checkpoint_key
        for x, number in pairs
        for value in graph.nodes[number].attributes
        if isinstance(x, Variable) and value.name == _VALUE
    }
