"""Making, finding and restoring variables."""

from __future__ import annotations

import functools
import re
import warnings
from collections.abc import Callable, Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from graphflow._src.contrib.framework.arguments import add_arg_scope
from graphflow._src.core import scopes
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.scopes import GraphKeys, get_collection, get_collection_ref
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import (
    CollectionKey,
    DeviceLike,
    DTypeLike,
    InitializerLike,
    Regularizer,
    ShapeLike,
    TensorLike,
)
from graphflow._src.ops import arrays, control
from graphflow._src.train.checkpoint_reading import NewCheckpointReader, by_stored_key
from graphflow._src.train.restoring import whole
from graphflow._src.train.saved_keys import by_key, saved_name, split_key
from graphflow._src.train.saver import Saver
from graphflow._src.variables.scopes import (
    Partitioner,
    ScopeLike,
    VariableScope,
    get_variable,
    get_variable_scope,
)
from graphflow._src.variables.variable import Variable, VariableAggregation, VariableSynchronization
from graphflow_format.tensorflow.checkpoints.reader import Reader

# An op that assigns to variables, and the feeds to run it with.
Assignment = tuple[Operation, dict[Tensor, ArrayLike]]
# Variables, or a dict of them by their names in a checkpoint.
_ToRestore = Iterable[Variable] | Mapping[str, Variable]


def get_name_scope() -> str:
    """The default graph's current name scope, such as "outer/inner"."""
    return get_default_graph().get_name_scope()


def local_variable(
    initial_value: TensorLike | Callable[[], TensorLike],
    validate_shape: bool = True,
    name: str | None = None,
    use_resource: bool | None = None,
) -> Variable:
    """A variable that is neither trained nor saved: it joins only LOCAL_VARIABLES."""
    keys = [GraphKeys.LOCAL_VARIABLES]
    return Variable(
        initial_value, False, keys, validate_shape, name=name, use_resource=use_resource
    )


def global_variable(
    initial_value: TensorLike | Callable[[], TensorLike],
    validate_shape: bool = True,
    name: str | None = None,
    use_resource: bool | None = None,
) -> Variable:
    """A variable that is saved but not trained: it joins only GLOBAL_VARIABLES."""
    keys = [GraphKeys.GLOBAL_VARIABLES]
    return Variable(
        initial_value, False, keys, validate_shape, name=name, use_resource=use_resource
    )


@add_arg_scope
def variable(
    name: str,
    shape: ShapeLike = None,
    dtype: DTypeLike | None = None,
    initializer: InitializerLike | None = None,
    regularizer: Regularizer | None = None,
    trainable: bool = True,
    collections: Iterable[CollectionKey] | None = None,
    caching_device: DeviceLike | None = None,
    device: DeviceLike | None = None,
    partitioner: Partitioner | None = None,
    custom_getter: Callable[..., Variable] | None = None,
    use_resource: bool | None = None,
    synchronization: VariableSynchronization = VariableSynchronization.AUTO,
    aggregation: VariableAggregation = VariableAggregation.NONE,
) -> Variable:
    """`get_variable`, on `device` if one is given. `custom_getter` is called in its place."""
    getter: Callable[..., Variable] = get_variable
    if custom_getter is not None:
        getter = functools.partial(custom_getter, reuse=get_variable_scope().reuse)
    keys = [GraphKeys.GLOBAL_VARIABLES] if collections is None else collections
    with scopes.device(device or ""):
        return getter(
            name,
            shape=shape,
            dtype=dtype,
            initializer=initializer,
            regularizer=regularizer,
            trainable=trainable,
            collections=list(dict.fromkeys(keys)),
            caching_device=caching_device,
            partitioner=partitioner,
            use_resource=use_resource,
            synchronization=synchronization,
            aggregation=aggregation,
        )


@add_arg_scope
def model_variable(
    name: str,
    shape: ShapeLike = None,
    dtype: DTypeLike = "float32",
    initializer: InitializerLike | None = None,
    regularizer: Regularizer | None = None,
    trainable: bool = True,
    collections: Iterable[CollectionKey] | None = None,
    caching_device: DeviceLike | None = None,
    device: DeviceLike | None = None,
    partitioner: Partitioner | None = None,
    custom_getter: Callable[..., Variable] | None = None,
    use_resource: bool | None = None,
    synchronization: VariableSynchronization = VariableSynchronization.AUTO,
    aggregation: VariableAggregation = VariableAggregation.NONE,
) -> Variable:
    """A `variable` that joins the MODEL_VARIABLES collection."""
    collections = model_collections(collections)
    return variable(**locals())


def model_collections(others: Iterable[CollectionKey] | None) -> list[CollectionKey]:
    """The collections that a model variable joins, with `others`."""
    return [*(others or ()), GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]


def add_once(collection: CollectionKey, member: Variable) -> None:
    """Add a variable to a collection, unless it is there already."""
    if member not in (members := get_collection_ref(collection)):
        members.append(member)


def add_model_variable(var: Variable) -> None:
    """Add a variable to MODEL_VARIABLES, unless it is there already."""
    add_once(GraphKeys.MODEL_VARIABLES, var)


def get_variables(
    scope: ScopeLike = None,
    suffix: str | None = None,
    collection: CollectionKey = GraphKeys.GLOBAL_VARIABLES,
) -> list[Variable]:
    """The variables of a collection whose names start with `scope` and end with `suffix`.

    Both are regular expressions.
    """
    pattern = scope.name if isinstance(scope, VariableScope) else scope
    if suffix is not None:
        pattern = f"{pattern or ''}.*{suffix}{'' if ':' in suffix else ':'}"
    return get_collection(collection, pattern)


