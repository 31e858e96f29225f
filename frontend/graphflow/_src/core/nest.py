"""Nested lists, tuples and dicts, as fetches and many arguments take them."""

from __future__ import annotations

import abc
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

from graphflow_format.ir.dtypes import Array

if TYPE_CHECKING:
    from graphflow._src.core.tensor import Tensor

Key = TypeVar("Key")


class Composite(abc.ABC):
    """A value made of several tensors, which a session feeds and fetches together."""

    @abc.abstractmethod
    def components(self) -> tuple[Tensor | None, ...]:
        """Its tensors, with None for one that is absent."""

    @abc.abstractmethod
    def as_value(self, arrays: Sequence[Array]) -> tuple[object, ...]:
        """What a run gives for it, from the arrays of those components that it has."""

    def rebuilt(self, parts: Iterator[object]) -> Self:
        """Another of its kind, with the next of `parts` in place of each of its tensors."""
        kind: Callable[..., Self] = type(self)
        return kind(*(None if x is None else next(parts) for x in self.components()))


def is_nested(seq: object) -> bool:
    """Whether `seq` is a list, a tuple or a dict, and so not a leaf."""
    return isinstance(seq, (list, tuple, Mapping))


def sorted_keys(mapping: Mapping[Key, object]) -> list[Key]:
    """Equal dicts flatten alike, whatever order they were filled in."""
    keys: list[Any] = list(mapping)
    try:
        return sorted(keys)
    except TypeError:
        return keys


def flatten(structure: object) -> list[Any]:
    """The leaves in order, with those of a dict sorted by key."""
    if isinstance(structure, (list, tuple)):
        return [leaf for item in structure for leaf in flatten(item)]
    if isinstance(structure, Mapping):
        return [leaf for key in sorted_keys(structure) for leaf in flatten(structure[key])]
    return [structure]


def pack_sequence_as(structure: object, flat_sequence: Iterable[object]) -> Any:
    """A structure like `structure`, with the given leaves in place of its own."""
    leaves = list(flat_sequence)
    if len(leaves) != (wanted := len(flatten(structure))):
        raise ValueError(f"The structure has {wanted} leaves, but {len(leaves)} were given")
    remaining = iter(leaves)

    def rebuild(like: object) -> object:
        if isinstance(like, Mapping):
            rebuilt = {key: rebuild(like[key]) for key in sorted_keys(like)}
            factory = [like.default_factory] if isinstance(like, defaultdict) else []
            kind: Callable[..., object] = type(like)
            return kind(*factory, {key: rebuilt[key] for key in like})
        if hasattr(like, "_fields") and isinstance(like, tuple):
            named: Callable[..., object] = type(like)
            return named(*map(rebuild, like))
        if isinstance(like, (list, tuple)):
            return type(like)([rebuild(item) for item in like])
        return next(remaining)

    return rebuild(structure)


def map_structure(function: Callable[..., object], *structures: object) -> Any:
    """`function` of the corresponding leaves of `structures`, nested as the first of them is."""
    columns = zip(*map(flatten, structures), strict=True)
    return pack_sequence_as(structures[0], [function(*leaves) for leaves in columns])
