"""A Graph as a Bundle, and a Bundle as a Graph."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from graphflow._src.core.build import make_op
from graphflow._src.core.graph import GRADIENT_OVERRIDES, Graph
from graphflow._src.core.scopes import GraphKeys
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.ops import arrays
from graphflow._src.variables.variable import Variable
from graphflow_backends.host.table import Untrusted
from graphflow_format.ir.program import (
    VARIABLE,
    Bundle,
    Item,
    Node,
    Program,
    Ref,
    Signature,
    VariableInfo,
)
from graphflow_format.ir.rewriting import Rewriter, placeholder

_PLAIN_TYPES: tuple[type, ...] = (bool, int, float, str, bytes)


def needed_by(graph: Graph, roots: Iterable[int], given: Collection[Ref]) -> set[int]:
    """The nodes behind `roots`, as far back as the `given` tensors, with their variables whole."""
    by_shared_name = {v.op.node.attrs["shared_name"]: v for v in graph.variables.values()}
    needed: set[int] = set()
    pending = list(roots)
    while pending:
        index = pending.pop()
        if index not in needed:
            needed.add(index)
            node = graph.nodes[index]
            pending += [ref[0] for ref in node.inputs if ref not in given] + list(node.controls)
            for x in (node, *(x for inner in node.subprograms() for x in inner.walk())):
                if x.op == VARIABLE and (variable := by_shared_name.get(x.attrs["shared_name"])):
                    pending.append(variable.snapshot.op.index)
    return needed


def collections_in(graph: Graph) -> dict[str, list[object]]:
    return {key: graph.get_collection(key) for key in graph.get_all_collection_keys()}


def plain(member: object) -> bool | int | float | str | bytes | None:
    """A member of a collection as one of Python's own scalars, if it is a number or text."""
    value = member.item() if isinstance(member, np.generic) else member
    return next((kind(value) for kind in _PLAIN_TYPES if isinstance(value, kind)), None)


def warn_of_lost(key: str, member: object, reason: str) -> None:
    warnings.warn(f"The collection {key!r} is saved without {member!r}: {reason}", stacklevel=1)


def to_bundle(
    graph: Graph,
    kept: Collection[int],
    signature: Signature,
    cut: Collection[Ref],
    collections: Mapping[str, Sequence[object]],
) -> Bundle:
    """The `kept` nodes, without any values. Each tensor in `cut` becomes a placeholder."""
    copy = Rewriter(Program(graph.nodes))
    moved = copy.moved
    for ref in sorted(cut):
        tensor = graph.tensor_at(ref)
        free = ref[0] not in kept and not ref[1]
        name = (
            tensor.op.name if free else graph.unique_name(f"{tensor.op.name}/input_{ref[1]}", False)
        )
        copy.replaced[ref] = copy.add(placeholder(name, tensor.type)), 0
    for index in sorted(kept):
        node = graph.nodes[index]
        copy.copy(index, node._replace(controls=tuple(x for x in node.controls if x in moved)))

    def relocated(named: Mapping[str, Ref]) -> dict[str, Ref]:
        return dict(zip(named, copy.refs(named.values()), strict=True))

    def item(member: object) -> Item | None:
        if isinstance(member, Tensor):
            present = member.address in copy.replaced or member.op.index in moved
            return Item("tensor", *copy.refs([member.address])) if present else None
        if isinstance(member, (Variable, Operation)):
            kind, op = ("op", member) if isinstance(member, Operation) else ("variable", member.op)
            return Item(kind, moved[op.index]) if op.index in moved else None
        return None if (value := plain(member)) is None else Item("plain", value)

    saved = {
        key: [x for x in map(item, members) if x is not None]
        for key, members in collections.items()
    }
    return Bundle(
        copy.nodes,
        Signature(
            relocated(signature.inputs),
            relocated(signature.outputs),
            {name: moved[index] for name, index in signature.targets.items()},
        ),
        [
            VariableInfo(
                moved[index],
                moved[v.snapshot.op.index],
                moved.get(v.initializer.index),
                v.trainable,
            )
            for index, v in graph.variables.items()
            if index in moved
        ],
        {key: items for key, items in saved.items() if items},
        seed=graph.seed,
    )


