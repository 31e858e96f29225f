"""Runs the kernels of elementwise ops, and the one special function that scipy lacks."""

from __future__ import annotations

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.table import checked_kernel, kernel, result_types
from graphflow_backends.reference.special import lgamma, polygamma
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import Node
from graphflow_format.ops.elementwise_op import ELEMENTWISE_OPS
from graphflow_format.system.background import map_in_threads, threads_for

# The temporaries of this many elements stay in the cache.
_BLOCK = 1 << 13
_NANOSECONDS_EACH = 50
_PRECISION = 1e-15
# Terms are needed in proportion to the root of the parameters. This many serve up to 1e8.
_MOST_TERMS = 100_000
# A function of a + step * i has step times its derivative as its imaginary part, with no rounding.
_COMPLEX_STEP = 1e-30


def _gamma_series(a: Array, x: Array) -> Array:
    """The series of the lower tail, as if at a complex step from `a`, but in real arithmetic."""
    term, log_slope = 1 / a, -1 / a
    total, slope = term.copy(), term * log_slope
    for n in range(1, _MOST_TERMS):
        inverse = 1 / (a + n)
        term *= x * inverse
        log_slope -= inverse
        total += term
        slope += term * log_slope
        if not (abs(term) > _PRECISION * abs(total)).any():
            break
    return total + slope * (_COMPLEX_STEP * 1j)


def _gamma_fraction(a: Array, x: Array) -> Array:
    """The continued fraction of the upper tail, by Lentz's method."""
    a = a + _COMPLEX_STEP * 1j
    d = value = 1 / (x + 1 - a)
    c, pending = np.full(x.shape, np.inf), np.ones(x.shape, bool)
    for n in range(1, _MOST_TERMS):
        numerator, denominator = n * (a - n), x + 2 * n + 1 - a
        c, d = denominator + numerator / c, 1 / (denominator + numerator * d)
        value = np.where(pending, value * c * d, value)
        # The imaginary part goes on changing where a whole number ends the real fraction.
        change = c * d - 1
        pending &= np.maximum(abs(change.real), abs(change.imag) / _COMPLEX_STEP) > _PRECISION
        if not pending.any():
            break
    return np.asarray(value)


def _igamma_grad_a(a: Array, x: Array) -> Array:
    """Differentiates the lower tail where its series converges, and elsewhere the upper."""
    lower, sums = x < a + 1, np.empty(a.shape, complex)
    for where, method in ((lower, _gamma_series), (~lower, _gamma_fraction)):
        sums[where] = method(a[where], x[where])
    scale = np.exp(a * np.log(x) - x - lgamma(a))
    tail = np.where(x == np.inf, 0, scale * sums) + np.where(a > 0, 0, np.nan)
    slope = tail.real * (np.log(x) - polygamma(a, 0)) + tail.imag / _COMPLEX_STEP
    return np.where(tail == 0, 0, np.where(lower, slope, -slope))


_FUNCTIONS = {name: op.kernel for name, op in ELEMENTWISE_OPS.items() if op.kernel}
_FUNCTIONS["IgammaGradA"] = _igamma_grad_a


@kernel(*_FUNCTIONS)
def _run(node: Node, context: Context, *inputs: Array) -> list[Array]:
    dtype = result_types(node, *inputs)[0].dtype
    operands = np.broadcast_arrays(*inputs)
    flat, out = [x.ravel() for x in operands], np.empty(operands[0].size, dtype.numpy)

    def compute(number: int) -> None:
        block = slice(number * _BLOCK, (number + 1) * _BLOCK)
        with np.errstate(all="ignore"):
            out[block] = _FUNCTIONS[node.op](*(x[block].astype(np.float64) for x in flat))

    # Our own function makes many short calls, between which threads would wait for Python's lock.
    threads = threads_for(len(out) * _NANOSECONDS_EACH) if node.op in ELEMENTWISE_OPS else 1
    map_in_threads(compute, -(-len(out) // _BLOCK), threads)
    return [out.reshape(operands[0].shape)]


@checked_kernel("NextAfter")
def _next_after(x: Array, towards: Array) -> list[Array]:
    with np.errstate(all="ignore"):
        return [np.asarray(np.nextafter(x, towards))]
