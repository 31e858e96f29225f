"""Layers that rearrange, repeat, pad and crop."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar, Unpack

from graphflow._src.core import nest
from graphflow._src.core.tensor import Tensor
from graphflow._src.keras import backend as K
from graphflow._src.keras.engine.arguments import data_format_of
from graphflow._src.keras.engine.layer import Layer
from graphflow._src.keras.typing import LayerOptions
from graphflow._src.layers.core import FlattenBase
from graphflow._src.layers.engine import InputSpec
from graphflow._src.layers.typing import Sizes
from graphflow._src.layers.windows import sizes_for_rank
from graphflow._src.ops import arrays

# One size for every side, one for both sides of each axis, or a pair for each axis.
Margins = int | Sequence[int | Sequence[int]]


class Flatten(FlattenBase, Layer):
    """Makes each example one vector. Channels that come first are moved last beforehand."""

    def __init__(self, data_format: str | None = None, **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        self.data_format = K.normalize_data_format(data_format)


class Reshape(Layer):
    """Gives each example another shape, in which one size may be -1."""

    def __init__(self, target_shape: Sequence[int], **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        self.target_shape = tuple(target_shape)

    def call(self, inputs: Tensor) -> Tensor:
        sizes, count = [int(size) for size in self.target_shape], inputs.shape[1:].num_elements()
        if count is not None:
            sizes = [count // max(-math.prod(sizes), 1) if size < 0 else size for size in sizes]
            if math.prod(sizes) != count:
                raise ValueError(
                    f"Layer {self.name} cannot give examples of shape {inputs.shape[1:]} the shape"
                    f" {self.target_shape}"
                )
        return arrays.reshape(inputs, [arrays.dimension(inputs, 0), *sizes])


class Permute(Layer):
    """Reorders the axes of each example, which count from 1."""

    def __init__(self, dims: Sequence[int], **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        if sorted(dims) != list(range(1, len(dims) + 1)):
            raise ValueError(f"dims must have each axis from 1 on once, not {dims}")
        self.dims, self.input_spec = tuple(dims), InputSpec(ndim=len(dims) + 1)

    def call(self, inputs: Tensor) -> Tensor:
        return arrays.transpose(inputs, [0, *self.dims])


class RepeatVector(Layer):
    """Makes each vector a sequence of `n` copies."""

    def __init__(self, n: int, **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        self.n, self.input_spec = n, InputSpec(ndim=2)

    def call(self, inputs: Tensor) -> Tensor:
        return K.repeat(inputs, self.n)


class _Spatial(Layer):
    rank: ClassVar[int]

    def __init__(
        self, data_format: str | None = "channels_last", **kwargs: Unpack[LayerOptions]
    ) -> None:
        super().__init__(**kwargs)
        self.data_format = data_format_of(data_format)
        self.input_spec = InputSpec(ndim=self.rank + 2)

    def _pairs(self, name: str, given: Margins) -> tuple[tuple[int, ...], ...]:
        """The sizes before and after each axis."""
        axes = given if isinstance(given, Sequence) and self.rank > 1 else [given] * self.rank
        if len(axes) != self.rank:
            raise ValueError(f"{name} must have an item for each of {self.rank} axes, not {given}")
        return tuple(
            sizes_for_rank(name, nest.flatten(x) * (1 if nest.is_nested(x) else 2), 2) for x in axes
        )

    def _margins(self, name: str, given: Margins) -> Margins:
        """A pair for each axis, or for a sequence just the pair."""
        pairs = self._pairs(name, given)
        return pairs[0] if self.rank == 1 else pairs


class _UpSampling(_Spatial):
    size: Sizes

    def call(self, inputs: Tensor) -> Tensor:
        return K.upsampled(inputs, sizes_for_rank("size", self.size, self.rank), self.data_format)


class UpSampling1D(_UpSampling):
    """Repeats each step `size` times."""

    rank = 1

    def __init__(self, size: int = 2, **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        (self.size,) = sizes_for_rank("size", size, 1)


class UpSampling2D(_UpSampling):
    """Enlarges images by whole factors, with "nearest" or "bilinear" interpolation."""

    rank = 2

    def __init__(
        self, size: Sizes = (2, 2), data_format: str | None = None, interpolation: str = "nearest",
        **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(data_format, **kwargs)
        self.size, self.interpolation = sizes_for_rank("size", size, 2), interpolation

    def call(self, inputs: Tensor) -> Tensor:
        height, width = sizes_for_rank("size", self.size, 2)
        return K.resize_images(inputs, height, width, self.data_format, self.interpolation)


class UpSampling3D(_UpSampling):
    """Enlarges volumes by whole factors, by repeating their elements."""

    rank = 3

    def __init__(
        self,
        size: Sizes = (2, 2, 2),
        data_format: str | None = None,
        **kwargs: Unpack[LayerOptions],
    ) -> None:
        super().__init__(data_format, **kwargs)
        self.size = sizes_for_rank("size", size, 3)


class _ZeroPadding(_Spatial):
    padding: Margins

    def call(self, inputs: Tensor) -> Tensor:
        margins = self._pairs("padding", self.padding)
        return K.spatial_padding(inputs, margins, self.data_format)


class _Cropping(_Spatial):
    cropping: Margins

    def call(self, inputs: Tensor) -> Tensor:
        margins = self._pairs("cropping", self.cropping)
        leading = [slice(None)] * K.spatial_axes(self.rank, self.data_format)[0]
        return inputs[(*leading, *(slice(before, -after or None) for before, after in margins))]


class ZeroPadding1D(_ZeroPadding):
    """Puts zeros around sequences."""

    rank = 1

    def __init__(self, padding: Margins = 1, **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        self.padding = self._margins("padding", padding)


class ZeroPadding2D(_ZeroPadding):
    """Puts zeros around images."""

    rank = 2

    def __init__(
        self,
        padding: Margins = (1, 1),
        data_format: str | None = None,
        **kwargs: Unpack[LayerOptions],
    ) -> None:
        super().__init__(data_format, **kwargs)
        self.padding = self._margins("padding", padding)


class ZeroPadding3D(_ZeroPadding):
    """Puts zeros around volumes."""

    rank = 3

    def __init__(
        self,
        padding: Margins = (1, 1, 1),
        data_format: str | None = None,
        **kwargs: Unpack[LayerOptions],
    ) -> None:
        super().__init__(data_format, **kwargs)
        self.padding = self._margins("padding", padding)


class Cropping1D(_Cropping):
    """Cuts the edges off sequences."""

    rank = 1

    def __init__(self, cropping: Margins = (1, 1), **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(**kwargs)
        self.cropping = self._margins("cropping", cropping)


class Cropping2D(_Cropping):
    """Cuts the edges off images."""

    rank = 2

    def __init__(
        self,
        cropping: Margins = ((0, 0), (0, 0)),
        data_format: str | None = None,
        **kwargs: Unpack[LayerOptions],
    ) -> None:
        super().__init__(data_format, **kwargs)
        self.cropping = self._margins("cropping", cropping)


class Cropping3D(_Cropping):
    """Cuts the edges off volumes."""

    rank = 3

    def __init__(
        self,
        cropping: Margins = ((1, 1), (1, 1), (1, 1)),
        data_format: str | None = None,
        **kwargs: Unpack[LayerOptions],
    ) -> None:
        super().__init__(data_format, **kwargs)
        self.cropping = self._margins("cropping", cropping)
