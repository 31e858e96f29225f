"""The rules for pools with explicit padding, and for the gradients of dilated convolutions.

TensorFlow 1.15 has neither, so the input is padded first, or the filter's gaps are filled.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Unpack

import numpy as np

from graphflow._src.interop.tensorflow.writing.emitter import Emitter, Value
from graphflow._src.interop.tensorflow.writing.rules import RULES, Rule, as_op
from graphflow_format.ir.dtypes import Array, int32
from graphflow_format.ops.windows import Window

# Pools


class _Padded:
    """A pool as one with no padding, over an input that has it."""

    def __init__(self, e: Emitter, op: str, widths: Array, attrs: Window) -> None:
        self.e, self.op, self.widths = e, op, widths
        self.attrs = {name: attrs.get(name) for name in ("ksize", "strides", "data_format")}

    def pool(self, *inputs: Value, op: str = "") -> Value:
        return self.e(op or self.op, *inputs, padding="VALID", **self.attrs)

    def pad(self, x: Value, value: float = 0) -> Value:
        return self.e("PadV2", x, self.widths, value)

    def lowest(self, x: Value) -> Value:
        return self.pad(x, -np.inf if x.dtype.is_floating else x.dtype.min)

    def crop(self, x: Value, shape: Value) -> Value:
        return self.e("Slice", x, self.widths[:, 0], self.e.typed(shape, int32))

    def share(self, shape: Value, like: Value) -> Value:
        """How much of each window is no padding."""
        ones = self.e("Fill", shape, self.e.typed(1, like.dtype))
        return self.pool(self.pad(ones), op=self.op.removesuffix("Grad"))


def _average_grad(p: _Padded, shape: Value, gradient: Value) -> Value:
    whole = p.e("AddV2", p.e.typed(shape, int32), p.widths.sum(1))
    return p.crop(p.pool(whole, p.e("RealDiv", gradient, p.share(shape, gradient))), shape)


_POOLS: dict[str, Callable[..., Value]] = {
    "MaxPool{}": lambda p, x: p.pool(p.lowest(x)),
    "MaxPool{}Grad": lambda p, x, y, g: p.crop(p.pool(p.lowest(x), y, g), p.e.shape(x)),
    "MaxPool{}GradGrad": lambda p, x, y, g: p.pool(p.lowest(x), y, p.pad(g)),
    "AvgPool{}": lambda p, x: p.e("RealDiv", p.pool(p.pad(x)), p.share(p.e.shape(x), x)),
    "AvgPool{}Grad": _average_grad,
}


def _widths(op: str, attrs: Window) -> Array | None:
    if attrs["padding"] == "EXPLICIT":
        return np.reshape(attrs["explicit_paddings"], (-1, 2))
    # Given a gradient as large as its result, this kernel clears that gradient before reading it.
    if op == "MaxPoolGradGrad" and attrs["padding"] == "SAME" and max(attrs["strides"]) == 1:
        return np.array([((size - 1) // 2, size // 2) for size in attrs["ksize"]])
    return None


def _pool(op: str, padded: Callable[..., Value]) -> Rule:
    def write(e: Emitter, *inputs: Value, **attrs: Unpack[Window]) -> list[Value]:
        if (widths := _widths(op, attrs)) is None:
            return as_op(op)(e, *inputs, **attrs)
        return [padded(_Padded(e, op, widths, attrs), *inputs)]

    return write


for _pattern, _rule in _POOLS.items():
    for _op in map(_pattern.format, ("", "3D")):
        RULES[_op] = _pool(_op, _rule)


# Convolutions


def _taps(e: Emitter, shape: Value, attrs: Window) -> tuple[list[int], Value, list[int]]:
    """The slice that takes a filter of this shape from one with zeros between its taps."""
    pairs = zip(attrs["data_format"], attrs["dilations"], strict=True)
    steps = [*(gap for axis, gap in pairs if axis not in "NC"), 1, 1]
    reach = e("AddV2", e("Mul", e("Sub", e.typed(shape, int32), 1), steps), 1)
    return [0] * len(steps), reach, steps


def _undilated(attrs: Window) -> Window:
    return attrs | {"dilations": (1,) * len(attrs["dilations"])}


def _input_grad(
    op: str, e: Emitter, shape: Value, kernel: Value, gradient: Value, **attrs: Unpack[Window]
) -> list[Value]:
    if max(attrs["dilations"]) > 1:
        start, reach, steps = _taps(e, e.shape(kernel), attrs)
        kernel = e("StridedSliceGrad", reach, start, reach, steps, kernel)
    return as_op(op)(e, shape, kernel, gradient, **_undilated(attrs))


def _filter_grad(
    op: str, e: Emitter, x: Value, shape: Value, gradient: Value, **attrs: Unpack[Window]
) -> list[Value]:
    if max(attrs["dilations"]) == 1:
        return as_op(op)(e, x, shape, gradient, **attrs)
    start, reach, steps = _taps(e, shape, attrs)
    (whole,) = as_op(op)(e, x, reach, gradient, **_undilated(attrs))
    return [e("StridedSlice", whole, start, reach, steps)]


for _side, _grad in {"Input": _input_grad, "Filter": _filter_grad}.items():
    RULES[f"Conv2DBackprop{_side}"] = functools.partial(_grad, f"Conv2DBackprop{_side}")
    RULES[f"Conv3DBackprop{_side}"] = functools.partial(_grad, f"Conv3DBackprop{_side}V2")
