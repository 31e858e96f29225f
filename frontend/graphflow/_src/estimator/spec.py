"""EstimatorSpec: what a model function gives."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

from graphflow._src.core import nest
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.scopes import GraphKeys
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.typing import Nested
from graphflow._src.estimator.calling import all_of
from graphflow._src.estimator.serving import ExportOutput, PredictOutput
from graphflow._src.interop.tensorflow.saved_model.signature_constants import (
    DEFAULT_SERVING_SIGNATURE_DEF_KEY,
)
from graphflow._src.layers.engine import BaseLayer
from graphflow._src.ops import arrays
from graphflow._src.train.hook_protocol import SessionRunHook
from graphflow._src.train.scaffold import Scaffold

Hooks = Iterable[SessionRunHook] | None
# Keys are names, or in a model with several heads pairs of names.
Predictions = Operand | Mapping[Any, Operand]
# The features or the labels of a batch.
Batch = Nested[Tensor | SparseTensor | None]
# A value, and the op that updates it.
MetricOps = tuple[Tensor, Tensor | Operation]


@runtime_checkable
class KerasMetric(Protocol):
    @property
    def updates(self) -> Sequence[Tensor | Operation]: ...
    @property
    def variables(self) -> Sequence[Operand]: ...
    def result(self) -> Tensor: ...


# A layer among them is a Keras metric.
Metrics = Mapping[str, MetricOps | BaseLayer]


class ModeKeys:
    """What a model function is called for."""

    TRAIN, EVAL, PREDICT = "train", "eval", "infer"


_NEEDED = {
    ModeKeys.TRAIN: ("train_op", "loss"),
    ModeKeys.EVAL: ("loss",),
    ModeKeys.PREDICT: ("predictions",),
}


def _require_own(what: str, x: object, may_be_op: bool = False) -> None:
    if not isinstance(x, (Operand, Operation) if may_be_op else Operand):
        raise TypeError(f"{what} must be {'Operation or ' if may_be_op else ''}Tensor, not {x!r}")
    if getattr(x, "graph", None) is not get_default_graph():
        raise ValueError(f"{what} must be from the default graph: make {x!r} inside model_fn")


def _scalar(loss: Operand) -> Operand:
    _require_own("loss", loss)
    if loss.shape.num_elements() not in (None, 1):
        raise ValueError(f"Loss must be scalar, given: {loss!r}")
    return arrays.reshape(loss, []) if loss.shape.rank else loss


def _value_and_update(name: str, metric: MetricOps | BaseLayer) -> MetricOps:
    if isinstance(metric, KerasMetric):
        if not metric.updates:
            raise ValueError(f"Please call update_state(...) on the metric {name!r}")
        known = get_default_graph().get_collection_ref(GraphKeys.LOCAL_VARIABLES)
        known += [x for x in metric.variables if x not in known]
        metric = metric.result(), metric.updates[0]
    if not isinstance(metric, tuple) or len(metric) != 2:
        raise TypeError(f"The metric {name!r} must be a (value, update_op) tuple, not {metric!r}")
    for x in nest.flatten(metric):
        _require_own(f"The metric {name!r}", x, may_be_op=True)
    return metric


def _with_default(outputs: Mapping[str, ExportOutput]) -> dict[str, ExportOutput]:
    if not isinstance(outputs, Mapping):
        raise TypeError(f"export_outputs must be a dict, not {outputs!r}")
    listed, key = all_of(ExportOutput, outputs.values()), DEFAULT_SERVING_SIGNATURE_DEF_KEY
    if len(listed) > 1 and key not in outputs:
        raise ValueError(f"Of several export_outputs, one must have the key {key!r}")
    return {key: listed[0], **outputs} if listed else {}


class _Fields(NamedTuple):
    mode: str
    predictions: Predictions
    loss: Operand | None
    train_op: Operation | Tensor | None
    eval_metric_ops: dict[str, MetricOps]
    export_outputs: Mapping[str, ExportOutput] | None
    training_chief_hooks: tuple[SessionRunHook, ...]
    training_hooks: tuple[SessionRunHook, ...]
    scaffold: Scaffold
    evaluation_hooks: tuple[SessionRunHook, ...]
    prediction_hooks: tuple[SessionRunHook, ...]


class EstimatorSpec(_Fields):
    """A model's ops. Training needs `loss` and `train_op`, evaluation `loss`, and prediction
    `predictions`."""

    def __new__(
        cls,
        mode: str,
        predictions: Predictions | None = None,
        loss: Operand | None = None,
        train_op: Operation | Tensor | None = None,
        eval_metric_ops: Metrics | None = None,
        export_outputs: Mapping[str, ExportOutput] | None = None,
        training_chief_hooks: Hooks = None,
        training_hooks: Hooks = None,
        scaffold: Scaffold | None = None,
        evaluation_hooks: Hooks = None,
        prediction_hooks: Hooks = None,
    ) -> Self:
        given = {"train_op": train_op, "loss": loss, "predictions": predictions}
        if missing := [name for name in _NEEDED.get(mode, ()) if given[name] is None]:
            raise ValueError(f"Missing {missing[0]}.")
        if train_op is not None:
            _require_own("train_op", train_op, may_be_op=True)
        predictions = {} if predictions is None else predictions
        for x in predictions.values() if isinstance(predictions, Mapping) else [predictions]:
            _require_own("Each of predictions", x)
        if mode == ModeKeys.PREDICT:
            plain = {DEFAULT_SERVING_SIGNATURE_DEF_KEY: PredictOutput(predictions)}  # type: ignore[arg-type]
            export_outputs = _with_default(plain if export_outputs is None else export_outputs)
        if not isinstance(metrics := eval_metric_ops or {}, Mapping):
            raise TypeError(f"eval_metric_ops must be a dict, not {metrics!r}")
        return super().__new__(
            cls,
            mode,
            predictions,
            None if loss is None else _scalar(loss),
            train_op,
            {name: _value_and_update(name, x) for name, x in metrics.items()},
            export_outputs,
            all_of(SessionRunHook, training_chief_hooks),
            all_of(SessionRunHook, training_hooks),
            all_of(Scaffold, [scaffold or Scaffold()])[0],
            all_of(SessionRunHook, evaluation_hooks),
            all_of(SessionRunHook, prediction_hooks),
        )

    def _replace(self, **changes: Any) -> Self:
        if changes.get("mode", self.mode) != self.mode:
            raise ValueError("mode of EstimatorSpec cannot be changed.")
        return type(self)(**self._asdict() | changes)
