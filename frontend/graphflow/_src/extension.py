"""Adding an op from another package. docs/plugins.md has an example."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence

from graphflow._src.autodiff.table import by_input, sum_to
from graphflow._src.core.build import apply
from graphflow._src.core.tensor import Tensor
from graphflow_backends.conformance.samples import sample
from graphflow_format.codec.validation import OUTSIDE_OP
from graphflow_format.ir import primitives
from graphflow_format.ir.dtypes import FLOATS, INDICES, INTEGERS, NUMBERS
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops.schema import (
    AttrKind,
    Input,
    Kind,
    Schema,
    like_first,
    many,
    own,
    same,
    static,
)

__all__ = [
    "FLOATS", "INDICES", "INTEGERS", "NUMBERS", "Kind", "TensorType", "like_first", "many", "own",
    "primitives", "register_op", "same", "sample", "static", "sum_to",
]  # fmt: skip


def register_op(
    name: str,
    inputs: Mapping[str, Input],
    rule: Callable[..., TensorType],
    expansion: Callable[..., object],
    *,
    attrs: Mapping[str, AttrKind] | None = None,
    gradients: Sequence[Callable[..., Tensor] | None] = (),
) -> Callable[..., Tensor]:
    """Define an op that runs on every plugin, and give the function that adds it to a graph.

    `rule(*input_types, **attrs)` gives the type of its output, and `expansion(output_type,
    *inputs, **attrs)` computes that output from `primitives`. `gradients` has, for each input in
    turn, None or `formula(gradient, output, *inputs)` in ordinary graph ops.
    """
    if not OUTSIDE_OP.fullmatch(name):
        raise ValueError(f"An op's name starts with its package's, as in 'Mine>Gelu', not {name!r}")
    Schema(name, inputs, rule, expansion, attrs or {})
    if gradients:
        by_input(name, *gradients)
    return functools.partial(apply, name)
