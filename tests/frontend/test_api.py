"""Every public function and class is plain Python, which `help`, editors and `pickle` all see."""

import inspect
import pickle
from pathlib import Path

import pytest

import graphflow as tf
from graphflow._src.namespaces.stubs import resolve

_ROOT = Path(tf.__file__).parent
_NAMESPACES = sorted(
    ".".join(stub.relative_to(_ROOT).with_suffix("").parts).removesuffix("__init__").rstrip(".")
    for stub in _ROOT.rglob("*.pyi")
)


def _faults(x):
    if x.__qualname__ != x.__name__ or x.__name__ == "<lambda>":
        yield "is a closure"
    elif pickle.loads(pickle.dumps(x)) is not x:
        yield "is another object when unpickled"
    if not x.__doc__ or x.__doc__.startswith(f"{x.__name__}("):  # as dataclasses write
        yield "has no docstring"
    if inspect.isfunction(x) and list(inspect.signature(x).parameters) == ["args", "kwargs"]:
        yield "has no signature of its own"


def faults_in(namespace):
    module = resolve(namespace)
    for name in module.__all__:
        x = getattr(module, name)
        if inspect.isfunction(x) or inspect.isclass(x):
            if x.__module__.startswith("graphflow"):
                yield from (f"{x.__module__}: {name} {fault}" for fault in _faults(x))
        elif callable(x) and type(x).__module__ in ("functools", "builtins"):
            yield f"{namespace}: {name} is a {type(x).__name__}"


@pytest.mark.parametrize("namespace", _NAMESPACES)
def test_each_callable_has_a_name_a_signature_and_a_docstring_and_pickles(namespace):
    assert list(faults_in(namespace)) == []
