"""tf.contrib.training: HParams."""

from __future__ import annotations

import json
import numbers
import re
from collections.abc import Iterator, Mapping
from typing import Any, Self

_CLAUSE = re.compile(
    r"(?P<name>[a-zA-Z][\w.]*)(?:\[\s*(?P<index>\d+)\s*\])?\s*=\s*"
    r"(?:(?P<one>[^,\[]*)|\[(?P<several>[^\]]*)\])(?:$|,\s*)"
)
_TRUTHS = {"true": 1, "True": 1, "false": 0, "False": 0}
# The first kind that a hyperparameter's type is of says what its values may be.
_KINDS = bool, numbers.Integral, numbers.Number, (str, bytes)


def _cast(name: str, kind: type, value: Any) -> Any:
    if kind is type(None):
        return value
    wanted = next((x for x in _KINDS if issubclass(kind, x)), object)
    if not isinstance(value, wanted) or isinstance(value, bool) != (kind is bool):
        raise ValueError(f"Hyperparameter {name} is of type {kind.__name__}, unlike {value!r}")
    return value if isinstance(value, kind) or wanted is object else kind(value)


def _parsed(name: str, kind: type, text: str) -> Any:
    try:
        if kind is bool:
            return bool(int(_TRUTHS.get(text, text)))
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


def _without_functions(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_functions(x) for key, x in value.items() if not callable(x)}
    if isinstance(value, list):
        return [_without_functions(x) for x in value if not callable(x)]
    return value


class HParams:
    """Named values, which are attributes. Each keeps the type of its first value."""

    def __init__(self, hparam_def: Any = None, model_structure: Any = None, **kwargs: Any) -> None:
        if hparam_def is not None:
            raise NotImplementedError("HParamDef messages are not read; use parse_json")
        self._hparam_types: dict[str, tuple[type, bool]] = {}
        self._model_structure = model_structure
        for name, value in kwargs.items():
            self.add_hparam(name, value)

    def add_hparam(self, name: str, value: Any) -> None:
        if getattr(self, name, None) is not None:
            raise ValueError(f"The hyperparameter name {name} is taken")
        several = isinstance(value, (list, tuple))
        if several and not value:
            raise ValueError(f"Hyperparameter {name} cannot start as an empty list")
        self._hparam_types[name] = type(value[0] if several else value), several
        setattr(self, name, value)

    def _checked(self, name: str, value: Any) -> Any:
        kind, several = self._hparam_types[name]
        if isinstance(value, (list, tuple)) != several:
            wanted = "a list" if several else "one value"
            raise ValueError(f"Hyperparameter {name} takes {wanted}, not {value!r}")
        return [_cast(name, kind, x) for x in value] if several else _cast(name, kind, value)

    def set_hparam(self, name: str, value: Any) -> None:
        setattr(self, name, self._checked(name, value))

    def del_hparam(self, name: str) -> None:
        if self._hparam_types.pop(name, None):
            delattr(self, name)

    def override_from_dict(self, values_dict: Mapping[str, Any]) -> Self:
        """Nothing changes unless all the values are good."""
        vars(self).update({name: self._checked(name, x) for name, x in values_dict.items()})
        return self

    set_from_map = override_from_dict

    def parse(self, values: str) -> Self:
        """Override from text such as `rate=0.1,sizes=[3,4],steps[0]=7`."""
        found: dict[str, Any] = {}
        assigned: dict[str, set[int | None]] = {}
        for clause in _clauses(values):
            name, index = clause["name"], int(clause["index"]) if clause["index"] else None
            if name not in self:
                raise ValueError(f"There is no hyperparameter named {name}")
            earlier = assigned.setdefault(name, set())
            if earlier and (index is None or earlier & {index, None}):
                raise ValueError(f"Hyperparameter {name} is given more than once in {values!r}")
            earlier.add(index)
            kind, several = self._hparam_types[name]
            if clause["one"] is None:
                value = [_parsed(name, kind, x) for x in re.findall("[^ ,]+", clause["several"])]
            else:
                value = _parsed(name, kind, clause["one"])
            if index is None:
                found[name] = value
            elif several and index < len(getattr(self, name)):
                found.setdefault(name, list(getattr(self, name)))[index] = value
            else:
                raise ValueError(f"Hyperparameter {name} has no element {index}")
        return self.override_from_dict(found)

    def parse_json(self, values_json: str) -> Self:
        return self.override_from_dict(json.loads(values_json))

    def to_json(self, indent: Any = None, separators: Any = None, sort_keys: bool = False) -> str:
        values = _without_functions(self.values())
        return json.dumps(values, indent=indent, separators=separators, sort_keys=sort_keys)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._hparam_types}

    def get(self, key: str, default: Any = None) -> Any:
        if key not in self:
            return default
        if default is not None:
            self._checked(key, default)
        return getattr(self, key)

    def set_model_structure(self, model_structure: Any) -> None:
        self._model_structure = model_structure

    def get_model_structure(self) -> Any:
        return self._model_structure

    def __contains__(self, key: str) -> bool:
        return key in self._hparam_types

    def __str__(self) -> str:
        return str(sorted(self.values().items()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self})"
