"""A head makes the rest of a model from its logits: predictions, loss, metrics and training."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.scopes import GraphKeys, get_collection, name_scope
from graphflow._src.core.sparse_tensor import SparseTensor, SparseTensorValue
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.estimator.calling import call_with, require_parameters
from graphflow._src.estimator.serving import ExportOutput, PredictOutput
from graphflow._src.estimator.spec import EstimatorSpec, MetricOps, ModeKeys
from graphflow._src.feature_column.base import Features, Inputs
from graphflow._src.feature_column.dense import NumericColumn, numeric_column
from graphflow._src.losses import Reduction, compute_weighted_loss
from graphflow._src.metrics.means import mean
from graphflow._src.ops import arrays
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.control import group
from graphflow._src.ops.elementwise import add_n, cast, equal
from graphflow._src.ops.reductions import reduce_sum
from graphflow._src.ops.weighting import broadcast_weights
from graphflow._src.summary import ops as summary
from graphflow._src.train.optimizer import Optimizer
from graphflow._src.train.step import get_global_step
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import float32

WeightColumn = str | NumericColumn | None
# `loss_fn(labels, logits)`, which may also take `features`, gives a loss for each example.
LossFn = Callable[..., Tensor] | None
TrainOpFn = Callable[[Tensor], Operation | Tensor] | None
Named = dict[str, Tensor]
# With several heads, these are dicts by the heads' names.
Logits: TypeAlias = "TensorLike | Mapping[str, Logits]"
Labels: TypeAlias = "TensorLike | SparseTensor | Mapping[str, Labels] | None"

SUM_OVER_BATCH_SIZE = "sum_over_batch_size"
# Keras's names for the reductions.
_REDUCTIONS = {"sum": Reduction.SUM, SUM_OVER_BATCH_SIZE: Reduction.SUM_OVER_BATCH_SIZE}


class LossSpec(NamedTuple):
    training_loss: Tensor
    unreduced_loss: Tensor
    weights: Tensor
    processed_labels: Tensor


@runtime_checkable
class KerasOptimizer(Protocol):
    def get_updates(self, loss: Tensor, params: Sequence[Variable] | None) -> list[Operation]: ...


@dataclass
class _Parts:
    """What a head makes for a mode, but for the training step."""

    predictions: Mapping[str, Tensor] | Mapping[tuple[str, str], Tensor]
    loss: Tensor | None = None
    metrics: dict[str, MetricOps] = field(default_factory=dict)
    outputs: dict[str, ExportOutput] = field(default_factory=dict)


def as_weight_column(column: str | NumericColumn) -> NumericColumn:
    if not isinstance(column, (str, NumericColumn)):
        raise TypeError(f"weight_column must be a name or a numeric_column, not {column!r}")
    return numeric_column(column) if isinstance(column, str) else column


def shaped_like(what: str, given: Tensor, logits: Tensor, *widths: int) -> Tensor:
    """`given` with the leading axes of `logits`, and a last one of one of those `widths`."""
    if given.shape.rank is None and logits.shape.rank is not None:
        given = arrays.reshape(given, arrays.concat([arrays.shape(logits)[:-1], [-1]], 0))
    elif given.shape.rank == (logits.shape.rank or 0) - 1:
        given = arrays.expand_dims(given, -1)
    problem = f"The shape of {what} must be that of the logits, with {widths[0]} as its last size"
    if not any(given.shape.is_compatible_with(logits.shape[:-1].concatenate([n])) for n in widths):
        raise ValueError(f"{problem}, not {given.shape}. Check n_classes or label_dimension.")
    sizes = arrays.shape(given)
    last_fits = equal(sizes[-1], widths[0]) | equal(sizes[-1], widths[-1])
    return checked(given, equal(sizes[:-1], arrays.shape(logits)[:-1]) & last_fits, problem)


def train_op_for(
    loss: Tensor,
    optimizer: Optimizer | KerasOptimizer | None,
    variables: Sequence[Variable] | None,
    train_op_fn: TrainOpFn,
    update_ops: Sequence[Operation] | None,
) -> Operation | Tensor:
    step: Operation | Tensor
    if optimizer is None and train_op_fn is not None:
        step = train_op_fn(loss)
    elif optimizer is None or train_op_fn is not None:
        raise ValueError("Exactly one of train_op_fn and optimizer must be set.")
    elif isinstance(optimizer, KerasOptimizer):  # which counts its own steps
        step = optimizer.get_updates(loss, variables)[0]
    else:
        step = optimizer.minimize(loss, get_global_step(), variables)
    updates = get_collection(GraphKeys.UPDATE_OPS) if update_ops is None else update_ops
    return group(step, list(updates)) if updates else step


class Head:
    """The part of a model after its logits. A subclass defines `create_estimator_spec`."""

    name: str | None
    logits_dimension: int

    def create_estimator_spec(
        self,
        features: Features,
        mode: str,
        logits: Logits,
        labels: Labels = None,
        optimizer: Optimizer | KerasOptimizer | None = None,
        trainable_variables: Sequence[Variable] | None = None,
        train_op_fn: TrainOpFn = None,
        update_ops: Sequence[Operation] | None = None,
        regularization_losses: Sequence[Tensor] | None = None,
    ) -> EstimatorSpec:
        """What a model function gives. To train, it needs `optimizer` or `train_op_fn`."""
        with name_scope(self.name, "head"):
            parts, train_op = self._untrained(features, mode, logits, labels), None
            if (loss := parts.loss) is None:
                return EstimatorSpec(mode, parts.predictions, export_outputs=parts.outputs)
            if regularization_losses:
                penalty = add_n(regularization_losses)
                loss += penalty
                if mode == ModeKeys.EVAL:
                    parts.metrics[self._key("regularization_loss")] = mean(penalty)
                else:
                    self._summarize("regularization_loss", penalty)
            if mode == ModeKeys.TRAIN:
                self._summarize("loss", loss)
                how = optimizer, trainable_variables, train_op_fn, update_ops
                train_op = train_op_for(loss, *how)
        return EstimatorSpec(mode, parts.predictions, loss, train_op, parts.metrics)

    def _untrained(self, features: Features, mode: str, logits: Logits, labels: Labels) -> _Parts:
        raise NotImplementedError(f"{type(self).__name__} has no create_estimator_spec")

    def _key(self, metric: str) -> str:
        return f"{metric}/{self.name}" if self.name else metric

    def _summarize(self, name: str, value: Tensor) -> None:
        with name_scope(""):
            summary.scalar(self._key(name), value)


class SingleHead(Head):
    """A head with one loss. Subclasses say what the logits and the labels mean."""

    _label_width = _loss_width = 1

    def __init__(
        self,
        logits_dimension: int,
        weight_column: WeightColumn,
        loss_reduction: str,
        loss_fn: LossFn,
        name: str | None,
    ) -> None:
        self.loss_reduction = loss_reduction
        self._reduction = _REDUCTIONS.get(loss_reduction, loss_reduction)
        if self._reduction not in Reduction.all() or self._reduction == Reduction.NONE:
            raise ValueError(f"Invalid loss_reduction: {loss_reduction}")
        if loss_fn is not None:
            require_parameters("loss_fn", loss_fn, ("labels", "logits", "features"))
        self.logits_dimension, self.name, self._loss_fn = logits_dimension, name, loss_fn
        self._weight_column = None if weight_column is None else as_weight_column(weight_column)

    def predictions(self, logits: Tensor) -> Named:
        raise NotImplementedError

    def _outputs(self, predictions: Named) -> dict[str, ExportOutput]:
        """The signatures other than "predict", with the default one first."""
        raise NotImplementedError

    def _targets(self, labels: Tensor) -> Tensor:
        return cast(labels, float32)

    def _losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        raise NotImplementedError

    def _metrics(self, predictions: Named, labels: Tensor, weights: Tensor) -> dict[str, MetricOps]:
        raise NotImplementedError

    def _dense_labels(self, labels: Labels) -> Tensor:
        if labels is None or isinstance(labels, (SparseTensor, SparseTensorValue, Mapping)):
            raise ValueError(f"The input function must give labels as a dense Tensor, not {labels}")
        return convert_to_tensor(labels)

    def create_loss(
        self, features: Features, mode: str, logits: TensorLike, labels: Labels
    ) -> LossSpec:
        """The loss to train on, that of each example, their weights, and the labels as numbers."""
        logits, weights = convert_to_tensor(logits), convert_to_tensor(1.0)
        given = shaped_like("labels", self._dense_labels(labels), logits, self._label_width)
        labels = self._targets(given)
        if self._loss_fn is None:
            each = self._losses(labels, logits)
        else:
            each = call_with(self._loss_fn, labels=labels, logits=logits, features=features)
            each = shaped_like("loss_fn's result", each, logits, self._loss_width)
        if self._weight_column is not None:
            weights = self._weight_column.dense(Inputs(features))
            weights = shaped_like("weights", weights, logits, 1, self._loss_width)
        total = compute_weighted_loss(each, weights, reduction=self._reduction)
        return LossSpec(total, each, weights, labels)

    def _untrained(self, features: Features, mode: str, logits: Logits, labels: Labels) -> _Parts:
        if isinstance(logits, Mapping):
            raise ValueError(f"One head takes one tensor of logits, not {logits!r}")
        logits, width = cast(logits, float32), self.logits_dimension
        if logits.shape.rank in (0, 1) or not logits.shape[-1].is_compatible_with(width):
            raise ValueError(f"logits shape must be [D0, ..., DN, {width}], not {logits.shape}")
        with name_scope("predictions"):
            predictions = self.predictions(logits)
        if mode == ModeKeys.PREDICT:
            outputs = self._outputs(predictions) | {"predict": PredictOutput(predictions)}
            default = {"serving_default": next(iter(outputs.values()))}
            return _Parts(predictions, outputs=default | outputs)
        loss, each, weights, labels = self.create_loss(features, mode, logits, labels)
        found: dict[str, MetricOps] = {}
        if mode == ModeKeys.EVAL:
            with name_scope("metrics"):
                found = self._metrics(predictions, labels, weights)
                found = {"average_loss": mean(each, weights), **found}
        elif self._reduction == Reduction.SUM:
            count = reduce_sum(broadcast_weights(weights, each))
            self._summarize("average_loss", loss / count)
        return _Parts(predictions, loss, {self._key(name): x for name, x in found.items()})


class MultiHead(Head):
    """Several named heads, whose losses are added. Labels are a dict by name, and logits may be."""

    def __init__(self, heads: Sequence[Head], head_weights: Sequence[float] | None = None) -> None:
        if not heads or not all(head.name for head in heads):
            raise ValueError("Must specify heads, each with a name")
        if head_weights and len(head_weights) != len(heads):
            raise ValueError("heads and head_weights must have the same size")
        self._heads, self._weights = list(heads), head_weights or [1.0] * len(heads)
        self.name = "_".join(str(head.name) for head in heads)
        self.logits_dimension = sum(head.logits_dimension for head in heads)

    def _key(self, metric: str) -> str:
        return metric

    def _untrained(self, features: Features, mode: str, logits: Logits, labels: Labels) -> _Parts:
        if mode != ModeKeys.PREDICT and not isinstance(labels, Mapping):
            raise ValueError(f"labels must be a dict by the heads' names, not {labels!r}")
        names = [str(head.name) for head in self._heads]
        if not isinstance(logits, Mapping):
            split = arrays.split(logits, [head.logits_dimension for head in self._heads], -1)
            logits = dict(zip(names, split, strict=True))
        predictions: dict[tuple[str, str], Tensor] = {}
        parts, losses = _Parts(predictions), []
        for head, name, weight in zip(self._heads, names, self._weights, strict=True):
            targets = labels[name] if isinstance(labels, Mapping) else None
            with name_scope(name):
                own = head._untrained(features, mode, logits[name], targets)
            predictions |= {(name, str(key)): x for key, x in own.predictions.items()}
            for key, output in own.outputs.items():
                parts.outputs.setdefault("serving_default", output)
                parts.outputs[name if key == "serving_default" else f"{name}/{key}"] = output
            if own.loss is None:
                continue
            if mode == ModeKeys.EVAL:
                parts.metrics |= own.metrics | {head._key("loss"): mean(own.loss)}
            else:
                head._summarize("loss", own.loss)
            losses.append(own.loss * weight)
        if losses:
            parts.loss = add_n(losses)
        else:
            joined = {"/".join(key): x for key, x in predictions.items()}
            parts.outputs["predict"] = PredictOutput(joined)
        return parts
