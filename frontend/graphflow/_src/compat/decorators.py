"""The helpers for decorators and modules that libraries take from `tensorflow.python.util`."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import NamedTuple, TypeVar

_T = TypeVar("_T")
_Function = TypeVar("_Function", bound=Callable[..., object])


def deprecated(*notice: object, **options: object) -> Callable[[_T], _T]:
    """A decorator that changes nothing, as graphflow prints no notices of deprecation."""
    return lambda function: function


def make_decorator(
    target: Callable[..., object],
    decorator_func: _Function,
    decorator_name: str | None = None,
    decorator_doc: str = "",
    decorator_argspec: inspect.FullArgSpec | None = None,
) -> _Function:
    """`decorator_func` under the name of `target`. The other arguments only describe it."""
    functools.update_wrapper(decorator_func, target, updated=())
    return decorator_func


class ArgSpec(NamedTuple):
    """A function's positional parameters."""

    args: list[str]
    varargs: str | None
    keywords: str | None
    defaults: tuple[object, ...] | None


def getfullargspec(obj: Callable[..., object]) -> inspect.FullArgSpec:
    """The parameters of the function behind any decorators."""
    return inspect.getfullargspec(inspect.unwrap(obj))


def getargspec(obj: Callable[..., object]) -> ArgSpec:
    """The positional part of `getfullargspec`."""
    return ArgSpec(*getfullargspec(obj)[:4])


def make_all(module_name: str) -> list[str]:
    """A module's public names."""
    return [name for name in vars(sys.modules[module_name]) if name[0] != "_"]


def remove_undocumented(
    module_name: str,
    allowed_exception_list: Iterable[str] = (),
    doc_string_modules: Iterable[ModuleType] = (),
) -> None:
    """Keep for `import *` only the allowed names, and those that a docstring gives as `@@name`."""
    module = sys.modules[module_name]
    words = " ".join(x.__doc__ or "" for x in doc_string_modules or [module]).split()
    kept = {*allowed_exception_list, *(x[2:] for x in words if x.startswith("@@"))}
    vars(module)["__all__"] = [name for name in make_all(module_name) if name in kept]
