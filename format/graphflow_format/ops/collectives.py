"""Ops that all the workers of a data-parallel job run together."""

from __future__ import annotations

from graphflow_format.ir.dtypes import BOOL, FLOATS, NUMBERS, int8, int32, int64, uint8
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops.schema import Effect, Kind, Schema, like_first, many, same
from graphflow_format.ops.traits import COLLECTIVES

REDUCTIONS = ("average", "sum", "min", "max", "product")


def _each_alike(tensors: list[TensorType], reduction: str) -> list[TensorType]:
    return [like_first(x) for x in tensors]


def _all_rows(x: TensorType) -> TensorType:
    if x.shape == ():
        raise ValueError("A scalar has no rows to gather")
    return TensorType(x.dtype, x.shape and (None, *x.shape[1:]))


_REDUCIBLE = FLOATS | {int8, uint8, int32, int64}
_TENSOR = {"tensor": same(NUMBERS | BOOL)}

Schema(
    "Allreduce",
    {"tensors": many(_REDUCIBLE)},
    _each_alike,
    attrs={"reduction": REDUCTIONS},
    effects=Effect.HOST,
    traits=[COLLECTIVES],
)
Schema("Allgather", _TENSOR, _all_rows, effects=Effect.HOST, traits=[COLLECTIVES])
Schema(
    "BroadcastFromWorker",
    _TENSOR,
    like_first,
    None,
    {"root_rank": Kind.INT},
    Effect.HOST,
    traits=[COLLECTIVES],
)
# The rank of this worker, and the count of all.
Schema("WorkerRank", {}, lambda: [TensorType(int32, ())] * 2, effects=Effect.HOST)
