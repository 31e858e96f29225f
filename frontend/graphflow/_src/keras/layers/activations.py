"""Activations as layers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Unpack

from graphflow._src.core import nest
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.keras import activations
from graphflow._src.keras.engine.layer import Layer
from graphflow._src.keras.objects import Identifier
from graphflow._src.keras.typing import LayerOptions
from graphflow._src.nn.activations import softmax


class _Elementwise(Layer):
    supports_masking = True


class Activation(_Elementwise):
    """Applies an activation, which is a function or its name."""

    def __init__(self, activation: Identifier, **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        self.activation = activations.get(activation)

    def call(self, inputs: Tensor) -> Tensor:
        return self.activation(inputs)


class ReLU(_Elementwise):
    """The input from `threshold` up to `max_value`, and a slope of `negative_slope` below."""

    def __init__(
        self, max_value: float | None = None, negative_slope: float = 0, threshold: float = 0,
        **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        if (max_value or 0) < 0 or negative_slope < 0:
            raise ValueError("Neither max_value nor negative_slope may be negative")
        self.max_value, self.negative_slope, self.threshold = max_value, negative_slope, threshold

    def call(self, inputs: Tensor) -> Tensor:
        return activations.relu(inputs, self.negative_slope, self.max_value, self.threshold)


class LeakyReLU(_Elementwise):
    """The input where it is positive, and otherwise `alpha` times it."""

    def __init__(self, alpha: float = 0.3, **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        self.alpha = float(alpha)

    def call(self, inputs: Tensor) -> Tensor:
        return activations.relu(inputs, self.alpha)


class PReLU(_Elementwise):
    """A leaky ReLU that learns a slope for each element, or one along each of `shared_axes`."""

    shared_axes: int | Sequence[int] | None

    def __init__(
        self, alpha_initializer: Identifier = "zeros", alpha_regularizer: Identifier = None,
        alpha_constraint: Identifier = None, shared_axes: int | Sequence[int] | None = None,
        **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        self._keep(locals())

    def build(self, input_shape: TensorShape) -> None:
        axes, shared = range(1, len(input_shape)), nest.flatten(self.shared_axes)
        shape = [1 if axis in shared else self._known_size(input_shape, axis) for axis in axes]
        self.alpha = self._parameter("alpha", shape)
        self.built = True

    def call(self, inputs: Tensor) -> Tensor:
        return activations.relu(inputs) - self.alpha * activations.relu(-inputs)


class ELU(_Elementwise):
    """The input where it is positive, and otherwise `alpha * (exp(x) - 1)`."""

    def __init__(self, alpha: float = 1.0, **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        self.alpha = float(alpha)

    def call(self, inputs: Tensor) -> Tensor:
        return activations.elu(inputs, self.alpha)


class ThresholdedReLU(_Elementwise):
    """The input where it is above `theta`, and otherwise zero."""

    def __init__(self, theta: float = 1.0, **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        self.theta = float(theta)

    def call(self, inputs: Tensor) -> Tensor:
        return activations.relu(inputs, threshold=self.theta)


class Softmax(_Elementwise):
    """`exp(x)`, scaled to sum to 1 along `axis`."""

    def __init__(self, axis: int = -1, **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        self.axis = axis

    def call(self, inputs: Tensor) -> Tensor:
        return softmax(inputs, self.axis)
