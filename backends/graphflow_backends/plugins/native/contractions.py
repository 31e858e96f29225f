"""Matrix products, convolutions and pools as kernels over strided views."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from graphflow_backends.fused.kernels import Access, Expr, Kernel, Loop, Store, copy, load, number
from graphflow_backends.fused.views import View
from graphflow_backends.fused.windows import canvas, patches_of, pool, pool_grad
from graphflow_backends.plugins.native.kernels import Product, Transposition
from graphflow_backends.plugins.native.profiles import Profile
from graphflow_backends.reference.patches import result_blocks
from graphflow_format.ir.dtypes import float32, float64
from graphflow_format.ir.primitives import Padding
from graphflow_format.ir.shapes import replace
from graphflow_format.ir.terms import Term

if TYPE_CHECKING:
    from graphflow_backends.plugins.native.schedule import CpuSchedule

_WIDEST_VECTOR = 16


def copying(source: View, out: View) -> Kernel:
    transposes = len(out.shape) == 2 and source.strides[0] == 1 and min(out.shape) >= _WIDEST_VECTOR
    return (
        Transposition(source, out)
        if transposes and out.dtype.size >= 4
        else copy(load(source), out)
    )


def _product(left: View, right: View, out: View) -> Product:
    return Product(left, right.broadcast((*left.shape, out.shape[-1])), out)


def _is_deep(depth: int, rows: int, columns: int, profile: Profile) -> bool:
    return (
        depth >= profile.halved_from_depth
        and depth % 2 == 0
        and columns > 1
        and rows * columns <= 2 * depth
    )


def _in_halves(left: View, right: View, out: View) -> list[Kernel]:
    """For a small weight's gradient, so that each of two cores sums the examples in its cache."""
    half, parts = left.shape[1] // 2, View.scratch(out.dtype, (2, *out.shape))
    left, right = (
        x._replace(
            shape=(2, *replace(x.shape, axis, half)), strides=(half * x.strides[axis], *x.strides)
        )
        for x, axis in ((left, 1), (right, 0))
    )
    sums = [
        load(View.whole(parts.buffer, out.dtype, out.shape)._replace(offset=at))
        for at in (0, parts.strides[0])
    ]
    return [by_rows(left, right, parts), copy(Expr("add", out.dtype, sums), out)]


def _dot(term: Term, operands: list[View], out: View, schedule: CpuSchedule) -> list[Kernel]:
    (left, right), (*batch, rows, columns) = operands, out.shape
    depth, profile = left.shape[-1], schedule.machine.profile
    sums_examples = not batch and left.strides[0] == 1 == right.strides[1]
    if sums_examples and _is_deep(depth, rows, columns, profile):
        return _in_halves(left, right, out)
    is_large = min(left.strides[-1], depth) >= profile.transposed_from_size
    walks_down = not batch and rows > 1 and is_large
    if walks_down and columns >= profile.transposed_from_columns and not schedule.machine.any_shape:
        left = schedule.row_major(term.inputs[0], left)
    if (
        columns > 1
        and 1 in right.strides[-2:]
        and schedule.packs(whole := by_rows(left, right, out))
    ):
        return [whole]
    # Transposing the left factor and the result may be less work than transposing the right factor.
    transposed_size = rows * (depth + columns) * schedule.right_factors[term.inputs[1]]
    if not batch and right.strides[-1] != 1 and transposed_size < depth * columns:
        transposed = View.scratch(out.dtype, (columns, rows))
        first, second = right.transpose([1, 0]), schedule.copied(left.transpose([1, 0]))
        return [
            _matrix_product(first, second, transposed),
            schedule.copying(transposed.transpose([1, 0]), out),
        ]
    if right.strides[-1] != 1 and columns > 1:
        right = schedule.row_major(term.inputs[1], right)
    return [_matrix_product(left, right, out)]


def by_rows(left: View, right: View, out: View) -> Product:
    shape = (*out.shape[:-2], 1, *right.shape[-2:])
    strides = (*right.strides[:-2], 0, *right.strides[-2:])
    return _product(left, right._replace(shape=shape, strides=strides), out)


