"""Samples of the incomplete gamma and beta functions, at parameters that have closed forms."""

from __future__ import annotations

import numpy as np

from graphflow_backends.conformance.samples import Draw, sample
from graphflow_format.ir.dtypes import Array, float32, float64, int32

# For a = 1 the derivative of Igamma is -exp(-x) * (log(x) + Euler's constant) - E1(x).
_E1 = {0.5: 0.5597735947761608, 3.0: 0.013048381094197037}


def _points(d: Draw) -> list[Array]:
    return [d.of(2), d.of([0.1, 2.5, 3.5, 9])]


sample("Igamma", lambda a, x: 1 - (1 + x) * np.exp(-x), _points, wrt=(1,))
sample("Igammac", lambda a, x: (1 + x) * np.exp(-x), _points, wrt=(1,))
sample(
    "IgammaGradA",
    lambda a, x: -np.exp(-x) * (np.log(x) + np.euler_gamma) - [*_E1.values()],
    lambda d: [d.of(1), d.of([*_E1])],
)
sample(
    "Betainc",
    lambda a, b, x: np.arcsin(np.sqrt(x)) * 2 / np.pi,
    lambda d: [d.of(0.5), d.of([0.5]), d.of([0.1, 0.4, 0.9])],
    wrt=(2,),
)
# What TensorFlow 2.22 draws with these seeds.
sample(
    "RandomGamma",
    lambda *_: np.array(
        [
            [0.0617874594702, 0.4627908705876, 3.4127739128856],
            [0.2728356457321, 1.640648987467, 4.0538055945737],
        ]
    ),
    lambda d: [[2], d.of([0.5, 1, 4])],
    dtypes=[float64],
    wrt=(),
    dtype=float64,
    seed=7,
    seed2=11,
)
sample(
    "RandomPoissonV2",
    lambda *_: np.array([[2, 47], [2, 57]]),
    lambda d: [[2], d.of([3, 50])],
    dtypes=[float32],
    out=(int32,),
    dtype=int32,
    seed=7,
    seed2=11,
)
