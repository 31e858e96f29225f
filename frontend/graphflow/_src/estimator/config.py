"""RunConfig: where an Estimator keeps its files, and how often it writes them."""

from __future__ import annotations

import copy
import inspect
import json
import os
from collections.abc import Callable
from typing import Any, Self

from graphflow._src.core.config import ConfigProto
from graphflow._src.core.tensor import Operation
from graphflow._src.core.typing import StrPath
from graphflow._src.train.cluster import ClusterSpec, one_process

_DEFAULT: Any = object()  # for an argument that was not given, where None turns saving off
_PERIODS = "save_checkpoints_steps", "save_checkpoints_secs"

# What the value of each setting must be, unless it is None.
_RULES: dict[str, tuple[Callable[[Any], object], str]] = {
    "model_dir": (bool, "non-empty"),
    "tf_random_seed": (lambda x: hasattr(x, "__index__"), "an integer"),
    "session_config": (lambda x: isinstance(x, ConfigProto), "a ConfigProto"),
    "device_fn": (callable, "a function of an op"),
    **dict.fromkeys(
        ("save_summary_steps", *_PERIODS, "keep_checkpoint_max"), (lambda x: x >= 0, ">= 0")
    ),
    **dict.fromkeys(
        ("keep_checkpoint_every_n_hours", "log_step_count_steps", "session_creation_timeout_secs"),
        (lambda x: x > 0, "> 0"),
    ),
    **dict.fromkeys(
        ("train_distribute", "eval_distribute", "experimental_distribute"),
        (
            lambda x: False,
            "None: strategies are left out, and graphflow.parallel takes their place",
        ),
    ),
}


class RunConfig:
    """An Estimator's settings. By default it saves a checkpoint every 600 seconds.

    `protocol` and the last two arguments concern other tasks, of which there are none.
    """

    model_dir: str | None
    tf_random_seed: int | None
    save_summary_steps: int | None
    save_checkpoints_steps: int | None
    save_checkpoints_secs: float | None
    session_config: ConfigProto | None
    keep_checkpoint_max: int | None
    keep_checkpoint_every_n_hours: float
    log_step_count_steps: int | None
    device_fn: Callable[[Operation], str] | None

    master = evaluation_master = ""
    num_ps_replicas = task_id = global_id_in_cluster = 0
    num_worker_replicas = 1

    def __init__(
        self,
        model_dir: StrPath | None = None,
        tf_random_seed: int | None = None,
        save_summary_steps: int | None = 100,
        save_checkpoints_steps: int | None = _DEFAULT,
        save_checkpoints_secs: float | None = _DEFAULT,
        session_config: ConfigProto | None = None,
        keep_checkpoint_max: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000,
        log_step_count_steps: int | None = 100,
        train_distribute: None = None,
        device_fn: Callable[[Operation], str] | None = None,
        protocol: str | None = None,
        eval_distribute: None = None,
        experimental_distribute: None = None,
        experimental_max_worker_delay_secs: int | None = None,
        session_creation_timeout_secs: float = 7200,
    ) -> None:
        described = json.loads(os.environ.get("TF_CONFIG") or "{}")
        self._take_task(described)
        steps, secs = save_checkpoints_steps, save_checkpoints_secs
        if secs is _DEFAULT:
            secs = 600 if steps is _DEFAULT else None
        self._set(
            model_dir=agreed_folder(model_dir, described.get("model_dir")),
            tf_random_seed=tf_random_seed,
            save_summary_steps=save_summary_steps,
            save_checkpoints_steps=None if steps is _DEFAULT else steps,
            save_checkpoints_secs=secs,
            session_config=session_config,
            keep_checkpoint_max=keep_checkpoint_max,
            keep_checkpoint_every_n_hours=keep_checkpoint_every_n_hours,
            log_step_count_steps=log_step_count_steps,
            train_distribute=train_distribute,
            device_fn=device_fn,
            protocol=protocol,
            eval_distribute=eval_distribute,
            experimental_distribute=experimental_distribute,
            experimental_max_worker_delay_secs=experimental_max_worker_delay_secs,
            session_creation_timeout_secs=session_creation_timeout_secs,
        )

    def _take_task(self, described: dict[str, Any]) -> None:
        """A cluster may have one task that trains, and one that evaluates its checkpoints."""
        self.cluster_spec = cluster = ClusterSpec(described.get("cluster", {}))
        if sum(cluster.num_tasks(job) for job in cluster.jobs if job != "evaluator") > 1:
            raise one_process("A TF_CONFIG with several tasks")
        self.task_type: str = described.get("task", {}).get("type", "worker")
        self.is_chief = self.task_type != "evaluator"
        self.service = described.get("service")

    def _set(self, **settings: object) -> None:
        for name, (fits, wanted) in _RULES.items():
            if settings.get(name) is not None and not fits(settings[name]):
                raise ValueError(f"{name} must be {wanted}, not {settings[name]!r}")
        periods = [name for name in _PERIODS if settings.get(name) is not None]
        if len(periods) > 1:
            raise ValueError("save_checkpoints_steps and save_checkpoints_secs cannot be both set")
        if periods:
            self.save_checkpoints_steps = self.save_checkpoints_secs = None
        vars(self).update(settings)
        self.model_dir = self.model_dir and os.fsdecode(self.model_dir)

    def replace(self, **kwargs: object) -> Self:
        """A copy with other values for some arguments of the constructor."""
        known = {*inspect.signature(RunConfig).parameters, *vars(self).keys() & {"tpu_config"}}
        if unknown := sorted(kwargs.keys() - known):
            raise ValueError(f"Replacing {unknown} is not supported. Allowed are {sorted(known)}.")
        other = copy.copy(self)
        other.session_config = copy.deepcopy(self.session_config)
        other._set(**kwargs)
        return other


def agreed_folder(first: StrPath | None, second: StrPath | None) -> str | None:
    folders = {os.fsdecode(x) for x in (first, second) if x is not None}
    if len(folders) > 1:
        raise ValueError(f"model_dir is set twice, with different values: {first} and {second}")
    return next(iter(folders), None)
