"""Initializers of filters whose circular convolution keeps the norm of its input.

They follow Xiao et al., "Dynamical Isometry and a Mean Field Theory of CNNs" (2018).
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import ClassVar

from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike
from graphflow._src.ops import arrays, elementwise, linalg, random, solvers
from graphflow._src.ops.elementwise import cast
from graphflow._src.variables.initializers import OfFloats, Sizes
from graphflow_format.ir.dtypes import DType, float32


@dataclass(eq=False)
class _OrthogonalFilter(OfFloats):
    gain: float = 1.0
    seed: int | None = None
    dtype: DTypeLike = float32
    _spatial_ranks: ClassVar[tuple[int, ...]]

    def _sizes(self, shape: Sizes) -> tuple[list[int], int, int]:
        """The window, and the numbers of input and output channels."""
        sizes = [int(size) for size in shape]
        if len(sizes) - 2 not in self._spatial_ranks:
            raise ValueError(f"{type(self).__name__} cannot make a filter of shape {sizes}")
        *window, inputs, outputs = sizes
        if inputs > outputs:
            raise ValueError(f"A filter of shape {sizes} has more inputs than outputs")
        return window, inputs, outputs

    def _rotation(self, size: int, dtype: DType, draw: int = 0) -> Tensor:
        """A uniformly drawn orthogonal matrix. Under a seed, each `draw` gives another."""
        seed = None if self.seed is None else self.seed + draw
        q, r = solvers.qr(random.normal([size, size], dtype=dtype, seed=seed))
        return q * elementwise.sign(linalg.diag_part(r))


class ConvolutionDeltaOrthogonal(_OrthogonalFilter):
    """An orthogonal matrix at the centre of the window, and zeros around it."""

    _spatial_ranks = (1, 2, 3)

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        window, inputs, outputs = self._sizes(shape)
        centre = self.gain * self._rotation(outputs, dtype)[:inputs]
        margins = [[(size - 1) // 2, size // 2] for size in window]
        return arrays.pad(centre[(None,) * len(window)], [*margins, [0, 0], [0, 0]])


class _Spread(_OrthogonalFilter):
    """Starts from one tap. Each step delays a random subspace of the channels along one axis."""

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        window, inputs, outputs = self._sizes(shape)
        taps = (self.gain * self._rotation(outputs, dtype)[:inputs])[(None,) * len(window)]
        steps = itertools.product(range(1, max(window)), range(len(window)))
        for draw, axis in enumerate((axis for at, axis in steps if at < window[axis]), 1):
            seed = None if self.seed is None else self.seed - draw
            chosen = cast(random.normal([outputs], dtype=dtype, seed=seed) > 0, dtype)
            basis = self._rotation(outputs, dtype, draw) * chosen
            delayed = linalg.tensordot(taps, linalg.matmul(basis, basis, transpose_b=True), 1)
            before = [[int(at == axis), 0] for at in range(len(window) + 2)]
            after = [pair[::-1] for pair in before]
            taps = arrays.pad(taps - delayed, after) + arrays.pad(delayed, before)
        return taps


class ConvolutionOrthogonal1D(_Spread):
    """A random orthogonal filter for `conv1d`."""

    _spatial_ranks = (1,)


class ConvolutionOrthogonal2D(_Spread):
    """A random orthogonal filter for `conv2d`."""

    _spatial_ranks = (2,)


class ConvolutionOrthogonal3D(_Spread):
    """A random orthogonal filter for `conv3d`."""

    _spatial_ranks = (3,)


convolutional_delta_orthogonal = ConvolutionDeltaOrthogonal
convolutional_orthogonal_1d = ConvolutionOrthogonal1D
convolutional_orthogonal_2d = ConvolutionOrthogonal2D
convolutional_orthogonal_3d = ConvolutionOrthogonal3D
