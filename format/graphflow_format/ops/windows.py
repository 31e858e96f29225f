"""Convolution and pooling over two or three spatial axes, and their gradients."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Required, TypedDict, Unpack, overload

import numpy as np

from graphflow_format.ir import primitives as p
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import FLOATS, INDICES, REALS
from graphflow_format.ir.shapes import Dim, Dims, Shape, TensorType
from graphflow_format.ir.terms import Sizes, Term
from graphflow_format.ops.schema import AttrKind, Input, Kind, KnownType, Rule, Schema, same, static


class Window(TypedDict, total=False):
    """The attributes of a convolution, which has `dilations`, or of a pool, which has `ksize`."""

    strides: Required[Sizes]
    padding: Required[str]
    data_format: Required[str]
    explicit_paddings: Sizes
    dilations: Sizes
    ksize: Sizes


class Geometry:
    """An op's attributes, which cover every axis in its own data format, for the spatial axes."""

    def __init__(
        self,
        strides: Sizes,
        padding: str,
        data_format: str,
        explicit_paddings: Sizes = (),
        dilations: Sizes | None = None,
        ksize: Sizes | None = None,
    ) -> None:
        self.rank = len(data_format)
        self.channels_first = data_format[1] == "C"
        self.same = padding == "SAME"
        self.strides = self._spatial("strides", strides, 1)
        self.dilations = self._spatial("dilations", dilations or (1,) * self.rank, 1)
        self.window = self._spatial("ksize", (1,) * self.rank if ksize is None else ksize, 1)
        if (padding == "EXPLICIT") != bool(explicit_paddings):
            raise ValueError("explicit_paddings go with EXPLICIT padding, and only with it")
        flat = explicit_paddings or (0, 0) * self.rank
        before, after = (self._spatial("paddings", flat[side::2], 0) for side in (0, 1))
        self.explicit = tuple(zip(before, after, strict=True))

    def _spatial(self, name: str, values: Sizes, neutral: int) -> Sizes:
        if len(values) != self.rank or min(values) < neutral:
            raise ValueError(f"{name} must be {self.rank} numbers >= {neutral}, not {list(values)}")
        batch, *spatial, channels = self.last(values)
        if batch != neutral or channels != neutral:
            raise ValueError(f"{name} must be {neutral} on the batch and channel axes")
        return tuple(spatial)

    @overload
    def last(self, shape: Sizes) -> Sizes: ...
    @overload
    def last(self, shape: Shape) -> Dims: ...
    def last(self, shape: Shape) -> Dims:
        """A shape in the op's data format, with its channels last."""
        dims = shapes.with_rank(shape, self.rank)
        return (dims[0], *dims[2:], dims[1]) if self.channels_first else dims

    def to_last(self, x: Term) -> Term:
        return x.move_axis(1, -1) if self.channels_first else x

    def from_last(self, x: Term) -> Term:
        return x.move_axis(-1, 1) if self.channels_first else x

    def _axes(self, shape: Shape, window: Dims) -> Iterator[tuple[Dim, Dim, int, tuple[int, int]]]:
        """For each spatial axis: its size, the window's reach, the stride, the given padding."""
        pairs = zip(window, self.dilations, strict=True)
        reaches = (None if taps is None else (taps - 1) * gap + 1 for taps, gap in pairs)
        return zip(self.last(shape)[1:-1], reaches, self.strides, self.explicit, strict=True)

    def output(self, shape: Shape, window: Dims, channels: Dim) -> Dims:
        if 0 in window:
            raise ValueError("A window cannot be empty")
        sizes = [self._positions(*axis) for axis in self._axes(shape, window)]
        batch = self.last(shape)[0]
        return (batch, channels, *sizes) if self.channels_first else (batch, *sizes, channels)

    def _positions(self, size: Dim, reach: Dim, stride: int, padding: tuple[int, int]) -> Dim:
        if self.same:
            return None if size is None else -(-size // stride)
        if size is None or reach is None:
            return None
        if size + sum(padding) - reach + stride < 0:
            raise ValueError(f"Negative dimension size: a window of {reach} does not fit in {size}")
        return (size + sum(padding) - reach + stride) // stride

    def padding(self, shape: Sizes, window: Sizes) -> p.Padding:
        """Before and after each spatial axis of an input of `shape`."""
        if not self.same:
            return self.explicit
        axes = zip(self.last(shape)[1:-1], window, self.dilations, self.strides, strict=True)
        totals = [
            max((taps - 1) * gap + 1 - (size % stride or stride), 0)
            for size, taps, gap, stride in axes
        ]
        return tuple((n // 2, n - n // 2) for n in totals)

    def attrs(self, shape: Sizes, window: Sizes) -> dict[str, object]:
        """Those of a primitive, for an input of `shape`."""
        return {"strides": self.strides, "padding": self.padding(shape, window)}


def _conv(x: TensorType, kernel: TensorType, **attrs: Unpack[Window]) -> TensorType:
    geometry = Geometry(**attrs)
    *window, depth, outputs = shapes.with_rank(kernel.shape, geometry.rank)
    channels = geometry.last(x.shape)[-1]
    if channels is not None and depth is not None:
        if not depth or not channels or channels % depth:
            raise ValueError(f"The input has {channels} channels, but the filter is for {depth}")
        if (outputs or 0) % (channels // depth):
            raise ValueError(f"{outputs} outputs do not divide into {channels // depth} groups")
    return TensorType(x.dtype, geometry.output(x.shape, tuple(window), outputs))


def _conv_input_grad(
    shape: Shape, kernel: TensorType, gradient: TensorType, **attrs: Unpack[Window]
) -> TensorType:
    x = TensorType(kernel.dtype, shapes.with_rank(shapes.checked(shape), len(attrs["data_format"])))
    shapes.merge(_conv(x, kernel, **attrs).shape, gradient.shape)
    return x


def _conv_filter_grad(
    x: TensorType, shape: Shape, gradient: TensorType, **attrs: Unpack[Window]
) -> TensorType:
    kernel = TensorType(x.dtype, shapes.with_rank(shapes.checked(shape), len(attrs["data_format"])))
    shapes.merge(_conv(x, kernel, **attrs).shape, gradient.shape)
    return kernel


def _conv_attrs(geometry: Geometry, input_shape: Sizes, filter_shape: Sizes) -> dict[str, object]:
    return geometry.attrs(input_shape, filter_shape[:-2]) | {"dilations": geometry.dilations}


def _expand_conv(result: TensorType, x: Term, kernel: Term, **attrs: Unpack[Window]) -> Term:
    g = Geometry(**attrs)
    settings = _conv_attrs(g, x.shape, kernel.shape)
    if x.dtype.is_integer:  # libraries dilate only floats
        gaps = zip(kernel.shape, (*g.dilations, 1, 1), strict=True)
        spans = tuple(range(0, (taps - 1) * gap + 1, gap) for taps, gap in gaps)
        kernel = p.unslice(kernel, shape=tuple(span.stop for span in spans), spans=spans)
        settings["dilations"] = (1,) * len(g.dilations)
    return g.from_last(p.conv(g.to_last(x), kernel, shape=g.last(result.shape), **settings))


def _expand_conv_input_grad(
    result: TensorType, shape: Sizes, kernel: Term, gradient: Term, **attrs: Unpack[Window]
) -> Term:
    g = Geometry(**attrs)
    settings = _conv_attrs(g, shape, kernel.shape)
    return g.from_last(
        p.conv_input_grad(g.to_last(gradient), kernel, shape=g.last(shape), **settings)
    )


def _expand_conv_filter_grad(
    result: TensorType, x: Term, shape: Sizes, gradient: Term, **attrs: Unpack[Window]
) -> Term:
    g = Geometry(**attrs)
    settings = _conv_attrs(g, x.shape, shape)
    return p.conv_filter_grad(g.to_last(x), g.to_last(gradient), shape=shape, **settings)


def _pool(x: TensorType, **attrs: Unpack[Window]) -> TensorType:
    g = Geometry(**attrs)
    if any(max(pair) >= size for pair, size in zip(g.explicit, g.window, strict=True)):
        raise ValueError("The padding must be smaller than the window")
    return TensorType(x.dtype, g.output(x.shape, g.window, g.last(x.shape)[-1]))


def _max_pool_grad(
    x: TensorType, y: TensorType, gradient: TensorType, **attrs: Unpack[Window]
) -> TensorType:
    reduce(shapes.merge, (_pool(x, **attrs).shape, y.shape, gradient.shape))
    return TensorType(x.dtype, shapes.with_rank(x.shape, len(attrs["data_format"])))


def _max_pool_pick(
    x: TensorType, y: TensorType, other: TensorType, **attrs: Unpack[Window]
) -> TensorType:
    either = TensorType(x.dtype, shapes.merge(x.shape, other.shape))
    return TensorType(x.dtype, shapes.merge(_pool(either, **attrs).shape, y.shape))


def _avg_pool_grad(shape: Shape, gradient: TensorType, **attrs: Unpack[Window]) -> TensorType:
    x = TensorType(gradient.dtype, shapes.checked(shape))
    return _max_pool_grad(x, gradient, gradient, **attrs)


def _pool_attrs(g: Geometry, input_shape: Sizes, result: TensorType) -> dict[str, object]:
    return g.attrs(input_shape, g.window) | {"window": g.window, "shape": g.last(result.shape)}


def _expand_max_pool(result: TensorType, x: Term, *others: Term, **attrs: Unpack[Window]) -> Term:
    """MaxPool of `x`, or with the pooled values and their gradient, MaxPoolGrad."""
    g = Geometry(**attrs)
    primitive = p.max_pool_grad if others else p.max_pool
    return g.from_last(primitive(*map(g.to_last, (x, *others)), **_pool_attrs(g, x.shape, result)))


def _expand_max_pool_pick(
    result: KnownType, x: Term, y: Term, other: Term, **attrs: Unpack[Window]
) -> Term:
    """The elements of `other` at the places where `x` has the first maximum of each window."""
    g = Geometry(**attrs)
    padding = ((0, 0), *g.padding(x.shape, g.window), (0, 0))
    x, other = (p.pad(g.to_last(t), padding=padding, value=np.nan) for t in (x, other))
    y = picked = g.to_last(y)
    for offsets in reversed(list(itertools.product(*map(range, g.window)))):
        axes = zip((0, *offsets, 0), y.shape, (1, *g.strides, 1), strict=True)
        spans = tuple(range(start, start + count * step, step) for start, count, step in axes)
        hit = p.equal(p.slice(x, spans=spans), y)
        picked = p.select(hit, p.slice(other, spans=spans), picked)
    return g.from_last(picked)


def _cell_counts(g: Geometry, input_shape: Sizes, pooled: Term) -> Term:
    """How many real cells each window covers: an average does not count the padding."""
    padding = g.padding(input_shape, g.window)
    counts = np.ones(())
    for axis, size in enumerate(g.last(input_shape)[1:-1]):
        starts = np.arange(pooled.shape[axis + 1]) * g.strides[axis] - padding[axis][0]
        covered = np.minimum(starts + g.window[axis], size) - np.maximum(starts, 0)
        counts = np.multiply.outer(counts, covered)
    return pooled.constant(counts[..., None])


def _expand_avg_pool(result: TensorType, x: Term, **attrs: Unpack[Window]) -> Term:
    g = Geometry(**attrs)
    total = p.sum_pool(g.to_last(x), **_pool_attrs(g, x.shape, result))
    return g.from_last(total / _cell_counts(g, x.shape, total))


def _expand_avg_pool_grad(
    result: TensorType, shape: Sizes, gradient: Term, **attrs: Unpack[Window]
) -> Term:
    g = Geometry(**attrs)
    pooled = g.to_last(gradient)
    shares = pooled / _cell_counts(g, shape, pooled)
    return g.from_last(p.sum_pool_grad(shares, **_pool_attrs(g, shape, result)))


_FLOAT = same(FLOATS)
_CONVOLVED = same(FLOATS | INDICES)
_POOLED = {"orig_input": _FLOAT, "orig_output": _FLOAT, "grad": _FLOAT}

_Table = dict[str, tuple[dict[str, Input], Rule, Callable[..., Term]]]
_CONVOLUTIONS: _Table = {
    "Conv{}": ({"input": _CONVOLVED, "filter": _CONVOLVED}, _conv, _expand_conv),
    "Conv{}BackpropInput": (
        {"input_sizes": static(1), "filter": _FLOAT, "out_backprop": _FLOAT},
        _conv_input_grad,
        _expand_conv_input_grad,
    ),
    "Conv{}BackpropFilter": (
        {"input": _FLOAT, "filter_sizes": static(1), "out_backprop": _FLOAT},
        _conv_filter_grad,
        _expand_conv_filter_grad,
    ),
}
_POOLS: _Table = {
    "MaxPool{}": ({"input": same(REALS)}, _pool, _expand_max_pool),
    "MaxPool{}Grad": (_POOLED, _max_pool_grad, _expand_max_pool),
    "MaxPool{}GradGrad": (_POOLED, _max_pool_pick, _expand_max_pool_pick),
    "AvgPool{}": ({"value": _FLOAT}, _pool, _expand_avg_pool),
    "AvgPool{}Grad": (
        {"orig_input_shape": static(1), "grad": _FLOAT},
        _avg_pool_grad,
        _expand_avg_pool_grad,
    ),
}


def _declare(table: _Table, suffix: str, sizes: str, formats: tuple[str, ...]) -> None:
    attrs: dict[str, AttrKind] = {
        sizes: Kind.INTS,
        "strides": Kind.INTS,
        "padding": ("SAME", "VALID", "EXPLICIT"),
        "explicit_paddings": Kind.INTS,
        "data_format": formats,
    }
    for pattern, (inputs, rule, expansion) in table.items():
        Schema(pattern.format(suffix), inputs, rule, expansion, attrs)


_declare(_CONVOLUTIONS, "2D", "dilations", ("NHWC", "NCHW"))
_declare(_CONVOLUTIONS, "3D", "dilations", ("NDHWC", "NCDHW"))
_declare(_POOLS, "", "ksize", ("NHWC", "NCHW"))
_declare(_POOLS, "3D", "ksize", ("NDHWC", "NCDHW"))
