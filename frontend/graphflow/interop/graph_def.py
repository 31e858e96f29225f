"""A graph as a GraphDef, for TensorBoard to draw. It is a view, and cannot be run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tensorboard.compat.proto.graph_pb2 import GraphDef

from graphflow_format.dtypes import Array
from graphflow_format.ops import SCHEMAS, Kind
from graphflow_format.ops.state import VARIABLE
from graphflow_format.program import Node, Program, Ref
from graphflow_format.shapes import Shape
from graphflow_format.tensor_proto import fill_shape, fill_tensor

if TYPE_CHECKING:
    from graphflow.framework.graph import Graph

# TensorBoard shows no attribute larger than this, so a larger constant keeps only its type.
_LARGEST_CONSTANT_BYTES = 1024
_PRODUCER = 134  # the GraphDef version of TensorFlow 1.15


def _set_shapes(attr: Any, shapes: Sequence[Shape]) -> None:
    for shape in shapes:
        fill_shape(attr.list.shape.add(), shape)


def _set_tensor(attr: Any, value: Array) -> None:
    size = sum(map(len, value.flat)) + value.size if value.dtype.hasobject else value.nbytes
    fill_tensor(attr.tensor, value, with_values=size <= _LARGEST_CONSTANT_BYTES)


_SETTERS: dict[Kind, Callable[[Any, Any], None]] = {
    Kind.BOOL: lambda attr, x: setattr(attr, "b", x),
    Kind.INT: lambda attr, x: setattr(attr, "i", x),
    Kind.FLOAT: lambda attr, x: setattr(attr, "f", x),
    Kind.STR: lambda attr, x: setattr(attr, "s", x.encode(errors="replace")),
    Kind.INTS: lambda attr, x: attr.list.i.extend(x),
    Kind.DTYPE: lambda attr, x: setattr(attr, "type", x.as_datatype_enum),
    Kind.DTYPES: lambda attr, x: attr.list.type.extend(each.as_datatype_enum for each in x),
    Kind.SHAPE: lambda attr, x: fill_shape(attr.shape, x),
    Kind.SHAPES: _set_shapes,
    Kind.TENSOR: _set_tensor,
}


def _set_attrs(attrs: Any, node: Node, add_shapes: bool) -> None:
    for name, kind in SCHEMAS[node.op].attrs.items():
        if setter := _SETTERS.get(Kind.STR if isinstance(kind, tuple) else kind):
            setter(attrs[name], node.attrs[name])
    if node.types and "dtype" not in node.attrs:
        attrs["dtype" if node.op == "Const" else "T"].type = node.types[0].dtype.as_datatype_enum
    if node.types and add_shapes:
        _set_shapes(attrs["_output_shapes"], [x.shape for x in node.types])


class _View:
    def __init__(self, add_shapes: bool) -> None:
        self.graph_def = GraphDef(versions={"producer": _PRODUCER})
        self._add_shapes = add_shapes
        self._variables: dict[str, str] = {}

    def add(self, program: Program, scope: str = "", arguments: Sequence[str] = ()) -> list[str]:
        """Add a program's nodes under `scope`, and give the names of those that end it."""
        passed = {index: name for (index, _), name in zip(program.inputs, arguments, strict=False)}
        names: list[str] = []

        def tensor(ref: Ref) -> str:
            return f"{names[ref[0]]}:{ref[1]}" if ref[1] else names[ref[0]]

        for index, node in enumerate(program.nodes):
            name = scope + node.name
            if node.op == VARIABLE:
                first = self._variables.setdefault(node.attrs["shared_name"], name)
                if first != name and scope:
                    names.append(first)
                    continue
            names.append(name)
            if index in passed:
                node, inputs = node._replace(op="Identity"), [passed[index]]
            else:
                inputs = [tensor(ref) for ref in node.inputs]
            controls = [names[source] for source in node.controls]
            controls += self._add_subprograms(node, name, inputs)
            inputs += [f"^{source}" for source in dict.fromkeys(controls)]
            added = self.graph_def.node.add(name=name, op=node.op, input=inputs, device=node.device)
            _set_attrs(added.attr, node, self._add_shapes)
        return [names[index] for index in (*(x for x, _ in program.outputs), *program.targets)]

    def _add_subprograms(self, node: Node, name: str, inputs: list[str]) -> list[str]:
        """Each is drawn as a scope inside its op's own, and takes the op's last inputs."""
        ends = []
        for role, program in node.attrs.items():
            if isinstance(program, Program):
                arguments = inputs[max(len(inputs) - len(program.inputs), 0) :]
                ends += self.add(program, f"{name}/{role}/", arguments)
        return ends


def to_graph_def(graph: Graph, from_version: int = 0, add_shapes: bool = True) -> Any:
    """`from_version` leaves out what the graph held when its `version` was that."""
    view, nodes = _View(add_shapes), list(graph.nodes)
    view.add(Program(nodes))
    if from_version:
        earlier = _View(add_shapes=False)
        earlier.add(Program(nodes[:from_version]))
        del view.graph_def.node[: len(earlier.graph_def.node)]
    return view.graph_def
