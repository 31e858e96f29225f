"""The built-in optimizers. Their arithmetic is in graphflow_format.ops.training."""

from __future__ import annotations

from typing import Any

from graphflow._src.core.build import apply, convert_to_tensor, is_tensor
from graphflow._src.core.indexed_slices import IndexedSlices
from graphflow._src.core.naming import hidden, reserve
from graphflow._src.core.scopes import control_dependencies
from graphflow._src.core.tensor import Operation, Tensor, TensorLike
from graphflow._src.ops import state
from graphflow._src.ops.arrays import dimension
from graphflow._src.ops.elementwise import cast
from graphflow._src.ops.reductions import unsorted_segment_sum
from graphflow._src.train.optimizer import Optimizer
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
        self, use_locking: bool, name: str, rule: str, slots: dict[str, float], **settings: Any
    ) -> None:
        super().__init__(use_locking, name)
        self._rule, self._slot_starts, self._settings = rule, slots, list(settings)
        self._flags: dict[str, Any] = {}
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

    def _scalars(self, var: Variable) -> list[Any]:
        return [cast(getattr(self, f"_{key}_t"), var.dtype) for key in self._settings]

    def _apply_op(self, op_type: str, var: Variable, *gradient: Tensor) -> Operation:
        slots = [self.get_slot(var, slot) for slot in self._slot_starts]
        return apply(op_type, var, *slots, *gradient, *self._scalars(var), **self._flags).op

    def _apply_dense(self, grad: Any, var: Variable) -> Any:
        return self._apply_op(f"Apply{self._rule}", var, grad)

    def _apply_sparse(self, grad: IndexedSlices, var: Variable) -> Any:
        if f"SparseApply{self._rule}" not in SCHEMAS:
            with hidden():
                dense = unsorted_segment_sum(grad.values, grad.indices, dimension(var.value(), 0))
            return self._apply_op(f"Apply{self._rule}", var, dense)
        return self._apply_op(f"SparseApply{self._rule}", var, grad.values, grad.indices)

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Variable) -> Any:
        # The ops add up repeated rows themselves, in a way that keeps all shapes fixed.
        if type(self)._apply_sparse is not _ByRule._apply_sparse:
            return super()._apply_sparse_duplicate_indices(grad, var)
        return self._apply_sparse(grad, var)


def _require(condition: Any, message: str) -> None:
    if not is_tensor(condition) and not condition:
        raise ValueError(message)


class GradientDescentOptimizer(_ByRule):
    def __init__(
        self, learning_rate: TensorLike, use_locking: bool = False, name: str = "GradientDescent"
    ) -> None:
        super().__init__(use_locking, name, "GradientDescent", {}, learning_rate=learning_rate)

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Variable) -> Any:
        return state.scatter_sub(var, grad.indices, grad.values * self._scalars(var)[0])


