"""The op that stands for one of TensorFlow's that could not be imported. It never runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from graphflow_format.ir import shapes as shape_rules
from graphflow_format.ir.dtypes import ANY, LISTS, DType
from graphflow_format.ir.program import Node
from graphflow_format.ir.shapes import Shape, TensorType
from graphflow_format.ops.schema import Effect, Kind, Schema, many

UNSUPPORTED = "Unsupported"
# A reason starts so where the op itself is supported, and the cause is another that is not.
FOLLOWS = "it cannot take the result of "
_NAMES_SHOWN = 3


def _stated(
    inputs: list[TensorType], Tout: tuple[DType, ...], shapes: tuple[Shape, ...], **attrs: object
) -> list[TensorType]:
    return [TensorType(x, shape_rules.checked(y)) for x, y in zip(Tout, shapes, strict=True)]


Schema(
    UNSUPPORTED,
    {"inputs": many(ANY | LISTS, shared=False)},
    _stated,
    attrs={"original": Kind.STR, "reason": Kind.STR, "Tout": Kind.DTYPES, "shapes": Kind.SHAPES},
    effects=Effect.HOST,
)


def unsupported_among(nodes: Iterable[Node]) -> dict[tuple[str, str], list[str]]:
    """Their names, by original op and reason. Those that only follow others are left out."""
    names = defaultdict(list)
    for node in nodes:
        if node.op == UNSUPPORTED:
            names[node.attrs["original"], node.attrs["reason"]].append(node.name)
    return {key: x for key, x in names.items() if not key[1].startswith(FOLLOWS)} or dict(names)


def describe_unsupported(nodes: Iterable[Node]) -> str:
    """A line for each kind of unsupported op among some nodes."""
    lines = []
    for (op, reason), found in unsupported_among(nodes).items():
        more = f" and {len(found) - _NAMES_SHOWN} more" * (len(found) > _NAMES_SHOWN)
        lines.append(f"\n  {op} ({', '.join(found[:_NAMES_SHOWN])}{more}){reason and ': '}{reason}")
    return "".join(lines)
