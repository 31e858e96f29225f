"""Optimizer: what all optimizers share, with the hooks that TensorFlow's subclasses override."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from graphflow._src.autodiff import gradients
from graphflow._src.core import nest
from graphflow._src.core.build import constant
from graphflow._src.core.graph import Graph, get_default_graph
from graphflow._src.core.indexed_slices import IndexedSlices, convert_to_tensor_or_indexed_slices
from graphflow._src.core.naming import hidden
from graphflow._src.core.scopes import GraphKeys, control_dependencies, init_scope, name_scope
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.typing import DTypeLike, Initializer, Nested, ShapeLike, TensorLike
from graphflow._src.ops import arrays, control, state
from graphflow._src.ops.indexing import unique
from graphflow._src.ops.reductions import unsorted_segment_sum
from graphflow._src.variables.partitioned import parts_of
from graphflow._src.variables.scopes import variable_scope
from graphflow._src.variables.variable import Variable

# A number, a tensor, or a function that gives one when the update is built.
Hyperparameter = TensorLike | Callable[[], TensorLike]
Update = Operation | Tensor
Loss = Tensor | Variable | Callable[[], Tensor]
Variables = Nested[Operand] | Iterable[Operand]


def create_slot(primary: Tensor | Variable, start: Hyperparameter, name: str) -> Variable:
    """A variable named after `primary`. `start` is its initial value, or a function for it."""
    label = f"{primary.op.name}/{name}"
    with (
        variable_scope(None, label, [primary], auxiliary_name_scope=False) as scope,
        name_scope(""),
    ):
        if isinstance(primary, Tensor):
            primary.graph.slot_outputs[primary.op, scope.name.rpartition("/")[2]] = (
                primary.value_index
            )
        fixed, resource = primary.shape.is_fully_defined(), getattr(primary, "is_resource", None)
        slot = Variable(
            start, trainable=False, name=scope.name, validate_shape=fixed, use_resource=resource
        )
    if (block := getattr(primary, "_save_slice_info", None)) and slot.shape == primary.shape:
        # Under a variable scope this cuts into the name, and TensorFlow's checkpoints show that.
        suffix = slot.op.name[len(primary.op.name) + 1 :]
        slot._save_slice_info = block._replace(full_name=f"{block.full_name}/{suffix}")
    return slot


def summed_by_row(values: Tensor, indices: Tensor) -> tuple[Tensor, Tensor]:
    with hidden():
        rows, positions = unique(indices)
        return unsorted_segment_sum(values, positions, arrays.size(rows)), rows


class Optimizer:
    """Builds the ops of a training step. A subclass defines the update of one variable.

    Every update is atomic and reads see the values from before the step. So `use_locking`,
    `gate_gradients` and `aggregation_method` change no result, and one set of ops serves them all.
    """

    GATE_NONE, GATE_OP, GATE_GRAPH = range(3)

    def __init__(self, use_locking: bool, name: str) -> None:
        if not name:
            raise ValueError("Must specify the optimizer name")
        self._use_locking = use_locking
        self._name = name
        self._slots: dict[str, dict[Variable, Variable]] = {}
        self._non_slots: dict[tuple[str, Graph], Variable] = {}

    def get_name(self) -> str:
        return self._name

    def minimize(
        self,
        loss: Loss,
        global_step: Operand | None = None,
        var_list: Variables | None = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: int | None = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: TensorLike | None = None,
    ) -> Operation:
        """An op that takes one step down the gradient of `loss`, and adds 1 to `global_step`."""
        pairs = self.compute_gradients(
            loss,
            var_list=var_list,
            gate_gradients=gate_gradients,
            aggregation_method=aggregation_method,
            colocate_gradients_with_ops=colocate_gradients_with_ops,
            grad_loss=grad_loss,
        )
        return self.apply_gradients(pairs, global_step=global_step, name=name)

    def compute_gradients(
        self,
        loss: Loss,
        var_list: Variables | None = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: int | None = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: TensorLike | None = None,
    ) -> list[tuple[Any, Variable]]:
        """Pairs of a gradient and its variable, by default for all that are trainable.

        A gradient is a Tensor, an IndexedSlices, or None if the loss does not depend on the
        variable.
        """
        if gate_gradients not in (self.GATE_NONE, self.GATE_OP, self.GATE_GRAPH):
            raise ValueError(f"gate_gradients must be a GATE_ constant, not {gate_gradients!r}")
        loss = loss() if callable(loss) else loss
        if not loss.dtype.is_floating:
            raise ValueError(f"The loss must be of a float type, but is {loss!r}")
        if var_list is None:
            var_list = loss.graph.get_collection(GraphKeys.TRAINABLE_VARIABLES)
        if isinstance(var_list, Iterable) and not isinstance(var_list, (Operand, Mapping)):
            var_list = list(var_list)
        variables = [part for x in nest.flatten(var_list) for part in parts_of(x)]
        if not variables:
            raise ValueError("No variables to optimize")
        found = gradients(loss, variables, grad_loss, "gradients", colocate_gradients_with_ops)
        return list(zip(found, variables, strict=True))

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[TensorLike | None, Variable]],
        global_step: Operand | None = None,
        name: str | None = None,
    ) -> Operation:
        """An op that updates each variable whose gradient is not None, and then `global_step`."""
        given = list(grads_and_vars)
        pairs = [(gradient, variable) for gradient, variable in given if gradient is not None]
        if not pairs:
            raise ValueError(
                f"No gradients provided for any variable: {[v.name for _, v in given]}. Check for"
                " ops between them and the loss that have no gradient, such as round and argmax."
            )
        variables = [variable for _, variable in pairs]
        with variables[0].graph.as_default():
            with init_scope():
                self._create_slots(variables)
            with name_scope(name, self._name) as scope:
                self._prepare()
                updates = [self._update(gradient, variable) for gradient, variable in pairs]
                if global_step is None:
                    step = self._finish(updates, scope)
                else:
                    with control_dependencies([self._finish(updates, "update")]):
                        step = state.assign_add(global_step, 1, name=scope).op
            train_ops = get_default_graph().get_collection_ref(GraphKeys.TRAIN_OP)
        train_ops.append(step)
        return step

    def _update(self, given: TensorLike, variable: Variable) -> Update:
        if not isinstance(variable, Variable):
            raise NotImplementedError(f"Only a variable can be updated, and {variable!r} is none")
        with name_scope(f"update_{variable.op.name}"):
            gradient = convert_to_tensor_or_indexed_slices(given, variable.dtype)
            if isinstance(gradient, IndexedSlices):
                if variable.constraint is not None:
                    raise RuntimeError("Cannot use a constraint function on a sparse variable")
                if variable.is_resource:
                    return self._resource_apply_sparse_duplicate_indices(
                        gradient.values, variable, gradient.indices
                    )
                return self._apply_sparse_duplicate_indices(gradient, variable)
            dense = self._resource_apply_dense if variable.is_resource else self._apply_dense
            update = dense(gradient, variable)
            if variable.constraint is None:
                return update
            with control_dependencies([update]):
                return variable.assign(variable.constraint(variable.read_value()))

    def get_slot(self, var: Variable, name: str) -> Variable | None:
        """The state of this name for `var`, such as its momentum, or None if there is none."""
        return self._slots.get(name, {}).get(var)

    def get_slot_names(self) -> list[str]:
        return sorted(self._slots)

    def variables(self) -> list[Variable]:
        """The optimizer's own variables in the default graph."""
        slots = [slot for by_variable in self._slots.values() for slot in by_variable.values()]
        mine = [v for v in (*slots, *self._non_slots.values()) if v.graph is get_default_graph()]
        return sorted(mine, key=lambda variable: variable.name)

    def _checkpoint_children(self) -> dict[str, Variable]:
        mine = {
            name: x for (name, graph), x in self._non_slots.items() if graph is get_default_graph()
        }
        return dict(sorted(mine.items()))

    def _checkpoint_slots(self) -> dict[str, dict[Variable, Variable]]:
        return self._slots

    # For subclasses to override

    def _create_slots(self, var_list: list[Variable]) -> None:
        pass

    def _prepare(self) -> None:
        pass

    def _apply_dense(self, grad: Tensor, var: Variable) -> Update:
        raise NotImplementedError(f"{type(self).__name__} has no _apply_dense")

    def _apply_sparse(self, grad: IndexedSlices, var: Variable) -> Update:
        raise NotImplementedError(f"{type(self).__name__} has no _apply_sparse")

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Variable) -> Update:
        summed, rows = summed_by_row(grad.values, grad.indices)
        return self._apply_sparse(IndexedSlices(summed, rows, grad.dense_shape), var)

    # A resource variable is updated as any other, unless a subclass overrides these.

    def _resource_apply_dense(self, grad: Tensor, handle: Variable) -> Update:
        return self._apply_dense(grad, handle)

    def _resource_apply_sparse(self, grad: Tensor, handle: Variable, indices: Tensor) -> Update:
        return self._apply_sparse(IndexedSlices(grad, indices, arrays.shape(handle)), handle)

    def _resource_apply_sparse_duplicate_indices(
        self, grad: Tensor, handle: Variable, indices: Tensor
    ) -> Update:
        if type(self)._resource_apply_sparse is Optimizer._resource_apply_sparse:
            slices = IndexedSlices(grad, indices, arrays.shape(handle))
            return self._apply_sparse_duplicate_indices(slices, handle)
        summed, rows = summed_by_row(grad, indices)
        return self._resource_apply_sparse(summed, handle, rows)

    def _finish(self, update_ops: list[Update], name_scope: str) -> Operation:
        return control.group(update_ops, name=name_scope)

    # For subclasses to call

    def _get_or_make_slot(
        self, var: Variable, val: Hyperparameter, slot_name: str, op_name: str
    ) -> Variable:
        slots = self._slots.setdefault(slot_name, {})
        if var not in slots:
            slots[var] = create_slot(var, val, op_name)
        return slots[var]

    def _get_or_make_slot_with_initializer(
        self,
        var: Variable,
        initializer: Initializer | TensorLike,
        shape: ShapeLike,
        dtype: DTypeLike,
        slot_name: str,
        op_name: str,
    ) -> Variable:
        start = (lambda: initializer(shape, dtype)) if callable(initializer) else initializer
        return self._get_or_make_slot(var, start, slot_name, op_name)

    def _assert_valid_dtypes(self, tensors: Iterable[Tensor | Variable]) -> None:
        for x in tensors:
            if not x.dtype.is_floating:
                raise ValueError(f"Only floats can be optimized, and {x.name} is {x.dtype.name}")

    def _filled_slot(self, var: Variable, value: float, slot_name: str, op_name: str) -> Variable:
        def start() -> Tensor:
            return arrays.fill(arrays.shape(var), constant(value, var.dtype))

        return self._get_or_make_slot(var, start, slot_name, op_name)

    def _zeros_slot(self, var: Variable, slot_name: str, op_name: str) -> Variable:
        return self._filled_slot(var, 0, slot_name, op_name)

    def _create_non_slot_variable(
        self, initial_value: Hyperparameter, name: str, colocate_with: Tensor | Variable
    ) -> Variable:
        key = name, colocate_with.graph
        if key not in self._non_slots:
            self._non_slots[key] = Variable(
                initial_value,
                name=name,
                trainable=False,
                use_resource=getattr(colocate_with, "is_resource", None),
            )
        return self._non_slots[key]

    def _get_non_slot_variable(self, name: str, graph: Graph | None = None) -> Variable | None:
        return self._non_slots.get((name, graph or get_default_graph()))

    def _call_if_callable(self, param: Hyperparameter) -> TensorLike:
        return param() if callable(param) else param


class DelegatingOptimizer(Optimizer):
    """Does what another optimizer does. A subclass changes one step of that."""

    def __init__(self, optimizer: Optimizer, name: str) -> None:
        super().__init__(False, name)
        self._opt, self._slots, self._non_slots = optimizer, optimizer._slots, optimizer._non_slots

    def compute_gradients(self, *args: Any, **kwargs: Any) -> list[tuple[Any, Variable]]:
        return self._opt.compute_gradients(*args, **kwargs)

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[TensorLike | None, Variable]],
        global_step: Operand | None = None,
        name: str | None = None,
    ) -> Operation:
        return self._opt.apply_gradients(grads_and_vars, global_step, name)
