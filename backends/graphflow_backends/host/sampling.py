"""Random ops that reject samples or use them in turn, with TensorFlow's use of the stream."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.table import kernel, known_type
from graphflow_backends.planner.builder import TermBuilder
from graphflow_backends.reference.philox import blocks_at
from graphflow_backends.reference.special import lgamma
from graphflow_format.ir.dtypes import Array, DType, as_dtype, float32, float64
from graphflow_format.ir.philox import BLOCKS_PER_ELEMENT
from graphflow_format.ir.program import Node
from graphflow_format.ir.terms import Term
from graphflow_format.ops.random import from_seed, normal_floats, unit_floats
from graphflow_format.ops.schema import KnownType

_GROUPS_AT_ONCE = 1 << 15
_NANOSECONDS_PER_NORMAL = 40
# Fewer are made one by one, in less time than numpy's calls take.
_MANY_SWAPS = 100


def _reserve(node: Node, context: Context, blocks: int) -> Callable[[Array], Array]:
    """Take blocks from an op's stream. Gives a function from offsets among them to their words."""
    start, seed = context.store.advance(node, blocks)
    return lambda offsets: blocks_at(start + offsets, seed, node.attrs["seed"]).ravel()


def _as_floats(convert: Callable[[Term, DType], Term], words: Array, dtype: DType) -> Array:
    builder = TermBuilder()
    return builder.evaluate(convert(builder.constant(words), dtype))


def _fill_truncated(out: Array, position: int, stretch: int, seed: int, key: int) -> None:
    """Each row of `out` gets the first samples that are within 2, from its stretch of blocks."""
    filled, pending, width = np.zeros(len(out), np.int64), np.arange(len(out)), out.shape[1]
    while len(pending):
        words = blocks_at(position + pending * stretch, seed, key).ravel()
        for column in _as_floats(normal_floats, words, as_dtype(out.dtype)).reshape(-1, width).T:
            taken = (np.abs(column) < 2) & (filled[pending] < width)
            groups = pending[taken]
            out[groups, filled[groups]] = column[taken]
            filled[groups] += 1
        pending, position = pending[filled[pending] < width], position + 1


