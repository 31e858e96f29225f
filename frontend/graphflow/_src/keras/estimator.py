"""An Estimator from a compiled Keras model."""

from __future__ import annotations

import os
from collections.abc import Mapping

from graphflow._src.core import nest
from graphflow._src.core.graph import Graph
from graphflow._src.core.scopes import GraphKeys, add_to_collection
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Tensor
from graphflow._src.estimator.config import RunConfig
from graphflow._src.estimator.estimator import Estimator
from graphflow._src.estimator.spec import EstimatorSpec, ModeKeys
from graphflow._src.keras import backend as K
from graphflow._src.keras import models, objects
from graphflow._src.keras.objects import Config
from graphflow._src.keras.optimizers import rules
from graphflow._src.keras.optimizers.base import TFOptimizer
from graphflow._src.keras.typing import Tensors
from graphflow._src.ops.control import group
from graphflow._src.ops.elementwise import cast
from graphflow._src.train.checkpoint_state import latest_checkpoint
from graphflow._src.train.saver import Saver
from graphflow._src.train.step import get_or_create_global_step


def _matched(given: Tensors, names: list[str], tensors: list[Tensor], what: str) -> list[Tensor]:
    """Tensors by position or by name, each with the dtype and the rank that the model has."""
    if isinstance(given, Mapping) and (missing := [x for x in names if x not in given]):
        raise KeyError(f"The {what} lack {missing}: they have {list(given)}")
    found = nest.flatten([given[x] for x in names] if isinstance(given, Mapping) else given)
    pairs = zip(found, tensors, strict=True)
    return [
        cast(x[:, None] if (x.shape.rank, like.shape.rank) == (1, 2) else x, like.dtype)
        for x, like in pairs
    ]


class _ModelFunction:
    def __init__(self, model: models.Model, custom_objects: objects.CustomObjects) -> None:
        self.model, self.custom_objects = model, custom_objects or {}
        is_native = isinstance(model.optimizer, TFOptimizer)
        self.optimizer_config = None if is_native else rules.serialize(model.optimizer)

    def clone(
        self, features: Tensors | None, labels: Tensors | None, training: bool
    ) -> models.Model:
        """A copy in the default graph, which is compiled if there are labels."""
        model = self.model
        K.set_learning_phase(training)
        inputs = (
            None
            if features is None
            else _matched(features, model.input_names, model.inputs, "features")
        )
        with objects.CustomObjectScope(self.custom_objects):
            clone = models.clone_model(model, inputs)
            if features is not None and labels is None:
                return clone
            config, step = self.optimizer_config, get_or_create_global_step()
            optimizer = (
                TFOptimizer(model.optimizer.optimizer, step)
                if config is None
                else rules.deserialize(config)
            )
            optimizer.iterations = step
            targets = (
                None
                if labels is None
                else _matched(labels, model.output_names, model.outputs, "labels")
            )
            options: Config = vars(model._options) | {"target_tensors": targets}
            for key in ("metrics", "weighted_metrics"):
                options[key] = nest.map_structure(
                    lambda x: (
                        objects.serialize_keras_object(x) if hasattr(x, "update_state") else x
                    ),
                    options[key],
                )
            clone.compile(optimizer, **options)
        return clone

    def __call__(
        self, features: Tensors | None, labels: Tensors | None, mode: str
    ) -> EstimatorSpec:
        clone = self.clone(
            features, None if mode == ModeKeys.PREDICT else labels, mode == ModeKeys.TRAIN
        )
        predictions = dict(zip(self.model.output_names, clone.outputs, strict=True))
        if mode == ModeKeys.PREDICT:
            return EstimatorSpec(mode, predictions)
        for variable in (v for metric in clone.metrics for v in metric.weights):
            add_to_collection(GraphKeys.LOCAL_VARIABLES, variable)
        if mode == ModeKeys.EVAL:
            metrics = dict(zip(clone.metrics_names[1:], clone.metrics, strict=True))
            return EstimatorSpec(mode, predictions, clone.total_loss, eval_metric_ops=metrics)
        return EstimatorSpec(mode, predictions, clone.total_loss, group(clone._train_updates()))


def model_to_estimator(
    keras_model: models.Model | None = None, keras_model_path: str | None = None,
    custom_objects: objects.CustomObjects = None, model_dir: str | None = None,
    config: RunConfig | None = None, checkpoint_format: str = "saver",
) -> Estimator:  # fmt: skip
    """An Estimator that starts from the weights of a compiled model, or of one in a file."""
    if (keras_model is None) == (keras_model_path is None) or checkpoint_format != "saver":
        raise ValueError("Give one of keras_model and keras_model_path, and the format 'saver'")
    model = keras_model or models.load_model(keras_model_path, custom_objects)
    if not model._is_graph_network or model._options is None:
        raise ValueError("The model must be compiled, and be functional or have an input shape")
    function = _ModelFunction(model, custom_objects)
    estimator = Estimator(function, model_dir, config)
    if latest_checkpoint(estimator.model_dir) is None:
        weights = model.get_weights()
        with Graph().as_default(), Session() as session:
            clone = function.clone(None, None, training=True)
            clone._train_updates()
            clone.set_weights(weights)
            session.run(clone.optimizer.iterations.initializer)
            Saver().save(session, os.path.join(estimator.model_dir, "model.ckpt"), 0)
    return estimator
