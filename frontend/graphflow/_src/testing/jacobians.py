"""Checks a gradient against finite differences, in the default session."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphflow._src.autodiff import gradients
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.typing import FeedDict
from graphflow._src.ops.arrays import placeholder
from graphflow_format.ir.dtypes import Array


def _jacobians(
    x: Operand,
    x_shape: Sequence[int],
    y: Tensor,
    y_shape: Sequence[int],
    start: Array | None,
    delta: float,
    extra: FeedDict,
) -> tuple[Array, Array]:
    point = np.random.random_sample(x_shape) if start is None else start
    point = np.asarray(point, x.dtype.numpy)
    if point.shape != tuple(x_shape):
        raise ValueError(f"x_init_value has shape {point.shape}, but x_shape is {x_shape}")
    upstream = placeholder(y.dtype, y_shape)
    slope = convert_to_tensor(gradients(y, x, upstream, unconnected_gradients="zero")[0])
    derived, measured = np.zeros((2, point.size, math.prod(y_shape)), point.dtype)
    for column in range(derived.shape[1]):
        unit = np.eye(1, derived.shape[1], column).reshape(y_shape)
        derived[:, column] = slope.eval({**extra, x: point, upstream: unit}).ravel()
    for row in range(point.size):
        step = delta * np.eye(1, point.size, row).reshape(x_shape)
        above, below = (y.eval({**extra, x: point + change}) for change in (step, -step))
        measured[row] = np.ravel(above - below) / (2 * delta)
    return derived, measured


def compute_gradient(
    x: Operand | list[Tensor],
    x_shape: Any,
    y: Tensor,
    y_shape: Sequence[int],
    x_init_value: Any = None,
    delta: float = 1e-3,
    init_targets: Sequence[Operation] | None = None,
    extra_feed_dict: FeedDict | None = None,
) -> Any:
    """The Jacobian of `y` by gradient rules and by finite differences, a row per element of `x`.

    If `x` is a list, so are `x_shape`, `x_init_value` and the result.
    """
    for target in init_targets or ():
        target.run()
    extra = extra_feed_dict or {}
    if not isinstance(x, list):
        return _jacobians(x, x_shape, y, y_shape, x_init_value, delta, extra)
    starts = x_init_value or [None] * len(x)
    return [
        _jacobians(one, shape, y, y_shape, start, delta, extra)
        for one, shape, start in zip(x, x_shape, starts, strict=True)
    ]


def compute_gradient_error(
    x: Operand | list[Tensor], x_shape: Any, y: Tensor, y_shape: Sequence[int],
    x_init_value: Any = None, delta: float = 1e-3, init_targets: Sequence[Operation] | None = None,
    extra_feed_dict: FeedDict | None = None,
) -> float:  # fmt: skip
    """The largest difference between the Jacobians that `compute_gradient` gives."""
    found = compute_gradient(**locals())
    pairs = found if isinstance(x, list) else [found]
    return float(np.max([np.abs(a - b).max(initial=0) for a, b in pairs]))
