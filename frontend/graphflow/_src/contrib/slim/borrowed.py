"""slim's networks, data pipeline and evaluation, run from the files of the package tf-slim.

They are loaded apart from `tf_slim` itself. What they import of TensorFlow, and slim's layers and
`arg_scope`, is graphflow's own, so they share their scopes with `tf.contrib.slim`.
"""

from __future__ import annotations

import builtins
import functools
import importlib.util
import os
import sys
from collections.abc import Mapping, Sequence
from types import ModuleType, SimpleNamespace

from graphflow._src.namespaces.stubs import ROOT, resolve

# The parts of tf_slim that graphflow has itself.
_OWN = {
    "layers": "contrib.layers.python.layers",
    "ops.arg_scope": "contrib.framework",
    "ops.variables": "contrib.framework",
}


def _meaning(path: str) -> object:
    own = next((x for x in _OWN if f"{path}.".startswith(f"{x}.")), None)
    if own is not None:
        return resolve(_OWN[own] + path.removeprefix(own))
    return resolve(f"{__name__}:{path}")


def _import(
    name: str,
    scope: Mapping[str, object] | None = None,
    local: Mapping[str, object] | None = None,
    fromlist: Sequence[str] = (),
    level: int = 0,
) -> object:
    """What `import` calls in a borrowed module."""
    root, dot, rest = name.partition(".")
    if root == "tf_slim":
        return SimpleNamespace(**{x: _meaning(f"{rest}{dot}{x}") for x in fromlist})
    own = ROOT + dot + rest if root == "tensorflow" else name
    return __import__(own, scope, local, fromlist, level)


def _load(package: str, name: str) -> ModuleType:
    """A module of a package under this one. A package's own `__init__.py` is not run."""
    qualified = f"{package}.{name}"
    if qualified in sys.modules:
        return sys.modules[qualified]
    found = importlib.util.find_spec("tf_slim")
    if found is None or found.origin is None:
        raise ModuleNotFoundError("This part of slim needs tf-slim: pip install tf-slim")
    path = os.path.join(os.path.dirname(found.origin), *qualified.removeprefix(__name__).split("."))
    spec = importlib.util.spec_from_file_location(qualified, f"{path}.py")
    if name[0] == "_" or not (os.path.isdir(path) or os.path.isfile(f"{path}.py")):
        raise AttributeError(f"graphflow has no tf.contrib.slim{qualified.removeprefix(__name__)}")
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    if os.path.isdir(path):
        vars(module).update(__getattr__=functools.partial(_load, qualified))
    else:
        vars(module).update(__builtins__=vars(builtins) | {"__import__": _import})
        spec.loader.exec_module(module)
    return sys.modules.setdefault(qualified, module)


def __getattr__(name: str) -> ModuleType:
    return _load(__name__, name)
