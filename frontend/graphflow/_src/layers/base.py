"""Layer: a computation that makes its variables on the first call and shares them afterwards."""

from __future__ import annotations

import collections
import contextlib
import copy
import inspect
import re
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from graphflow._src.core import nest
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.graph import Graph, get_default_graph
from graphflow._src.core.scopes import (
    GraphKeys,
    add_to_collection,
    graph_of,
    init_scope,
    name_scope,
)
from graphflow._src.core.tensor import Operand, Operation
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.ops import arrays
from graphflow._src.ops.elementwise import cast
from graphflow._src.variables import initializers
from graphflow._src.variables.scopes import VariableScope, get_variable, variable_scope
from graphflow._src.variables.variable import Variable, VariableAggregation, VariableSynchronization
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import as_dtype, float32

_NAME_COUNTS: weakref.WeakKeyDictionary[Graph, collections.Counter[str]]
_NAME_COUNTS = weakref.WeakKeyDictionary()


def _snake_case(name: str) -> str:
    words = re.sub("([a-z])([A-Z])", r"\1_\2", re.sub("(.)([A-Z][a-z0-9]+)", r"\1_\2", name))
    return "private" * words.startswith("_") + words.lower()


def _numbered(name: str) -> str:
    counts = _NAME_COUNTS.setdefault(get_default_graph(), collections.Counter())
    counts[name] += 1
    return name if counts[name] == 1 else f"{name}_{counts[name] - 1}"


@dataclass
class InputSpec:
    """What a layer requires of one input. `axes` maps an axis to its size."""

    dtype: Any = None
    shape: Any = None
    ndim: int | None = None
    max_ndim: int | None = None
    min_ndim: int | None = None
    axes: dict[int, Any] | None = None

    def accepts(self, x: Any) -> bool:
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


