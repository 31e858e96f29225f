"""keras.regularizers."""

from __future__ import annotations

from collections.abc import Callable

from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.keras import backend as K
from graphflow._src.keras import objects
from graphflow._src.ops.elementwise import add_n, square


class Regularizer(objects.Configured):
    """A function from a weight, or a layer's output, to a loss."""

    def __call__(self, x: Operand) -> Tensor:
        return K.constant(0.0)


class L1L2(Regularizer):
    """`l1` times the sum of the absolute values, plus `l2` times that of the squares."""

    def __init__(self, l1: float = 0.0, l2: float = 0.0) -> None:
        self.l1, self.l2 = float(l1), float(l2)

    def __call__(self, x: Operand) -> Tensor:
        terms = [w * K.sum(size(x)) for w, size in ((self.l1, abs), (self.l2, square)) if w]
        return add_n(terms) if terms else super().__call__(x)


def l1(l: float = 0.01) -> L1L2:  # noqa: E741
    """A penalty on the sum of the absolute values."""
    return L1L2(l1=l)


def l2(l: float = 0.01) -> L1L2:  # noqa: E741
    """A penalty on the sum of the squares."""
    return L1L2(l2=l)


def l1_l2(l1: float = 0.01, l2: float = 0.01) -> L1L2:
    """Penalties on the absolute values and on the squares."""
    return L1L2(l1, l2)


def serialize(regularizer: objects.Identifier) -> objects.Serialized:
    """A regularizer's class and config."""
    return objects.serialize_keras_object(regularizer)


def deserialize(
    config: objects.Identifier, custom_objects: objects.CustomObjects = None
) -> Callable[[Operand], Tensor] | None:
    """The regularizer of this name or config."""
    known = objects.defined_in(globals()) | {"L1": L1L2, "L2": L1L2}
    found = objects.deserialize_keras_object(config, known, custom_objects, "regularizer")
    made: Callable[[Operand], Tensor] | None = found() if found in (l1, l2, l1_l2) else found
    return made


def get(identifier: objects.Identifier) -> Callable[[Operand], Tensor] | None:
    """The regularizer that an argument stands for."""
    return deserialize(identifier)