def get_model_variables(scope: ScopeLike = None, suffix: str | None = None) -> list[Variable]:
    """`get_variables` from the MODEL_VARIABLES collection."""
    return get_variables(scope, suffix, GraphKeys.MODEL_VARIABLES)


def get_local_variables(scope: ScopeLike = None, suffix: str | None = None) -> list[Variable]:
    """`get_variables` from the LOCAL_VARIABLES collection."""
    return get_variables(scope, suffix, GraphKeys.LOCAL_VARIABLES)


def get_trainable_variables(scope: ScopeLike = None, suffix: str | None = None) -> list[Variable]:
    """`get_variables` from the TRAINABLE_VARIABLES collection."""
    return get_variables(scope, suffix, GraphKeys.TRAINABLE_VARIABLES)


def get_variables_by_suffix(suffix: str, scope: ScopeLike = None) -> list[Variable]:
    """The global variables under `scope` whose names end with `suffix`."""
    return get_variables(scope, suffix)


def get_variables_by_name(given_name: str, scope: ScopeLike = None) -> list[Variable]:
    """The global variables under `scope` whose names have `given_name` as their last part."""
    return get_variables(scope, f"/{given_name}:|^{given_name}:")


def get_variable_full_name(var: Variable) -> str:
    """The name that a checkpoint stores a variable under."""
    return saved_name(var)


def get_unique_variable(var_op_name: str) -> Variable:
    """The global variable with exactly this name, given without ":0"."""
    for candidate in get_variables():
        if candidate.op.name == var_op_name:
            return candidate
    raise ValueError(f"There is no variable named {var_op_name}")


def get_variables_to_restore(
    include: Iterable[str] | None = None, exclude: Iterable[str] | None = None
) -> list[Variable]:
    """The global variables under any scope of `include` and under none of `exclude`."""
    if isinstance(include, str) or isinstance(exclude, str):
        raise TypeError("include and exclude must be lists of scopes")
    excluded = {v for scope in exclude or () for v in get_variables(scope)}
    included = [None] if include is None else include
    return [v for scope in included for v in get_variables(scope) if v not in excluded]


def filter_variables(
    var_list: Iterable[Variable],
    include_patterns: Iterable[str] | None = None,
    exclude_patterns: Iterable[str] | None = None,
    reg_search: bool = True,
) -> list[Variable]:
    """The variables whose names match an included pattern and no excluded one.

    A pattern may match anywhere in a name, or with `reg_search=False` only at its start.
    """

    def matches(patterns: Iterable[str], var: Variable) -> bool:
        return any((re.search if reg_search else re.match)(x, var.name) for x in patterns)

    wanted = [""] if include_patterns is None else include_patterns
    return [v for v in var_list if matches(wanted, v) and not matches(exclude_patterns or (), v)]


def _assignment(pairs: Iterable[tuple[Variable, ArrayLike]]) -> Assignment:
    """The values are fed, so that the graph does not hold them."""
    feeds, updates = {}, []
    for var, value in pairs:
        source = arrays.placeholder(var.dtype, var.shape, f"placeholder/{var.op.name}")
        feeds[source] = value
        updates.append(var.assign(source))
    return control.group(updates), feeds


def assign_from_values(var_names_to_values: Mapping[str, ArrayLike]) -> Assignment:
    """An op and its feeds that set variables, given by name, to values."""
    variables = {name: get_unique_variable(name.removesuffix(":0")) for name in var_names_to_values}
    return _assignment(
        (var, np.reshape(var_names_to_values[name], var.shape.as_list()))
        for name, var in variables.items()
    )


def assign_from_values_fn(
    var_names_to_values: Mapping[str, ArrayLike],
) -> Callable[[Session], None]:
    """A function of a session that sets variables, given by name, to values."""
    assignment = assign_from_values(var_names_to_values)
    return lambda session: session.run(*assignment)


def _missing(reader: Reader, keys: Iterable[str]) -> list[str]:
    return [key for key in keys if not reader.has_tensor(split_key(key)[0])]


def _by_saved_name(
    model_path: str, var_list: _ToRestore, ignore_missing: bool
) -> dict[str, Variable]:
    if not var_list:
        raise ValueError("var_list cannot be empty")
    named = by_key(var_list)
    if ignore_missing:
        reader = NewCheckpointReader(model_path)
        named = by_stored_key(reader, named)
        if missing := _missing(reader, named):
            warnings.warn(f"{model_path} lacks {', '.join(missing)}", stacklevel=3)
        return {name: var for name, var in named.items() if name not in missing}
    return named


def assign_from_checkpoint(
    model_path: str, var_list: _ToRestore, ignore_missing_vars: bool = False
) -> Assignment:
    """An op and its feeds that set variables to the values that a checkpoint holds now."""
    reader = NewCheckpointReader(model_path)
    named = by_stored_key(reader, _by_saved_name(model_path, var_list, ignore_missing_vars))
    if missing := _missing(reader, named):
        raise ValueError(f"{model_path} lacks {', '.join(missing)}")
    return _assignment((x.variable, x.taken_from(reader.get_tensor(x.key))) for x in whole(named))


def assign_from_checkpoint_fn(
    model_path: str,
    var_list: _ToRestore,
    ignore_missing_vars: bool = False,
    reshape_variables: bool = False,
) -> Callable[[Session], None] | None:
    """A function that restores the variables in a session, or None if none of them was saved."""
    if not (named := _by_saved_name(model_path, var_list, ignore_missing_vars)):
        return None
    saver = Saver(named, reshape=reshape_variables)
    return lambda session: saver.restore(session, model_path)
