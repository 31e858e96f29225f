"""Convolution as a matrix product over patches, and pooling as a pass for each window cell."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from graphflow_backends.reference.patches import blocks, slices
from graphflow_format.ir.dtypes import Array, as_dtype
from graphflow_format.ir.primitives import Padding, lowest
from graphflow_format.ir.terms import Sizes

# Patches are made for a few examples at a time, so that they stay in the cache.
_PATCH_ELEMENTS = 1 << 19
# A larger example is cut up, but each part has enough rows to repay reading the filter.
_LARGEST_EXAMPLE, _FILTERS_IN_A_PART = 1 << 21, 4


def _canvas(
    shape: Sizes, padding: Padding, value: float, dtype: np.dtype[np.generic]
) -> tuple[Array, Array]:
    """An array of `shape` with padding around it, all filled with `value`, and its inside."""
    axes = list(zip(shape[1:-1], padding, strict=True))
    whole = np.full((shape[0], *(size + sum(pair) for size, pair in axes), shape[-1]), value, dtype)
    return whole, whole[:, *(slice(before, before + size) for size, (before, _) in axes)]


def padded(x: Array, padding: Padding, value: float) -> Array:
    if not any(map(any, padding)):
        return x
    whole, inside = _canvas(x.shape, padding, value, x.dtype)
    inside[...] = x
    return whole


def _patches(x: Array, places: Sizes, window: Sizes, strides: Sizes, dilations: Sizes) -> Array:
    """A view of a padded array as [batch, *places, *window, channels]."""
    batch, *steps, channel = x.strides
    between, within = (
        [step * count for step, count in zip(steps, counts, strict=True)]
        for counts in (strides, dilations)
    )
    shape = (len(x), *places, *window, x.shape[-1])
    return as_strided(x, shape, (batch, *between, *within, channel))


def _cells(patches: Array, window: Sizes) -> Iterator[Array]:
    """For each cell of the window in turn, its view as [batch, *places, channels]."""
    for offsets in itertools.product(*map(range, window)):
        index: Any = (..., *offsets, slice(None))
        yield patches[index]


def _pieces(
    patches: Array, kernel_shape: Sizes
) -> Iterator[tuple[tuple[int | slice, ...], slice, slice]]:
    """The examples and places, the input channels and the output channels of each product."""
    depth, outputs = kernel_shape[-2:]
    groups = patches.shape[-1] // depth
    largest = max(_LARGEST_EXAMPLE, _FILTERS_IN_A_PART * math.prod(kernel_shape))
    elements = min(max(_PATCH_ELEMENTS, patches[0].size), largest)
    places = patches.shape[: len(kernel_shape) - 1]
    rows = elements // (math.prod(kernel_shape[:-1]) * groups)
    for block, group in itertools.product(blocks(places, rows), range(groups)):
        yield (
            slices(block),
            slice(group * depth, (group + 1) * depth),
            slice(group * outputs // groups, (group + 1) * outputs // groups),
        )


def _is_depthwise(patches: Array, kernel_shape: Sizes) -> bool:
    """Each channel has a filter of its own, so that a matrix product would be one column wide."""
    return kernel_shape[-2] == 1 and kernel_shape[-1] == patches.shape[-1] > 1


def conv(x: Array, kernel: Array, shape: Sizes, padding: Padding, **steps: Sizes) -> Array:
    patches = _patches(padded(x, padding, 0), shape[1:-1], kernel.shape[:-2], **steps)
    if _is_depthwise(patches, kernel.shape):
        taps = "ijk"[: kernel.ndim - 2]
        return np.asarray(np.einsum(f"...{taps}c,{taps}c->...c", patches, kernel[..., 0, :]))
    weights = kernel.reshape(-1, shape[-1])
    out = np.empty(shape, x.dtype)
    for block, channels, outputs in _pieces(patches, kernel.shape):
        rows = patches[*block, ..., channels].reshape(-1, len(weights))
        np.matmul(rows, weights[:, outputs], out[block].reshape(-1, shape[-1])[:, outputs])
    return out


def conv_filter_grad(
    x: Array, gradient: Array, shape: Sizes, padding: Padding, **steps: Sizes
) -> Array:
    patches = _patches(padded(x, padding, 0), gradient.shape[1:-1], shape[:-2], **steps)
    if _is_depthwise(patches, shape):
        places, taps = "xyz"[: len(shape) - 2], "ijk"[: len(shape) - 2]
        sums: Array = np.einsum(f"n{places}{taps}c,n{places}c->{taps}c", patches, gradient)
        return sums.reshape(shape)
    total = np.zeros((math.prod(shape[:-1]), shape[-1]), x.dtype)
    for block, channels, outputs in _pieces(patches, shape):
        rows = patches[*block, ..., channels].reshape(-1, len(total))
        total[:, outputs] += rows.T @ gradient[*block, ..., outputs].reshape(len(rows), -1)
    return total.reshape(shape)


def conv_input_grad(
    gradient: Array, kernel: Array, shape: Sizes, padding: Padding, **steps: Sizes
) -> Array:
    window = kernel.shape[:-2]
    whole, inside = _canvas(shape, padding, 0, gradient.dtype)
    patches = _patches(whole, gradient.shape[1:-1], window, **steps)
    if _is_depthwise(patches, kernel.shape):
        for cell, tap in zip(_cells(patches, window), kernel.reshape(-1, shape[-1]), strict=True):
            cell += gradient * tap
        return np.ascontiguousarray(inside)
    weights = kernel.reshape(-1, *kernel.shape[-2:]).transpose(0, 2, 1)
    for block, channels, outputs in _pieces(patches, kernel.shape):
        part = gradient[*block, ..., outputs]
        shares = part.reshape(-1, part.shape[-1]) @ weights[:, outputs]
        cells = _cells(patches[*block, ..., channels], window)
        for cell, share in zip(cells, shares, strict=True):
            cell += share.reshape(cell.shape)
    return np.ascontiguousarray(inside)


def _pool_cells(x: Array, pooled: Sizes, window: Sizes, strides: Sizes) -> Iterator[Array]:
    return _cells(_patches(x, pooled[1:-1], window, strides, (1,) * len(window)), window)


def _pool(combine: np.ufunc, image: Array, shape: Sizes, **geometry: Sizes) -> Array:
    cells = _pool_cells(image, shape, **geometry)
    out = next(cells).copy()
    for cell in cells:
        combine(out, cell, out=out)
    return out


def max_pool(x: Array, shape: Sizes, padding: Padding, **geometry: Sizes) -> Array:
    return _pool(np.maximum, padded(x, padding, lowest(as_dtype(x.dtype))), shape, **geometry)


def sum_pool(x: Array, shape: Sizes, padding: Padding, **geometry: Sizes) -> Array:
    return _pool(np.add, padded(x, padding, 0), shape, **geometry)


def sum_pool_grad(gradient: Array, shape: Sizes, padding: Padding, **geometry: Sizes) -> Array:
    whole, inside = _canvas(shape, padding, 0, gradient.dtype)
    for cell in _pool_cells(whole, gradient.shape, **geometry):
        cell += gradient
    return np.ascontiguousarray(inside)


def max_pool_grad(
    x: Array, pooled: Array, gradient: Array, shape: Sizes, padding: Padding, **geometry: Sizes
) -> Array:
    whole, inside = _canvas(shape, padding, 0, x.dtype)
    sources = _pool_cells(padded(x, padding, np.nan), pooled.shape, **geometry)
    unclaimed = np.ones(pooled.shape, bool)
    # Masking the bits, where a product would turn an infinite gradient into NaN for the losers.
    bits = np.ascontiguousarray(gradient).view(f"i{x.itemsize}")
    for source, cell in zip(sources, _pool_cells(whole, pooled.shape, **geometry), strict=True):
        wins = (source == pooled) & unclaimed
        unclaimed ^= wins
        cell += (bits * wins).view(x.dtype)
    return np.ascontiguousarray(inside)
