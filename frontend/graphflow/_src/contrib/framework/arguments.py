"""arg_scope: default arguments for a block of code."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import ParamSpec, TypeVar

_P = ParamSpec("_P")
_R = TypeVar("_R")

# The default keyword arguments of each function.
Defaults = dict[Callable[..., object], dict[str, object]]

# The attribute that holds the undecorated function. `functools.wraps` copies it, so a function
# that is decorated again still works with `arg_scope`.
_KEY = "_key_op"

_CURRENT: contextvars.ContextVar[Defaults | None] = contextvars.ContextVar(
    "arg_scope", default=None
)


def current_arg_scope() -> Defaults:
    """The default arguments in force, which `arg_scope` can put in force again later."""
    return _CURRENT.get() or {}


def add_arg_scope(func: Callable[_P, _R]) -> Callable[_P, _R]:
    """Decorate a function, so that it takes default arguments from the enclosing `arg_scope`."""

    @functools.wraps(func)
    def with_defaults(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        for name, value in current_arg_scope().get(func, {}).items():
            kwargs.setdefault(name, value)
        return func(*args, **kwargs)

    vars(with_defaults)[_KEY] = func
    return with_defaults


def has_arg_scope(func: object) -> bool:
    """Whether `func` is decorated with `add_arg_scope`."""
    return hasattr(func, _KEY)


def arg_scoped_arguments(func: Callable[..., object]) -> tuple[str, ...]:
    """The names of the parameters of `func` that have defaults."""
    parameters = inspect.signature(func).parameters.values()
    return tuple(x.name for x in parameters if x.default is not x.empty)


@contextlib.contextmanager
def arg_scope(
    list_ops_or_scope: Sequence[Callable[..., object]] | Defaults, **kwargs: object
) -> Iterator[Defaults]:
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
            key = getattr(function, _KEY)
            defaults[key] = defaults.get(key, {}) | kwargs
    else:
        raise TypeError("arg_scope takes a list of functions, or an earlier arg_scope")
    token = _CURRENT.set(defaults)
    try:
        yield defaults
    finally:
        _CURRENT.reset(token)
