"""Convolutions on a CPU, where torch may make all patches at once. Large ones go in blocks."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from graphflow_backends.plugin import Kernel
from graphflow_backends.plugins.torch import windows
from graphflow_backends.reference.patches import IMAGES_IN_PATCHES, Box, result_blocks, slices
from graphflow_format.ir.primitives import Padding
from graphflow_format.ir.terms import Sizes

# oneDNN, which serves float32, makes patches only for odd shapes.
_IMAGES_IN_PATCHES = {torch.float32: 32} if torch.backends.mkldnn.is_available() else {}
# The index of each block of the result, and that of the part of the padded image that it covers.
Parts = Iterator[tuple[tuple[slice, ...], tuple[slice, ...]]]
_Convolution = Callable[..., Tensor]


def _parts(boxes: list[Box], window: Sizes, strides: Sizes, dilations: Sizes) -> Parts:
    for box in boxes:
        axes = zip(box[1:], window, strides, dilations, strict=True)
        spans = (range(x[0] * step, x[-1] * step + (n - 1) * gap + 1) for x, n, step, gap in axes)
        yield slices(box), slices((box[0], *spans))


def _conv(
    x: Tensor, kernel: Tensor, shape: Sizes, padding: Padding, parts: Parts, one: _Convolution
) -> Tensor:
    x, out = windows.padded(x, padding), x.new_empty(shape)
    for block, under in parts:
        out[block] = one(x[under], kernel, out[block].shape)
    return out


def _conv_filter_grad(
    x: Tensor, gradient: Tensor, shape: Sizes, padding: Padding, parts: Parts, one: _Convolution
) -> Tensor:
    x, total = windows.padded(x, padding), x.new_zeros(shape)
    for block, under in parts:
        total += one(x[under], gradient[block], shape)
    return total


def _conv_input_grad(
    gradient: Tensor,
    kernel: Tensor,
    shape: Sizes,
    padding: Padding,
    parts: Parts,
    one: _Convolution,
) -> Tensor:
    whole = windows.padded(gradient.new_zeros(shape), padding)
    for block, under in parts:
        whole[under] += one(gradient[block], kernel, whole[under].shape)
    return windows.unpadded(whole, padding)


def _choosing(
    at_once: _Convolution, by_blocks: _Convolution, roles: tuple[int, int, int]
) -> Kernel:
    """`roles` find the image, the filter and the result among the operands and the output."""

    def kernel(
        first: Tensor, second: Tensor, shape: Sizes, padding: Padding, **steps: Sizes
    ) -> Tensor:
        image, weights, result = ((first.shape, second.shape, shape)[at] for at in roles)
        images = _IMAGES_IN_PATCHES.get(first.dtype, IMAGES_IN_PATCHES)
        if len(boxes := result_blocks(image, weights, result, images)) == 1:
            return at_once(first, second, shape, padding, **steps)
        none = ((0, 0),) * len(padding)
        parts = _parts(boxes, weights[:-2], **steps)
        return by_blocks(
            first, second, shape, padding, parts, lambda *x: at_once(*x, none, **steps)
        )

    return kernel


CONVOLUTIONS = {
    "conv": _choosing(windows.conv, _conv, (0, 1, 2)),
    "conv_filter_grad": _choosing(windows.conv_filter_grad, _conv_filter_grad, (0, 2, 1)),
    "conv_input_grad": _choosing(windows.conv_input_grad, _conv_input_grad, (2, 1, 0)),
}
