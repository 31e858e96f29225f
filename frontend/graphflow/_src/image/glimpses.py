"""Windows at given places in images, for models of visual attention."""

from __future__ import annotations

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.naming import composite, named
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.image.geometry import extent
from graphflow._src.ops import arrays, random
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.indexing import gather, where_v2
from graphflow._src.ops.reductions import reduce_max, reduce_mean, reduce_min, reduce_std
from graphflow_format.ir.dtypes import float32, int32


def _noise(images: Tensor, shape: Tensor, uniform: bool) -> Tensor:
    """Over the range of each image, or with the mean and spread of each of its channels."""
    axes = [1, 2, 3] if uniform else [1, 2]
    low, high = reduce_min(images, axes, True), reduce_max(images, axes, True)
    if uniform:
        return random.uniform(shape, low, high)
    draws = random.normal(shape, reduce_mean(images, axes, True), reduce_std(images, axes, True))
    return m.minimum(m.maximum(draws, low), high)


def extract_glimpse(
    input: TensorLike,
    size: TensorLike,
    offsets: TensorLike,
    centered: bool = True,
    normalized: bool = True,
    uniform_noise: bool = True,
    name: str | None = None,
) -> Tensor:
    """A window of `size` from each image, around that image's (y, x) in `offsets`.

    What lies outside the image is noise. The result has no gradient.
    """
    with composite(name, "ExtractGlimpse", [input, size, offsets]):
        images = arrays.ensure_shape(convert_to_tensor(input, float32), [None] * 4)
        places = arrays.ensure_shape(convert_to_tensor(offsets, float32), [images.shape[0], 2])
        lengths = arrays.unstack(convert_to_tensor(size, int32), 2)
        x, inside = images, []
        for axis, (whole, length) in enumerate(zip(extent(images), lengths, strict=True), 1):
            side = m.to_float(whole)
            centre = places[:, axis - 1 : axis] * (side if normalized else 1)
            centre = centre / 2 + side / 2 if centered else centre
            at = m.to_int32(centre - m.to_float(length) / 2) + arrays.range(length)
            inside.append((at >= 0) & (at < whole))
            x = gather(x, where_v2(inside[-1], at, 0), axis=axis, batch_dims=1)
        seen = inside[0][:, :, None, None] & inside[1][:, None, :, None]
        filled = where_v2(seen, x, _noise(images, arrays.shape(x), uniform_noise))
        return named(arrays.stop_gradient(filled))
