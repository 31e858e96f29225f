"""Variable, and the functions over the collections of variables."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Self

from numpy.typing import ArrayLike

from graphflow._src.core import defaults, modes
from graphflow._src.core.build import apply, constant, convert_to_tensor
from graphflow._src.core.defaults import Runner
from graphflow._src.core.graph import Graph, get_default_graph
from graphflow._src.core.names import prepend_name_scope, strip_name_scope
from graphflow._src.core.naming import reserve
from graphflow._src.core.scopes import GraphKeys, get_collection, init_scope, name_scope
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.tensor_shape import TensorShape, as_shape
from graphflow._src.core.typing import (
    CollectionKey,
    Constraint,
    DeviceLike,
    DTypeLike,
    Index,
    ShapeLike,
    TensorLike,
)
from graphflow._src.ops import arrays, control, indexing, state
from graphflow._src.variables.partitioned import SaveSliceInfo
from graphflow._src.variables.updates import Assignable
from graphflow_format.ir import dtypes, shapes
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import VARIABLE
from graphflow_format.ops import SCHEMAS
from graphflow_format.tensorflow import messages

# The name of its `read` op is what marks a resource variable, so every kind of file keeps that.
_RESOURCE_READ = "Read/ReadVariableOp"


class VariableSynchronization(enum.Enum):
    """When replicas of a variable agree. Here ON_READ only makes it untrainable by default."""

    AUTO, NONE, ON_WRITE, ON_READ = range(4)


class VariableAggregation(enum.Enum):
    """How replicas combine their updates. A session has one replica, so all are alike."""

    NONE, SUM, MEAN, ONLY_FIRST_REPLICA = range(4)


class Variable(Assignable):
    """State that lasts from one run of a session to the next.

    An op that uses a reference variable reads it when it runs, and so does that op's gradient.
    With `use_resource`, each use takes a copy of the value, which the gradient shares.

    Every update is atomic and a session has one copy of each variable, so `use_locking` and
    `aggregation` have nothing left to choose, and `caching_device` is only recorded.
    """

    # For a part of a partitioned variable, and for its slots.
    _save_slice_info: SaveSliceInfo | None = None

    def __init__(
        self,
        initial_value: TensorLike | Callable[[], TensorLike] | None = None,
        trainable: bool | None = None,
        collections: Iterable[CollectionKey] | None = None,
        validate_shape: bool = True,
        caching_device: DeviceLike | None = None,
        name: str | None = None,
        variable_def: messages.VariableDef | None = None,
        dtype: DTypeLike | None = None,
        expected_shape: ShapeLike = None,
        import_scope: str | None = None,
        constraint: Constraint | None = None,
        use_resource: bool | None = None,
        synchronization: VariableSynchronization = VariableSynchronization.AUTO,
        aggregation: VariableAggregation = VariableAggregation.NONE,
        shape: ShapeLike = None,
    ) -> None:
        if variable_def is not None:
            if initial_value is not None:
                raise ValueError("variable_def and initial_value are mutually exclusive")
            self._adopt_proto(variable_def, import_scope)
            return
        if get_default_graph().context.variable_creators:
            self._create_through_scopes({k: x for k, x in locals().items() if k != "self"})
            return
        if not (constraint is None or callable(constraint)):
            raise ValueError(f"constraint must be a function, not {constraint!r}")
        if initial_value is None:
            raise ValueError("initial_value must be specified")
        if isinstance(collections, str):
            raise ValueError(f"collections must be a list of names, not {collections!r}")
        if trainable is None:
            trainable = synchronization is not VariableSynchronization.ON_READ
        with name_scope(name, "Variable", [initial_value]) as scope, init_scope():
            with (
                name_scope("Initializer" if callable(initial_value) else scope),
                get_default_graph().setting("colocated", (f"loc:@{scope[:-1]}".encode(),)),
            ):
                value = initial_value() if callable(initial_value) else initial_value
                start = convert_to_tensor(value, dtype, "initial_value")
            shapes.merge(start.type.shape, as_shape(expected_shape))
            if shape is None and validate_shape and not start.shape.is_fully_defined():
                raise ValueError(f"initial_value must have a shape specified: {start}")
            declared = start.shape if shape is None and validate_shape else shape
            handle = apply(
                VARIABLE, dtype=start.dtype, shape=declared, shared_name=scope[:-1], name=scope
            )
            first = state.assign(handle, _from_initial_values(start), validate_shape)
            read = _RESOURCE_READ if modes.uses_resource(use_resource) else "read"
            graph = handle.graph
            with graph.device(caching_device) if caching_device else graph.colocate_with(handle):
                self._adopt(handle, arrays.identity(handle, read), first.op, bool(trainable))
        self.initial_value = start
        self.constraint = constraint
        keys = list([GraphKeys.GLOBAL_VARIABLES] if collections is None else collections)
        if self.trainable:
            keys.append(GraphKeys.TRAINABLE_VARIABLES)
        self.graph.add_to_collections(keys, self)

    def _create_through_scopes(self, arguments: dict[str, object]) -> None:
        graph = get_default_graph()

        initialize: Callable[..., None] = Variable.__init__

        def create(**changed: object) -> Variable:
            made = Variable.__new__(Variable) if hasattr(self, "_handle") else self
            with graph.setting("variable_creators", ()):
                initialize(made, **changed)
            return made

        outermost: Callable[..., object] = create
        for creator in graph.context.variable_creators:
            outermost = functools.partial(creator, outermost)
        if outermost(**arguments) is not self:
            raise NotImplementedError(
                "A variable creator must give the first variable that it makes"
            )

    def _adopt(
        self, handle: Tensor, snapshot: Tensor, initializer: Operation, trainable: bool
    ) -> None:
        self._handle = handle
        # The output of the `read` op, which stands for the variable as an input of other ops.
        self.snapshot = snapshot
        self.is_resource = snapshot.op.name.endswith(_RESOURCE_READ)
        self.initializer = initializer
        self.initial_value = initializer.inputs[1]
        self.trainable = trainable
        self.constraint = None
        handle.graph.variables.setdefault(handle.op.index, self)

    def _adopt_proto(self, proto: messages.VariableDef, scope: str | None) -> None:
        graph = get_default_graph()
        handle, snapshot = (
            graph.get_tensor_by_name(prepend_name_scope(name, scope))
            for name in (proto.variable_name, proto.snapshot_name)
        )
        initializer = prepend_name_scope(proto.initializer_name, scope).partition(":")[0]
        self._adopt(handle, snapshot, graph.get_operation_by_name(initializer), proto.trainable)

    @staticmethod
    def from_proto(variable_def: messages.VariableDef, import_scope: str | None = None) -> Variable:
        """A Variable for the ops of the default graph that `variable_def` names."""
        return Variable(variable_def=variable_def, import_scope=import_scope)

    def to_proto(self, export_scope: str | None = None) -> messages.VariableDef | None:
        """The names of its ops, or None if it is outside `export_scope`."""
        if export_scope and not self.name.startswith(export_scope):
            return None
        return messages.VariableDef(
            variable_name=strip_name_scope(self.name, export_scope),
            initial_value_name=strip_name_scope(self.initial_value.name, export_scope),
            initializer_name=strip_name_scope(self.initializer.name, export_scope),
            snapshot_name=strip_name_scope(self.snapshot.name, export_scope),
            is_resource=self.is_resource,
            trainable=self.trainable,
        )

    @classmethod
    def from_ops(
        cls, handle: Tensor, snapshot: Tensor, initializer: Operation, trainable: bool
    ) -> Self:
        """The Variable for ops that are in a graph already. It joins no collection."""
        variable = cls.__new__(cls)
        variable._adopt(handle, snapshot, initializer, trainable)
        return variable

    def as_tensor(self) -> Tensor:
        if not self.is_resource:
            return self.snapshot
        with self.graph.name_scope(f"{self.op.name}/"):
            return apply("Identity", self.snapshot, name=_RESOURCE_READ)

    def value(self) -> Tensor:
        """The tensor that ops read."""
        return self.as_tensor()

    @property
    def dtype(self) -> dtypes.DType:
        return self.snapshot.dtype

    @property
    def shape(self) -> TensorShape:
        return self.snapshot.shape

    @property
    def handle(self) -> Tensor:
        return self._handle

    @property
    def name(self) -> str:
        return self._handle.name

    @property
    def op(self) -> Operation:
        return self._handle.op

    @property
    def graph(self) -> Graph:
        return self._handle.graph

    def set_shape(self, shape: ShapeLike) -> None:
        self._handle.set_shape(shape)
        self.snapshot.set_shape(shape)

    def read_value(self) -> Tensor:
        """The value as of the control dependencies in force here."""
        return apply("Identity", self.snapshot, name="read")

    def initialized_value(self) -> Tensor:
        """The value, or the initial value while there is none."""
        with self.graph.as_default(), init_scope():
            reserve("IsVariableInitialized")
            with name_scope("cond"):
                return apply("InitializedValue", self, self.initializer.inputs[1], name="Merge")

    def eval(self, session: Runner | None = None) -> Array:
        """The value in `session`, or else in the default one."""
        return self._handle.eval(session=session)

    def load(self, value: ArrayLike, session: Runner | None = None) -> None:
        """Set the value without adding an op to the graph."""
        defaults.session_for(self, session).run(
            self.initializer, {self.initializer.inputs[1]: value}
        )

    def sparse_read(self, indices: TensorLike, name: str | None = None) -> Tensor:
        """The rows at `indices`."""
        return indexing.gather(self, indices, name=name)

    def gather_nd(self, indices: TensorLike, name: str | None = None) -> Tensor:
        """The parts that the rows of `indices` point at."""
        return indexing.gather_nd(self, indices, name=name)

    def __getitem__(self, key: Index | tuple[Index, ...]) -> Tensor:
        """A slice, whose `assign` method sets that part of the variable."""

        def assign(value: TensorLike, name: str | None = None) -> Tensor:
            bounds, masks = indexing.slice_arguments(key)
            return state.update("StridedSliceAssign", self, *bounds, value, name=name, **masks)

        part = self.value()[key]
        vars(part)["assign"] = assign
        return part

    def __repr__(self) -> str:
        dtype = self.dtype.name if self.is_resource else f"{self.dtype.name}_ref"
        return f"<tf.Variable '{self.name}' shape={self.shape} dtype={dtype}>"


def _from_initial_values(start: Tensor) -> Tensor:
    """A copy of a computation that reads `initialized_value()` wherever it read a variable."""
    graph = start.graph
    ancestors, pending = set(), [start.op]
    while pending:
        op = pending.pop()
        if op not in ancestors and op.type != "InitializedValue":
            ancestors.add(op)
            pending += [x.op for x in op.inputs[SCHEMAS[op.type].variable_count :]]
    replaced: dict[Tensor, Tensor] = {}
    for op in sorted(ancestors, key=lambda op: op.index):
        held = SCHEMAS[op.type].variable_count
        if op.index in graph.variables:
            replaced[op.outputs[0]] = graph.variables[op.index].initialized_value()
        elif any(x in replaced for x in op.inputs[held:]):
            inputs = [*op.inputs[:held], *(replaced.get(x, x) for x in op.inputs[held:])]
            with graph.control_dependencies(op.control_inputs):
                copy = graph.add_op(op.type, inputs, op.node.attrs, op.type)
            replaced.update(zip(op.outputs, copy.outputs, strict=True))
    return replaced.get(start, start)


def variable_creator_scope(
    variable_creator: Callable[..., Variable],
) -> AbstractContextManager[None]:
    """In the block, `variable_creator(next_creator, **arguments)` makes each new variable."""
    graph = get_default_graph()
    return graph.setting("variable_creators", (*graph.context.variable_creators, variable_creator))


def global_variables(scope: str | None = None) -> list[Variable]:
    """The variables that a Saver saves by default, or those whose names match `scope`."""
    return get_collection(GraphKeys.GLOBAL_VARIABLES, scope)


def local_variables(scope: str | None = None) -> list[Variable]:
    """The variables that are not saved, such as counters, or those whose names match `scope`."""
    return get_collection(GraphKeys.LOCAL_VARIABLES, scope)


def model_variables(scope: str | None = None) -> list[Variable]:
    """The variables marked as needed for inference, or those whose names match `scope`."""
    return get_collection(GraphKeys.MODEL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> list[Variable]:
    """The variables that optimizers update by default, or those whose names match `scope`."""
    return get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def moving_average_variables(scope: str | None = None) -> list[Variable]:
    """The variables that have moving averages, or those whose names match `scope`."""
    return get_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, scope)


def variables_initializer(var_list: Iterable[Variable], name: str = "init") -> Operation:
    """An op that sets these variables to their initial values."""
    return control.group([variable.initializer for variable in var_list], name=name)


def global_variables_initializer() -> Operation:
    """An op that initializes the global variables that exist by now."""
    return variables_initializer(global_variables())


def local_variables_initializer() -> Operation:
    """An op that initializes the local variables that exist by now."""
    return variables_initializer(local_variables())


def assert_variables_initialized(var_list: Iterable[Variable] | None = None) -> Tensor | None:
    """A tensor whose run raises FailedPreconditionError if a variable has no value."""
    variables = global_variables() + local_variables() if var_list is None else list(var_list)
    return arrays.stack([apply("Rank", variable) for variable in variables]) if variables else None


def report_uninitialized_variables(
    var_list: Iterable[Variable] | None = None, name: str = "report_uninitialized_variables"
) -> Tensor:
    """A vector of the names of the variables that have no value yet."""
    variables = global_variables() + local_variables() if var_list is None else list(var_list)
    with name_scope(name, "report_uninitialized_variables", variables):
        names = constant([variable.op.name for variable in variables], dtypes.string)
        ready = convert_to_tensor(
            [state.is_variable_initialized(v) for v in variables], dtypes.bool_
        )
        return indexing.boolean_mask(names, ~ready)
