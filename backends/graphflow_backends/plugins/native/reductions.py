"""A long reduction over the first axis as two, so that cores share it and it stays in the cache."""

from __future__ import annotations

import math

from graphflow_backends.fused.kernels import Access, Loop, Store, load
from graphflow_backends.fused.views import View
from graphflow_backends.plugins.native.profiles import Profile


def in_parts(loop: Loop, profile: Profile) -> list[Loop]:
    """The parts follow from the shape alone, so the number of threads changes no result."""
    size, (_, place, combine) = math.prod(loop.shape), loop.stores[0]
    total = place.view
    is_small = size < profile.two_stage_reduction_from
    if loop.identity is None or loop.check or is_small or total.strides[0]:
        return [loop]
    count, *others = loop.shape
    kept = tuple(n if step else 1 for n, step in zip(others, total.strides[1:], strict=True))
    part = max(profile.reduction_part_elements, profile.reduction_part_terms * math.prod(kept))
    least = part * count // size or 1
    steps = next((n for n in range(least, min(4 * least, count // 2) + 1) if not count % n), 0)
    if not steps:
        return [loop]
    shape = (count // steps, steps, *others)

    def cut(view: View) -> View:
        return view._replace(shape=shape, strides=(view.strides[0] * steps, *view.strides))

    partial = View.scratch(total.dtype, (shape[0], 1, *kept))
    stores = loop.stores_through(cut)
    stores[0] = stores[0]._replace(place=Access(partial.broadcast(shape)))
    whole = total._replace(shape=partial.shape, strides=(0, *total.strides))
    return [
        Loop(shape, stores, loop.identity),
        Loop(partial.shape, [Store(load(partial), Access(whole), combine)], loop.identity),
    ]
