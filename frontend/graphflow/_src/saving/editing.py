"""A Bundle from another: with an input's shape or its value settled."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping

import numpy as np

from graphflow._src.saving.bundles import collections_in, needed_by, to_bundle, to_graph
from graphflow_backends.planner.branches import known_value
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import Array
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
from graphflow_format.ir.rewriting import Rewriter
from graphflow_format.ir.shapes import Shape, TensorType
from graphflow_format.ops import SCHEMAS
from graphflow_format.ops.control import branches
from graphflow_format.ops.sources import type_of_array
from graphflow_format.ops.traits import PLACEHOLDERS


def _constant(name: str, value: Array) -> Node:
    return Node("Const", name, (), {"value": value}, (type_of_array(value),))


def rewritten(bundle: Bundle, rewriter: Rewriter) -> Bundle:
    """The bundle with a rewriter's nodes in place of its own."""
    moved, ends = rewriter.moved, bundle.signature

    def tensor(ref: Ref) -> Ref:
        return moved[ref[0]], ref[1]

    def item(x: Item) -> Item:
        if x.kind == "plain":
            return x
        return Item(x.kind, tensor(x.value) if x.kind == "tensor" else moved[x.value])

    return dataclasses.replace(
        bundle,
        nodes=rewriter.nodes,
        signature=Signature(
            {name: tensor(ref) for name, ref in ends.inputs.items()},
            {name: tensor(ref) for name, ref in ends.outputs.items()},
            {name: moved[index] for name, index in ends.targets.items()},
        ),
        variables=[
            VariableInfo(moved[node], moved[snapshot], start and moved[start], trainable)
            for node, snapshot, start, trainable in bundle.variables
        ],
        collections={key: list(map(item, items)) for key, items in bundle.collections.items()},
    )


def _pruned(bundle: Bundle) -> Bundle:
    graph, ends = to_graph(bundle), bundle.signature
    roots = [index for index, _ in (*ends.inputs.values(), *ends.outputs.values())]
    kept = needed_by(graph, [*roots, *ends.targets.values()], ())
    part = to_bundle(graph, kept, ends, (), collections_in(graph))
    nodes = list(Program(part.nodes).walk())
    held = {x.attrs["shared_name"] for x in nodes if x.op == VARIABLE}
    return dataclasses.replace(
        part,
        values={name: x for name, x in bundle.values.items() if name in held},
        streams={x.name: bundle.streams[x.name] for x in nodes if x.name in bundle.streams},
    )


def _narrowed(name: str, known: TensorType, shape: Shape) -> TensorType:
    if not shapes.compatible(known.shape, shape):
        problem = f"{name} is {known}, so it cannot have the shape {shapes.describe(shape)}"
        raise InvalidArgumentError.because(problem)
    return known._replace(shape=shapes.merge(known.shape, shape))


def _retyped(node: Node, inputs: list[TensorType]) -> Node:
    try:
        pairs = zip(SCHEMAS[node.op].infer(inputs, node.attrs), node.types, strict=True)
        types = [new._replace(shape=shapes.merge(new.shape, old.shape)) for new, old in pairs]
    except ValueError as error:
        problem = f"The inputs no longer fit op '{node.name}' ({node.op}): {error}"
        raise InvalidArgumentError.because(problem) from None
    return node._replace(types=tuple(types))


def with_shapes(bundle: Bundle, given: Mapping[str, Shape]) -> Bundle:
    """Some inputs or outputs have those shapes, and every other tensor has what follows."""
    ends = {**bundle.signature.outputs, **bundle.signature.inputs}
    if unknown := given.keys() - ends.keys():
        raise InvalidArgumentError.because(
            f"The model has no input or output named {min(unknown)}. It has: {', '.join(ends)}"
        )
    nodes: list[Node] = []
    for index, old in enumerate(bundle.nodes):
        node = _retyped(old, [nodes[source].types[output] for source, output in old.inputs])
        types = list(node.types)
        for name in (name for name in given if ends[name][0] == index):
            types[ends[name][1]] = _narrowed(name, types[ends[name][1]], given[name])
        attrs = {**node.attrs, "shape": types[0].shape} if node.op in PLACEHOLDERS else node.attrs
        nodes.append(node._replace(types=tuple(types), attrs=attrs))
    return dataclasses.replace(bundle, nodes=nodes)


def _selected(rewriter: Rewriter, select: Node, chosen: Ref) -> Node:
    """What gives the input that a Select is sure to choose, with no need of the other."""
    shape = select.types[0].shape
    if select.op == "Select":
        return select._replace(op="Identity", inputs=(chosen,))
    if not shapes.is_known(shape):
        return select
    sizes = rewriter.add(_constant(f"{select.name}/shape", np.array(shape, np.int32)))
    return select._replace(op="BroadcastTo", inputs=(chosen, (sizes, 0)))


def _copy_taking_branches(
    rewriter: Rewriter, index: int, old: Node, known: dict[int, bool]
) -> None:
    """Copy a node, or the branch that it is now sure to take. `known` has values of new nodes."""
    node = rewriter.rewired(old)
    taken = known.get(node.inputs[0][0]) if node.op in ("If", "Select", "SelectV2") else None
    if taken is not None and node.op != "If":
        node = _selected(rewriter, node, node.inputs[1 if taken else 2])
    if taken is None or node.op != "If":
        rewriter.moved[index] = new = rewriter.add(node)
        value = None if node.op in PLACEHOLDERS else known_value(rewriter.nodes, node, known)
        if value is not None:
            known[new] = value
        return
    branch = branches(node)[taken]
    inner = rewriter.inlining(branch, node.inputs[1:], node.controls)
    for pair in inner.remaining():
        _copy_taking_branches(inner, *pair, known)
    results, effects = inner.refs(branch.outputs), tuple(inner.moved[x] for x in branch.targets)
    # This keeps the If's name for those who ask for it, and users need it only for its effects.
    op = "Identity" if len(results) == 1 else "IdentityN" if results else "NoOp"
    end = rewriter.add(node._replace(op=op, inputs=results, attrs={}, controls=effects))
    rewriter.replace(index, () if effects else results, end)


def with_values(bundle: Bundle, given: Mapping[str, Array]) -> Bundle:
    """Some inputs are constants. Of each `cond` that those decide, only one branch is left."""
    ends, rewriter, known = bundle.signature, Rewriter(Program(bundle.nodes)), dict[int, bool]()
    values = {ends.inputs[name][0]: x for name, x in given.items()}
    for index, node in enumerate(bundle.nodes):
        if index in values:
            if node.op not in PLACEHOLDERS:
                raise InvalidArgumentError.because(f"{node.name} is no placeholder, to be fixed")
            node = _constant(node.name, values[index])
        _copy_taking_branches(rewriter, index, node, known)
    inputs = {name: ref for name, ref in ends.inputs.items() if name not in given}
    bundle = dataclasses.replace(bundle, signature=dataclasses.replace(ends, inputs=inputs))
    return with_shapes(_pruned(rewritten(bundle, rewriter)), {})
