"""What every layer does, whatever names its variables. Nothing here knows of variable scopes."""

from __future__ import annotations

import collections
import contextlib
import copy
import re
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar, Self, TypeAlias

from graphflow._src.core import nest
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.graph import Graph, get_default_graph
from graphflow._src.core.scopes import graph_of, init_scope, name_scope
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import (
    Constraint,
    DTypeLike,
    InitializerLike,
    Nested,
    Regularizer,
    ShapeLike,
    Size,
)
from graphflow._src.ops import arrays
from graphflow._src.ops.elementwise import cast
from graphflow._src.variables import initializers
from graphflow._src.variables.partitioned import parts_of
from graphflow._src.variables.variable import Variable, VariableAggregation, VariableSynchronization
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import as_dtype, float32

# What `add_loss` and `add_update` take: the thing itself, or a function that makes it.
Loss: TypeAlias = Tensor | Callable[[], Tensor | None] | None
Update: TypeAlias = Operand | Operation | Callable[[], Operand | Operation]

_NAME_COUNTS: weakref.WeakKeyDictionary[Graph, collections.Counter[str]]
_NAME_COUNTS = weakref.WeakKeyDictionary()


def default_name(layer: BaseLayer) -> str:
    """The name of the layer's class in snake case. No op's name may start with an underscore."""
    words = re.sub("(.)([A-Z][a-z0-9]+)", r"\1_\2", type(layer).__name__)
    words = re.sub("([a-z])([A-Z])", r"\1_\2", words).lower()
    return f"private{words}" if words.startswith("_") else words


def name_counts() -> collections.Counter[str]:
    """How often each default name has been given in the default graph."""
    return _NAME_COUNTS.setdefault(get_default_graph(), collections.Counter())


def numbered(name: str) -> str:
    """`name` the first time, and then `name_1`, `name_2` and so on."""
    counts = name_counts()
    counts[name] += 1
    return name if counts[name] == 1 else f"{name}_{counts[name] - 1}"


def looked_up(module: ModuleType, kind: str, name: str) -> Callable[..., Tensor]:
    """The activation or initializer that a string names."""
    found: Callable[..., Tensor] | None = getattr(module, name, None)
    if not callable(found):
        raise ValueError(f"There is no {kind} named {name!r}")
    return found


@dataclass
class InputSpec:
    """What a layer requires of one input. `axes` maps an axis to its size."""

    dtype: DTypeLike | None = None
    shape: ShapeLike = None
    ndim: int | None = None
    max_ndim: int | None = None
    min_ndim: int | None = None
    axes: dict[int, Size | None] | None = None

    def accepts(self, x: Operand) -> bool:
        """Whether `x` meets the requirements, as far as its static shape tells."""
        if self.dtype is not None and x.dtype != self.dtype:
            return False
        if (rank := x.shape.rank) is None:
            return self.ndim is None and self.min_ndim is None and self.max_ndim is None
        return (
            self.ndim in (None, rank)
            and (self.min_ndim or 0) <= rank <= (self.max_ndim or shapes.MAX_RANK)
            and x.shape.is_compatible_with(self.shape)
            and all(x.shape[at].is_compatible_with(n) for at, n in (self.axes or {}).items())
        )


