"""The built-in optimizers. Their arithmetic is in graphflow_format.ops.training."""

from __future__ import annotations

import operator
from collections.abc import Callable

from graphflow._src.core.build import convert_to_tensor, is_tensor, make_op
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.indexed_slices import IndexedSlices
from graphflow._src.core.naming import hidden, reserve
from graphflow._src.core.scopes import control_dependencies
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import state
from graphflow._src.ops.arrays import dimension
from graphflow._src.ops.elementwise import cast
from graphflow._src.ops.reductions import unsorted_segment_sum
from graphflow._src.train.optimizer import Hyperparameter, Optimizer, Update
from graphflow._src.variables.variable import Variable
from graphflow_format.ops import SCHEMAS

# How many constants TensorFlow adds for each variable, outside any scope.
_CONSTANTS = {"Ftrl": 1, "ProximalAdagrad": 1, "AdagradDA": 2}


class _ByRule(Optimizer):
    """An optimizer whose update is one Apply op.

    Each setting becomes the attribute `_<name>`, which scripts read and set, and while gradients
    are applied, the tensor `_<name>_t`. They are listed in the order of the op's inputs.
    """

    def __init__(
        self,
        use_locking: bool,
        name: str,
        rule: str,
        slots: dict[str, float],
        **settings: Hyperparameter,
    ) -> None:
        super().__init__(use_locking, name)
        self._rule, self._slot_starts, self._settings = rule, slots, list(settings)
        self._flags: dict[str, bool] = {}
        vars(self).update({f"_{key}": value for key, value in settings.items()})

    def _create_slots(self, var_list: list[Variable]) -> None:
        for variable in var_list:
            reserve(*["Const"] * _CONSTANTS.get(self._rule, 0))
            for slot, start in self._slot_starts.items():
                self._filled_slot(variable, start, slot, self._slot_label(slot))

    def _slot_label(self, slot: str) -> str:
        return self._name

    def _prepare(self) -> None:
        for key in self._settings:
            value = self._call_if_callable(getattr(self, f"_{key}"))
            setattr(self, f"_{key}_t", convert_to_tensor(value, name=key))

    def _scalars(self, var: Variable) -> list[Tensor]:
        return [cast(getattr(self, f"_{key}_t"), var.dtype) for key in self._settings]

    def _apply_op(self, op_type: str, var: Variable, *gradient: Tensor) -> Operation:
        slots = [self._slots[slot][var] for slot in self._slot_starts]
        inputs = var, *slots, *gradient, *self._scalars(var)
        return make_op(op_type, *inputs, name=None, **self._flags)

    def _apply_dense(self, grad: Tensor, var: Variable) -> Update:
        return self._apply_op(f"Apply{self._rule}", var, grad)

    def _apply_sparse(self, grad: IndexedSlices, var: Variable) -> Update:
        if f"SparseApply{self._rule}" not in SCHEMAS:
            with hidden():
                dense = unsorted_segment_sum(grad.values, grad.indices, dimension(var.value(), 0))
            return self._apply_op(f"Apply{self._rule}", var, dense)
        return self._apply_op(f"SparseApply{self._rule}", var, grad.values, grad.indices)

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Variable) -> Update:
        # The ops add up repeated rows themselves, in a way that keeps all shapes fixed.
        if type(self)._apply_sparse is not _ByRule._apply_sparse:
            return super()._apply_sparse_duplicate_indices(grad, var)
        return self._apply_sparse(grad, var)


def _require(value: TensorLike, compare: Callable[..., object], message: str) -> None:
    """Check a setting against zero, unless it is a tensor, whose value is not known yet."""
    if not is_tensor(value) and not compare(value, 0):
        raise ValueError(message)


class GradientDescentOptimizer(_ByRule):
    """Subtracts `learning_rate` times the gradient."""

    def __init__(
        self,
        learning_rate: Hyperparameter,
        use_locking: bool = False,
        name: str = "GradientDescent",
    ) -> None:
        super().__init__(use_locking, name, "GradientDescent", {}, learning_rate=learning_rate)

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Variable) -> Update:
        return state.scatter_sub(var, grad.indices, grad.values * self._scalars(var)[0])


