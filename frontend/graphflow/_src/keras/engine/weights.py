"""The weights, losses, updates and metrics of a Keras layer."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from graphflow._src.core import nest
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import DTypeLike, Nested, Regularizer, ShapeLike, TensorLike
from graphflow._src.keras import backend as K
from graphflow._src.keras import constraints, initializers, regularizers
from graphflow._src.keras.engine.nodes import Part, dependent
from graphflow._src.keras.objects import Identifier, has_arg
from graphflow._src.keras.settings import settings
from graphflow._src.keras.typing import Tensors
from graphflow._src.layers.engine import BaseLayer, Loss, Update
from graphflow._src.variables import initializers as base
from graphflow._src.variables.variable import Variable, VariableAggregation, VariableSynchronization
from graphflow_format.ir.dtypes import Array, as_dtype

# An initializer, its name or its config, or the first value itself.
Start: TypeAlias = TensorLike | Identifier
Method = TypeVar("Method", bound=Callable[..., Variable])


def first_value(
    initializer: Start, shape: ShapeLike, dtype: DTypeLike
) -> TensorLike | Callable[[], TensorLike]:
    """What a variable starts from, given an initializer, its name, or a value."""
    sizes = TensorShape(shape)
    if not (
        initializer is None or isinstance(initializer, (str, Mapping)) or callable(initializer)
    ):
        return initializer
    if not sizes.is_fully_defined():
        raise ValueError(f"The shape of a weight must be fully defined, not {sizes}")
    default = base.GlorotUniform if as_dtype(dtype).is_floating else base.Zeros
    chosen, known = initializers.get(initializer) or default(), tuple(map(int, sizes))
    make = initializers.seeded_by_numpy(chosen, known) if settings.standalone else chosen
    if isinstance(make, np.ndarray):
        return make
    if has_arg(make, "dtype", True):
        return lambda: make(known, dtype=as_dtype(dtype).name)
    return lambda: make(known)


def paired(
    variables: Sequence[Variable], values: Sequence[ArrayLike], owner: str
) -> list[tuple[Variable, ArrayLike]]:
    """Each variable with its value, if all of them fit."""
    if len(variables) != len(values):
        raise ValueError(f"{owner} has {len(variables)} weights, but was given {len(values)}")
    for v, value in zip(variables, values, strict=True):
        if not v.shape.is_compatible_with(np.shape(value)):
            raise ValueError(
                f"{owner} has the weight {v.name} of shape {v.shape}, but was given a value of"
                f" shape {np.shape(value)}"
            )
    return list(zip(variables, values, strict=True))


def set_checked(variables: Sequence[Variable], values: Sequence[ArrayLike], owner: str) -> None:
    """Set all the variables, or none if any value does not fit."""
    K.batch_set_value(paired(variables, values, owner))


def _taking_the_shape_first(add_weight: Method) -> Method:
    """Keras 1's `add_weight(shape, name=...)`, which many layers for Keras 2.2 still use."""

    @functools.wraps(add_weight)
    def wrapped(self: object, *args: object, **kwargs: object) -> Variable:
        if len(args) == 1 and not isinstance(args[0], (str, type(None))):
            return add_weight(self, shape=args[0], **kwargs)
        return add_weight(self, *args, **kwargs)

    return cast("Method", wrapped)


