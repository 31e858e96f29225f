"""Sharing variables by name: variable_scope and get_variable."""

from __future__ import annotations

import contextlib
import copy
import enum
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.graph import Graph, get_default_graph
from graphflow._src.core.scopes import GraphKeys, get_collection, graph_of, init_scope, name_scope
from graphflow._src.core.tensor import Operand
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import (
    CollectionKey,
    Constraint,
    DeviceLike,
    DTypeLike,
    InitializerLike,
    Regularizer,
    ShapeLike,
)
from graphflow._src.variables import initializers
from graphflow._src.variables.partitioned import PartitionedVariable, blocks_of, parts_of, window_of
from graphflow._src.variables.partitioned import Partitioner as Partitioner
from graphflow._src.variables.variable import Variable, VariableAggregation, VariableSynchronization
from graphflow_format.ir import dtypes


class _Reuse(enum.Enum):
    """As the `reuse` of a variable scope: reuse a variable if it exists, or else create it."""

    AUTO_REUSE = 1


AUTO_REUSE = _Reuse.AUTO_REUSE
Reuse = bool | _Reuse | None
# `custom_getter(getter, name, **options)` gives the variable, or a tensor computed from it.
CustomGetter = Callable[..., Operand]


def no_regularizer(_: object) -> None:
    """Keeps a variable from getting its scope's regularizer."""


@dataclass(eq=False)
class VariableScope:
    """A prefix for the names of variables, and defaults for `get_variable`."""

    reuse: Reuse
    name: str = ""
    initializer: InitializerLike | None = None
    regularizer: Regularizer | None = None
    caching_device: DeviceLike | None = None
    partitioner: Partitioner | None = None
    custom_getter: CustomGetter | None = None
    name_scope: str = ""
    dtype: DTypeLike = dtypes.float32
    use_resource: bool | None = None
    constraint: Constraint | None = None

    @property
    def original_name_scope(self) -> str:
        return self.name_scope

    def reuse_variables(self) -> None:
        """From now on in this scope, `get_variable` gives existing variables."""
        self.reuse = True

    def set_initializer(self, initializer: InitializerLike | None) -> None:
        self.initializer = initializer

    def set_regularizer(self, regularizer: Regularizer | None) -> None:
        self.regularizer = regularizer

    def set_caching_device(self, caching_device: DeviceLike | None) -> None:
        self.caching_device = caching_device

    def set_partitioner(self, partitioner: Partitioner | None) -> None:
        self.partitioner = partitioner

    def set_custom_getter(self, custom_getter: CustomGetter | None) -> None:
        self.custom_getter = custom_getter

    def set_dtype(self, dtype: DTypeLike) -> None:
        self.dtype = dtype

    def set_use_resource(self, use_resource: bool | None) -> None:
        self.use_resource = use_resource

    def get_collection(self, name: CollectionKey) -> list[Any]:
        """The members of a collection whose names are in this scope."""
        return get_collection(name, self._inner_name(""))

    def trainable_variables(self) -> list[Variable]:
        return self.get_collection(GraphKeys.TRAINABLE_VARIABLES)

    def global_variables(self) -> list[Variable]:
        return self.get_collection(GraphKeys.GLOBAL_VARIABLES)

    def local_variables(self) -> list[Variable]:
        return self.get_collection(GraphKeys.LOCAL_VARIABLES)

    def _inner_name(self, name: str) -> str:
        return f"{self.name}/{name}" if self.name else name


ScopeLike = str | VariableScope | None


def get_variable_scope() -> VariableScope:
    """The innermost variable scope that this thread has open in the default graph."""
    context = get_default_graph().context
    scope: VariableScope = context.variable_scope or VariableScope(False)
    context.variable_scope = scope
    return scope


def _unused_name(graph: Graph, outer: VariableScope, prefix: str) -> str:
    name, suffix = prefix, 0
    while graph.scope_counts.get(outer._inner_name(name)):
        suffix += 1
        name = f"{prefix}_{suffix}"
    return name


def _wrapping(getter: CustomGetter, outer: CustomGetter | None) -> CustomGetter:
    """An inner custom getter gets the outer one as the way to make a variable."""
    if outer is None:
        return getter
    return lambda base, *args, **kwargs: getter(functools.partial(outer, base), *args, **kwargs)


