"""A training step with its updates and clipping, and a loop that runs it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from graphflow.contrib.layers.optimizers import Pairs, multiply_gradients, summarize_gradients
from graphflow.framework.scopes import GraphKeys, add_to_collection, get_collection, name_scope
from graphflow.framework.tensor import Tensor
from graphflow.ops import elementwise
from graphflow.ops.clip import clip_by_norm
from graphflow.ops.control import with_dependencies
from graphflow.train.step import get_or_create_global_step

__all__ = [
    "add_gradients_summaries",
    "clip_gradient_norms",
    "create_train_op",
    "multiply_gradients",
]

_GLOBAL_STEP: Any = object()


def clip_gradient_norms(gradients_to_variables: Iterable[Any], max_norm: Any) -> Pairs:
    """Each gradient is clipped by its own norm."""
    return [
        (None if g is None else clip_by_norm(g, max_norm), v) for g, v in gradients_to_variables
    ]


def add_gradients_summaries(grads_and_vars: Iterable[Any]) -> list[Tensor]:
    return summarize_gradients(grads_and_vars, "{name}/gradient", "{name}/gradient_norm")


def create_train_op(
    total_loss: Tensor, optimizer: Any, global_step: Any = _GLOBAL_STEP, update_ops: Any = None,
    variables_to_train: Any = None, clip_gradient_norm: float = 0,
    summarize_gradients: bool = False, gate_gradients: int = 1, aggregation_method: Any = None,
    colocate_gradients_with_ops: bool = False, gradient_multipliers: Any = None,
    check_numerics: bool = True,
) -> Any:  # fmt: skip
    """The loss, as a tensor that takes a training step when it is computed."""
    step = get_or_create_global_step() if global_step is _GLOBAL_STEP else global_step
    updates = get_collection(GraphKeys.UPDATE_OPS) if update_ops is None else update_ops
    loss = with_dependencies(updates, total_loss) if updates else total_loss
    pairs = optimizer.compute_gradients(loss, variables_to_train, gate_gradients=gate_gradients)
    pairs = multiply_gradients(pairs, gradient_multipliers or {})
    if clip_gradient_norm > 0:
        pairs = clip_gradient_norms(pairs, clip_gradient_norm)
    if summarize_gradients:
        with name_scope("summarize_grads"):
            add_gradients_summaries(pairs)
    trained = optimizer.apply_gradients(pairs, global_step=step)
    with name_scope("train_op"):
        if check_numerics:
            loss = elementwise.check_numerics(loss, "LossTensor is inf or nan")
        train_op = with_dependencies([trained], loss)
    add_to_collection(GraphKeys.TRAIN_OP, train_op)
    return train_op
