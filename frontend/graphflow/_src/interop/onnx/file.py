"""Writes a model as an ONNX file."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import onnx
from onnx import helper, numpy_helper

from graphflow._src.interop.export.selection import Names, Selection, refusal
from graphflow._src.interop.onnx.graph import OPSET, Builder, Value, element_type
from graphflow._src.interop.onnx.writer import Writer, used_nodes
from graphflow_backends.planner.trim import used_inputs
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.shapes import TensorType
from graphflow_format.system import atomic

if TYPE_CHECKING:
    from graphflow._src.saving.named_graph import NamedGraph

# Weights that come to more than this go in a second file. Protobuf's own limit is 2 GiB.
LARGEST_INLINE = 1 << 28
_SMALLEST_EXTERNAL = 1 << 10
_ALIGNMENT = 1 << 12


def _signature(name: str, known: TensorType) -> onnx.ValueInfoProto:
    sizes = known.shape and [f"{name}_{i}" if n is None else n for i, n in enumerate(known.shape)]
    return helper.make_tensor_value_info(name, element_type(known.dtype), sizes)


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


def _save(graph: onnx.GraphProto, constants: Mapping[str, Array], path: str) -> None:
    opsets = [helper.make_opsetid("", OPSET)]
    version = helper.find_min_ir_version_for(opsets)
    model = helper.make_model(
        graph, opset_imports=opsets, ir_version=version, producer_name="graphflow"
    )
    with atomic.replacing(path) as file, contextlib.ExitStack() as stack:
        is_large = sum(x.nbytes for x in constants.values()) > LARGEST_INLINE
        data = stack.enter_context(atomic.replacing(f"{path}.data")) if is_large else None
        for name, x in constants.items():
            model.graph.initializer.append(
                _external(name, x, data, f"{os.path.basename(path)}.data")
                if data and x.nbytes >= _SMALLEST_EXTERNAL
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


def write(
    model: NamedGraph, path: atomic.StrPath, names: Names, given: Mapping[str, object]
) -> None:
    selection, fixed = Selection(model, names), dict(_fixed(model, given))
    if selection.targets:
        raise ValueError(f"ONNX has outputs only, not targets: {', '.join(selection.targets)}")
    program = selection.program(selection.inputs.values(), selection.outputs)
    used = used_inputs(program)
    fed = {k: x for i, (k, x) in enumerate(model.inputs.items()) if i in used and k not in fixed}
    if shared := fed.keys() & selection.outputs.keys():
        raise ValueError(f"In ONNX an input and an output cannot share a name: {', '.join(shared)}")
    g, writer = Builder(), Writer(selection.values)
    g.node, g.reserved = program.nodes[0], {*fed, *selection.outputs}
    inputs = [
        g.constant(fixed[k]) if k in fixed else Value(k, x.type) for k, x in model.inputs.items()
    ]
    results = writer.program(g, program, inputs)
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
    graph = helper.make_graph(
        nodes,
        "model",
        [_signature(name, x.type) for name, x in fed.items() if name in needed],
        [_signature(name, selection.graph.type_of(ref)) for name, ref in selection.outputs.items()],
    )
    _save(graph, {name: x for name, x in g.constants.items() if name in needed}, os.fspath(path))
