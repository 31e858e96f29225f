"""Losses over lists of steps, and a model for each of several lengths."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from graphflow._src.core.scopes import name_scope
from graphflow._src.nn.losses import sparse_softmax_cross_entropy_with_logits
from graphflow._src.ops import arrays
from graphflow._src.ops.elementwise import add_n, cast
from graphflow._src.ops.reductions import reduce_sum
from graphflow._src.variables.scopes import get_variable_scope, variable_scope


def _cross_entropy(function: Any, labels: Any, logits: Any) -> Any:
    """1.15 calls a loss by keyword, 1.0 with the labels first, and 0.x with the logits first."""
    if function is None:
        function, labels = sparse_softmax_cross_entropy_with_logits, arrays.reshape(labels, [-1])
    signature = inspect.signature(function)
    try:
        signature.bind(labels=labels, logits=logits)
    except TypeError:
        labels_first = next(iter(signature.parameters)).startswith(("label", "target"))
        return function(labels, logits) if labels_first else function(logits, labels)
    return function(labels=labels, logits=logits)


def sequence_loss_by_example(
    logits: Sequence[Any],
    targets: Sequence[Any],
    weights: Sequence[Any],
    average_across_timesteps: bool = True,
    softmax_loss_function: Any = None,
    name: str | None = None,
) -> Any:
    """The weighted cross entropy of each sequence."""
    if len(set(lengths := [*map(len, (logits, targets, weights))])) > 1:
        raise ValueError(f"logits, targets and weights must have one length, not {lengths}")
    with name_scope(name, "sequence_loss_by_example", [*logits, *targets, *weights]):
        steps = zip(logits, targets, weights, strict=True)
        total = add_n([_cross_entropy(softmax_loss_function, t, x) * w for x, t, w in steps])
        return total / (add_n(weights) + 1e-12) if average_across_timesteps else total


def sequence_loss(
    logits: Sequence[Any],
    targets: Sequence[Any],
    weights: Sequence[Any],
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    softmax_loss_function: Any = None,
    name: str | None = None,
) -> Any:
    with name_scope(name, "sequence_loss", [*logits, *targets, *weights]):
        options = average_across_timesteps, softmax_loss_function
        total = reduce_sum(sequence_loss_by_example(logits, targets, weights, *options))
        if not average_across_batch:
            return total
        return total / cast(arrays.shape(targets[0])[0], total.dtype)


def model_with_buckets(
    encoder_inputs: Sequence[Any],
    decoder_inputs: Sequence[Any],
    targets: Sequence[Any],
    weights: Sequence[Any],
    buckets: Sequence[tuple[int, int]],
    seq2seq: Callable[..., Any],
    softmax_loss_function: Any = None,
    per_example_loss: bool = False,
    name: str | None = None,
) -> tuple[list[Any], list[Any]]:
    """The outputs and the loss for each pair of lengths in `buckets`, with shared variables."""
    longest_in, longest_out = map(max, zip(*buckets, strict=True))
    if len(encoder_inputs) < longest_in or min(len(targets), len(weights)) < longest_out:
        raise ValueError(
            f"The buckets need {longest_in} encoder inputs, and {longest_out} targets and weights"
        )
    loss: Any = sequence_loss_by_example if per_example_loss else sequence_loss
    outputs, losses = [], []
    with name_scope(name, "model_with_buckets", [*encoder_inputs, *decoder_inputs]):
        for index, (read, written) in enumerate(buckets):
            with variable_scope(get_variable_scope(), reuse=index > 0):
                logits, _ = seq2seq(encoder_inputs[:read], decoder_inputs[:written])
                steps = logits, targets[:written], weights[:written]
                outputs.append(logits)
                losses.append(loss(*steps, softmax_loss_function=softmax_loss_function))
    return outputs, losses