def _matrix_product(left: View, right: View, out: View) -> Kernel:
    *batch, _, columns = out.shape
    if columns == 1:
        # There is nothing to put in the lanes but the depth, or the rows.
        column = right.transpose([*range(len(batch)), len(batch) + 1, len(batch)])
        order = [
            *range(len(batch)),
            *(len(batch) + x for x in ((1, 0) if left.strides[-2] == 1 else (0, 1))),
        ]
        a, b, total = (x.broadcast(left.shape).transpose(order) for x in (left, column, out))
        return _sum_of_products(a, b, total)
    return by_rows(left, right, out)


def _with_unit_columns(x: View, schedule: CpuSchedule) -> View:
    return x if x.strides[-1] == 1 or x.shape[-1] == 1 else schedule.copied(x)


def _is_depthwise(x: View, weights: View) -> bool:
    return weights.shape[-2:] == (1, x.shape[-1]) and x.shape[-1] > 1


def _by_channel(patches: View, image: View, weights: View) -> list[View]:
    """The three arrays of a depthwise convolution, each as [batch, *places, *window, channels]."""
    gaps = [0] * (len(weights.shape) - 2)
    spread = image._replace(
        shape=patches.shape, strides=(*image.strides[:-1], *gaps, image.strides[-1])
    )
    taps = weights.transpose([*range(len(gaps)), len(gaps) + 1])
    return [patches, spread, taps.broadcast(patches.shape)]


def _sum_of_products(a: View, b: View, total: View, *, overlaps: bool = False) -> Loop:
    """With `overlaps` it adds to `total`. Otherwise it is a reduction that starts from zero."""
    product = Expr("mul", total.dtype, [load(a), load(b)])
    stores = [Store(product, Access(total), "add")]
    return Loop(total.shape, stores, None if overlaps else 0, overlaps=overlaps)


def _windows(term: Term, x: View, result: View, weights: View) -> View:
    places, window = result.shape[1:-1], weights.shape[:-2]
    return patches_of(x, places, window, term.attrs["strides"], term.attrs["dilations"])


def convolution(term: Term, padded: View, weights: View, out: View) -> Product:
    return _product(_windows(term, padded, out, weights), weights, out)


def filter_gradient(term: Term, padded: View, gradient: View, out: View) -> Product:
    patches, rank = _windows(term, padded, gradient, out), len(out.shape) - 1
    return _product(patches.transpose([*range(rank, 2 * rank), *range(rank)]), gradient, out)


def _conv(term: Term, operands: list[View], out: View, schedule: CpuSchedule) -> list[Kernel]:
    x, weights = operands
    x = schedule.padded(x, term.attrs["padding"])
    if _is_depthwise(x, weights):
        patches, total, taps = _by_channel(_windows(term, x, out, weights), out, weights)
        return [_sum_of_products(patches, taps, total)]
    if x.shape[-1] != weights.shape[-2]:
        return []
    return [convolution(term, x, _with_unit_columns(weights, schedule), out)]


def _conv_filter_grad(
    term: Term, operands: list[View], out: View, schedule: CpuSchedule
) -> list[Kernel]:
    x, gradient = operands
    x = schedule.padded(x, term.attrs["padding"])
    if _is_depthwise(x, out):
        patches = _windows(term, x, gradient, out)
        return [_sum_of_products(*_by_channel(patches, gradient, out))]
    if x.shape[-1] != out.shape[-2]:
        return []
    return [filter_gradient(term, x, _with_unit_columns(gradient, schedule), out)]


def gradient_padding(term: Term) -> Padding:
    """What goes around the gradient, spread out by the strides, for `_conv_input_grad`."""
    (gradient, weights), attrs = term.inputs, term.attrs
    padding = []
    for axis, (before, _) in enumerate(attrs["padding"]):
        reach = (weights.shape[axis] - 1) * attrs["dilations"][axis]
        spread = (gradient.shape[axis + 1] - 1) * attrs["strides"][axis]
        padding.append((reach - before, max(term.shape[axis + 1] + before - spread - 1, 0)))
    return tuple(padding)


