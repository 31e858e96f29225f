"""The variables and tables that a layer keeps for its columns."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from graphflow._src.core.typing import DTypeLike, InitializerLike, ShapeLike
from graphflow._src.layers.engine import BaseLayer
from graphflow._src.variables.scopes import get_variable
from graphflow._src.variables.variable import Variable


class StateManager:
    """A column makes its variables here in `create_state`, and finds them when it is applied.

    They are weights of `layer`. With no layer, `create` makes them.
    """

    def __init__(
        self,
        layer: BaseLayer | None = None,
        trainable: bool = True,
        *,
        create: Callable[..., Variable] = get_variable,
    ) -> None:
        self._create: Callable[..., Variable] = create if layer is None else layer.add_weight
        self._trainable = trainable
        self._variables: dict[tuple[Hashable, str], Variable] = {}
        self._resources: dict[tuple[Hashable, str], object] = {}

    def create_variable(
        self,
        feature_column: Hashable,
        name: str,
        shape: ShapeLike,
        dtype: DTypeLike | None = None,
        trainable: bool = True,
        use_resource: bool | None = True,
        initializer: InitializerLike | None = None,
    ) -> Variable:
        if (feature_column, name) in self._variables:
            raise ValueError(f"The column {feature_column} already has a variable {name}")
        options = {"trainable": trainable and self._trainable, "use_resource": use_resource}
        variable = self._create(name, shape, dtype, initializer, **options)
        return self._variables.setdefault((feature_column, name), variable)

    def get_variable(self, feature_column: Hashable, name: str) -> Variable:
        if (feature_column, name) not in self._variables:
            raise ValueError(f"The column has no variable {name}. Call its create_state first.")
        return self._variables[feature_column, name]

    def add_resource(self, feature_column: Hashable, name: str, resource: object) -> None:
        self._resources[feature_column, name] = resource

    def get_resource(self, feature_column: Hashable, name: str) -> object:
        if (feature_column, name) not in self._resources:
            raise ValueError(f"The column has no resource {name}")
        return self._resources[feature_column, name]
