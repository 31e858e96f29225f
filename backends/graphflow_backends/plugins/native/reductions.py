"""Long reductions in two stages, and searches as reductions."""

from __future__ import annotations

import math

import numpy as np

from graphflow_backends.fused.kernels import Access, Expr, Kernel, Loop, Store, copy, load, number
from graphflow_backends.fused.views import Buffer, View
from graphflow_backends.plugins.native.machine import Machine
from graphflow_backends.plugins.native.profiles import Profile
from graphflow_backends.strides import merged
from graphflow_format.ir.dtypes import bool_, int32, int64
from graphflow_format.ir.primitives import highest, lowest
from graphflow_format.ir.shapes import replace
from graphflow_format.ir.terms import Sizes, Term


def _with_axes_merged(loop: Loop) -> Loop:
    views = loop.views()
    shape, strides = zip(*merged(loop.shape, [view.strides for view in views]), strict=True)
    own = dict(zip(views, zip(*strides, strict=True), strict=True))
    stores = loop.stores_through(lambda view: view._replace(shape=shape, strides=own[view]))
    return Loop(shape, stores, loop.identity)


def in_parts(given: Loop, profile: Profile) -> list[Loop]:
    """A long reduction as two, so that cores share it and it walks through memory in order.

    The parts follow from the shape alone, so the number of threads changes no result.
    """
    if given.identity is None or given.check:
        return [given]
    if math.prod(given.shape) < profile.two_stage_reduction_from:
        return [given]
    loop = _with_axes_merged(given)
    total = loop.stores[0].place.view
    if all(total.strides):
        return [given]
    # The first axis that is reduced is cut into parts of so many steps.
    axis = total.strides.index(0)
    kept = total.unbroadcast().shape
    count, each = loop.shape[axis], math.prod(loop.shape[axis + 1 :])
    before, after = math.prod(kept[:axis]), math.prod(kept[axis:])
    if before >= profile.one_stage_from_rows and after <= profile.one_stage_up_to_columns:
        return [given]
    least = max(profile.reduction_part_elements, profile.reduction_part_terms * after) // each or 1
    if 2 * least > count:
        return [given]
    even = (n for n in range(least, min(4 * least, count // 2) + 1) if not count % n)
    return in_stages(loop, axis, next(even, least))


def in_stages(loop: Loop, axis: int, steps: int) -> list[Loop]:
    """Loops that reduce so many steps along an axis at a time, and one that joins their results."""
    count, (_, (total, *_), combine) = loop.shape[axis], loop.stores[0]
    partial = View.scratch(
        total.dtype, replace(total.unbroadcast().shape, axis, -(-count // steps))
    )

    def stage(first: int, parts: int, length: int) -> Loop:
        shape = replace(loop.shape, axis, parts, length)

        def cut(view: View, apart: int = steps) -> View:
            step = view.strides[axis]
            strides = replace(view.strides, axis, step * apart, step)
            return View(view.buffer, view.dtype, shape, strides, view.offset + first * apart * step)

        place = cut(partial.broadcast(partial.shape), 1)
        place = place._replace(strides=replace(place.strides, axis + 1, 0))
        (value, *_), *others = loop.stores_through(cut)
        return Loop(shape, [Store(value, Access(place), combine), *others], loop.identity)

    whole = Store(load(partial), Access(total._replace(shape=partial.shape)), combine)
    rest = [stage(count // steps, 1, count % steps)] if count % steps else []
    return [stage(0, count // steps, steps), *rest, Loop(partial.shape, [whole], loop.identity)]


def numbered(shape: Sizes) -> View:
    """A constant whose elements count up from 0."""
    return View.whole(Buffer(0, array=np.arange(math.prod(shape), dtype=np.int32)), int32, shape)


def first_position(condition: Expr, positions: View, out: View) -> Loop:
    """The least of the positions at which a condition holds, over the axes that `out` lacks."""
    candidate = Expr("select", int32, [condition, load(positions), number(int32.max, int32)])
    return Loop(out.shape, [Store(candidate, Access(out), "minimum")], int32.max)


def position_of_extreme(term: Term, operands: list[View], out: View, _: Machine) -> list[Kernel]:
    """`argmax` or `argmin`. As in numpy, NaN is the extreme for both."""
    (x,), axis = operands, term.attrs["axis"]
    if x.shape[axis] > int32.max:
        return []
    combine, identity = ("maximum", lowest) if term.op == "argmax" else ("minimum", highest)
    kept = replace(x.shape, axis, 1)
    extreme, first = (View.scratch(dtype, kept).broadcast(x.shape) for dtype in (x.dtype, int32))
    value = load(x)
    matches = Expr("equal", bool_, [value, load(extreme)])
    if x.dtype.is_floating:
        matches = Expr("logical_or", bool_, [matches, Expr("not_equal", bool_, [value, value])])
    positions = numbered(replace((1,) * len(kept), axis, x.shape[axis])).broadcast(x.shape)
    return [
        Loop(x.shape, [Store(value, Access(extreme), combine)], identity(x.dtype)),
        first_position(matches, positions, first),
        copy(Expr("cast", int64, [load(View.whole(first.buffer, int32, out.shape))]), out),
    ]
