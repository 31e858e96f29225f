"""keras.activations."""

from __future__ import annotations

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import Activation, TensorLike
from graphflow._src.keras import objects
from graphflow._src.keras.backend.arithmetic import clip
from graphflow._src.nn import activations as nn
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.indexing import where_v2


def linear(x: Tensor) -> Tensor:
    """`x` as it is."""
    return x


def relu(
    x: TensorLike, alpha: float = 0.0, max_value: float | None = None, threshold: float = 0
) -> Tensor:
    """`x` from `threshold` up to `max_value`, and a slope of `alpha` below."""
    x = convert_to_tensor(x)
    if alpha and max_value is None and not threshold:
        return nn.leaky_relu(x, alpha)
    if max_value == 6 and not threshold:
        y = nn.relu6(x)
    else:
        y = x * m.cast(x > threshold, x.dtype) if threshold else nn.relu(x)
        y = y if max_value is None else clip(y, 0.0, max_value)
    return y - alpha * nn.relu(threshold - x) if alpha else y


def elu(x: TensorLike, alpha: float = 1.0) -> Tensor:
    """`x` where it is positive, and otherwise `alpha * (exp(x) - 1)`."""
    y = nn.elu(x)
    return y if alpha == 1 else where_v2(y > 0, y, alpha * y)


def selu(x: TensorLike) -> Tensor:
    """The scaled ELU, which keeps a mean of 0 and a variance of 1."""
    return nn.selu(x)


def softmax(x: TensorLike, axis: int = -1) -> Tensor:
    """`exp(x)`, scaled to sum to 1 along `axis`."""
    x = convert_to_tensor(x)
    if x.shape.rank == 1:
        raise ValueError(f"softmax needs a batch of vectors, not {x!r}")
    # As in TensorFlow, a cross-entropy goes back to the logits only of a matrix, and else clips.
    return nn.softmax(x) if x.shape.rank == 2 else arrays.identity(nn.softmax(x, axis))


def softplus(x: TensorLike) -> Tensor:
    """`log(1 + exp(x))`."""
    return nn.softplus(x)


def softsign(x: TensorLike) -> Tensor:
    """`x / (1 + abs(x))`."""
    return nn.softsign(x)


def tanh(x: TensorLike) -> Tensor:
    """The hyperbolic tangent."""
    return m.tanh(x)


def sigmoid(x: TensorLike) -> Tensor:
    """`1 / (1 + exp(-x))`."""
    return m.sigmoid(x)


def hard_sigmoid(x: TensorLike) -> Tensor:
    """`0.2 * x + 0.5`, limited to [0, 1]."""
    return clip(convert_to_tensor(x) * 0.2 + 0.5, 0.0, 1.0)


def exponential(x: TensorLike) -> Tensor:
    """`exp(x)`."""
    return m.exp(x)


def serialize(activation: Activation) -> objects.Serialized:
    """An activation's name."""
    return objects.serialize_keras_object(activation)


def deserialize(
    name: objects.Identifier, custom_objects: objects.CustomObjects = None
) -> Activation | None:
    """The activation of this name."""
    known = objects.defined_in(globals()) | {"softmax_v2": softmax}
    found: Activation | None = objects.deserialize_keras_object(
        name, known, custom_objects, "activation function"
    )
    return found


def get(identifier: objects.Identifier) -> Activation:
    """The activation that an argument stands for. None is `linear`."""
    return deserialize(identifier) or linear