def renamed(bundle: Bundle, names: Mapping[str, str], clear_devices: bool) -> Bundle:
    """A bundle whose nodes have other names, inside programs too, and state of their own."""

    def attribute(key: str, value: object) -> object:
        if isinstance(value, Program):
            return dataclasses.replace(value, nodes=list(map(node, value.nodes)))
        return names.get(value, value) if key == "shared_name" and isinstance(value, str) else value

    def node(old: Node) -> Node:
        kind = Untrusted if isinstance(old.attrs, Untrusted) else dict
        attrs = kind({key: attribute(key, value) for key, value in old.attrs.items()})
        device = "" if clear_devices else old.device
        return old._replace(name=names[old.name], attrs=attrs, device=device)

    collections = {
        key: [Item(kind, names[name]) for kind, name in items if name in names]
        if key.startswith(GRADIENT_OVERRIDES)
        else items
        for key, items in bundle.collections.items()
    }
    return dataclasses.replace(bundle, nodes=list(map(node, bundle.nodes)), collections=collections)


def append(graph: Graph, bundle: Bundle, replaced: Mapping[Ref, Ref]) -> list[Operation]:
    """Add a bundle's nodes and variables. Users of its `replaced` tensors read the graph's."""
    ops: list[Operation] = []
    for node in bundle.nodes:
        inputs = tuple(replaced.get(ref) or (ops[ref[0]].index, ref[1]) for ref in node.inputs)
        controls = tuple(ops[index].index for index in node.controls)
        ops.append(graph.append(node._replace(inputs=inputs, controls=controls)))
    for info in bundle.variables:
        (handle,), (snapshot,) = ops[info.node].outputs, ops[info.snapshot].outputs
        if info.initializer is None:
            with graph.name_scope(f"{handle.op.name}/"):
                loaded = arrays.identity(snapshot, "loaded")
                initializer = make_op("Assign", handle, loaded, validate_shape=True)
        else:
            initializer = ops[info.initializer]
        Variable.from_ops(handle, snapshot, initializer, info.trainable)
    return ops


def collections_of(bundle: Bundle, ops: Sequence[Operation]) -> dict[str, list[Any]]:
    """The members of a bundle's collections, given the operation for each of its nodes."""
    members: dict[str, Callable[..., object]] = {
        "tensor": lambda ref: ops[ref[0]].outputs[ref[1]],
        "op": ops.__getitem__,
        "variable": lambda index: ops[index].graph.variables[ops[index].index],
        "plain": lambda value: value,
    }
    return {
        key: [members[kind](value) for kind, value in items]
        for key, items in bundle.collections.items()
    }


def guard_assets(graph: Graph, first: int = 0) -> None:
    """Mark the assets among the nodes from `first` on, so that no SavedModel copies their files."""
    for x in graph.get_collection(GraphKeys.ASSET_FILEPATHS):
        if isinstance(x, Tensor) and x.op.index >= first and x.op.type == "Const":
            graph.nodes[x.op.index] = x.op.node._replace(attrs=Untrusted(x.op.node.attrs))


def to_graph(bundle: Bundle) -> Graph:
    """A new graph whose nodes have the positions that they have in the bundle."""
    graph = Graph()
    graph.seed = bundle.seed
    ops = append(graph, bundle, {})
    # Random ops that are added later must not repeat the streams of those that are here.
    graph.next_op_seed = 1 + max((x.attrs.get("seed2", -1) for x in bundle.nodes), default=-1)
    graph.shared_variables.update({v.op.name: v for v in graph.variables.values()})
    for key, members in collections_of(bundle, ops).items():
        graph.get_collection_ref(key).extend(members)
    return graph
