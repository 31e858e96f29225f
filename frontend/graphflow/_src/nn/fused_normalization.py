"""The normalisations that are one op: fused batch norm, and local response normalisation."""

from __future__ import annotations

import functools
from typing import TypedDict, Unpack

from graphflow._src.core.build import apply, convert_to_tensor, make_op
from graphflow._src.core.composites import decomposition
from graphflow._src.core.naming import reserve
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.nn.normalization import (
    LEAST_FUSED_EPSILON,
    batch_normalization,
    count_per_channel,
    unbiased,
    widened,
)
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.linalg import matmul
from graphflow._src.ops.reductions import reduce_mean, reduce_sum
from graphflow_format.ir.dtypes import float32


def _outer_axes(data_format: str) -> list[int]:
    return [axis for axis, letter in enumerate(data_format) if letter != "C"]


def _along_channels(data_format: str, x: Tensor, *vectors: Tensor) -> list[Tensor]:
    """Vectors with an element for each channel, shaped to broadcast against `x`."""
    sizes = [-1 if letter == "C" else 1 for letter in data_format]
    channels = x.shape.with_rank(len(data_format))[data_format.index("C")]
    for vector in vectors:
        vector.shape.assert_is_compatible_with([channels])
    return [arrays.reshape(m.cast(vector, x.dtype), sizes) for vector in vectors]


def _wide(x: Tensor, data_format: str) -> Tensor:
    return widened(arrays.ensure_shape(x, [None] * len(data_format)))


def batch_statistics(x: Tensor, data_format: str) -> tuple[Tensor, Tensor]:
    """The mean and the biased variance of each channel."""
    wide, axes = _wide(x, data_format), _outer_axes(data_format)
    mean = reduce_mean(wide, axes)
    (centre,) = _along_channels(data_format, wide, arrays.stop_gradient(mean))
    return mean, reduce_mean(m.squared_difference(wide, centre), axes)


def _batch_norm(
    has_spare_output: bool,
    x: Tensor,
    scale: Tensor,
    offset: Tensor,
    *moving: Tensor,
    epsilon: float,
    data_format: str,
    is_training: bool,
) -> list[Tensor]:
    """The result, the statistics to report, and those that it used, which are for its gradient."""
    wide = _wide(x, data_format)
    mean, variance = batch_statistics(x, data_format) if is_training else moving
    mu, sigma, beta, gamma = _along_channels(data_format, wide, mean, variance, offset, scale)
    if not is_training:
        mu, sigma = arrays.stop_gradient(mu), arrays.stop_gradient(sigma)
    y = m.cast(batch_normalization(wide, mu, sigma, beta, gamma, epsilon), x.dtype)
    reported = mean, unbiased(variance, x) if is_training else variance
    spare = arrays.zeros([], scale.dtype)
    results = [y, *map(arrays.stop_gradient, reported), mean, variance]
    return [*results, spare] if has_spare_output else results


def batch_norm_gradients(
    g: Tensor,
    x: Tensor,
    scale: Tensor,
    *statistics: Tensor,
    epsilon: float,
    data_format: str,
    is_training: bool,
) -> list[Tensor]:
    """The gradients of `x`, the scale and the offset, given the statistics that were used."""
    axes, (mean, variance) = _outer_axes(data_format), statistics[:2]
    slope, wide = _wide(g, data_format), _wide(x, data_format)
    inverse = m.rsqrt(m.cast(variance, wide.dtype) + epsilon)
    factor, centre = _along_channels(data_format, wide, inverse * m.cast(scale, wide.dtype), mean)
    centred = wide - centre
    of_offset, of_scale = reduce_sum(slope, axes), reduce_sum(slope * centred, axes) * inverse
    if is_training:  # `x` moves its own mean and variance too
        count = count_per_channel(x, of_offset)
        shift, tilt = _along_channels(
            data_format, wide, of_offset / count, of_scale * inverse / count
        )
        slope = slope - shift - centred * tilt
    of_vectors = (m.cast(part, scale.dtype) for part in (of_scale, of_offset))
    return [m.cast(slope * factor, x.dtype), *of_vectors]


class _Settings(TypedDict):
    epsilon: float
    data_format: str
    is_training: bool


def _batch_norm_grad(
    g: Tensor, x: Tensor, scale: Tensor, *kept: Tensor, **attrs: Unpack[_Settings]
) -> list[Tensor]:
    unused = arrays.zeros([0], scale.dtype)
    return [*batch_norm_gradients(g, x, scale, *kept, **attrs), unused, unused]


for _version in ("", "V2", "V3"):
    decomposition(f"FusedBatchNorm{_version}")(functools.partial(_batch_norm, _version == "V3"))
    decomposition(f"FusedBatchNormGrad{_version}")(_batch_norm_grad)


def fused_batch_norm(
    x: TensorLike,
    scale: TensorLike,
    offset: TensorLike,
    mean: TensorLike | None = None,
    variance: TensorLike | None = None,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
    is_training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Batch normalisation of images in one op, by the batch's statistics or by the given ones.

    It gives the result, the mean and the unbiased variance. The last two pass on no gradient.
    """
    if not is_training and (mean is None or variance is None):
        raise ValueError("fused_batch_norm needs a mean and a variance when is_training is False")
    reserve(*("Const" for given in (mean, variance) if given is None))
    with name_scope(name, "FusedBatchNormV3", [x, scale, offset]) as scope:
        x = convert_to_tensor(x, name="x")
        dtype = float32 if x.dtype.size < 4 else x.dtype
        given = {"scale": scale, "offset": offset, "mean": mean, "variance": variance}
        vectors = [convert_to_tensor([] if v is None else v, dtype, k) for k, v in given.items()]
        y, batch_mean, batch_variance, *_ = make_op(
            "FusedBatchNormV3",
            x,
            *vectors,
            epsilon=max(epsilon, LEAST_FUSED_EPSILON),
            data_format=data_format,
            is_training=is_training,
            name=scope,
        ).outputs
        return y, batch_mean, batch_variance


@decomposition("LRN")
def _lrn(x: Tensor, depth_radius: int, bias: float, alpha: float, beta: float) -> Tensor:
    # One product with a band of ones sums each channel's neighbours.
    channels = arrays.range(arrays.dimension(x, 3))
    band = m.cast(abs(channels[:, None] - channels) <= depth_radius, x.dtype)
    flat = arrays.reshape(m.square(x), [-1, arrays.dimension(x, 3)])
    nearby = arrays.reshape(matmul(flat, band), arrays.shape(x))
    return x * (bias + alpha * nearby) ** -beta


def local_response_normalization(
    input: TensorLike,
    depth_radius: int = 5,
    bias: float = 1,
    alpha: float = 1,
    beta: float = 0.5,
    name: str | None = None,
) -> Tensor:
    """Divides each element by a power of the sum of squares of its neighbouring channels."""
    attrs = {"depth_radius": depth_radius, "bias": bias, "alpha": alpha, "beta": beta}
    return apply("LRN", input, name=name, **attrs)


lrn = local_response_normalization
