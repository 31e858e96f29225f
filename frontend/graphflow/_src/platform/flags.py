"""tf.flags: absl's flags, parsed on first use, and as lenient as early TensorFlow's were."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, TypeVar

from absl import flags as absl

absl.disclaim_key_flags()  # a flag belongs to the module that calls this one

Holder = TypeVar("Holder")


def _define(
    define: Callable[..., Holder],
    name: str | None,
    default: object,
    text: str | None,
    /,
    *args: object,
    **options: Any,
) -> Holder:
    """Also takes the early keywords `flag_name`, `default_value` and `docstring`."""
    flag_name: str = options.pop("flag_name", name)
    default, text = options.pop("default_value", default), options.pop("docstring", text)
    try:
        return define(flag_name, default, text, *args, **options)
    except absl.IllegalFlagValueError:
        if not isinstance(default, (int, float)) or args or options:
            raise
    # Such as DEFINE_integer("size", np.inf, ...): defaults were not checked before 1.5.
    holder = define(flag_name, None, text)
    flag = absl.FLAGS[flag_name]
    flag.default, flag.default_as_str, flag.value = default, repr(str(default)), default
    return holder


def DEFINE_string(
    name: str | None = None,
    default: str | None = None,
    help: str | None = None,
    *args: object,
    **kwargs: object,
) -> absl.FlagHolder[str | None]:
    """Define a flag that takes text. Further arguments go to absl."""
    return _define(absl.DEFINE_string, name, default, help, *args, **kwargs)


def DEFINE_integer(
    name: str | None = None,
    default: float | str | None = None,
    help: str | None = None,
    *args: object,
    **kwargs: object,
) -> absl.FlagHolder[int | None]:
    """Define a flag that takes a whole number. Further arguments, such as bounds, go to absl."""
    return _define(absl.DEFINE_integer, name, default, help, *args, **kwargs)


def DEFINE_float(
    name: str | None = None,
    default: float | str | None = None,
    help: str | None = None,
    *args: object,
    **kwargs: object,
) -> absl.FlagHolder[float | None]:
    """Define a flag that takes a number. Further arguments, such as bounds, go to absl."""
    return _define(absl.DEFINE_float, name, default, help, *args, **kwargs)


def DEFINE_boolean(
    name: str | None = None,
    default: int | str | None = None,
    help: str | None = None,
    *args: object,
    **kwargs: object,
) -> absl.FlagHolder[bool | None]:
    """Define a flag that --name sets and --noname clears. Further arguments go to absl."""
    return _define(absl.DEFINE_boolean, name, default, help, *args, **kwargs)


DEFINE_bool = DEFINE_boolean


def _forwarded(name: str) -> Callable[..., Any]:
    return lambda self, *args, **kwargs: getattr(absl.FLAGS, name)(*args, **kwargs)


class _Flags:
    """absl's FLAGS, which reads the command line when a flag is first used."""

    # A program that calls _parse_flags predates 1.5, when __flags held values and not Flags.
    _is_early_program = False

    def _parse_flags(self, args: list[str] | None = None) -> list[str]:
        type(self)._is_early_program = True
        argv = sys.argv if args is None else [sys.argv[0], *args]
        return list(absl.FLAGS(argv, known_only=True)[1:])

    @property
    def __dict__(self) -> dict[str, object]:  # type: ignore[override]
        table = absl.FLAGS.flag_values_dict() if self._is_early_program else absl.FLAGS._flags()
        return {"__flags": table, "__parsed": absl.FLAGS.is_parsed()}

    def __getattr__(self, name: str) -> object:
        if name in ("__flags", "__parsed"):
            return vars(self)[name]
        if name in absl.FLAGS or name in ("flag_values_dict", "flags_into_string"):
            _parse_once()
        return getattr(absl.FLAGS, name)

    def __setattr__(self, name: str, value: object) -> None:
        if name not in absl.FLAGS:
            absl.DEFINE_string(name, None, "Set by the program.")
        setattr(absl.FLAGS, name, value)

    def __getitem__(self, name: str) -> object:
        return absl.FLAGS[name]

    def __reduce__(self) -> str:
        return "FLAGS"

    __call__ = _forwarded("__call__")
    __contains__ = _forwarded("__contains__")
    __delattr__ = _forwarded("__delattr__")
    __dir__ = _forwarded("__dir__")
    __iter__ = _forwarded("__iter__")
    __len__ = _forwarded("__len__")
    __setitem__ = _forwarded("__setitem__")
    __str__ = _forwarded("__str__")


def _parse_once() -> None:
    if not absl.FLAGS.is_parsed():
        absl.FLAGS(sys.argv, known_only=True)


FLAGS: Any = _Flags()