def input_gradient(term: Term, padded: View, flipped: View, out: View) -> Product:
    window, dilations = flipped.shape[:-2], term.attrs["dilations"]
    patches = patches_of(padded, out.shape[1:-1], window, (1,) * len(window), dilations)
    return _product(patches, flipped, out)


def _conv_input_grad(
    term: Term, operands: list[View], out: View, schedule: CpuSchedule
) -> list[Kernel]:
    """A convolution of the gradient, spread out by the strides, with the filter flipped."""
    (gradient, weights), padding = operands, gradient_padding(term)
    window = weights.shape[:-2]
    # That also multiplies the zeros around and within the gradient, and those in idle lanes.
    channels, outputs = weights.shape[-2:]
    work = math.prod(out.shape[:-1]) * (channels + -channels % _WIDEST_VECTOR) * outputs
    each = outputs + schedule.machine.profile.products_per_addition
    by_patches = math.prod(gradient.shape[:-1]) * channels * each
    if out.shape[-1] != channels or by_patches < work or min(map(min, padding)) < 0:
        return _patches_added_up(term, gradient, weights, out, schedule)
    spatial = range(len(window))
    flipped = schedule.copied(
        weights.reverse(spatial).transpose([*spatial, len(window) + 1, len(window)])
    )
    padded = schedule.padded(gradient, padding, term.attrs["strides"])
    return [input_gradient(term, padded, flipped, out)]


def _patches_added_up(
    term: Term, gradient: View, weights: View, out: View, schedule: CpuSchedule
) -> list[Kernel]:
    """The gradient of each patch, added into the place of the input that it came from."""
    whole, inside = canvas(out, term.attrs["padding"])
    patches = _windows(term, whole, gradient, weights)
    kernels: list[Kernel] = [copy(number(0, out.dtype), whole)]
    if _is_depthwise(out, weights):
        patches, spread, taps = _by_channel(patches, gradient, weights)
        kernels.append(_sum_of_products(spread, taps, patches, overlaps=True))
    elif out.shape[-1] == weights.shape[-2]:
        matrix = math.prod(weights.shape[:-1]), weights.shape[-1]
        flat = weights.reshape(matrix) or View.whole(
            schedule.copied(weights).buffer, out.dtype, matrix
        )
        transposed = schedule.copied(flat.transpose([1, 0]))
        for block in result_blocks(out.shape, weights.shape, gradient.shape):
            part, target = (
                x.slice([*block, *map(range, x.shape[len(block) :])]) for x in (gradient, patches)
            )
            shares = View.scratch(out.dtype, (*part.shape[:-1], matrix[0]))
            each = load(View.whole(shares.buffer, out.dtype, target.shape))
            kernels.append(_product(part, transposed, shares))
            kernels.append(Loop(target.shape, [Store(each, Access(target), "add")], overlaps=True))
    else:
        return []
    return kernels if inside is out else [*kernels, copy(load(inside), out)]


_PLANS: dict[str, Callable[[Term, list[View], View, CpuSchedule], list[Kernel]]] = {
    "dot": _dot,
    "conv": _conv,
    "conv_filter_grad": _conv_filter_grad,
    "conv_input_grad": _conv_input_grad,
}
_POOLS = {
    "max_pool": pool,
    "sum_pool": pool,
    "max_pool_grad": pool_grad,
    "sum_pool_grad": pool_grad,
}


def plan(term: Term, operands: list[View], out: View, schedule: CpuSchedule) -> list[Kernel]:
    """The kernels for a term, or none if it is left to numpy."""
    if term.dtype not in (float32, float64):
        return []
    if term.op in _POOLS:
        return _POOLS[term.op](term, operands, out, schedule.tuning)
    return _PLANS[term.op](term, operands, out, schedule) if term.op in _PLANS else []