class Weighted(BaseLayer):
    """A layer can be called in several models. Each gets the losses and updates of its own call."""

    stateful = False
    dtype: Any  # the name of one, once the layer is built

    def __init__(
        self, trainable: bool, name: str, dtype: DTypeLike | None, penalty: Regularizer | None
    ) -> None:
        vars(self).pop("_trainable", None)
        super().__init__(trainable, name, dtype, activity_regularizer=penalty)
        self._conditional: set[Tensor | Operation] = set()  # computed from some call's inputs
        self._added_metrics: list[tuple[str, Tensor]] = []

    def _current_inputs(self) -> Tensors | None:
        """The inputs of the innermost call that is in progress, if there is one."""
        raise NotImplementedError

    @property
    def trainable(self) -> bool:
        """Whether training changes the weights. Setting it sets that of the layers inside."""
        return self._trainable

    @trainable.setter
    def trainable(self, value: bool) -> None:
        if "_trainable" in vars(self) and not settings.standalone:
            for layer in self._tracked_layers():
                layer.trainable = value
        self._trainable = value

    def _with_those_held(self) -> list[Weighted]:
        inner = (x._with_those_held() for x in self._tracked_layers() if isinstance(x, Weighted))
        return list(dict.fromkeys([self, *(x for layers in inner for x in layers)]))

    @_taking_the_shape_first
    def add_weight(  # type: ignore[override]
        self,
        name: str | None = None,
        shape: ShapeLike = None,
        dtype: DTypeLike | None = None,
        initializer: Start = None,
        regularizer: Identifier = None,
        trainable: bool | None = None,
        constraint: Identifier = None,
        partitioner: None = None,
        use_resource: bool | None = None,
        synchronization: VariableSynchronization = VariableSynchronization.AUTO,
        aggregation: VariableAggregation = VariableAggregation.NONE,
        **kwargs: Any,
    ) -> Variable:
        """Make a variable that is one of the layer's weights. With no shape it is a scalar."""
        if partitioner is not None:
            raise ValueError("The weights of a Keras layer cannot be partitioned")
        if trainable is None:
            trainable = synchronization is not VariableSynchronization.ON_READ
        kwargs.pop("experimental_autocast", None)  # no weight is ever cast
        dtype = dtype or self.dtype or K.floatx()
        variable = Variable(
            first_value(initializer, () if shape is None else shape, dtype),
            trainable,
            name=name,
            dtype=dtype,
            constraint=constraints.get(constraint),
            use_resource=not settings.standalone if use_resource is None else use_resource,
            **kwargs,
        )
        K.track_variable(variable)
        self._weights_by_name[name or f"Variable_{len(self._weights_by_name)}"] = variable
        self._add_weight_loss(variable, regularizers.get(regularizer), variable.op.name)
        (self._trainable_weights if trainable else self._non_trainable_weights).append(variable)
        return variable

    def _track_variables(self) -> None:
        """In tf.keras, a variable that is an attribute is a weight."""
        if not settings.standalone:
            known = {*self._trainable_weights, *self._non_trainable_weights}
            for v in dict.fromkeys(x for x in self._held() if isinstance(x, Variable)):
                if v not in known:
                    K.track_variable(v)
                    (
                        self._trainable_weights if v.trainable else self._non_trainable_weights
                    ).append(v)

    def _held(self) -> list[object]:
        return nest.flatten([x for name, x in vars(self).items() if name not in _NOT_HELD])

    def _checkpoint_children(self) -> dict[str, object]:
        children = super()._checkpoint_children()
        return {name: x for name, x in children.items() if name not in _NOT_HELD}

    def _tracked_layers(self) -> Sequence[BaseLayer]:
        return list(dict.fromkeys(x for x in self._held() if isinstance(x, BaseLayer)))

    @property
    def trainable_weights(self) -> list[Variable]:
        """The weights that an optimizer should change. A frozen layer has none."""
        self._track_variables()
        return list(dict.fromkeys(super().trainable_weights))

    @trainable_weights.setter
    def trainable_weights(self, weights: Sequence[Variable]) -> None:
        self._trainable_weights = list(weights)

    @property
    def non_trainable_weights(self) -> list[Variable]:
        """The weights that an optimizer should leave alone, such as moving averages."""
        self._track_variables()
        return list(dict.fromkeys(super().non_trainable_weights))

    @non_trainable_weights.setter
    def non_trainable_weights(self, weights: Sequence[Variable]) -> None:
        self._non_trainable_weights = list(weights)

    def _weights_in_order(self) -> list[Variable]:
        return self.weights

    def get_weights(self) -> list[Array]:
        """The value of each weight. A model has them layer by layer."""
        return K.batch_get_value(self._weights_in_order())

    def set_weights(self, weights: Sequence[ArrayLike]) -> None:
        """Give each weight a value, in the order of `get_weights`."""
        set_checked(self._weights_in_order(), weights, f"Layer {self.name}")

    # Losses, updates and metrics

    def _mark(self, added: Sequence[Tensor | Operation], inputs: object) -> None:
        current = self._current_inputs()
        self._conditional.update(added if inputs is not None else dependent(added, current))

    def add_loss(self, losses: Nested[Loss], inputs: object = None) -> None:
        """Add to the loss of the models that this call is part of. A function is called at once."""
        made = (x() if callable(x) else x for x in nest.flatten(losses))
        added = [convert_to_tensor(x, dtype_hint=K.floatx()) for x in made if x is not None]
        self._losses += added
        self._mark(added, inputs)

    def add_update(self, updates: Nested[Update], inputs: object = None) -> None:
        """Add ops, or pairs of a variable and its new value, for each training step to run."""
        made = [_assigned(x) for x in (updates if isinstance(updates, list) else [updates])]
        results = nest.flatten([x() if callable(x) else x for x in nest.flatten(made)])
        added = [getattr(x, "op", x) for x in results if x is not None]
        self._updates += added
        self._mark(added, inputs)

    def add_metric(
        self, value: Tensor, aggregation: str | None = None, name: str | None = None
    ) -> None:
        """Report the mean of a tensor, or else what a Metric gave, beside the model's loss."""
        name = name or getattr(getattr(value, "_metric_obj", None), "name", None)
        if aggregation not in ("mean", None) or name is None:
            raise ValueError("add_metric needs a name and aggregation='mean', or a Metric's result")
        self._added_metrics.append((name, value))

    @property
    def updates(self) -> list[Operation | Tensor]:
        """The ops to run with each training step. A frozen layer has none, unless stateful."""
        if not self.trainable and not self.stateful:
            return []
        held = [op for x in self._tracked_layers() for op in x.updates]
        return list(dict.fromkeys(self._updates + held))

    @property
    def losses(self) -> list[Tensor]:
        """What the regularizers and `add_loss` gave, in all calls."""
        return list(dict.fromkeys(super().losses))

    def _for(self, items: Sequence[Part], inputs: object) -> list[Part]:
        conditional = {x for layer in self._with_those_held() for x in layer._conditional}
        if inputs is None:
            return [x for x in items if x not in conditional]
        return dependent([x for x in items if x in conditional], inputs)

    def get_losses_for(self, inputs: object) -> list[Tensor]:
        """The losses that are computed from `inputs`, or for None those that need no inputs."""
        return self._for(self.losses, inputs)

    def get_updates_for(self, inputs: object) -> list[Operation | Tensor]:
        """The updates that are computed from `inputs`, or for None those that need no inputs."""
        return self._for(self.updates, inputs)

    def _revise_since(
        self, start: int, revise: Callable[[Tensor], Tensor | None], keep_updates: bool
    ) -> None:
        """Replace or drop the losses that calls have added since the graph had `start` ops."""
        for layer in self._with_those_held():
            new = {x for x in layer._conditional if _position(x) >= start}
            revised = [revise(x) for x in layer._losses if x in new]
            kept = [x for x in revised if x is not None]
            layer._losses = [x for x in layer._losses if x not in new] + kept
            layer._conditional.update(kept)
            if not keep_updates:
                layer._updates = [x for x in layer._updates if x not in new]
                layer._added_metrics = [x for x in layer._added_metrics if x[1].op.index < start]


# Attributes whose layers and variables are not parts of their owner.
_NOT_HELD = {
    *("_inbound_nodes", "_outbound_nodes", "_nodes", "_frozen"),
    *("_initial_weights", "_states", "_zeros", "callback_model"),
}


def _position(x: Tensor | Operation) -> int:
    return (x.op if isinstance(x, Tensor) else x).index


def _assigned(update: object) -> object:
    """The op for a pair of a variable and its new value."""
    if isinstance(update, tuple) and len(update) == 2 and isinstance(update[0], Variable):
        return K.update(*update)
    return update
