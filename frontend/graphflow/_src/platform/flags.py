"""tf.flags: absl's flags, parsed on first use, and as lenient as early TensorFlow's were."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from absl import flags as absl
from absl.flags import *  # noqa: F403

absl.disclaim_key_flags()  # a flag belongs to the module that calls this one

_OLD_KEYWORDS = {"flag_name": "name", "default_value": "default", "docstring": "help"}


def _lenient(define: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(define)
    def define_flag(*args: Any, **kwargs: Any) -> Any:
        keywords = {_OLD_KEYWORDS.get(key, key): value for key, value in kwargs.items()}
        keywords |= zip(("name", "default", "help"), args, strict=False)
        name, default, text = (keywords.pop(key, None) for key in ("name", "default", "help"))
        try:
            return define(name, default, text, *args[3:], **keywords)
        except absl.IllegalFlagValueError:
            if not isinstance(default, (int, float)) or args[3:] or keywords:
                raise
        # Such as DEFINE_integer("size", np.inf, ...): defaults were not checked before 1.5.
        holder = define(name, None, text)
        flag = absl.FLAGS[name]
        flag.default, flag.default_as_str, flag.value = default, repr(str(default)), default
        return holder

    return define_flag


DEFINE_string = _lenient(absl.DEFINE_string)
DEFINE_integer = _lenient(absl.DEFINE_integer)
DEFINE_float = _lenient(absl.DEFINE_float)
DEFINE_bool = DEFINE_boolean = _lenient(absl.DEFINE_boolean)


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
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        table = absl.FLAGS.flag_values_dict() if self._is_early_program else absl.FLAGS._flags()
        return {"__flags": table, "__parsed": absl.FLAGS.is_parsed()}

    def __getattr__(self, name: str) -> Any:
        if name in ("__flags", "__parsed"):
            return vars(self)[name]
        if name in absl.FLAGS or name in ("flag_values_dict", "flags_into_string"):
            _parse_once()
        return getattr(absl.FLAGS, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in absl.FLAGS:
            absl.DEFINE_string(name, None, "Set by the program.")
        setattr(absl.FLAGS, name, value)

    def __getitem__(self, name: str) -> Any:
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


FLAGS: Any = _Flags()  # type: ignore[no-redef]
