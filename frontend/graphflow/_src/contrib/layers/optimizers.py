"""optimize_loss, and the changes to gradients that it shares with slim."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from graphflow._src.core.build import convert_to_tensor, is_tensor
from graphflow._src.core.indexed_slices import IndexedSlices
from graphflow._src.core.scopes import GraphKeys, get_collection
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.typing import Dependency, Gradient, TensorLike
from graphflow._src.ops import arrays, clip, random
from graphflow._src.ops.control import with_dependencies
from graphflow._src.ops.elementwise import scalar_mul
from graphflow._src.summary import ops as summary
from graphflow._src.train import optimizers
from graphflow._src.train.optimizer import Optimizer
from graphflow._src.train.step import get_global_step
from graphflow._src.variables import initializers
from graphflow._src.variables.scopes import get_variable, variable_scope
from graphflow._src.variables.variable import Variable

OPTIMIZER_CLS_NAMES: dict[str, Callable[..., Optimizer]] = {
    "Adagrad": optimizers.AdagradOptimizer,
    "Adam": optimizers.AdamOptimizer,
    "Ftrl": optimizers.FtrlOptimizer,
    "Momentum": functools.partial(optimizers.MomentumOptimizer, momentum=0.9),
    "RMSProp": optimizers.RMSPropOptimizer,
    "SGD": optimizers.GradientDescentOptimizer,
}
OPTIMIZER_SUMMARIES = [
    "learning_rate",
    "loss",
    "gradients",
    "gradient_norm",
    "global_gradient_norm",
]

# A variable with its gradient, which is None if the loss does not depend on it.
GradAndVar = tuple[Gradient | None, Variable]
# Factors for gradients, keyed by variables, their names, or their ops' names.
Multipliers = Mapping[Variable | str, TensorLike]


def multiply_gradients(
    grads_and_vars: Iterable[GradAndVar], gradient_multipliers: Multipliers
) -> list[GradAndVar]:
    """Scale the gradients of the variables that have a multiplier, by variable or by name."""

    def scaled(gradient: Gradient, variable: Variable) -> Gradient:
        keys = [
            key
            for key in (variable, variable.name, variable.op.name)
            if key in gradient_multipliers
        ]
        return scalar_mul(gradient_multipliers[keys[0]], gradient) if keys else gradient

    return [(None if g is None else scaled(g, v), v) for g, v in grads_and_vars]


def _learning_rate(
    given: float | Operand | None, decay: Callable[..., Tensor] | None, step: Variable | None
) -> float | Operand | None:
    rate = given
    if given is not None and not is_tensor(given):
        if not isinstance(given, float) or given < 0:
            raise ValueError(f"learning_rate must be a float >= 0 or a tensor, not {given!r}")
        rate = get_variable(
            "learning_rate", [], None, initializers.Constant(given), trainable=False
        )
    if rate is None or decay is None:
        return rate
    if step is None:
        raise ValueError("learning_rate_decay_fn needs a global_step")
    return decay(rate, step)


def _optimizer(
    given: str | Optimizer | Callable[..., Optimizer], rate: float | Operand | None
) -> Optimizer:
    if isinstance(given, Optimizer):
        return given
    if isinstance(given, str) and (given not in OPTIMIZER_CLS_NAMES or rate is None):
        raise ValueError(f"{given!r} must be in {list(OPTIMIZER_CLS_NAMES)}, with a learning_rate")
    make = OPTIMIZER_CLS_NAMES[given] if isinstance(given, str) else given
    return make() if rate is None else make(rate)


def summarize_gradients(
    pairs: Iterable[GradAndVar], values_tag: str | None, norm_tag: str | None
) -> list[Tensor]:
    """A histogram and a norm of each gradient. Tags are formats of `name`; None leaves one out."""
    made = []
    for gradient, variable in pairs:
        name = variable.op.name
        if gradient is not None and values_tag:
            values = gradient.values if isinstance(gradient, IndexedSlices) else gradient
            made.append(summary.histogram(values_tag.format(name=name), values))
        if gradient is not None and norm_tag:
            made.append(summary.scalar(norm_tag.format(name=name), clip.global_norm([gradient])))
    return made


def optimize_loss(
    loss: TensorLike,
    global_step: Variable | None,
    learning_rate: float | Operand | None,
    optimizer: str | Optimizer | Callable[..., Optimizer],
    gradient_noise_scale: TensorLike | None = None,
    gradient_multipliers: Multipliers | None = None,
    clip_gradients: float | Callable[[list[GradAndVar]], Iterable[GradAndVar]] | None = None,
    learning_rate_decay_fn: Callable[..., Tensor] | None = None,
    update_ops: Collection[Dependency] | None = None,
    variables: Sequence[Variable] | None = None,
    name: str | None = None,
    summaries: Collection[str] | None = None,
    colocate_gradients_with_ops: bool = False,
    increment_global_step: bool = True,
) -> Tensor:
    """The loss, as a tensor that takes a training step when it is computed."""
    wanted = ["loss", "learning_rate", "global_gradient_norm"] if summaries is None else summaries
    if unknown := set(wanted) - set(OPTIMIZER_SUMMARIES):
        raise ValueError(f"summaries must be among {OPTIMIZER_SUMMARIES}, not {sorted(unknown)}")

    def summarize_norm(label: str) -> None:
        if {"global_gradient_norm", "gradient_norm"} & set(wanted):
            summary.scalar(f"global_norm/{label}", clip.global_norm(g for g, _ in pairs))

    step = get_global_step() if global_step is None else global_step
    with variable_scope(name, "OptimizeLoss", [loss, step]):
        updates = get_collection(GraphKeys.UPDATE_OPS) if update_ops is None else update_ops
        loss = with_dependencies(updates, loss) if updates else convert_to_tensor(loss)
        rate = _learning_rate(learning_rate, learning_rate_decay_fn, step)
        if rate is not None and "learning_rate" in wanted:
            summary.scalar("learning_rate", rate)
        chosen = _optimizer(optimizer, rate)
        pairs: list[GradAndVar] = chosen.compute_gradients(loss, variables)
        if gradient_noise_scale is not None:
            pairs = [(None if g is None else _noisy(g, gradient_noise_scale), v) for g, v in pairs]
        pairs = multiply_gradients(pairs, gradient_multipliers or {})
        summarize_norm("gradient_norm")
        if callable(clip_gradients):
            pairs = list(clip_gradients(pairs))
        elif clip_gradients is not None:
            clipped, _ = clip.clip_by_global_norm([g for g, _ in pairs], clip_gradients)
            pairs = [(g, v) for g, (_, v) in zip(clipped, pairs, strict=True)]
        if "loss" in wanted:
            summary.scalar("loss", loss)
        tags = (f"{x}/{{name}}_0" if x in wanted else None for x in ("gradients", "gradient_norm"))
        summarize_gradients(pairs, *tags)
        if clip_gradients is not None:
            summarize_norm("clipped_gradient_norm")
        trained = chosen.apply_gradients(pairs, step if increment_global_step else None, "train")
        return with_dependencies([trained], loss)


def _noisy(gradient: Gradient, scale: TensorLike) -> Tensor:
    dense = convert_to_tensor(gradient)
    return dense + random.truncated_normal(arrays.shape(dense), dtype=dense.dtype) * scale
