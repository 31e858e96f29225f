"""Gives a model that only predicts the labels and the loss to train it by."""

from __future__ import annotations

import enum
from collections.abc import Callable

from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.models.model import Model
from graphflow._src.nn import losses
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.reductions import reduce_mean
from graphflow_format.ir.dtypes import int64

LABELS, LOSS = "labels", "loss"


class Objective(enum.StrEnum):
    CROSS_ENTROPY = "cross-entropy"
    ONE_HOT_CROSS_ENTROPY = "one-hot-cross-entropy"
    BINARY_CROSS_ENTROPY = "binary-cross-entropy"
    SQUARED_ERROR = "squared-error"
    ABSOLUTE_ERROR = "absolute-error"


def _logits(y: Tensor, activation: str) -> Tensor:
    """What an output was before its activation, or the output itself if it has none."""
    source, is_reshaped = y, False
    while source.op.type in ("Identity", "IdentityN", "Reshape", "Squeeze"):
        is_reshaped |= source.op.type in ("Reshape", "Squeeze")
        source = source.op.inputs[source.value_index]
    if source.op.type in {"Softmax", "Sigmoid"} - {activation}:
        raise ValueError(f"it comes from a {source.op.type}, and this loss is for a {activation}")
    if source.op.type != activation:
        return y
    logits = source.op.inputs[0]
    return arrays.reshape(logits, arrays.shape(y)) if is_reshaped else logits


# The loss of each example, from the labels and an output.
_LOSSES: dict[Objective, Callable[[Tensor, Tensor], Tensor]] = {
    Objective.CROSS_ENTROPY: lambda labels, y: losses.sparse_softmax_cross_entropy_with_logits(
        labels=labels, logits=_logits(y, "Softmax")
    ),
    Objective.ONE_HOT_CROSS_ENTROPY: lambda labels, y: losses.softmax_cross_entropy_with_logits(
        labels=labels, logits=_logits(y, "Softmax")
    ),
    Objective.BINARY_CROSS_ENTROPY: lambda labels, y: losses.sigmoid_cross_entropy_with_logits(
        labels=labels, logits=_logits(y, "Sigmoid")
    ),
    Objective.SQUARED_ERROR: lambda labels, y: m.square(y - labels),
    Objective.ABSOLUTE_ERROR: lambda labels, y: m.abs(y - labels),
}


def add_objective(model: Model, objective: Objective, output: str) -> None:
    """Add the input `labels`, and the output `loss`: its mean. Raises ValueError."""
    if LABELS in model.inputs or LOSS in model.outputs:
        raise ValueError(f"the model already has an input {LABELS!r} or an output {LOSS!r}")
    y = model.element(output)
    if not isinstance(y, Tensor) or not y.dtype.is_floating:
        raise ValueError("it is not a tensor of floats")
    with model.graph.as_default(), name_scope("objective"):
        if objective is Objective.CROSS_ENTROPY:
            labels = given = arrays.placeholder(int64, y.shape[:-1], LABELS)
        else:
            # One number for each row may come as a vector or as a column, and is not broadcast.
            is_column = y.shape.rank == 2 and y.shape[1] == 1
            labels = arrays.placeholder(y.dtype, None if is_column else y.shape, LABELS)
            given = arrays.reshape(labels, arrays.shape(y))
        model.outputs[LOSS] = reduce_mean(_LOSSES[objective](given, y))
    model.inputs[LABELS] = labels
