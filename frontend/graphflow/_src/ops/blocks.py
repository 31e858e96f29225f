"""Moving blocks and patches of an image into its batch or channel axis, and back."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

import numpy as np

from graphflow._src.core.build import (
    apply,
    convert_to_tensor,
    either_name,
    get_static_value,
    is_tensor,
)
from graphflow._src.core.composites import decomposition
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops.arguments import required_name
from graphflow._src.ops.elementwise import cast, maximum
from graphflow._src.ops.indexing import gather
from graphflow._src.ops.typing import Extent
from graphflow_format.ir.dtypes import int32
from graphflow_format.ops import SCHEMAS


def sizes_of(x: Tensor, rank: int | None = None) -> list[Extent]:
    """Each size of `x`: an int if it is known, and otherwise a tensor."""
    known = x.shape if rank is None else x.shape.with_rank(rank)
    return [arrays.dimension(x, axis) for axis in range(len(known))]


def numbers_in(value: TensorLike, count: int | None = None) -> list[Extent]:
    """A vector as ints, with tensors where it is not known."""
    x = convert_to_tensor(value, dtype_hint=int32)
    known = get_static_value(x)
    return list(arrays.unstack(cast(x, int32), count) if known is None else known.tolist())


def _pairs_in(value: TensorLike, count: int) -> list[list[Extent]]:
    x = convert_to_tensor(value, dtype_hint=int32)
    if (known := get_static_value(x)) is not None:
        return list(known.tolist())
    return [numbers_in(row, 2) for row in arrays.unstack(x, count)]


def _block_count(size: Extent, block: Extent) -> Extent:
    if not is_tensor(size % block) and size % block:
        raise ValueError(f"A size of {size} does not divide into blocks of {block}")
    return size // block


def _regrouped(
    x: Tensor, split: Sequence[Extent], order: Sequence[int], merged: Sequence[Extent]
) -> Tensor:
    """Split the axes of `x`, put them in another order, and merge them again."""
    return arrays.reshape(arrays.transpose(arrays.reshape(x, split), order), merged)


def _between_space_and_depth(
    to_depth: bool, x: Tensor, block_size: int, data_format: str
) -> Tensor:
    if block_size < 2:
        raise ValueError(f"block_size must be 2 or more, not {block_size}")
    n = dict(zip(data_format, sizes_of(x), strict=True), h=block_size, w=block_size)
    divided = {"H": block_size, "W": block_size} if to_depth else {"C": block_size**2}
    n |= {axis: _block_count(n[axis], block) for axis, block in divided.items()}
    # Lower-case letters are the positions within a block.
    in_space = [{"H": "Hh", "W": "Ww"}.get(axis, axis) for axis in data_format]
    in_depth = [{"C": "hwC"}.get(axis, axis) for axis in data_format]
    source, target = (in_space, in_depth) if to_depth else (in_depth, in_space)
    axes = "".join(source)
    merged = [math.prod(n[axis] for axis in group) for group in target]
    order = [axes.index(axis) for axis in "".join(target)]
    return _regrouped(x, [n[axis] for axis in axes], order, merged)


decomposition("SpaceToDepth")(functools.partial(_between_space_and_depth, True))
decomposition("DepthToSpace")(functools.partial(_between_space_and_depth, False))


def space_to_depth(
    input: TensorLike, block_size: int, name: str | None = None, data_format: str = "NHWC"
) -> Tensor:
    """Images with each square block of pixels made into the channels of one pixel."""
    return apply("SpaceToDepth", input, block_size=block_size, data_format=data_format, name=name)


def depth_to_space(
    input: TensorLike, block_size: int, name: str | None = None, data_format: str = "NHWC"
) -> Tensor:
    """Images with the channels of each pixel spread over a square block of pixels."""
    return apply("DepthToSpace", input, block_size=block_size, data_format=data_format, name=name)


def _in_blocks(
    x: Tensor, block_shape: Tensor, margins: Tensor
) -> tuple[Tensor, list[Extent], list[list[Extent]]]:
    """The input, its block sizes, and its paddings or crops.

    An input of unknown rank is taken to have one axis of channels, which a run checks.
    """
    blocks = numbers_in(block_shape)
    pairs = _pairs_in(margins, len(blocks))
    if any(not is_tensor(size) and size < 1 for size in blocks):
        raise ValueError(f"Block sizes must be positive, not {blocks}")
    if any(not is_tensor(size) and size < 0 for pair in pairs for size in pair):
        raise ValueError(f"Paddings and crops must not be negative, but are {pairs}")
    ranked = arrays.ensure_shape(x, [None] * (len(blocks) + 2)) if x.type.rank is None else x
    return ranked, blocks, pairs


@decomposition("SpaceToBatchND")
def _space_to_batch(*inputs: Tensor) -> Tensor:
    x, blocks, paddings = _in_blocks(*inputs)
    count, rank = len(blocks), len(x.shape)
    x = arrays.pad(x, [[0, 0], *paddings, *[[0, 0]] * (rank - count - 1)])
    batch, *sizes = sizes_of(x)
    coarse, rest = list(map(_block_count, sizes, blocks)), sizes[count:]
    split = [batch, *(n for pair in zip(coarse, blocks, strict=True) for n in pair), *rest]
    end = 2 * count + 1
    order = [*range(2, end, 2), 0, *range(1, end, 2), *range(end, len(split))]
    return _regrouped(x, split, order, [batch * math.prod(blocks), *coarse, *rest])


@decomposition("BatchToSpaceND")
def _batch_to_space(*inputs: Tensor) -> Tensor:
    x, blocks, crops = _in_blocks(*inputs)
    (stacked, *sizes), count = sizes_of(x), len(blocks)
    batch = _block_count(stacked, math.prod(blocks))
    fine = [size * block for size, block in zip(sizes, blocks, strict=False)]
    paired = [axis for i in range(count) for axis in (count + 1 + i, i)]
    order = [count, *paired, *range(2 * count + 1, count + 1 + len(sizes))]
    x = _regrouped(x, [*blocks, batch, *sizes], order, [batch, *fine, *sizes[count:]])
    spans = [(a, size - b) for size, (a, b) in zip(fine, crops, strict=True)]
    if any(isinstance(left := stop - start, int) and left < 0 for start, stop in spans):
        raise ValueError(f"The crops {crops} are larger than the sizes {fine}")
    return x[:, *(slice(*span) for span in spans)]


def _by_blocks(
    op_type: str, x: TensorLike, block_shape: TensorLike, margins: TensorLike, name: str | None
) -> Tensor:
    with name_scope(name, op_type, [x, block_shape, margins]) as scope:
        labelled = zip((block_shape, margins), list(SCHEMAS[op_type].inputs)[1:], strict=True)
        sizes = [convert_to_tensor(value, name=key, dtype_hint=int32) for value, key in labelled]
        return apply(op_type, x, *sizes, name=scope)


def space_to_batch_nd(
    input: TensorLike, block_shape: TensorLike, paddings: TensorLike, name: str | None = None
) -> Tensor:
    """`input`, padded, with each position within a block moved into the batch axis."""
    return _by_blocks("SpaceToBatchND", input, block_shape, paddings, name)


def batch_to_space_nd(
    input: TensorLike, block_shape: TensorLike, crops: TensorLike, name: str | None = None
) -> Tensor:
    """The inverse of `space_to_batch_nd`, with `crops` cut from the ends of each spatial axis."""
    return _by_blocks("BatchToSpaceND", input, block_shape, crops, name)


def space_to_batch(
    input: TensorLike,
    paddings: TensorLike,
    block_size: TensorLike | None = None,
    name: str | None = None,
    block_shape: TensorLike | None = None,
) -> Tensor:
    """`space_to_batch_nd` for images and square blocks."""
    size = required_name("block_shape", block_shape, "block_size", block_size)
    return space_to_batch_nd(input, [size, size], paddings, name)


def batch_to_space(
    input: TensorLike,
    crops: TensorLike,
    block_size: TensorLike | None = None,
    name: str | None = None,
    block_shape: TensorLike | None = None,
) -> Tensor:
    """`batch_to_space_nd` for images and square blocks."""
    size = required_name("block_shape", block_shape, "block_size", block_size)
    return batch_to_space_nd(input, [size, size], crops, name)


def required_space_to_batch_paddings(
    input_shape: TensorLike,
    block_shape: TensorLike,
    base_paddings: TensorLike | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The paddings that make a shape divide into blocks, and the crops that undo them."""
    with name_scope(name, "required_space_to_batch_paddings", [input_shape, block_shape]):
        blocks = numbers_in(block_shape)
        base: Sequence[Sequence[Extent]] = (
            [[0, 0]] * len(blocks)
            if base_paddings is None
            else _pairs_in(base_paddings, len(blocks))
        )
        axes = zip(numbers_in(input_shape, len(blocks)), blocks, base, strict=True)
        crops = [[0, -(size + a + b) % block] for size, block, (a, b) in axes]
        padded = [[a, b + extra] for (a, b), (_, extra) in zip(base, crops, strict=True)]
        none = np.zeros((0, 2), np.int32)
        paddings = convert_to_tensor(padded or none, int32, "paddings")
        return paddings, convert_to_tensor(crops or none, int32, "crops")


