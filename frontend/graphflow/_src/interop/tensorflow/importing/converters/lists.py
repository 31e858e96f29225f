"""TensorArrays, tensor lists, and the ops that pass values between branches and iterations.

TensorFlow changes a TensorArray in place, and orders the changes by a scalar, the flow. Here the
flow is the list itself, and the gradient of a flow is the list of gradients.
"""

from __future__ import annotations

import dataclasses
import functools
from typing import NamedTuple

from graphflow._src.core.build import apply, constant, get_static_value
from graphflow._src.core.tensor import Tensor
from graphflow._src.interop.tensorflow.importing.converters.direct import direct
from graphflow._src.interop.tensorflow.importing.frames import blank_list
from graphflow._src.interop.tensorflow.importing.specs import RESOURCE
from graphflow._src.interop.tensorflow.importing.structure import PASS_ON
from graphflow._src.interop.tensorflow.importing.table import (
    Alias,
    Converted,
    Node,
    converts,
    formulas,
    is_list,
)
from graphflow._src.ops import arrays
from graphflow._src.ops.elementwise import maximum
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import string, variant
from graphflow_format.ir.program import Attrs
from graphflow_format.tensorflow.tensor_proto import read_dtype


@dataclasses.dataclass
class _Handle:
    element_shape: shapes.Shape
    is_even: bool  # whether one element's shape is that of all
    is_gradient: bool = False


class Popped(NamedTuple):
    """A list without its last `taken` elements. A loop's gradient pops what the loop pushed."""

    items: Tensor
    taken: Tensor | int

    @classmethod
    def of(cls, value: object, more: Tensor | int) -> Popped:
        if isinstance(value, Popped):
            return cls(value.items, value.taken + more)
        if not (isinstance(value, Tensor) and is_list(value)):
            raise TypeError("its input is not a list")
        return cls(value, more)


def _versions(*op_types: str) -> str:
    return " ".join(f"TensorArray{op}{version}" for op in op_types for version in ("", "V2", "V3"))


def _all_rows(x: Tensor) -> Tensor:
    return arrays.range(arrays.dimension(x, 0))


def _every_index(items: Tensor) -> Tensor:
    return arrays.range(apply("ListSize", items))


@converts(_versions(""))
def _new(node: Node, size: Tensor) -> Alias:
    shape, growing = node.attr("element_shape", None), node.attr("dynamic_size", False)
    items = apply("ListNew", size, dtype=node.attr("dtype"), element_shape=shape, growing=growing)
    handle = _Handle(shape, node.attr("identical_element_shapes", False))
    return Alias([handle, items])


def _contents(node: Node, flow: Tensor) -> Tensor:
    """Before version 3, an array's first flow is a constant."""
    if is_list(flow):
        return flow
    name, _ = node.builder.structure.origin(node.spec.inputs[0], *PASS_ON)
    return node.builder.tensor((name, 1))


@converts(_versions("Write", "Scatter"), anything=True)
def _write(node: Node, handle: _Handle, indices: Tensor, value: Tensor, flow: Tensor) -> Tensor:
    items = _contents(node, flow)
    if handle.is_gradient:
        return apply("ListAddAt", apply("ListZerosLike", items), indices, value)
    if handle.is_even and indices.type.rank is not None:
        written = value.shape[indices.type.rank :].sizes
        handle.element_shape = shapes.merge(handle.element_shape, written)
    return apply("ListWrite", items, indices, value)


@converts(_versions("Read", "Gather"), anything=True)
def _read(node: Node, handle: _Handle, indices: Tensor, flow: Tensor) -> Converted:
    shape = shapes.merge(handle.element_shape, node.attr("element_shape", None))
    return direct("ListRead", node, _contents(node, flow), indices, element_shape=shape)


@converts(_versions("Concat"), anything=True)
def _concat(node: Node, handle: _Handle, flow: Tensor) -> Converted:
    shape = shapes.join((None,), node.attr("element_shape_except0", None))
    return direct("ListConcat", node, _contents(node, flow), element_shape=shape)


@converts("Add AddV2 AddN", anything=True)
def _add(node: Node, *terms: Tensor) -> Converted:
    if lists := list(filter(is_list, terms)):
        return functools.reduce(functools.partial(apply, "ListAdd"), lists)
    if terms[0].dtype is string:
        return direct("StringJoin", node, *terms)
    return direct(node.spec.op, node, *terms)


@converts("Identity RefIdentity", anything=True)
def _identity(node: Node, x: object) -> Converted:
    passed_on = node.spec.op == "RefIdentity" or RESOURCE in node.spec.type_numbers("T")
    if passed_on or is_list(x) or not isinstance(x, Tensor):
        return Alias([x])
    return node.becomes("Identity", x)


@converts("StackPopV2", anything=True)
def _pop(node: Node, handle: None) -> Converted:
    """A gradient's loop gets what its forward loop computed in the matching iteration."""
    if node.spec.name not in node.builder.structure.pushes:
        raise ValueError("only the stacks of a loop's gradient can be imported")
    pushed = node.builder.value((node.builder.structure.pushes[node.spec.name], 0))
    return pushed if isinstance(pushed, Tensor) else Alias([pushed])


@converts("Merge", anything=True)
def _merge(node: Node, *inputs: Tensor) -> Tensor:
    if len(inputs) != 1:
        raise ValueError("its inputs are not the two branches of one cond")
    return inputs[0]


