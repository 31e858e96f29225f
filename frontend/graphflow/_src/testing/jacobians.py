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
from graphflow._src.ops.arrays import placeholder, reshape
from graphflow._src.ops.arrays import shape as shape_of
from graphflow_format.ir.dtypes import Array, DType


def _parts(values: Array) -> Array:
    """A vector, in which a complex number is its real and then its imaginary part."""
    flat = np.ravel(values)
    return np.stack([flat.real, flat.imag], 1).ravel() if np.iscomplexobj(flat) else flat


def _joined(parts: Array, dtype: DType, shape: Sequence[int]) -> Array:
    return (parts.view(np.complex128) if dtype.is_complex else parts).reshape(shape)


def _jacobians(
    x: Operand,
    x_shape: Sequence[int],
    y: Tensor,
    y_shape: Sequence[int],
    start: Array | None,
    delta: float,
    extra: FeedDict,
) -> tuple[Array, Array]:
    size = math.prod(x_shape) * (1 + x.dtype.is_complex)
    point = _joined(np.random.random_sample(size), x.dtype, x_shape) if start is None else start
    point = np.asarray(point, x.dtype.numpy)
    if point.shape != tuple(x_shape):
        raise ValueError(f"x_init_value has shape {point.shape}, but x_shape is {x_shape}")
    upstream = placeholder(y.dtype, y_shape)
    seed = reshape(upstream, shape_of(y))  # only the size of `y_shape` has to be right
    slope = convert_to_tensor(gradients(y, x, seed, unconnected_gradients="zero")[0])
    count = math.prod(y_shape) * (1 + y.dtype.is_complex)
    derived, measured = np.zeros((2, size, count), x.dtype.real_dtype.numpy)
    for column in range(count):
        unit = _joined(np.eye(1, count, column), y.dtype, y_shape)
        derived[:, column] = _parts(slope.eval({**extra, x: point, upstream: unit}))
    if not count:
        empty = slope.eval({**extra, x: point, upstream: np.zeros(y_shape)})
        if empty.shape != point.shape:
            raise ValueError(f"The gradient has shape {empty.shape}, and x has {point.shape}")
    for row in range(size):
        step = _joined(delta * np.eye(1, size, row), x.dtype, x_shape)
        above, below = (y.eval({**extra, x: point + change}) for change in (step, -step))
        measured[row] = _parts(above - below) / (2 * delta)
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
