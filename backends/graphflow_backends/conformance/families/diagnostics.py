"""Samples of the ops that assert, print, or call Python. None of them prints anything."""

from __future__ import annotations

import numpy as np

from graphflow_backends.conformance.samples import sample
from graphflow_format.errors import FailedPreconditionError, InvalidArgumentError
from graphflow_format.ir.dtypes import float32, string

_HOLDS, _FAILS = np.array([True, True]), np.array([True, False])

sample("Require", lambda *_: [], lambda d: [_HOLDS], lambda d: [_HOLDS[:0]], message="{}")
sample("Require", InvalidArgumentError, lambda d: [_FAILS], message="{}")
sample("Assert", lambda *_: [], lambda d: [_HOLDS, d(2)], summarize=3)
sample("Assert", InvalidArgumentError, lambda d: [_FAILS, d(2, 2)], summarize=3)
sample("Print", lambda x: [], lambda d: [d(2)], message="", first_n=0, summarize=3)
sample("PrintV2", list, lambda d: [], output_stream="stderr", summarize=3)
sample(
    "StringFormat",
    lambda x: b"x=[0 ... 4]!",
    lambda d: [np.arange(5)],
    dtypes=[string],
    wrt=(),
    template="x={}!",
    placeholder="{}",
    summarize=1,
)
for _op in ("PyFunc", "PyFuncStateless"):
    sample(_op, np.hypot, lambda d: [d(2), d()], func=lambda dtype: np.hypot, Tout=(float32,))
    sample(_op, FailedPreconditionError, lambda d: [d(2)], func=None, Tout=(float32,))