@contextlib.contextmanager
def variable_scope(
    name_or_scope: ScopeLike,
    default_name: str | None = None,
    values: Iterable[object] | None = None,
    initializer: InitializerLike | None = None,
    regularizer: Regularizer | None = None,
    caching_device: DeviceLike | None = None,
    partitioner: Partitioner | None = None,
    custom_getter: CustomGetter | None = None,
    reuse: Reuse = None,
    dtype: DTypeLike | None = None,
    use_resource: bool | None = None,
    constraint: Constraint | None = None,
    auxiliary_name_scope: bool = True,
) -> Iterator[VariableScope]:
    """Open a scope by name, under the current one, or open an earlier scope again."""
    if not isinstance(auxiliary_name_scope, bool):
        raise TypeError(f"auxiliary_name_scope must be a bool, not {auxiliary_name_scope!r}")
    graph = graph_of(values or ())
    with graph.as_default(), contextlib.ExitStack() as exits:
        outer = get_variable_scope()
        if isinstance(name_or_scope, VariableScope):
            scope, label = copy.copy(name_or_scope), name_or_scope.name.split("/")[-1]
        elif isinstance(name_or_scope, str):
            scope, label = copy.copy(outer), name_or_scope
            scope.name = outer._inner_name(label)
        elif name_or_scope is not None or default_name is None:
            raise TypeError("variable_scope needs a name, a VariableScope or a default_name")
        elif reuse:
            raise ValueError("reuse=True cannot be used without a name_or_scope")
        else:
            scope, label = copy.copy(outer), default_name
            scope.name = outer._inner_name(_unused_name(graph, outer, label))

        if label and auxiliary_name_scope:
            exits.enter_context(name_scope(label))
        if isinstance(name_or_scope, VariableScope):
            # Leaving a scope that was opened again restores the numbering of default names.
            exits.callback(setattr, graph, "scope_counts", dict(graph.scope_counts))
        else:
            scope.name_scope = graph.get_name_scope() and f"{graph.get_name_scope()}/"
            exits.callback(_forget_inner_scopes, graph, scope.name)
        graph.scope_counts[scope.name] = graph.scope_counts.get(scope.name, 0) + 1

        settings = {
            "reuse": reuse or None,
            "initializer": initializer,
            "regularizer": regularizer,
            "caching_device": caching_device,
            "partitioner": partitioner,
            "custom_getter": custom_getter and _wrapping(custom_getter, outer.custom_getter),
            "dtype": dtype,
            "use_resource": use_resource,
            "constraint": constraint,
        }
        vars(scope).update({key: value for key, value in settings.items() if value is not None})
        exits.callback(setattr, graph.context, "variable_scope", outer)
        graph.context.variable_scope = scope
        yield scope


def _forget_inner_scopes(graph: Graph, name: str) -> None:
    for inner in [inner for inner in graph.scope_counts if inner.startswith(f"{name}/")]:
        del graph.scope_counts[inner]


def get_variable(
    name: str,
    shape: ShapeLike = None,
    dtype: DTypeLike | None = None,
    initializer: InitializerLike | None = None,
    regularizer: Regularizer | None = None,
    trainable: bool | None = None,
    collections: Iterable[CollectionKey] | None = None,
    caching_device: DeviceLike | None = None,
    partitioner: Partitioner | None = None,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    custom_getter: CustomGetter | None = None,
    constraint: Constraint | None = None,
    synchronization: VariableSynchronization = VariableSynchronization.AUTO,
    aggregation: VariableAggregation = VariableAggregation.NONE,
) -> Variable:
    """The variable of this name in the current scope: a new one, or under `reuse` the old one."""
    scope = get_variable_scope()
    if dtype is not None and initializer is not None and not callable(initializer):
        given = initializer.dtype if hasattr(initializer, "dtype") else None
        if given is not None and dtypes.as_dtype(given) != dtype:
            raise ValueError(f"The initializer of {name} is {given}, but its dtype is {dtype}")
    inherited = {
        "dtype": dtype,
        "initializer": initializer,
        "regularizer": regularizer,
        "caching_device": caching_device,
        "partitioner": partitioner,
        "use_resource": use_resource,
        "constraint": constraint,
    }
    getter = custom_getter or scope.custom_getter
    if getter is not None and not callable(getter):
        raise ValueError(f"The custom_getter of {name} is not callable: {getter!r}")
    get: Callable[..., Operand] = (
        functools.partial(getter, _get_or_make) if getter else _get_or_make
    )
    if trainable is None and synchronization.name != "ON_READ":
        trainable = True
    with get_default_graph().name_scope(None):
        made = get(
            name=scope._inner_name(name),
            shape=shape,
            reuse=scope.reuse,
            trainable=trainable,
            collections=collections,
            validate_shape=validate_shape,
            synchronization=synchronization,
            aggregation=aggregation,
            **{key: getattr(scope, key) if x is None else x for key, x in inherited.items()},
        )
    return cast(Variable, made)  # or what stands for one: its parts, or a getter's tensor


