"""optimize_loss, and the changes to gradients that it shares with slim."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from graphflow._src.core.build import convert_to_tensor, is_tensor
from graphflow._src.core.scopes import GraphKeys, get_collection
from graphflow._src.core.tensor import Tensor, TensorLike
from graphflow._src.ops import arrays, clip, random
from graphflow._src.ops.control import with_dependencies
from graphflow._src.ops.elementwise import scalar_mul
from graphflow._src.summary import ops as summary
from graphflow._src.train import optimizers
from graphflow._src.train.optimizer import Optimizer
from graphflow._src.train.step import get_global_step
from graphflow._src.variables import initializers
from graphflow._src.variables.scopes import get_variable, variable_scope

OPTIMIZER_CLS_NAMES: dict[str, Callable[..., Optimizer]] = {
    "Adagrad": optimizers.AdagradOptimizer,
    "Adam": optimizers.AdamOptimizer,
    "Ftrl": optimizers.FtrlOptimizer,
    "Momentum": lambda learning_rate: optimizers.MomentumOptimizer(learning_rate, 0.9),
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

Pairs = list[tuple[Any, Any]]


def multiply_gradients(
    grads_and_vars: Iterable[Any], gradient_multipliers: Mapping[Any, Any]
) -> Pairs:
    """The multipliers are keyed by variables, their names, or their ops' names."""

    def scaled(gradient: Any, variable: Any) -> Any:
        keys = [
            key
            for key in (variable, variable.name, variable.op.name)
            if key in gradient_multipliers
        ]
        return scalar_mul(gradient_multipliers[keys[0]], gradient) if keys else gradient

    return [(None if g is None else scaled(g, v), v) for g, v in grads_and_vars]


def _learning_rate(given: Any, decay: Any, step: Any) -> Any:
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


def _optimizer(given: Any, rate: Any) -> Any:
    if isinstance(given, Optimizer):
        return given
    if isinstance(given, str) and (given not in OPTIMIZER_CLS_NAMES or rate is None):
        raise ValueError(f"{given!r} must be in {list(OPTIMIZER_CLS_NAMES)}, with a learning_rate")
    make = OPTIMIZER_CLS_NAMES[given] if isinstance(given, str) else given
    return make() if rate is None else make(rate)


def summarize_gradients(
    pairs: Iterable[Any], values_tag: str | None, norm_tag: str | None
) -> list[Tensor]:
    """A histogram and a norm of each gradient. Tags are formats of `name`; None leaves one out."""
    made = []
    for gradient, variable in pairs:
        name = variable.op.name
        if gradient is not None and values_tag:
            values = getattr(gradient, "values", gradient)
            made.append(summary.histogram(values_tag.format(name=name), values))
        if gradient is not None and norm_tag:
            made.append(summary.scalar(norm_tag.format(name=name), clip.global_norm([gradient])))
    return made


def optimize_loss(
    loss: TensorLike, global_step: Any, learning_rate: Any, optimizer: Any,
    gradient_noise_scale: Any = None, gradient_multipliers: Any = None, clip_gradients: Any = None,
    learning_rate_decay_fn: Any = None, update_ops: Any = None, variables: Any = None,
    name: str | None = None, summaries: Any = None, colocate_gradients_with_ops: bool = False,
    increment_global_step: bool = True,
) -> Any:  # fmt: skip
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
        pairs: Pairs = chosen.compute_gradients(loss, variables)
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


def _noisy(gradient: Any, scale: Any) -> Any:
    dense = convert_to_tensor(gradient)
    return dense + random.truncated_normal(arrays.shape(dense), dtype=dense.dtype) * scale
