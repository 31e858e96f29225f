"""How many cores this process may use."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import os
from collections.abc import Iterator

_MEMBERSHIPS, _CGROUPS = "/proc/self/cgroup", "/sys/fs/cgroup"
# The files that hold a quota and its period, by controller. That of cgroup v2 has no name.
_QUOTA_FILES = {"": ["cpu.max"], "cpu": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]}


def schedulable() -> int:
    """The cores that the process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _text(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.read())


def _quota_files() -> Iterator[list[str]]:
    """For each control group that the process is in, and each above it.

    A container may see its own group as the root, so that the others are missing.
    """
    with contextlib.suppress(OSError):
        for line in _text(_MEMBERSHIPS).splitlines():
            _, controllers, path = line.split(":", 2)
            groups = list(itertools.accumulate(path.split("/"), os.path.join))
            for controller in _QUOTA_FILES.keys() & controllers.split(","):
                for folder in (os.path.join(_CGROUPS, controller, group) for group in groups):
                    yield [os.path.join(folder, name) for name in _QUOTA_FILES[controller]]


def _quotas() -> Iterator[int]:
    """In cores. A group with no limit has "max" or -1 for its quota."""
    for files in _quota_files():
        with contextlib.suppress(OSError, ValueError):
            quota, period = (int(x) for file in files for x in _text(file).split())
            if quota > 0:
                yield math.ceil(quota / period)


@functools.cache
def usable() -> int:
    """How many threads are worth starting. More would only be throttled by a container's quota."""
    return min([schedulable(), *_quotas()])


def for_arithmetic() -> int:
    """`usable`, within the limit that numerical libraries take from the environment."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(usable(), (limit.isdigit() and int(limit)) or usable())