def _element(node: Node, shape: Tensor) -> Attrs:
    sizes = get_static_value(shape)
    known = None if sizes is None or not sizes.ndim else [None if x < 0 else x for x in sizes]
    is_nested = node.spec.type_numbers("element_dtype") == [variant.as_datatype_enum]
    return {"dtype": variant if is_nested else node.attr("element_dtype"), "element_shape": known}


def _resize(node: Node, items: Tensor, size: Tensor) -> Alias:
    """A list here grows when it is written to."""
    users = {x.op for _, x, _ in node.builder.structure.consumers[node.spec.name]}
    writes = {"TensorListSetItem", "TensorListScatterIntoExistingList"}
    if size.op.type != "Maximum" or not users <= writes:
        raise ValueError("a list can be resized only to make room for a write")
    return Alias([items])


@converts("TensorListPopBack", anything=True)
def _pop_back(node: Node, items: object, shape: Tensor) -> Alias:
    rest = Popped.of(items, 1)
    last = apply("ListSize", rest.items) - rest.taken
    return Alias([rest, apply("ListRead", rest.items, last, **_element(node, shape))])


@converts("OptionalFromValue", anything=True)
def _optional(node: Node, value: Tensor) -> Tensor:
    """A branch keeps each value for its gradient in an optional, which is a list of one here."""
    return apply("ListWrite", blank_list(value.dtype), 0, value)


@converts("OptionalGetValue", anything=True)
def _value_of(node: Node, optional: Tensor) -> Tensor:
    (number,), (shape,) = node.spec.type_numbers("output_types"), node.attr("output_shapes")
    dtype = variant if number == variant.as_datatype_enum else read_dtype(number)
    return apply("ListRead", optional, 0, dtype=dtype, element_shape=shape)


@converts("FakeParam")
def _unused(node: Node) -> Tensor:
    if node.spec.type_numbers("dtype") == [variant.as_datatype_enum]:
        return blank_list()
    return arrays.zeros([size or 0 for size in node.attr("shape") or ()], node.attr("dtype"))


def _scattered(node: Node, x: Tensor, indices: Tensor, shape: Tensor, *size: Tensor) -> Tensor:
    blank = apply(
        "ListNew", maximum(size[0], 0) if size else 0, growing=True, **_element(node, shape)
    )
    return apply("ListWrite", blank, indices, x)


def _from_tensor(node: Node, x: Tensor, shape: Tensor) -> Tensor:
    blank = apply("ListNew", arrays.dimension(x, 0), growing=False, **_element(node, shape))
    return apply("ListWrite", blank, _all_rows(x), x)


formulas(
    {
        "Switch": lambda node, x, predicate: Alias([x, x]),
        "Enter NextIteration LoopCond": lambda node, x: Alias([x]),
        "IdentityN": lambda node, *xs: xs,
        "StackV2": lambda node, *size: Alias([None]),
        "StackPushV2": lambda node, handle, x: Alias([x]),
        "ZerosLike": lambda node, x: direct(
            "ListZerosLike" if is_list(x) else "ZerosLike", node, x
        ),
        "StopGradient": lambda node, x: direct(
            "ListStopGradient" if is_list(x) else "StopGradient", node, x
        ),
        _versions("Grad"): lambda node, handle, flow: Alias(
            [dataclasses.replace(handle, is_gradient=True), flow]
        ),
        _versions("Size"): lambda node, _, flow: direct("ListSize", node, _contents(node, flow)),
        _versions("Split"): lambda node, _, x, lengths, flow: apply("ListSplit", x, lengths),
        _versions("Close"): lambda node, handle: node.becomes("NoOp"),
        "TensorArrayUnpack": lambda node, handle, x, flow: _write(
            node, handle, _all_rows(x), x, flow
        ),
        "TensorArrayPack": lambda node, handle, flow: _read(
            node, handle, _every_index(_contents(node, flow)), flow
        ),
        "EmptyTensorList": lambda node, shape, most: apply(
            "ListNew", 0, growing=True, **_element(node, shape)
        ),
        "TensorListReserve": lambda node, shape, size: apply(
            "ListNew", size, growing=True, **_element(node, shape)
        ),
        "TensorListFromTensor": _from_tensor,
        "TensorListGetItem TensorListGather": lambda node, items, indices, shape: node.becomes(
            "ListRead", items, indices, **_element(node, shape)
        ),
        "TensorListStack": lambda node, items, shape: node.becomes(
            "ListRead", items, _every_index(items), **_element(node, shape)
        ),
        "TensorListSetItem": lambda node, items, index, x: apply("ListWrite", items, index, x),
        "TensorListPushBack": lambda node, items, x: apply(
            "ListWrite", items, apply("ListSize", items), x
        ),
        "TensorListScatterIntoExistingList": lambda node, items, x, indices: apply(
            "ListWrite", items, indices, x
        ),
        "TensorListScatter TensorListScatterV2": _scattered,
        # Only ops that make a list take this, and they can do without.
        "TensorListElementShape": lambda node, items: constant(-1, node.attr("shape_type")),
        "OptionalNone": lambda node: blank_list(),
        "OptionalHasValue": lambda node, optional: apply("ListSize", optional) > 0,
        "TensorListResize": _resize,
        "TensorListSplit": lambda node, x, shape, lengths: apply("ListSplit", x, lengths),
        "TensorListConcatV2": lambda node, items, shape, lengths: node.becomes(
            "ListConcat", items, **_element(node, shape)
        ),
        "TensorListLength": lambda node, items: node.becomes("ListSize", items),
    },
    anything=True,
)
