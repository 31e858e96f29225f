"""The ops that workers run together."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from graphflow_backends import workers
from graphflow_backends.host.table import HostKernel, binder, result_types
from graphflow_format.dtypes import Array
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.program import Node

if TYPE_CHECKING:
    from graphflow_backends.runtime.runtime import Runtime


@binder("Allreduce")
def _allreduce(node: Node, runtime: Runtime) -> HostKernel:
    reduction = node.attrs["reduction"]
    return lambda *xs: workers.current().allreduce(node.name, xs, reduction) if xs else []


@binder("Allgather")
def _allgather(node: Node, runtime: Runtime) -> HostKernel:
    def gather(rows: Array) -> list[Array]:
        result_types(node, rows)
        return [workers.current().allgather(node.name, rows)]

    return gather


@binder("BroadcastFromWorker")
def _broadcast(node: Node, runtime: Runtime) -> HostKernel:
    def broadcast(x: Array) -> list[Array]:
        group, root = workers.current(), node.attrs["root_rank"]
        if not 0 <= root < group.size:
            raise InvalidArgumentError.because(f"root_rank {root} is not in [0, {group.size})")
        return [group.broadcast(node.name, x, root)]

    return broadcast


@binder("WorkerRank")
def _rank(node: Node, runtime: Runtime) -> HostKernel:
    def rank() -> list[Array]:
        group = workers.current()
        return [np.array(group.rank, np.int32), np.array(group.size, np.int32)]

    return rank
