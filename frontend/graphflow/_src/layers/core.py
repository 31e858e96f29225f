"""Dense layers and flattening."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

from graphflow._src.core.naming import hidden, named
from graphflow._src.core.tensor import Tensor, TensorLike
from graphflow._src.layers.base import Declared, InputSpec, applied, looked_up
from graphflow._src.nn import activations
from graphflow._src.ops import arrays, linalg
from graphflow._src.ops.reductions import reduce_prod
from graphflow._src.variables import initializers


def activated(activation: Any, x: Tensor) -> Any:
    if activation is None or activation == "linear":
        return x
    if isinstance(activation, str):
        activation = looked_up(activations, "activation", activation)
    return activation(x)


def channels_first(data_format: str | None) -> bool:
    if (data_format or "channels_last").lower() not in ("channels_first", "channels_last"):
        raise ValueError(f"data_format must be channels_first or channels_last: {data_format!r}")
    return (data_format or "").lower() == "channels_first"


@dataclass(eq=False, repr=False)
class Affine(Declared):
    """The arguments that end the list of a layer with a kernel and a bias."""

    activation: Any = None
    use_bias: bool = True
    kernel_initializer: Any = None
    bias_initializer: Any = initializers.Zeros
    kernel_regularizer: Any = None
    bias_regularizer: Any = None
    activity_regularizer: Any = None
    kernel_constraint: Any = None
    bias_constraint: Any = None
    trainable: bool = True
    name: Any = None


@dataclass(eq=False, repr=False)
class _Units(Declared):
    units: int


@dataclass(eq=False, repr=False)
class Dense(Affine, _Units):
    def __post_init__(self) -> None:
        super().__post_init__()
        self.units = int(self.units)
        self.input_spec = InputSpec(min_ndim=2)

    def build(self, input_shape: Any) -> None:
        self.kernel = self._parameter("kernel", [self._known_size(input_shape, -1), self.units])
        self.bias = self._parameter("bias", [self.units]) if self.use_bias else None
        self.built = True

    def call(self, inputs: Tensor) -> Any:
        if (rank := len(inputs.shape)) == 2:
            y = linalg.matmul(inputs, self.kernel)
        else:
            y = linalg.tensordot(inputs, self.kernel, [[rank - 1], [0]])
            y.set_shape(inputs.shape[:-1].concatenate([self.units]))
        return activated(
            self.activation, activations.bias_add(y, self.bias) if self.use_bias else y
        )


@dataclass(eq=False, repr=False)
class Flatten(Declared):
    """Keeps the first axis. Channels that come first are moved last beforehand."""

    data_format: str | None = None
    _: KW_ONLY
    trainable: bool = True
    name: Any = None

    def call(self, inputs: Tensor) -> Tensor:
        if channels_first(self.data_format) and (rank := len(inputs.shape)) > 2:
            inputs = arrays.transpose(inputs, [0, *range(2, rank), 1])
        with hidden():
            if (rest := inputs.shape[1:]).is_fully_defined():
                width = math.prod(rest.as_list())
            else:
                width = reduce_prod(arrays.shape(inputs)[1:])
            return named(arrays.reshape(inputs, [arrays.dimension(inputs, 0), width]), "Reshape")


def dense(
    inputs: TensorLike, units: int, activation: Any = None, use_bias: bool = True,
    kernel_initializer: Any = None, bias_initializer: Any = initializers.Zeros,
    kernel_regularizer: Any = None, bias_regularizer: Any = None, activity_regularizer: Any = None,
    kernel_constraint: Any = None, bias_constraint: Any = None, trainable: bool = True,
    name: Any = None, reuse: Any = None,
) -> Any:  # fmt: skip
    """`activation(inputs @ kernel + bias)`, over the last axis."""
    return applied(Dense, **locals())


def flatten(inputs: TensorLike, name: Any = None, data_format: str = "channels_last") -> Any:
    return Flatten(data_format, name=name)(inputs)
