"""Xavier's and He's initializers."""

from __future__ import annotations

from typing import Any

from graphflow._src.variables.initializers import TRUNCATED_STDDEV, VarianceScaling
from graphflow_format.ir.dtypes import float32

# contrib makes up for the truncation of a normal by this factor on its variance.
_TRUNCATION_GAIN = 1.3


def variance_scaling_initializer(
    factor: float = 2.0,
    mode: str = "FAN_IN",
    uniform: bool = False,
    seed: Any = None,
    dtype: Any = float32,
) -> VarianceScaling:
    if uniform:
        return VarianceScaling(factor, mode.lower(), "uniform", seed, dtype)
    scale = factor * _TRUNCATION_GAIN * TRUNCATED_STDDEV**2
    return VarianceScaling(scale, mode.lower(), "truncated_normal", seed, dtype)


def xavier_initializer(
    uniform: bool = True, seed: Any = None, dtype: Any = float32
) -> VarianceScaling:
    return variance_scaling_initializer(1.0, "FAN_AVG", uniform, seed, dtype)


xavier_initializer_conv2d = xavier_initializer
