"""Gradients of the collective ops: those of the sum of all workers' losses."""

from __future__ import annotations

from graphflow._src.autodiff.table import by_input, whole
from graphflow._src.core.build import apply, make_op
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.ops import arrays
from graphflow._src.ops.elementwise import cast
from graphflow._src.ops.reductions import reduce_sum


def _total(gradient: Tensor) -> Tensor:
    return apply("Allreduce", [gradient], reduction="sum")


@whole("Allreduce")
def _allreduce(op: Operation, *gradients: Tensor) -> list[Tensor]:
    reduction = op.node.attrs["reduction"]
    if reduction not in ("sum", "average"):
        raise LookupError(f"The {reduction} over workers, in '{op.name}', has no gradient")
    return make_op("Allreduce", gradients, reduction=reduction).outputs


def _own_rows(gradient: Tensor, gathered: Tensor, x: Tensor) -> Tensor:
    rows = arrays.shape(x)[:1]
    start = reduce_sum(apply("Allgather", rows)[: apply("WorkerRank")])
    return _total(gradient)[start : start + rows[0]]


def _at_root(gradient: Tensor, copy: Tensor, x: Tensor) -> Tensor:
    is_root = apply("Equal", apply("WorkerRank"), copy.op.node.attrs["root_rank"])
    return _total(gradient) * cast(is_root, x.dtype)


by_input("Allgather", _own_rows)
by_input("BroadcastFromWorker", _at_root)
