"""Samples of convolutions and pools, against references that visit one window at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphflow_backends.conformance.samples import Draw, sample
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import Attrs

Sizes = tuple[int, ...]

Index = tuple[int | slice, ...]
# An output's position, a position in its window, and the weight of that.
Weight = tuple[Index, Index, Array | float]


@dataclass
class _Windows:
    """An input of `shape`, channels last. `before` and `places` are worked out for each sample."""

    shape: Sizes
    window: Sizes
    strides: Sizes
    padding: str | tuple[tuple[int, int], ...]
    before: Sizes
    places: Sizes
    dilations: Sizes = ()
    channels_first: bool = False

    def cells(self) -> Iterator[tuple[Index, Sizes, Index]]:
        """The index of each output, the offset of each real cell in its window, and its index."""
        for place in np.ndindex(self.places):
            for offset in np.ndindex(self.window):
                at = (
                    np.multiply(place, self.strides)
                    + np.multiply(offset, self.dilations or 1)
                    - self.before
                )
                if np.all((at >= 0) & (at < self.shape[1:-1])):
                    yield (slice(None), *place), offset, (slice(None), *at)

    def given(self, x: Array) -> Array:
        """From channels last to the op's own format."""
        return np.moveaxis(x, -1, 1) if self.channels_first else x

    def taken(self, x: Array) -> Array:
        return np.moveaxis(x, 1, -1) if self.channels_first else x

    def output(self, channels: int) -> Sizes:
        return (self.shape[0], *self.places, channels)

    def attrs(self, **sizes: Sizes) -> Attrs:
        def every_axis(spatial: Iterable[object], other: object) -> tuple[Any, ...]:
            return (other, other, *spatial) if self.channels_first else (other, *spatial, other)

        named = isinstance(self.padding, str)
        letters = every_axis("DHW"[-len(self.window) :], "C")
        return {
            key: every_axis(value, 1) for key, value in (sizes | {"strides": self.strides}).items()
        } | {
            "padding": self.padding if named else "EXPLICIT",
            "explicit_paddings": () if named else sum(every_axis(self.padding, (0, 0)), ()),
            "data_format": "".join(("N", *letters[1:])),
        }


