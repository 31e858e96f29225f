"""The products that serve every shape, as writers that go among numpy's kernels."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from graphflow_backends.eager import Writer
from graphflow_backends.fused.views import Buffer, View
from graphflow_backends.plugins.native import contractions
from graphflow_backends.plugins.native.driver import driver
from graphflow_backends.plugins.native.kernels import Product
from graphflow_backends.plugins.native.layouts import Layouts
from graphflow_backends.plugins.native.machine import this_machine
from graphflow_backends.plugins.native.panels import in_panels
from graphflow_backends.reference.windows import padded
from graphflow_backends.work import multiplications
from graphflow_format.ir.dtypes import Array, float32, float64
from graphflow_format.ir.terms import Sizes, Term

# From here on numpy's BLAS uses threads, which then spin on the cores that the helpers need.
_FEWEST_MULTIPLICATIONS = 1 << 19
# The function that runs a kernel, its table of operands, and its layout.
_Prepared = tuple[Callable[..., int], Array, Layouts]


def _multiplier(term: Term, form: Callable[[View, View, View], Product]) -> Writer:
    """Computes the product that `form` makes of three arrays. It keeps its tables for the next."""
    known: dict[tuple[Sizes, Sizes], _Prepared] = {}

    def prepare(arrays: tuple[Array, ...]) -> _Prepared:
        views = (
            View(Buffer(0), term.dtype, x.shape, tuple(step // x.itemsize for step in x.strides))
            for x in arrays
        )
        kernel = in_panels(form(*views), this_machine())
        places = np.zeros((len(arrays) + 1, 2), np.int64)
        table = driver().table([(kernel.address, kernel.tasks, places.ctypes.data, 0)], True)
        return driver().function(table), places, Layouts([(places, kernel.lay_out)])

    def write(left: Array, right: Array, out: Array) -> None:
        if not left.flags.aligned:
            left = left.copy()
        packable = right.strides[-2:] if term.op == "dot" else right.strides[-1:]
        if not right.flags.aligned or right.itemsize not in packable:
            right = right.copy()
        if (key := (left.strides, right.strides)) not in known:
            known.clear()
            known[key] = prepare((left, right, out))
        run, places, layouts = known[key]
        places[:3, 1] = left.ctypes.data, right.ctypes.data, out.ctypes.data
        driver().wake()
        with layouts:
            run(np.ndarray)

    return write


def _dot(term: Term) -> Writer | None:
    return _multiplier(term, contractions.by_rows) if term.shape[-1] > 1 else None


def _windowed(term: Term) -> Writer | None:
    """A convolution, or the gradient of its filter."""
    x, second = term.inputs
    weights, form = (
        (second, contractions.convolution)
        if term.op == "conv"
        else (term, contractions.filter_gradient)
    )
    if x.shape[-1] != weights.shape[-2]:
        return None
    multiply = _multiplier(term, functools.partial(form, term))
    return lambda x, second, out: multiply(padded(x, term.attrs["padding"], 0), second, out)


def _input_gradient(term: Term) -> Writer | None:
    padding, grouped = (
        contractions.gradient_padding(term),
        term.shape[-1] != term.inputs[1].shape[-2],
    )
    if grouped or max(term.attrs["strides"]) > 1 or min(map(min, padding)) < 0:
        return None
    multiply = _multiplier(term, functools.partial(contractions.input_gradient, term))
    window = tuple(range(len(padding)))
    return lambda gradient, weights, out: multiply(
        padded(gradient, padding, 0), np.flip(weights, window).swapaxes(-1, -2), out
    )


_WRITERS = {
    "dot": _dot,
    "conv": _windowed,
    "conv_filter_grad": _windowed,
    "conv_input_grad": _input_gradient,
}


def product_writer(term: Term) -> Writer | None:
    ours = term.op in _WRITERS and term.dtype in (float32, float64)
    large = ours and multiplications(term) >= _FEWEST_MULTIPLICATIONS
    return _WRITERS[term.op](term) if large else None
