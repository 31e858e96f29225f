"""Arguments that TensorFlow renamed or reordered between its releases."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from graphflow._src.core.build import either_name

P = ParamSpec("P")
T = TypeVar("T")


def required(name: str, value: T | None) -> T:
    """An argument that has a default only because one before it can go by another name."""
    if value is None:
        raise ValueError(f"The argument '{name}' is required")
    return value


def required_name(new_name: str, new: T | None, old_name: str, old: T | None) -> T:
    """The value of a renamed argument that must be given, under one of its names."""
    return required(new_name, either_name(new_name, new, old_name, old))


def or_axis_first(**old_order: str) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Also take TensorFlow 0.x's arguments, given here in order, each with its present name."""

    def decorate(function: Callable[..., T]) -> Callable[..., T]:
        @functools.wraps(function)
        def either(*args: object, **given: object) -> T:
            named = {old_order.get(key, key): value for key, value in given.items()}
            if len(named) < len(given):
                raise TypeError(f"{function.__name__} got one argument twice: {', '.join(given)}")
            # A number cannot be joined or split, so it must be the axis.
            if args and isinstance(args[0], numbers.Integral):
                return function(**dict(zip(old_order.values(), args, strict=False)), **named)
            return function(*args, **named)

        return either

    return decorate
