"""Padded images and their patches as strided views, and pools as loops over those."""

from __future__ import annotations

import itertools
import math
from typing import Any

from graphflow_backends.fused.kernels import Access, Expr, Kernel, Loop, Store, copy, load, number
from graphflow_backends.fused.views import View
from graphflow_format.dtypes import bool_
from graphflow_format.primitives import Padding, lowest
from graphflow_format.terms import Sizes, Term

# Each cell of a window is a load in a pool's loop, and also a store in its gradient's.
_MOST_CELLS = 27


def canvas(image: View, padding: Padding, spread: Sizes = ()) -> tuple[View, View]:
    """Scratch memory for an image with padding around it and gaps inside, and the image's place.

    Both are the image itself, if it needs no more room.
    """
    batch, *sizes, channels = image.shape
    axes = zip(sizes, padding, spread or (1,) * len(sizes), strict=True)
    spans = [
        range(before, before + (size - 1) * step + 1, step) for size, (before, _), step in axes
    ]
    room = [span.stop + after for span, (_, after) in zip(spans, padding, strict=True)]
    if room == sizes:
        return image, image
    whole = View.scratch(image.dtype, (batch, *room, channels))
    return whole, whole.slice([range(batch), *spans, range(channels)])


def with_padding(
    x: View, padding: Padding, value: Any, kernels: list[Kernel], spread: Sizes = ()
) -> View:
    whole, inside = canvas(x, padding, spread)
    if whole is not x:
        kernels += copy(number(value, x.dtype), whole), copy(load(x), inside)
    return whole


def patches_of(
    x: View, places: Sizes, window: Sizes, strides: Sizes, dilations: Sizes = ()
) -> View:
    """A padded image as [batch, *places, *window, channels]."""
    batch, *steps, channel = x.strides
    between, within = (
        [step * count for step, count in zip(steps, counts, strict=True)]
        for counts in (strides, dilations or (1,) * len(steps))
    )
    return x._replace(
        shape=(x.shape[0], *places, *window, x.shape[-1]),
        strides=(batch, *between, *within, channel),
    )


def _cells(patches: View) -> list[View]:
    """For each cell of the window in turn, its view as [batch, *places, channels]."""
    rank = len(patches.shape) // 2
    first = patches.transpose([*range(rank), -1])
    window = zip(patches.shape[rank:-1], patches.strides[rank:-1], strict=True)
    offsets = itertools.product(*([i * step for i in range(size)] for size, step in window))
    return [first._replace(offset=first.offset + sum(parts)) for parts in offsets]


def pool(term: Term, operands: list[View], out: View) -> list[Kernel]:
    combine, identity = ("maximum", lowest(out.dtype)) if term.op == "max_pool" else ("add", 0)
    kernels: list[Kernel] = []
    window = term.attrs["window"]
    padded = with_padding(operands[0], term.attrs["padding"], identity, kernels)
    patches = patches_of(padded, out.shape[1:-1], window, term.attrs["strides"])
    if math.prod(window) <= _MOST_CELLS:
        # Joined in pairs, so that no step waits for all before it.
        parts = [load(cell) for cell in _cells(patches)]
        while len(parts) > 1:
            parts = [*parts[2:], Expr(combine, out.dtype, parts[:2])]
        return [*kernels, copy(parts[0], out)]
    totals = out._replace(shape=patches.shape, strides=(*out.strides[:-1], *[0] * len(window), 1))
    return [
        *kernels,
        Loop(patches.shape, [Store(load(patches), Access(totals), combine)], identity),
    ]


def pool_grad(term: Term, operands: list[View], out: View) -> list[Kernel]:
    gradient, (padding, window, strides) = (
        operands[-1],
        (term.attrs[x] for x in ("padding", "window", "strides")),
    )
    if math.prod(window) > _MOST_CELLS or out.shape[-1] == 1:
        return []

    def cells(image: View) -> list[View]:
        return _cells(patches_of(image, gradient.shape[1:-1], window, strides))

    kernels: list[Kernel] = []
    shares = [load(gradient)] * math.prod(window)
    if term.op == "max_pool_grad":
        waiting, pooled = number(True, bool_), load(operands[1])
        for index, cell in enumerate(cells(with_padding(operands[0], padding, math.nan, kernels))):
            wins = Expr("logical_and", bool_, [waiting, Expr("equal", bool_, [load(cell), pooled])])
            shares[index] = Expr("select", out.dtype, [wins, shares[index], number(0, out.dtype)])
            waiting = Expr("not_equal", bool_, [waiting, wins])
    whole, inside = canvas(out, padding)
    covered = tuple(count * size for count, size in zip(gradient.shape[1:-1], window, strict=True))
    tiles = window == strides and covered == whole.shape[1:-1]
    kernels += [] if tiles else [copy(number(0, out.dtype), whole)]
    stores = [
        Store(share, Access(cell), None if tiles else "add")
        for share, cell in zip(shares, cells(whole), strict=True)
    ]
    kernels.append(Loop(gradient.shape, stores, overlaps=not tiles))
    return kernels if inside is out else [*kernels, copy(load(inside), out)]
