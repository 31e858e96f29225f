"""How far two results are apart."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from graphflow_format.ir.dtypes import Array

# Of a whole model, in which rounding adds up. Every other dtype must match exactly.
TOLERANCES = {"float16": 2e-2, "float32": 1e-4, "float64": 1e-9}
# A result that is zero but for rounding is measured against this size rather than its own.
LEAST_SCALE = 1e-2


class Difference(NamedTuple):
    """The largest difference of any element, and its share of the largest expected value."""

    absolute: float
    relative: float
    agrees: bool


def largest(array: Array) -> float:
    """The size of the largest finite element."""
    return float(np.max(np.abs(array[np.isfinite(array)], dtype=float), initial=0))


def difference(
    got: Array, expected: Array, tolerance: float | None = None, least_scale: float = LEAST_SCALE
) -> Difference:
    unlike = Difference(math.inf, math.inf, False)
    if got.shape != expected.shape:
        return unlike
    if expected.dtype.kind not in "biuf":
        return Difference(0, 0, True) if np.array_equal(got, expected) else unlike
    if got.dtype != expected.dtype:
        return unlike
    differs = (got != expected) & ~(np.isnan(got) & np.isnan(expected))
    if not differs.any():
        return Difference(0, 0, True)
    with np.errstate(all="ignore"):
        absolute = float(np.max(abs(got[differs].astype(float) - expected[differs])))
    if not math.isfinite(absolute):
        return unlike
    relative = absolute / max(largest(expected), least_scale)
    allowed = TOLERANCES.get(expected.dtype.name)
    if allowed is None:
        return Difference(absolute, relative, False)
    return Difference(absolute, relative, relative <= (allowed if tolerance is None else tolerance))
