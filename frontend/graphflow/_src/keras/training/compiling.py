"""What `compile` adds to the graph: the targets, the loss and the metrics."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.keras import backend as K
from graphflow._src.keras import losses
from graphflow._src.keras.engine.layer import Layer
from graphflow._src.keras.engine.network import Network
from graphflow._src.keras.engine.nodes import dependent, mask_of
from graphflow._src.keras.metrics import functions, names
from graphflow._src.keras.metrics.base import Mean, MeanMetricWrapper, Metric
from graphflow._src.keras.objects import Identifier, has_arg
from graphflow._src.keras.settings import settings
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.control import with_dependencies

T = TypeVar("T")
# One for all the outputs, or a list, or a dict by their names.
PerOutput: TypeAlias = T | Sequence[T | None] | Mapping[str, T | None] | None
Metrics: TypeAlias = PerOutput[Identifier | Sequence[Identifier]]

# What "accuracy" and "crossentropy" are called in logs, and what they mean for each kind of label.
_SHORT_NAMES = {"accuracy": "acc", "acc": "acc", "crossentropy": "ce", "ce": "ce"}
_BY_LABELS: dict[str, dict[str, Callable[..., Tensor]]] = {
    "binary": {"acc": functions.binary_accuracy, "ce": losses.binary_crossentropy},
    "sparse": {
        "acc": functions.sparse_categorical_accuracy,
        "ce": losses.sparse_categorical_crossentropy,
    },
    "one-hot": {"acc": functions.categorical_accuracy, "ce": losses.categorical_crossentropy},
}


@dataclass
class Options:
    """The arguments of `compile`, as they were given."""

    loss: PerOutput[Identifier]
    metrics: Metrics
    loss_weights: PerOutput[float | Operand]
    sample_weight_mode: PerOutput[str]
    weighted_metrics: Metrics
    target_tensors: PerOutput[Tensor]


@dataclass
class Head:
    """An output that has a loss."""

    name: str
    output: Tensor
    loss: Callable[..., Tensor]
    target: Tensor
    weights: Tensor  # of the examples, or of their steps; ones unless it is fed

    @property
    def function(self) -> object:
        return getattr(self.loss, "fn", self.loss)

    def counted(self, weighted: bool) -> Tensor | None:
        """The weights together with the output's mask."""
        weights, mask = self.weights if weighted else None, mask_of(self.output)
        if mask is None:
            return weights
        mask = m.cast(mask, self.weights.dtype)
        return mask if weights is None else mask * losses.lined_up(weights, mask)

    def reduced_loss(self) -> Tensor:
        weights = self.counted(weighted=True)
        loss = convert_to_tensor(self.loss(self.target, self.output, sample_weight=weights))
        if settings.standalone:  # which leaves out of the mean what has no weight
            parts = (x for x in (mask_of(self.output), self.weights) if x is not None)
            for x in parts:
                loss /= K.mean(m.cast(m.cast(x, "bool"), loss.dtype))
        return K.mean(loss) if loss.shape.rank else loss

    def metric(self, given: Identifier, prefix: str) -> Layer:
        """A Metric of its own for what `compile` was given."""
        if isinstance(given, str) and given in _SHORT_NAMES:
            binary = self.output.shape[-1] == 1 or self.function is losses.binary_crossentropy
            sparse = self.function is losses.sparse_categorical_crossentropy
            kind, name = (
                "binary" if binary else "sparse" if sparse else "one-hot",
                _SHORT_NAMES[given],
            )
            return MeanMetricWrapper(_BY_LABELS[kind][name], prefix + name)
        if isinstance(found := names.get(given), Layer):
            found.name = prefix + found.name.removeprefix(prefix)
            return found
        if found is None:
            raise ValueError("A metric must be a name, a function or a Metric, not None")
        name = getattr(found, "name", None) or getattr(found, "__name__", type(found).__name__)
        return MeanMetricWrapper(found, f"{prefix}{name}")


def per_output(
    value: object, outputs: Sequence[str], what: str, default: object = None
) -> list[Any]:
    """An argument for each output, from one for all, a list, or a dict by name."""
    if isinstance(value, Mapping) and "class_name" not in value:
        if unknown := [key for key in value if key not in outputs]:
            raise ValueError(f"{what} names {unknown}, but the outputs are {list(outputs)}")
        return [value.get(name, default) for name in outputs]
    if not isinstance(value, (list, tuple)):
        return [default if value is None else value] * len(outputs)
    if len(value) != len(outputs):
        raise ValueError(f"{what} has {len(value)} items, but the model has {len(outputs)} outputs")
    return list(value)


def _metrics_per_output(given: Metrics, outputs: Sequence[str]) -> list[list[Identifier]]:
    if isinstance(given, str) or callable(given):
        raise TypeError(f"metrics must be a list or a dict, such as [{given!r}]")
    if isinstance(given, Mapping) or any(isinstance(x, (list, tuple)) for x in given or ()):
        each = per_output(given, outputs, "metrics", [])
        return [list(x) if isinstance(x, (list, tuple)) else [x] for x in each]

    def own(x: Identifier) -> Identifier:
        if isinstance(x, Metric) and len(outputs) > 1:
            return type(x).from_config(x.get_config())
        return x

    flat = [x for x in given or () if isinstance(x, str) or not isinstance(x, Sequence)]
    return [list(map(own, flat)) for _ in outputs]