class Layer:
    """Subclasses make their variables in `build(input_shape)` and their ops in `call(inputs)`."""

    def __init__(
        self,
        trainable: bool = True,
        name: Any = None,
        dtype: Any = None,
        *,
        activity_regularizer: Any = None,
        _scope: Any = None,
        _reuse: Any = None,
    ) -> None:
        given = name.name if isinstance(name, VariableScope) else name
        kind = _snake_case(type(self).__name__)
        self._base_name: str = given or kind
        self.name: Any = name if name and isinstance(name, str) else _numbered(kind)
        self.trainable = trainable
        self.dtype: Any = dtype and as_dtype(dtype).name
        self.activity_regularizer = activity_regularizer
        self.input_spec: Any = None
        self.built = False
        self._reuse = _reuse
        self._scope: Any = None
        self._trainable_weights: list[Any] = []
        self._non_trainable_weights: list[Any] = []
        self._updates: list[Any] = []
        self._losses: list[Any] = []
        self._calls: list[tuple[Any, Any]] = []
        if _scope:
            self._set_scope(_scope)

    def build(self, input_shape: Any) -> None:
        self.built = True

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return inputs

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if not all(
            isinstance(x, (Operand, nest.Composite, type(None))) for x in nest.flatten(inputs)
        ):
            inputs = self._converted(inputs)
        tensors = [x for x in nest.flatten(inputs) if hasattr(x, "shape")]
        with graph_of(tensors).as_default():
            self._set_scope(kwargs.pop("scope", None))
            with self._entered() as scope:
                self._check(tensors)
                if not self.built:
                    self.dtype = self.dtype or next((x.dtype.name for x in tensors), None)
                    self.build(nest.map_structure(lambda x: getattr(x, "shape", None), inputs))
                    self.built = True
                if "scope" in inspect.signature(self.call).parameters:
                    kwargs["scope"] = scope
                outputs = self.call(inputs, *args, **kwargs)
                if self.activity_regularizer:
                    self._regularize_activity(outputs)
        self._calls.append((inputs, outputs))
        return outputs

    def apply(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return self(inputs, *args, **kwargs)

    def _converted(self, inputs: Any) -> Any:
        return nest.map_structure(
            lambda x: x if x is None else convert_to_tensor(x, dtype_hint=self.dtype), inputs
        )

    def _check(self, tensors: list[Any]) -> None:
        for spec, x in zip(nest.flatten(self.input_spec), tensors, strict=False):
            if spec is not None and not spec.accepts(x):
                wanted = ", ".join(f"{k}={v}" for k, v in vars(spec).items() if v is not None)
                raise ValueError(f"Layer {self.name} expects an input with {wanted}, not {x!r}")

    def _regularize_activity(self, outputs: Any) -> None:
        with name_scope("ActivityRegularizer"):
            for y in nest.flatten(outputs):
                loss = self.activity_regularizer(y)
                self.add_loss(loss / cast(arrays.shape(y)[0], loss.dtype))

    # Scopes and variables

    def _set_scope(self, scope: Any = None) -> None:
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

    @property
    def scope_name(self) -> str:
        if self._scope is None:
            raise ValueError(f"Layer {self.name} has no scope until it is first called")
        return str(self._scope.name)

    def add_weight(
        self,
        name: str,
        shape: Any = None,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: bool | None = None,
        constraint: Any = None,
        use_resource: bool | None = None,
        synchronization: VariableSynchronization = VariableSynchronization.AUTO,
        aggregation: VariableAggregation = VariableAggregation.NONE,
        partitioner: Any = None,
        **kwargs: Any,
    ) -> Any:
        """`get_variable` in the layer's scope. Only a new variable is regularized."""
        self._set_scope()
        if trainable is None:
            trainable = synchronization is not VariableSynchronization.ON_READ
        if isinstance(initializer, str):
            initializer = looked_up(initializers, "initializer", initializer)()
        from_value = initializer is not None and not callable(initializer)
        with self._entered():
            known = len(get_default_graph().shared_variables)
            variable = get_variable(
                name,
                None if from_value else () if shape is None else shape,
                dtype or self.dtype or float32,
                initializer,
                trainable=trainable and self.trainable,
                constraint=constraint,
                use_resource=use_resource,
                synchronization=synchronization,
                aggregation=aggregation,
                partitioner=partitioner,
                **kwargs,
            )
            if regularizer and len(get_default_graph().shared_variables) > known:
                with init_scope(), name_scope(f"{self.scope_name}/{name}/Regularizer/"):
                    self.add_loss(regularizer(variable))
        if self.trainable and isinstance(variable, Variable) and not variable.trainable:
            trainable = False  # a custom getter froze it, or it is reused
        (self._trainable_weights if trainable else self._non_trainable_weights).append(variable)
        return variable

    def add_variable(self, *args: Any, **kwargs: Any) -> Any:
        return self.add_weight(*args, **kwargs)

    def add_loss(self, losses: Any, inputs: Any = None) -> None:
        _record(losses, self._losses, GraphKeys.REGULARIZATION_LOSSES)

    def add_update(self, updates: Any, inputs: Any = None) -> None:
        if self.trainable:
            made = (x() if callable(x) else x for x in nest.flatten(updates))
            _record([getattr(x, "op", x) for x in made], self._updates, GraphKeys.UPDATE_OPS)

    def _gathered(self, own: list[Any], attribute: str) -> list[Any]:
        """`own`, and the same from the layers that this one holds."""
        held = [x for x in nest.flatten(list(vars(self).values())) if isinstance(x, Layer)]
        inner = [x for layer in held for x in getattr(layer, attribute, ())]
        return list(dict.fromkeys(own + inner))

    @property
    def trainable_weights(self) -> list[Any]:
        return (
            self._gathered(self._trainable_weights, "trainable_weights") if self.trainable else []
        )

    @property
    def non_trainable_weights(self) -> list[Any]:
        if self.trainable:
            return self._gathered(self._non_trainable_weights, "non_trainable_weights")
        return self._gathered(self._trainable_weights + self._non_trainable_weights, "weights")

    @property
    def weights(self) -> list[Any]:
        return self.trainable_weights + self.non_trainable_weights

    variables = weights
    trainable_variables, non_trainable_variables = trainable_weights, non_trainable_weights

    @property
    def updates(self) -> list[Any]:
        return self._gathered(self._updates, "updates")

    @property
    def losses(self) -> list[Any]:
        return self._gathered(self._losses, "losses")

    def count_params(self) -> int:
        if not self.built:
            raise ValueError(f"Layer {self.name} has no variables until it is built")
        return sum(x.shape.num_elements() for x in self.weights)

    # Calls

    def _first_call(self) -> tuple[Any, Any]:
        if not self._calls:
            raise AttributeError(f"Layer {self.name} has not been called")
        return self._calls[0]

    @property
    def input(self) -> Any:
        return self._first_call()[0]

    @property
    def output(self) -> Any:
        return self._first_call()[1]

    def compute_output_shape(self, input_shape: Any) -> Any:
        """Found by calling a copy of the layer in a graph of its own."""
        trial = copy.copy(self)
        with Graph().as_default():
            Layer.__init__(trial, dtype=self.dtype)
            outputs = trial(arrays.placeholder(self.dtype or float32, TensorShape(input_shape)))
            return nest.map_structure(lambda y: y.shape, outputs)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A copy that shares whatever is in the graph."""
        for value in nest.flatten(list(vars(self).values())):
            if isinstance(value, (Operand, Operation, VariableScope)):
                memo[id(value)] = value
        twin = memo[id(self)] = copy.copy(self)
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin


def _record(items: Any, own: list[Any], collection: str) -> None:
    for item in nest.flatten(items):
        if (made := item() if callable(item) else item) is not None:
            own.append(made)
            add_to_collection(collection, made)


def looked_up(module: Any, kind: str, name: str) -> Any:
    if not callable(found := getattr(module, name, None)):
        raise ValueError(f"There is no {kind} named {name!r}")
    return found


@dataclass(eq=False, repr=False, kw_only=True)
class Declared(Layer):
    """A layer whose arguments are dataclass fields.

    Each subclass declares `trainable` and `name` itself, at their places in TensorFlow's order.
    """

    dtype: Any = None
    _scope: Any = None
    _reuse: Any = None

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

    def _converted(self, inputs: Any) -> Any:
        return convert_to_tensor(inputs, dtype_hint=self.dtype)

    def _parameter(self, name: str, shape: Any, prefix: str | None = None) -> Any:
        """A variable made by the fields `prefix`_initializer, _regularizer and _constraint."""
        kinds = "initializer", "regularizer", "constraint"
        return self.add_weight(
            name, shape, **{x: getattr(self, f"{prefix or name}_{x}") for x in kinds}
        )

    def _known_size(self, shape: Any, axis: int) -> int:
        """The size of the axis that the variables are made for, which later inputs must have."""
        shape = TensorShape(shape)
        if (size := shape[axis].value) is None:
            raise ValueError(f"Layer {self.name} needs the size of axis {axis} in shape {shape}")
        self.input_spec = self.input_spec or InputSpec()
        self.input_spec.axes = {**(self.input_spec.axes or {}), axis: size}
        return int(size)


def applied(kind: Callable[..., Layer], inputs: Any, reuse: Any = None, **arguments: Any) -> Any:
    """Make a layer, in the scope of exactly its name, and call it."""
    mode = {"training": arguments.pop("training")} if "training" in arguments else {}
    with graph_of([inputs]).as_default():
        layer = kind(_scope=arguments["name"], _reuse=reuse, **arguments)
    return layer(inputs, **mode)
