"""make_template: a function that shares its variables among its calls."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Generic, TypeVar

from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.scopes import GraphKeys, get_collection
from graphflow._src.variables.scopes import CustomGetter, VariableScope, variable_scope
from graphflow._src.variables.variable import Variable

Result = TypeVar("Result")


class Template(Generic[Result]):
    """A function whose variables are made by its first call, and reused by later ones."""

    def __init__(
        self,
        func: Callable[..., Result],
        open_scope: Callable[..., AbstractContextManager[VariableScope]],
        now: bool,
    ) -> None:
        self.func = func
        self.variable_scope: VariableScope | None = None
        self._open_scope = open_scope
        self._has_run = False
        if now:
            with open_scope(auxiliary_name_scope=False) as self.variable_scope:
                pass

    def __call__(self, *args: object, **kwargs: object) -> Result:
        if self.variable_scope is None:
            opened = self._open_scope()
        else:
            opened = variable_scope(self.variable_scope, reuse=self._has_run)
        trainable = get_default_graph().get_collection_ref(GraphKeys.TRAINABLE_VARIABLES)
        count = len(trainable)
        with opened as scope:
            self.variable_scope = self.variable_scope or scope
            result = self.func(*args, **kwargs)
        if self._has_run and trainable[count:]:
            raise ValueError(f"A template made {trainable[count:]} again. Use tf.get_variable.")
        self._has_run = True
        return result

    def _members(self, key: str) -> list[Variable]:
        scope = self.variable_scope
        return get_collection(key, self.variable_scope_name) if scope and self._has_run else []

    def _checkpoint_children(self) -> dict[str, Variable]:
        start = len(self.variable_scope.name) + 1 if self.variable_scope else 0
        return {x.op.name[start:]: x for x in self.global_variables}

    @property
    def trainable_variables(self) -> list[Variable]:
        return self._members(GraphKeys.TRAINABLE_VARIABLES)

    @property
    def global_variables(self) -> list[Variable]:
        return self._members(GraphKeys.GLOBAL_VARIABLES)

    @property
    def variables(self) -> list[Variable]:
        return self.global_variables + self.local_variables

    @property
    def local_variables(self) -> list[Variable]:
        return self._members(GraphKeys.LOCAL_VARIABLES)

    @property
    def non_trainable_variables(self) -> list[Variable]:
        trainable = set(self.trainable_variables)
        return [x for x in self.global_variables if x not in trainable]

    weights, trainable_weights = variables, trainable_variables
    non_trainable_weights = non_trainable_variables

    @property
    def variable_scope_name(self) -> str | None:
        """The name of its scope with a "/" at the end, or None while it has no scope."""
        name = None if self.variable_scope is None else self.variable_scope.name
        return f"{name.removesuffix('/')}/" if name else name


def make_template(
    name_: str,
    func_: Callable[..., Result],
    create_scope_now_: bool = False,
    unique_name_: str | None = None,
    custom_getter_: CustomGetter | None = None,
    **kwargs: object,
) -> Template[Result]:
    """`func_` with `kwargs` bound, in a variable scope of its own that later calls reuse."""
    if name_ is None and unique_name_ is None:
        raise ValueError("A template's name cannot be None")
    open_scope = functools.partial(
        variable_scope, unique_name_, name_, custom_getter=custom_getter_
    )
    return Template(functools.partial(func_, **kwargs), open_scope, create_scope_now_)
