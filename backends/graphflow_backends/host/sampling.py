"""Random ops that reject samples or use them in turn, with TensorFlow's use of the stream."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from graphflow_backends.host.table import HostKernel, binder, result_types
from graphflow_backends.planner.builder import TermBuilder
from graphflow_backends.plugins.numpy.philox import blocks_at
from graphflow_format.dtypes import Array, DType, float32, float64
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ops.random import normal_floats, unit_floats
from graphflow_format.philox import BLOCKS_PER_ELEMENT
from graphflow_format.program import Node
from graphflow_format.terms import Term

if TYPE_CHECKING:
    from graphflow_backends.runtime.runtime import Runtime

_GROUPS_AT_ONCE = 1 << 15


def _reserve(node: Node, runtime: Runtime, blocks: int) -> Callable[[Array], Array]:
    """Take blocks from an op's stream. Gives a function from offsets among them to their words."""
    start, seed = runtime.store.advance(node, blocks)
    return lambda offsets: blocks_at(start + offsets, seed, node.attrs["seed"]).ravel()


def _as_floats(convert: Callable[[Term, DType], Term], words: Array, dtype: DType) -> Array:
    builder = TermBuilder()
    return builder.evaluate(convert(builder.constant(words), dtype))


@binder("TruncatedNormal")
def _truncated_normal(node: Node, runtime: Runtime) -> HostKernel:
    dtype = float64 if node.attrs["dtype"] is float64 else float32
    # Each group of outputs has its own stretch of the stream, and a block gives a group's worth.
    width = 16 // dtype.size
    stretch = width * BLOCKS_PER_ELEMENT // 4

    def fill(out: Array, starts: Array, words_at: Callable[[Array], Array]) -> None:
        filled, pending, attempt = np.zeros(len(out), np.int64), np.arange(len(out)), 0
        while len(pending):
            samples = _as_floats(normal_floats, words_at(starts[pending] + attempt), dtype)
            for column in samples.reshape(-1, width).T:
                taken = (np.abs(column) < 2) & (filled[pending] < width)
                groups = pending[taken]
                out[groups, filled[groups]] = column[taken]
                filled[groups] += 1
            pending, attempt = pending[filled[pending] < width], attempt + 1

    def draw(sizes: Array) -> list[Array]:
        shape: Any = result_types(node, sizes)[0].shape
        count = math.prod(shape)
        words_at = _reserve(node, runtime, count * BLOCKS_PER_ELEMENT)
        out = np.empty((-(-count // width), width), node.attrs["dtype"].numpy)
        for first in range(0, len(out), _GROUPS_AT_ONCE):
            part = out[first : first + _GROUPS_AT_ONCE]
            fill(part, np.arange(first, first + len(part)) * stretch, words_at)
        return [out.ravel()[:count].reshape(shape)]

    return draw


@binder("RandomShuffle")
def _shuffle(node: Node, runtime: Runtime) -> HostKernel:
    def shuffle(x: Array) -> list[Array]:
        if x.size <= 1 or len(x) <= 1:
            return [np.array(x)]
        swaps = np.arange(len(x) - 1)
        blocks = -(-len(swaps) // 4)
        words = _reserve(node, runtime, blocks)(np.arange(blocks))[: len(swaps)]
        order = list(range(len(x)))
        for here, there in enumerate((swaps + words % (len(x) - swaps)).tolist()):
            order[here], order[there] = order[there], order[here]
        return [x[order]]

    return shuffle


@binder("Multinomial")
def _multinomial(node: Node, runtime: Runtime) -> HostKernel:
    def sample(logits: Array, count: Array) -> list[Array]:
        (result,) = result_types(node, logits, count)
        (rows, classes), each = logits.shape, int(count)
        out = np.empty((rows, each), result.dtype.numpy)
        if not out.size:
            return [out]
        if not classes:
            raise InvalidArgumentError.because("There are no classes to sample from")
        words_at = _reserve(node, runtime, rows * -(-each // 4) * 8 * BLOCKS_PER_ELEMENT)
        points = _as_floats(unit_floats, words_at(np.arange(-(-out.size // 2))), float64)
        usable = np.where(np.isfinite(logits), logits, -np.inf).astype(np.float64)
        peaks = usable.max(1, keepdims=True, initial=np.finfo(np.float32).min)
        totals = np.exp(usable - peaks).cumsum(1)
        for row, cumulative in enumerate(totals):
            targets = points[row * each : (row + 1) * each] * cumulative[-1]
            out[row] = np.searchsorted(cumulative, targets, side="right")
        return [out]

    return sample
