"""The value of a tensor that is computed from constants alone."""

from __future__ import annotations

import contextlib

from graphflow._src.core.build import get_static_value
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Tensor
from graphflow_format.errors import OpError
from graphflow_format.ir.dtypes import Array
from graphflow_format.ops import SCHEMAS

_MOST_OPS = 32


def _is_constant(x: Tensor) -> bool:
    ops = [x.op]
    for op in ops:  # which grows meanwhile
        schema = SCHEMAS[op.type]
        is_pure = op.inputs and not (schema.effects or schema.variable_count or op.node.controls)
        if op.type == "PlaceholderWithDefault" or not (is_pure or op.type == "Const"):
            return False
        ops += [y.op for y in op.inputs]
        if op.region is not None or len(ops) > _MOST_OPS:
            return False
    return True


def folded(x: Tensor) -> Array | None:
    """`get_static_value`, or else the result of running a few ops that need only constants."""
    value = get_static_value(x)
    if value is None and _is_constant(x):
        with contextlib.suppress(OpError), Session(graph=x.graph, backend="numpy") as session:
            return session.run(x)
    return value
