"""The dropout layer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Unpack

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.layers.base import Layer, LayerOptions
from graphflow._src.layers.engine import BaseLayer
from graphflow._src.layers.normalization import training_flag
from graphflow._src.nn import activations
from graphflow._src.ops import arrays
from graphflow._src.ops.flow import smart_cond


class DropoutBase(BaseLayer):
    rate: float | Operand
    noise_shape: TensorLike | Sequence[TensorLike | None] | None
    seed: int | None

    def call(self, inputs: Tensor, training: TensorLike = False) -> Tensor:
        outputs: Tensor = smart_cond(
            training_flag(training),
            lambda: activations.dropout(inputs, None, self.noise_shape, self.seed, rate=self.rate),
            lambda: arrays.identity(inputs),
        )
        return outputs


class Dropout(DropoutBase, Layer):
    """In training, zeroes each element with probability `rate`, and scales up the others."""

    def __init__(
        self,
        rate: float | Operand = 0.5,
        noise_shape: TensorLike | None = None,
        seed: int | None = None,
        name: str | None = None,
        **kwargs: Unpack[LayerOptions],
    ) -> None:
        super().__init__(name=name, **kwargs)
        self.rate, self.noise_shape, self.seed = rate, noise_shape, seed


def dropout(
    inputs: TensorLike,
    rate: float | Operand = 0.5,
    noise_shape: TensorLike | None = None,
    seed: int | None = None,
    training: TensorLike = False,
    name: str | None = None,
) -> Tensor:
    """If `training`, zero each element with probability `rate`, and scale up the others."""
    layer = Dropout(rate, noise_shape, seed, name)
    outputs: Tensor = layer(convert_to_tensor(inputs), training=training)
    return outputs
