"""The ways to put a name, or a function's old behaviour, back in a library."""

from __future__ import annotations

import contextlib
import functools
import importlib
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import TypeVar

from graphtool.launch.repairs.callers import is_old

# It is called with today's function, and then with the caller's arguments.
Repair = Callable[..., object]
_T = TypeVar("_T")

# The offset of `tp_flags` in CPython's PyTypeObject, in words, and Py_TPFLAGS_IMMUTABLETYPE.
_FLAGS_AT = object.__basicsize__ // tuple.__itemsize__ + 19
_IMMUTABLE = 1 << 8


def restore(owner: ModuleType | type, **names: object) -> None:
    """Add those of the names that a module or a class lacks."""
    for name, value in names.items():
        if name not in (vars(owner) if isinstance(owner, ModuleType) else dir(owner)):
            setattr(owner, name, value)


def fall_back(module: ModuleType, find: Callable[[str], object]) -> None:
    """Have `find` supply the names that a module lacks. It raises AttributeError for others."""
    own = vars(module).get("__getattr__")

    def get(name: str) -> object:
        refusal = AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        if own is not None:
            try:
                return own(name)
            except AttributeError as error:
                refusal = error
        if not name.startswith("_"):
            with contextlib.suppress(AttributeError):
                return find(name)
        raise refusal

    vars(module).update(__getattr__=get)


@contextlib.contextmanager
def unlocked(kind: type) -> Iterator[None]:
    """Let a class that is written in C take new methods. Python has no public way to."""
    import ctypes

    flags = ctypes.c_ulong.from_address(id(kind) + _FLAGS_AT * ctypes.sizeof(ctypes.c_void_p))
    if flags.value != kind.__flags__:
        raise RuntimeError("This Python lays out its classes in a way that graphtool does not know")
    locked = flags.value & _IMMUTABLE
    flags.value &= ~_IMMUTABLE
    try:
        yield
    finally:
        flags.value |= locked


def _attribute(module: str, name: str) -> object:
    return getattr(importlib.import_module(module), name)


class _Repaired(functools.partial[object]):
    """A module's function with its old behaviour. It passes for that function, even a ufunc."""

    place: tuple[str, str]

    def __getattr__(self, name: str) -> object:
        return getattr(self.args[0], name)

    def __reduce__(self) -> tuple[object, tuple[str, str]]:
        return _attribute, self.place


class _Library(ModuleType):
    """A module with some attributes that depend on who asks."""

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return importlib.import_module, (self.__name__,)


def repair_functions(module: ModuleType, names: str, repair: Repair) -> None:
    """Old code finds these functions repaired. Other code finds the very ones that were there."""
    if not isinstance(module, _Library):
        module.__class__ = type("module", (_Library,), {})
    for name in names.split():
        earlier = vars(type(module)).get(name)
        repaired = _Repaired(repair, earlier.repaired if earlier else getattr(module, name))
        vars(repaired).update(place=(module.__name__, name), __wrapped__=getattr(module, name))
        setattr(type(module), name, _ByCaller(name, repaired))


class _ByCaller:
    def __init__(self, name: str, repaired: object) -> None:
        self.name, self.repaired = name, repaired

    def __get__(self, module: ModuleType, kind: type) -> object:
        if is_old(sys._getframe(1).f_globals.get("__name__")):
            return self.repaired
        return module.__dict__[self.name]

    def __set__(self, module: ModuleType, value: object) -> None:
        self.repaired = module.__dict__[self.name] = value


def repair_methods(kind: type, names: str, repair: Repair) -> None:
    """For all callers, so `repair` must accept what today's method does, with the same result."""

    def repaired(method: Callable[..., object]) -> Callable[..., object]:
        return functools.wraps(method)(lambda *args, **options: repair(method, *args, **options))

    for name in names.split():
        setattr(kind, name, repaired(getattr(kind, name)))


def renaming(**new_names: str) -> Repair:
    """A repair for parameters that have new names."""

    def repair(function: Callable[..., object], /, *args: object, **options: object) -> object:
        return function(*args, **{new_names.get(key, key): x for key, x in options.items()})

    return repair


def by_position(function: Callable[..., _T], /, *args: object, **options: object) -> _T:
    """A repair for parameters that have become keyword-only."""
    positional, keywords = _parameters(function)
    if not positional < len(args) <= positional + len(keywords):
        return function(*args, **options)
    named = dict(zip(keywords, args[positional:], strict=False))
    return function(*args[:positional], **named, **options)


@functools.cache
def _parameters(function: Callable[..., object]) -> tuple[int, list[str]]:
    import inspect

    parameters = inspect.signature(function).parameters.values()
    keywords = [x.name for x in parameters if x.kind is x.KEYWORD_ONLY]
    return sum(x.kind <= x.POSITIONAL_OR_KEYWORD for x in parameters), keywords
