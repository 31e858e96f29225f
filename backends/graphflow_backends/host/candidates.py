"""The candidate samplers, with TensorFlow's use of the stream."""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.table import HostKernel, binder, result_types
from graphflow_backends.reference.philox import blocks_at
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import Node

_BLOCKS_PER_CANDIDATE = 512
# Philox on a few blocks is all call overhead, so the next runs' blocks are made with this run's.
_BLOCKS_AHEAD = 1 << 13


def _least_unbiased(count: int) -> int:
    """TensorFlow draws again for a word below this, which would favour some of `count` choices."""
    return 2**32 % count


class _Uniform:
    """A distribution over the classes. `pick` turns random words into as many as they give."""

    def __init__(self, node: Node) -> None:
        self.classes: int = node.attrs["range_max"]

    def pick(self, words: Array) -> Array:
        bits = (words[::2] | words[1::2] << 32).view(np.uint64)
        return np.asarray(bits % self.classes, np.int64)

    def probability(self, ids: Array) -> Array:
        return np.full(ids.shape, 1 / self.classes)

    def observe(self, ids: Array) -> None:
        """Learn from a run's true classes."""

    def forget(self) -> None:
        """Undo all learning, because the op's stream is at its start."""


class _LogUniform(_Uniform):
    def pick(self, words: Array) -> Array:
        unit = ((words[::2] & (2**20 - 1)) << 32 | words[1::2]) * 2.0**-52
        return np.asarray(np.exp(unit * math.log1p(self.classes)) - 1, np.int64) % self.classes

    def probability(self, ids: Array) -> Array:
        return np.log1p(1 / (ids + 1.0)) / math.log1p(self.classes)


class _LearnedUnigram(_Uniform):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.forget()

    def forget(self) -> None:
        self.counts = np.ones(self.classes, np.int64)

    def pick(self, words: Array) -> Array:
        totals = self.counts.cumsum()
        points = words[words >= _least_unbiased(int(totals[-1]))] % totals[-1]
        return np.asarray(np.searchsorted(totals, points, side="right"))

    def probability(self, ids: Array) -> Array:
        return np.asarray(self.counts[ids] / self.counts.sum())

    def observe(self, ids: Array) -> None:
        np.add.at(self.counts, ids, 1)


class _FixedUnigram(_Uniform):
    """Vose's alias method: a uniform class keeps its place by chance, or yields to its alias."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        weights = node.attrs["weights"].astype(np.float64)
        self.shares = weights / weights.sum()
        kept, alias = (weights * self.classes / weights.sum()).tolist(), list(range(self.classes))
        small, large = [i for i in alias if kept[i] < 1], [i for i in alias if kept[i] >= 1]
        while small and large:
            poor, rich = small.pop(), large.pop()
            alias[poor] = rich
            kept[rich] -= 1 - kept[poor]
            (small if kept[rich] < 1 else large).append(rich)
        self.kept, self.alias = np.array(kept, np.float32), np.array(alias)

    def pick(self, words: Array) -> Array:
        while (biased := words[1::2] < _least_unbiased(self.classes)).any():
            words = np.delete(words, 2 * biased.argmax() + 1)
        ids = words[1::2] % self.classes
        chances = (words[: 2 * len(ids) : 2] & (2**23 - 1)) * 2.0**-23
        return np.where(chances < self.kept[ids], ids, self.alias[ids])

    def probability(self, ids: Array) -> Array:
        return np.asarray(self.shares[ids])


_DISTRIBUTIONS = {
    f"{kind.__name__[1:]}CandidateSampler": kind
    for kind in (_Uniform, _LogUniform, _LearnedUnigram, _FixedUnigram)
}
# A session's plans share one distribution for each op, since it may learn.
_IN_USE: weakref.WeakKeyDictionary[Context, dict[str, _Uniform]] = weakref.WeakKeyDictionary()


def _word_source(
    node: Node, blocks: int, stride: int
) -> Callable[[int, int], Callable[[int], Array]]:
    """From a run's place in the stream, gives a function from n to its n-th group of `blocks`."""
    key = node.attrs["seed"]
    ahead: dict[tuple[int, int], Array] = {}

    def start_run(start: int, seed: int) -> Callable[[int], Array]:
        nonlocal ahead
        if (first := ahead.get((start, seed))) is None:
            starts = start + stride * np.arange(max(_BLOCKS_AHEAD // blocks, 1))
            words = blocks_at((starts[:, None] + np.arange(blocks)).ravel(), seed, key)
            runs = words.reshape(len(starts), -1)
            ahead = {(at, seed): run for at, run in zip(starts.tolist(), runs, strict=True)}
            first = runs[0]
        return lambda n: (
            blocks_at(start + n * blocks + np.arange(blocks), seed, key).ravel() if n else first
        )

    return start_run


def _bind(node: Node, context: Context) -> HostKernel:
    known = _IN_USE.setdefault(context, {})
    law = known.get(node.name) or known.setdefault(node.name, _DISTRIBUTIONS[node.op](node))
    wanted, unique = node.attrs["num_sampled"], node.attrs["unique"]
    # A class that takes a billion draws to meet is as good as never met.
    possible = (
        np.count_nonzero(law.shares > 1e-9) if isinstance(law, _FixedUnigram) else law.classes
    )
    stride = wanted * _BLOCKS_PER_CANDIDATE
    start_run = _word_source(node, wanted, stride)

    def draw() -> tuple[Array, int]:
        """The candidates, and how many draws it took to find them."""
        start, seed = context.store.advance(node, stride)
        if start == 0:
            law.forget()
        group = start_run(start, seed)
        if unique and wanted > possible:
            raise InvalidArgumentError.because(
                f"Cannot draw {wanted} different classes out of {possible}"
            )
        words, groups = group(0), 1
        while True:
            drawn = law.pick(words)
            firsts = np.unique(drawn, return_index=True)[1] if unique else np.arange(len(drawn))
            if len(firsts) >= wanted:
                break
            context.waits.check()
            words, groups = (
                np.concatenate([words, *map(group, range(groups, 2 * groups))]),
                2 * groups,
            )
        firsts = np.sort(firsts)[:wanted]
        return drawn[firsts], int(firsts[-1]) + 1

    def sample(true_classes: Array) -> list[Array]:
        if true_classes.shape[1:] != (node.attrs["num_true"],):
            result_types(node, true_classes)
        if (stray := true_classes[(true_classes < 0) | (true_classes >= law.classes)]).size:
            raise InvalidArgumentError.because(f"Class {stray[0]} is not in [0, {law.classes})")
        candidates, tries = draw()
        chances = [law.probability(ids) for ids in (true_classes, candidates)]
        counts = [
            p * wanted if tries == wanted else -np.expm1(tries * np.log1p(-p)) for p in chances
        ]
        law.observe(true_classes)
        return [candidates, *(count.astype(np.float32) for count in counts)]

    return sample


for _op in _DISTRIBUTIONS:
    binder(_op)(_bind)
