"""The base of Keras' optimizers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from graphflow._src.core import nest
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.indexed_slices import IndexedSlices
from graphflow._src.core.scopes import control_dependencies, graph_of, init_scope, name_scope
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.typing import DTypeLike, Gradient, ShapeLike, TensorLike
from graphflow._src.keras import backend as K
from graphflow._src.keras.engine.weights import Start, first_value, set_checked
from graphflow._src.keras.objects import Config, CustomObjects, Serialized
from graphflow._src.keras.optimizers import schedules
from graphflow._src.keras.settings import settings
from graphflow._src.ops import clip
from graphflow._src.ops.elementwise import cast
from graphflow._src.train import optimizer as training
from graphflow._src.variables.variable import Variable, VariableAggregation, VariableSynchronization
from graphflow_format.ir.dtypes import Array

Update: TypeAlias = Operation | Tensor
# A number, a tensor, a schedule, or a function that gives a number.
Hyperparameter = TensorLike | Callable[..., TensorLike]


class Optimizer:
    """Builds the updates of a training step.

    A subclass defines `_create_slots` and `_resource_apply_dense` as in tf.keras, or `get_updates`
    as in Keras 2.2. The keywords are `clipnorm`, `clipvalue`, `decay`, and `lr` for the rate.
    """

    def __init__(self, name: str | None = None, **kwargs: float | None) -> None:
        if unknown := kwargs.keys() - {"clipnorm", "clipvalue", "lr", "decay"}:
            raise TypeError(f"{type(self).__name__} has no argument {', '.join(sorted(unknown))}")
        self._name, self._use_locking = name or type(self).__name__, True
        self._hyper: dict[str, Hyperparameter] = {}
        self._slots: dict[str, dict[Variable, Variable]] = {}
        self._iterations: Variable | None = None
        self._initial_decay = kwargs.get("decay") or 0.0
        self.updates: list[K.Update] = []
        self.weights: list[Variable] = []
        vars(self).update({x: kwargs[x] for x in ("clipnorm", "clipvalue") if kwargs.get(x)})

    # Hyperparameters become variables when they are first read, so callbacks can change them.

    def __getattr__(self, name: str) -> Any:
        key = "learning_rate" if name == "lr" else name
        if key not in vars(self).get("_hyper", ()):
            raise AttributeError(f"{type(self).__name__} has no attribute {name}")
        return self._get_hyper(key)

    def __setattr__(self, name: str, value: Any) -> None:
        key = "learning_rate" if name == "lr" else name
        if key in vars(self).get("_hyper", ()):
            self._set_hyper(key, value)
        else:
            super().__setattr__(name, value)

    def _set_hyper(self, name: str, value: Hyperparameter) -> None:
        if isinstance(old := self._hyper.get(name), Variable) and not callable(value):
            K.set_value(old, np.asarray(K.get_value(value)))
        else:
            self._hyper[name] = value

    def _create_hypers(self) -> None:
        for name, value in sorted(self._hyper.items()):
            if not isinstance(value, Operand) and not callable(value):
                self._hyper[name] = self.add_weight(name, (), initializer=value)

    def _get_hyper(self, name: str, dtype: DTypeLike | None = None) -> Hyperparameter:
        self._create_hypers()
        if isinstance(value := self._hyper[name], schedules.LearningRateSchedule):
            return value
        value = value() if callable(value) else value
        return value if dtype is None else cast(value, dtype)

    def _current(self, name: str, dtype: DTypeLike) -> Tensor:
        """A hyperparameter's value at this step."""
        value = self._get_hyper(name)
        return cast(value(cast(self.iterations, dtype)) if callable(value) else value, dtype)

    def _decayed_lr(self, var_dtype: DTypeLike) -> Tensor:
        rate = self._current("learning_rate", var_dtype)
        if self._initial_decay:
            rate /= 1 + self._current("decay", var_dtype) * cast(self.iterations, var_dtype)
        return rate

    def _serialize_hyperparameter(self, hyperparameter_name: str) -> float | Serialized:
        if isinstance(value := self._hyper[hyperparameter_name], schedules.LearningRateSchedule):
            return schedules.serialize(value)
        return float(np.asarray(K.get_value(value() if callable(value) else value)))

    # State

    def add_weight(
        self,
        name: str,
        shape: ShapeLike,
        dtype: DTypeLike | None = None,
        initializer: Start = "zeros",
        trainable: bool | None = None,
        synchronization: VariableSynchronization = VariableSynchronization.AUTO,
        aggregation: VariableAggregation = VariableAggregation.NONE,
    ) -> Variable:
        """Make a variable for the optimizer's own use."""
        start = first_value(initializer, shape, dtype or "float32")
        variable = Variable(
            start, bool(trainable), name=name, dtype=dtype or "float32", use_resource=True
        )
        K.track_variable(variable)
        return variable

    @property
    def iterations(self) -> Variable:
        """The number of steps so far."""
        if self._iterations is None:
            self._iterations = self.add_weight("iter", (), "int64")
            self.weights.append(self._iterations)
        return self._iterations

    @iterations.setter
    def iterations(self, variable: Variable) -> None:
        self.weights = [variable, *(x for x in self.weights if x is not self._iterations)]
        self._iterations = variable

    def add_slot(self, var: Variable, slot_name: str, initializer: Start = "zeros") -> Variable:
        """The state of this name for `var`, which is made if there is none yet."""
        slots = self._slots.setdefault(slot_name, {})
        if var not in slots:
            slots[var] = self.add_weight(
                f"{var.op.name}/{slot_name}", var.shape, var.dtype, initializer
            )
            self.weights.append(slots[var])
        return slots[var]

    def get_slot(self, var: Variable, slot_name: str) -> Variable:
        return self._slots[slot_name][var]

    def get_slot_names(self) -> list[str]:
        return list(self._slots)

    def variables(self) -> list[Variable]:
        """The count of steps, then the slots."""
        return self.weights

    def get_weights(self) -> list[Array]:
        return K.batch_get_value(self.weights)

    def set_weights(self, weights: Sequence[ArrayLike]) -> None:
        set_checked(self.weights, weights, f"Optimizer {self._name}")

    def _checkpoint_children(self) -> dict[str, object]:
        slots = {slot for by_variable in self._slots.values() for slot in by_variable.values()}
        others = (v for v in self.weights if v not in slots)
        return {**{v.op.name.rpartition("/")[2]: v for v in others}, **self._hyper}

    def _checkpoint_slots(self) -> dict[str, dict[Variable, Variable]]:
        return self._slots

    # Steps

    def _clipped(self, gradients: list[Gradient | None]) -> list[Gradient | None]:
        if norm := vars(self).get("clipnorm"):
            if settings.standalone:
                gradients = list(clip.clip_by_global_norm(gradients, norm)[0])
            else:
                gradients = [g if g is None else clip.clip_by_norm(g, norm) for g in gradients]
        if limit := vars(self).get("clipvalue"):
            gradients = [
                g if g is None else clip.clip_by_value(g, -limit, limit) for g in gradients
            ]
        return gradients

    def get_gradients(self, loss: Tensor, params: Sequence[Variable]) -> list[Gradient | None]:
        """The clipped gradient for each of `params`, all of which must have one."""
        variables = nest.flatten(params)
        with name_scope(f"{self._name}/gradients", values=variables):
            gradients = K.gradients(loss, variables) if variables else []
            if lacking := [v.name for v, g in zip(variables, gradients, strict=True) if g is None]:
                raise ValueError(
                    f"The loss has no gradient for {lacking}. Check for weights that are not used,"
                    " and for ops that have no gradient, such as K.argmax and K.round."
                )
            if settings.standalone:  # whose optimizers move every row at every step
                gradients = [g if g is None else convert_to_tensor(g) for g in gradients]
            return self._clipped(gradients) if gradients else []

    def get_updates(
        self, loss: Tensor, params: Sequence[Variable], *former: Tensor
    ) -> list[Update]:
        """The ops of one step. Keras 1's order, (params, constraints, loss), is taken too."""
        if former:
            loss, params = former[0], nest.flatten(loss)
        return [self.apply_gradients(zip(self.get_gradients(loss, params), params, strict=True))]

    def minimize(
        self,
        loss: Callable[[], Tensor] | Tensor,
        var_list: Sequence[Variable] | Callable[[], Sequence[Variable]],
        grad_loss: TensorLike | None = None,
        name: str | None = None,
    ) -> Operation:
        """An op that takes one step down the gradient of `loss`, which is usually a function."""
        value = loss() if callable(loss) else loss
        variables = nest.flatten(var_list() if callable(var_list) else var_list)
        gradients = K.gradients(value if grad_loss is None else value * grad_loss, variables)
        return self.apply_gradients(zip(self._clipped(gradients), variables, strict=True), name)

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Gradient | None, Variable]], name: str | None = None
    ) -> Operation:
        """An op that updates each variable whose gradient is not None, and counts the step."""
        given = list(grads_and_vars)
        pairs = [(gradient, v) for gradient, v in given if gradient is not None]
        if given and not pairs:
            raise ValueError(
                f"No gradients provided for any variable: {[v.name for _, v in given]}"
            )
        variables = [v for _, v in pairs]
        with graph_of(variables).as_default(), name_scope(self._name):
            with init_scope():
                iterations = self.iterations
                self._create_hypers()
                self._create_slots(variables)
            with name_scope(name or self._name):
                updates = self._prepare_step(variables)
                updates += [self._update(*pair) for pair in pairs]
                with control_dependencies(updates):
                    return iterations.assign_add(1).op

    def _update(self, gradient: Gradient, var: Variable) -> Update:
        with name_scope(f"update_{var.op.name}"):
            if isinstance(gradient, IndexedSlices):
                update = self._resource_apply_sparse_duplicate_indices(
                    gradient.values, var, gradient.indices
                )
            else:
                update = self._resource_apply_dense(convert_to_tensor(gradient, var.dtype), var)
            if var.constraint is None:
                return update
            with control_dependencies([update]):
                return var.assign(var.constraint(var.read_value()))

    # For subclasses to override

    def _create_slots(self, var_list: list[Variable]) -> None:
        pass

    def _prepare_step(self, var_list: list[Variable]) -> list[Update]:
        """Make what all the variables' updates share. Gives any further updates."""
        return []

    def _resource_apply_dense(self, grad: Tensor, var: Variable) -> Update:
        raise NotImplementedError(f"{type(self).__name__} has no _resource_apply_dense")

    def _resource_apply_sparse(self, grad: Tensor, var: Variable, indices: Tensor) -> Update:
        raise NotImplementedError(f"{type(self).__name__} has no _resource_apply_sparse")

    def _resource_apply_sparse_duplicate_indices(
        self, grad: Tensor, var: Variable, indices: Tensor
    ) -> Update:
        summed, rows = training.summed_by_row(grad, indices)
        return self._resource_apply_sparse(summed, var, rows)

    def get_config(self) -> Config:
        """The arguments from which `from_config` makes an equal optimizer, without its state."""
        clipping = {k: x for k, x in vars(self).items() if k in ("clipnorm", "clipvalue")}
        return clipping if settings.standalone else {"name": self._name} | clipping

    @classmethod
    def from_config(cls, config: Config, custom_objects: CustomObjects = None) -> Self:
        rates = {x: config[x] for x in ("lr", "learning_rate") if isinstance(config.get(x), dict)}
        made: Config = {x: schedules.deserialize(y, custom_objects) for x, y in rates.items()}
        return cls(**config | made)


class TFOptimizer(Optimizer):
    """One of tf.train's optimizers, for a model to be compiled with."""

    def __init__(self, optimizer: training.Optimizer, iterations: Variable | None = None) -> None:
        super().__init__()
        self.optimizer = optimizer
        with name_scope("TFOptimizer"):
            self.iterations = (
                K.variable(0, "int64", "iterations") if iterations is None else iterations
            )

    def get_updates(
        self, loss: Tensor, params: Sequence[Variable], *former: Tensor
    ) -> list[Update]:
        if not params:
            return [self.iterations.assign_add(1)]
        known = len(loss.graph.variables)
        pairs = self.optimizer.compute_gradients(loss, params)
        step = self.optimizer.apply_gradients(pairs, global_step=self.iterations)
        for variable in list(loss.graph.variables.values())[known:]:
            K.track_variable(variable)
        return [step]

    def get_config(self) -> Config:
        raise NotImplementedError("An optimizer of tf.train has no config")
