"""Acts on modules once they are imported, without importing them."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Action = Callable[[Any], None]


class Watcher:
    def __init__(self, actions: Mapping[str, Action]) -> None:
        self.actions = actions
        self.finding: set[str] = set()

    def start(self) -> None:
        for name in self.actions.keys() & sys.modules.keys():
            self.actions[name](sys.modules[name])
        sys.meta_path.insert(0, self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self.actions or name in self.finding or name in sys.modules:
            return None
        self.finding.add(name)
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.finding.remove(name)
        if spec is None or spec.loader is None:
            return None
        spec.loader = _Then(spec.loader, self.actions[name])
        found: ModuleSpec = spec
        return found


class _Then:
    """A loader, with an action after it."""

    def __init__(self, loader: Any, action: Action) -> None:
        self.loader = loader
        self.action = action

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        self.action(module)
