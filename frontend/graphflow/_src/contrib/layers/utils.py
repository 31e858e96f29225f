"""Naming layers' outputs and variables, and the helpers that network definitions import."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager

from graphflow._src.contrib.framework.variables import add_once, model_collections
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.scopes import add_to_collections
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import Activation, CollectionKey, ShapeLike, T, TensorLike
from graphflow._src.layers.typing import Sizes
from graphflow._src.layers.windows import sizes_for_rank
from graphflow._src.ops.flow import smart_cond as smart_cond
from graphflow._src.ops.flow import smart_constant_value
from graphflow._src.variables.scopes import Reuse, ScopeLike, VariableScope, variable_scope
from graphflow._src.variables.variable import Variable

constant_value = smart_constant_value

# Collections for all of a layer's variables to join, or a dict of them by the variable's name.
VariablesCollections = Sequence[str] | Mapping[str, Sequence[str]]

# contrib's name for each variable that tf.layers names otherwise.
_RENAMED = {
    "kernel": "weights",
    "bias": "biases",
    "depthwise_kernel": "depthwise_weights",
    "pointwise_kernel": "pointwise_weights",
}


def model_scope(
    scope: ScopeLike, default_name: str, inputs: TensorLike, reuse: Reuse, renamed: bool = False
) -> AbstractContextManager[VariableScope]:
    """A variable scope whose variables join MODEL_VARIABLES, under contrib's names if `renamed`."""

    def getter(
        make: Callable[..., Variable],
        name: str,
        collections: Iterable[CollectionKey] | None = None,
        **options: object,
    ) -> Variable:
        path, slash, last = name.rpartition("/")
        name = path + slash + _RENAMED.get(last, last) if renamed else name
        return make(name=name, collections=model_collections(collections), **options)

    return variable_scope(scope, default_name, [inputs], reuse=reuse, custom_getter=getter)


def get_variable_collections(
    variables_collections: VariablesCollections | None, name: str
) -> Sequence[str] | None:
    """The collections for one variable, from a list for all or a dict by name."""
    if isinstance(variables_collections, Mapping):
        return variables_collections.get(name)
    return variables_collections


def collect_variables(
    variables_collections: VariablesCollections | None, pairs: Iterable[tuple[str, Variable | None]]
) -> None:
    """Add each named variable that exists to the collections that the user chose for it."""
    for name, variable in pairs:
        for collection in get_variable_collections(variables_collections, name) or ():
            if variable is not None:
                add_once(collection, variable)


def append_tensor_alias(tensor: Tensor, alias: str) -> Tensor:
    """Give a tensor one more name, under which `convert_collection_to_dict` lists it."""
    vars(tensor)["aliases"] = [*getattr(tensor, "aliases", ()), alias.removesuffix("/")]
    return tensor


def get_tensor_aliases(tensor: Tensor) -> list[str]:
    """A tensor's aliases, or its own name if it has none."""
    return list(getattr(tensor, "aliases", [tensor.name.removesuffix(":0")]))


def gather_tensors_aliases(tensors: Iterable[Tensor]) -> list[str]:
    """The aliases of all these tensors."""
    return [alias for x in tensors for alias in get_tensor_aliases(x)]


def collect_named_outputs(
    collections: Iterable[CollectionKey] | None, alias: str, outputs: Tensor
) -> Tensor:
    """Add `outputs` to `collections` under `alias`, and return it."""
    if collections:
        add_to_collections(collections, append_tensor_alias(outputs, alias))
    return outputs


def finish(
    outputs: Tensor,
    activation_fn: Activation | None,
    collections: Iterable[CollectionKey] | None,
    alias: str,
) -> Tensor:
    """The last step of a layer: apply its activation, and collect its output."""
    activated = outputs if activation_fn is None else activation_fn(outputs)
    return collect_named_outputs(collections, alias, activated)


def convert_collection_to_dict(
    collection: CollectionKey, clear_collection: bool = False
) -> OrderedDict[str, Tensor]:
    """The tensors of a collection by their aliases, such as a network's end points."""
    graph = get_default_graph()
    found = OrderedDict(
        (a, x) for x in graph.get_collection(collection) for a in get_tensor_aliases(x)
    )
    if clear_collection:
        graph.clear_collection(collection)
    return found


def _known_size(shape: ShapeLike, axis: int, min_rank: int) -> int:
    known = TensorShape(shape).with_rank_at_least(min_rank)
    if (size := known[axis].value) is None:
        raise ValueError(f"The size of axis {axis} must be known in shape {known}")
    return int(size)


def first_dimension(shape: ShapeLike, min_rank: int = 1) -> int:
    """The size of the first axis, which must be known."""
    return _known_size(shape, 0, min_rank)


def last_dimension(shape: ShapeLike, min_rank: int = 1) -> int:
    """The size of the last axis, which must be known."""
    return _known_size(shape, -1, min_rank)


def two_element_tuple(int_or_tuple: Sizes) -> tuple[int, ...]:
    """A pair of sizes, from a pair or from one size for both."""
    return sizes_for_rank("The value", int_or_tuple, 2)


def n_positive_integers(n: int, value: Sizes) -> tuple[int, ...]:
    """`n` sizes, from that many or from one size for all."""
    if not isinstance(n, int) or n < 1:
        raise ValueError(f"n must be a positive integer, not {n!r}")
    if min(sizes := sizes_for_rank("The value", value, n)) < 1:
        raise ValueError(f"Expected {n} positive integers, not {value!r}")
    return sizes


def static_cond(pred: object, fn1: Callable[[], T], fn2: Callable[[], T]) -> T:
    """The result of `fn1` if the Python value `pred` is true, and else that of `fn2`."""
    return fn1() if pred else fn2()