class BaseLayer:
    """A computation that makes its variables on the first call, and shares them afterwards.

    A subclass makes its variables in `build(input_shape)` and its ops in `call(inputs)`. The lists
    of weights, updates and losses include those of the layers that it holds as attributes.
    """

    # What a deep copy shares with the original.
    _SHARED_BY_COPIES: ClassVar[tuple[type, ...]] = Operand, Operation

    def __init__(
        self,
        trainable: bool = True,
        name: str | None = None,
        dtype: DTypeLike | None = None,
        *,
        activity_regularizer: Regularizer | None = None,
    ) -> None:
        # A string. Subclasses that are dataclasses declare it again, with their argument's type.
        self.name: Any = name or numbered(default_name(self))
        self.trainable = trainable
        self.dtype: DTypeLike | None = as_dtype(dtype).name if dtype else None
        self.activity_regularizer = activity_regularizer
        self.input_spec: Nested[InputSpec | None] = None
        self.built = False
        self._trainable_weights: list[Variable] = []
        self._non_trainable_weights: list[Variable] = []
        self._weights_by_name: dict[str, Variable] = {}
        self._updates: list[Operation | Tensor] = []
        self._losses: list[Tensor] = []
        self._calls: list[tuple[Nested[Operand], Nested[Tensor]]] = []

    def build(self, input_shape: Any) -> None:
        """Make the variables, given a shape for each input. The first call runs this."""
        self.built = True

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        """Make the ops of one call."""
        return inputs

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if not all(
            isinstance(x, (Operand, nest.Composite, type(None))) for x in nest.flatten(inputs)
        ):
            inputs = self._converted(inputs)
        tensors = [x for x in nest.flatten(inputs) if hasattr(x, "shape")]
        with graph_of(tensors).as_default(), self._call_context(kwargs) as keywords:
            self._check(tensors)
            if not self.built:
                self.dtype = self.dtype or next((x.dtype.name for x in tensors), None)
                self.build(nest.map_structure(lambda x: getattr(x, "shape", None), inputs))
                self.built = True
            outputs = self.call(inputs, *args, **keywords)
            if self.activity_regularizer:
                self._regularize_activity(self.activity_regularizer, outputs)
        self._calls.append((inputs, outputs))
        return outputs

    def apply(self, inputs: object, *args: object, **kwargs: object) -> Any:
        """The same as calling the layer."""
        return self(inputs, *args, **kwargs)

    @contextlib.contextmanager
    def _call_context(self, keywords: dict[str, object]) -> Iterator[dict[str, object]]:
        """Surrounds `build` and `call`, and gives the keyword arguments for `call`."""
        with name_scope(self.name):
            yield keywords

    def _converted(self, inputs: Any) -> Any:
        return nest.map_structure(
            lambda x: x if x is None else convert_to_tensor(x, dtype_hint=self.dtype), inputs
        )

    def _check(self, tensors: list[Operand]) -> None:
        for spec, x in zip(nest.flatten(self.input_spec), tensors, strict=False):
            if spec is not None and not spec.accepts(x):
                wanted = ", ".join(f"{k}={v}" for k, v in vars(spec).items() if v is not None)
                raise ValueError(f"Layer {self.name} expects an input with {wanted}, not {x!r}")

    def _regularize_activity(self, regularizer: Regularizer, outputs: Nested[Tensor]) -> None:
        with name_scope("ActivityRegularizer"):
            for y in nest.flatten(outputs):
                if (loss := regularizer(y)) is not None:
                    self.add_loss(loss / cast(arrays.shape(y)[0], loss.dtype))

    # Weights, losses and updates

    def add_weight(
        self,
        name: str,
        shape: ShapeLike = None,
        dtype: DTypeLike | None = None,
        initializer: InitializerLike | None = None,
        regularizer: Regularizer | None = None,
        trainable: bool | None = None,
        constraint: Constraint | None = None,
        use_resource: bool | None = None,
        synchronization: VariableSynchronization = VariableSynchronization.AUTO,
        aggregation: VariableAggregation = VariableAggregation.NONE,
        partitioner: object = None,
        **kwargs: Any,
    ) -> Variable:
        """Make a variable that is one of the layer's weights. With no shape it is a scalar."""
        if trainable is None:
            trainable = synchronization is not VariableSynchronization.ON_READ
        if isinstance(initializer, str):
            initializer = looked_up(initializers, "initializer", initializer)()
        if partitioner is not None:
            kwargs["partitioner"] = partitioner
        variable = self._create_weight(
            name,
            () if shape is None else shape,
            dtype or self.dtype or float32,
            initializer,
            regularizer,
            trainable=trainable and self.trainable,
            constraint=constraint,
            use_resource=use_resource,
            synchronization=synchronization,
            aggregation=aggregation,
            **kwargs,
        )
        if self.trainable and isinstance(variable, Variable) and not variable.trainable:
            trainable = False  # a custom getter froze it, or it is reused
        own = self._trainable_weights if trainable else self._non_trainable_weights
        own += parts_of(variable)
        self._weights_by_name[name] = variable
        return variable

    def add_variable(self, *args: Any, **kwargs: Any) -> Variable:
        """The older name of `add_weight`."""
        return self.add_weight(*args, **kwargs)

    def _create_weight(
        self,
        name: str,
        shape: ShapeLike,
        dtype: DTypeLike,
        initializer: InitializerLike | None,
        regularizer: Regularizer | None,
        **options: Any,
    ) -> Variable:
        """A new variable in the current name scope, with its regularizer's loss added."""
        if initializer is None or callable(initializer):
            initializer = initializers.initial_value(
                name, TensorShape(shape), as_dtype(dtype), initializer
            )
        variable = Variable(initializer, name=name, dtype=dtype, **options)
        self._add_weight_loss(variable, regularizer, variable.op.name)
        return variable

    def _add_weight_loss(
        self, variable: Variable, regularizer: Regularizer | None, path: str
    ) -> None:
        if regularizer:
            with init_scope(), name_scope(f"{path}/Regularizer/"):
                self.add_loss(regularizer(variable))

    def _parameter(self, name: str, shape: ShapeLike, prefix: str | None = None) -> Variable:
        """A variable made by the fields `prefix`_initializer, _regularizer and _constraint."""
        kinds = "initializer", "regularizer", "constraint"
        return self.add_weight(
            name, shape, **{x: getattr(self, f"{prefix or name}_{x}") for x in kinds}
        )

    def _known_size(self, shape: ShapeLike, axis: int) -> int:
        """The size of the axis that the variables are made for, which later inputs must have."""
        shape = TensorShape(shape)
        if shape.rank == 0 or (size := shape[axis].value) is None:
            raise ValueError(f"Layer {self.name} needs the size of axis {axis} in shape {shape}")
        if not isinstance(self.input_spec, InputSpec):
            self.input_spec = InputSpec()
        self.input_spec.axes = {**(self.input_spec.axes or {}), axis: size}
        return int(size)

    def add_loss(self, losses: Nested[Loss], inputs: object = None) -> None:
        """Add to `losses`. A function among them is called at once."""
        self._losses += _evaluated(losses)

    def add_update(self, updates: Nested[Update], inputs: object = None) -> None:
        """Add to `updates`, unless the layer is frozen. A function among them is called at once."""
        if self.trainable:
            self._updates += [getattr(x, "op", x) for x in _evaluated(updates)]

    def _tracked_layers(self) -> Sequence[BaseLayer]:
        """The layers whose weights, updates and losses count as this one's."""
        held = nest.flatten(list(vars(self).values()))
        return list(dict.fromkeys(x for x in held if isinstance(x, BaseLayer)))

    def _checkpoint_children(self) -> dict[str, object]:
        """What a `tf.train.Checkpoint` looks into: weights by their names, and attributes."""
        lists = "_trainable_weights", "_non_trainable_weights", "_weights_by_name", "_calls"
        held = {name: x for name, x in vars(self).items() if name not in lists}
        return {**self._weights_by_name, **held}

    @property
    def trainable_weights(self) -> list[Variable]:
        """The weights that an optimizer should change. A frozen layer has none."""
        if not self.trainable:
            return []
        return self._trainable_weights + [
            v for x in self._tracked_layers() for v in x.trainable_weights
        ]

    @property
    def non_trainable_weights(self) -> list[Variable]:
        """The weights that an optimizer should leave alone, such as moving averages."""
        if self.trainable:
            held = [v for x in self._tracked_layers() for v in x.non_trainable_weights]
            return self._non_trainable_weights + held
        held = [v for x in self._tracked_layers() for v in x.weights]
        return self._trainable_weights + self._non_trainable_weights + held

    @property
    def weights(self) -> list[Variable]:
        """The trainable weights, then the others."""
        return self.trainable_weights + self.non_trainable_weights

    @property
    def variables(self) -> list[Variable]:
        return self.weights

    @property
    def trainable_variables(self) -> list[Variable]:
        return self.trainable_weights

    @property
    def non_trainable_variables(self) -> list[Variable]:
        return self.non_trainable_weights

    @property
    def updates(self) -> list[Operation | Tensor]:
        """The ops to run with each training step. A frozen layer has none."""
        if not self.trainable:
            return []
        return self._updates + [op for x in self._tracked_layers() for op in x.updates]

    @property
    def losses(self) -> list[Tensor]:
        """What the regularizers and `add_loss` gave."""
        return self._losses + [loss for x in self._tracked_layers() for loss in x.losses]

    def count_params(self) -> int:
        """The number of elements in all the weights."""
        if not self.built:
            raise ValueError(f"Layer {self.name} has no variables until it is built")
        return sum(x.shape.num_elements() or 0 for x in self.weights)

    # Calls

    def _first_call(self) -> tuple[Nested[Operand], Nested[Tensor]]:
        if not self._calls:
            raise AttributeError(f"Layer {self.name} has not been called")
        return self._calls[0]

    @property
    def input(self) -> Any:
        """The inputs of the first call."""
        return self._first_call()[0]

    @property
    def output(self) -> Any:
        """The outputs of the first call."""
        return self._first_call()[1]

    def compute_output_shape(self, input_shape: ShapeLike) -> Any:
        """The shape of each output, found by calling a copy of the layer in a graph of its own."""
        trial = copy.copy(self)
        with Graph().as_default():
            trial._reset_layer()
            outputs = trial(arrays.placeholder(self.dtype or float32, TensorShape(input_shape)))
            return nest.map_structure(lambda y: y.shape, outputs)

    def _reset_layer(self) -> None:
        """Forget the variables and the calls, and keep the subclass's settings."""
        BaseLayer.__init__(self, dtype=self.dtype)

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        """A copy that shares whatever is in the graph."""
        for value in nest.flatten(list(vars(self).values())):
            if isinstance(value, self._SHARED_BY_COPIES):
                memo[id(value)] = value
        twin = memo[id(self)] = copy.copy(self)
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin


def _evaluated(items: Nested[Loss | Update]) -> list[Any]:
    """The leaves, with each function replaced by its result, and without any None."""
    results = (x() if callable(x) else x for x in nest.flatten(items))
    return [x for x in results if x is not None]
