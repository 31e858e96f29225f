"""Statistics of a batch, and normalisation by them."""

from __future__ import annotations

from typing import Any

from graphflow.framework.build import convert_to_tensor, either_name
from graphflow.framework.scopes import name_scope
from graphflow.framework.tensor import Tensor, TensorLike
from graphflow.ops import arrays
from graphflow.ops import elementwise as m
from graphflow.ops.indexing import gather
from graphflow.ops.reductions import reduce_mean, reduce_prod, reduce_sum
from graphflow_format.dtypes import float32

__all__ = [
    "batch_norm_with_global_normalization", "batch_normalization", "moments", "normalize_moments",
    "sufficient_statistics", "weighted_moments",
]  # fmt: skip


# TensorFlow raises a fused batch norm's epsilon to this, which is cuDNN's least.
LEAST_FUSED_EPSILON = 1.001e-5


def widened(x: Tensor) -> Any:
    """Sums of half-precision numbers are taken in float32."""
    return m.cast(x, float32) if x.dtype.size < 4 else x


def moments(
    x: TensorLike,
    axes: Any,
    shift: Any = None,
    name: str | None = None,
    keep_dims: bool | None = None,
    keepdims: bool | None = None,
) -> tuple[Tensor, Tensor]:
    """The mean and the variance. The mean is taken out first, so `shift` can add no precision."""
    keep = either_name("keepdims", keepdims, "keep_dims", keep_dims)
    with name_scope(name, "moments", [x, axes]):
        x = convert_to_tensor(x, name="x")
        wide = widened(x)
        centre = arrays.stop_gradient(reduce_mean(wide, axes, True))
        variance = reduce_mean(m.squared_difference(wide, centre), axes, keep, "variance")
        return m.cast(reduce_mean(wide, axes, keep, "mean"), x.dtype), m.cast(variance, x.dtype)


def batch_normalization(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    offset: TensorLike,
    scale: TensorLike,
    variance_epsilon: float,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "batchnorm", [x, mean, variance, scale, offset]):
        x = convert_to_tensor(x, name="x")
        factor = m.rsqrt(m.add(variance, variance_epsilon))
        factor = factor if scale is None else factor * scale
        shift = -(factor * mean) if offset is None else offset - factor * mean
        return m.add(x * m.cast(factor, x.dtype), m.cast(shift, x.dtype), "add")


def weighted_moments(
    x: TensorLike,
    axes: Any,
    frequency_weights: TensorLike,
    name: str | None = None,
    keep_dims: bool | None = None,
    keepdims: bool | None = None,
) -> tuple[Tensor, Tensor]:
    keep = either_name("keepdims", keepdims, "keep_dims", keep_dims)
    with name_scope(name, "weighted_moments", [x, frequency_weights]):
        x = convert_to_tensor(x, name="x")
        wide = widened(x)
        weights = m.cast(frequency_weights, wide.dtype) + arrays.zeros_like(wide)

        def average(values: Tensor, keep: bool | None) -> Any:
            total = reduce_sum(weights * values, axes, keep)
            return m.div_no_nan(total, reduce_sum(weights, axes, keep))

        variance = average(m.squared_difference(wide, average(wide, True)), keep)
        return m.cast(average(wide, keep), x.dtype), m.cast(variance, x.dtype)


def _count(x: Tensor, axes: Any) -> Any:
    """How many elements a reduction over `axes` takes together."""
    along = convert_to_tensor(axes, dtype_hint="int32") % arrays.rank(x)
    return m.cast(reduce_prod(gather(arrays.shape(x), m.cast(along, "int32"))), x.dtype)


def sufficient_statistics(
    x: TensorLike,
    axes: Any,
    shift: TensorLike = None,
    keep_dims: bool | None = None,
    name: str | None = None,
    keepdims: bool | None = None,
) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
    """The count, the sum and the sum of squares about `shift`, and `shift`."""
    keep = either_name("keepdims", keepdims, "keep_dims", keep_dims)
    with name_scope(name, "sufficient_statistics", [x, shift]):
        x = convert_to_tensor(x, name="x")
        shift = None if shift is None else convert_to_tensor(shift, x.dtype, "shift")
        centred = x if shift is None else x - shift
        total = reduce_sum(centred, axes, keep, "mean_ss")
        return _count(x, axes), total, reduce_sum(m.square(centred), axes, keep, "var_ss"), shift


def normalize_moments(
    counts: TensorLike, mean_ss: TensorLike, variance_ss: TensorLike, shift: Any, name: Any = None
) -> tuple[Tensor, Tensor]:
    with name_scope(name, "normalize", [counts, mean_ss, variance_ss, shift]):
        share = m.reciprocal(counts, "divisor")
        centre = m.multiply(mean_ss, share, "mean" if shift is None else "shifted_mean")
        mean = centre if shift is None else m.add(centre, shift, "mean")
        return mean, m.subtract(m.multiply(variance_ss, share), m.square(centre), "variance")


def count_per_channel(x: Tensor, statistic: Tensor) -> Any:
    return m.cast(arrays.size(x) // m.maximum(arrays.size(statistic), 1), statistic.dtype)


def unbiased(variance: Tensor, x: Tensor) -> Tensor:
    """Bessel's correction, for variances that between them cover all of `x`."""
    count = count_per_channel(x, variance)
    return m.multiply(variance, count / m.maximum(count - 1, 1))


def batch_norm_with_global_normalization(
    t: TensorLike = None,
    m: TensorLike = None,
    v: TensorLike = None,
    beta: TensorLike = None,
    gamma: TensorLike = None,
    variance_epsilon: Any = None,
    scale_after_normalization: Any = None,
    name: str | None = None,
    input: TensorLike = None,
    mean: TensorLike = None,
    variance: TensorLike = None,
) -> Tensor:
    return batch_normalization(
        either_name("input", input, "t", t),
        either_name("mean", mean, "m", m),
        either_name("variance", variance, "v", v),
        beta,
        gamma if scale_after_normalization else None,
        variance_epsilon,
        name,
    )
