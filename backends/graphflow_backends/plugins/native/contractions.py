"""Chooses the kernels of a matrix product, and hands convolutions on."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from graphflow_backends.fused.kernels import Kernel, load
from graphflow_backends.fused.views import View
from graphflow_backends.plugins.native import convolutions, deep_products
from graphflow_backends.plugins.native.convolutions import sum_of_products
from graphflow_backends.plugins.native.epilogues import of_value
from graphflow_backends.plugins.native.kernels import Contraction, Result, batch_product

if TYPE_CHECKING:
    from graphflow_backends.plugins.native.lowering import Lowering


def _matrix_product(left: View, right: View, result: Result, paired: bool) -> list[Kernel]:
    *batch, _, columns = result.view.shape
    if columns > 1 or paired:
        return [batch_product(left, right, result, paired)]
    # There is nothing to put in the lanes but the depth, or the rows.
    column = right.transpose([*range(len(batch)), len(batch) + 1, len(batch)])
    order = [
        *range(len(batch)),
        *(len(batch) + x for x in ((1, 0) if left.strides[-2] == 1 else (0, 1))),
    ]
    views = (x.broadcast(left.shape).transpose(order) for x in (left, column, result.view))
    return result.after(sum_of_products(*views))


def _swapped(view: View) -> View:
    rank = len(view.shape)
    return view.transpose([*range(rank - 2), rank - 1, rank - 2])


def _dot(left: View, right: View, result: Result, paired: bool, lowering: Lowering) -> list[Kernel]:
    out, machine = result.view, lowering.machine
    (*batch, rows, columns), depth, profile = out.shape, left.shape[-1], machine.profile
    whole = batch_product(left, right, result, paired)
    if deep_products.sums_examples(whole) and deep_products.is_deep(whole, profile):
        return [whole]
    is_large = min(left.strides[-1], depth) >= profile.transposed_from_size
    walks_down = not batch and rows > 1 and is_large
    if walks_down and columns >= profile.transposed_from_columns and not machine.any_shape:
        whole.left = left = lowering.row_major(left)
    if lowering.packs_once(whole):
        return [whole]
    is_transposed = right.strides[-1] != 1 and columns > 1
    if is_transposed and rows == 1 and right.strides[-2] == 1:
        return result.after(
            *_matrix_product(_swapped(right), _swapped(left), Result(_swapped(out)), paired)
        )
    if columns > 1 and 1 in right.strides[-2:] and lowering.is_generic(whole):
        return [whole]
    # Transposing the left factor and the result may be less work than transposing the right factor.
    transposed_size = rows * (depth + columns) * max(lowering.right_factors[right], 1)
    if not batch and right.strides[-1] != 1 and transposed_size < depth * columns:
        transposed = View.scratch(out.dtype, (columns, rows))
        first, second = _swapped(right), lowering.copied(_swapped(left))
        kernels = _matrix_product(first, second, Result(transposed), paired)
        return [*kernels, of_value(result, load(_swapped(transposed)))]
    return _matrix_product(
        left, lowering.row_major(right) if is_transposed else right, result, paired
    )


def _pointwise_filter_gradient(job: Contraction, lowering: Lowering) -> list[Kernel] | None:
    """That of a filter of one cell is a matrix product, if the pixels are evenly spaced."""
    *window, channels, _ = job.result.view.shape
    image, gradient = job.operands
    if math.prod(window) > 1 or image.shape != (*gradient.shape[:-1], channels):
        return None
    if max(job.term.attrs["strides"]) > 1:
        return None
    left, right = (x.reshape((math.prod(x.shape[:-1]), x.shape[-1])) for x in job.operands)
    if left is None or right is None:
        return None
    result = job.result.through(lambda x: x.transpose([len(window), len(window) + 1]))
    return _dot(_swapped(left), right, result, job.paired, lowering)


_PLANS: dict[str, Callable[[Contraction, Lowering], list[Kernel]]] = {
    "dot": lambda job, lowering: _dot(
        job.operands[0], job.operands[1], job.result, job.paired, lowering
    ),
    "conv": convolutions.forward,
    "conv_input_grad": convolutions.input_gradient,
    "conv_filter_grad": lambda job, lowering: (
        _pointwise_filter_gradient(job, lowering) or convolutions.filter_gradient(job, lowering)
    ),
}


def plan(job: Contraction, lowering: Lowering) -> list[Kernel]:
    return _PLANS[job.term.op](job, lowering)
