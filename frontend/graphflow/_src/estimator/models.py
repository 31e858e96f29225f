"""The model functions of the premade Estimators, with TensorFlow's variables and defaults."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence

from graphflow._src.core.scopes import control_dependencies
from graphflow._src.core.sparse_tensor import convert_to_tensor_or_sparse_tensor
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import Activation
from graphflow._src.estimator.estimator import ModelFn
from graphflow._src.estimator.head import Head, Labels
from graphflow._src.estimator.spec import EstimatorSpec, ModeKeys
from graphflow._src.feature_column.base import FeatureColumn, Features
from graphflow._src.feature_column.layers import input_layer, linear_model
from graphflow._src.layers.core import dense
from graphflow._src.layers.noise import dropout as dropped
from graphflow._src.layers.normalization import batch_normalization
from graphflow._src.nn.activations import zero_fraction
from graphflow._src.ops import arrays
from graphflow._src.summary import ops as summary
from graphflow._src.train import optimizers
from graphflow._src.train.optimizer import Optimizer
from graphflow._src.train.step import get_or_create_global_step
from graphflow._src.variables.initializers import GlorotUniform, Zeros
from graphflow._src.variables.partitioned import Partitioner, fixed_size_partitioner
from graphflow._src.variables.scopes import get_variable, variable_scope
from graphflow._src.variables.variable import Variable, trainable_variables

# An optimizer, its name, or a function that makes it in each graph.
OptimizerLike = str | Optimizer | Callable[[], Optimizer]
Columns = Iterable[FeatureColumn] | None

_OPTIMIZERS: dict[str, Callable[[float], Optimizer]] = {
    "Adagrad": optimizers.AdagradOptimizer,
    "Adam": optimizers.AdamOptimizer,
    "Ftrl": optimizers.FtrlOptimizer,
    "RMSProp": optimizers.RMSPropOptimizer,
    "SGD": optimizers.GradientDescentOptimizer,
}
# TensorFlow's models are partitioned even without parameter servers, which shows in slots' names.
_IN_ONE_PART = fixed_size_partitioner(1)


def _optimizer(given: OptimizerLike, learning_rate: float) -> Optimizer:
    if isinstance(given, str):
        if given not in _OPTIMIZERS:
            raise ValueError(f"Unsupported optimizer name {given}. There are {list(_OPTIMIZERS)}.")
        return _OPTIMIZERS[given](learning_rate)
    made = given() if callable(given) else given
    if not isinstance(made, Optimizer):
        raise ValueError(f"The given object is not a tf.train.Optimizer: {made!r}")
    return made


def _summarize_layer(values: Tensor, tag: str) -> None:
    summary.scalar(f"{tag}/fraction_of_zero_values", zero_fraction(values))
    summary.histogram(f"{tag}/activation", values)


def dnn_logit_fn_builder(
    units: int,
    hidden_units: Sequence[int],
    feature_columns: Columns,
    activation_fn: Activation | None,
    dropout: float | None,
    input_layer_partitioner: Partitioner | None,
    batch_norm: bool,
) -> Callable[[Features, str], Tensor]:
    """A function from the features and the mode to the `units` logits of a dense network."""
    columns = list(feature_columns or ())

    def logit_fn(features: Features, mode: str) -> Tensor:
        training = mode == ModeKeys.TRAIN
        with variable_scope("input_from_feature_columns", partitioner=input_layer_partitioner):
            x = input_layer(features, columns)
        for index, width in enumerate(hidden_units):
            with variable_scope(f"hiddenlayer_{index}") as scope:
                x = dense(x, width, activation_fn, kernel_initializer=GlorotUniform(), name=scope)
                if dropout is not None and training:
                    x = dropped(x, dropout, training=True)
                if batch_norm:
                    name = f"batchnorm_{index}"
                    x = batch_normalization(x, momentum=0.999, training=training, name=name)
            _summarize_layer(x, scope.name)
        with variable_scope("logits") as scope:
            logits = dense(x, units, kernel_initializer=GlorotUniform(), name=scope)
        _summarize_layer(logits, scope.name)
        return logits

    return logit_fn


def linear_logit_fn_builder(
    units: int, feature_columns: Columns, sparse_combiner: str = "sum"
) -> Callable[[Features], Tensor]:
    """A function from the features to the `units` logits of a linear model."""
    columns = list(feature_columns or ())

    def logit_fn(features: Features) -> Tensor:
        made: dict[FeatureColumn | str, list[Variable]] = {}
        logits = linear_model(features, columns, units, sparse_combiner, cols_to_vars=made)
        bias = arrays.concat(made.pop("bias"), 0)
        summary.histogram("bias", bias) if units > 1 else summary.scalar("bias", bias[0])
        weights = [x for own in made.values() for x in own]
        sizes = [x.shape.num_elements() or 0 for x in weights]
        zeros = sum(zero_fraction(x) * size for x, size in zip(weights, sizes, strict=True))
        summary.scalar("fraction_of_zero_weights", zeros / sum(sizes))
        return logits

    return logit_fn


def _finished(
    head: Head,
    features: Features,
    labels: Labels,
    mode: str,
    logits: Tensor,
    optimizer: OptimizerLike,
    learning_rate: float,
) -> EstimatorSpec:
    def step(loss: Tensor) -> Operation:
        return _optimizer(optimizer, learning_rate).minimize(loss, get_or_create_global_step())

    return head.create_estimator_spec(features, mode, logits, labels, train_op_fn=step)


def baseline_model_fn(head: Head, optimizer: OptimizerLike) -> ModelFn:
    def model_fn(features: Features, labels: Labels, mode: str) -> EstimatorSpec:
        first = next(iter(features.values()))
        count = arrays.shape(convert_to_tensor_or_sparse_tensor(first))[0]
        with variable_scope("baseline"):
            bias = get_variable("bias", [head.logits_dimension], initializer=Zeros)
            logits = bias * arrays.ones([count, head.logits_dimension])
        return _finished(head, features, labels, mode, logits, optimizer, 0.3)

    return model_fn


def linear_model_fn(
    head: Head,
    feature_columns: Columns,
    optimizer: OptimizerLike | None,
    partitioner: Partitioner | None,
    sparse_combiner: str,
) -> ModelFn:
    columns = list(feature_columns or ())
    logit_fn = linear_logit_fn_builder(head.logits_dimension, columns, sparse_combiner)

    def model_fn(features: Features, labels: Labels, mode: str) -> EstimatorSpec:
        with variable_scope("linear", partitioner=partitioner or _IN_ONE_PART):
            logits = logit_fn(features)
            rate = 0.2 if optimizer else min(0.2, 1 / math.sqrt(len(columns)))
            return _finished(head, features, labels, mode, logits, optimizer or "Ftrl", rate)

    return model_fn


def dnn_model_fn(
    head: Head,
    hidden_units: Sequence[int],
    feature_columns: Columns,
    optimizer: OptimizerLike,
    activation_fn: Activation | None,
    dropout: float | None,
    input_layer_partitioner: Partitioner | None,
    batch_norm: bool,
) -> ModelFn:
    options = activation_fn, dropout, input_layer_partitioner, batch_norm
    logit_fn = dnn_logit_fn_builder(head.logits_dimension, hidden_units, feature_columns, *options)

    def model_fn(features: Features, labels: Labels, mode: str) -> EstimatorSpec:
        with variable_scope("dnn", partitioner=_IN_ONE_PART):
            logits = logit_fn(features, mode)
            return _finished(head, features, labels, mode, logits, optimizer, 0.05)

    return model_fn


def combined_model_fn(
    head: Head,
    linear_feature_columns: Columns,
    linear_optimizer: OptimizerLike,
    dnn_feature_columns: Columns,
    dnn_optimizer: OptimizerLike,
    dnn_hidden_units: Sequence[int] | None,
    dnn_activation_fn: Activation | None,
    dnn_dropout: float | None,
    input_layer_partitioner: Partitioner | None,
    linear_sparse_combiner: str,
    batch_norm: bool = False,
) -> ModelFn:
    wide, deep = list(linear_feature_columns or ()), list(dnn_feature_columns or ())
    if not wide and not deep:
        raise ValueError("Either linear_feature_columns or dnn_feature_columns must be defined.")
    if deep and not dnn_hidden_units:
        raise ValueError("dnn_hidden_units must be defined when dnn_feature_columns is specified.")
    units, partitioner = head.logits_dimension, input_layer_partitioner or _IN_ONE_PART
    options = dnn_activation_fn, dnn_dropout, partitioner, batch_norm

    def model_fn(features: Features, labels: Labels, mode: str) -> EstimatorSpec:
        logits, parts = [], []
        if deep:
            logit_fn = dnn_logit_fn_builder(units, dnn_hidden_units or (), deep, *options)
            with variable_scope("dnn", partitioner=_IN_ONE_PART) as scope:
                logits.append(logit_fn(features, mode))
            parts.append((scope.name, dnn_optimizer, 0.001))
        if wide:
            with variable_scope("linear", partitioner=partitioner) as scope:
                logits.append(
                    linear_logit_fn_builder(units, wide, linear_sparse_combiner)(features)
                )
                _summarize_layer(logits[-1], scope.name)
            parts.append((scope.name, linear_optimizer, min(0.005, 1 / math.sqrt(len(wide)))))

        def step(loss: Tensor) -> Operation:
            updates = [
                _optimizer(optimizer, rate).minimize(loss, var_list=trainable_variables(name))
                for name, optimizer, rate in parts
            ]
            with control_dependencies(updates):
                return get_or_create_global_step().assign_add(1).op

        total = sum(logits[1:], logits[0])
        return head.create_estimator_spec(features, mode, total, labels, train_op_fn=step)

    return model_fn
