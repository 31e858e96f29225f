"""Losses over lists of steps, and a model for each of several lengths."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence

from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.nn.losses import sparse_softmax_cross_entropy_with_logits
from graphflow._src.ops import arrays
from graphflow._src.ops.elementwise import add_n, cast
from graphflow._src.ops.reductions import reduce_sum
from graphflow._src.variables.scopes import get_variable_scope, variable_scope


def _cross_entropy(
    function: Callable[..., Tensor] | None, labels: TensorLike, logits: TensorLike
) -> Tensor:
    """Call a loss that was written for any release of TensorFlow.

    1.15 passes keywords, 1.0 the labels first, and 0.x the logits first.
    """
    if function is None:
        labels = arrays.reshape(labels, [-1])
        return sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
    signature = inspect.signature(function)
    try:
        signature.bind(labels=labels, logits=logits)
    except TypeError:
        labels_first = next(iter(signature.parameters)).startswith(("label", "target"))
        return function(labels, logits) if labels_first else function(logits, labels)
    return function(labels=labels, logits=logits)


def sequence_loss_by_example(
    logits: Sequence[TensorLike],
    targets: Sequence[TensorLike],
    weights: Sequence[TensorLike],
    average_across_timesteps: bool = True,
    softmax_loss_function: Callable[..., Tensor] | None = None,
    name: str | None = None,
) -> Tensor:
    """The weighted cross entropy of each sequence."""
    if len(set(lengths := [*map(len, (logits, targets, weights))])) > 1:
        raise ValueError(f"logits, targets and weights must have one length, not {lengths}")
    with name_scope(name, "sequence_loss_by_example", [*logits, *targets, *weights]):
        steps = zip(logits, targets, weights, strict=True)
        total = add_n([_cross_entropy(softmax_loss_function, t, x) * w for x, t, w in steps])
        return total / (add_n(weights) + 1e-12) if average_across_timesteps else total


def sequence_loss(
    logits: Sequence[TensorLike],
    targets: Sequence[TensorLike],
    weights: Sequence[TensorLike],
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    softmax_loss_function: Callable[..., Tensor] | None = None,
    name: str | None = None,
) -> Tensor:
    """The weighted cross entropy of a batch of sequences, as a scalar."""
    with name_scope(name, "sequence_loss", [*logits, *targets, *weights]):
        options = average_across_timesteps, softmax_loss_function
        total = reduce_sum(sequence_loss_by_example(logits, targets, weights, *options))
        if not average_across_batch:
            return total
        return total / cast(arrays.shape(targets[0])[0], total.dtype)


def model_with_buckets(
    encoder_inputs: Sequence[TensorLike],
    decoder_inputs: Sequence[TensorLike],
    targets: Sequence[TensorLike],
    weights: Sequence[TensorLike],
    buckets: Sequence[tuple[int, int]],
    seq2seq: Callable[..., tuple[list[Tensor], object]],
    softmax_loss_function: Callable[..., Tensor] | None = None,
    per_example_loss: bool = False,
    name: str | None = None,
) -> tuple[list[list[Tensor]], list[Tensor]]:
    """The outputs and the loss for each pair of lengths in `buckets`, with shared variables."""
    longest_in, longest_out = map(max, zip(*buckets, strict=True))
    if len(encoder_inputs) < longest_in or min(len(targets), len(weights)) < longest_out:
        raise ValueError(
            f"The buckets need {longest_in} encoder inputs, and {longest_out} targets and weights"
        )
    loss: Callable[..., Tensor] = sequence_loss_by_example if per_example_loss else sequence_loss
    outputs, losses = [], []
    with name_scope(name, "model_with_buckets", [*encoder_inputs, *decoder_inputs]):
        for index, (encoder_length, decoder_length) in enumerate(buckets):
            with variable_scope(get_variable_scope(), reuse=index > 0):
                logits, _ = seq2seq(
                    encoder_inputs[:encoder_length], decoder_inputs[:decoder_length]
                )
                steps = logits, targets[:decoder_length], weights[:decoder_length]
                outputs.append(logits)
                losses.append(loss(*steps, softmax_loss_function=softmax_loss_function))
    return outputs, losses
