"""Convolution and pooling. torch gets channels-first views of the channels-last memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from graphflow_format.ir.primitives import Padding
from graphflow_format.ir.terms import Sizes

_aten: Any = torch.ops.aten


def _first(x: Tensor) -> Tensor:
    return x.movedim(-1, 1)


def _last(x: Tensor) -> Tensor:
    return x.movedim(1, -1)


def padded(x: Tensor, padding: Padding, value: float = 0) -> Tensor:
    widths = [width for pair in reversed(padding) for width in pair]
    return F.pad(x, [0, 0, *widths], value=value) if any(widths) else x


def unpadded(x: Tensor, padding: Padding) -> Tensor:
    for axis, (before, after) in enumerate(padding, 1):
        x = x.narrow(axis, before, x.shape[axis] - before - after)
    return x


def _blank(like: Tensor, shape: Sizes, padding: Padding) -> Tensor:
    """A padded input, for the kernels that need only its shape and layout."""
    sizes = (size + sum(pair) for size, pair in zip(shape[1:-1], padding, strict=True))
    return _first(like.new_empty((shape[0], *sizes, shape[-1])))


def _split(padding: Padding) -> tuple[list[int], Padding]:
    """The padding that torch can do, which is the same on both sides, and the rest."""
    return [min(pair) for pair in padding], tuple(
        (a - min(a, b), b - min(a, b)) for a, b in padding
    )


def _weights(kernel: Tensor) -> Tensor:
    return _first(kernel.movedim(-1, 0).contiguous())


def _settings(
    x: Tensor, weights: Tensor, even: list[int], strides: Sizes, dilations: Sizes
) -> tuple[object, ...]:
    return strides, even, dilations, False, [0] * len(even), x.shape[1] // weights.shape[1]


def conv(x: Tensor, kernel: Tensor, shape: Sizes, padding: Padding, **steps: Sizes) -> Tensor:
    even, rest = _split(padding)
    x, weights = _first(padded(x, rest)), _weights(kernel)
    return _last(_aten.convolution(x, weights, None, *_settings(x, weights, even, **steps)))


def _backward(
    gradient: Tensor, x: Tensor, weights: Tensor, wanted: int, even: list[int], **steps: Sizes
) -> Tensor:
    mask = [part == wanted for part in range(3)]
    settings = _settings(x, weights, even, **steps)
    result: Tensor = _aten.convolution_backward(
        _first(gradient), x, weights, None, *settings, mask
    )[wanted]
    return result


def conv_input_grad(
    gradient: Tensor, kernel: Tensor, shape: Sizes, padding: Padding, **steps: Sizes
) -> Tensor:
    even, rest = _split(padding)
    x = _blank(gradient, shape, rest)
    return unpadded(_last(_backward(gradient, x, _weights(kernel), 0, even, **steps)), rest)


def conv_filter_grad(
    x: Tensor, gradient: Tensor, shape: Sizes, padding: Padding, **steps: Sizes
) -> Tensor:
    even, rest = _split(padding)
    weights = _first(x.new_empty((shape[-1], *shape[:-1])))
    x = _first(padded(x, rest))
    return _last(_backward(gradient, x, weights, 1, even, **steps)).movedim(0, -1)


def _pooling(name: str, window: Sizes) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(_aten, name.format(f"{len(window)}d"))
    return function


def _lowest(x: Tensor) -> float:
    return -torch.inf if x.is_floating_point() else torch.iinfo(x.dtype).min


def _for_max_pool(x: Tensor, padding: Padding) -> Tensor:
    x = _first(padded(x, padding, _lowest(x)))
    # CUDA's kernel for channels last misaligns float64 in its shared memory.
    misaligns = x.is_cuda and x.dtype is torch.float64
    return x.clone(memory_format=torch.contiguous_format) if misaligns else x


def max_pool(x: Tensor, shape: Sizes, padding: Padding, window: Sizes, strides: Sizes) -> Tensor:
    return _last(_pooling("max_pool{}", window)(_for_max_pool(x, padding), window, strides))


def max_pool_grad(
    x: Tensor,
    pooled: Tensor,
    gradient: Tensor,
    shape: Sizes,
    padding: Padding,
    window: Sizes,
    strides: Sizes,
) -> Tensor:
    x = _for_max_pool(x, padding)
    _, winners = _pooling("max_pool{}_with_indices", window)(x, window, strides)
    backward = _pooling("max_pool{}_with_indices_backward", window)
    spread = backward(_first(gradient), x, window, strides, 0, 1, False, winners)
    return unpadded(_last(spread), padding)


def _at_least_float32(x: Tensor) -> Tensor:
    """torch has no three-dimensional average of float16 on the CPU."""
    return x.float() if x.dtype is torch.float16 else x


def sum_pool(x: Tensor, shape: Sizes, padding: Padding, window: Sizes, strides: Sizes) -> Tensor:
    image = _first(padded(_at_least_float32(x), padding))
    total = _pooling("avg_pool{}", window)(image, window, strides, divisor_override=1)
    return _last(total).to(x.dtype)


def sum_pool_grad(
    gradient: Tensor, shape: Sizes, padding: Padding, window: Sizes, strides: Sizes
) -> Tensor:
    wide = _at_least_float32(gradient)
    backward = _pooling("avg_pool{}_backward", window)
    spread = backward(
        _first(wide), _blank(wide, shape, padding), window, strides, 0, False, True, 1
    )
    return unpadded(_last(spread), padding).to(gradient.dtype)