def padded_for_windows(
    x: Tensor,
    window: Sequence[Extent],
    strides: Sequence[int],
    rates: Sequence[int],
    padding: str,
    fill: TensorLike = 0,
) -> Tensor:
    """`x` with its SAME or VALID padding. The sizes cover every axis, and channels come last."""
    sizes = sizes_of(x, len(window))
    if any(len(v) != len(sizes) or v[0] != 1 or v[-1] != 1 for v in (window, strides, rates)):
        raise ValueError(f"Windows, strides and rates must be {len(sizes)} numbers: [1, ..., 1]")
    if padding == "VALID":
        return x
    ends = []
    for size, taps, stride, rate in list(zip(sizes, window, strides, rates, strict=True))[1:-1]:
        short = (size - 1) // stride * stride + (taps - 1) * rate + 1 - size
        extra = maximum(short, 0) if isinstance(short, Tensor) else max(short, 0)
        ends.append([extra // 2, extra - extra // 2])
    return arrays.pad(x, [[0, 0], *ends, [0, 0]], constant_values=fill)


def patches(
    x: Tensor, window: Sequence[Extent], strides: Sequence[int], rates: Sequence[int], padding: str
) -> Tensor:
    """The cells of each window, as [batch, *positions, *window, channels]."""
    x = padded_for_windows(x, window, strides, rates, padding)
    sizes = sizes_of(x)
    for axis in reversed(range(1, len(sizes) - 1)):
        stride, reach = strides[axis], (window[axis] - 1) * rates[axis] + 1
        starts = arrays.range((sizes[axis] + stride - reach) // stride)[:, None] * stride
        x = gather(x, starts + arrays.range(0, reach, rates[axis]), axis=axis)
    last = len(x.shape) - 1
    return arrays.transpose(x, [0, *range(1, last, 2), *range(2, last, 2), last])


@decomposition("ExtractImagePatches")
@decomposition("ExtractVolumePatches")
def _flat_patches(
    x: Tensor,
    ksizes: Sequence[int],
    strides: Sequence[int],
    padding: str,
    rates: Sequence[int] | None = None,
) -> Tensor:
    cells = patches(x, ksizes, strides, rates or [1] * len(ksizes), padding)
    sizes, kept = sizes_of(cells), len(ksizes) - 1
    return arrays.reshape(cells, [*sizes[:kept], math.prod(sizes[kept:])])


def extract_image_patches(
    images: TensorLike,
    ksizes: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    rates: Sequence[int] | None = None,
    padding: str | None = None,
    name: str | None = None,
    sizes: Sequence[int] | None = None,
) -> Tensor:
    """Images in which the channels of each pixel hold a whole window of the input, flattened."""
    window = either_name("sizes", sizes, "ksizes", ksizes)
    attrs = {"ksizes": window, "strides": strides, "rates": rates, "padding": padding}
    return apply("ExtractImagePatches", images, name=name, **attrs)


def extract_patches(
    images: TensorLike,
    sizes: Sequence[int],
    strides: Sequence[int],
    rates: Sequence[int],
    padding: str,
    name: str | None = None,
) -> Tensor:
    """`extract_image_patches`, under its later name."""
    return extract_image_patches(images, sizes, strides, rates, padding, name)


def extract_volume_patches(
    input: TensorLike,
    ksizes: Sequence[int],
    strides: Sequence[int],
    padding: str,
    name: str | None = None,
) -> Tensor:
    """Volumes in which the channels of each voxel hold a whole window of the input, flattened."""
    attrs = {"ksizes": ksizes, "strides": strides, "padding": padding}
    return apply("ExtractVolumePatches", input, name=name, **attrs)
