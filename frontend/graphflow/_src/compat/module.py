"""tf.Module, which programs use that are written for both versions."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import TypeVar

from graphflow._src.core import nest
from graphflow._src.core.graph import get_default_graph
from graphflow._src.variables.variable import Variable

Result = TypeVar("Result")


class Module:
    """A named object that lists the variables and modules that its attributes hold."""

    def __init__(self, name: str | None = None) -> None:
        words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", type(self).__name__)
        self.name = name or words.lower()
        with get_default_graph().name_scope(self.name) as self._scope_name:
            pass

    @property
    def name_scope(self) -> AbstractContextManager[str]:
        return get_default_graph().name_scope(self._scope_name)

    @classmethod
    def with_name_scope(cls, method: Callable[..., Result]) -> Callable[..., Result]:
        """A decorator for a method that runs in the module's name scope."""

        @functools.wraps(method)
        def scoped(self: Module, *args: object, **kwargs: object) -> Result:
            with self.name_scope:
                return method(self, *args, **kwargs)

        return scoped

    def _checkpoint_children(self) -> dict[str, object]:
        return dict(sorted(vars(self).items()))

    def _held(self, seen: set[int]) -> Iterator[object]:
        """What its attributes hold, in the order of their names, and then what those hold."""
        inner = []
        for x in nest.flatten(list(self._checkpoint_children().values())):
            if id(x) not in seen:
                seen.add(id(x))
                inner.append(x)
                yield x
        for x in inner:
            if isinstance(x, Module):
                yield from x._held(seen)
            elif not isinstance(x, type):  # a layer
                yield from (y for y in getattr(x, "weights", ()) if isinstance(y, Variable))

    @property
    def variables(self) -> tuple[Variable, ...]:
        return tuple({x: None for x in self._held({id(self)}) if isinstance(x, Variable)})

    @property
    def trainable_variables(self) -> tuple[Variable, ...]:
        return tuple(x for x in self.variables if x.trainable)

    @property
    def submodules(self) -> tuple[Module, ...]:
        return tuple(x for x in self._held({id(self)}) if isinstance(x, Module))
