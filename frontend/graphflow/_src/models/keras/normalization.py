"""The normalisation layers that came after TensorFlow 1.15."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Unpack

from graphflow._src.core import nest
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import TensorLike
from graphflow._src.keras import backend as K
from graphflow._src.keras.engine.layer import Layer
from graphflow._src.keras.typing import LayerOptions
from graphflow._src.nn import normalization as nn
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.blocks import sizes_of
from graphflow._src.variables.variable import Variable
from graphflow_format.ir import shapes

Axes = int | Sequence[int] | None


class _AlongAxes(Layer):
    supports_masking = True

    def __init__(
        self, axis: Axes = -1, epsilon: float = 1e-12, **kwargs: Unpack[LayerOptions]
    ) -> None:
        super().__init__(**kwargs)
        self.axis, self.epsilon = axis, epsilon

    def build(self, input_shape: TensorShape) -> None:
        given, self._shape = [] if self.axis is None else nest.flatten(self.axis), input_shape
        self.axes = sorted(shapes.axis_index(axis, len(input_shape)) for axis in given)

    def _weight(self, name: str, trainable: bool = True) -> Variable:
        shape = [self._known_size(self._shape, axis) for axis in self.axes]
        return self.add_weight(name, shape, initializer="zeros", trainable=trainable)

    def _spread(self, value: Operand) -> Tensor:
        """A value for the last few of the axes, in a shape that broadcasts against the input."""
        sizes = dict(zip(self.axes[::-1], map(int, value.shape[::-1]), strict=False))
        return arrays.reshape(value, [sizes.get(axis, 1) for axis in range(len(self._shape))])


class UnitNormalization(_AlongAxes):
    def call(self, inputs: Tensor) -> Tensor:
        return inputs * m.rsqrt(m.maximum(K.sum(inputs * inputs, self.axes, True), self.epsilon))


class RMSNormalization(_AlongAxes):
    def build(self, input_shape: TensorShape) -> None:
        super().build(input_shape)
        self.scale = self._weight("scale")

    def call(self, inputs: Tensor) -> Tensor:
        squares = K.mean(inputs * inputs, self.axes, True)
        return inputs * m.rsqrt(squares + self.epsilon) * self._spread(self.scale)


class GroupNormalization(_AlongAxes):
    def __init__(
        self, groups: int = 1, axis: int = -1, epsilon: float = 0.001, center: bool = True,
        scale: bool = True, **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(axis, epsilon, **kwargs)
        self.groups, self.center, self.scale = groups, center, scale

    def build(self, input_shape: TensorShape) -> None:
        super().build(input_shape)
        self.gamma = self._weight("gamma") if self.scale else None
        self.beta = self._weight("beta") if self.center else None

    def call(self, inputs: Tensor) -> Tensor:
        (axis,), sizes = self.axes, sizes_of(inputs)
        groups = sizes[axis] if self.groups == -1 else self.groups
        x = arrays.reshape(
            inputs, [*sizes[:axis], groups, sizes[axis] // groups, *sizes[axis + 1 :]]
        )
        within = [at for at in range(1, len(x.shape)) if at != axis]
        mean, variance = nn.moments(x, within, keep_dims=True)
        y = arrays.reshape((x - mean) * m.rsqrt(variance + self.epsilon), sizes)
        y = y if self.gamma is None else y * self._spread(self.gamma)
        return y if self.beta is None else y + self._spread(self.beta)


class Normalization(_AlongAxes):
    """The mean and the variance are arguments, or else weights that `adapt` has set."""

    def __init__(
        self, axis: Axes = -1, mean: TensorLike | None = None, variance: TensorLike | None = None,
        invert: bool = False, **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(axis, **kwargs)
        self.given, self.invert = [x for x in (mean, variance) if x is not None], invert

    def build(self, input_shape: TensorShape) -> None:
        super().build(input_shape)
        self.moments: list[Operand] = [convert_to_tensor(x, self.dtype) for x in self.given]
        if not self.given:
            self.moments = [self._weight(name, trainable=False) for name in ("mean", "variance")]
            self.add_weight("count", (), "int64", trainable=False)

    def call(self, inputs: Tensor) -> Tensor:
        mean, variance = map(self._spread, self.moments)
        x, deviation = m.cast(inputs, self.dtype), m.maximum(m.sqrt(variance), K.epsilon())
        return mean + x * deviation if self.invert else (x - mean) / deviation
