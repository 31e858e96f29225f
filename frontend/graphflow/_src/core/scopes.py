"""The default graph's scopes and collections, as functions."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

from graphflow._src.core.graph import Graph, get_default_graph
from graphflow._src.core.nest import Composite
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.typing import CollectionKey, Dependency, DeviceLike


class GraphKeys:
    """The names of the standard collections."""

    GLOBAL_VARIABLES = VARIABLES = "variables"
    LOCAL_VARIABLES = "local_variables"
    METRIC_VARIABLES = "metric_variables"
    MODEL_VARIABLES = "model_variables"
    TRAINABLE_VARIABLES = "trainable_variables"
    TRAINABLE_RESOURCE_VARIABLES = "trainable_resource_variables"
    MOVING_AVERAGE_VARIABLES = "moving_average_variables"
    SUMMARIES = "summaries"
    QUEUE_RUNNERS = "queue_runners"
    TABLE_INITIALIZERS = "table_initializer"
    ASSET_FILEPATHS = "asset_filepaths"
    REGULARIZATION_LOSSES = "regularization_losses"
    SAVERS = "savers"
    WEIGHTS = "weights"
    BIASES = "biases"
    ACTIVATIONS = "activations"
    UPDATE_OPS = "update_ops"
    LOSSES = "losses"
    SAVEABLE_OBJECTS = "saveable_objects"
    RESOURCES = "resources"
    LOCAL_RESOURCES = "local_resources"
    INIT_OP = "init_op"
    LOCAL_INIT_OP = "local_init_op"
    READY_OP = "ready_op"
    READY_FOR_LOCAL_INIT_OP = "ready_for_local_init_op"
    SUMMARY_OP = "summary_op"
    GLOBAL_STEP = "global_step"
    EVAL_STEP = "eval_step"
    TRAIN_OP = "train_op"


def graph_of(values: Iterable[object]) -> Graph:
    """The graph that some arguments belong to, or else the default one."""
    for value in values:
        for item in value if isinstance(value, (list, tuple)) else (value,):
            if isinstance(item, Composite):
                item = item.components()[0]
            if isinstance(item, (Operand, Operation)):
                return item.graph if isinstance(item, Operation) else item.handle.graph
    return get_default_graph()


@contextlib.contextmanager
def name_scope(
    name: str | None, default_name: str | None = None, values: Iterable[object] | None = None
) -> Iterator[str]:
    """Prefix the names of the ops made in the block, in the graph of `values`."""
    if not isinstance(default_name, (str, type(None))):
        raise TypeError("default_name must be a string; tensors go in `values`")
    if name is None and default_name is None and values is not None:
        raise ValueError("With `values`, a name_scope needs a name or a default_name")
    given = list(values or ())
    graph = graph_of(given)
    if strays := [x for x in given if isinstance(x, (Tensor, Operation)) and x.graph is not graph]:
        raise ValueError(f"{strays[0]!r} must be from the same graph as the other arguments")
    with graph.name_scope(default_name if name is None else name) as scope:
        scope = name if name and name.endswith("/") else scope
        if graph is get_default_graph():
            yield scope
        else:
            with graph.as_default():
                yield scope


def control_dependencies(
    control_inputs: Iterable[Dependency] | None,
) -> contextlib.AbstractContextManager[None]:
    """Ops made in the block run after `control_inputs`. None lifts the enclosing blocks."""
    return get_default_graph().control_dependencies(control_inputs)


def device(device_name_or_function: DeviceLike | None) -> contextlib.AbstractContextManager[None]:
    """Record a device for the ops made in the block. None lifts the enclosing blocks."""
    return get_default_graph().device(device_name_or_function)


def colocate_with(
    op: Operand | Operation | None, ignore_existing: bool = False
) -> contextlib.AbstractContextManager[None]:
    """Record the device of `op` for the ops made in the block."""
    return get_default_graph().colocate_with(op, ignore_existing)


def init_scope() -> contextlib.AbstractContextManager[None]:
    """Ops made in the block, such as a variable's initializer, depend on no enclosing block."""
    return control_dependencies(None)


def add_to_collection(name: CollectionKey, value: object) -> None:
    """Append `value` to a collection of the default graph."""
    get_default_graph().add_to_collection(name, value)


def add_to_collections(names: Iterable[CollectionKey], value: object) -> None:
    """Append `value` once to each of several collections of the default graph."""
    get_default_graph().add_to_collections(names, value)


def get_collection(key: CollectionKey, scope: str | None = None) -> list[Any]:
    """A copy of a collection. `scope` is a pattern for the start of its members' names."""
    return get_default_graph().get_collection(key, scope)


def get_collection_ref(key: CollectionKey) -> list[Any]:
    """The list that is the collection itself, so that changes to it last."""
    return get_default_graph().get_collection_ref(key)


def container(container_name: str) -> contextlib.AbstractContextManager[str]:
    """A container is for sharing state between sessions. Here each session has its own."""
    return get_default_graph().container(container_name)
