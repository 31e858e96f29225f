"""tf.layers.Layer: a layer whose variables live in variable scopes."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.scopes import GraphKeys, add_to_collection, graph_of, name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import (
    DTypeLike,
    InitializerLike,
    Nested,
    Regularizer,
    ShapeLike,
    TensorLike,
)
from graphflow._src.layers.engine import BaseLayer, Loss, Update, default_name
from graphflow._src.variables.scopes import (
    Reuse,
    ScopeLike,
    VariableScope,
    get_variable,
    variable_scope,
)
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import Array


class LayerOptions(TypedDict, total=False):
    """The keywords that every layer passes on to `Layer`."""

    trainable: bool
    dtype: DTypeLike | None
    activity_regularizer: Regularizer | None
    _scope: ScopeLike
    _reuse: Reuse


class Layer(BaseLayer):
    """A layer that gets its variables from a variable scope, so that `reuse` can share them.

    A subclass makes its variables in `build(input_shape)` and its ops in `call(inputs)`. Losses and
    updates also join the graph's collections. As in TensorFlow, a layer lists only the weights,
    updates and losses that it adds itself, and not those of the layers that it holds.
    """

    _SHARED_BY_COPIES = *BaseLayer._SHARED_BY_COPIES, VariableScope

    def __init__(
        self,
        trainable: bool = True,
        name: ScopeLike = None,
        dtype: DTypeLike | None = None,
        *,
        activity_regularizer: Regularizer | None = None,
        _scope: ScopeLike = None,
        _reuse: Reuse = None,
    ) -> None:
        own_name = name if isinstance(name, str) else None
        super().__init__(trainable, own_name, dtype, activity_regularizer=activity_regularizer)
        given = name.name if isinstance(name, VariableScope) else name
        self._base_name = given or default_name(self)
        self._reuse = _reuse
        self._scope: ScopeLike = None
        if _scope:
            self._set_scope(_scope)

    def _reset_layer(self) -> None:
        Layer.__init__(self, dtype=self.dtype)

    def _set_scope(self, scope: ScopeLike = None) -> None:
        """The first scope stays. A default name is numbered unless its variables are reused."""
        if self._scope is None:
            named = self._base_name if scope is None and self._reuse else scope
            with variable_scope(named, self._base_name) as self._scope:
                pass

    @contextlib.contextmanager
    def _entered(self) -> Iterator[VariableScope]:
        reuse = self.built or self._reuse
        with (
            variable_scope(self._scope, reuse=reuse, auxiliary_name_scope=False) as scope,
            name_scope(scope.original_name_scope),
        ):
            yield scope

    @contextlib.contextmanager
    def _call_context(self, keywords: dict[str, Any]) -> Iterator[dict[str, object]]:
        self._set_scope(keywords.pop("scope", None))
        with self._entered() as scope:
            if "scope" in inspect.signature(self.call).parameters:
                keywords["scope"] = scope
            yield keywords

    @property
    def scope_name(self) -> str:
        """The name of the variable scope, which the first call settles."""
        if not isinstance(self._scope, VariableScope):
            raise ValueError(f"Layer {self.name} has no scope until it is first called")
        return self._scope.name

    def _create_weight(
        self,
        name: str,
        shape: ShapeLike,
        dtype: DTypeLike,
        initializer: InitializerLike | None,
        regularizer: Regularizer | None,
        **options: Any,
    ) -> Variable:
        """`get_variable` in the layer's scope. Only a new variable is regularized."""
        self._set_scope()
        from_value = initializer is not None and not callable(initializer)
        with self._entered() as scope:
            if not options["trainable"]:  # such as a moving average, which is assigned as a whole
                scope.set_partitioner(None)
            known = len(get_default_graph().shared_variables)
            variable = get_variable(
                name, None if from_value else shape, dtype, initializer, **options
            )
            if len(get_default_graph().shared_variables) > known:
                self._add_weight_loss(variable, regularizer, f"{self.scope_name}/{name}")
        return variable

    def add_loss(self, losses: Nested[Loss], inputs: object = None) -> None:
        """Add to `losses`, and to the REGULARIZATION_LOSSES collection."""
        known = len(self._losses)
        super().add_loss(losses, inputs)
        for loss in self._losses[known:]:
            add_to_collection(GraphKeys.REGULARIZATION_LOSSES, loss)

    def add_update(self, updates: Nested[Update], inputs: object = None) -> None:
        """Add to `updates`, and to the UPDATE_OPS collection, unless the layer is frozen."""
        known = len(self._updates)
        super().add_update(updates, inputs)
        for update in self._updates[known:]:
            add_to_collection(GraphKeys.UPDATE_OPS, update)

    def get_weights(self) -> list[Array]:
        """The value of each of `weights`, in the default session."""
        return [x.eval() for x in self.weights]

    def set_weights(self, weights: Sequence[Array]) -> None:
        """Give each of `weights` a value, in the default session."""
        wanted, given = [x.shape for x in self.weights], [np.shape(x) for x in weights]
        if wanted != given:
            raise ValueError(f"Layer {self.name} has weights of shapes {wanted}, not {given}")
        for variable, value in zip(self.weights, weights, strict=True):
            variable.load(value)

    def _tracked_layers(self) -> Sequence[BaseLayer]:
        return []


@dataclass(eq=False, repr=False, kw_only=True)
class Declared(Layer):
    """A layer whose arguments are dataclass fields.

    Each subclass declares `trainable` and `name` itself, at their places in TensorFlow's order.
    """

    dtype: DTypeLike | None = None
    _scope: ScopeLike = None
    _reuse: Reuse = None

    def __post_init__(self) -> None:
        Layer.__init__(
            self,
            self.trainable,
            self.name,
            self.dtype,
            activity_regularizer=getattr(self, "activity_regularizer", None),
            _scope=self._scope,
            _reuse=self._reuse,
        )

    def _converted(self, inputs: TensorLike) -> Tensor:
        return convert_to_tensor(inputs, dtype_hint=self.dtype)


def applied(
    kind: Callable[..., Layer], inputs: TensorLike, reuse: Reuse = None, **arguments: object
) -> Tensor:
    """Make a layer, in the scope of exactly its name, and call it."""
    mode = {"training": arguments.pop("training")} if "training" in arguments else {}
    with graph_of([inputs]).as_default():
        layer = kind(_scope=arguments["name"], _reuse=reuse, **arguments)
    outputs: Tensor = layer(inputs, **mode)
    return outputs
