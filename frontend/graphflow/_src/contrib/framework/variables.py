"""Making, finding and restoring variables."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from graphflow._src.contrib.framework.arguments import add_arg_scope
from graphflow._src.core import scopes
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.scopes import GraphKeys, get_collection, get_collection_ref
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.ops import arrays, control
from graphflow._src.train.checkpoint_reading import NewCheckpointReader, by_stored_key
from graphflow._src.train.saver import Saver
from graphflow._src.variables.scopes import VariableScope, get_variable
from graphflow._src.variables.variable import Variable, VariableAggregation, VariableSynchronization

Assignment = tuple[Operation, dict[Tensor, Any]]


def get_name_scope() -> str:
    return get_default_graph().get_name_scope()


def _untrained(collection: str) -> Callable[..., Variable]:
    def function(
        initial_value: Any, validate_shape: bool = True, name: Any = None, use_resource: Any = None
    ) -> Variable:
        return Variable(
            initial_value, False, [collection], validate_shape, name=name, use_resource=use_resource
        )

    return function


local_variable = _untrained(GraphKeys.LOCAL_VARIABLES)
global_variable = _untrained(GraphKeys.GLOBAL_VARIABLES)


@add_arg_scope
def variable(
    name: str, shape: Any = None, dtype: Any = None, initializer: Any = None,
    regularizer: Any = None, trainable: bool = True, collections: Any = None,
    caching_device: Any = None, device: Any = None, partitioner: Any = None,
    custom_getter: Any = None, use_resource: bool | None = None,
    synchronization: VariableSynchronization = VariableSynchronization.AUTO,
    aggregation: VariableAggregation = VariableAggregation.NONE,
) -> Any:  # fmt: skip
    """`get_variable`, on `device` if one is given."""
    arguments = dict(locals())
    with scopes.device(arguments.pop("device") or ""):
        return get_variable(**arguments)


@add_arg_scope
def model_variable(
    name: str, shape: Any = None, dtype: Any = "float32", initializer: Any = None,
    regularizer: Any = None, trainable: bool = True, collections: Any = None,
    caching_device: Any = None, device: Any = None, partitioner: Any = None,
    custom_getter: Any = None, use_resource: bool | None = None,
    synchronization: VariableSynchronization = VariableSynchronization.AUTO,
    aggregation: VariableAggregation = VariableAggregation.NONE,
) -> Any:  # fmt: skip
    """A `variable` that joins the MODEL_VARIABLES collection."""
    return variable(**locals() | {"collections": model_collections(collections)})


def model_collections(others: Iterable[Any] | None) -> list[Any]:
    return [*(others or ()), GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]


def add_once(collection: Any, member: Any) -> None:
    if member not in (members := get_collection_ref(collection)):
        members.append(member)


def add_model_variable(var: Variable) -> None:
    add_once(GraphKeys.MODEL_VARIABLES, var)


def get_variables(
    scope: Any = None, suffix: str | None = None, collection: Any = GraphKeys.GLOBAL_VARIABLES
) -> list[Any]:
    """`scope` and `suffix` are patterns for the start and the end of the names."""
    pattern = scope.name if isinstance(scope, VariableScope) else scope
    if suffix is not None:
        pattern = f"{pattern or ''}.*{suffix}{'' if ':' in suffix else ':'}"
    return get_collection(collection, pattern)


def _getter(collection: str) -> Callable[..., list[Any]]:
    return lambda scope=None, suffix=None: get_variables(scope, suffix, collection)


get_model_variables = _getter(GraphKeys.MODEL_VARIABLES)
get_local_variables = _getter(GraphKeys.LOCAL_VARIABLES)
get_trainable_variables = _getter(GraphKeys.TRAINABLE_VARIABLES)


def get_variables_by_suffix(suffix: str, scope: Any = None) -> list[Any]:
    return get_variables(scope, suffix)


def get_variables_by_name(given_name: str, scope: Any = None) -> list[Any]:
    return get_variables(scope, f"/{given_name}:|^{given_name}:")


def get_variable_full_name(var: Variable) -> str:
    return var.op.name


def get_unique_variable(var_op_name: str) -> Any:
    for candidate in get_variables():
        if candidate.op.name == var_op_name:
            return candidate
    raise ValueError(f"There is no variable named {var_op_name}")


def get_variables_to_restore(include: Any = None, exclude: Any = None) -> list[Any]:
    if isinstance(include, str) or isinstance(exclude, str):
        raise TypeError("include and exclude must be lists of scopes")
    left_out = {v for scope in exclude or () for v in get_variables(scope)}
    scopes = [None] if include is None else include
    return [v for scope in scopes for v in get_variables(scope) if v not in left_out]


def filter_variables(
    var_list: Iterable[Any],
    include_patterns: Any = None,
    exclude_patterns: Any = None,
    reg_search: bool = True,
) -> list[Any]:
    def matches(patterns: Iterable[str], var: Any) -> bool:
        return any((re.search if reg_search else re.match)(x, var.name) for x in patterns)

    wanted = [""] if include_patterns is None else include_patterns
    return [v for v in var_list if matches(wanted, v) and not matches(exclude_patterns or (), v)]


def _assignment(pairs: Iterable[tuple[Variable, Any]]) -> Assignment:
    """The values are fed, so that the graph does not hold them."""
    feeds, updates = {}, []
    for var, value in pairs:
        source = arrays.placeholder(var.dtype, var.shape, f"placeholder/{var.op.name}")
        feeds[source] = value
        updates.append(var.assign(source))
    return control.group(updates), feeds


def assign_from_values(var_names_to_values: Mapping[str, Any]) -> Assignment:
    variables = {name: get_unique_variable(name.removesuffix(":0")) for name in var_names_to_values}
    return _assignment(
        (var, np.reshape(var_names_to_values[name], var.shape.as_list()))
        for name, var in variables.items()
    )


def assign_from_values_fn(var_names_to_values: Mapping[str, Any]) -> Callable[[Any], Any]:
    assignment = assign_from_values(var_names_to_values)
    return lambda session: session.run(*assignment)


def _by_saved_name(model_path: str, var_list: Any, ignore_missing: bool) -> dict[str, Any]:
    if not var_list:
        raise ValueError("var_list cannot be empty")
    named = dict(var_list) if isinstance(var_list, Mapping) else {v.op.name: v for v in var_list}
    if ignore_missing:
        reader = NewCheckpointReader(model_path)
        named = by_stored_key(reader, named)
        if missing := [name for name in named if not reader.has_tensor(name)]:
            warnings.warn(f"{model_path} lacks {', '.join(missing)}", stacklevel=3)
        return {name: var for name, var in named.items() if reader.has_tensor(name)}
    return named


def assign_from_checkpoint(
    model_path: str, var_list: Any, ignore_missing_vars: bool = False
) -> Assignment:
    reader = NewCheckpointReader(model_path)
    named = by_stored_key(reader, _by_saved_name(model_path, var_list, ignore_missing_vars))
    if missing := [name for name in named if not reader.has_tensor(name)]:
        raise ValueError(f"{model_path} lacks {', '.join(missing)}")
    return _assignment((var, reader.get_tensor(name)) for name, var in named.items())


def assign_from_checkpoint_fn(
    model_path: str,
    var_list: Any,
    ignore_missing_vars: bool = False,
    reshape_variables: bool = False,
) -> Callable[[Any], Any] | None:
    """A function that restores the variables in a session, or None if none of them was saved."""
    if not (named := _by_saved_name(model_path, var_list, ignore_missing_vars)):
        return None
    saver = Saver(named, reshape=reshape_variables)
    return lambda session: saver.restore(session, model_path)
