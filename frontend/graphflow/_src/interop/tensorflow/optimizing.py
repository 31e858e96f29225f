"""`optimize_for_inference_lib` and `strip_unused_lib`: a frozen GraphDef made lean."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from graphflow._src.interop.tensorflow.graph_util import (
    extract_sub_graph,
    node_name,
    remove_training_nodes,
)
from graphflow._src.interop.tensorflow.writing.emitter import set_attr
from graphflow._src.interop.tensorflow.writing.freeze import become
from graphflow_format.ir.dtypes import Array, as_dtype
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.tensor_proto import read_tensor

_Nodes = dict[str, "messages.NodeDef"]
_BATCH_NORMS = ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
# For each convolution, how many of its filter's last axes make up the output channels.
_CHANNEL_AXES = {"Conv2D": 1, "DepthwiseConv2dNative": 2}
_DEFAULT_EPSILON = 1e-4


def ensure_graph_is_valid(graph_def: messages.GraphDef) -> None:
    """Raises ValueError if two nodes share a name, or an input names no node."""
    counts = Counter(node.name for node in graph_def.node)
    for node in graph_def.node:
        if counts[node.name] > 1:
            raise ValueError(f"Several nodes are named {node.name}")
        if absent := [x for x in node.input if node_name(x) not in counts]:
            raise ValueError(f"The input {absent[0]} of {node.name} is not in the graph")


def strip_unused(
    input_graph_def: messages.GraphDef,
    input_node_names: Sequence[str],
    output_node_names: Sequence[str],
    placeholder_type_enum: int | Sequence[int],
) -> messages.GraphDef:
    """What lies between the inputs and the outputs. The inputs become placeholders of that type."""
    result, types = copy.deepcopy(input_graph_def), placeholder_type_enum
    nodes = {node.name: node for node in result.node}
    listed = types if isinstance(types, Sequence) else [types] * len(input_node_names)
    if len(listed) < len(input_node_names):
        raise ValueError(f"{len(input_node_names)} inputs need more than {len(listed)} types")
    for name, number in zip(input_node_names, listed, strict=False):
        if ":" in name:
            raise ValueError(f"{name!r} names a tensor, and an input must be named as an op")
        if name not in nodes:
            raise KeyError(f"The graph has no node named {name!r}")
        become(nodes[name], "Placeholder", [], "shape", "_output_shapes")
        nodes[name].attr["dtype"].type = number
    return extract_sub_graph(result, output_node_names)


def _constant(nodes: _Nodes, source: str) -> Array | None:
    for _ in nodes:  # a damaged graph may have a cycle
        node = nodes[node_name(source)]
        if node.op != "Identity":
            return read_tensor(node.attr["value"].tensor) if node.op == "Const" else None
        source = node.input[0]
    return None


def _layout(node: messages.NodeDef) -> bytes:
    return bytes(node.attr["data_format"].s) if "data_format" in node.attr else b"NHWC"


def _is_inference(norm: messages.NodeDef) -> bool:
    return norm.op in _BATCH_NORMS and "is_training" in norm.attr and not norm.attr["is_training"].b


def _fold(
    graph_def: messages.GraphDef, nodes: _Nodes, users: Mapping[str, int], norm: messages.NodeDef
) -> None:
    """Scale the filter before a batch norm, which becomes a BiasAdd, if nothing else sees that."""
    before = nodes[node_name(norm.input[0])]
    conv = nodes[node_name(before.input[0])] if before.op == "BiasAdd" else before
    if conv.op not in _CHANNEL_AXES or any(
        users[x.name] > 1 or _layout(x) != _layout(norm) for x in (before, conv)
    ):
        return
    sources = [conv.input[1], *norm.input[1:5], *([] if before is conv else [before.input[1]])]
    found = [x for x in (_constant(nodes, source) for source in sources) if x is not None]
    if len(found) < len(sources):
        return
    weights, gamma, beta, mean, variance, *bias = (x.astype(np.float64) for x in found)
    epsilon = norm.attr["epsilon"].f if "epsilon" in norm.attr else _DEFAULT_EPSILON
    scale, dtype = gamma / np.sqrt(variance + epsilon), as_dtype(found[0].dtype)

    def constant(name: str, value: Array) -> str:
        while name in nodes:
            name += "_"
        nodes[name] = node = graph_def.node.add(name=name, op="Const", device=norm.device)
        set_attr(node, "dtype", "type", dtype)
        set_attr(node, "value", "tensor", value.astype(dtype.numpy))
        return name

    channels = weights.shape[-_CHANNEL_AXES[conv.op] :]
    conv.input[1] = constant(f"{conv.name}_bn_weights", weights * scale.reshape(channels))
    offset = constant(f"{conv.name}_bn_offset", beta + (sum(bias) - mean) * scale)
    controls = [x for x in (*norm.input[5:], *before.input[2:]) if x.startswith("^")]
    become(norm, "BiasAdd", [conv.name, offset, *controls], "T", "data_format")


def _in_order(nodes: _Nodes, ends: Sequence[str]) -> list[messages.NodeDef]:
    """What `ends` need, each after its inputs, as readers other than TensorFlow expect."""
    order, seen, pending = [], set(), [(name, False) for name in reversed(ends)]
    while pending:
        name, is_ready = pending.pop()
        if is_ready:
            order.append(nodes[name])
        elif name not in seen:
            seen.add(name)
            pending += [(name, True), *((node_name(x), False) for x in nodes[name].input[::-1])]
    return order


def _folded(graph_def: messages.GraphDef, kept: Collection[str]) -> messages.GraphDef:
    ensure_graph_is_valid(graph_def)
    work = copy.deepcopy(graph_def)
    nodes = {node.name: node for node in work.node}
    sources = [x for node in work.node for x in node.input]
    users = Counter([*map(node_name, sources), *kept])
    ends = [name for name in nodes if name in kept or not users[name]]
    with_statistics = {node_name(x) for x in sources if x.partition(":")[2] not in ("", "0")}
    for norm in [x for x in work.node if _is_inference(x)]:
        if norm.name not in with_statistics:
            _fold(work, nodes, users, norm)
    return type(work)(node=_in_order(nodes, ends), library=work.library, versions=work.versions)


def fold_batch_norms(input_graph_def: messages.GraphDef) -> messages.GraphDef:
    """Each frozen batch norm that follows a convolution becomes a BiasAdd of the same name."""
    return _folded(input_graph_def, ())


def optimize_for_inference(
    input_graph_def: messages.GraphDef,
    input_node_names: Sequence[str],
    output_node_names: Sequence[str],
    placeholder_type_enum: int | Sequence[int],
    toco_compatible: bool = False,
) -> messages.GraphDef:
    """`strip_unused`, `remove_training_nodes` and `fold_batch_norms` in turn.

    The result has none of the fused ops that `toco_compatible` would rule out.
    """
    ensure_graph_is_valid(input_graph_def)
    part = strip_unused(input_graph_def, input_node_names, output_node_names, placeholder_type_enum)
    return _folded(remove_training_nodes(part, output_node_names), output_node_names)
