"""Objects by name and by config, as arguments and files give them."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any, Self, TypeAlias

import numpy as np

from graphflow._src.core.tensor_shape import Dimension, TensorShape
from graphflow_format.ir.dtypes import DType

Config: TypeAlias = dict[str, Any]
Json: TypeAlias = str | float | Sequence["Json"] | Mapping[str, "Json"] | None
CustomObjects: TypeAlias = Mapping[str, object] | None
# An object, its name, or {"class_name": ..., "config": ...}.
Identifier: TypeAlias = str | Mapping[str, object] | Callable[..., object] | None
Serialized: TypeAlias = str | Config | None

_CUSTOM: dict[str, object] = {}


def get_custom_objects() -> dict[str, object]:
    """The program's own classes and functions by name. Additions to it last."""
    return _CUSTOM


class CustomObjectScope:
    """Within the block, names also stand for the objects in these dicts."""

    def __init__(self, *args: Mapping[str, object]) -> None:
        self.custom_objects = args

    def __enter__(self) -> Self:
        self._outer = dict(_CUSTOM)
        for objects in self.custom_objects:
            _CUSTOM.update(objects)
        return self

    def __exit__(self, *exception: object) -> None:
        _CUSTOM.clear()
        _CUSTOM.update(self._outer)


def has_arg(fn: Callable[..., object], name: str, accept_all: bool = False) -> bool:
    """Whether a function has this parameter or, with `accept_all`, takes any keyword."""
    parameters = inspect.signature(fn).parameters
    return name in parameters or (
        accept_all and any(x.kind is x.VAR_KEYWORD for x in parameters.values())
    )


def defined_in(*scopes: Mapping[str, object] | ModuleType) -> dict[str, object]:
    """The public classes and functions of modules, without those that they import.

    Nothing else can be reached by a name in a file.
    """
    tables = (vars(x) if isinstance(x, ModuleType) else x for x in scopes)
    return {
        name: x
        for table in tables
        for name, x in table.items()
        if name[0] != "_" and callable(x) and getattr(x, "__module__", "") == table["__name__"]
        if name not in ("get", "serialize", "deserialize")
    }


def serialize_keras_object(instance: object) -> Serialized:
    """An object's class and config, or a function's name."""
    if instance is None or isinstance(instance, str):
        return instance
    if hasattr(instance, "get_config") and not isinstance(instance, type):
        return {"class_name": type(instance).__name__, "config": instance.get_config()}
    if not hasattr(instance, "__name__"):
        raise ValueError(f"{instance!r} cannot be saved, since it has no get_config and no name")
    return str(instance.__name__)


def deserialize_keras_object(
    identifier: object,
    module_objects: Mapping[str, object] | None = None,
    custom_objects: CustomObjects = None,
    printable_module_name: str = "object",
) -> Any:
    """What a name or a config stands for. Anything that can be called stands for itself."""
    if identifier is None or callable(identifier):
        return identifier
    kind = printable_module_name
    match identifier:
        case {"class_name": str(name), "config": config}:
            pass
        case str(name):
            config = None
        case _:
            raise ValueError(f"Could not interpret {kind} identifier: {identifier!r}")
    custom = {**_CUSTOM, **(custom_objects or {})}
    if not callable(found := custom.get(name, (module_objects or {}).get(name))):
        raise ValueError(f"Unknown {kind}: {name}. If it is your own, give it in custom_objects")
    if isinstance(identifier, str):
        return found() if isinstance(found, type) else found
    with CustomObjectScope(custom):
        if not hasattr(found, "from_config"):
            return found(**config)
        extra = {"custom_objects": custom} if has_arg(found.from_config, "custom_objects") else {}
        return found.from_config(copy.copy(config), **extra)


def plain(x: object) -> object:
    """The nearest thing to `x` that JSON can hold: the `default` for `json.dumps`."""
    if isinstance(x, (np.ndarray, np.generic)):
        return x.tolist()
    if isinstance(x, TensorShape):
        return x.as_list()
    if isinstance(x, (Dimension, DType)):
        return x.value if isinstance(x, Dimension) else x.name
    if hasattr(x, "get_config") or callable(x) or isinstance(x, ModuleType):
        return serialize_keras_object(x)
    raise TypeError(f"{x!r} cannot be saved as JSON")


class Configured:
    """An object whose config is the attributes that are named as its constructor's parameters."""

    def get_config(self) -> Config:
        """The arguments from which `from_config` makes an equal object."""
        names = inspect.signature(type(self)).parameters
        return {name: getattr(self, name) for name in names if hasattr(self, name)}

    @classmethod
    def from_config(cls, config: Config) -> Self:
        return cls(**config)
