"""Xavier's and He's initializers."""

from __future__ import annotations

from graphflow._src.core.typing import DTypeLike
from graphflow._src.variables.initializers import TRUNCATED_STDDEV, VarianceScaling
from graphflow_format.ir.dtypes import as_dtype, float32

# contrib makes up for the truncation of a normal by this factor on its variance.
_TRUNCATION_GAIN = 1.3


def variance_scaling_initializer(
    factor: float = 2.0,
    mode: str = "FAN_IN",
    uniform: bool = False,
    seed: int | None = None,
    dtype: DTypeLike = float32,
) -> VarianceScaling:
    """Random weights with a variance of about `factor / fan`. The defaults are He's.

    `mode` chooses the fan: "FAN_IN", "FAN_OUT", or "FAN_AVG" for their mean.
    """
    if not as_dtype(dtype).is_floating:
        raise TypeError(f"An initializer's dtype must be floating, not {as_dtype(dtype).name}")
    if uniform:
        return VarianceScaling(factor, mode.lower(), "uniform", seed, dtype)
    scale = factor * _TRUNCATION_GAIN * TRUNCATED_STDDEV**2
    return VarianceScaling(scale, mode.lower(), "truncated_normal", seed, dtype)


def xavier_initializer(
    uniform: bool = True, seed: int | None = None, dtype: DTypeLike = float32
) -> VarianceScaling:
    """Glorot's initializer: random weights with a variance of about `2 / (fan_in + fan_out)`."""
    return variance_scaling_initializer(1.0, "FAN_AVG", uniform, seed, dtype)
