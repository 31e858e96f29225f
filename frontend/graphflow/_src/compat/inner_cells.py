"""The private helpers of TensorFlow's RNN modules, which programs' copies of its cells import."""

from __future__ import annotations

from collections.abc import Sequence

from graphflow._src.core import nest
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import InitializerLike, ShapeLike
from graphflow._src.ops import arrays
from graphflow._src.rnn.base import affine, require_cell, width
from graphflow._src.variables.initializers import Zeros
from graphflow._src.variables.scopes import get_variable
from graphflow_format.ir.shapes import Dim


class Linear:
    """Makes a kernel and a bias that fit `args`, and applies them to each call's matrices."""

    def __init__(
        self,
        args: Tensor | Sequence[Tensor],
        output_size: int,
        build_bias: bool,
        bias_initializer: InitializerLike | None = None,
        kernel_initializer: InitializerLike | None = None,
    ) -> None:
        parts = nest.flatten(args)
        rows, dtype = sum(width(x.shape) for x in parts), parts[0].dtype
        self._weights = get_variable("kernel", [rows, output_size], dtype, kernel_initializer)
        start = bias_initializer or Zeros
        self._biases = get_variable("bias", [output_size], dtype, start) if build_bias else None

    def __call__(self, args: Tensor | Sequence[Tensor]) -> Tensor:
        return affine(nest.flatten(args), self._weights, self._biases)


def assert_like_rnncell(cell_name: str, cell: object) -> None:
    """Raise TypeError unless `cell` can be used as an RNNCell."""
    require_cell(cell, cell_name)


def joined_shapes(
    prefix: Tensor | ShapeLike, suffix: Tensor | ShapeLike, static: bool = False
) -> Tensor | list[Dim]:
    """Two sizes or shapes as one shape: a tensor, or with `static` a list of what is known."""
    parts = [
        arrays.reshape(x, [-1]) if isinstance(x, Tensor) else TensorShape(x)
        for x in (prefix, suffix)
    ]
    if not static:
        return arrays.concat(parts, 0)
    shapes = (arrays.zeros(x).shape if isinstance(x, Tensor) else x for x in parts)
    return [size for shape in shapes for size in shape.as_list()]
