"""Wrappers that add variables before or after a cell."""

from __future__ import annotations

import math

from graphflow._src.core import nest
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import Activation, InitializerLike
from graphflow._src.layers.core import activated
from graphflow._src.nn.activations import xw_plus_b
from graphflow._src.nn.embedding import embedding_lookup
from graphflow._src.ops import arrays
from graphflow._src.ops.elementwise import sigmoid
from graphflow._src.rnn.base import RNNCell, State, Stepped, linear, width
from graphflow._src.rnn.wrappers import ResidualWrapper, Wrapper
from graphflow._src.variables import initializers
from graphflow._src.variables.scopes import Reuse, get_variable, get_variable_scope


class OutputProjectionWrapper(Wrapper):
    """Passes a cell's output through a dense layer of `output_size` units."""

    def __init__(
        self,
        cell: RNNCell,
        output_size: int,
        activation: Activation | None = None,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(cell, reuse)
        if output_size < 1:
            raise ValueError(f"output_size must be positive, not {output_size}")
        self._output_size, self._activation = output_size, activation

    @property
    def output_size(self) -> int:
        return self._output_size

    def call(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        output, state = self._cell(inputs, state)
        return activated(self._activation, linear(output, self._output_size, True)), state


class InputProjectionWrapper(Wrapper):
    """Passes a cell's input through a dense layer of `num_proj` units. `input_size` is unused."""

    def __init__(
        self,
        cell: RNNCell,
        num_proj: int,
        activation: Activation | None = None,
        input_size: int | None = None,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(cell, reuse)
        self._num_proj, self._activation = num_proj, activation

    def call(self, inputs: Tensor, state: State) -> Stepped:
        projected = activated(self._activation, linear(inputs, self._num_proj, True))
        output, state = self._cell(projected, state)
        return output, state


class EmbeddingWrapper(Wrapper):
    """Makes a cell take ids, which it looks up in a trainable embedding."""

    def __init__(
        self,
        cell: RNNCell,
        embedding_classes: int,
        embedding_size: int,
        initializer: InitializerLike | None = None,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(cell, reuse)
        self._shape, self._initializer = [embedding_classes, embedding_size], initializer
        if min(self._shape) < 1:
            raise ValueError(
                f"embedding_classes and embedding_size must be positive: {self._shape}"
            )

    def call(self, inputs: Tensor, state: State) -> Stepped:
        unit_variance = initializers.RandomUniform(-math.sqrt(3), math.sqrt(3))
        initializer = self._initializer or get_variable_scope().initializer or unit_variance
        table = get_variable("embedding", self._shape, nest.flatten(state)[0].dtype, initializer)
        output, state = self._cell(embedding_lookup(table, arrays.reshape(inputs, [-1])), state)
        return output, state


def _gate(name: str, x: Tensor, bias: float) -> Tensor:
    size = width(x.shape)
    kernel = get_variable(f"{name}_w", [size, size], x.dtype)
    offset = get_variable(f"{name}_b", [size], x.dtype, initializers.Constant(bias))
    return sigmoid(xw_plus_b(x, kernel, offset))


class HighwayWrapper(ResidualWrapper):
    """A gated mix of the cell's input and output. Its variables are in the caller's scope."""

    def __init__(
        self, cell: RNNCell, couple_carry_transform_gates: bool = True, carry_bias_init: float = 1.0
    ) -> None:
        def mix(x: Tensor, y: Tensor) -> Tensor:
            x.shape.assert_is_compatible_with(y.shape)
            carry = _gate("carry", x, carry_bias_init)
            if couple_carry_transform_gates:
                return x * carry + y * (1 - carry)
            return x * carry + y * _gate("transform", x, -carry_bias_init)

        super().__init__(cell, lambda inputs, outputs: nest.map_structure(mix, inputs, outputs))
