"""Samples of the CTC ops. The references add up every path, one by one."""

from __future__ import annotations

import itertools
from collections import defaultdict

import numpy as np

from graphflow_backends.conformance.samples import sample
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array, float32, float64, int64
from graphflow_format.ir.program import Attrs

_LABELS = [[0, 0], [0, 1], [1, 0]], [1, 1, 0]
_FLAGS: Attrs = {
    "preprocess_collapse_repeated": False,
    "ctc_merge_repeated": True,
    "ignore_longer_outputs_than_inputs": False,
}


def _softmax(logits: Array) -> Array:
    return np.asarray(np.exp(logits) / np.exp(logits).sum(-1, keepdims=True))


def _paths(logits: Array) -> dict[tuple[int, ...], Array]:
    """For each label sequence, the probability of giving it through each class at each step."""
    (steps, classes), chances = logits.shape, _softmax(logits)
    found: dict[tuple[int, ...], Array] = defaultdict(lambda: np.zeros((steps, classes)))
    for path in itertools.product(range(classes), repeat=steps):
        labels = tuple(label for label, _ in itertools.groupby(path) if label < classes - 1)
        found[labels] += chances[range(steps), path].prod() * np.eye(classes)[list(path)]
    return found


def _loss(logits: Array, indices: Array, values: Array, lengths: Array) -> list[Array]:
    losses, slope = np.zeros(len(lengths)), np.zeros_like(logits)
    for row, length in enumerate(lengths):
        through = _paths(logits[:length, row])[tuple(values[indices[:, 0] == row])]
        losses[row] = -np.log(through[0].sum())
        slope[:length, row] = _softmax(logits[:length, row]) - through / through[0].sum()
    return [losses, slope]


def _best_two(logits: Array, lengths: Array) -> list[Array]:
    paths, scores = np.full((2, len(lengths), len(logits)), -1), np.zeros((len(lengths), 2))
    for row, length in enumerate(lengths):
        chances = {labels: x[0].sum() for labels, x in _paths(logits[:length, row]).items()}
        for rank, labels in enumerate(sorted(chances, key=lambda x: -chances[x])[:2]):
            paths[rank, row, : len(labels)], scores[row, rank] = labels, np.log(chances[labels])
    return [paths, scores]


_DTYPES = float32, float64
sample("CTCLoss", _loss, lambda d: [d(4, 2, 3), *_LABELS, [4, 3]], dtypes=_DTYPES, **_FLAGS)
sample("CTCLoss", InvalidArgumentError, lambda d: [d(4, 2, 3), *_LABELS, [1, 3]], **_FLAGS)
sample(
    "CTCBeamSearch",
    _best_two,
    lambda d: [d(4, 2, 3), [4, 3]],
    dtypes=_DTYPES,
    out=(int64, None),
    beam_width=30,
    top_paths=2,
)
