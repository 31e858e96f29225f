"""The layers that read feature columns."""

from __future__ import annotations

import functools
from typing import Any, Unpack

from graphflow._src.core.tensor import Tensor
from graphflow._src.feature_column import layers
from graphflow._src.feature_column.base import DenseColumn, Features, Inputs
from graphflow._src.keras.engine.layer import Layer
from graphflow._src.keras.objects import Config
from graphflow._src.keras.typing import BuildOptions
from graphflow._src.ops import arrays
from graphflow._src.variables.variable import Variable


class _Features(Layer):
    def __init__(
        self, feature_columns: layers.Columns, trainable: bool = True, name: str | None = None,
        **kwargs: Unpack[BuildOptions],
    ) -> None:  # fmt: skip
        super().__init__(trainable, name, **kwargs)
        self._columns = layers.dense_columns(feature_columns)

    def _as_tensor(self, x: object) -> object:
        return x  # the columns convert what they read

    def _inputs(self, features: Features, column: DenseColumn) -> Inputs:
        return Inputs(features, None, True, functools.partial(self._weight, column))

    def _weight(self, column: DenseColumn, name: str, *args: Any, **options: Any) -> Variable:
        """Made by the first call, and shared by the others."""
        if (key := f"{column.name}/{name}") not in self._weights_by_name:
            self.add_weight(name, *args, **options)
            self._weights_by_name[key] = self._weights_by_name.pop(name)
        return self._weights_by_name[key]

    def get_config(self) -> Config:
        raise NotImplementedError("Feature columns have no config. Use save_weights")


class DenseFeatures(_Features):
    """From a dict of features, a row for each example: all the columns, in the order of names."""

    def call(
        self, inputs: Features, cols_to_output_tensors: dict[DenseColumn, Tensor] | None = None
    ) -> Tensor:
        parts = [
            layers.concatenated([x], self._inputs(inputs, x), None, cols_to_output_tensors)
            for x in self._columns
        ]
        return arrays.concat(parts, 1)


class SequenceFeatures(_Features):
    """As DenseFeatures for each step of padded sequences. Also gives the length of each."""

    def call(self, inputs: Features) -> tuple[Tensor, Tensor]:
        parts = [layers.concatenated_sequences([x], self._inputs(inputs, x)) for x in self._columns]
        return arrays.concat([steps for steps, _ in parts], -1), parts[0][1]
