"""The function by which a caller runs a plan, generated so that a small step costs little more."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

import numpy as np

from graphflow_backends.runtime.fork import Fork
from graphflow_backends.runtime.plan import Plan
from graphflow_backends.runtime.sequence import Step
from graphflow_backends.templates import function, numbered
from graphflow_format.ir.dtypes import Array, DType, string
from graphflow_format.system import signals

Result = Array | np.generic | bytes | None


class Fed(Protocol):
    """A tensor that is fed."""

    @property
    def dtype(self) -> DType: ...

    @property
    def accepted_shape(self) -> tuple[int, ...] | None:
        """That of the last array that `convert` took for it."""


AnyFed = TypeVar("AnyFed", bound=Fed)

_CONVERSION = (
    "if not (type(x{0}) is ndarray and x{0}.dtype is d{0} and x{0}.shape == t{0}.accepted_shape):"
    " x{0} = convert(t{0}, x{0})"
)


def _with_zeros_for_variants(run: Step) -> Step:
    """A list stays within the run. In TensorFlow, a TensorArray's flow is such a zero."""
    return lambda inputs: [
        x if isinstance(x, np.ndarray) else np.zeros((), np.float32) for x in run(inputs)
    ]


def _all_but_the_last(plan: Plan | Fork, inputs: Sequence[Array], steps: int) -> None:
    if steps < 1:
        raise ValueError(f"steps must be at least 1, not {steps}")
    signals.undisturbed(functools.partial(plan.repeat, inputs), steps - 1, plan.writes)


def entry_point(
    plan: Plan | Fork,
    fed: Sequence[AnyFed],
    convert: Callable[[AnyFed, object], Array],
    positions: Sequence[int | None],
    gives_variants: bool,
) -> Callable[[Iterable[object], int], list[Result]]:
    """`run(values, steps)`, which takes a value for each of `fed`.

    It gives the plan's output at each of `positions`, or None, with a scalar for a scalar array.
    """
    names: dict[str, object] = {
        "ndarray": np.ndarray,
        "convert": convert,
        "step": _with_zeros_for_variants(plan.run) if gives_variants else plan.run,
        "repeat": functools.partial(_all_but_the_last, plan),
        "undisturbed": signals.undisturbed,
    }
    for number, x in enumerate(fed):
        # Strings are always converted, because an array of objects may hold anything.
        names |= {f"t{number}": x, f"d{number}": None if x.dtype is string else x.dtype.numpy}
    inputs = range(len(fed))
    xs, ys = numbered("x{}", inputs), numbered("y{}", range(len(set(positions) - {None})))
    results = ("None" if i is None else f"y{i} if y{i}.ndim else y{i}[()]" for i in positions)
    lines, result = [f"({xs}) = values"], f"[{', '.join(results)}]"
    if plan.whole:
        # The shapes that it takes have been accepted before.
        text, more = plan.whole.atomic_path("steps == 1", f"({ys})", result)
        lines.append(text)
        names |= more
    lines += [
        *map(_CONVERSION.format, inputs),
        f"if steps != 1: repeat([{xs}], steps)",
        f"({ys}) = undisturbed(step, [{xs}], {plan.writes})",
        f"return {result}",
    ]
    return function("values, steps", lines, names)
