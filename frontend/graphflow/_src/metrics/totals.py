"""What every metric is made of: running totals, and a formula over them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from graphflow._src.core.naming import hidden, named, visible
from graphflow._src.core.scopes import GraphKeys, add_to_collections
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays, state
from graphflow._src.ops.elementwise import cast
from graphflow._src.ops.typing import Keys
from graphflow._src.ops.weighting import aligned_weights, broadcast_weights
from graphflow._src.variables.scopes import variable_scope
from graphflow._src.variables.variable import Variable

# The value so far, and a tensor that adds a batch to the totals whenever it is computed.
Metric = tuple[Tensor, Tensor]


class Total(NamedTuple):
    """A running total, and its value after a batch has been added."""

    variable: Variable
    updated: Tensor


@contextlib.contextmanager
def metric_scope(name: str | None, default_name: str, values: Sequence[object]) -> Iterator[None]:
    with variable_scope(name, default_name, values), hidden():
        yield


def accumulate(name: str, increment: Tensor, shape: TensorLike = ()) -> Total:
    """A local variable that starts at zero, and its update by `increment`."""
    keys = [GraphKeys.LOCAL_VARIABLES, GraphKeys.METRIC_VARIABLES]
    with visible():
        variable = Variable(lambda: arrays.zeros(shape, increment.dtype), False, keys, name=name)
    return Total(variable, state.assign_add(variable, increment))


def weights_for(values: Tensor, weights: TensorLike | None) -> Tensor:
    """A weight for each value, which is 1 if there are none."""
    if weights is None:
        return arrays.ones_like(values)
    return broadcast_weights(aligned_weights(cast(weights, values.dtype), values), values)


def publish(
    formula: Callable[..., TensorLike],
    totals: list[Total],
    metrics_collections: Keys,
    updates_collections: Keys,
    paths: tuple[str, str] = ("value", "update_op"),
) -> Metric:
    """The formula over the totals as they are, and over the totals once they are updated."""
    value = named(
        arrays.identity(formula(*(total.variable for total in totals))), paths[0], "value"
    )
    update = named(
        arrays.identity(formula(*(total.updated for total in totals))), paths[1], "update_op"
    )
    return collected((value, update), metrics_collections, updates_collections)


def collected(metric: Metric, metrics_collections: Keys, updates_collections: Keys) -> Metric:
    """`metric`, with its value and its update each added to their collections."""
    add_to_collections(metrics_collections or (), metric[0])
    add_to_collections(updates_collections or (), metric[1])
    return metric
