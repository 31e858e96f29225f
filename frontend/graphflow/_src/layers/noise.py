"""The dropout layer."""

from __future__ import annotations

from typing import Any

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.tensor import Tensor, TensorLike
from graphflow._src.layers.base import Layer
from graphflow._src.layers.normalization import training_flag
from graphflow._src.nn import activations
from graphflow._src.ops import arrays
from graphflow._src.ops.flow import smart_cond


class Dropout(Layer):
    def __init__(
        self,
        rate: TensorLike = 0.5,
        noise_shape: Any = None,
        seed: int | None = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, **kwargs)
        self.rate, self.noise_shape, self.seed = rate, noise_shape, seed

    def call(self, inputs: Tensor, training: Any = False) -> Any:
        return smart_cond(
            training_flag(training),
            lambda: activations.dropout(inputs, None, self.noise_shape, self.seed, rate=self.rate),
            lambda: arrays.identity(inputs),
        )


def dropout(
    inputs: TensorLike,
    rate: TensorLike = 0.5,
    noise_shape: Any = None,
    seed: int | None = None,
    training: Any = False,
    name: str | None = None,
) -> Any:
    return Dropout(rate, noise_shape, seed, name)(convert_to_tensor(inputs), training=training)
