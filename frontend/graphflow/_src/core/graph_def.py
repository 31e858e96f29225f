"""A graph as a GraphDef, for TensorBoard to draw. `writing` makes the GraphDefs that run."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from graphflow._src.version import GRAPH_DEF_VERSION
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import Node, Program
from graphflow_format.ir.shapes import Shape
from graphflow_format.ops import SCHEMAS, Kind
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.tensor_proto import fill_shape, fill_tensor

if TYPE_CHECKING:
    from graphflow._src.core.graph import Graph

# TensorBoard shows no attribute larger than this, so a larger constant keeps only its type.
_LARGEST_CONSTANT_BYTES = 1024
PRODUCER = GRAPH_DEF_VERSION


def _set_shapes(attr: messages.AttrValue, shapes: Sequence[Shape]) -> None:
    for shape in shapes:
        fill_shape(attr.list.shape.add(), shape)


def _is_large(value: Array) -> bool:
    size = sum(map(len, value.flat)) + value.size if value.dtype.hasobject else value.nbytes
    return size > _LARGEST_CONSTANT_BYTES


_SETTERS: dict[Kind, Callable[..., None]] = {
    Kind.BOOL: lambda attr, x: setattr(attr, "b", x),
    Kind.INT: lambda attr, x: setattr(attr, "i", x),
    Kind.FLOAT: lambda attr, x: setattr(attr, "f", x),
    Kind.STR: lambda attr, x: setattr(attr, "s", x.encode(errors="replace")),
    Kind.INTS: lambda attr, x: attr.list.i.extend(x),
    Kind.DTYPE: lambda attr, x: setattr(attr, "type", x.as_datatype_enum),
    Kind.DTYPES: lambda attr, x: attr.list.type.extend(each.as_datatype_enum for each in x),
    Kind.SHAPE: lambda attr, x: fill_shape(attr.shape, x),
    Kind.SHAPES: _set_shapes,
    Kind.TENSOR: lambda attr, x: fill_tensor(attr.tensor, x, with_values=not _is_large(x)),
}


def _set_attrs(attrs: Mapping[str, messages.AttrValue], node: Node, add_shapes: bool) -> None:
    for name, kind in SCHEMAS[node.op].attrs.items():
        if setter := _SETTERS.get(Kind.STR if isinstance(kind, tuple) else kind):
            setter(attrs[name], node.attrs[name])
    if node.op == "Const" and _is_large(node.attrs["value"]):
        attrs["_too_large_attrs"].list.s.append(b"value")  # so that no importer takes it for zeros
    if node.types and "dtype" not in node.attrs:
        attrs["dtype" if node.op == "Const" else "T"].type = node.types[0].dtype.as_datatype_enum
    if node.types and add_shapes:
        _set_shapes(attrs["_output_shapes"], [x.shape for x in node.types])


def _connect(
    owner: messages.NodeDef, program: Program, shown: Mapping[str, messages.NodeDef]
) -> None:
    """Join a branch or a loop's body, whose ops are in the graph too, to the op that runs it."""
    arguments = [name for name in owner.input if not name.startswith("^")]
    for (index, _), argument in zip(reversed(program.inputs), reversed(arguments), strict=False):
        parameter = shown.get(program.nodes[index].name)
        if parameter is not None and not parameter.input:
            parameter.op = "Identity"
            parameter.input.append(argument)
    ends = dict.fromkeys(program.nodes[index].name for index, _ in program.outputs)
    owner.input.extend(f"^{name}" for name in ends if name in shown)


def _filled(
    node_def: messages.NodeDef, node: Node, nodes: Sequence[Node], add_shapes: bool
) -> messages.NodeDef:
    node_def.name, node_def.op, node_def.device = node.name, node.op, node.device
    node_def.input.extend(nodes[i].name + (f":{k}" if k else "") for i, k in node.inputs)
    node_def.input.extend(f"^{nodes[index].name}" for index in node.controls)
    _set_attrs(node_def.attr, node, add_shapes)
    return node_def


def to_node_def(graph: Graph, node: Node) -> messages.NodeDef:
    return _filled(messages.GraphDef().node.add(), node, graph.nodes, add_shapes=False)


def to_graph_def(graph: Graph, from_version: int = 0, add_shapes: bool = True) -> messages.GraphDef:
    """`from_version` leaves out what the graph held when its `version` was that."""
    graph_def, nodes = messages.GraphDef(versions={"producer": PRODUCER}), list(graph.nodes)
    shown: dict[str, messages.NodeDef] = {}
    for node in nodes[from_version:]:
        shown[node.name] = _filled(graph_def.node.add(), node, nodes, add_shapes)
    for node in nodes[from_version:]:
        for program in node.subprograms():
            _connect(shown[node.name], program, shown)
    return graph_def
