"""Ops that combine a tensor of each worker."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from graphflow._src.core.build import apply, make_op
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.indexed_slices import IndexedSlices, convert_to_tensor_or_indexed_slices
from graphflow._src.core.scopes import GraphKeys, name_scope
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops.control import group
from graphflow._src.ops.elementwise import cast
from graphflow._src.parallel.membership import size_op
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import DType, float16

Average, Sum, Min, Max, Product = "average", "sum", "min", "max", "product"


class Compression:
    """The dtype that floats travel in."""

    none = None
    fp16 = float16


def allgather(tensor: TensorLike, name: str | None = None) -> Tensor:
    """The rows of all workers, in the order of their ranks. Each may have its own count of rows."""
    return apply("Allgather", tensor, name=name)


def broadcast(tensor: TensorLike, root_rank: int, name: str | None = None) -> Tensor:
    """The value that `tensor` has on worker `root_rank`."""
    return apply("BroadcastFromWorker", tensor, root_rank=root_rank, name=name)


def broadcast_variables(variables: Iterable[Variable], root_rank: int) -> Operation:
    """An op that sets each variable to its value on worker `root_rank`."""
    variables = list(variables)
    with name_scope(None, "broadcast", variables):
        return group([v.assign(broadcast(v, root_rank, v.op.name)) for v in variables])


def broadcast_global_variables(root_rank: int) -> Operation:
    """An op that sets every global variable to its value on worker `root_rank`."""
    variables = get_default_graph().get_collection(GraphKeys.GLOBAL_VARIABLES)
    return broadcast_variables(variables, root_rank)


def _scaled(x: Tensor, factor: float) -> Tensor:
    return x if factor == 1 else x * factor


def _all_slices(slices: IndexedSlices, op: str, factor: float) -> IndexedSlices:
    if op not in (Average, Sum):
        raise NotImplementedError(f"IndexedSlices can be summed or averaged, but have no {op}")
    values = _scaled(allgather(slices.values), factor)
    if op == Average:
        values /= cast(size_op(), values.dtype)
    return IndexedSlices(values, allgather(slices.indices), slices.dense_shape)


def grouped_allreduce(
    tensors: Iterable[TensorLike | None],
    average: bool | None = None,
    device_dense: str = "",
    device_sparse: str = "",
    compression: DType | None = Compression.none,
    op: str | None = None,
    prescale_factor: float = 1.0,
    postscale_factor: float = 1.0,
    name: str | None = None,
) -> list[Any]:
    """`allreduce` of each tensor. Those of one dtype travel together, and None stays None."""
    if average is not None and op is not None:
        raise ValueError("Give op or average, and not both")
    op = op or (Average if average or average is None else Sum)
    results: list[Any] = list(tensors)
    with name_scope(name, "allreduce", [x for x in results if x is not None]):
        by_dtype: dict[DType, dict[int, Tensor]] = defaultdict(dict)
        for index, given in enumerate(results):
            x = None if given is None else convert_to_tensor_or_indexed_slices(given)
            if isinstance(x, IndexedSlices):
                results[index] = _all_slices(x, op, prescale_factor * postscale_factor)
            elif x is not None:
                by_dtype[x.dtype][index] = _scaled(x, prescale_factor)
        for dtype, members in by_dtype.items():
            wire = compression if compression and dtype.is_floating else dtype
            reduced = make_op("Allreduce", [cast(x, wire) for x in members.values()], reduction=op)
            for index, y in zip(members, reduced.outputs, strict=True):
                results[index] = _scaled(cast(y, dtype), postscale_factor)
    return results


def allreduce(
    tensor: TensorLike,
    average: bool | None = None,
    device_dense: str = "",
    device_sparse: str = "",
    compression: DType | None = Compression.none,
    op: str | None = None,
    prescale_factor: float = 1.0,
    postscale_factor: float = 1.0,
    name: str | None = None,
) -> Any:
    """The average over workers, or what `op` says. IndexedSlices travel as rows, and stay so."""
    options = average, device_dense, device_sparse, compression, op
    return grouped_allreduce([tensor], *options, prescale_factor, postscale_factor, name)[0]
