"""tf.nest"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from graphflow.framework.nest import flatten, is_nested, map_structure, pack_sequence_as

__all__ = [
    "assert_same_structure", "flatten", "flatten_up_to", "is_nested", "is_sequence",
    "map_structure", "map_structure_up_to", "pack_sequence_as",
]  # fmt: skip

is_sequence = is_nested


def _kind(value: Any) -> Any:
    """Named tuples are alike if their names and fields are."""
    fields = getattr(value, "_fields", None)
    return (type(value).__name__, fields) if fields else type(value)


def _paired(first: Any, second: Any, check_types: bool) -> list[tuple[Any, Any]]:
    """The items of two containers side by side, in the order that `flatten` has."""
    if not (is_nested(first) and is_nested(second)):
        raise ValueError(f"The structures differ: {first!r} stands against {second!r}")
    keyed = isinstance(first, Mapping) and isinstance(second, Mapping)
    if check_types and not keyed and _kind(first) != _kind(second):
        raise TypeError(f"The structures differ: {type(first)} stands against {type(second)}")
    if len(first) != len(second) or (keyed and first.keys() != second.keys()):
        raise ValueError(f"The structures differ: {first!r} stands against {second!r}")
    return list(zip(_items(first), _items(second), strict=True))


def _items(container: Any) -> list[Any]:
    if not isinstance(container, Mapping):
        return list(container)
    values = list(container.values())
    return [values[i] for i in flatten({key: i for i, key in enumerate(container)})]


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True) -> None:
    if is_nested(nest1) or is_nested(nest2):
        for pair in _paired(nest1, nest2, check_types):
            assert_same_structure(*pair, check_types=check_types)


def flatten_up_to(shallow_tree: Any, input_tree: Any, check_types: bool = True) -> list[Any]:
    """The parts of `input_tree` that stand where `shallow_tree` has its leaves."""
    if not is_nested(shallow_tree):
        return [input_tree]
    pairs = _paired(shallow_tree, input_tree, check_types)
    return [part for pair in pairs for part in flatten_up_to(*pair, check_types=check_types)]


def map_structure_up_to(
    shallow_tree: Any, func: Callable[..., Any], *inputs: Any, check_types: bool = True
) -> Any:
    columns = [flatten_up_to(shallow_tree, tree, check_types) for tree in inputs]
    return pack_sequence_as(shallow_tree, map(func, *columns))
