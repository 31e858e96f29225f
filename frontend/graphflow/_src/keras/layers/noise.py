"""Layers that drop elements or add noise, in training only."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import ClassVar, Unpack

from graphflow._src.core.tensor import Tensor
from graphflow._src.keras import backend as K
from graphflow._src.keras.engine.layer import Layer
from graphflow._src.keras.settings import settings
from graphflow._src.keras.typing import LayerOptions, Training
from graphflow._src.layers.engine import InputSpec
from graphflow._src.layers.noise import DropoutBase
from graphflow._src.nn.activations import dropout
from graphflow._src.ops.blocks import sizes_of
from graphflow._src.ops.elementwise import cast

# What SELU gives for very negative inputs.
_SELU_FLOOR = -1.7580993408473766


def _in_training(noised: Callable[[], Tensor], x: Tensor, training: Training) -> Tensor:
    y: Tensor = K.in_train_phase(noised, x, training)
    return y


class Dropout(DropoutBase, Layer):
    """In training, zeroes each element with probability `rate`, and scales up the others."""

    supports_masking = True

    def __init__(
        self, rate: float, noise_shape: Sequence[int | None] | None = None, seed: int | None = None,
        **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        self.rate, self.noise_shape, self.seed = rate, noise_shape, seed

    def call(self, inputs: Tensor, training: Training = None) -> Tensor:
        if isinstance(self.rate, (int, float)) and not 0 < self.rate < 1 and settings.standalone:
            return inputs
        if settings.standalone:  # where numpy gives the seed
            dropped = functools.partial(dropout, inputs, None, self.noise_shape, rate=self.rate)
            return _in_training(lambda: dropped(K.seed_or_draw(self.seed)), inputs, training)
        return super().call(inputs, K.learning_phase() if training is None else training)


class _DropoutOptions(LayerOptions, total=False):
    seed: int | None
    noise_shape: None  # which TensorFlow writes into configs


class _SpatialDropout(Dropout):
    rank: ClassVar[int]

    def __init__(
        self, rate: float, data_format: str | None = None, **kwargs: Unpack[_DropoutOptions]
    ) -> None:
        super().__init__(rate, **kwargs)
        self.data_format = K.normalize_data_format(data_format)
        spatial = K.spatial_axes(self.rank, self.data_format)
        self.noise_shape = [1 if axis in spatial else None for axis in range(self.rank + 2)]
        self.input_spec = InputSpec(ndim=self.rank + 2)


class SpatialDropout1D(_SpatialDropout):
    """In training, drops whole channels of sequences."""

    rank = 1

    def __init__(self, rate: float, **kwargs: Unpack[_DropoutOptions]) -> None:
        super().__init__(rate, "channels_last", **kwargs)


class SpatialDropout2D(_SpatialDropout):
    """In training, drops whole channels of images."""

    rank = 2


class SpatialDropout3D(_SpatialDropout):
    """In training, drops whole channels of volumes."""

    rank = 3


class _Noise(Layer):
    supports_masking = True

    def _noised(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def call(self, inputs: Tensor, training: Training = None) -> Tensor:
        if not 0 < getattr(self, "rate", 0.5) < 1:
            return inputs
        return _in_training(lambda: self._noised(inputs), inputs, training)


class GaussianNoise(_Noise):
    """In training, adds normal noise."""

    def __init__(self, stddev: float, **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        self.stddev = stddev

    def _noised(self, x: Tensor) -> Tensor:
        return x + K.random_normal(K.shape(x), 0.0, self.stddev, x.dtype)


class GaussianDropout(_Noise):
    """In training, multiplies by normal noise with mean 1 and variance `rate / (1 - rate)`."""

    def __init__(self, rate: float, **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        self.rate = rate

    def _noised(self, x: Tensor) -> Tensor:
        return x * K.random_normal(K.shape(x), 1.0, (self.rate / (1 - self.rate)) ** 0.5, x.dtype)


class AlphaDropout(_Noise):
    """A dropout for SELU's outputs, which keeps their mean and variance."""

    def __init__(
        self, rate: float, noise_shape: Sequence[int] | None = None, seed: int | None = None,
        **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        self.rate, self.noise_shape, self.seed = rate, noise_shape, seed

    def _noised(self, x: Tensor) -> Tensor:
        draws = K.random_uniform(self.noise_shape or sizes_of(x), seed=self.seed)
        kept = cast(draws >= self.rate, x.dtype)
        gain: float = ((1 - self.rate) * (1 + self.rate * _SELU_FLOOR**2)) ** -0.5
        return gain * (x * kept + _SELU_FLOOR * (1 - kept - self.rate))
