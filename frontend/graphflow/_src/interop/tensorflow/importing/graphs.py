"""Adds a GraphDef to the default graph, with a Variable for each of its variables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.overrides import no_overrides
from graphflow._src.core.regions import refresh
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.interop.tensorflow.importing.builder import Builder, File
from graphflow._src.interop.tensorflow.importing.specs import Source, Spec, source_of, specs_of
from graphflow._src.ops import arrays, state
from graphflow._src.variables.variable import Variable
from graphflow_format.tensorflow import messages

# What is used in place of some of a file's tensors and control inputs, by their names.
InputMap = Mapping[str, TensorLike | Operation]
_VARIABLES = "Variable", "VariableV2", "VarHandleOp"


def _replacement(spec: Spec, is_control: bool, value: TensorLike | Operation) -> Tensor | Operation:
    if isinstance(value, Operation):
        if not is_control:
            raise TypeError(f"input_map gives the operation {value.name} in place of a tensor")
        return value
    if isinstance(value, Variable) and (is_control or spec.op in _VARIABLES):
        value = value.handle
    return convert_to_tensor(value).op if is_control else convert_to_tensor(value)


def _given(specs: Mapping[str, Spec], input_map: InputMap) -> dict[Source, Tensor | Operation]:
    given = {}
    for key, value in input_map.items():
        text = key.decode() if isinstance(key, bytes) else key
        (name, output), is_control = source_of(text.removeprefix("^")), text.startswith("^")
        if name not in specs:
            raise ValueError(f"Attempted to map inputs that were not found in graph_def: [{text}]")
        given[name, -1 if is_control else output] = _replacement(specs[name], is_control, value)
    return given


def _check_given(builder: Builder) -> None:
    for (name, output), x in builder.given.items():
        if isinstance(x, Tensor) and name in builder.made:
            op = builder.made[name].op
            if op is None or op.type == "Unsupported":
                continue
            if output >= len(op.outputs) or op.outputs[output].dtype is not x.dtype:
                raise ValueError(f"input_map gives {x!r}, which does not fit '{name}:{output}'")


def _add_variables(builder: Builder) -> None:
    """Give each variable its Variable, whose initializer is the first op that assigns to it."""
    graph, handles = builder.graph, set(builder.file.variables.values())
    start = min((x.op.index for x in handles), default=graph.version)
    ops = [op for op in reversed(graph.operations[start:]) if op.region is None]
    assigns = {op.inputs[0]: op for op in ops if op.type == "Assign"}
    reads = {op.inputs[0]: op for op in ops if op.type == "Identity" and not op.node.controls}
    for x in builder.file.variables.values():
        with graph.inside(None), graph.name_scope(f"{x.op.name}/_/"):
            if x in builder.file.resources:  # a Variable tells its kind by this name
                snapshot = arrays.identity(x, "Read/ReadVariableOp")
            else:
                snapshot = reads[x].outputs[0] if x in reads else arrays.identity(x)
            initializer = assigns.get(x) or state.assign(x, arrays.identity(snapshot)).op
        Variable.from_ops(x, snapshot, initializer, trainable=False)


def add_graph(
    graph_def: messages.GraphDef,
    input_map: InputMap,
    prefix: str,
    allow_files: bool,
    clear_devices: bool = False,
) -> Builder:
    specs = specs_of(graph_def.node)
    functions = {x.signature.name: x for x in graph_def.library.function}
    overrides = get_default_graph().context.gradient_overrides
    file = File(graph_def.versions.producer, functions, allow_files, clear_devices, overrides)
    builder = Builder(file, specs, _given(specs, input_map), prefix)
    with no_overrides(builder.graph):
        builder.build(specs)
    refresh(builder.graph)
    _check_given(builder)
    _add_variables(builder)
    return builder


def element(builder: Builder, name: str) -> Tensor | Operation:
    """The tensor or the operation that had a name in the file."""
    made = builder.made.get(name.partition(":")[0])
    found = made and (builder.value(source_of(name)) if ":" in name else made.op)
    if not isinstance(found, (Tensor, Operation)):
        raise ValueError(f"Requested return node '{name}' not found in graph def")
    return found


def operation(builder: Builder, name: str) -> Operation:
    """The operation that had a name in the file, or that gave the tensor of that name."""
    found = element(builder, name.partition(":")[0])
    return found.op if isinstance(found, Tensor) else found


def import_graph_def(
    graph_def: messages.GraphDef,
    input_map: InputMap | None = None,
    return_elements: Iterable[str | bytes] | None = None,
    name: str | None = None,
    op_dict: object = None,
    producer_op_list: object = None,
    *,
    allow_files: bool = False,
) -> list[Any] | None:
    """Add a GraphDef to the default graph. Its ops use files only with `allow_files`."""
    if not all(hasattr(graph_def, field) for field in ("node", "library")):
        raise TypeError(f"graph_def must be a GraphDef, not a {type(graph_def).__name__}")
    if not isinstance(input_map or {}, Mapping) or isinstance(return_elements, (str, bytes)):
        raise TypeError("input_map must be a dict, and return_elements a list of names")
    with get_default_graph().name_scope("import" if name is None else name) as prefix:
        builder = add_graph(graph_def, input_map or {}, prefix, allow_files)
    if return_elements is None:
        return None
    return [element(builder, x.decode() if isinstance(x, bytes) else x) for x in return_elements]
