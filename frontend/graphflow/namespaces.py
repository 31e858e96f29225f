"""How a public name is found. Nothing is imported before it is used.

A module of graphflow that lacks a name looks, in this order, at:

1. its own submodules;
2. the `__all__` of the modules that it gathers, if it is made with `lazy`;
3. its `LAZY`, and theirs: a dict from names to targets, for those that are slow to import;
4. the tables in `graphflow.names`.

A target is a path from `tf`, such as "train.Saver", or "module:attribute" for another library's.
"""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from graphflow.names.aliases import ALIASES
from graphflow.names.left_out import reason_left_out
from graphflow.names.paths import MEMBERS, VIEWS
from graphflow_format.families import import_all

ROOT = "graphflow"
TARGETS = ALIASES | MEMBERS
# Each view, and each package on the way to a view or a member.
_VIEW_PATHS = {*VIEWS} | {
    path[:end] for path in (*VIEWS, *MEMBERS) for end, char in enumerate(path) if char == "."
}
_ABSENT: Any = object()


def resolve(target: str) -> Any:
    module, _, path = target.rpartition(":")
    steps = path.split(".") if path not in ("", "tf") else []
    return functools.reduce(getattr, steps, importlib.import_module(module or ROOT))


def lazy(namespace: str, *packages: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The `__getattr__` and `__dir__` of a module that gathers the public names in `packages`."""
    lookup = _Lookup(sys.modules[namespace], packages)
    return lookup.get, lookup.names


def equip(module: ModuleType) -> None:
    """Give a module the lookup that gathers nothing."""
    lookup = _Lookup(module, ())
    vars(module).update(__getattr__=lookup.get, __dir__=lookup.names)
    if lookup.path in _VIEW_PATHS:
        # Python imports only from below a package.
        vars(module).setdefault("__path__", [])


class _Lookup:
    def __init__(self, module: ModuleType, packages: tuple[str, ...]) -> None:
        self.contents = vars(module)
        self.packages = packages
        self.name = module.__name__
        self.path = self.name.partition(".")[2]
        self.prefix = self.path and f"{self.path}."
        self.sources = VIEWS.get(self.path, "").split()

    def get(self, name: str) -> Any:
        special = name.startswith("__") and name != "__all__" and self.prefix + name not in TARGETS
        if special:
            raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
        if PathFinder.find_spec(f"{self.name}.{name}", self.contents.get("__path__", [])):
            return importlib.import_module(f"{self.name}.{name}")
        if (value := self._find(name)) is _ABSENT:
            raise self._missing(name)
        return self.contents.setdefault(name, value)

    def _find(self, name: str) -> Any:
        path = self.prefix + name
        self._gather()
        if name in self.contents:
            return self.contents[name]
        if target := self.contents.get("LAZY", {}).get(name) or TARGETS.get(path):
            return resolve(target)
        if path in _VIEW_PATHS:
            return _view(f"{ROOT}.{path}")
        if name == "__all__" and self.sources:
            return self._public()
        found = (getattr(resolve(source), name, _ABSENT) for source in self.sources)
        return next((value for value in found if value is not _ABSENT), _ABSENT)

    def _gather(self) -> None:
        if self.packages and "__all__" not in self.contents:
            modules = [module for package in self.packages for module in import_all(package)]
            public = {x: getattr(m, x) for m in modules for x in vars(m).get("__all__", ())}
            slow = {x: target for m in modules for x, target in vars(m).get("LAZY", {}).items()}
            slow |= self.contents.get("LAZY", {})
            self.contents.update(public, LAZY=slow, __all__=sorted(public))

    def names(self) -> list[str]:
        import pkgutil

        self._gather()
        submodules = pkgutil.iter_modules(self.contents.get("__path__", []))
        tabled = (path.rpartition(".") for path in (*TARGETS, *_VIEW_PATHS))
        return sorted(
            {*self.contents, *self.contents.get("LAZY", ()), *(m.name for m in submodules)}
            | {name for parent, _, name in tabled if parent == self.path}
            | {name for source in self.sources for name in _exported(resolve(source))}
        )

    def _public(self) -> list[str]:
        return [name for name in self.names() if name[0] != "_" and name != "LAZY"]

    def _missing(self, name: str) -> AttributeError:
        message = f"graphflow has no tf.{self.prefix}{name}"
        if reason := reason_left_out(self.prefix + name):
            message += f": {reason}"
        elif name[0] != "_":
            import difflib

            for nearest in difflib.get_close_matches(name, self._public(), 1, cutoff=0.5):
                message += f". The nearest name that it has is tf.{self.prefix}{nearest}"
        # With a name and no object, Python adds no suggestion of its own.
        return AttributeError(message, name=name)


def _exported(module: ModuleType) -> list[str]:
    listed: list[str] | None = getattr(module, "__all__", None)
    return listed or [x for x, value in vars(module).items() if not isinstance(value, ModuleType)]


def _view(name: str) -> ModuleType:
    """A module with no file, which shows names that are defined elsewhere."""
    view = ModuleType(name)
    view.__spec__ = ModuleSpec(name, None, is_package=True)
    equip(view)
    return view
