"""The keys under which the first release saved variables that are named after tensors.

That release gave some results other names than TensorFlow does, and so their moving averages too:
`moments/mean_1/ExponentialMovingAverage` is now `moments/Squeeze/ExponentialMovingAverage`.
"""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Collection

from graphflow._src.core.graph import Graph
from graphflow._src.core.naming import stem
from graphflow._src.core.tensor import Operation
from graphflow_format.ir.program import Ref

_NUMBER = r"(_\d+)?"
# Results that left their scope, or changed it: how the name ends now, and how it ended. Numbers
# are left out. Where other ops have the same ending, the op's type follows it.
_WAS = {
    "AccumulateNV2": "AddN",
    "adjoint/matrix_transpose/transpose": "matrix_transpose/transpose",
    "AvgPool1D/Squeeze": "AvgPool1d/Squeeze",
    "basic_lstm_cell/Add": "basic_lstm_cell/add",
    "basic_lstm_cell/Mul": "basic_lstm_cell/mul",
    "BatchGather/Reshape": "GatherV2",
    "BatchGatherND/Reshape": "GatherNd",
    "concat/concat": "concat",
    "cond/Merge InitializedValue": "InitializedValue",
    "cond/Merge Select": "Select",
    "CTCLoss": "IdentityN",
    "Exit StopGradient": "StopGradient",
    "flip_left_right/ReverseV2": "ReverseV2",
    "flip_up_down/ReverseV2": "ReverseV2",
    "IdentityN Identity": "mul",
    "instancenorm/add": "batchnorm/add",
    "l1_l2_regularizer": "sum_regularizer",
    "LinSpace": "linspace",
    "MaxPool2d": "MaxPool",
    "parallel_stack/ParallelConcat": "stack",
    "reciprocal_no_nan": "div_no_nan",
    "Reshape Sum": "Sum",
    "sigmoid_cross_entropy_loss/value": "sigmoid_cross_entropy(_loss)?/value",
    "softmax_cross_entropy_loss/value": "softmax_cross_entropy(_loss)?/value",
    "sparse_softmax_cross_entropy_loss/value": "sparse_softmax_cross_entropy(_loss)?/value",
    "SparseMatMul": "MatMul",
    "SparseReduceMax": "SparseReduce/Reshape",
    "SparseReduceSum": "SparseReduce/Reshape",
    "SparseTensorDenseAdd": "SparseAdd/TensorScatterAdd",
    "TensorArrayGatherV3": "TensorArrayGather",
    "TensorArrayReadV3": "TensorArrayRead",
    "tile_batch/Reshape": "Reshape",
    "transpose Identity": "(Softmax|LogSoftmax)",
}


def _moved(op: Operation) -> list[str] | None:
    """Patterns for the parts of an op's former name, if `_WAS` has it."""
    parts = op.name.split("/")
    for start in range(len(parts)):
        ending = "/".join(map(stem, parts[start:]))
        if was := _WAS.get(f"{ending} {op.type}") or _WAS.get(ending):
            return [*map(re.escape, parts[:start]), *(x + _NUMBER for x in was.split("/"))]
    return None


def _former_name(op: Operation) -> str | None:
    """A pattern for the name that an op had, if that may have been another."""
    graph = op.graph
    if parts := _moved(op):
        return "/".join(parts)
    if op in graph.former_names:
        return graph.former_names[op]
    scope = max((x for x in graph.hidden_scopes if op.name.startswith(f"{x}/")), default=None)
    if scope is not None:  # a result that TensorFlow has no such op for
        return re.escape(graph.hidden_scopes[scope] + stem(op.name[len(scope) + 1 :])) + _NUMBER
    if op.type == "FusedBatchNormV3":  # each output had an op of its own
        in_layer = re.escape(op.name.rpartition("/")[0]) + f"/batchnorm{_NUMBER}/add_1"
        return f"{re.escape(op.name)}(/StopGradient{_NUMBER})?|{in_layer}"
    last = stem(op.name.rpartition("/")[2])
    vacated = (parts[-1] for parts in map(_moved, graph.operations) if parts)
    if last.lower() in graph.renumbered or last + _NUMBER in vacated:
        return re.escape(stem(op.name)) + _NUMBER
    return None


def _former_key(graph: Graph, key: str) -> tuple[str, Ref] | None:
    """If a key has such a tensor's name in it: a pattern for what it was, and the tensor."""
    parts = key.split("/")
    spans = itertools.combinations(range(len(parts)), 2)
    for start, stop in sorted(spans, key=lambda span: span[0] - span[1]):
        try:
            op = graph.get_operation_by_name("/".join(parts[start:stop]))
        except (KeyError, ValueError):
            continue
        if op.index in graph.variables:
            continue  # a variable's slot, but that variable may be named after a tensor
        if (former := _former_name(op)) is None:
            return None
        before, (slot, *after) = map(re.escape, parts[:start]), map(re.escape, parts[stop:])
        # The slots of an op's several outputs differ only in their numbers.
        slot = stem(slot) + _NUMBER if len(op.outputs) > 1 else slot
        output = graph.slot_outputs.get((op, parts[stop]), 0)
        return "/".join([*before, f"(?P<source>{former})", slot, *after]), (op.index, output)
    return None


def _by_number(key: str) -> str:
    """Sorts `add` before `add_2`, and that before `add_10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), key)


def stored_keys(graph: Graph, keys: Collection[str], stored: Collection[str]) -> dict[str, str]:
    """For each of `keys`, the one among `stored` that has its value, or else itself.

    The keys that share a pattern are paired, in the order of their ops, with the stored keys that
    match it. That is done only if one of them is missing and the counts are equal.
    """
    known = {*keys, *(variable.op.name for variable in graph.variables.values())}
    # A layer's weights are named after a scope, even where an op has that name too.
    weights = {variable.op.name for variable in graph.variables.values() if variable.trainable}
    groups = defaultdict(list)
    for key in () if known.issubset(stored) else known - weights:
        if former := _former_key(graph, key):
            groups[former[0]].append((former[1], _by_number(key), key))
    found: dict[str, str] = {}
    for pattern, members in groups.items():
        group = [key for *_, key in sorted(members)]
        if not all(key in stored for key in group):
            others = known.difference(group)
            matches = filter(None, map(re.compile(pattern).fullmatch, stored))
            # An average of a variable is never that of a tensor.
            old = [x for x in matches if x[0] not in others and x["source"] not in stored]
            old.sort(key=lambda x: (_by_number(x["source"]), _by_number(x[0])))
            if len(old) == len(group):
                found.update({key: x[0] for key, x in zip(group, old, strict=True)})
    return {key: found.get(key, key) for key in keys}