def get_local_variable(
    name: str,
    shape: ShapeLike = None,
    dtype: DTypeLike | None = None,
    initializer: InitializerLike | None = None,
    regularizer: Regularizer | None = None,
    trainable: bool = False,
    collections: Iterable[CollectionKey] | None = None,
    caching_device: DeviceLike | None = None,
    partitioner: Partitioner | None = None,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    custom_getter: CustomGetter | None = None,
    constraint: Constraint | None = None,
    synchronization: VariableSynchronization = VariableSynchronization.AUTO,
    aggregation: VariableAggregation = VariableAggregation.NONE,
) -> Variable:
    """`get_variable` in the LOCAL_VARIABLES collection. As in TensorFlow, it is never trainable."""
    return get_variable(
        name, shape, dtype, initializer, regularizer, False,
        [*(collections or ()), GraphKeys.LOCAL_VARIABLES], caching_device, partitioner,
        validate_shape, use_resource, custom_getter, constraint, synchronization, aggregation,
    )  # fmt: skip


def _get_or_make(
    name: str,
    shape: ShapeLike = None,
    dtype: DTypeLike = dtypes.float32,
    initializer: InitializerLike | None = None,
    regularizer: Regularizer | None = None,
    reuse: Reuse = None,
    partitioner: Partitioner | None = None,
    **options: object,
) -> Variable | PartitionedVariable:
    graph = get_default_graph()
    from_value = initializer is not None and not callable(initializer)
    if from_value and shape is not None and partitioner is None:
        raise ValueError(f"The initializer of {name} is a value, so do not specify a shape")
    shape, dtype = TensorShape(shape), dtypes.as_dtype(dtype)

    if name in graph.shared_variables:
        found: Variable | PartitionedVariable = graph.shared_variables[name]
        if not reuse:
            file, line = parts_of(found)[0].op.node.origin or ("a saved file", 0)
            raise ValueError(
                f"Variable {name} already exists, made at {file}:{line}."
                " Did you mean to set reuse=True or reuse=tf.AUTO_REUSE in its scope?"
            )
        if not shape.is_compatible_with(found.shape) or not (from_value or dtype is found.dtype):
            raise ValueError(f"Trying to share {found!r}, but as {dtype.name} of shape {shape}")
        if partitioner is not None and isinstance(found, PartitionedVariable):
            found.require_split_by(partitioner)
        return found
    if reuse and reuse is not AUTO_REUSE:
        raise ValueError(
            f"Variable {name} does not exist, or was not created with tf.get_variable()."
            " Did you mean to set reuse=tf.AUTO_REUSE in its scope?"
        )

    new: Callable[..., Variable] = Variable

    def make(name: str, start: object) -> Variable:
        variable = new(start, name=name, dtype=None if from_value else dtype, **options)
        if regularizer is not None:
            with name_scope(f"{name}/Regularizer/"), init_scope():
                if (loss := regularizer(variable)) is not None:
                    graph.add_to_collection(GraphKeys.REGULARIZATION_LOSSES, loss)
        return variable

    if not (initializer is None or callable(initializer) or partitioner is None):
        with init_scope():
            initializer = convert_to_tensor(initializer, dtype_hint=dtype)
        shape, dtype = shape.merge_with(initializer.shape), initializer.dtype
    made: Variable | PartitionedVariable
    if partitioner is not None and shape.rank:
        made = _partitioned(name, shape, dtype, initializer, partitioner, make)
    elif initializer is None or callable(initializer):
        made = make(name, initializers.initial_value(name, shape, dtype, initializer))
    else:
        made = make(name, initializer)
    graph.shared_variables[name] = made
    return made


def _partitioned(
    name: str,
    shape: TensorShape,
    dtype: dtypes.DType,
    initializer: InitializerLike | None,
    partitioner: Partitioner,
    make: Callable[[str, object], Variable],
) -> PartitionedVariable:
    blocks, parts = blocks_of(name, shape, dtype, partitioner), []
    for index, block in enumerate(blocks):
        if initializer is None or callable(initializer):
            own = TensorShape(block.var_shape)
            start = initializers.initial_value(name, own, dtype, initializer, block)
        else:
            start = functools.partial(
                convert_to_tensor(initializer).__getitem__, window_of(block.spec)
            )
        parts.append(make(f"{name}/part_{index}", start))
        parts[-1]._save_slice_info = block
    return PartitionedVariable(parts, blocks)


def create_partitioned_variables(
    shape: Sequence[int],
    slicing: Sequence[int],
    initializer: InitializerLike,
    dtype: DTypeLike = dtypes.float32,
    trainable: bool = True,
    collections: Iterable[CollectionKey] | None = None,
    name: str | None = None,
    reuse: Reuse = None,
) -> list[Variable]:
    """The parts of a new variable. `slicing` has their number along each axis."""
    options = {"trainable": trainable, "collections": collections}
    with variable_scope(name, "PartitionedVariable", reuse=reuse) as scope, name_scope(""):
        partitioner = lambda **_: slicing  # noqa: E731
        return parts_of(
            _get_or_make(
                scope.name, shape, dtype, initializer, None, scope.reuse, partitioner, **options
            )
        )
