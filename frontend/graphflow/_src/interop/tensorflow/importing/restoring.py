"""Finds out from a graph's restore ops, which never run, what they would give each variable."""

from __future__ import annotations

import collections
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from graphflow._src.core.build import get_static_value
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Operation
from graphflow._src.saving.bundles import needed_by
from graphflow._src.train.checkpoint_reading import NewCheckpointReader
from graphflow._src.variables.variable import Variable
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir import shapes

_RESTORES = ("Restore", "RestoreSlice", "RestoreV2")


class Piece(NamedTuple):
    """A tensor of a checkpoint, or a part of one, and the variable that holds it."""

    key: str
    variable: Variable
    part: tuple[slice, ...] = ()
    reshaped: bool = False


def _part(text: str) -> tuple[slice, ...]:
    """From the whole shape and each axis's start and length, such as "10 4 5,5:-"."""
    extents = [x.partition(",") for x in text.rpartition(" ")[2].split(":") if x]
    return tuple(slice(int(a), int(a) + int(n)) if n else slice(None) for a, _, n in extents)


def _piece(assign: Operation) -> Piece | None:
    (handle, value), reshaped = assign.inputs, False
    while value.op.type in ("Identity", "Reshape"):
        value, reshaped = value.op.inputs[0], reshaped or value.op.type == "Reshape"
    if value.op.node.attrs.get("original") not in _RESTORES:
        return None
    listed: list[Any] = [get_static_value(x) for x in value.op.inputs[1:]]
    if not listed or any(x is None or x.size <= value.value_index for x in listed):
        return None
    key, *part = (x.flat[value.value_index].decode() for x in listed)
    return Piece(key, handle.graph.variables[handle.op.index], _part("".join(part)), reshaped)


def pieces_behind(restore_op: Operation) -> list[Piece]:
    ops = restore_op.graph.operations
    behind = (ops[i] for i in sorted(needed_by(restore_op.graph, [restore_op.index], ())))
    return [piece for op in behind if op.type == "Assign" and (piece := _piece(op))]


def whole(variables: Mapping[str, Variable]) -> list[Piece]:
    return [Piece(key, variable) for key, variable in variables.items()]


def restore(sess: Session, prefix: str, pieces: Iterable[Piece]) -> None:
    by_key = collections.defaultdict(list)
    for piece in pieces:
        by_key[piece.key].append(piece)
    reader = NewCheckpointReader(prefix)
    reader.require(by_key)
    for stored, holders in zip(reader.values(list(by_key)), by_key.values(), strict=True):
        for key, variable, part, reshaped in holders:
            wanted = variable.handle.type
            value = stored[part[: stored.ndim]] if part and stored.ndim else stored
            if (
                reshaped
                and shapes.is_known(wanted.shape)
                and value.size == shapes.size(wanted.shape)
            ):
                value = value.reshape(wanted.shape)
            if value.dtype != wanted.dtype.numpy or not shapes.compatible(
                value.shape, wanted.shape
            ):
                raise InvalidArgumentError.because(
                    f"{prefix} does not fit the graph: {variable.op.name} is {wanted}, but {key} is"
                    f" saved as {reader.dtype(key).name}{list(value.shape)}"
                )
            sess.runtime.load(variable.op.node, value)
