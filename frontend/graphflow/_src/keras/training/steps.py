"""A network that can be compiled, and the functions that run one batch of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from graphflow._src.core import nest
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.scopes import graph_of, name_scope
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.keras import backend as K
from graphflow._src.keras.engine.layer import Layer
from graphflow._src.keras.engine.network import Network
from graphflow._src.keras.objects import Identifier, has_arg
from graphflow._src.keras.optimizers import rules
from graphflow._src.keras.training import feeding
from graphflow._src.keras.training.compiling import Compiled, Head, Metrics, Options, PerOutput
from graphflow._src.keras.training.feeding import Values
from graphflow._src.keras.training.sources import Data
from graphflow._src.keras.typing import Results
from graphflow._src.ops import arrays
from graphflow._src.variables.variable import Variable

Step = Callable[[Values], Results]
_TRAINING = np.array(True)


class Stepping(Network):
    """A network's compiled state, and its three steps: "train", "test" and "predict"."""

    optimizer: Any = None  # an Optimizer, once it is compiled
    stop_training = False
    _options: Options | None = None
    _compiled: Compiled | None = None
    train_function: K.Function | None = None
    test_function: K.Function | None = None
    predict_function: K.Function | None = None

    def compile(
        self, optimizer: rules.OptimizerLike = "rmsprop", loss: PerOutput[Identifier] = None,
        metrics: Metrics = None, loss_weights: PerOutput[float | Operand] = None,
        sample_weight_mode: PerOutput[str] = None, weighted_metrics: Metrics = None,
        target_tensors: PerOutput[Tensor] = None, distribute: None = None, **kwargs: object,
    ) -> None:  # fmt: skip
        """Choose what training does. Which layers are frozen is settled now.

        An argument that goes by output may be one for all, a list, or a dict by name. The keywords
        are for `K.function`.
        """
        if distribute is not None or kwargs.pop("run_eagerly", None):
            raise ValueError("graphflow has neither distribution strategies nor eager mode")
        kwargs.pop("experimental_run_tf_function", None)  # which only eager mode heeds
        self.optimizer, self._function_kwargs = rules.get(optimizer), kwargs
        self._options = Options(
            loss, metrics, loss_weights, sample_weight_mode, weighted_metrics, target_tensors
        )
        self._frozen = [x for x in self._every_layer() if not x.trainable]
        self._compiled = self.train_function = self.test_function = None
        if self.inputs:
            self._finish_compiling(self._options)

    def _finish_compiling(self, options: Options) -> None:
        layers = self._every_layer()
        now = [x.trainable for x in layers]
        with graph_of(self.inputs).as_default():
            self._compiled = Compiled(self, options)
        for layer in layers:
            layer._trainable = layer not in self._frozen
        updates = self.get_updates_for(None) + self.get_updates_for(self.inputs)
        self._to_train = _Trained(self.trainable_weights, updates)
        for layer, trainable in zip(layers, now, strict=True):
            layer._trainable = trainable

    def _ready(self) -> Compiled:
        if self._compiled is None:
            raise RuntimeError(f"Model {self.name} must be compiled before it is trained or tested")
        return self._compiled

    def __getattr__(self, name: str) -> Any:
        if (read := _FROM_COMPILE.get(name)) and vars(self).get("_compiled"):
            return read(self)
        return object.__getattribute__(self, name)

    @property
    def metrics_names(self) -> list[str]:
        """The name of each number that `evaluate` gives."""
        return self._compiled.names if self._compiled else ["loss"]

    @property
    def metrics(self) -> list[Layer]:
        return self._compiled.metrics if self._compiled else []

    def reset_metrics(self) -> None:
        """Have the metrics forget the batches so far."""
        if self._compiled:
            self._compiled.reset()

    def _stand_in(self, value: object, name: str) -> Tensor:
        x = feeding.as_array(value)
        given = np.dtype(getattr(x, "dtype", float))
        dtype = K.floatx() if given.kind == "f" else "string" if given.kind in "OSU" else given
        return arrays.placeholder(dtype, [None, *(x.shape[1:] or [1])], name)

    def _set_inputs(self, inputs: object) -> None:
        """Call a model that has no inputs yet on placeholders for data like `inputs`."""
        if isinstance(inputs, Mapping):
            given = dict(sorted(inputs.items()))
        else:
            items = inputs if isinstance(inputs, (list, tuple)) else [inputs]
            several = all(getattr(x, "shape", None) for x in items)
            given = {f"input_{at}": x for at, x in enumerate(items if several else [inputs], 1)}
        with graph_of(self.weights).as_default():
            tensors = {
                name: convert_to_tensor(x) if isinstance(x, Operand) else self._stand_in(x, name)
                for name, x in given.items()
            }
            fed = list(tensors.values())
            mode = {"training": K.learning_phase()} if has_arg(self.call, "training") else {}
            outputs = self(
                tensors if isinstance(inputs, Mapping) else fed if fed[1:] else fed[0], **mode
            )
        self.inputs, self.input_names, self.outputs = fed, list(tensors), nest.flatten(outputs)
        self.output_names = [f"output_{at}" for at, _ in enumerate(self.outputs, 1)]
        if self._options:
            self._finish_compiling(self._options)

    def _fed_inputs(self) -> tuple[list[str], list[Tensor]]:
        pairs = zip(self.input_names, self.inputs, strict=True)
        fed = {name: x for name, x in pairs if K.is_placeholder(x)}
        return list(fed), list(fed.values())

    def _fed_heads(self) -> list[Head]:
        return [head for head in self._ready().heads.values() if K.is_placeholder(head.target)]

    def _fed(self, mode: str) -> list[Tensor]:
        heads = [] if mode == "predict" else self._fed_heads()
        return self._fed_inputs()[1] + [x.target for x in heads] + [x.weights for x in heads]

    def _prepared(self, data: Data, mode: str, class_weight: object = None) -> Values:
        """The value for each of `_fed(mode)`."""
        if not self.inputs:
            self._set_inputs(data.x)
        values = feeding.inputs_for(data.x, *self._fed_inputs())
        if mode != "predict":
            values += feeding.targets_for(
                data.y, data.sample_weight, class_weight, self._fed_heads()
            )
        return values

    def _function(
        self, mode: str, outputs: list[Tensor], updates: Sequence[K.Update]
    ) -> K.Function:
        options = vars(self).get("_function_kwargs", {})
        phase = K.symbolic_learning_phase() if mode == "train" else None
        fed = self._fed(mode) + ([] if phase is None else [phase])
        return K.function(fed, outputs, updates, f"{mode}_function", **options)

    def _state_updates(self) -> list[Operation | Tensor]:
        return self._for(self.state_updates, None) + self._for(self.state_updates, self.inputs)

    def _train_updates(self) -> list[Operation | Tensor]:
        loss, trained = self._ready().total_loss, self._to_train
        with name_scope("training", values=[loss]):
            return [
                *self.optimizer.get_updates(params=trained.weights, loss=loss),
                *trained.updates,
            ]

    def _make_train_function(self) -> None:
        if self.train_function is None:
            with graph_of(self.inputs).as_default():
                self.train_function = self._function(
                    "train", self._ready().fetches(), self._train_updates()
                )

    def _make_test_function(self) -> None:
        if self.test_function is None:
            with graph_of(self.inputs).as_default():
                self.test_function = self._function(
                    "test", self._ready().fetches(), self._state_updates()
                )

    def _make_predict_function(self) -> None:
        if self.predict_function is None and self.inputs:
            self.predict_function = self._function("predict", self.outputs, self._state_updates())

    def _step(self, mode: str) -> Step:
        getattr(self, f"_make_{mode}_function")()
        function: K.Function = getattr(self, f"{mode}_function")
        if mode == "train" and len(function.inputs) > len(self._fed(mode)):
            return lambda values: function([*values, _TRAINING])
        return function


class _Trained:
    """What a training step changes. It is no list, so a layer does not take these for its own."""

    def __init__(self, weights: list[Variable], updates: list[Operation | Tensor]) -> None:
        self.weights, self.updates = weights, updates


# The attributes that a model has once it is compiled.
_FROM_COMPILE: dict[str, Callable[[Stepping], object]] = {
    "loss": attrgetter("_options.loss"),
    "loss_weights": attrgetter("_options.loss_weights"),
    "sample_weight_mode": attrgetter("_options.sample_weight_mode"),
    "total_loss": attrgetter("_compiled.total_loss"),
    "metrics_tensors": attrgetter("_compiled.results"),
    "targets": lambda model: [x.target for x in model._ready().heads.values()],
    "sample_weights": lambda model: [x.weights for x in model._ready().heads.values()],
    "loss_functions": lambda model: [x.loss for x in model._ready().heads.values()],
    "_collected_trainable_weights": attrgetter("_to_train.weights"),
    "_feed_inputs": lambda model: model._fed_inputs()[1],
    "_feed_targets": lambda model: [x.target for x in model._fed_heads()],
    "_feed_sample_weights": lambda model: [x.weights for x in model._fed_heads()],
}
