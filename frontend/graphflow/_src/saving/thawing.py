"""Turns the weights of a frozen graph back into variables."""

from __future__ import annotations

import dataclasses
import re
from collections import defaultdict
from collections.abc import Container, Mapping

from graphflow._src.core.scopes import GraphKeys
from graphflow._src.saving.editing import rewritten, with_shapes
from graphflow_format.ir.program import VARIABLE, Bundle, Item, Node, Program, VariableInfo
from graphflow_format.ir.rewriting import Rewriter
from graphflow_format.ir.shapes import TensorType

_BATCH_NORMS = ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
_CONVOLUTIONS = "Conv2D Conv3D Conv2DBackpropInput Conv3DBackpropInput DepthwiseConv2dNative"
# For each op, the positions of the inputs that are learned, and of those that are only measured.
_LEARNED = {
    **dict.fromkeys(("MatMul", "BatchMatMulV2", "Einsum"), (0, 1)),
    **dict.fromkeys((*_CONVOLUTIONS.split(), "BiasAdd"), (1,)),
    **dict.fromkeys(_BATCH_NORMS, (1, 2)),
    "GatherV2": (0,),
}
_MEASURED = dict.fromkeys(_BATCH_NORMS, (3, 4))
# A weight may reach its use through these.
_CARRIERS = frozenset({"Identity", "Cast", "Reshape", "ExpandDims", "Squeeze", "Transpose"})
# What freezing leaves of the op that read a variable, and of a moving average's name.
_READ = re.compile(r"(.*/)?(read|\w*ReadVariableOp)(_\d+)?")
_STATISTIC = re.compile(r"moving_(mean|var)|ExponentialMovingAverage|running_(mean|var)")


def _used_as(program: Program, roles: Mapping[str, Container[int]]) -> set[int]:
    """The nodes whose values reach one of the `roles`, here or in a branch or a loop."""
    found: set[int] = set()
    for index, node in reversed(list(enumerate(program.nodes))):
        positions = {0} if node.op in _CARRIERS and index in found else set()
        for inner in node.subprograms():
            used, skipped = _used_as(inner, roles), len(node.inputs) - len(inner.inputs)
            positions |= {at for at, (x, _) in enumerate(inner.inputs, skipped) if x in used}
        role = roles.get(node.op, ())
        found |= {x for at, (x, _) in enumerate(node.inputs) if at in positions or at in role}
    return found


def _biases(program: Program) -> set[int]:
    """The vectors that a plain sum adds to the result of a product."""
    nodes, found = program.nodes, set()
    for node in nodes:
        if node.op in ("Add", "AddV2"):
            (product, _), (bias, _) = node.inputs
            if nodes[product].op in _LEARNED and nodes[bias].types[0].rank == 1:
                found.add(bias)
    return found


def _weights(program: Program) -> dict[int, bool]:
    """Whether each constant that is a weight is trainable.

    They are those that have a variable's `read` op, or if none has, those that layers use as such.
    """
    nodes, users = program.nodes, defaultdict(list)
    for node in nodes:
        if node.op == "Identity":
            users[node.inputs[0][0]].append(node.name)
    floats = [at for at, x in enumerate(nodes) if x.op == "Const" and x.types[0].dtype.is_floating]
    measured = _used_as(program, _MEASURED)
    found = [at for at in floats if any(map(_READ.fullmatch, users[at]))]
    if not found:
        used = _used_as(program, _LEARNED) | _biases(program)
        found = [at for at in floats if at in used]
    return {at: at not in measured and not _STATISTIC.search(nodes[at].name) for at in found}


def thawed(bundle: Bundle) -> Bundle:
    """The bundle with variables, of the same names, for the constants that are its weights."""
    program = Program(bundle.nodes)
    weights, rewriter = _weights(program), Rewriter(program)
    taken, variables, values = {x.name for x in program.walk()}, [], dict(bundle.values)
    for index, node in enumerate(bundle.nodes):
        if index not in weights:
            rewriter.copy(index)
            continue
        known, read = TensorType(*node.types[0][:2]), f"{node.name}/thawed"
        while read in taken:
            read += "_"
        attrs = {"dtype": known.dtype, "shape": known.shape, "shared_name": node.name}
        handle = rewriter.add(Node(VARIABLE, node.name, (), attrs, (known,)))
        rewriter.moved[index] = rewriter.add(Node("Identity", read, ((handle, 0),), {}, (known,)))
        variables.append(VariableInfo(handle, rewriter.moved[index], None, weights[index]))
        values[node.name] = node.attrs["value"].copy()
    result = with_shapes(rewritten(bundle, rewriter), {})  # forgets what followed from the values
    collections = dict(result.collections)
    for key, members in {
        GraphKeys.GLOBAL_VARIABLES: variables,
        GraphKeys.TRAINABLE_VARIABLES: [x for x in variables if x.trainable],
    }.items():
        collections[key] = [*collections.get(key, ()), *(Item("variable", x.node) for x in members)]
    return dataclasses.replace(
        result, variables=[*result.variables, *variables], collections=collections, values=values
    )
