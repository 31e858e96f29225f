"""Nodes that cannot be built stay in the graph, so that a run can be fed past them."""

from __future__ import annotations

import contextlib
from typing import Any

from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.interop.tensorflow.importing.table import Node
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import DType, float32, string
from graphflow_format.tensorflow.tensor_proto import read_dtype

# Attributes that give the dtypes of all of an op's outputs, or else that of its only one.
_OF_ALL = ("Tout", "dtypes", "component_types")
_OF_ONE = ("DstT", "dt", "dtype", "out_type", "output_type", "T")
_MOST_OUTPUTS = 1 << 16


def _dtype(number: int) -> DType:
    """Handles are strings here, and so is whatever has no dtype of its own."""
    with contextlib.suppress(TypeError):
        return read_dtype(number)
    return string


def _dtypes(node: Node, fewest: int) -> list[DType]:
    spec, uses = node.spec, node.builder.structure.consumers[node.spec.name]
    listed = ("output_types",) if "GetNext" in spec.op else _OF_ALL
    stated = [number for key in listed for number in spec.type_numbers(key)]
    # An op's T is nearly always the dtype of its first input.
    wanted = {
        output: number
        for output, user, position in uses
        for number in user.type_numbers("T") + user.type_numbers("SrcT")
        if position == 0 and user.op not in ("Select", "SelectV2", "Fill", "Split", "Concat")
    }
    own = next((number for key in _OF_ONE for number in spec.type_numbers(key)), None)
    count = max(
        len(stated) or len(spec.attr("_output_shapes", [None])),
        *(output + 1 for output, _, _ in uses),
        fewest,
    )
    if count > _MOST_OUTPUTS:
        raise ValueError(f"Node '{spec.name}' has no output {count - 1}")
    numbers = dict(enumerate([own] * count)) | wanted | dict(enumerate(stated))
    return [float32 if number is None else _dtype(number) for number in numbers.values()]


def inert(node: Node, inputs: list[Any], reason: str, fewest_outputs: int = 0) -> Operation:
    dtypes = _dtypes(node, fewest_outputs)
    stated = node.attr("output_shapes", []) if "GetNext" in node.spec.op else []
    known = [x if x is None or len(x) <= shapes.MAX_RANK else None for x in stated]
    return node.becomes(
        "Unsupported",
        [x for x in inputs if isinstance(x, Tensor)],
        original=node.spec.op,
        reason=reason,
        Tout=dtypes,
        shapes=known if len(known) == len(dtypes) else [None] * len(dtypes),
    )
