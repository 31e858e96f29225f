"""Exponential moving averages of variables and tensors."""

from __future__ import annotations

from collections.abc import Iterable

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.naming import composite, reserve
from graphflow._src.core.scopes import GraphKeys, add_to_collection, init_scope, name_scope
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.typing import ShapeLike, TensorLike
from graphflow._src.ops import arrays, control, state
from graphflow._src.ops.elementwise import cast, minimum
from graphflow._src.train.optimizer import create_slot
from graphflow._src.variables import initializers
from graphflow._src.variables.scopes import get_variable, get_variable_scope, variable_scope
from graphflow._src.variables.variable import (
    Variable,
    global_variables,
    moving_average_variables,
    trainable_variables,
)
from graphflow_format.ir.dtypes import Array, float32


def _zeros(name: str, shape: ShapeLike, like: Variable) -> Variable:
    """A new variable, with a suffix if the same average has been debiased before."""
    scope, taken = get_variable_scope(), like.graph.shared_variables
    unique, suffix = name, 0
    while not scope.reuse and f"{scope.name}/{unique}" in taken:
        suffix += 1
        unique = f"{name}_{suffix}"
    return get_variable(unique, shape, like.dtype, initializers.zeros, trainable=False)


def _debiased(variable: Variable, value: TensorLike, rate: Tensor) -> Tensor:
    """The average of the values so far, in which the starting zero has no weight."""
    with variable_scope(variable.op.name, values=[variable]):
        with init_scope():
            biased = _zeros("biased", variable.shape, variable)
            count = _zeros("local_step", [], variable)
        total = state.assign_sub(biased, (biased - value) * rate)
        return total / (1 - (1 - rate) ** state.assign_add(count, 1))


def assign_moving_average(
    variable: Variable,
    value: TensorLike,
    decay: float | Array | Operand,
    zero_debias: bool = True,
    name: str | None = None,
) -> Tensor:
    """Move `variable` towards `value` by `1 - decay` of the way, and give its new value."""
    with composite(name, "AssignMovingAvg", [variable, value, decay]) as scope:
        rate = cast(convert_to_tensor(1.0 - decay, name="decay"), variable.dtype)
        if zero_debias:
            return state.assign(variable, _debiased(variable, value, rate), name=scope)
        return state.assign_sub(variable, (variable - value) * rate, name=scope)


def weighted_moving_average(
    value: Operand,
    decay: float | Array | Operand,
    weight: Operand,
    truediv: bool = True,
    collections: Iterable[str] | None = None,
    name: str | None = None,
) -> Tensor:
    """The moving average of `value * weight` over that of `weight`. Each run updates both."""
    with variable_scope(name, "WeightedMovingAvg", [value, weight, decay]):
        averages = []
        for label, x in (("value_x_weight", value * weight), ("weight", weight)):
            total = get_variable(
                label,
                x.shape,
                x.dtype,
                initializers.zeros,
                trainable=False,
                collections=collections,
            )
            averages.append(assign_moving_average(total, x, decay, zero_debias=False))
        return averages[0] / averages[1]


class ExponentialMovingAverage:
    """Keeps moving averages of variables and tensors.

    A variable's average starts at its initial value, and a tensor's at zero. With `num_updates`,
    the decay is at most (1 + num_updates) / (10 + num_updates).
    """

    def __init__(
        self,
        decay: TensorLike,
        num_updates: TensorLike | None = None,
        zero_debias: bool = False,
        name: str = "ExponentialMovingAverage",
    ) -> None:
        self._decay = decay
        self._num_updates = num_updates
        self._zero_debias = zero_debias
        self.name = name
        self._averages: dict[Tensor | Variable, Variable] = {}

    def apply(self, var_list: Iterable[Tensor | Variable] | None = None) -> Operation:
        """An op that updates the averages. By default, those of the trainable variables."""
        sources = list(trainable_variables() if var_list is None else var_list)
        for x in sources:
            if not x.dtype.is_floating:
                raise TypeError(f"Only floats can be averaged, and {x.name} is {x.dtype.name}")
            if x not in self._averages:
                self._averages[x] = self._new_average(x)
        with name_scope(self.name, values=sources) as scope:
            decay = convert_to_tensor(self._decay, name="decay")
            if self._num_updates is not None:
                count = cast(self._num_updates, float32, name="num_updates")
                decay = minimum(decay, cast((1 + count) / (10 + count), decay.dtype))
            updates = [
                assign_moving_average(
                    self._averages[x], x, decay, self._zero_debias and not isinstance(x, Variable)
                )
                for x in sources
            ]
            return control.group(updates, name=scope)

    def _new_average(self, x: Tensor | Variable) -> Variable:
        with x.graph.as_default(), init_scope():
            if isinstance(x, Variable):
                reserve("IsVariableInitialized", "cond")
                add_to_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, x)
                return create_slot(x, x.initialized_value, self.name)
            shape = x.shape if x.shape.is_fully_defined() else arrays.shape(x)
            return create_slot(x, lambda: arrays.zeros(shape, x.dtype), self.name)

    def average(self, var: Tensor | Variable) -> Variable | None:
        """The variable that holds the average of `var`, or None before `apply` has made it."""
        return self._averages.get(var)

    def average_name(self, var: Tensor | Variable) -> str:
        """The name of a variable's average in a checkpoint, whether or not it has been made."""
        if var in self._averages:
            return self._averages[var].op.name
        return var.graph.unique_name(f"{var.op.name}/{self.name}", mark_as_used=False)

    def variables_to_restore(
        self, moving_avg_variables: Iterable[Variable] | None = None
    ) -> dict[str, Variable]:
        """A `var_list` for a Saver that loads averages into the variables that they are of."""
        if moving_avg_variables is None:
            moving_avg_variables = trainable_variables() + moving_average_variables()
        averaged = {self.average_name(x): x for x in moving_avg_variables}
        covered = set(averaged.values())
        return {x.op.name: x for x in global_variables() if x not in covered} | averaged
