"""Writes a model as an ONNX file."""

from __future__ import annotations

import contextlib
import functools
import os
import warnings
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import onnx
from onnx import helper, numpy_helper

from graphflow._src.core.scopes import GraphKeys
from graphflow._src.interop.export.selection import Names, Selection, refusal
from graphflow._src.interop.onnx.axes import Axes, named_axes
from graphflow._src.interop.onnx.control import used_nodes
from graphflow._src.interop.onnx.graph import Value, element_type
from graphflow._src.interop.onnx.writer import Writer
from graphflow_backends.planner.trim import used_inputs
from graphflow_format.errors import (
    FailedPreconditionError,
    InvalidArgumentError,
    UnimplementedError,
)
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import Node
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops.sources import type_of_array
from graphflow_format.system import atomic

if TYPE_CHECKING:
    from graphflow._src.saving.named_graph import NamedGraph

# Weights that come to more than this go in a second file. Protobuf's own limit is 2 GiB.
LARGEST_INLINE = 1 << 28
_SMALLEST_EXTERNAL = 1 << 10
_ALIGNMENT = 1 << 12


def _declared(name: str, known: TensorType, axes: Axes) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, element_type(known.dtype), axes)


def _external(name: str, array: Array, file: BinaryIO, location: str) -> onnx.TensorProto:
    file.write(bytes(-file.tell() % _ALIGNMENT))
    place = {"location": location, "offset": file.tell(), "length": array.nbytes}
    file.write(np.ascontiguousarray(array).data)
    return onnx.TensorProto(
        name=name,
        data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
        dims=array.shape,
        data_location=onnx.TensorProto.EXTERNAL,
        external_data=[onnx.StringStringEntryProto(key=k, value=str(x)) for k, x in place.items()],
    )


def _is_weight(x: Array) -> bool:
    return x.nbytes >= _SMALLEST_EXTERNAL and not x.dtype.hasobject


def _require_ranks(graph: onnx.GraphProto) -> None:
    for side in (graph.input, graph.output):
        if names := [x.name for x in side if not x.type.tensor_type.HasField("shape")]:
            raise InvalidArgumentError.because(
                f"ONNX needs the rank of {', '.join(names)}, which the model leaves open. Give a"
                f" shape, as in --shape {names[0]}=?,3, or an input's value with --fix."
            )


def _require_valid(model: onnx.ModelProto, constants: Mapping[str, Array]) -> None:
    """The checker is shown only the types of the weights, which may be too large for it."""
    outline = onnx.ModelProto()
    outline.CopyFrom(model)
    graph, inputs = outline.graph, {x.name for x in model.graph.input}
    for name, x in constants.items():
        if not _is_weight(x):
            graph.initializer.append(numpy_helper.from_array(x, name))
        elif name not in inputs:
            graph.input.append(_declared(name, type_of_array(x), list(x.shape)))
    try:
        onnx.checker.check_model(outline, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise UnimplementedError.because(f"The model has no valid form in ONNX: {error}") from None


def _save(model: onnx.ModelProto, constants: Mapping[str, Array], path: str) -> None:
    with atomic.replacing(path) as file, contextlib.ExitStack() as stack:
        is_large = sum(x.nbytes for x in constants.values()) > LARGEST_INLINE
        data = stack.enter_context(atomic.replacing(f"{path}.data")) if is_large else None
        for name, x in constants.items():
            model.graph.initializer.append(
                _external(name, x, data, f"{os.path.basename(path)}.data")
                if data and _is_weight(x)
                else numpy_helper.from_array(x, name)
            )
        file.write(model.SerializeToString())


def _fixed(model: NamedGraph, given: Mapping[str, object]) -> Iterator[tuple[str, Array]]:
    for name, value in given.items():
        if name not in model.inputs:
            raise ValueError(
                f"The model has no input named {name!r}. It has: {', '.join(model.inputs)}"
            )
        yield name, np.asarray(model.run(model.inputs[name], **{name: value}))


def _contents(model: NamedGraph, table: Node) -> list[Array]:
    """The keys and values of a table, which is filled if it has not been."""
    handle = model.graph.get_operation_by_name(table.name).outputs
    types = {name: table.attrs[name] for name in ("key_dtype", "value_dtype")}
    export = model.graph.add_op("LookupTableExportV2", handle, types, "contents")
    with contextlib.suppress(FailedPreconditionError):
        return list(model.session.run(export.outputs))
    model.session.run(model.graph.get_collection(GraphKeys.TABLE_INITIALIZERS))
    return list(model.session.run(export.outputs))


def write(
    model: NamedGraph,
    path: atomic.StrPath,
    names: Names,
    given: Mapping[str, object],
    strict: bool = False,
) -> None:
    """With `strict`, nothing is written that onnx.checker would reject."""
    selection, fixed = Selection(model, names), dict(_fixed(model, given))
    if selection.targets:
        raise ValueError(f"ONNX has outputs only, not targets: {', '.join(selection.targets)}")
    program = selection.program(selection.inputs.values(), selection.outputs)
    used = used_inputs(program)
    fed = {k: x for i, (k, x) in enumerate(model.inputs.items()) if i in used and k not in fixed}
    if shared := fed.keys() & selection.outputs.keys():
        raise ValueError(f"In ONNX an input and an output cannot share a name: {', '.join(shared)}")
    writer = Writer(selection.values, functools.partial(_contents, model))
    g = writer.g
    g.node, g.reserved = program.nodes[0], {*fed, *selection.outputs}
    inputs = [
        g.constant(fixed[k]) if k in fixed else Value(k, x.type) for k, x in model.inputs.items()
    ]
    results = writer.program(program, inputs)
    for name, y in zip(selection.outputs, results, strict=True):
        g.nodes.append(helper.make_node("Identity", [y.name], [name]))
    # An input that has an initializer of the same name may be left out.
    for name, x in fed.items():
        default = x.op.inputs[0].op.node if x.op.type == "PlaceholderWithDefault" else None
        if default and default.op == "Const":
            g.constants[name] = default.attrs["value"]
    needed = set(selection.outputs)
    nodes = used_nodes(g.nodes, needed)
    if faults := writer.faults(needed):
        raise refusal("ONNX", faults)
    if writer.changed:
        listed = ", ".join(sorted(writer.changed))
        warnings.warn(
            f"ONNX has no state, so the updates of these are left out: {listed}", stacklevel=3
        )
    input_types = {name: x.type for name, x in zip(model.inputs, inputs, strict=True)}
    output_types = {name: selection.graph.type_of(ref) for name, ref in selection.outputs.items()}
    input_axes, output_axes = named_axes(program, input_types, output_types)
    graph = helper.make_graph(
        nodes,
        "model",
        [_declared(name, input_types[name], input_axes[name]) for name in fed if name in needed],
        [_declared(name, y, output_axes[name]) for name, y in output_types.items()],
    )
    opsets = [helper.make_opsetid(*pair) for pair in g.opsets.items()]
    version = helper.find_min_ir_version_for(opsets)
    whole = helper.make_model(
        graph, opset_imports=opsets, ir_version=version, producer_name="graphflow"
    )
    constants = {name: x for name, x in g.constants.items() if name in needed}
    if strict:
        _require_ranks(graph)
        _require_valid(whole, constants)
    _save(whole, constants, os.fspath(path))
