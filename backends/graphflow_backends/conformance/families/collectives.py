"""Samples of the ops that workers run together, in a group of one."""

from __future__ import annotations

from graphflow_backends.conformance.samples import sample
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import int32

sample("Allreduce", lambda *xs: xs, lambda d: [d(2, 3), d()], reduction="average")
sample("Allgather", lambda x: x, lambda d: [d(3, 2)])
sample("Allgather", InvalidArgumentError, lambda d: [d()])
sample("BroadcastFromWorker", lambda x: x, lambda d: [d(2)], root_rank=0)
sample("BroadcastFromWorker", InvalidArgumentError, lambda d: [d(2)], root_rank=1)
sample("WorkerRank", lambda: [0, 1], lambda d: [], dtypes=[int32])