def _as_loss(given: Identifier) -> Callable[..., Tensor]:
    if (found := losses.get(given)) is None:
        raise ValueError("A loss must be a name, a function or a Loss, not None")
    takes_weights = not hasattr(found, "__name__") and has_arg(found, "sample_weight")
    return found if takes_weights else losses.LossFunctionWrapper(found)


class Compiled:
    """The tensors that a model's steps feed and fetch."""

    def __init__(self, model: Network, options: Options) -> None:
        outputs = model.output_names
        self.heads = self._heads(model, options)
        self.metrics: list[Any] = []
        # Programs for Keras 2.2 append to these two.
        self.names: list[str] = ["loss"]
        self.results: list[Tensor] = []
        factors = per_output(options.loss_weights, outputs, "loss_weights", 1.0)
        terms = []
        with name_scope("loss"):
            for at, head in self.heads.items():
                with name_scope(f"{head.name}_loss"):
                    loss = head.reduced_loss()
                terms.append(loss * factors[at])
                if len(outputs) > 1:
                    self._report_mean(f"{head.name}_loss", loss, head.output)
            terms += model.get_losses_for(None) + model.get_losses_for(model.inputs)
            if not terms:
                raise ValueError(f"Model {model.name} has no loss to optimize")
            first, *others = (K.mean(x) if x.shape.rank != 0 else x for x in terms)
            self.total_loss = sum((m.cast(x, first.dtype) for x in others), first)
        with name_scope("metrics"):
            self._add_metrics(model, options)
        self._reported = len(self.results)

    @staticmethod
    def _heads(model: Network, options: Options) -> dict[int, Head]:
        outputs, heads = model.output_names, {}
        modes = per_output(options.sample_weight_mode, outputs, "sample_weight_mode")
        targets = per_output(options.target_tensors, outputs, "target_tensors")
        for at, loss in enumerate(per_output(options.loss, outputs, "loss")):
            if loss is None:
                continue
            if modes[at] not in (None, "samplewise", "temporal"):
                raise ValueError(f"sample_weight_mode must be None or temporal, not {modes[at]!r}")
            y, name, target = model.outputs[at], outputs[at], targets[at]
            if target is None:
                shape = None if y.shape.rank is None else [None] * y.shape.rank
                target = arrays.placeholder(y.dtype, shape, f"{name}_target")
            rank = 2 if modes[at] == "temporal" else 1
            ones = arrays.ones([1] * rank, y.dtype if y.dtype.is_floating else K.floatx())
            weights = arrays.placeholder_with_default(ones, [None] * rank, f"{name}_sample_weights")
            heads[at] = Head(name, y, _as_loss(loss), target, weights)
        return heads

    def _report(self, metric: Layer, name: str, result: Tensor) -> None:
        unique, number = name, 0
        while unique in self.names:
            unique = f"{name}_{(number := number + 1)}"
        self.metrics.append(metric)
        self.names.append(unique)
        self.results.append(result)

    def _report_mean(self, name: str, value: Tensor, like: Tensor) -> None:
        """Keras 2.2 weights each batch by its size, and tf.keras weights them all alike."""
        size = K.shape(like)[0] if settings.standalone and like.shape.rank else None
        mean = Mean(name)
        self._report(mean, name, mean(value, size))

    def _add_metrics(self, model: Network, options: Options) -> None:
        outputs = model.output_names
        given = [
            _metrics_per_output(x, outputs) for x in (options.metrics, options.weighted_metrics)
        ]
        for at, head in self.heads.items():
            for weighted in (False, True):
                for item in given[weighted][at]:
                    metric = head.metric(item, "weighted_" if weighted else "")
                    weights = head.counted(weighted)
                    more = {} if weights is None else {"sample_weight": weights}
                    result = metric(head.target, head.output, **more)
                    if not isinstance(metric, Metric):  # a stateful layer, as in Keras 2.2
                        result = with_dependencies(metric.updates, result)
                    prefix = f"{head.name}_" if len(outputs) > 1 else ""
                    self._report(metric, prefix + metric.name, result)
        added = [
            x for layer in [*model._with_those_held()[1:], model] for x in layer._added_metrics
        ]
        relevant = dependent([value for _, value in added], model.inputs)
        for name, value in dict(x for x in added if x[1] in relevant).items():
            if hasattr(value, "_metric_obj"):
                self._report(value._metric_obj, name, value)
            else:
                mean = Mean(name)
                self._report(mean, name, mean(value))

    def fetches(self) -> list[Tensor]:
        """The batch's loss, then each metric so far."""
        for at in range(self._reported, len(self.results)):
            self.metrics.append(mean := Mean())
            self.results[at] = mean(self.results[at])
        self._reported = len(self.results)
        return [self.total_loss, *self.results]

    def reset(self) -> None:
        """Start the metrics again, the plain ones all in one run."""
        plain = [x for x in self.metrics if type(x).reset_states is Metric.reset_states]
        K.batch_set_value([pair for x in plain for pair in x.zeroed()])
        for metric in self.metrics:
            if metric not in plain:
                metric.reset_states()
