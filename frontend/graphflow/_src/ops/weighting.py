"""Lining up labels, predictions and weights, for losses and metrics."""

from __future__ import annotations

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.elementwise import cast, equal
from graphflow._src.ops.indexing import where_v2


def _without_spare_axis(x: Tensor, other: Tensor, excess: int) -> Tensor:
    """`x` without a last axis of size 1, if its rank is one more than `excess` above `other`'s."""
    if x.type.rank == 0 or not x.shape[-1].is_compatible_with(1):
        return x
    if x.type.rank is not None and other.type.rank is not None:
        return arrays.squeeze(x, [-1]) if x.type.rank - other.type.rank == excess + 1 else x
    spare = where_v2(arrays.rank(x) - arrays.rank(other) > excess, 1, 0)
    return arrays.reshape(x, arrays.shape(x)[: arrays.rank(x) - spare])


def same_rank(labels: TensorLike, predictions: TensorLike, excess: int = 0) -> list[Tensor]:
    """Drops a last axis of size 1 that keeps the predictions from having `excess` more axes."""
    truth, guess = convert_to_tensor(labels), convert_to_tensor(predictions)
    return [_without_spare_axis(truth, guess, -excess), _without_spare_axis(guess, truth, excess)]


def aligned_weights(weights: TensorLike, values: Tensor) -> Tensor:
    """Weights with a last axis of size 1 dropped or added, if that gives them `values`' rank."""
    w = _without_spare_axis(convert_to_tensor(weights), values, 0)
    if w.type.rank and values.type.rank == w.type.rank + 1:
        return arrays.expand_dims(w, -1)
    return w


def broadcast_weights(weights: TensorLike, values: TensorLike) -> Tensor:
    """A weight for each value. Weights are a scalar, or have the rank of the values."""
    x = convert_to_tensor(values)
    w = cast(convert_to_tensor(weights, dtype_hint=x.dtype), x.dtype)
    if w.type.shape and x.type.shape is not None:
        sizes = zip(w.type.shape, x.type.shape, strict=False)
        if w.type.rank != x.type.rank or any(
            b is not None and a not in (None, 1, b) for a, b in sizes
        ):
            raise ValueError(
                f"weights can not be broadcast to values: weights of shape {w.shape} must be a"
                f" scalar, or have a size of 1 or the same size on each axis of {x.shape}"
            )
    if w.type.rank != 0 and None in (w.type.rank, x.type.rank):
        fits = equal(arrays.rank(w), 0) | equal(arrays.rank(w), arrays.rank(x))
        w = checked(w, fits, "weights can not be broadcast to values, which have another rank")
    return arrays.broadcast_to(w, arrays.shape(x))
