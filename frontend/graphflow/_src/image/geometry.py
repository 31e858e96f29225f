"""Crops, pads, flips and turns."""

from __future__ import annotations

from graphflow._src.core.build import convert_to_tensor, get_static_value
from graphflow._src.core.naming import composite, named
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.indexing import gather, where_v2
from graphflow._src.ops.typing import Extent
from graphflow_format.ir.dtypes import float64, int32

HEIGHT, WIDTH = -3, -2


def as_image(image: TensorLike) -> Tensor:
    x = convert_to_tensor(image, name="image")
    if x.type.rank is not None and x.type.rank < 3:
        raise ValueError(f"An image must have at least 3 dimensions, but has shape {x.shape}")
    return x


def of_known_rank(image: TensorLike) -> Tensor:
    """As in TensorFlow, a tensor of unknown rank is taken for a single image."""
    x = as_image(image)
    return arrays.ensure_shape(x, [None] * 3) if x.type.rank is None else x


def extent(image: Tensor) -> tuple[Extent, Extent]:
    """The height and the width."""
    return arrays.dimension(image, HEIGHT), arrays.dimension(image, WIDTH)


def _require(x: Tensor, holds: Tensor | bool, problem: str) -> Tensor:
    """`x`, once `holds` has been checked: now if it is a bool, and otherwise in each run."""
    if isinstance(holds, Tensor):
        return checked(x, holds, problem)
    if not holds:
        raise ValueError(problem)
    return x


def _count(value: TensorLike) -> Extent:
    """An int if it is known, and otherwise a tensor."""
    known = get_static_value(value)
    return m.cast(value, int32) if known is None else int(known)


def image_result(x: Tensor, batch_path: str) -> Tensor:
    """`x` under the name that TensorFlow gives it.

    TensorFlow works on a batch, whose result is at `batch_path`, and then squeezes that of a single
    image.
    """
    return named(x, "Squeeze" if x.type.rank == 3 else batch_path)


def flip_left_right(image: TensorLike) -> Tensor:
    """Each image mirrored left to right."""
    with composite(None, "flip_left_right", [image]):
        return named(arrays.reverse(as_image(image), [WIDTH]), "ReverseV2")


def flip_up_down(image: TensorLike) -> Tensor:
    """Each image turned upside down."""
    with composite(None, "flip_up_down", [image]):
        return named(arrays.reverse(as_image(image), [HEIGHT]), "ReverseV2")


def _order(image: Tensor, swapped: Extent) -> list[Extent]:
    """The order of the axes, with height and width exchanged if `swapped` is 1."""
    rank = len(image.shape)
    return [*range(rank - 3), rank - 3 + swapped, rank - 2 - swapped, rank - 1]


def transpose(image: TensorLike, name: str | None = None) -> Tensor:
    """Each image with its height and width exchanged."""
    with composite(name, "transpose", [image]):
        x = of_known_rank(image)
        return named(arrays.transpose(x, _order(x, 1)), name or "transpose")


transpose_image = transpose


def rot90(image: TensorLike, k: TensorLike = 1, name: str | None = None) -> Tensor:
    """Each image rotated by `k` quarter turns counter-clockwise."""
    with composite(name, "rot90", [image, k]):
        x, turns = of_known_rank(image), _count(k) % 4
        x = where_v2(turns >= 2, flip_up_down(x), x)
        x = where_v2((turns >= 1) & (turns <= 2), flip_left_right(x), x)
        result = named(arrays.transpose(x, _order(x, turns % 2)), "cond/Merge")
        result.set_shape([*x.shape[:HEIGHT], None, None, x.shape[-1]])
        return result


def crop_to_bounding_box(
    image: TensorLike,
    offset_height: TensorLike,
    offset_width: TensorLike,
    target_height: TensorLike,
    target_width: TensorLike,
) -> Tensor:
    """The part of each image that has the target size, with its top left corner at the offset."""
    with composite(None, "crop_to_bounding_box", [image]):
        x = of_known_rank(image)
        spans = {HEIGHT: (offset_height, target_height), WIDTH: (offset_width, target_width)}
        for axis, span in spans.items():
            start, length = map(_count, span)
            inside = (start >= 0) & (length > 0) & (start + length <= arrays.dimension(x, axis))
            x = _require(x, inside, "The box to crop must be within the image, and not empty")
            # A gather is planned once for all offsets, where a slice is planned for each.
            x = gather(x, arrays.range(length) + start, axis=axis)
        return image_result(x, "Slice")


def pad_to_bounding_box(
    image: TensorLike,
    offset_height: TensorLike,
    offset_width: TensorLike,
    target_height: TensorLike,
    target_width: TensorLike,
) -> Tensor:
    """Each image among zeros of the target size, with its top left corner at the offset."""
    with composite(None, "pad_to_bounding_box", [image]):
        x = of_known_rank(image)
        starts = _count(offset_height), _count(offset_width)
        targets = _count(target_height), _count(target_width)
        paddings = [
            [a, b - a - size] for a, b, size in zip(starts, targets, extent(x), strict=True)
        ]
        for before, after in paddings:
            x = _require(x, (before >= 0) & (after >= 0), "The image must fit within the target")
        padded = arrays.pad(x, [*[[0, 0]] * (len(x.shape) - 3), *paddings, [0, 0]])
        known = [None if isinstance(size, Tensor) else size for size in targets]
        padded.set_shape([*x.shape[:HEIGHT], *known, x.shape[-1]])
        return image_result(padded, "Pad")


def _change(gain: Extent, sign: int) -> Extent:
    """How much a size grows (`sign` is 1) or shrinks (-1): `max(sign * gain, 0)`."""
    magnitude = m.abs(gain) if isinstance(gain, Tensor) else abs(gain)
    return (magnitude + sign * gain) // 2


def resize_image_with_crop_or_pad(
    image: TensorLike, target_height: TensorLike, target_width: TensorLike
) -> Tensor:
    """The middle of the image, or the image in the middle of zeros."""
    with composite(None, "resize_image_with_crop_or_pad", [image]):
        x, targets = of_known_rank(image), (_count(target_height), _count(target_width))
        gains = [target - size for target, size in zip(targets, extent(x), strict=True)]
        added = [_change(gain, 1) for gain in gains]
        cut = [_change(gain, -1) for gain in gains]
        kept = [target - more for target, more in zip(targets, added, strict=True)]
        cropped = crop_to_bounding_box(x, cut[0] // 2, cut[1] // 2, *kept)
        padded = pad_to_bounding_box(cropped, added[0] // 2, added[1] // 2, *targets)
        return image_result(padded, "control_dependency_1")


resize_with_crop_or_pad = resize_image_with_crop_or_pad


def central_crop(image: TensorLike, central_fraction: float) -> Tensor:
    """The middle of each image, with `central_fraction` of its height and of its width."""
    if not 0 < central_fraction <= 1:
        raise ValueError(f"central_fraction must be within (0, 1], not {central_fraction}")

    def margin(size: Extent) -> Extent:
        wide = m.cast(size, float64) if isinstance(size, Tensor) else size
        return _count((wide - wide * central_fraction) / 2)

    with composite(None, "central_crop", [image]):
        if central_fraction == 1:
            return convert_to_tensor(image, name="image")
        x = of_known_rank(image)
        height, width = extent(x)
        top, left = margin(height), margin(width)
        return named(
            crop_to_bounding_box(x, top, left, height - 2 * top, width - 2 * left), "Slice"
        )
