"""tf.contrib.training: HParams."""

from __future__ import annotations

import functools
import json
import numbers
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

_CLAUSE = re.compile(
    r"(?P<name>[a-zA-Z][\w.]*)(?:\[\s*(?P<index>\d+)\s*\])?\s*=\s*"
    r"(?:(?P<one>[^,\[]*)|\[(?P<list>[^\]]*)\])(?:$|,\s*)"
)
_BOOLEANS = {"true": 1, "True": 1, "false": 0, "False": 0}
# A new value must be of the first of these kinds that the hyperparameter's type belongs to.
_KINDS = bool, numbers.Integral, numbers.Number, (str, bytes)


def _cast(name: str, kind: type, value: object) -> object:
    if kind is type(None):
        return value
    wanted = next((x for x in _KINDS if issubclass(kind, x)), object)
    if not isinstance(value, wanted) or isinstance(value, bool) != (kind is bool):
        raise ValueError(f"Hyperparameter {name} is of type {kind.__name__}, unlike {value!r}")
    return value if isinstance(value, kind) or wanted is object else kind(value)


def _parsed(name: str, kind: type, text: str) -> object:
    try:
        if kind is bool:
            return bool(int(_BOOLEANS.get(text, text)))
        return kind(text)
    except (TypeError, ValueError):
        raise ValueError(
            f"Hyperparameter {name} is of type {kind.__name__}, unlike {text!r}"
        ) from None


def _clauses(text: str) -> Iterator[re.Match[str]]:
    position = 0
    while position < len(text):
        if not (clause := _CLAUSE.match(text, position)):
            raise ValueError(f"Expected name=value or name=[values], not {text[position:]!r}")
        position = clause.end()
        yield clause


def parse_values(
    values: str, type_map: Mapping[str, type], ignore_unknown: bool = False
) -> dict[str, object]:
    """The values in text such as `rate=0.1,sizes=[3,4],steps[0]=7`, by name.

    Each has its type in `type_map`. Those with an index, as `steps` has, are a dict by index.
    """
    found: dict[str, object] = {}
    indexed: dict[str, dict[int, object]] = {}
    for clause in _clauses(values):
        name, index = clause["name"], int(clause["index"]) if clause["index"] else None
        if name not in type_map:
            if ignore_unknown:
                continue
            raise ValueError(f"There is no hyperparameter named {name}")
        if name in found and (index is None or index in indexed.get(name, [index])):
            raise ValueError(f"Hyperparameter {name} is given more than once in {values!r}")
        if clause["one"] is None and index is not None:
            raise ValueError(f"The element {name}[{index}] cannot be a list")
        parse = functools.partial(_parsed, name, type_map[name])
        if clause["one"] is None:
            found[name] = [*map(parse, re.findall("[^ ,]+", clause["list"]))]
        elif index is None:
            found[name] = parse(clause["one"])
        else:
            found[name] = elements = indexed.setdefault(name, {})
            elements[index] = parse(clause["one"])
    return found


def _without_functions(value: object) -> object:
    if isinstance(value, dict):
        return {key: _without_functions(x) for key, x in value.items() if not callable(x)}
    if isinstance(value, list):
        return [_without_functions(x) for x in value if not callable(x)]
    return value


class HParams:
    """Hyperparameters, as attributes. Each keeps the type of its first value."""

    def __init__(
        self, hparam_def: object = None, model_structure: object = None, **kwargs: object
    ) -> None:
        if hparam_def is not None:
            raise NotImplementedError("HParamDef messages are not read; use parse_json")
        self._hparam_types: dict[str, tuple[type, bool]] = {}
        self._model_structure = model_structure
        for name, value in kwargs.items():
            self.add_hparam(name, value)

    if TYPE_CHECKING:  # the attributes are whatever the user names

        def __getattr__(self, name: str) -> Any: ...
        def __setattr__(self, name: str, value: object) -> None: ...

    def add_hparam(self, name: str, value: object) -> None:
        """Add a new hyperparameter, whose type is that of `value`."""
        if getattr(self, name, None) is not None:
            raise ValueError(f"The hyperparameter name {name} is taken")
        if not isinstance(value, (list, tuple)):
            self._hparam_types[name] = type(value), False
        elif value:
            self._hparam_types[name] = type(value[0]), True
        else:
            raise ValueError(f"Hyperparameter {name} cannot start as an empty list")
        setattr(self, name, value)

    def _checked(self, name: str, value: object) -> object:
        kind, is_list = self._hparam_types[name]
        if isinstance(value, (list, tuple)) != is_list:
            wanted = "a list" if is_list else "one value"
            raise ValueError(f"Hyperparameter {name} takes {wanted}, not {value!r}")
        if isinstance(value, (list, tuple)):
            return [_cast(name, kind, x) for x in value]
        return _cast(name, kind, value)

    def set_hparam(self, name: str, value: object) -> None:
        """Change a hyperparameter to another value of its type."""
        setattr(self, name, self._checked(name, value))

    def del_hparam(self, name: str) -> None:
        """Remove a hyperparameter, if it exists."""
        if self._hparam_types.pop(name, None):
            delattr(self, name)

    def override_from_dict(self, values_dict: Mapping[str, object]) -> Self:
        """Set several hyperparameters. Nothing changes unless all the values are valid."""
        vars(self).update({name: self._checked(name, x) for name, x in values_dict.items()})
        return self

    set_from_map = override_from_dict

    def parse(self, values: str) -> Self:
        """Override from text such as `rate=0.1,sizes=[3,4],steps[0]=7`."""
        found = parse_values(values, {name: x[0] for name, x in self._hparam_types.items()})
        for name, given in found.items():
            if isinstance(given, dict):
                old = getattr(self, name) if self._hparam_types[name][1] else []
                if max(given) >= len(old):
                    raise ValueError(f"Hyperparameter {name} has no element {max(given)}")
                found[name] = [given.get(index, x) for index, x in enumerate(old)]
        return self.override_from_dict(found)

    def parse_json(self, values_json: str) -> Self:
        """Override from the text of a JSON object."""
        return self.override_from_dict(json.loads(values_json))

    def to_json(
        self,
        indent: int | str | None = None,
        separators: tuple[str, str] | None = None,
        sort_keys: bool = False,
    ) -> str:
        """The values as a JSON object, without those that are functions."""
        values = _without_functions(self.values())
        return json.dumps(values, indent=indent, separators=separators, sort_keys=sort_keys)

    def values(self) -> dict[str, Any]:
        """A dict of all the hyperparameters."""
        return {name: getattr(self, name) for name in self._hparam_types}

    def get(self, key: str, default: object = None) -> Any:
        """The value of `key`, or `default` if there is none. A default must be of its type."""
        if key not in self:
            return default
        if default is not None:
            self._checked(key, default)
        return getattr(self, key)

    def set_model_structure(self, model_structure: object) -> None:
        self._model_structure = model_structure

    def get_model_structure(self) -> object:
        return self._model_structure

    def __contains__(self, key: str) -> bool:
        return key in self._hparam_types

    def __str__(self) -> str:
        """Text that `parse` takes."""
        return ",".join(f"{name}={value}" for name, value in self.values().items())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({sorted(self.values().items())})"
