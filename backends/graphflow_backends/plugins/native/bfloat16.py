"""Products in bfloat16. Two factors share an element, so the depth halves and all else stays."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

from graphflow_backends.fused.kernels import Call, Expr, Kernel, copy, load
from graphflow_backends.fused.views import View
from graphflow_backends.plugins.native import contractions
from graphflow_backends.plugins.native.kernels import Product
from graphflow_format.ir.primitives import IN_FULL_PRECISION
from graphflow_format.ir.shapes import replace
from graphflow_format.ir.terms import Term

if TYPE_CHECKING:
    from graphflow_backends.plugins.native.schedule import CpuSchedule

# An axis of each factor that the product sums over.
_SUMMED = {
    "dot": (-1, -2),
    "conv": (-1, -2),
    "conv_input_grad": (-1, -1),
    "conv_filter_grad": (0, 0),
}


def _made(op: str, parts: list[View], schedule: CpuSchedule) -> View:
    """An expression of some views, laid out in memory as they are."""
    first = parts[0]
    order = sorted(range(len(first.shape)), key=lambda axis: -abs(first.strides[axis]))
    out = View.scratch(first.dtype, first.transpose(order).shape)
    schedule.kernels.append(
        copy(Expr(op, first.dtype, [load(x.transpose(order)) for x in parts]), out)
    )
    return out.transpose([order.index(axis) for axis in range(len(order))])


def _halves(x: View, axis: int) -> list[View]:
    axis %= len(x.shape)
    half = x._replace(shape=replace(x.shape, axis, x.shape[axis] // 2))
    return [half, half._replace(offset=x.offset + half.shape[axis] * x.strides[axis])]


def plan(term: Term, operands: list[View], out: View, schedule: CpuSchedule) -> list[Kernel]:
    term = dataclasses.replace(term, op=IN_FULL_PRECISION[term.op].name)
    summed = list(zip(operands, _SUMMED[term.op], strict=True))
    if schedule.machine.pairs and all(x.shape[axis] % 2 == 0 for x, axis in summed):
        before = len(schedule.kernels)
        pairs = [_made("pair", _halves(x, axis), schedule) for x, axis in summed]
        kernels = contractions.plan(term, pairs, out, schedule)
        if products := [kernel for kernel in kernels if isinstance(kernel, Product)]:
            for product in products:
                product.paired = True
            return kernels
        del schedule.kernels[before:]
    rounded = [_made("rounded", [x], schedule) for x in operands]
    return contractions.plan(term, rounded, out, schedule) or [Call(term, rounded, out)]
