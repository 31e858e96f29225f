"""Descriptions of clusters. Graphs can be built for one, but run in this process alone."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Collection, Mapping, Sequence

from graphflow._src.core.config import ConfigProto
from graphflow._src.core.devices import DeviceSpec
from graphflow._src.core.tensor import Operation
from graphflow_format.errors import UnimplementedError
from graphflow_format.ir.program import VARIABLE

# For each job, the addresses of its tasks: in a list, or by index.
Jobs = Mapping[str, Sequence[str] | Mapping[int, str]]


def one_process(what: str) -> UnimplementedError:
    return UnimplementedError.because(
        f"{what} is for parameter servers, and a graphflow session runs in one process. Use"
        " tf.Session(), or a session with is_chief=True and no master. To train on several"
        " processes or machines, use graphflow.parallel under torchrun: see docs/parallel.md."
    )


class ClusterSpec:
    """The addresses of each job's tasks, from a list of them or a dict by index."""

    def __init__(self, cluster: Jobs | ClusterSpec) -> None:
        jobs = cluster.as_dict() if isinstance(cluster, ClusterSpec) else cluster
        if not isinstance(jobs, Mapping) or not all(
            isinstance(tasks, (list, tuple, dict)) for tasks in jobs.values()
        ):
            raise TypeError(f"A cluster is a dict of lists or dicts of addresses, not {cluster!r}")
        self._jobs: dict[str, dict[int, str]] = {
            job: dict(sorted(tasks.items()) if isinstance(tasks, Mapping) else enumerate(tasks))
            for job, tasks in jobs.items()
        }

    @property
    def jobs(self) -> list[str]:
        return list(self._jobs)

    def _tasks(self, job_name: str) -> dict[int, str]:
        if job_name not in self._jobs:
            raise ValueError(f"No such job in cluster: {job_name!r}")
        return self._jobs[job_name]

    def num_tasks(self, job_name: str) -> int:
        return len(self._tasks(job_name))

    def task_indices(self, job_name: str) -> list[int]:
        return list(self._tasks(job_name))

    def task_address(self, job_name: str, task_index: int) -> str:
        if task_index not in self._tasks(job_name):
            raise ValueError(f"No task with index {task_index!r} in job {job_name!r}")
        return self._jobs[job_name][task_index]

    def job_tasks(self, job_name: str) -> list[str | None]:
        tasks = self._tasks(job_name)
        return [tasks.get(index) for index in range(max(tasks, default=-1) + 1)]

    def as_dict(self) -> dict[str, list[str] | dict[int, str]]:
        """Each job's addresses: a list, or a dict by index if some indices are missing."""
        return {
            job: list(tasks.values()) if max(tasks, default=0) == len(tasks) - 1 else dict(tasks)
            for job, tasks in self._jobs.items()
        }

    def __bool__(self) -> bool:
        return bool(self._jobs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ClusterSpec) and self._jobs == other._jobs

    def __repr__(self) -> str:
        return f"ClusterSpec({dict(sorted(self.as_dict().items()))})"


class Server:
    """Raises UnimplementedError: it is for parameter servers, and a session is one process."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise one_process("tf.train.Server")

    @classmethod
    def create_local_server(cls, config: ConfigProto | None = None, start: bool = True) -> Server:
        return cls()


def replica_device_setter(
    ps_tasks: int = 0,
    ps_device: str = "/job:ps",
    worker_device: str = "/job:worker",
    merge_devices: bool = True,
    cluster: Jobs | ClusterSpec | None = None,
    ps_ops: Collection[str] | None = None,
    ps_strategy: Callable[[Operation], int] | None = None,
) -> Callable[[Operation], str] | None:
    """A function for tf.device that deals variables out to the parameter servers, if any."""
    server, worker = DeviceSpec.from_string(ps_device), DeviceSpec.from_string(worker_device or "")
    if cluster is not None:
        ps_tasks = len(ClusterSpec(cluster).as_dict().get(server.job or "", ()))
    if not ps_tasks:
        return None
    turns = itertools.cycle(range(ps_tasks))

    def place(op: Operation) -> str:
        if op.device and not merge_devices:
            return op.device
        asked = DeviceSpec.from_string(op.device)
        spec = server if op.type in ((VARIABLE,) if ps_ops is None else ps_ops) else worker
        if spec is server and server.job and asked.job in (None, server.job):
            spec = dataclasses.replace(server, task=ps_strategy(op) if ps_strategy else next(turns))
        return spec.make_merged_spec(asked).to_string()

    return place