def _convolution(w: _Windows, depth: int, outputs: int) -> None:
    filter_shape, groups = (*w.window, depth, outputs), w.shape[-1] // depth
    # A grouped filter is a dense one that is zero off the diagonal blocks.
    blocks = np.kron(np.eye(groups), np.ones((depth, outputs // groups)))

    def dense(kernel: Array) -> Array:
        return np.asarray(np.tile(kernel, (groups, 1)) * blocks)

    def forward(x: Array, kernel: Array) -> Array:
        y = np.zeros(w.output(outputs))
        for place, offset, at in w.cells():
            y[place] += w.taken(x)[at] @ dense(kernel[offset])
        return w.given(y)

    def to_input(sizes: object, kernel: Array, g: Array) -> Array:
        total = np.zeros(w.shape)
        for place, offset, at in w.cells():
            total[at] += w.taken(g)[place] @ dense(kernel[offset]).T
        return w.given(total)

    def to_filter(x: Array, sizes: object, g: Array) -> Array:
        total = np.zeros(filter_shape)
        for place, offset, at in w.cells():
            products = w.taken(x)[at].T @ w.taken(g)[place] * blocks
            total[offset] += products.reshape(groups, depth, outputs).sum(0)
        return total

    def draw(d: Draw, shape: Sizes) -> Array:
        return w.given(d(*shape, low=-1, high=1))

    op = f"Conv{len(w.window)}D"
    attrs = w.attrs(dilations=w.dilations or (1,) * len(w.window))
    sizes, pooled = w.given(np.empty(w.shape)).shape, w.output(outputs)
    sample(op, forward, lambda d: [draw(d, w.shape), d(*filter_shape)], **attrs)
    sample(
        f"{op}BackpropInput",
        to_input,
        lambda d: [sizes, d(*filter_shape), draw(d, pooled)],
        **attrs,
    )
    sample(
        f"{op}BackpropFilter",
        to_filter,
        lambda d: [draw(d, w.shape), filter_shape, draw(d, pooled)],
        **attrs,
    )


def _pooling(w: _Windows) -> None:
    pooled = w.output(w.shape[-1])
    counts = np.zeros(pooled)
    for place, _, _ in w.cells():
        counts[place] += 1

    def largest(x: Array) -> Array:
        y = np.full(pooled, -np.inf)
        for place, _, at in w.cells():
            y[place] = np.maximum(y[place], w.taken(x)[at])
        return w.given(y)

    def winners(x: Array, y: Array) -> Iterator[Weight]:
        waiting = np.ones(pooled, bool)
        for place, _, at in w.cells():
            wins = waiting[place] & (w.taken(x)[at] == w.taken(y)[place])
            waiting[place] &= ~wins
            yield place, at, wins

    def spread(g: Array, weights: Iterable[Weight]) -> Array:
        total = np.zeros(w.shape)
        for place, at, weight in weights:
            total[at] += w.taken(g)[place] * weight
        return w.given(total)

    def collect(x: Array, weights: Iterable[Weight]) -> Array:
        total = np.zeros(pooled)
        for place, at, weight in weights:
            total[place] += w.taken(x)[at] * weight
        return w.given(total)

    def evenly() -> Iterator[Weight]:
        return ((place, at, 1 / counts[place]) for place, _, at in w.cells())

    def with_ties(d: Draw, other: Sizes) -> list[Array]:
        x = w.given(np.round(d(*w.shape)))
        return [x, d.of(largest(x)), w.given(d(*other))]

    suffix, attrs = "3D" * (len(w.window) == 3), w.attrs(ksize=w.window)
    sizes = w.given(np.empty(w.shape)).shape
    sample(f"MaxPool{suffix}", largest, lambda d: [d(*sizes)], **attrs)
    sample(f"AvgPool{suffix}", lambda x: collect(x, evenly()), lambda d: [d(*sizes)], **attrs)
    sample(
        f"AvgPool{suffix}Grad",
        lambda _, g: spread(g, evenly()),
        lambda d: [sizes, w.given(d(*pooled))],
        **attrs,
    )
    sample(
        f"MaxPool{suffix}Grad",
        lambda x, y, g: spread(g, winners(x, y)),
        lambda d: with_ties(d, pooled),
        wrt=(2,),
        **attrs,
    )
    sample(
        f"MaxPool{suffix}GradGrad",
        lambda x, y, g: collect(g, winners(x, y)),
        lambda d: with_ties(d, w.shape),
        wrt=(2,),
        **attrs,
    )


_PLAIN = [
    _Windows((2, 4, 3, 2), (3, 2), (2, 1), "SAME", before=(0, 0), places=(2, 3)),
    _Windows(
        (1, 5, 5, 2), (2, 2), (2, 3), "VALID", before=(0, 0), places=(2, 2), channels_first=True
    ),
    _Windows((1, 2, 2, 2), (5, 4), (1, 1), "SAME", before=(2, 1), places=(2, 2)),
    _Windows((1, 3, 3, 2), (3, 2), (1, 2), ((2, 1), (0, 1)), before=(2, 0), places=(4, 2)),
    _Windows((0, 3, 3, 2), (2, 2), (2, 2), "SAME", before=(0, 0), places=(2, 2)),
    _Windows((1, 3, 2, 3, 2), (2, 2, 2), (1, 1, 2), "SAME", before=(0, 0, 0), places=(3, 2, 2)),
]
for _windows in _PLAIN:
    _convolution(_windows, 2, 2)
    _pooling(_windows)
_convolution(_Windows((1, 5, 4, 1), (2, 3), (1, 1), "SAME", (1, 2), (5, 4), dilations=(3, 2)), 1, 2)
_convolution(_Windows((1, 3, 3, 4), (2, 2), (1, 1), "VALID", (0, 0), (2, 2)), 2, 4)
sample(
    "Conv2D",
    InvalidArgumentError,
    lambda d: [d(1, 4, 4, 3), d(2, 2, 2, 2)],
    **_PLAIN[0].attrs(dilations=(1, 1)),
)
