"""arg_scope: default arguments for a block of code."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

# The keyword arguments for each function.
Defaults = dict[Any, dict[str, Any]]

_CURRENT: contextvars.ContextVar[Defaults | None] = contextvars.ContextVar(
    "arg_scope", default=None
)


def current_arg_scope() -> Defaults:
    return _CURRENT.get() or {}


def add_arg_scope(func: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(func)
    def with_defaults(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **current_arg_scope().get(func, {}) | kwargs)

    # An attribute, so that a decorator that copies attributes keeps the function usable.
    vars(with_defaults)["_key_op"] = func
    return with_defaults


def has_arg_scope(func: Any) -> bool:
    return hasattr(func, "_key_op")


def arg_scoped_arguments(func: Callable[..., Any]) -> tuple[str, ...]:
    parameters = inspect.signature(func).parameters.values()
    return tuple(x.name for x in parameters if x.default is not x.empty)


@contextlib.contextmanager
def arg_scope(list_ops_or_scope: Any, **kwargs: Any) -> Iterator[Defaults]:
    """Add defaults for a list of functions, or put those of an earlier scope in force."""
    if isinstance(list_ops_or_scope, dict):
        if kwargs:
            raise ValueError("An earlier arg_scope is used as it is, without more arguments")
        defaults = dict(list_ops_or_scope)
    elif isinstance(list_ops_or_scope, (list, tuple)):
        defaults = dict(current_arg_scope())
        for function in list_ops_or_scope:
            if not has_arg_scope(function):
                raise ValueError(f"{function!r} is not decorated with @add_arg_scope")
            defaults[function._key_op] = defaults.get(function._key_op, {}) | kwargs
    else:
        raise TypeError("arg_scope takes a list of functions, or an earlier arg_scope")
    token = _CURRENT.set(defaults)
    try:
        yield defaults
    finally:
        _CURRENT.reset(token)
