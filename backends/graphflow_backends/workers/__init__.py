"""The group of processes that this one trains with. Only a group of several imports torch."""

from __future__ import annotations

import os

from graphflow_backends import extras
from graphflow_backends.workers.group import Group
from graphflow_format.errors import FailedPreconditionError

__all__ = ["Group", "current", "join", "joined", "launched", "leave"]

_group: Group | None = None


def launched() -> int:
    """How many workers torchrun started."""
    return int(os.environ.get("WORLD_SIZE") or 1)


def join(timeout: float = 600, transport: str = "gloo") -> Group:
    global _group
    if _group is None and launched() == 1:
        _group = Group()
    elif _group is None:
        extras.require("torch", "Training on several workers")
        from graphflow_backends.workers.distributed import DistributedGroup

        _group = DistributedGroup(timeout, transport)
    return _group


def joined() -> Group | None:
    return _group


def leave() -> None:
    global _group
    group, _group = _group, None
    if group is not None:
        group.close()


def current() -> Group:
    """The group for an op to run in. A graph that was built for many also runs alone."""
    if _group is None and launched() > 1:
        raise FailedPreconditionError.because("Call graphflow.parallel.init() before this op runs")
    return _group or Group()
