"""Computes small results that follow from constants and known shapes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphflow._src.interop.export.selection import alone
from graphflow_backends.planner.lower import lower
from graphflow_format.ir.dtypes import Array, string
from graphflow_format.ir.program import Node
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops import SCHEMAS
from graphflow_format.ops.sources import type_of_array

_LARGEST = 256


def value_of(known: TensorType) -> Array | None:
    """All elements of a tensor, if its type tells them."""
    if known.value is None or known.dtype is string:
        return None
    elements = np.array(known.value, object)
    return None if None in elements.flat else elements.astype(known.dtype.numpy)


def folded(node: Node, inputs: Sequence[Array | None]) -> list[Array] | None:
    """The results of an op, if they follow from those of its inputs that are known."""
    given = {at: x for at, x in enumerate(inputs) if x is not None and x.size <= _LARGEST}
    schema, types = SCHEMAS[node.op], list(map(type_of_array, given.values()))
    if schema.effects or schema.variable_count or not inputs or len(given) < len(inputs):
        return None
    if any(x.dtype is string for x in (*types, *node.types)):
        return None
    segment = lower(alone(node, types), [()] * len(inputs), given, (), ())
    if any(y.op != "constant" for y in segment.outputs):
        return None
    return [y.attrs["value"] for y in segment.outputs]
