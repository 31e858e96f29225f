"""TPUEstimator with `use_tpu=False`, so that programs written for TPUs run on this machine."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, NamedTuple

from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.typing import Fetches, StrPath, T
from graphflow._src.data.dataset import Dataset
from graphflow._src.estimator import config as local
from graphflow._src.estimator.calling import parameters_of
from graphflow._src.estimator.estimator import Estimator, InputFn, ModelFn, WarmStart
from graphflow._src.estimator.serving import ExportOutput
from graphflow._src.estimator.spec import (
    Batch,
    EstimatorSpec,
    Hooks,
    Metrics,
    ModeKeys,
    Predictions,
)
from graphflow._src.train.hook_protocol import SessionRunArgs, SessionRunContext, SessionRunHook
from graphflow._src.train.optimizer import DelegatingOptimizer, Optimizer
from graphflow._src.train.recording import flush_all
from graphflow._src.train.scaffold import Scaffold

# A function, and its arguments as a list or by name.
HostCall = tuple[Callable[..., T], Sequence[Tensor] | Mapping[str, Tensor]]


def _no_tpu(what: str) -> NotImplementedError:
    return NotImplementedError(
        f"TPUs are left out, so {what} cannot be used. Pass use_tpu=False, and name no TPU."
    )


class InputPipelineConfig:
    """The ways to feed a TPU's cores. Without one, the input function is called once."""

    PER_SHARD_V1, PER_HOST_V1, PER_HOST_V2, BROADCAST, SLICED = range(1, 6)


class TPUConfig(NamedTuple):
    """How a TPU would be driven. As in TensorFlow, none of it has an effect without one."""

    iterations_per_loop: int | str = 2
    num_shards: int | None = None
    num_cores_per_replica: int | None = None
    per_host_input_for_training: int = True
    tpu_job_name: str | None = None
    initial_infeed_sleep_secs: int | None = None
    input_partition_dims: Sequence[object] | None = None
    eval_training_input_configuration: int = InputPipelineConfig.PER_HOST_V1
    experimental_host_call_every_n_steps: int = 1


class RunConfig(local.RunConfig):
    """A `tf.estimator.RunConfig` with a TPUConfig. It can name no master and no cluster."""

    def __init__(
        self,
        tpu_config: TPUConfig | None = None,
        evaluation_master: str | None = None,
        master: str | None = None,
        cluster: None = None,
        **kwargs: Any,
    ) -> None:
        if master or evaluation_master or cluster is not None:
            raise _no_tpu("a master or a cluster")
        super().__init__(**kwargs)
        self.tpu_config, self.cluster = tpu_config or TPUConfig(), None


def _called(call: HostCall[T]) -> T:
    function, arguments = call
    return function(**arguments) if isinstance(arguments, Mapping) else function(*arguments)


class _HostCallHook(SessionRunHook):
    def __init__(self, ops: Fetches) -> None:
        self._ops = ops

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(self._ops)

    def end(self, session: Session) -> None:
        flush_all(session.graph)


class TPUEstimatorSpec(NamedTuple):
    """An EstimatorSpec whose metrics, scaffold and summaries are made by functions."""

    mode: str
    predictions: Predictions | None = None
    loss: Operand | None = None
    train_op: Operation | Tensor | None = None
    eval_metrics: HostCall[Metrics] | None = None
    export_outputs: Mapping[str, ExportOutput] | None = None
    scaffold_fn: Callable[[], Scaffold] | None = None
    host_call: HostCall[Fetches] | None = None
    training_hooks: Hooks = None
    evaluation_hooks: Hooks = None
    prediction_hooks: Hooks = None

    def as_estimator_spec(self) -> EstimatorSpec:
        metrics = _called(self.eval_metrics) if self.eval_metrics else None
        added = [_HostCallHook(_called(self.host_call))] if self.host_call else []
        given = self.training_hooks, self.evaluation_hooks, self.prediction_hooks
        training, evaluation, prediction = ([*(hooks or ()), *added] for hooks in given)
        scaffold = self.scaffold_fn() if self.scaffold_fn else None
        return EstimatorSpec(
            self.mode, self.predictions, self.loss, self.train_op, metrics, self.export_outputs,
            None, training, scaffold, evaluation, prediction,
        )  # fmt: skip


def _with(params: Any, **added: object) -> object:
    """`params` is a dict or an HParams."""
    for name, value in added.items():
        if not hasattr(params, "add_hparam"):
            params[name] = value
        else:
            (params.set_hparam if name in params else params.add_hparam)(name, value)
    return params


class TPUEstimator(Estimator):
    """An Estimator whose functions get the mode's batch size as `params["batch_size"]`.

    `use_tpu` must be False. As in TensorFlow, `batch_axis` and `eval_on_tpu` then have no effect.
    An export has only the graph for CPUs.
    """

    def __init__(
        self,
        model_fn: ModelFn | None = None,
        model_dir: StrPath | None = None,
        config: RunConfig | None = None,
        params: Container[str] | None = None,
        use_tpu: bool = True,
        train_batch_size: int | None = None,
        eval_batch_size: int | None = None,
        predict_batch_size: int | None = None,
        batch_axis: object = None,
        eval_on_tpu: bool = True,
        export_to_tpu: bool = True,
        export_to_cpu: bool = True,
        warm_start_from: WarmStart = None,
        embedding_config_spec: None = None,
        export_saved_model_api_version: object = None,
    ) -> None:
        if use_tpu or not export_to_cpu or embedding_config_spec is not None:
            raise _no_tpu("use_tpu=True, export_to_cpu=False or embedding_config_spec")
        if model_fn is None or not isinstance(config, RunConfig):
            raise ValueError("TPUEstimator needs a model_fn, and a tpu.RunConfig as its config")
        if params is not None and any(key in params for key in ("batch_size", "context")):
            raise ValueError("batch_size and context are reserved keys of params")
        super().__init__(model_fn, model_dir, config, params or {}, warm_start_from)
        self._batch_sizes = {
            ModeKeys.TRAIN: train_batch_size,
            ModeKeys.EVAL: eval_batch_size,
            ModeKeys.PREDICT: predict_batch_size,
        }

    def _params_for(self, mode: str) -> object:
        size = self._batch_sizes[mode]
        return _with(self.params, use_tpu=False, **({} if size is None else {"batch_size": size}))

    def _call_input_fn(self, input_fn: InputFn, mode: str) -> Dataset | Batch:
        if "params" not in parameters_of(input_fn):
            raise ValueError("A TPUEstimator's input_fn must take params, for the batch size")
        return super()._call_input_fn(input_fn, mode)

    def _spec_to_export(self, features: Batch) -> EstimatorSpec:
        params = _with(self.params, use_tpu=False)
        return self._spec(features, None, ModeKeys.PREDICT, self.config, params)


class CrossShardOptimizer(DelegatingOptimizer):
    """Combines an optimizer's gradients over a TPU's cores. One shard needs no combining."""

    def __init__(
        self,
        opt: Optimizer,
        reduction: str = "weighted_mean",
        name: str = "CrossShardOptimizer",
        group_assignment: None = None,
    ) -> None:
        if group_assignment is not None:
            raise _no_tpu("group_assignment")
        super().__init__(opt, name)
