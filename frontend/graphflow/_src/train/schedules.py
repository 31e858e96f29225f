"""Learning rates as functions of the global step."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence

from graphflow._src.core.build import convert_to_tensor, is_tensor
from graphflow._src.core.naming import composite, named, reserve
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import elementwise as m
from graphflow._src.ops import random
from graphflow._src.ops.indexing import where_v2


@contextlib.contextmanager
def _schedule(
    name: str, learning_rate: TensorLike, global_step: TensorLike | None, *others: TensorLike
) -> Iterator[tuple[str, list[Tensor]]]:
    """The name for the result, and the arguments as tensors of the learning rate's dtype."""
    if global_step is None:
        raise ValueError(f"global_step is required for {name}")
    with composite(name, name, [learning_rate, global_step, *others]) as scope:
        rate = convert_to_tensor(learning_rate, name="initial_learning_rate")
        yield scope, [rate, *(m.cast(x, rate.dtype) for x in (global_step, *others))]


def _periods(step: Tensor, length: Tensor, staircase: bool) -> Tensor:
    return m.floor(step / length) if staircase else step / length


def _half_cosine(fraction: Tensor) -> Tensor:
    return 0.5 * (1 + m.cos(math.pi * fraction))


def exponential_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    decay_rate: TensorLike,
    staircase: bool = False,
    name: str | None = None,
) -> Tensor:
    """`learning_rate * decay_rate ** t`, where t is `global_step / decay_steps`.

    With `staircase`, t is rounded down.
    """
    given = learning_rate, global_step, decay_steps, decay_rate
    with _schedule(name or "ExponentialDecay", *given) as (scope, tensors):
        rate, step, length, decay = tensors
        return m.multiply(rate, decay ** _periods(step, length, staircase), scope)


def natural_exp_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    decay_rate: TensorLike,
    staircase: bool = False,
    name: str | None = None,
) -> Tensor:
    """`learning_rate * exp(-decay_rate * t)`, with t as in `exponential_decay`."""
    factor = m.exp(m.negative(decay_rate))
    return exponential_decay(learning_rate, global_step, decay_steps, factor, staircase, name)


def inverse_time_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    decay_rate: TensorLike,
    staircase: bool = False,
    name: str | None = None,
) -> Tensor:
    """`learning_rate / (1 + decay_rate * t)`, with t as in `exponential_decay`."""
    given = learning_rate, global_step, decay_steps, decay_rate
    with _schedule(name or "InverseTimeDecay", *given) as (scope, tensors):
        rate, step, length, decay = tensors
        return m.divide(rate, 1 + decay * _periods(step, length, staircase), scope)


def polynomial_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    end_learning_rate: TensorLike = 0.0001,
    power: TensorLike = 1.0,
    cycle: bool = False,
    name: str | None = None,
) -> Tensor:
    """Falls to `end_learning_rate` over `decay_steps`, as a power of the share that is left.

    With `cycle`, each time the end is passed it moves to the next multiple of `decay_steps`.
    """
    given = learning_rate, global_step, decay_steps, end_learning_rate, power
    with _schedule(name or "PolynomialDecay", *given) as (scope, tensors):
        rate, step, length, end, exponent = tensors
        if cycle:
            length *= m.maximum(m.ceil(step / length), 1)
        return m.add((rate - end) * (1 - m.minimum(step, length) / length) ** exponent, end, scope)


def cosine_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    alpha: TensorLike = 0.0,
    name: str | None = None,
) -> Tensor:
    """Falls along half a cosine wave to `alpha * learning_rate`, over `decay_steps`."""
    given = learning_rate, global_step, decay_steps, alpha
    with _schedule(name or "CosineDecay", *given) as (_, tensors):
        rate, step, length, floor = tensors
        wave = _half_cosine(m.minimum(step, length) / length)
        return named(rate * ((1 - floor) * wave + floor), "Mul_3")


def cosine_decay_restarts(
    learning_rate: TensorLike,
    global_step: TensorLike,
    first_decay_steps: TensorLike,
    t_mul: TensorLike = 2.0,
    m_mul: TensorLike = 1.0,
    alpha: TensorLike = 0.0,
    name: str | None = None,
) -> Tensor:
    """`cosine_decay` again and again, each time `t_mul` times as long and `m_mul` times as high."""
    given = learning_rate, global_step, first_decay_steps, t_mul, m_mul, alpha
    with _schedule(name or "SGDRDecay", *given) as (scope, tensors):
        rate, step, first, growth, fade, floor = tensors
        # The periods form a geometric series, unless they are all of one length.
        elapsed, even = step / first, m.equal(growth, 1)
        restarts = m.floor(
            where_v2(even, elapsed, m.log(1 - elapsed * (1 - growth)) / m.log(growth))
        )
        period = growth**restarts
        begun = where_v2(even, restarts, (1 - period) / (1 - growth))
        wave = fade**restarts * _half_cosine((elapsed - begun) / period)
        return m.multiply(rate, (1 - floor) * wave + floor, scope)


def _linear_cosine(name: str, noise: Callable[[Tensor], TensorLike], *given: TensorLike) -> Tensor:
    with _schedule(name, *given) as (scope, tensors):
        rate, step, length, periods, alpha, beta = tensors
        step = m.minimum(step, length)
        line = (length - step) / length + noise(step)
        wave = _half_cosine(2 * periods * step / length)
        return m.multiply(rate, (alpha + line) * wave + beta, scope)


def linear_cosine_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    num_periods: TensorLike = 0.5,
    alpha: TensorLike = 0.0,
    beta: TensorLike = 0.001,
    name: str | None = None,
) -> Tensor:
    """A cosine of `num_periods` periods under a line that falls over `decay_steps`."""
    given = learning_rate, global_step, decay_steps, num_periods, alpha, beta
    return _linear_cosine(name or "LinearCosineDecay", lambda step: 0, *given)


def noisy_linear_cosine_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    initial_variance: TensorLike = 1.0,
    variance_decay: TensorLike = 0.55,
    num_periods: TensorLike = 0.5,
    alpha: TensorLike = 0.0,
    beta: TensorLike = 0.001,
    name: str | None = None,
) -> Tensor:
    """`linear_cosine_decay` with normal noise on its line, which fades as the step grows."""

    def noise(step: Tensor) -> Tensor:
        variance = initial_variance / (1 + step) ** variance_decay
        return random.normal([], stddev=m.sqrt(variance), dtype=step.dtype)

    given = learning_rate, global_step, decay_steps, num_periods, alpha, beta
    return _linear_cosine(name or "NoisyLinearCosineDecay", noise, *given)


def piecewise_constant(
    x: TensorLike,
    boundaries: Sequence[TensorLike],
    values: Sequence[TensorLike],
    name: str | None = None,
) -> Tensor:
    """values[i] while boundaries[i - 1] < x <= boundaries[i]."""
    if len(boundaries) != len(values) - 1:
        raise ValueError("There must be one more value than there are boundaries")
    reserve(*("Const" for x in (x, *boundaries, *values) if not is_tensor(x)))
    with composite(name, "PiecewiseConstant", [x, boundaries, values]):
        step = convert_to_tensor(x)
        *earlier, result = (convert_to_tensor(value) for value in values)
        if any(value.dtype is not result.dtype for value in earlier):
            raise ValueError("All values must have the same dtype")
        for boundary, value in reversed(list(zip(boundaries, earlier, strict=True))):
            limit = m.cast(boundary, step.dtype) if is_tensor(boundary) else boundary
            result = where_v2(step <= limit, value, result)
        return named(result, "case/cond/Merge")


piecewise_constant_decay = piecewise_constant
