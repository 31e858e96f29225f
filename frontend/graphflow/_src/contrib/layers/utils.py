"""Naming layers' outputs and variables, and the helpers that network definitions import."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from graphflow._src.contrib.framework.variables import add_once, model_collections
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.scopes import add_to_collections
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.layers.convolutional import sizes_for_rank
from graphflow._src.ops.flow import smart_cond as smart_cond
from graphflow._src.ops.flow import smart_constant_value
from graphflow._src.variables.scopes import variable_scope

constant_value = smart_constant_value

# contrib's name for each variable that tf.layers names otherwise.
_RENAMED = {
    "kernel": "weights",
    "bias": "biases",
    "depthwise_kernel": "depthwise_weights",
    "pointwise_kernel": "pointwise_weights",
}


def model_scope(
    scope: Any, default_name: str, inputs: Any, reuse: Any, renamed: bool = False
) -> Any:
    """A variable scope whose variables join MODEL_VARIABLES."""

    def getter(make: Callable[..., Any], name: str, collections: Any = None, **options: Any) -> Any:
        path, slash, last = name.rpartition("/")
        name = path + slash + _RENAMED.get(last, last) if renamed else name
        return make(name=name, collections=model_collections(collections), **options)

    return variable_scope(scope, default_name, [inputs], reuse=reuse, custom_getter=getter)


def get_variable_collections(variables_collections: Any, name: str) -> Any:
    """The collections for one variable, from a list for all or a dict by name."""
    by_name = isinstance(variables_collections, Mapping)
    return variables_collections.get(name) if by_name else variables_collections


def collect_variables(variables_collections: Any, pairs: Iterable[tuple[str, Any]]) -> None:
    for name, variable in pairs:
        for collection in get_variable_collections(variables_collections, name) or ():
            if variable is not None:
                add_once(collection, variable)


def append_tensor_alias(tensor: Any, alias: str) -> Any:
    tensor.aliases = [*getattr(tensor, "aliases", ()), alias.removesuffix("/")]
    return tensor


def get_tensor_aliases(tensor: Any) -> list[str]:
    return list(getattr(tensor, "aliases", [tensor.name.removesuffix(":0")]))


def collect_named_outputs(collections: Any, alias: str, outputs: Any) -> Any:
    if collections:
        add_to_collections(collections, append_tensor_alias(outputs, alias))
    return outputs


def finish(outputs: Any, activation_fn: Any, collections: Any, alias: str) -> Any:
    activated = outputs if activation_fn is None else activation_fn(outputs)
    return collect_named_outputs(collections, alias, activated)


def convert_collection_to_dict(
    collection: Any, clear_collection: bool = False
) -> OrderedDict[str, Any]:
    graph = get_default_graph()
    found = OrderedDict(
        (a, x) for x in graph.get_collection(collection) for a in get_tensor_aliases(x)
    )
    if clear_collection:
        graph.clear_collection(collection)
    return found


def _dimension(axis: int) -> Callable[..., int]:
    def function(shape: Any, min_rank: int = 1) -> int:
        known = TensorShape(shape).with_rank_at_least(min_rank)
        if (size := known[axis].value) is None:
            raise ValueError(f"The size of axis {axis} must be known in shape {known}")
        return int(size)

    return function


first_dimension, last_dimension = _dimension(0), _dimension(-1)


def two_element_tuple(int_or_tuple: Any) -> tuple[int, ...]:
    return sizes_for_rank("The value", int_or_tuple, 2)
