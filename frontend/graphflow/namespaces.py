"""Public namespaces that import their contents on first use."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Callable
from typing import Any

from graphflow_format.families import import_all


def lazy(namespace: str, *packages: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The `__getattr__` and `__dir__` of a namespace package.

    It holds its own submodules, and the `__all__` of every module in `packages`.
    """
    contents = vars(sys.modules[namespace])

    def fill() -> None:
        if "__all__" not in contents:
            modules = [module for package in packages for module in import_all(package)]
            public = {x: getattr(m, x) for m in modules for x in vars(m).get("__all__", ())}
            contents.update(public, __all__=sorted(public))

    def get(name: str) -> Any:
        if not name.startswith("__") and importlib.util.find_spec(f"{namespace}.{name}"):
            return importlib.import_module(f"{namespace}.{name}")
        if name in ("__all__", "__version__") or not name.startswith("__"):
            fill()
        if name not in contents:
            raise missing(namespace, name)
        return contents[name]

    def names() -> list[str]:
        import pkgutil

        fill()
        return sorted({*contents, *(m.name for m in pkgutil.iter_modules(contents["__path__"]))})

    return get, names


def missing(namespace: str, name: str) -> AttributeError:
    return AttributeError(f"module {namespace!r} has no attribute {name!r}")
