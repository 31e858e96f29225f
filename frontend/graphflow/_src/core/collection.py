"""The part of a Graph that keeps lists of things by key, and that can be finalized."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from graphflow._src.core.typing import CollectionKey


class Collections:
    def __init__(self) -> None:
        self._collections: dict[CollectionKey, list[object]] = {}
        self._finalized = False

    @property
    def finalized(self) -> bool:
        return self._finalized

    def finalize(self) -> None:
        """Refuse further ops and additions to collections."""
        self._finalized = True

    def _unsafe_unfinalize(self) -> None:
        """TensorFlow's private name, with which programs add ops under a Supervisor."""
        self._finalized = False

    def _require_unfinalized(self) -> None:
        if self._finalized:
            raise RuntimeError("Graph is finalized and cannot be modified.")

    def add_to_collection(self, name: CollectionKey, value: object) -> None:
        self._require_unfinalized()
        self.get_collection_ref(name).append(value)

    def add_to_collections(self, names: Iterable[CollectionKey], value: object) -> None:
        for name in [names] if isinstance(names, str) else dict.fromkeys(names):
            self.add_to_collection(name, value)

    def get_collection_ref(self, name: CollectionKey) -> list[Any]:
        """The list that is the collection itself, so that changes to it last."""
        return self._collections.setdefault(name, [])

    def get_collection(self, name: CollectionKey, scope: str | None = None) -> list[Any]:
        """A copy of a collection. `scope` is a pattern for the start of its members' names."""
        members = self._collections.get(name, [])
        if scope is None:
            return list(members)
        pattern = re.compile(scope)
        return [x for x in members if hasattr(x, "name") and pattern.match(x.name)]

    def clear_collection(self, name: CollectionKey) -> None:
        self._require_unfinalized()
        self._collections.pop(name, None)

    def get_all_collection_keys(self) -> list[str]:
        return [key for key in self._collections if isinstance(key, str)]

    @property
    def collections(self) -> list[CollectionKey]:
        """The keys of the collections."""
        return list(self._collections)
