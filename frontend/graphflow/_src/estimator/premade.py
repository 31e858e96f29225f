"""The premade Estimators: each model with a head that classifies, one that regresses, or any."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from graphflow._src.core.typing import Activation, DTypeLike, StrPath, TensorLike
from graphflow._src.estimator.config import RunConfig
from graphflow._src.estimator.estimator import Estimator, WarmStart
from graphflow._src.estimator.head import Head, WeightColumn, as_weight_column
from graphflow._src.estimator.heads import (
    BinaryClassHead,
    MultiClassHead,
    RegressionHead,
    Vocabulary,
    with_trapezoids,
)
from graphflow._src.estimator.models import (
    Columns,
    OptimizerLike,
    baseline_model_fn,
    combined_model_fn,
    dnn_model_fn,
    linear_model_fn,
)
from graphflow._src.feature_column.base import FeatureColumn, ParseSpec
from graphflow._src.feature_column.layers import make_parse_example_spec
from graphflow._src.losses import Reduction
from graphflow._src.nn.activations import relu
from graphflow._src.ops.examples import FixedLenFeature
from graphflow._src.variables.partitioned import Partitioner
from graphflow_format.ir.dtypes import float32, int64


def _classifying(
    n_classes: int, weight_column: WeightColumn, vocabulary: Vocabulary, loss_reduction: str
) -> Head:
    if n_classes == 2:
        return with_trapezoids(BinaryClassHead(weight_column, None, vocabulary, loss_reduction))
    return MultiClassHead(n_classes, weight_column, vocabulary, loss_reduction)


# fmt: off
class BaselineClassifier(Estimator):
    """Ignores the features, and learns how often each class occurs."""

    def __init__(
        self, model_dir: StrPath | None = None, n_classes: int = 2,
        weight_column: WeightColumn = None, label_vocabulary: Vocabulary = None,
        optimizer: OptimizerLike = "Ftrl", config: RunConfig | None = None,
        loss_reduction: str = Reduction.SUM,
    ) -> None:
        head = _classifying(n_classes, weight_column, label_vocabulary, loss_reduction)
        model_fn = baseline_model_fn(head, optimizer)
        super().__init__(model_fn, model_dir, config)


class BaselineRegressor(Estimator):
    """Ignores the features, and learns the mean of the labels."""

    def __init__(
        self, model_dir: StrPath | None = None, label_dimension: int = 1,
        weight_column: WeightColumn = None, optimizer: OptimizerLike = "Ftrl",
        config: RunConfig | None = None, loss_reduction: str = Reduction.SUM,
    ) -> None:
        head = RegressionHead(label_dimension, weight_column, loss_reduction)
        model_fn = baseline_model_fn(head, optimizer)
        super().__init__(model_fn, model_dir, config)


class BaselineEstimator(Estimator):
    """Ignores the features, and learns constant logits for any head."""

    def __init__(
        self, head: Head, model_dir: StrPath | None = None, optimizer: OptimizerLike = "Ftrl",
        config: RunConfig | None = None,
    ) -> None:
        model_fn = baseline_model_fn(head, optimizer)
        super().__init__(model_fn, model_dir, config)


class LinearClassifier(Estimator):
    """Logistic or softmax regression on feature columns."""

    def __init__(
        self, feature_columns: Columns, model_dir: StrPath | None = None, n_classes: int = 2,
        weight_column: WeightColumn = None, label_vocabulary: Vocabulary = None,
        optimizer: OptimizerLike = "Ftrl", config: RunConfig | None = None,
        partitioner: Partitioner | None = None, warm_start_from: WarmStart = None,
        loss_reduction: str = Reduction.SUM, sparse_combiner: str = "sum",
    ) -> None:
        head = _classifying(n_classes, weight_column, label_vocabulary, loss_reduction)
        model_fn = linear_model_fn(head, feature_columns, optimizer, partitioner, sparse_combiner)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class LinearRegressor(Estimator):
    """Linear regression on feature columns."""

    def __init__(
        self, feature_columns: Columns, model_dir: StrPath | None = None, label_dimension: int = 1,
        weight_column: WeightColumn = None, optimizer: OptimizerLike = "Ftrl",
        config: RunConfig | None = None, partitioner: Partitioner | None = None,
        warm_start_from: WarmStart = None, loss_reduction: str = Reduction.SUM,
        sparse_combiner: str = "sum",
    ) -> None:
        head = RegressionHead(label_dimension, weight_column, loss_reduction)
        model_fn = linear_model_fn(head, feature_columns, optimizer, partitioner, sparse_combiner)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class LinearEstimator(Estimator):
    """A linear model of feature columns, with any head."""

    def __init__(
        self, head: Head, feature_columns: Columns, model_dir: StrPath | None = None,
        optimizer: OptimizerLike = "Ftrl", config: RunConfig | None = None,
        partitioner: Partitioner | None = None, sparse_combiner: str = "sum",
    ) -> None:
        model_fn = linear_model_fn(head, feature_columns, optimizer, partitioner, sparse_combiner)
        super().__init__(model_fn, model_dir, config)


class DNNClassifier(Estimator):
    """A dense network that classifies, with a layer for each of `hidden_units`."""

    def __init__(
        self, hidden_units: Sequence[int], feature_columns: Columns,
        model_dir: StrPath | None = None, n_classes: int = 2, weight_column: WeightColumn = None,
        label_vocabulary: Vocabulary = None, optimizer: OptimizerLike = "Adagrad",
        activation_fn: Activation | None = relu, dropout: float | None = None,
        input_layer_partitioner: Partitioner | None = None, config: RunConfig | None = None,
        warm_start_from: WarmStart = None, loss_reduction: str = Reduction.SUM,
        batch_norm: bool = False,
    ) -> None:
        head = _classifying(n_classes, weight_column, label_vocabulary, loss_reduction)
        model_fn = dnn_model_fn(
            head, hidden_units, feature_columns, optimizer, activation_fn, dropout,
            input_layer_partitioner, batch_norm,
        )
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNRegressor(Estimator):
    """A dense network that predicts numbers, with a layer for each of `hidden_units`."""

    def __init__(
        self, hidden_units: Sequence[int], feature_columns: Columns,
        model_dir: StrPath | None = None, label_dimension: int = 1,
        weight_column: WeightColumn = None, optimizer: OptimizerLike = "Adagrad",
        activation_fn: Activation | None = relu, dropout: float | None = None,
        input_layer_partitioner: Partitioner | None = None, config: RunConfig | None = None,
        warm_start_from: WarmStart = None, loss_reduction: str = Reduction.SUM,
        batch_norm: bool = False,
    ) -> None:
        head = RegressionHead(label_dimension, weight_column, loss_reduction)
        model_fn = dnn_model_fn(
            head, hidden_units, feature_columns, optimizer, activation_fn, dropout,
            input_layer_partitioner, batch_norm,
        )
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNEstimator(Estimator):
    """A dense network with any head."""

    def __init__(
        self, head: Head, hidden_units: Sequence[int], feature_columns: Columns,
        model_dir: StrPath | None = None, optimizer: OptimizerLike = "Adagrad",
        activation_fn: Activation | None = relu, dropout: float | None = None,
        input_layer_partitioner: Partitioner | None = None, config: RunConfig | None = None,
        warm_start_from: WarmStart = None, batch_norm: bool = False,
    ) -> None:
        model_fn = dnn_model_fn(
            head, hidden_units, feature_columns, optimizer, activation_fn, dropout,
            input_layer_partitioner, batch_norm,
        )
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNLinearCombinedClassifier(Estimator):
    """Wide and deep: classifies by the sum of a linear model's logits and a dense network's."""

    def __init__(
        self, model_dir: StrPath | None = None, linear_feature_columns: Columns = None,
        linear_optimizer: OptimizerLike = "Ftrl", dnn_feature_columns: Columns = None,
        dnn_optimizer: OptimizerLike = "Adagrad", dnn_hidden_units: Sequence[int] | None = None,
        dnn_activation_fn: Activation | None = relu, dnn_dropout: float | None = None,
        n_classes: int = 2, weight_column: WeightColumn = None, label_vocabulary: Vocabulary = None,
        input_layer_partitioner: Partitioner | None = None, config: RunConfig | None = None,
        warm_start_from: WarmStart = None, loss_reduction: str = Reduction.SUM,
        batch_norm: bool = False, linear_sparse_combiner: str = "sum",
    ) -> None:
        head = _classifying(n_classes, weight_column, label_vocabulary, loss_reduction)
        model_fn = combined_model_fn(
            head, linear_feature_columns, linear_optimizer, dnn_feature_columns, dnn_optimizer,
            dnn_hidden_units, dnn_activation_fn, dnn_dropout, input_layer_partitioner,
            linear_sparse_combiner, batch_norm,
        )
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNLinearCombinedRegressor(Estimator):
    """Wide and deep: predicts the sum of a linear model's output and a dense network's."""

    def __init__(
        self, model_dir: StrPath | None = None, linear_feature_columns: Columns = None,
        linear_optimizer: OptimizerLike = "Ftrl", dnn_feature_columns: Columns = None,
        dnn_optimizer: OptimizerLike = "Adagrad", dnn_hidden_units: Sequence[int] | None = None,
        dnn_activation_fn: Activation | None = relu, dnn_dropout: float | None = None,
        label_dimension: int = 1, weight_column: WeightColumn = None,
        input_layer_partitioner: Partitioner | None = None, config: RunConfig | None = None,
        warm_start_from: WarmStart = None, loss_reduction: str = Reduction.SUM,
        batch_norm: bool = False, linear_sparse_combiner: str = "sum",
    ) -> None:
        head = RegressionHead(label_dimension, weight_column, loss_reduction)
        model_fn = combined_model_fn(
            head, linear_feature_columns, linear_optimizer, dnn_feature_columns, dnn_optimizer,
            dnn_hidden_units, dnn_activation_fn, dnn_dropout, input_layer_partitioner,
            linear_sparse_combiner, batch_norm,
        )
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNLinearCombinedEstimator(Estimator):
    """Wide and deep, with any head."""

    def __init__(
        self, head: Head, model_dir: StrPath | None = None, linear_feature_columns: Columns = None,
        linear_optimizer: OptimizerLike = "Ftrl", dnn_feature_columns: Columns = None,
        dnn_optimizer: OptimizerLike = "Adagrad", dnn_hidden_units: Sequence[int] | None = None,
        dnn_activation_fn: Activation | None = relu, dnn_dropout: float | None = None,
        input_layer_partitioner: Partitioner | None = None, config: RunConfig | None = None,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        model_fn = combined_model_fn(
            head, linear_feature_columns, linear_optimizer, dnn_feature_columns, dnn_optimizer,
            dnn_hidden_units, dnn_activation_fn, dnn_dropout, input_layer_partitioner,
            linear_sparse_combiner,
        )
        super().__init__(model_fn, model_dir, config)
# fmt: on


def regressor_parse_example_spec(
    feature_columns: Iterable[FeatureColumn],
    label_key: str,
    label_dtype: DTypeLike = float32,
    label_default: TensorLike | None = None,
    label_dimension: int = 1,
    weight_column: WeightColumn = None,
) -> ParseSpec:
    """What `tf.parse_example` needs for the columns, a label of numbers, and a weight."""
    spec = make_parse_example_spec(feature_columns)
    added = [(label_key, FixedLenFeature((label_dimension,), label_dtype, label_default))]
    if weight_column is not None:
        added += as_weight_column(weight_column).parse_example_spec.items()  # type: ignore[arg-type]
    for key, feature in added:
        if key in spec:
            raise ValueError(f"{key} is a label or a weight, and so should not be used as feature")
        spec[key] = feature
    return spec


def classifier_parse_example_spec(
    feature_columns: Iterable[FeatureColumn],
    label_key: str,
    label_dtype: DTypeLike = int64,
    label_default: TensorLike | None = None,
    weight_column: WeightColumn = None,
) -> ParseSpec:
    """What `tf.parse_example` needs for the columns, a class, and a weight."""
    label = label_key, label_dtype, label_default
    return regressor_parse_example_spec(feature_columns, *label, 1, weight_column)
