"""The global step: the count of training steps so far."""

from __future__ import annotations

import contextlib

from graphflow._src.core.defaults import Runner
from graphflow._src.core.graph import Graph, get_default_graph
from graphflow._src.core.scopes import GraphKeys
from graphflow._src.core.tensor import Operand
from graphflow._src.variables import initializers
from graphflow._src.variables.scopes import get_variable
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import int64


def global_step(sess: Runner, global_step_tensor: Operand) -> int:
    """The value of the step in a session, as an int."""
    return int(sess.run(global_step_tensor))


def assert_global_step(global_step_tensor: Operand) -> None:
    """Raise TypeError unless this is an integer scalar."""
    if not global_step_tensor.dtype.is_integer or global_step_tensor.shape.rank:
        raise TypeError(f"The global step must be an integer scalar, not {global_step_tensor!r}")


def get_global_step(graph: Graph | None = None) -> Variable | None:
    """The one member of the GLOBAL_STEP collection, or else "global_step:0", or None.

    It is a Tensor if the graph was imported without its variables.
    """
    graph = graph or get_default_graph()
    found: list[Variable] = graph.get_collection(GraphKeys.GLOBAL_STEP)
    if not found:
        with contextlib.suppress(KeyError):
            tensor = graph.get_tensor_by_name("global_step:0")
            found = [graph.variables.get(tensor.op.index, tensor)]
    if len(found) != 1:
        return None
    assert_global_step(found[0])
    return found[0]


def create_global_step(graph: Graph | None = None) -> Variable:
    """A new int64 variable that starts at zero and counts steps. A graph has one at most."""
    graph = graph or get_default_graph()
    if get_global_step(graph) is not None:
        raise ValueError("The global step already exists")
    with graph.as_default():
        keys = [GraphKeys.GLOBAL_VARIABLES, GraphKeys.GLOBAL_STEP]
        return get_variable(
            GraphKeys.GLOBAL_STEP, [], int64, initializers.zeros, trainable=False, collections=keys
        )


def get_or_create_global_step(graph: Graph | None = None) -> Variable:
    """The graph's global step, which is made if there is none."""
    step = get_global_step(graph)
    return create_global_step(graph) if step is None else step
