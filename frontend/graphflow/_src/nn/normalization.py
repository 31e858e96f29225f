"""Statistics of a batch, and normalisation by them."""

from __future__ import annotations

from graphflow._src.core.build import convert_to_tensor, either_name, is_tensor
from graphflow._src.core.naming import composite, hidden, named
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.arguments import required, required_name
from graphflow._src.ops.indexing import gather
from graphflow._src.ops.reductions import reduce_mean, reduce_prod, reduce_sum
from graphflow_format.ir.dtypes import float32

# TensorFlow raises a fused batch norm's epsilon to this, which is cuDNN's least.
LEAST_FUSED_EPSILON = 1.001e-5


def widened(x: Tensor) -> Tensor:
    """Sums of half-precision numbers are taken in float32."""
    return m.cast(x, float32) if x.dtype.size < 4 else x


def _squeezed(x: Tensor, axes: TensorLike) -> Tensor:
    """Without the axes that a reduction has kept."""
    if isinstance(axes, (list, tuple)) and axes and not any(map(is_tensor, axes)):
        return arrays.squeeze(x, axes)
    return reduce_sum(x, axes, name="Squeeze")


def moments(
    x: TensorLike,
    axes: TensorLike,
    shift: TensorLike | None = None,
    name: str | None = None,
    keep_dims: bool | None = None,
    keepdims: bool | None = None,
) -> tuple[Tensor, Tensor]:
    """The mean and the variance over `axes`.

    The mean is taken out first, so `shift` can add no precision.
    """
    keep = either_name("keepdims", keepdims, "keep_dims", keep_dims)
    with name_scope(name, "moments", [x, axes]):
        x = convert_to_tensor(x, name="x")
        wide = widened(x)
        mean = reduce_mean(wide, axes, True, "mean")
        squares = m.squared_difference(wide, arrays.stop_gradient(mean))
        variance = reduce_mean(squares, axes, True, "variance")
        if keep:
            mean = named(mean, "mean", "mean_1")
        else:
            mean = named(_squeezed(mean, axes), "Squeeze", "mean_1")
            variance = named(_squeezed(variance, axes), "Squeeze_1", "variance")
        return m.cast(mean, x.dtype), m.cast(variance, x.dtype)


def batch_normalization(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    offset: TensorLike | None,
    scale: TensorLike | None,
    variance_epsilon: TensorLike,
    name: str | None = None,
) -> Tensor:
    """`(x - mean) / sqrt(variance + variance_epsilon) * scale + offset`."""
    with name_scope(name, "batchnorm", [x, mean, variance, scale, offset]):
        x = convert_to_tensor(x, name="x")
        factor = m.rsqrt(m.add_v2(variance, variance_epsilon, "add"))
        factor = factor if scale is None else factor * scale
        scaled, mean = x * m.cast(factor, x.dtype), convert_to_tensor(mean, factor.dtype)
        shift = -mean * factor if offset is None else offset - mean * factor
        return m.add_v2(scaled, m.cast(shift, x.dtype), "add")


def weighted_moments(
    x: TensorLike,
    axes: TensorLike,
    frequency_weights: TensorLike,
    name: str | None = None,
    keep_dims: bool | None = None,
    keepdims: bool | None = None,
) -> tuple[Tensor, Tensor]:
    """The mean and the variance over `axes`, with each element counted by its weight."""
    keep = either_name("keepdims", keepdims, "keep_dims", keep_dims)
    with composite(name, "weighted_moments", [x, frequency_weights]):
        x = convert_to_tensor(x, name="x")
        wide = widened(x)
        weights = m.cast(frequency_weights, wide.dtype) + arrays.zeros_like(wide)

        def average(values: Tensor, keep: bool | None) -> Tensor:
            total = reduce_sum(weights * values, axes, keep)
            return m.div_no_nan(total, reduce_sum(weights, axes, keep))

        variance = average(m.squared_difference(wide, average(wide, True)), keep)
        first, second = ("Mul_1", "Mul_3") if keep else ("Squeeze", "Squeeze_1")
        mean = named(m.cast(average(wide, keep), x.dtype), first, "div_no_nan_2")
        return mean, named(m.cast(variance, x.dtype), second, "div_no_nan_1")


def _count(x: Tensor, axes: TensorLike) -> Tensor:
    """How many elements a reduction over `axes` takes together."""
    along = convert_to_tensor(axes, dtype_hint="int32") % arrays.rank(x)
    return m.cast(reduce_prod(gather(arrays.shape(x), m.cast(along, "int32"))), x.dtype)


def sufficient_statistics(
    x: TensorLike,
    axes: TensorLike,
    shift: TensorLike | None = None,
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
        with hidden():
            count = named(
                _count(x, axes), "Const" if x.shape.is_fully_defined() else "count", "Cast.*"
            )
        total = reduce_sum(centred, axes, keep, "mean_ss")
        return count, total, reduce_sum(m.square(centred), axes, keep, "var_ss"), shift


def normalize_moments(
    counts: TensorLike,
    mean_ss: TensorLike,
    variance_ss: TensorLike,
    shift: TensorLike | None,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The mean and the variance, from what `sufficient_statistics` gives."""
    with name_scope(name, "normalize", [counts, mean_ss, variance_ss, shift]):
        share = m.reciprocal(counts, "divisor")
        centre = m.multiply(mean_ss, share, "mean" if shift is None else "shifted_mean")
        mean = centre if shift is None else m.add(centre, shift, "mean")
        return mean, m.subtract(m.multiply(variance_ss, share), m.square(centre), "variance")


def count_per_channel(x: Tensor, statistic: Tensor) -> Tensor:
    return m.cast(arrays.size(x) // m.maximum(arrays.size(statistic), 1), statistic.dtype)


def unbiased(variance: Tensor, x: Tensor) -> Tensor:
    """Bessel's correction, for variances that between them cover all of `x`."""
    count = count_per_channel(x, variance)
    return m.multiply(variance, count / m.maximum(count - 1, 1))


def batch_norm_with_global_normalization(
    t: TensorLike | None = None,
    m: TensorLike | None = None,
    v: TensorLike | None = None,
    beta: TensorLike | None = None,
    gamma: TensorLike | None = None,
    variance_epsilon: TensorLike | None = None,
    scale_after_normalization: bool | None = None,
    name: str | None = None,
    input: TensorLike | None = None,
    mean: TensorLike | None = None,
    variance: TensorLike | None = None,
) -> Tensor:
    """`batch_normalization`, which uses `gamma` only if `scale_after_normalization` is set."""
    return batch_normalization(
        required_name("input", input, "t", t),
        required_name("mean", mean, "m", m),
        required_name("variance", variance, "v", v),
        beta,
        gamma if scale_after_normalization else None,
        required("variance_epsilon", variance_epsilon),
        name,
    )
