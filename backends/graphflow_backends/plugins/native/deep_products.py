"""A deep product with a small result, summed in parts of its depth, which follow from the shapes.

Threads then each read their own examples for a weight's gradient, and their own weights for a row.
"""

from __future__ import annotations

import math

from graphflow_backends.fused.kernels import Access, Kernel, Loop, Store, load
from graphflow_backends.fused.views import View
from graphflow_backends.plugins.native.epilogues import of_value
from graphflow_backends.plugins.native.kernels import Product, Result, added
from graphflow_backends.plugins.native.profiles import Profile
from graphflow_format.ir.shapes import replace

_MOST_PARTS = 16


def is_deep(product: Product, profile: Profile) -> bool:
    out, depths = product.out, product.left.shape[len(product.out.shape) - 1 :]
    depth = math.prod(depths)
    is_small = out.shape[-1] > 1 and math.prod(out.shape) <= 2 * depth
    return is_small and depth >= profile.parted_from_depth and depths[0] > 1


def sums_examples(product: Product) -> bool:
    """Whether it is of two matrices, which both have a row for each step of the depth."""
    left, right = product.left.strides, product.right.strides
    return len(right) == 3 and left[0] == 1 == right[2]


def is_streamed(product: Product, profile: Profile) -> bool:
    """Whether it has so few rows that its time goes into reading one large row-major matrix."""
    right = product.right
    if len(right.shape) != 3 or right.strides[0] * (right.shape[0] - 1) or right.strides[2] != 1:
        return False
    rows, depth, columns = right.shape
    is_large = depth * columns * right.dtype.size >= 2 * profile.l2_bytes
    return is_large and rows <= profile.streamed_rows and depth >= 2 * profile.streamed_part_depth


def in_streams(product: Product, profile: Profile) -> list[Kernel]:
    """Each thread then reads whole rows that lie together, which memory gives far faster."""
    count = min(product.right.shape[1] // profile.streamed_part_depth, profile.most_streamed_parts)
    return in_so_many_parts(product, 1 << count.bit_length() - 1)


def _parts(product: Product, sums: View, steps: int, start: int = 0) -> Product:
    """Each of `sums` is over so many steps along the first axis of the depth."""
    axis = len(product.out.shape) - 1

    def cut(x: View) -> View:
        stride, shape = x.strides[axis], (sums.shape[0], *replace(x.shape, axis, steps))
        strides = steps * stride, *x.strides
        return View(x.buffer, x.dtype, shape, strides, x.offset + start * stride)

    return Product(cut(product.left), cut(product.right), Result(sums), product.paired)


def in_so_many_parts(product: Product, count: int) -> list[Kernel]:
    """One kernel makes the parts, perhaps another what is left over, and the rest add them."""
    out = product.out
    size, rest = divmod(product.left.shape[len(out.shape) - 1], count)
    sums = View.scratch(out.dtype, (count + bool(rest), *out.shape))
    kernels: list[Kernel] = [_parts(product, sums._replace(shape=(count, *out.shape)), size)]
    each = [
        View.whole(sums.buffer, out.dtype, out.shape)._replace(offset=at * sums.strides[0])
        for at in range(sums.shape[0])
    ]
    if rest:
        kernels.append(_parts(product, each[-1].broadcast((1, *out.shape)), rest, count * size))
    if count <= _MOST_PARTS:
        return [*kernels, of_value(product.result, added(list(map(load, each))))]
    total = Loop(sums.shape, [Store(load(sums), Access(out.broadcast(sums.shape)), "add")], 0)
    return product.result.after(*kernels, total)


def in_parts(product: Product, profile: Profile) -> list[Kernel]:
    depths = product.left.shape[len(product.out.shape) - 1 :]
    wanted = math.prod(depths) // max(profile.part_depth, 4 * math.prod(product.out.shape))
    count = 1 << min(max(wanted, 2), depths[0], _MOST_PARTS).bit_length() - 1
    return in_so_many_parts(product, count)
