"""Adam with other updates, and weight decay apart from the gradient."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from graphflow._src.core.indexed_slices import IndexedSlices
from graphflow._src.core.scopes import control_dependencies
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import control, state
from graphflow._src.ops.elementwise import cast, sqrt
from graphflow._src.ops.indexing import gather, tensor_scatter_update
from graphflow._src.train.optimizer import Hyperparameter, Loss, Optimizer, Update, Variables
from graphflow._src.train.optimizers import AdamOptimizer, MomentumOptimizer
from graphflow._src.variables.variable import Variable


class _AdamVariant(AdamOptimizer):
    _nesterov = False

    def _slots_of(self, var: Variable) -> list[Variable]:
        return [self._slots[slot][var] for slot in ("m", "v")]

    def _step(self, var: Variable, g: Tensor, m: Operand, v: Operand) -> list[Tensor]:
        """The amount to subtract from the variable, and the new moments."""
        rate, beta1, beta2, epsilon, power1, power2 = self._scalars(var)
        m, v = beta1 * m + (1 - beta1) * g, beta2 * v + (1 - beta2) * g * g
        direction = beta1 * m + (1 - beta1) * g if self._nesterov else m
        return [rate * sqrt(1 - power2) / (1 - power1) * direction / (sqrt(v) + epsilon), m, v]

    def _step_rows(self, grad: IndexedSlices, var: Variable) -> tuple[Tensor, list[Tensor]]:
        """The update of the gradient's rows of the variable, and those rows' new moments."""
        m, v = (gather(slot, grad.indices) for slot in self._slots_of(var))
        step, *moments = self._step(var, grad.values, m, v)
        return state.scatter_sub(var, grad.indices, step), moments


class LazyAdamOptimizer(_AdamVariant):
    """Adam in which a sparse gradient changes only its own rows of the variable and the moments."""

    def _apply_sparse(self, grad: IndexedSlices, var: Variable) -> Operation:
        update, moments = self._step_rows(grad, var)
        pairs = zip(self._slots_of(var), moments, strict=True)
        return control.group(update, [state.scatter_update(x, grad.indices, y) for x, y in pairs])


class NadamOptimizer(_AdamVariant):
    """Adam with Nesterov's momentum."""

    _nesterov = True

    def _apply_dense(self, grad: Tensor, var: Variable) -> Operation:
        m, v = self._slots_of(var)
        step, new_m, new_v = self._step(var, grad, m, v)
        return control.group(var.assign_sub(step), m.assign(new_m), v.assign(new_v))

    def _apply_sparse(self, grad: IndexedSlices, var: Variable) -> Operation:
        # The moments of all rows decay, but only the gradient's rows move.
        (update, moments), betas = self._step_rows(grad, var), self._scalars(var)[1:3]
        writes = [
            slot.assign(tensor_scatter_update(slot * beta, grad.indices[:, None], rows))
            for slot, beta, rows in zip(self._slots_of(var), betas, moments, strict=True)
        ]
        return control.group(update, writes)


class DecoupledWeightDecayExtension(Optimizer):
    """A mixin that shrinks each variable before its update. List it first among the bases."""

    def __init__(self, weight_decay: Hyperparameter, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._weight_decay = weight_decay
        self._decayed: set[Variable] = set()  # if empty, all variables decay

    def minimize(
        self,
        loss: Loss,
        global_step: Operand | None = None,
        var_list: Variables | None = None,
        gate_gradients: int = Optimizer.GATE_OP,
        aggregation_method: int | None = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: TensorLike | None = None,
        decay_var_list: Sequence[Variable] | None = None,
    ) -> Operation:
        """`Optimizer.minimize`, in which only `decay_var_list` decays if that is given."""
        hints = gate_gradients, aggregation_method, colocate_gradients_with_ops
        with self._decaying(decay_var_list):
            return super().minimize(loss, global_step, var_list, *hints, name, grad_loss)

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[TensorLike | None, Variable]],
        global_step: Operand | None = None,
        name: str | None = None,
        decay_var_list: Sequence[Variable] | None = None,
    ) -> Operation:
        """`Optimizer.apply_gradients`, in which only `decay_var_list` decays if that is given."""
        with self._decaying(decay_var_list):
            return super().apply_gradients(grads_and_vars, global_step, name)

    @contextlib.contextmanager
    def _decaying(self, variables: Sequence[Variable] | None) -> Iterator[None]:
        outer, self._decayed = self._decayed, set(variables or self._decayed)
        try:
            yield
        finally:
            self._decayed = outer

    def _update(self, given: TensorLike, variable: Variable) -> Update:
        if self._decayed and variable not in self._decayed:
            return super()._update(given, variable)
        # Not a product with 1 - rate, which would round a small rate away.
        rate = cast(self._call_if_callable(self._weight_decay), variable.dtype)
        if isinstance(given, IndexedSlices):
            rows = gather(variable, given.indices)
            decay = state.scatter_update(variable, given.indices, rows - rate * rows)
        else:
            decay = variable.assign_sub(rate * variable)
        with control_dependencies([decay]):
            return super()._update(given, variable)


def extend_with_decoupled_weight_decay(base_optimizer: type[Optimizer]) -> type:
    """A subclass of an optimizer with weight decay, whose rate is its first argument."""
    return type(f"{base_optimizer.__name__}W", (DecoupledWeightDecayExtension, base_optimizer), {})


class AdamWOptimizer(DecoupledWeightDecayExtension, AdamOptimizer):
    """Adam in which each step first subtracts `weight_decay` times the variable."""

    def __init__(
        self,
        weight_decay: Hyperparameter,
        learning_rate: Hyperparameter = 0.001,
        beta1: Hyperparameter = 0.9,
        beta2: Hyperparameter = 0.999,
        epsilon: Hyperparameter = 1e-8,
        use_locking: bool = False,
        name: str = "AdamW",
    ) -> None:
        super().__init__(weight_decay, learning_rate, beta1, beta2, epsilon, use_locking, name)


class MomentumWOptimizer(DecoupledWeightDecayExtension, MomentumOptimizer):
    """Momentum in which each step first subtracts `weight_decay` times the variable."""

    def __init__(
        self,
        weight_decay: Hyperparameter,
        learning_rate: Hyperparameter,
        momentum: Hyperparameter,
        use_locking: bool = False,
        name: str = "MomentumW",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(weight_decay, learning_rate, momentum, use_locking, name, use_nesterov)
