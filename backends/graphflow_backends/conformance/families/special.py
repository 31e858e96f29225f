"""Samples of the special functions and samplers, and of each op whose record has examples."""

from __future__ import annotations

import numpy as np

from graphflow_backends.conformance.samples import sample
from graphflow_format.ir.dtypes import float32, float64, int32
from graphflow_format.ops.elementwise_op import ELEMENTWISE_OPS, ElementwiseOp

# For a = 1 the derivative of Igamma is -exp(-x) * (log(x) + Euler's constant) - E1(x).
_E1 = {0.5: 0.5597735947761608, 3.0: 0.013048381094197037}


def _from_examples(op: ElementwiseOp) -> None:
    # An operand that all examples share is given as a scalar, which must broadcast.
    columns = [x if len(set(x)) > 1 else x[0] for x in zip(*op.examples, strict=True)]
    differentiated = tuple(index for index, formula in enumerate(op.derivatives) if formula)
    sample(
        op.name,
        lambda *_: np.array([*op.examples.values()]).squeeze(),
        lambda d: map(d.of, columns),
        # A rule in the table of gradients is checked for the last input.
        wrt=differentiated or (len(columns) - 1,),
    )


for _op in ELEMENTWISE_OPS.values():
    _from_examples(_op)
sample(
    "IgammaGradA",
    lambda a, x: -np.exp(-x) * (np.log(x) + np.euler_gamma) - [*_E1.values()],
    lambda d: [d.of(1), d.of([*_E1])],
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
sample("NextAfter", lambda x, y: x, lambda d: [d(2, 3), d.of([9, -9, 9])])
