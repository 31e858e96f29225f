"""The loss of a batch of sequences."""

from __future__ import annotations

from collections.abc import Callable

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.naming import composite, named, visible
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.nn.losses import sparse_softmax_cross_entropy_with_logits
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.reductions import reduce_sum


def sequence_loss(
    logits: TensorLike,
    targets: TensorLike,
    weights: TensorLike,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    sum_over_timesteps: bool = False,
    sum_over_batch: bool = False,
    softmax_loss_function: Callable[..., Tensor] | None = None,
    name: str | None = None,
) -> Tensor:
    """The weighted cross entropy of [batch, time, classes] logits, reduced as the options say.

    An average divides by the sum of the weights, and a sum by the number that are not zero.
    """
    summed = sum_over_batch or sum_over_timesteps
    if summed and (average_across_batch or average_across_timesteps):
        raise ValueError("With a sum_over option, both average_across options must be false")
    with composite(name, "sequence_loss", [logits, targets, weights]):
        x, labels = convert_to_tensor(logits), convert_to_tensor(targets)
        w = convert_to_tensor(weights, x.dtype)
        if [each.shape.rank for each in (x, labels, w)] != [3, 2, 2]:
            raise ValueError(
                "logits must be [batch, time, classes], and targets and weights [batch, time],"
                f" not {x.shape}, {labels.shape} and {w.shape}"
            )
        flat = arrays.reshape(labels, [-1]), arrays.reshape(x, [-1, arrays.dimension(x, 2)])
        with visible():  # the function may make variables
            loss = softmax_loss_function or sparse_softmax_cross_entropy_with_logits
            each = loss(labels=flat[0], logits=flat[1])
        losses = arrays.reshape(each, arrays.shape(w)) * w
        reduced = (
            average_across_batch or sum_over_batch,
            average_across_timesteps or sum_over_timesteps,
        )
        if not (axes := [axis for axis in (0, 1) if reduced[axis]]):
            return named(losses, "Reshape_3")
        counts = m.cast(m.not_equal(w, 0), x.dtype) if summed else w
        return named(m.div_no_nan(reduce_sum(losses, axes), reduce_sum(counts, axes)), "div_no_nan")
