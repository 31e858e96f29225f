"""Products in bfloat16. Neighbours along the depth share an element, so the depth halves.

An activation is narrowed by a term of its own, which joins the loop or the product that makes it.
Any other factor is narrowed when the product's kernels are chosen: weights only once.
"""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

from graphflow_backends.fused.kernels import Expr, Kernel, copy, load
from graphflow_backends.fused.views import View
from graphflow_backends.plugin import LEAVES, Segment, unreshaped
from graphflow_backends.plugins.native import contractions, winograd
from graphflow_backends.plugins.native.convolutions import of_shapes
from graphflow_backends.plugins.native.kernels import Contraction
from graphflow_backends.plugins.native.machine import Machine
from graphflow_format.ir.dtypes import float32, uint16
from graphflow_format.ir.primitives import IN_FULL_PRECISION, VIEWS
from graphflow_format.ir.terms import Term

if TYPE_CHECKING:
    from graphflow_backends.plugins.native.lowering import Lowering

# What a product of pairs takes of the time of a plain one.
_SHARE_OF_TIME = 0.55
# An axis of each factor that the product sums over.
_SUMMED = {
    "dot": (-1, -2),
    "conv": (-1, -2),
    "conv_input_grad": (-1, -1),
    "conv_filter_grad": (0, 0),
}
# The expressions that narrow: to the bits of a bfloat16, or to a float32 of that value.
_NARROWING = {"bfloat16": uint16, "rounded": float32}


def in_full_precision(term: Term) -> Term:
    product = IN_FULL_PRECISION.get(term.op)
    return dataclasses.replace(term, op=product.name) if product else term


def _takes_pairs(term: Term, machine: Machine, is_prepared: bool) -> bool:
    summed = zip(term.inputs, _SUMMED[term.op], strict=True)
    if not machine.pairs or any(x.shape[axis] % 2 for x, axis in summed):
        return False
    if term.op == "dot":
        return True
    conv, is_gradient = of_shapes(term), term.op == "conv_filter_grad"
    by_winograd = winograd.share_of_time(conv, machine.profile, is_prepared, is_gradient)
    return conv.image.shape[-1] == conv.weights.shape[-2] and by_winograd > _SHARE_OF_TIME


def _narrowing(term: Term, machine: Machine) -> str | None:
    """The expression that is to narrow a product's first factor, if that is an activation."""
    first, second = map(unreshaped, term.inputs)
    if _SUMMED[term.op][0] != -1 or first.op in VIEWS | LEAVES - {"input"}:
        return None
    return "bfloat16" if _takes_pairs(term, machine, second.op == "constant") else "rounded"


def with_narrowings(segment: Segment, machine: Machine) -> Segment:
    """Each comes right after its activation, so that the two are in one loop."""
    products = (term for term in segment.terms if term.op in IN_FULL_PRECISION)
    ops = {term: _narrowing(in_full_precision(term), machine) for term in products}
    if not (wanted := {(x.inputs[0], op) for x, op in ops.items() if op}):
        return segment
    new: dict[Term | tuple[Term, str], Term] = {}
    for term in segment.terms:
        inputs = [new[x] for x in term.inputs]
        if op := ops.get(term):
            inputs[0] = new[term.inputs[0], op]
        x = new[term] = dataclasses.replace(term, inputs=inputs) if inputs else term
        for op, dtype in _NARROWING.items():
            if (term, op) in wanted:
                new[term, op] = Term(op, [x], {}, dtype, x.shape, x.builder)
    writes = {index: new[term] for index, term in segment.writes.items()}
    outputs = [new[y] for y in segment.outputs]
    return Segment(list(new.values()), segment.inputs, outputs, writes, segment.state)


def as_pairs(view: View) -> View:
    """A view of bfloat16, as one of elements that hold two."""
    *outer, last = view.shape
    strides = (*(stride // 2 for stride in view.strides[:-1]), 1)
    return View(view.buffer, float32, (*outer, last // 2), strides, view.offset // 2)


def _alternating(x: View, axis: int) -> list[View]:
    spans, axis = list(map(range, x.shape)), axis % len(x.shape)
    return [x.slice([*spans[:axis], spans[axis][at::2], *spans[axis + 1 :]]) for at in range(2)]


def _narrowed(factor: View, axis: int | None, lowering: Lowering) -> View:
    """In pairs along an axis, or else only rounded. It is laid out in memory as the factor is."""
    order = sorted(range(len(factor.shape)), key=lambda axis: -abs(factor.strides[axis]))

    def make(x: View) -> View:
        op, parts = ("rounded", [x]) if axis is None else ("pair", _alternating(x, axis))
        out = View.scratch(x.dtype, parts[0].transpose(order).shape)
        value = Expr(op, x.dtype, [load(part.transpose(order)) for part in parts])
        lowering.kernels.append(copy(value, out))
        return out.transpose([order.index(axis) for axis in range(len(order))])

    return lowering.derived(factor, ("bfloat16", axis), make)


def plan(job: Contraction, lowering: Lowering) -> list[Kernel]:
    term, (first, second) = in_full_precision(job.term), job.operands
    is_narrow = term.inputs[0].op in _NARROWING
    if is_narrow:
        paired = term.inputs[0].dtype is uint16
    else:
        paired = _takes_pairs(term, lowering.machine, lowering.is_fixed(second))
    axes = _SUMMED[term.op] if paired else (None, None)
    operands = [
        first if is_narrow else _narrowed(first, axes[0], lowering),
        _narrowed(second, axes[1], lowering),
    ]
    return contractions.plan(Contraction(term, operands, job.result, paired), lowering)
