"""Constants, placeholders, variables, their optimizers, queues and readers."""

from __future__ import annotations

import copy
import functools
from typing import NoReturn

import numpy as np

from graphflow._src.core.build import apply, constant_op
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.interop.tensorflow.counterparts import FROZEN_UPDATES, update_inputs
from graphflow._src.interop.tensorflow.importing.converters.direct import direct
from graphflow._src.interop.tensorflow.importing.table import (
    CONVERTERS,
    Alias,
    Converter,
    Node,
    Refusal,
    converts,
    formulas,
)
from graphflow._src.ops.elementwise import cast
from graphflow_format.ir.dtypes import Array, int8, int16, int32, uint8, uint16
from graphflow_format.ir.program import VARIABLE
from graphflow_format.ops import SCHEMAS
from graphflow_format.ops.traits import OPTIMIZER_UPDATES
from graphflow_format.tensorflow.tensor_proto import read_tensor

_LARGEST_REPEATED = 1 << 12
# In graphs from before this version, a placeholder's empty shape stands for any shape.
_SCALAR_PLACEHOLDERS = 22
# TensorFlow's numbers for its quantized dtypes, whose constants are plain integers here.
_QUANTIZED = {11: int8, 12: uint8, 13: int32, 15: int16, 16: uint16}


def _stored(node: Node) -> Array:
    stored = node.spec.attrs["value"].tensor if "value" in node.spec.attrs else None
    if stored is None or stored.dtype not in _QUANTIZED:
        return np.asarray(node.attr("value"))
    plain = copy.copy(stored)
    plain.dtype = _QUANTIZED[stored.dtype].as_datatype_enum
    return read_tensor(plain)


@converts("Const HostConst")
def _const(node: Node) -> Operation:
    if "_too_large_attrs" in node.spec.attrs:
        raise Refusal("its value was left out of the file, which is meant for TensorBoard")
    value = _stored(node)
    if value.size > _LARGEST_REPEATED and not any(value.strides):
        one = constant_op(np.array(value.flat[0], value.dtype), None)
        return node.becomes("Fill", np.array(value.shape), one)
    return constant_op(np.asarray(value, order="C"), f"{node.name}/").op


@converts("Placeholder PlaceholderV2")
def _placeholder(node: Node) -> Operation:
    shape = node.attr("shape")
    if node.spec.op == "Placeholder" and node.builder.file.producer < _SCALAR_PLACEHOLDERS:
        shape = shape or None
    return direct("Placeholder", node, shape=shape)


@converts("Variable VariableV2 VarHandleOp")
def _variable(node: Node) -> Operation | Alias:
    variables, key, shape = node.builder.file.variables, node.resource_name(), node.attr("shape")
    if key in variables:
        return Alias([variables[key]])
    uses = node.builder.structure.consumers[node.spec.name]
    # The oldest op has the same empty shape for a scalar and for a shape that is not known.
    if node.spec.op == "Variable" and not all(x.attr("validate_shape", True) for _, x, _ in uses):
        shape = shape or None
    with node.builder.graph.inside(None):
        op = direct(VARIABLE, node, shape=shape, shared_name=node.name)
    (variables[key],) = op.outputs
    if node.spec.op == "VarHandleOp":
        node.builder.file.resources.update(op.outputs)
    return op


@converts(" ".join(FROZEN_UPDATES))
def _assign(node: Node, *inputs: Tensor) -> Operation:
    """TensorFlow's freezing leaves the updates of a batch norm's training branch in place."""
    if inputs[0].op.type != "Const":
        return direct(node.spec.op, node, *inputs)
    op_type, first = FROZEN_UPDATES[node.spec.op]
    return node.becomes(op_type, *inputs[first:])


def _never_run(node: Node, *inputs: object) -> NoReturn:
    raise Refusal("a file's own ops for checkpoints never run, so use a tf.train.Saver")


formulas(
    {
        # The first Identity of a variable stands for it, and the second has its value now.
        "ReadVariableOp": lambda node, x: node.becomes("Identity", apply("Identity", x)),
        "AssignVariableOp": lambda node, x, value: direct(
            "Assign", node, x, value, validate_shape=x.shape.is_fully_defined()
        ),
        "DisableCopyOnRead": lambda node, x: node.becomes("NoOp"),
        "Save SaveSlices SaveV2 MergeV2Checkpoints Restore RestoreSlice RestoreV2": _never_run,
    }
)


def _apply(op_type: str, node: Node, *inputs: Tensor) -> Operation:
    """The one input that an op's first version may lack is l2_shrinkage."""
    names = update_inputs(node.spec.op)
    given = dict(zip(names, inputs, strict=True))
    if "step" in given:
        given["step"] = cast(given["step"], given["var"].dtype)
    return direct(op_type, node, *(given.get(name, 0.0) for name in SCHEMAS[op_type].inputs))


for _op in OPTIMIZER_UPDATES:
    for _version in ("", "V2") if "l2_shrinkage" in SCHEMAS[_op].inputs else ("",):
        converts(f"{_op}{_version} Resource{_op}{_version}")(functools.partial(_apply, _op))


def _in_both_versions(op_types: str, converter: Converter) -> None:
    for op in op_types.split():
        CONVERTERS[op] = CONVERTERS[f"{op}V2"] = functools.partial(converter, f"{op}V2")


def _resource(op_type: str, node: Node) -> Operation:
    attrs: dict[str, object] = {"shared_name": node.session_name()}
    if "shapes" in SCHEMAS[op_type].attrs:  # a queue
        attrs["shapes"] = node.attr("shapes") or [None] * len(node.attr("component_types"))
    return direct(op_type, node, **attrs)


def _dequeue(op_type: str, node: Node, queue: Tensor, *count: Tensor) -> Operation:
    """As in TensorFlow the queue's shapes are not passed on, so a feed may have any others."""
    return direct(op_type, node, queue, *count, shapes=[None] * len(node.attr("component_types")))


_in_both_versions("FIFOQueue PaddingFIFOQueue RandomShuffleQueue", _resource)
_in_both_versions("FixedLengthRecordReader IdentityReader TFRecordReader", _resource)
_in_both_versions("TextLineReader WholeFileReader", _resource)
_in_both_versions("QueueDequeue QueueDequeueMany QueueDequeueUpTo", _dequeue)
_in_both_versions("QueueClose QueueEnqueue QueueEnqueueMany QueueIsClosed QueueSize", direct)
_in_both_versions("ReaderNumRecordsProduced ReaderNumWorkUnitsCompleted ReaderReset", direct)
_in_both_versions("ReaderRead ReaderReadUpTo", functools.partial(direct, skipped="none"))
