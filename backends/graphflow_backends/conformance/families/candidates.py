"""Samples of the candidate samplers. The numbers are TensorFlow 2.22's for the seeds 7 and 11."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphflow_backends.conformance.samples import sample
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import float32, int64

_WEIGHTS = np.array([5, 0, 1, 2, 8, 3], np.float32)
# The candidates, and the expected counts of the classes 0 and 4 and of each candidate.
_DRAWS: dict[str, tuple[list[int], list[float], list[float]]] = {
    "Uniform": ([1, 3, 0, 4], [0.5981224, 0.5981224], [0.5981224, 0.5981224, 0.5981224, 0.5981224]),
    "LogUniform": (
        [0, 1, 3, 2],
        [0.9967364, 0.7216646],
        [0.9967364, 0.95204824, 0.7947196, 0.8750376],
    ),
    "LearnedUnigram": (
        [5, 2, 3, 4],
        [0.66510206, 0.66510206],
        [0.66510206, 0.66510206, 0.66510206, 0.66510206],
    ),
    "FixedUnigram": (
        [2, 3, 0, 4],
        [1.0526316, 1.6842105],
        [0.21052632, 0.42105263, 1.0526316, 1.6842105],
    ),
}


def _samples(kind: str, candidates: list[int], true: list[float], sampled: list[float]) -> None:
    attrs: dict[str, Any] = {"num_true": 2, "num_sampled": 4, "unique": True, "range_max": 6}
    attrs |= {"seed": 7, "seed2": 11} | ({"weights": _WEIGHTS} if "Fixed" in kind else {})
    op, results = f"{kind}CandidateSampler", [np.array(x) for x in (candidates, [true], sampled)]
    sample(op, lambda _: results, lambda d: [[[0, 4]]], out=(int64, float32, float32), **attrs)
    sample(op, InvalidArgumentError, lambda d: [[[0, 6]]], **attrs)


for _kind, _numbers in _DRAWS.items():
    _samples(_kind, *_numbers)
