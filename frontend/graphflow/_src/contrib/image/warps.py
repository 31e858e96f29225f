"""Warping images by a field of offsets, or by control points."""

from __future__ import annotations

import numpy as np

from graphflow._src.core.build import convert_alike, convert_to_tensor
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.image.geometry import extent
from graphflow._src.image.projective import pixels_at
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.linalg import eye, matmul, matrix_transpose
from graphflow._src.ops.reductions import reduce_sum
from graphflow._src.ops.solvers import matrix_solve
from graphflow._src.ops.typing import Extent
from graphflow_format.ir.dtypes import int32

_LEAST_SQUARE = 1e-10


def _cell(position: Tensor, size: Extent) -> tuple[Tensor, Tensor]:
    """The pixel before a position, and how far towards the next it lies. The edge continues."""
    first = m.minimum(m.maximum(0.0, m.floor(position)), m.cast(size - 2, position.dtype))
    return m.cast(first, int32), m.minimum(m.maximum(0.0, position - first), 1.0)[..., None]


def dense_image_warp(image: TensorLike, flow: TensorLike, name: str = "dense_image_warp") -> Tensor:
    """The result at (y, x) is the image at (y, x) - flow[y, x], interpolated bilinearly."""
    with name_scope(name, None, [image, flow]):
        images, offsets = convert_to_tensor(image), convert_to_tensor(flow)
        height, width = extent(images)
        y, x = (m.cast(arrays.range(size), offsets.dtype) for size in (height, width))
        top, down = _cell(y[:, None] - offsets[..., 0], height)
        left, across = _cell(x - offsets[..., 1], width)

        def blend(first: Tensor, second: Tensor, share: Tensor) -> Tensor:
            blended: Tensor = m.cast(share, images.dtype) * (second - first) + first
            return blended

        upper, lower = (
            blend(pixels_at(images, row, left), pixels_at(images, row, left + 1), across)
            for row in (top, top + 1)
        )
        return blend(upper, lower, down)


def _basis(points: Tensor, centres: Tensor, order: int) -> tuple[Tensor, Tensor]:
    """The radial function of each point's distance to each centre, and its affine terms."""
    squares = reduce_sum(m.square(points[:, :, None] - centres[:, None]), 3)
    squares = m.maximum(squares, _LEAST_SQUARE)
    radial = squares ** (order / 2) * (1 if order % 2 else m.log(squares) / 2)
    return radial, arrays.pad(points, [[0, 0], [0, 0], [0, 1]], constant_values=1)


def interpolate_spline(
    train_points: TensorLike,
    train_values: TensorLike,
    query_points: TensorLike,
    order: int,
    regularization_weight: float = 0.0,
    name: str = "interpolate_spline",
) -> Tensor:
    """The polyharmonic spline through [batch, point, axis] data. Order 2 is the thin plate."""
    with name_scope(name, None, [train_points, train_values, query_points]):
        centres, values, queries = convert_alike(train_points, train_values, query_points)
        radial, affine = _basis(centres, centres, order)
        radial += regularization_weight * eye(arrays.dimension(centres, 1), dtype=centres.dtype)
        terms = arrays.dimension(affine, 2)
        constraints = arrays.pad(matrix_transpose(affine), [[0, 0], [0, 0], [0, terms]])
        system = arrays.concat([arrays.concat([radial, affine], 2), constraints], 1)
        weights = matrix_solve(system, arrays.pad(values, [[0, 0], [0, terms], [0, 0]]))
        return matmul(arrays.concat(_basis(queries, centres, order), 2), weights)


def sparse_image_warp(
    image: TensorLike,
    source_control_point_locations: TensorLike,
    dest_control_point_locations: TensorLike,
    interpolation_order: int = 2,
    regularization_weight: float = 0.0,
    num_boundary_points: int = 0,
    name: str = "sparse_image_warp",
) -> tuple[Tensor, Tensor]:
    """The images warped so that some points (y, x) move to others, and the field of offsets.

    With `num_boundary_points`, the corners stay, and one less than that many points of each edge.
    """
    with name_scope(name, None, [image, source_control_point_locations]):
        images, sources, ends = convert_alike(
            image, source_control_point_locations, dest_control_point_locations
        )
        (height, width), count = extent(images), arrays.dimension(images, 0)
        moves = ends - sources
        if num_boundary_points > 0:
            shares = (
                np.mgrid[: num_boundary_points + 1, : num_boundary_points + 1] / num_boundary_points
            )
            border = shares[:, np.isin(shares, (0, 1)).any(0)].T
            fixed = m.cast(arrays.stack([height, width]) - 1, ends.dtype) * border
            ends = arrays.concat([ends, arrays.tile(fixed[None], [count, 1, 1])], 1)
            moves = arrays.pad(moves, [[0, 0], [0, len(border)], [0, 0]])
        numbers = arrays.range(height * width)
        grid = m.cast(arrays.stack([numbers // width, numbers % width], 1), ends.dtype)
        flow = interpolate_spline(
            ends, moves, grid[None], interpolation_order, regularization_weight
        )
        flow = arrays.reshape(flow, [count, height, width, 2])
        return dense_image_warp(images, flow), flow
