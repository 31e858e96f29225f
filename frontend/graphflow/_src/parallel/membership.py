"""Joining the other workers, and this one's place among them."""

from __future__ import annotations

from graphflow._src.core.build import make_op
from graphflow._src.core.tensor import Tensor
from graphflow_backends import workers


def init(*, timeout: float = 600, transport: str = "gloo") -> None:
    """Join the workers that torchrun started. Without torchrun, this process is the only one.

    `timeout` is how many seconds a worker waits for the others, here and at each collective op.
    """
    if transport not in ("gloo", "nccl"):
        raise ValueError(f"transport must be 'gloo' or 'nccl', not {transport!r}")
    if not timeout > 0:
        raise ValueError(f"timeout must be a positive number of seconds, not {timeout!r}")
    workers.join(timeout, transport)


def is_initialized() -> bool:
    """Whether `init` has been called, and `shutdown` has not since."""
    return workers.joined() is not None


def shutdown() -> None:
    """Leave the group of workers."""
    workers.leave()


def _group() -> workers.Group:
    if (group := workers.joined()) is None:
        raise ValueError("graphflow.parallel has not been initialized: call its init() first")
    return group


def rank() -> int:
    """This worker's number, from 0 to `size() - 1`."""
    return _group().rank


def size() -> int:
    """The number of workers."""
    return _group().size


def local_rank() -> int:
    """The rank among the workers on this machine."""
    return _group().local_rank


def local_size() -> int:
    """The number of workers on this machine."""
    return _group().local_size


def rank_op(name: str | None = None) -> Tensor:
    """The rank when the graph runs, which for a saved graph may not be that when it was built."""
    return make_op("WorkerRank", name=name).outputs[0]


def size_op(name: str | None = None) -> Tensor:
    """The number of workers when the graph runs."""
    return make_op("WorkerRank", name=name).outputs[1]
