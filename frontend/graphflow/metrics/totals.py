"""What every metric is made of: running totals, and a formula over them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from graphflow.framework.scopes import GraphKeys, add_to_collections
from graphflow.framework.tensor import Tensor, TensorLike
from graphflow.framework.variables import Variable
from graphflow.ops import arrays, state
from graphflow.ops.elementwise import cast
from graphflow.ops.weighting import aligned_weights, broadcast_weights

Metric = tuple[Tensor, Tensor]


class Total(NamedTuple):
    variable: Variable
    updated: Tensor


def accumulate(name: str, increment: Tensor, shape: Any = ()) -> Total:
    keys = [GraphKeys.LOCAL_VARIABLES, GraphKeys.METRIC_VARIABLES]
    variable = Variable(lambda: arrays.zeros(shape, increment.dtype), False, keys, name=name)
    return Total(variable, state.assign_add(variable, increment))


def weights_for(values: Tensor, weights: TensorLike) -> Tensor:
    """A weight for each value, which is 1 if there are none."""
    if weights is None:
        return arrays.ones_like(values)
    return broadcast_weights(aligned_weights(cast(weights, values.dtype), values), values)


def publish(
    formula: Callable[..., Any],
    totals: list[Total],
    metrics_collections: Any,
    updates_collections: Any,
) -> Metric:
    """The formula over the totals as they are, and over the totals once they are updated."""
    value = arrays.identity(formula(*(total.variable for total in totals)), "value")
    update = arrays.identity(formula(*(total.updated for total in totals)), "update_op")
    return collected((value, update), metrics_collections, updates_collections)


def collected(metric: Metric, metrics_collections: Any, updates_collections: Any) -> Metric:
    add_to_collections(metrics_collections or (), metric[0])
    add_to_collections(updates_collections or (), metric[1])
    return metric
