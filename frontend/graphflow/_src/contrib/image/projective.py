"""Projective transforms of images.

A transform is eight numbers `a0 a1 a2 b0 b1 b2 c0 c1`: the rows of a 3 x 3 matrix that ends in 1.
It takes a point (x, y) of the result to the point of the image that it shows.
"""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from graphflow._src.autodiff.custom_gradients import custom_gradient
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.image.geometry import extent
from graphflow._src.image.projective import INTERPOLATIONS, projected
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.linalg import matmul
from graphflow._src.ops.solvers import matrix_inverse
from graphflow_format.ir.dtypes import float32, int32

# Where an image of each rank lacks the axes of a batch: rows, columns and channels, or less.
_ADDED_AXES = {2: [0, 3], 3: [0], 4: []}


def _as_batch(images: TensorLike) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """The images at rank 4, and the way back."""
    x = convert_to_tensor(images, name="images")
    if x.type.rank not in _ADDED_AXES:
        raise TypeError(f"Images must have a known rank of 2, 3 or 4, not the shape {x.shape}")
    added = _ADDED_AXES[x.type.rank]
    batch = functools.reduce(arrays.expand_dims, added, x)
    return batch, lambda y: arrays.squeeze(y, added) if added else y


def _rows(values: TensorLike, width: int) -> Tensor:
    return arrays.reshape(convert_to_tensor(values, float32), [-1, width])


def transform(
    images: TensorLike,
    transforms: TensorLike,
    interpolation: str = "NEAREST",
    output_shape: TensorLike | None = None,
    name: str | None = None,
) -> Tensor:
    """The images under one transform, or under one each, with zeros for what lies outside.

    As in TensorFlow, the gradient is the inverse transform of the result's.
    """
    kind = interpolation.upper()
    if kind not in INTERPOLATIONS:
        raise ValueError(f"interpolation must be NEAREST or BILINEAR, not {interpolation!r}")
    with name_scope(name, "transform", [images, transforms]):
        batch, restored = _as_batch(images)
        height, width = extent(batch)
        if output_shape is not None:
            height, width = arrays.unstack(convert_to_tensor(output_shape, int32), 2)

        @custom_gradient
        def transformed(x: Tensor, flat: Tensor) -> tuple[Tensor, Callable[[Tensor], object]]:
            def backward(g: Tensor) -> object:
                inverse = matrices_to_flat_transforms(
                    matrix_inverse(flat_transforms_to_matrices(flat))
                )
                return projected(g, inverse, kind, *extent(x)), None

            return projected(x, flat, kind, height, width), backward

        result: Tensor = transformed(batch, _rows(transforms, 8))
        result.set_shape([batch.shape[0], None, None, batch.shape[3]])
        return restored(result)


def angles_to_projective_transforms(
    angles: TensorLike, image_height: TensorLike, image_width: TensorLike, name: str | None = None
) -> Tensor:
    """The transforms that turn an image about its centre, counter-clockwise, by some radians."""
    with name_scope(name, "angles_to_projective_transforms", [angles]):
        cos, sin = (function(_rows(angles, 1)) for function in (m.cos, m.sin))
        bottom, right = (m.cast(size, float32) - 1 for size in (image_height, image_width))
        x, y = (
            (right - (cos * right - sin * bottom)) / 2,
            (bottom - (sin * right + cos * bottom)) / 2,
        )
        return arrays.pad(arrays.concat([cos, -sin, x, sin, cos, y], 1), [[0, 0], [0, 2]])


def rotate(
    images: TensorLike, angles: TensorLike, interpolation: str = "NEAREST", name: str | None = None
) -> Tensor:
    """The images turned counter-clockwise by one angle in radians, or by one each."""
    with name_scope(name, "rotate", [images, angles]):
        batch, restored = _as_batch(images)
        turns = angles_to_projective_transforms(angles, *extent(batch))
        return restored(transform(batch, turns, interpolation))


def translations_to_projective_transforms(
    translations: TensorLike, name: str | None = None
) -> Tensor:
    """The transforms that move an image by (dx, dy)."""
    with name_scope(name, "translations_to_projective_transforms", [translations]):
        places = -np.eye(8, dtype=np.float32)[[2, 5]]
        return matmul(_rows(translations, 2), places) + [1.0, 0, 0, 0, 1, 0, 0, 0]  # noqa: RUF005


def translate(
    images: TensorLike,
    translations: TensorLike,
    interpolation: str = "NEAREST",
    name: str | None = None,
) -> Tensor:
    """The images moved by one (dx, dy), or by one each."""
    with name_scope(name, "translate", [images, translations]):
        return transform(images, translations_to_projective_transforms(translations), interpolation)


def flat_transforms_to_matrices(transforms: TensorLike) -> Tensor:
    """Each transform as a 3 x 3 matrix."""
    whole = arrays.pad(_rows(transforms, 8), [[0, 0], [0, 1]], constant_values=1)
    return arrays.reshape(whole, [-1, 3, 3])


def matrices_to_flat_transforms(transform_matrices: TensorLike) -> Tensor:
    """Each 3 x 3 matrix as a transform."""
    flat = _rows(transform_matrices, 9)
    return flat[:, :8] / flat[:, 8:]


def compose_transforms(*transforms: TensorLike) -> Tensor:
    """The transform that applies these to an image, from the first to the last."""
    matrices = map(flat_transforms_to_matrices, transforms)
    return matrices_to_flat_transforms(functools.reduce(matmul, matrices))
