"""Finds out from a graph's restore ops, which never run, what they would give each variable."""

from __future__ import annotations

from typing import NamedTuple

from graphflow._src.core.build import get_static_value
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.saving.bundles import needed_by
from graphflow._src.train.restoring import Piece
from graphflow._src.variables.partitioned import window_of

_RESTORES = ("Restore", "RestoreSlice", "RestoreV2")


class Restored(NamedTuple):
    key: str
    part: str
    reshaped: bool


def restored_key(value: Tensor) -> Restored | None:
    """What a tensor would be read from, if it comes from a restore op."""
    reshaped = False
    while value.op.type in ("Identity", "Reshape"):
        value, reshaped = value.op.inputs[0], reshaped or value.op.type == "Reshape"
    if value.op.node.attrs.get("original") not in _RESTORES:
        return None
    listed = [get_static_value(x) for x in value.op.inputs[1:]]
    at = value.value_index
    texts = [x.flat[at].decode() for x in listed if x is not None and x.size > at]
    if not texts or len(texts) < len(listed):
        return None
    return Restored(texts[0], "".join(texts[1:]), reshaped)


def _piece(assign: Operation) -> Piece | None:
    handle, value = assign.inputs
    if (found := restored_key(value)) is None:
        return None
    variable = handle.graph.variables[handle.op.index]
    return Piece(found.key, variable, window_of(found.part), found.reshaped)


def pieces_behind(restore_op: Operation) -> list[Piece]:
    ops = restore_op.graph.operations
    behind = (ops[i] for i in sorted(needed_by(restore_op.graph, [restore_op.index], ())))
    return [piece for op in behind if op.type == "Assign" and (piece := _piece(op))]
