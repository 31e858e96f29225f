"""From features and their columns to the input of a network, or to a linear model's output."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence
from typing import TypeVar

from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.scopes import GraphKeys
from graphflow._src.core.tensor import Tensor
from graphflow._src.feature_column.base import (
    CategoricalColumn,
    DenseColumn,
    FeatureColumn,
    Features,
    Inputs,
    Keys,
    ParseSpec,
    in_order,
)
from graphflow._src.nn.activations import bias_add
from graphflow._src.ops import arrays
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.elementwise import add_n, equal
from graphflow._src.ops.linalg import matmul
from graphflow._src.variables.initializers import Zeros
from graphflow._src.variables.partitioned import parts_of
from graphflow._src.variables.scopes import variable_scope
from graphflow._src.variables.variable import Variable

Columns = FeatureColumn | Iterable[FeatureColumn]
# Filled with the variables of each column. A linear model adds the key "bias".
VariablesOf = MutableMapping[FeatureColumn | str, list[Variable]] | None
_Column = TypeVar("_Column", bound=FeatureColumn)


def _inputs(features: Features, weight_collections: Keys, trainable: bool) -> Inputs:
    keys = [*(weight_collections or ()), GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]
    return Inputs(features, keys, trainable)


@contextlib.contextmanager
def _scope_of(
    column: FeatureColumn, cols_to_vars: VariablesOf, name: str | None = None
) -> Iterator[None]:
    with variable_scope(name, column._var_scope_name) as scope:
        yield
    if cols_to_vars is not None:
        known = get_default_graph().get_collection(GraphKeys.GLOBAL_VARIABLES)
        cols_to_vars[column] = [x for x in known if x.name.startswith(f"{scope.name}/")]


def dense_columns(feature_columns: Columns) -> list[DenseColumn]:
    found = []
    for column in in_order(feature_columns):
        if not isinstance(column, DenseColumn):
            raise ValueError(
                f"The column {column.name} gives ids, and not numbers. Wrap it in an"
                " embedding_column or an indicator_column."
            )
        found.append(column)
    return found


def _matrix(column: DenseColumn, inputs: Inputs) -> Tensor:
    numbers = column.get_dense_tensor(inputs, inputs.new_state(column))
    return arrays.reshape(numbers, [arrays.dimension(numbers, 0), column.width])


def _require_one_batch_size(outputs: Mapping[_Column, Tensor]) -> list[Tensor]:
    sizes = {column.name: x.shape[0].value for column, x in outputs.items()}
    if len(set(sizes.values()) - {None}) > 1:
        raise ValueError(f"Batch size (first dimension) of each feature must be same: {sizes}")
    return list(outputs.values())


def concatenated(
    columns: Sequence[DenseColumn],
    inputs: Inputs,
    cols_to_vars: VariablesOf = None,
    cols_to_output_tensors: MutableMapping[DenseColumn, Tensor] | None = None,
) -> Tensor:
    outputs: dict[DenseColumn, Tensor] = {}
    for column in columns:
        with _scope_of(column, cols_to_vars):
            outputs[column] = _matrix(column, inputs)
    if cols_to_output_tensors is not None:
        cols_to_output_tensors.update(outputs)
    return arrays.concat(_require_one_batch_size(outputs), 1)


def concatenated_sequences(columns: Sequence[DenseColumn], inputs: Inputs) -> tuple[Tensor, Tensor]:
    outputs: dict[DenseColumn, Tensor] = {}
    lengths = []
    for column in columns:
        with _scope_of(column, None):
            steps, length = column.get_sequence_dense_tensor(inputs, inputs.new_state(column))
            sizes = [*(arrays.dimension(steps, axis) for axis in (0, 1)), column.width]
            outputs[column] = arrays.reshape(steps, sizes)
            lengths.append(length)
    alike = equal(arrays.stack(lengths), lengths[0])
    length = checked(lengths[0], alike, "The sequences of an example must have one length")
    return arrays.concat(_require_one_batch_size(outputs), -1), length


def input_layer(
    features: Features,
    feature_columns: Columns,
    weight_collections: Keys = None,
    trainable: bool = True,
    cols_to_vars: VariablesOf = None,
    cols_to_output_tensors: MutableMapping[DenseColumn, Tensor] | None = None,
) -> Tensor:
    """A float32 row for each example: the numbers of all columns, in the order of their names."""
    columns, inputs = (
        dense_columns(feature_columns),
        _inputs(features, weight_collections, trainable),
    )
    with variable_scope(None, "input_layer", features.values()):
        return concatenated(columns, inputs, cols_to_vars, cols_to_output_tensors)


def sequence_input_layer(
    features: Features,
    feature_columns: Columns,
    weight_collections: Keys = None,
    trainable: bool = True,
) -> tuple[Tensor, Tensor]:
    """As `input_layer` for each step of padded sequences, and the length of each sequence."""
    columns, inputs = (
        dense_columns(feature_columns),
        _inputs(features, weight_collections, trainable),
    )
    with variable_scope(None, "sequence_input_layer", features.values()):
        return concatenated_sequences(columns, inputs)


def _weighted_sum(column: FeatureColumn, inputs: Inputs, units: int, combiner: str) -> Tensor:
    if isinstance(column, CategoricalColumn):
        weights = inputs.variable("weights", [column.num_buckets, units], Zeros())
        return inputs.ids(column).grouped(1).embedded(weights, combiner)
    if not isinstance(column, DenseColumn):
        raise ValueError(f"The column {column.name} must be dense or categorical")
    weights = inputs.variable("weights", [column.width, units], Zeros())
    return matmul(_matrix(column, inputs), weights, name="weighted_sum")


def linear_model(
    features: Features,
    feature_columns: Columns,
    units: int = 1,
    sparse_combiner: str = "sum",
    weight_collections: Keys = None,
    trainable: bool = True,
    cols_to_vars: VariablesOf = None,
) -> Tensor:
    """`units` weighted sums of all the columns, with a bias. The weights start at zero."""
    inputs, sums = _inputs(features, weight_collections, trainable), {}
    names = {}
    for column in in_order(feature_columns):  # TensorFlow numbers these in the enclosing scope
        with variable_scope(None, column._var_scope_name) as scope:
            names[column] = scope.name.rpartition("/")[2]
    with variable_scope(None, "linear_model", features.values()):
        for column, name in names.items():
            with _scope_of(column, cols_to_vars, name):
                sums[column] = _weighted_sum(column, inputs, units, sparse_combiner)
        total = add_n(_require_one_batch_size(sums), name="weighted_sum_no_bias")
        bias = inputs.variable("bias_weights", [units], Zeros())
        if cols_to_vars is not None:
            cols_to_vars["bias"] = parts_of(bias)
        return bias_add(total, bias, name="weighted_sum")


def make_parse_example_spec(feature_columns: Iterable[FeatureColumn]) -> ParseSpec:
    """What `tf.parse_example` needs for all the features that these columns read."""
    spec: ParseSpec = {}
    for column in feature_columns:
        if not isinstance(column, FeatureColumn):
            raise ValueError(f"Items of feature_columns must be feature columns, not {column!r}")
        for key, feature in column.parse_example_spec.items():
            if spec.setdefault(key, feature) != feature:
                raise ValueError(f"The columns parse {key} both as {spec[key]} and as {feature}")
    return spec