class MomentumOptimizer(_ByRule):
    def __init__(
        self,
        learning_rate: TensorLike,
        momentum: TensorLike,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        settings = {"learning_rate": learning_rate, "momentum": momentum}
        super().__init__(use_locking, name, "Momentum", {"momentum": 0}, **settings)
        self._flags = {"use_nesterov": use_nesterov}


class AdamOptimizer(_ByRule):
    """A sparse gradient still moves every row, by its momentum, as in TensorFlow."""

    def __init__(
        self,
        learning_rate: TensorLike = 0.001,
        beta1: TensorLike = 0.9,
        beta2: TensorLike = 0.999,
        epsilon: TensorLike = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        settings = {"lr": learning_rate, "beta1": beta1, "beta2": beta2, "epsilon": epsilon}
        super().__init__(use_locking, name, "Adam", {"m": 0, "v": 0}, **settings)

    def _get_beta_accumulators(self) -> list[Variable]:
        return [self._get_non_slot_variable(f"{beta}_power") for beta in ("beta1", "beta2")]

    def _create_slots(self, var_list: list[Variable]) -> None:
        for beta in ("beta1", "beta2"):
            start = self._call_if_callable(getattr(self, f"_{beta}"))
            self._create_non_slot_variable(start, f"{beta}_power", var_list[0])
        super()._create_slots(var_list)

    def _scalars(self, var: Variable) -> list[Any]:
        return super()._scalars(var) + [cast(x, var.dtype) for x in self._get_beta_accumulators()]

    def _finish(self, update_ops: list[Any], name_scope: str) -> Operation:
        betas = (getattr(self, f"_{beta}_t") for beta in ("beta1", "beta2"))
        with control_dependencies(update_ops):
            powers = zip(self._get_beta_accumulators(), betas, strict=True)
            decays = [power.assign(power * beta) for power, beta in powers]
        return super()._finish(update_ops + decays, name_scope)


class AdagradOptimizer(_ByRule):
    def __init__(
        self,
        learning_rate: TensorLike,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        _require(initial_accumulator_value > 0, "initial_accumulator_value must be positive")
        slots = {"accumulator": initial_accumulator_value}
        super().__init__(use_locking, name, "Adagrad", slots, learning_rate=learning_rate)


class AdadeltaOptimizer(_ByRule):
    def __init__(
        self,
        learning_rate: TensorLike = 0.001,
        rho: TensorLike = 0.95,
        epsilon: TensorLike = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        settings = {"lr": learning_rate, "rho": rho, "epsilon": epsilon}
        super().__init__(use_locking, name, "Adadelta", {"accum": 0, "accum_update": 0}, **settings)


class RMSPropOptimizer(_ByRule):
    def __init__(
        self,
        learning_rate: TensorLike,
        decay: TensorLike = 0.9,
        momentum: TensorLike = 0.0,
        epsilon: TensorLike = 1e-10,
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
    def __init__(
        self,
        learning_rate: TensorLike,
        learning_rate_power: TensorLike = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: TensorLike = 0.0,
        l2_regularization_strength: TensorLike = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
        accum_name: str | None = None,
        linear_name: str | None = None,
        l2_shrinkage_regularization_strength: TensorLike = 0.0,
        beta: TensorLike = None,
    ) -> None:
        strengths = {
            "l1_regularization_strength": l1_regularization_strength,
            "l2_regularization_strength": l2_regularization_strength,
            "l2_shrinkage_regularization_strength": l2_shrinkage_regularization_strength,
        }
        for key, value in (
            strengths | {"initial_accumulator_value": initial_accumulator_value}
        ).items():
            _require(value >= 0, f"{key} must not be negative")
        _require(learning_rate_power <= 0, "learning_rate_power must not be positive")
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

    def _scalars(self, var: Variable) -> list[Any]:
        rate, l1, l2, *rest = super()._scalars(var)
        if self._beta is not None:
            l2 = l2 + cast(self._beta, var.dtype) / (2 * rate)
        return [rate, l1, l2, *rest]


def _proximal(learning_rate: TensorLike, l1: TensorLike, l2: TensorLike) -> dict[str, Any]:
    return {
        "learning_rate": learning_rate,
        "l1_regularization_strength": l1,
        "l2_regularization_strength": l2,
    }


class ProximalGradientDescentOptimizer(_ByRule):
    def __init__(
        self,
        learning_rate: TensorLike,
        l1_regularization_strength: TensorLike = 0.0,
        l2_regularization_strength: TensorLike = 0.0,
        use_locking: bool = False,
        name: str = "ProximalGradientDescent",
    ) -> None:
        settings = _proximal(learning_rate, l1_regularization_strength, l2_regularization_strength)
        super().__init__(use_locking, name, "ProximalGradientDescent", {}, **settings)


class ProximalAdagradOptimizer(_ByRule):
    def __init__(
        self,
        learning_rate: TensorLike,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: TensorLike = 0.0,
        l2_regularization_strength: TensorLike = 0.0,
        use_locking: bool = False,
        name: str = "ProximalAdagrad",
    ) -> None:
        _require(initial_accumulator_value > 0, "initial_accumulator_value must be positive")
        settings = _proximal(learning_rate, l1_regularization_strength, l2_regularization_strength)
        slots = {"accumulator": initial_accumulator_value}
        super().__init__(use_locking, name, "ProximalAdagrad", slots, **settings)


class AdagradDAOptimizer(_ByRule):
    def __init__(
        self,
        learning_rate: TensorLike,
        global_step: TensorLike,
        initial_gradient_squared_accumulator_value: float = 0.1,
        l1_regularization_strength: TensorLike = 0.0,
        l2_regularization_strength: TensorLike = 0.0,
        use_locking: bool = False,
        name: str = "AdagradDA",
    ) -> None:
        start = initial_gradient_squared_accumulator_value
        _require(start > 0, "initial_gradient_squared_accumulator_value must be positive")
        settings = _proximal(learning_rate, l1_regularization_strength, l2_regularization_strength)
        slots = {"gradient_accumulator": 0, "gradient_squared_accumulator": start}
        super().__init__(use_locking, name, "AdagradDA", slots, **settings, global_step=global_step)

    def _scalars(self, var: Variable) -> list[Any]:
        *settings, step = super()._scalars(var)
        return [*settings, step + 1]