class MomentumOptimizer(_ByRule):
    """Steps along a velocity: the sum of past gradients, each step decaying them by `momentum`."""

    def __init__(
        self,
        learning_rate: Hyperparameter,
        momentum: Hyperparameter,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        settings = {"learning_rate": learning_rate, "momentum": momentum}
        super().__init__(use_locking, name, "Momentum", {"momentum": 0}, **settings)
        self._flags = {"use_nesterov": use_nesterov}


class AdamOptimizer(_ByRule):
    """Divides a moving average of the gradient by the root of one of its square.

    A sparse gradient still moves every row, by its momentum, as in TensorFlow.
    """

    def __init__(
        self,
        learning_rate: Hyperparameter = 0.001,
        beta1: Hyperparameter = 0.9,
        beta2: Hyperparameter = 0.999,
        epsilon: Hyperparameter = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        settings = {"lr": learning_rate, "beta1": beta1, "beta2": beta2, "epsilon": epsilon}
        super().__init__(use_locking, name, "Adam", {"m": 0, "v": 0}, **settings)

    def _get_beta_accumulators(self) -> list[Variable]:
        graph = get_default_graph()
        return [self._non_slots[f"{beta}_power", graph] for beta in ("beta1", "beta2")]

    def _create_slots(self, var_list: list[Variable]) -> None:
        for beta in ("beta1", "beta2"):
            start = self._call_if_callable(getattr(self, f"_{beta}"))
            self._create_non_slot_variable(start, f"{beta}_power", var_list[0])
        super()._create_slots(var_list)

    def _scalars(self, var: Variable) -> list[Tensor]:
        return super()._scalars(var) + [cast(x, var.dtype) for x in self._get_beta_accumulators()]

    def _finish(self, update_ops: list[Update], name_scope: str) -> Operation:
        betas = (getattr(self, f"_{beta}_t") for beta in ("beta1", "beta2"))
        with control_dependencies(update_ops):
            powers = zip(self._get_beta_accumulators(), betas, strict=True)
            decays = [power.assign(power * beta) for power, beta in powers]
        return super()._finish([*update_ops, *decays], name_scope)


class AdagradOptimizer(_ByRule):
    """Divides each gradient by the root of the sum of its squares so far."""

    def __init__(
        self,
        learning_rate: Hyperparameter,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        _require(
            initial_accumulator_value, operator.gt, "initial_accumulator_value must be positive"
        )
        slots = {"accumulator": initial_accumulator_value}
        super().__init__(use_locking, name, "Adagrad", slots, learning_rate=learning_rate)


class AdadeltaOptimizer(_ByRule):
    """Scales each gradient by the running size of past steps over that of past gradients."""

    def __init__(
        self,
        learning_rate: Hyperparameter = 0.001,
        rho: Hyperparameter = 0.95,
        epsilon: Hyperparameter = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        settings = {"lr": learning_rate, "rho": rho, "epsilon": epsilon}
        super().__init__(use_locking, name, "Adadelta", {"accum": 0, "accum_update": 0}, **settings)


class RMSPropOptimizer(_ByRule):
    """Divides each gradient by its running root mean square, or if `centered` its deviation."""

    def __init__(
        self,
        learning_rate: Hyperparameter,
        decay: Hyperparameter = 0.9,
        momentum: Hyperparameter = 0.0,
        epsilon: Hyperparameter = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        super().__init__(
            use_locking,
            name,
            "CenteredRMSProp" if centered else "RMSProp",
            {"rms": 1, "mg": 0, "momentum": 0} if centered else {"rms": 1, "momentum": 0},
            learning_rate=learning_rate,
            decay=decay,
            momentum=momentum,
            epsilon=epsilon,
        )


class FtrlOptimizer(_ByRule):
    """Follow the regularized leader: Adagrad's rates, with L1 and L2 penalties solved exactly."""

    def __init__(
        self,
        learning_rate: Hyperparameter,
        learning_rate_power: TensorLike = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: TensorLike = 0.0,
        l2_regularization_strength: TensorLike = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
        accum_name: str | None = None,
        linear_name: str | None = None,
        l2_shrinkage_regularization_strength: TensorLike = 0.0,
        beta: TensorLike | None = None,
    ) -> None:
        strengths = {
            "l1_regularization_strength": l1_regularization_strength,
            "l2_regularization_strength": l2_regularization_strength,
            "l2_shrinkage_regularization_strength": l2_shrinkage_regularization_strength,
        }
        for key, value in strengths.items():
            _require(value, operator.ge, f"{key} must not be negative")
        _require(
            initial_accumulator_value, operator.ge, "initial_accumulator_value must not be negative"
        )
        _require(learning_rate_power, operator.le, "learning_rate_power must not be positive")
        super().__init__(
            use_locking,
            name,
            "Ftrl",
            {"accum": initial_accumulator_value, "linear": 0},
            learning_rate=learning_rate,
            **strengths,
            learning_rate_power=learning_rate_power,
        )
        self._labels, self._beta = {"accum": accum_name, "linear": linear_name}, beta

    def _slot_label(self, slot: str) -> str:
        return self._labels[slot] or self._name

    def _scalars(self, var: Variable) -> list[Tensor]:
        rate, l1, l2, *rest = super()._scalars(var)
        if self._beta is not None:
            l2 = l2 + cast(self._beta, var.dtype) / (2 * rate)
        return [rate, l1, l2, *rest]


def _proximal(
    learning_rate: Hyperparameter, l1: TensorLike, l2: TensorLike
) -> dict[str, Hyperparameter]:
    return {
        "learning_rate": learning_rate,
        "l1_regularization_strength": l1,
        "l2_regularization_strength": l2,
    }


class ProximalGradientDescentOptimizer(_ByRule):
    """A step of gradient descent, and then the shrinkage of L1 and L2 penalties."""

    def __init__(
        self,
        learning_rate: Hyperparameter,
        l1_regularization_strength: TensorLike = 0.0,
        l2_regularization_strength: TensorLike = 0.0,
        use_locking: bool = False,
        name: str = "ProximalGradientDescent",
    ) -> None:
        settings = _proximal(learning_rate, l1_regularization_strength, l2_regularization_strength)
        super().__init__(use_locking, name, "ProximalGradientDescent", {}, **settings)


class ProximalAdagradOptimizer(_ByRule):
    """A step of Adagrad, and then the shrinkage of L1 and L2 penalties."""

    def __init__(
        self,
        learning_rate: Hyperparameter,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: TensorLike = 0.0,
        l2_regularization_strength: TensorLike = 0.0,
        use_locking: bool = False,
        name: str = "ProximalAdagrad",
    ) -> None:
        _require(
            initial_accumulator_value, operator.gt, "initial_accumulator_value must be positive"
        )
        settings = _proximal(learning_rate, l1_regularization_strength, l2_regularization_strength)
        slots = {"accumulator": initial_accumulator_value}
        super().__init__(use_locking, name, "ProximalAdagrad", slots, **settings)


class AdagradDAOptimizer(_ByRule):
    """Dual averaging: each weight follows from the sums of its gradients and their squares."""

    def __init__(
        self,
        learning_rate: Hyperparameter,
        global_step: TensorLike,
        initial_gradient_squared_accumulator_value: float = 0.1,
        l1_regularization_strength: TensorLike = 0.0,
        l2_regularization_strength: TensorLike = 0.0,
        use_locking: bool = False,
        name: str = "AdagradDA",
    ) -> None:
        start = initial_gradient_squared_accumulator_value
        _require(start, operator.gt, "initial_gradient_squared_accumulator_value must be positive")
        settings = _proximal(learning_rate, l1_regularization_strength, l2_regularization_strength)
        slots = {"gradient_accumulator": 0, "gradient_squared_accumulator": start}
        super().__init__(use_locking, name, "AdagradDA", slots, **settings, global_step=global_step)

    def _scalars(self, var: Variable) -> list[Tensor]:
        *settings, step = super()._scalars(var)
        return [*settings, step + 1]