def _truncated(result: KnownType, context: Context, start: int, seed: int, key: int) -> list[Array]:
    count, dtype = math.prod(result.shape), float64 if result.dtype is float64 else float32
    # Each group of outputs has its own stretch of the stream, and a block gives a group's worth.
    width = 16 // dtype.size
    stretch = width * BLOCKS_PER_ELEMENT // 4
    out = np.empty((-(-count // width), width), dtype.numpy)
    for first in range(0, len(out), _GROUPS_AT_ONCE):
        part = out[first : first + _GROUPS_AT_ONCE]
        nanoseconds = part.size * _NANOSECONDS_PER_NORMAL
        fill = context.host_kernel("TruncatedNormal", _fill_truncated, nanoseconds)
        fill(part, start + first * stretch, stretch, seed, key)
    return [out.ravel()[:count].reshape(result.shape).astype(result.dtype.numpy, copy=False)]


@kernel("TruncatedNormal")
def _truncated_normal(node: Node, context: Context, sizes: Array) -> list[Array]:
    result = known_type(node, sizes)
    start, seed = context.store.advance(node, math.prod(result.shape) * BLOCKS_PER_ELEMENT)
    return _truncated(result, context, start, seed, node.attrs["seed"])


@kernel("StatelessTruncatedNormal")
def _stateless_truncated(node: Node, context: Context, sizes: Array, seed: Array) -> list[Array]:
    result, builder = known_type(node, sizes, seed), TermBuilder()
    (key,), (start, second) = (
        builder.evaluate(x).tolist() for x in from_seed(builder.constant(seed))
    )
    return _truncated(result, context, start, second, key)


def _after_swaps(partners: Array) -> Array:
    """The order that results from swapping each position in turn with its partner, no earlier.

    A swap settles its own position. It gets what the last swap with the same partner left there,
    and that swap left what it had held itself, which pointer jumping traces to its start.
    """
    count, steps = len(partners), np.arange(len(partners))
    if count < _MANY_SWAPS:
        for here, there in enumerate(partners.tolist()):
            steps[here], steps[there] = steps[there], steps[here]
        return steps
    held = np.full(count, -1)
    np.maximum.at(held, partners, steps)
    held = np.where(held < 0, steps, held)
    while not np.array_equal(earlier := held.take(held), held):
        held = earlier
    bits = count.bit_length()
    pairs = np.sort(partners << bits | steps)
    places, swaps = pairs >> bits, pairs & ((1 << bits) - 1)
    places[1:] = np.where(places[1:] == places[:-1], held.take(swaps[:-1]), places[1:])
    order = np.empty_like(places)
    order[swaps] = places
    return order


@kernel("RandomShuffle")
def _shuffle(node: Node, context: Context, x: Array) -> list[Array]:
    if x.size <= 1 or len(x) <= 1:
        return [np.array(x)]
    swaps = np.arange(len(x) - 1)
    blocks = -(-len(swaps) // 4)
    words = _reserve(node, context, blocks)(np.arange(blocks))[: len(swaps)]
    return [x.take(_after_swaps(np.append(swaps + words % (len(x) - swaps), len(swaps))), 0)]


class _Stretches:
    """Numbers for outputs that each have a stretch of the stream, and use as much as they need."""

    def __init__(self, words_at: Callable[[Array], Array], count: int) -> None:
        self._words_at = words_at
        self._next_block = np.arange(count) * BLOCKS_PER_ELEMENT
        self.uniform, self.normal = self._source(unit_floats), self._source(normal_floats)

    def _source(self, convert: Callable[[Term, DType], Term]) -> Callable[[Array], Array]:
        """Gives a number for each of some outputs. A block is used from its end."""
        count, width = len(self._next_block), 2
        numbers, left = np.empty((count, width)), np.zeros(count, np.int8)

        def draw(outputs: Array) -> Array:
            spent = outputs[left[outputs] == 0]
            if len(spent):
                words = self._words_at(self._next_block[spent])
                numbers[spent] = _as_floats(convert, words, float64).reshape(-1, width)
                self._next_block[spent] += 1
                left[spent] = width
            left[outputs] -= 1
            return np.asarray(numbers[outputs, left[outputs]])

        return draw


def _gamma(alpha: Array, stream: _Stretches) -> Array:
    """Marsaglia and Tsang's method, but for 1, where the distribution is exponential."""
    out, plain = np.full_like(alpha, np.nan), np.flatnonzero(alpha == 1)
    out[plain] = -np.log(1 - stream.uniform(plain))
    pending = np.flatnonzero((alpha > 0) & (alpha != 1) & (alpha < np.inf))
    while len(pending):
        d, x = alpha[pending] + np.where(alpha[pending] < 1, 2 / 3, -1 / 3), stream.normal(pending)
        v = (1 + x / (3 * np.sqrt(d))) ** 3
        u = np.full_like(v, np.nan)
        u[v > 0] = stream.uniform(pending[v > 0])
        taken = (u < 1 - 0.0331 * x**4) | (np.log(u) < x * x / 2 + d * (1 - v + np.log(v)))
        out[pending[taken]], pending = (d * v)[taken], pending[~taken]
    small = np.flatnonzero(alpha < 1)
    out[small] *= stream.uniform(small) ** (1 / alpha[small])
    return out


def _poisson(rates: Array, stream: _Stretches) -> Array:
    """Knuth's method for small rates, and Hörmann's transformed rejection for the rest."""
    out = np.where(rates < 10, 0, rates)
    pending, product = np.flatnonzero(rates < 10), np.ones_like(rates)
    while len(pending):
        product[pending] *= stream.uniform(pending)
        pending = pending[product[pending] > np.exp(-rates[pending])]
        out[pending] += 1
    pending = np.flatnonzero((rates >= 10) & (rates < np.inf))
    while len(pending):
        rate, u, v = rates[pending], stream.uniform(pending) - 0.5, stream.uniform(pending)
        b, edge = 0.931 + 2.53 * np.sqrt(rate), 0.5 - abs(u)
        a = 0.02483 * b - 0.059
        k = np.floor((2 * a / edge + b) * u + rate + 0.43)
        height = np.log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / edge**2 + b))
        under = height <= k * np.log(rate) - rate - lgamma(np.maximum(k, 0) + 1)
        possible = (k >= 0) & ((edge >= 0.013) | (v <= edge))
        taken = ((edge >= 0.07) & (v <= 0.9277 - 3.6224 / (b - 2))) | (possible & under)
        out[pending[taken]], pending = k[taken], pending[~taken]
    return out


@kernel("RandomGamma", "RandomPoissonV2")
def _by_rejection(node: Node, context: Context, sizes: Array, parameters: Array) -> list[Array]:
    method = _gamma if node.op == "RandomGamma" else _poisson
    result = known_type(node, sizes, parameters)
    each = math.prod(sizes.tolist())
    # All the draws for one parameter lie together in the stream.
    repeated = parameters.astype(np.float64).repeat(each)
    words_at = _reserve(node, context, repeated.size * BLOCKS_PER_ELEMENT)
    with np.errstate(all="ignore"):
        out = method(repeated, _Stretches(words_at, repeated.size))
        by_draw = out.reshape(parameters.size, each).T.astype(result.dtype.numpy, order="C")
    return [by_draw.reshape(result.shape)]
