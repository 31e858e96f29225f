"""The activations that came after TensorFlow 1.15, and those that Keras 3 changed."""

from __future__ import annotations

import math
from collections.abc import Callable

from graphflow._src.core.tensor import Tensor
from graphflow._src.keras import activations
from graphflow._src.keras import backend as K
from graphflow._src.nn import activations as nn
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.indexing import where_v2


def gelu(x: Tensor, approximate: bool = False) -> Tensor:
    if approximate:
        return 0.5 * x * (1 + m.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return 0.5 * x * (1 + m.erf(x / math.sqrt(2)))


def hard_sigmoid(x: Tensor) -> Tensor:
    """Keras 3's has a slope of 1/6, and Keras 2's of 1/5."""
    return nn.relu6(x + 3) / 6


def hard_silu(x: Tensor) -> Tensor:
    return x * hard_sigmoid(x)


def leaky_relu(x: Tensor, negative_slope: float = 0.2) -> Tensor:
    return nn.leaky_relu(x, negative_slope)


def mish(x: Tensor) -> Tensor:
    return x * m.tanh(nn.softplus(x))


def celu(x: Tensor, alpha: float = 1.0) -> Tensor:
    return alpha * nn.elu(x / alpha)


def glu(x: Tensor, axis: int = -1) -> Tensor:
    values, gates = arrays.split(x, 2, axis)
    return values * m.sigmoid(gates)


def hard_tanh(x: Tensor) -> Tensor:
    return K.clip(x, -1.0, 1.0)


def tanh_shrink(x: Tensor) -> Tensor:
    return x - m.tanh(x)


def soft_shrink(x: Tensor, threshold: float = 0.5) -> Tensor:
    return x - K.clip(x, -threshold, threshold)


def hard_shrink(x: Tensor, threshold: float = 0.5) -> Tensor:
    return where_v2(abs(x) > threshold, x, 0)


def squareplus(x: Tensor, b: float = 4) -> Tensor:
    return (x + m.sqrt(x * x + b)) / 2


def log_softmax(x: Tensor, axis: int = -1) -> Tensor:
    return nn.log_softmax(x, axis)


def log_sigmoid(x: Tensor) -> Tensor:
    return -nn.softplus(-x)


def relu6(x: Tensor) -> Tensor:
    return activations.relu(x, max_value=6)


def silu(x: Tensor) -> Tensor:
    return nn.swish(x)


Activations = dict[str, Callable[..., Tensor]]
_ADDED: list[Callable[..., Tensor]] = [
    *(gelu, hard_silu, leaky_relu, mish, celu, glu, hard_tanh, tanh_shrink, soft_shrink),
    *(hard_shrink, squareplus, log_softmax, log_sigmoid, silu, relu6),
]
OF_TENSORFLOW_2: Activations = {x.__name__: x for x in _ADDED}
OF_TENSORFLOW_2 |= {"swish": silu, "hard_swish": hard_silu, "log_softmax_v2": log_softmax}
OF_KERAS_3: Activations = OF_TENSORFLOW_2 | {"hard_sigmoid": hard_sigmoid}
