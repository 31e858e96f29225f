"""Nodes that cannot be built stay in the graph, so that a run can be fed past them."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.interop.tensorflow.importing.specs import Spec
from graphflow._src.interop.tensorflow.importing.table import Node, Refusal
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import ANY, DType, as_dtype, float32, string
from graphflow_format.ir.rewriting import reachable
from graphflow_format.ops.unsupported import FOLLOWS, UNSUPPORTED
from graphflow_format.tensorflow.signatures import signature
from graphflow_format.tensorflow.tensor_proto import read_dtype

_MOST_OUTPUTS = 1 << 16


def _dtype(number_or_name: int | str) -> DType:
    """Handles are strings here, and so is whatever has no dtype of its own."""
    with contextlib.suppress(TypeError):
        dtype = (
            read_dtype(number_or_name)
            if isinstance(number_or_name, int)
            else as_dtype(number_or_name)
        )
        return dtype if dtype in ANY else string
    return string


def _declared(spec: Spec) -> list[DType | None]:
    """The dtype of each output by TensorFlow's signature, or None where the node omits it."""
    theirs = signature(spec.op)
    if theirs is None:
        return []
    dtypes: list[DType | None] = []
    for output, count in zip(theirs.outputs, theirs.output_counts(spec.attrs), strict=True):
        if count > _MOST_OUTPUTS:
            raise ValueError(f"Node '{spec.name}' cannot have {count} outputs")
        if theirs.is_list(output):
            dtypes += map(_dtype, spec.type_numbers(output.type))
            continue
        fixed = theirs.defaults.get(output.type) if output.type in theirs.kinds else output.type
        dtype = next(iter(spec.type_numbers(output.type)), fixed)
        dtypes += [None if dtype is None else _dtype(dtype)] * count
    return dtypes


def _dtypes(node: Node, fewest: int) -> list[DType]:
    """What the signature does not say is guessed from the node's users, or from its own T."""
    spec, uses = node.spec, node.builder.structure.consumers[node.spec.name]
    declared = _declared(spec)
    # An op's T is nearly always the dtype of its first input.
    wanted = {
        output: _dtype(number)
        for output, user, position in uses
        for number in user.type_numbers("T") + user.type_numbers("SrcT")
        if position == 0 and user.op not in ("Select", "SelectV2", "Fill", "Split", "Concat")
    }
    own = next(map(_dtype, spec.type_numbers("dtype") + spec.type_numbers("T")), float32)
    count = max(
        len(declared) or len(spec.attr("_output_shapes", [None])),
        *(output + 1 for output, _, _ in uses),
        fewest,
    )
    if count > _MOST_OUTPUTS:
        raise ValueError(f"Node '{spec.name}' has no output {count - 1}")
    stated = dict(enumerate(declared))
    return [stated.get(output) or wanted.get(output, own) for output in range(count)]


def culprit(*values: object) -> str:
    """The unsupported op that leaves the dtype or the rank of one of some tensors in doubt."""

    def in_doubt(x: Tensor) -> Sequence[Tensor]:
        is_vague = x.type.rank is None or x.op.type in ("Identity", "IdentityN")
        return x.op.inputs if is_vague and x.op.type != UNSUPPORTED else ()

    behind = reachable((x for x in values if isinstance(x, Tensor)), in_doubt)
    found = (x.op for x in behind if x.op.type == UNSUPPORTED)
    if (first := min(found, key=lambda op: op.index, default=None)) is None:
        return ""
    reason: str = first.node.attrs["reason"]
    return reason[len(FOLLOWS) :] if reason.startswith(FOLLOWS) else first.node.attrs["original"]


def why(error: Exception, inputs: Sequence[object]) -> str:
    """The reason to give for a node whose converter failed."""
    cause = "" if isinstance(error, Refusal) else culprit(*inputs)
    return FOLLOWS + cause if cause else str(error).partition("\n")[0] or repr(error)


def inert(node: Node, inputs: Sequence[object], reason: str, fewest_outputs: int = 0) -> Operation:
    dtypes = _dtypes(node, fewest_outputs)
    stated = node.attr("output_shapes", []) if "GetNext" in node.spec.op else []
    known = [x if x is None or len(x) <= shapes.MAX_RANK else None for x in stated]
    return node.becomes(
        UNSUPPORTED,
        [x for x in inputs if isinstance(x, Tensor)],
        original=node.spec.op,
        reason=reason,
        Tout=dtypes,
        shapes=known if len(known) == len(dtypes) else [None] * len(dtypes),
    )
