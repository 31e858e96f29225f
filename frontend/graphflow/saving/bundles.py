"""A Graph as a Bundle, and a Bundle as a Graph."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from graphflow.framework.graph import Graph
from graphflow.framework.tensor import Operation, Tensor
from graphflow.framework.variables import Variable
from graphflow.ops import arrays, state
from graphflow_backends.planner.prune import placeholder
from graphflow_format.ops.state import VARIABLE
from graphflow_format.program import Bundle, Item, Node, Ref, Signature, VariableInfo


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
                    pending.append(variable.value().op.index)
    return needed


def to_bundle(
    graph: Graph, kept: Collection[int], signature: Signature, cut: Collection[Ref] = ()
) -> Bundle:
    """The `kept` nodes, without any values. Each tensor in `cut` becomes a placeholder."""
    nodes: list[Node] = []
    moved: dict[int, int] = {}
    stand_ins: dict[Ref, Ref] = {}
    for ref in sorted(cut):
        tensor = graph.tensor_at(ref)
        free = ref[0] not in kept and not ref[1]
        name = (
            tensor.op.name if free else graph.unique_name(f"{tensor.op.name}/input_{ref[1]}", False)
        )
        stand_ins[ref] = len(nodes), 0
        nodes.append(placeholder(name, tensor.type))

    def relocated(ref: Ref) -> Ref:
        return stand_ins.get(ref) or (moved[ref[0]], ref[1])

    for index in sorted(kept):
        node = graph.nodes[index]
        moved[index] = len(nodes)
        controls = tuple(moved[source] for source in node.controls)
        nodes.append(node._replace(inputs=tuple(map(relocated, node.inputs)), controls=controls))

    def item(member: Any) -> Item | None:
        if isinstance(member, Tensor):
            present = member.address in stand_ins or member.op.index in moved
            return Item("tensor", relocated(member.address)) if present else None
        if isinstance(member, (Variable, Operation)):
            kind, op = ("op", member) if isinstance(member, Operation) else ("variable", member.op)
            return Item(kind, moved[op.index]) if op.index in moved else None
        return Item("plain", member) if type(member) in (bool, int, float, str, bytes) else None

    collections = {
        key: [x for x in map(item, graph.get_collection(key)) if x is not None]
        for key in graph.get_all_collection_keys()
    }
    return Bundle(
        nodes,
        Signature(
            {name: relocated(ref) for name, ref in signature.inputs.items()},
            {name: relocated(ref) for name, ref in signature.outputs.items()},
            {name: moved[index] for name, index in signature.targets.items()},
        ),
        [
            VariableInfo(
                moved[index], moved[v.value().op.index], moved.get(v.initializer.index), v.trainable
            )
            for index, v in graph.variables.items()
            if index in moved
        ],
        {key: items for key, items in collections.items() if items},
        seed=graph.seed,
    )


def to_graph(bundle: Bundle) -> Graph:
    """A new graph whose nodes have the positions that they have in the bundle."""
    graph = Graph()
    graph.seed = bundle.seed
    ops = [graph.append(node) for node in bundle.nodes]
    # Random ops that are added later must not repeat the streams of those that are here.
    seeds: Iterable[Mapping[str, Any]] = (node.attrs for node in bundle.nodes)
    graph.next_op_seed = 1 + max((attrs.get("seed2", -1) for attrs in seeds), default=-1)
    for info in bundle.variables:
        (handle,), (snapshot,) = ops[info.node].outputs, ops[info.snapshot].outputs
        if info.initializer is None:
            with graph.name_scope(f"{handle.op.name}/"):
                initializer = state.assign(handle, arrays.identity(snapshot, "loaded")).op
        else:
            initializer = ops[info.initializer]
        variable = Variable.from_ops(handle, snapshot, initializer, info.trainable)
        graph.shared_variables[handle.op.name] = variable

    members: dict[str, Any] = {
        "tensor": graph.tensor_at,
        "op": ops.__getitem__,
        "variable": graph.variables.__getitem__,
        "plain": lambda value: value,
    }
    for key, items in bundle.collections.items():
        graph.get_collection_ref(key).extend(members[kind](value) for kind, value in items)
    return graph
