"""Linear operators that are made of others, or of a few numbers. Each is held as a dense matrix."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import ClassVar

from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.ops import arrays, linalg, solvers
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.complex import conj
from graphflow._src.ops.diagonals import diagonal_offsets
from graphflow._src.ops.indexing import gather, where_v2
from graphflow._src.ops.linear_operators import LinearOperator, LinearOperatorDiag
from graphflow._src.ops.linear_operators import LinearOperatorFullMatrix as Operator
from graphflow._src.ops.reductions import reduce_sum
from graphflow_format.ir.dtypes import complex64, complex_of, float32
from graphflow_format.ops.complex import SUFFIXES

Hint = bool | None


class _OfOperators(Operator):
    def __init__(
        self,
        operators: Sequence[LinearOperator],
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
    ) -> None:
        self.operators = list(operators)
        if not self.operators:
            raise ValueError("Expected at least one operator")
        matrix = functools.reduce(self._joined, [x.to_dense() for x in self.operators])
        super().__init__(
            matrix, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name or ""
        )

    def _joined(self, a: Tensor, b: Tensor) -> Tensor:
        raise NotImplementedError


class LinearOperatorComposition(_OfOperators):
    """The product of some operators."""

    def _joined(self, a: Tensor, b: Tensor) -> Tensor:
        return linalg.matmul(a, b)


def _kronecker(a: Tensor, b: Tensor) -> Tensor:
    blocks = a[..., :, None, :, None] * b[..., None, :, None, :]
    sides = [arrays.dimension(a, axis) * arrays.dimension(b, axis) for axis in (-2, -1)]
    return arrays.reshape(blocks, arrays.concat([arrays.shape(blocks)[:-4], sides], 0))


class LinearOperatorKronecker(_OfOperators):
    """The Kronecker product of some operators."""

    def _joined(self, a: Tensor, b: Tensor) -> Tensor:
        return _kronecker(a, b)


class LinearOperatorBlockDiag(_OfOperators):
    """Some square operators along a diagonal."""

    def _joined(self, a: Tensor, b: Tensor) -> Tensor:
        def padded(x: Tensor, before: TensorLike, after: TensorLike) -> Tensor:
            return arrays.pad(x, [[0, 0]] * (len(x.shape) - 2) + [[before, after]] * 2)

        return padded(a, 0, arrays.dimension(b, -1)) + padded(b, arrays.dimension(a, -1), 0)


class _OfOperator(Operator):
    def __init__(
        self,
        operator: LinearOperator,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
    ) -> None:
        self.operator = operator
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        super().__init__(self._changed(operator.to_dense()), *hints, name or "")

    def _changed(self, matrix: Tensor) -> Tensor:
        raise NotImplementedError


class LinearOperatorAdjoint(_OfOperator):
    """The transpose of an operator."""

    def _changed(self, matrix: Tensor) -> Tensor:
        return linalg.adjoint(matrix)


class LinearOperatorInversion(_OfOperator):
    """The inverse of an operator."""

    def _changed(self, matrix: Tensor) -> Tensor:
        return solvers.matrix_inverse(matrix)


class LinearOperatorLowRankUpdate(Operator):
    """`base_operator + u @ diag(diag_update) @ transpose(v)`, where `v` is by default `u`."""

    def __init__(
        self,
        base_operator: LinearOperator,
        u: TensorLike,
        diag_update: TensorLike | None = None,
        v: TensorLike | None = None,
        is_diag_update_positive: Hint = None,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorLowRankUpdate",
    ) -> None:
        self.base_operator, self.is_diag_update_positive = base_operator, is_diag_update_positive
        self.u, self.v = (
            convert_to_tensor(x, base_operator.dtype) for x in (u, u if v is None else v)
        )
        left = self.u
        if diag_update is not None:
            left *= convert_to_tensor(diag_update, left.dtype)[..., None, :]
        matrix = base_operator.add_to_tensor(linalg.matmul(left, self.v, adjoint_b=True))
        super().__init__(
            matrix, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name
        )


class LinearOperatorScaledIdentity(LinearOperatorDiag):
    """Identity matrices, each times a `multiplier`."""

    def __init__(
        self,
        num_rows: TensorLike,
        multiplier: TensorLike,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: bool = True,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorScaledIdentity",
    ) -> None:
        self.multiplier = convert_to_tensor(multiplier, name="multiplier")
        diag = self.multiplier[..., None] * arrays.ones([num_rows], self.multiplier.dtype)
        super().__init__(
            diag, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name
        )


class LinearOperatorZeros(Operator):
    """Matrices of zeros."""

    def __init__(
        self,
        num_rows: TensorLike,
        num_columns: TensorLike | None = None,
        batch_shape: TensorLike | None = None,
        dtype: DTypeLike | None = None,
        is_non_singular: bool = False,
        is_self_adjoint: bool = True,
        is_positive_definite: bool = False,
        is_square: bool = True,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorZeros",
    ) -> None:
        matrix = arrays.zeros_like(linalg.eye(num_rows, num_columns, batch_shape, dtype or float32))
        super().__init__(
            matrix, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name
        )


class LinearOperatorHouseholder(Operator):
    """Reflections in the planes that some vectors are normal to."""

    def __init__(
        self,
        reflection_axis: TensorLike,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorHouseholder",
    ) -> None:
        axis = self.reflection_axis = convert_to_tensor(reflection_axis, name="reflection_axis")
        share = axis / reduce_sum(axis * conj(axis), -1, True)
        identity = linalg.eye(arrays.dimension(axis, -1), dtype=axis.dtype)
        matrix = identity - 2 * share[..., None] * conj(axis)[..., None, :]
        super().__init__(
            matrix, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name
        )


class LinearOperatorToeplitz(Operator):
    """Matrices that are constant along each diagonal, from their first column and row."""

    def __init__(
        self,
        col: TensorLike,
        row: TensorLike,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorToeplitz",
    ) -> None:
        self.col, self.row = convert_to_tensor(col, name="col"), convert_to_tensor(row, name="row")
        offsets = diagonal_offsets(*[arrays.dimension(self.col, -1)] * 2)
        above, below = (gather(x, abs(offsets), axis=-1) for x in (self.row, self.col))
        matrix = where_v2(offsets > 0, above, below)
        super().__init__(
            matrix, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name
        )


class LinearOperatorCirculant(Operator):
    """Matrices that convolve around a circle, from the Fourier transform of their kernel."""

    block_depth: ClassVar[int] = 1

    def __init__(
        self,
        spectrum: TensorLike,
        input_output_dtype: DTypeLike = complex64,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: bool = True,
        name: str = "LinearOperatorCirculant",
    ) -> None:
        given = convert_to_tensor(spectrum, name="spectrum")
        self.spectrum = m.cast(given, complex_of(given.dtype.real_dtype))
        kernel = apply(f"IFFT{SUFFIXES[self.block_depth]}", self.spectrum)
        blocks = self._kernel = m.cast(kernel, input_output_dtype)
        batch = len(kernel.shape) - self.block_depth
        sides = [arrays.dimension(kernel, axis) for axis in range(-self.block_depth, 0)]
        for number, side in enumerate(sides):
            blocks = gather(blocks, -diagonal_offsets(side, side) % side, axis=batch + 2 * number)
        pairs = range(batch, len(blocks.shape))
        blocks = arrays.transpose(blocks, [*range(batch), *pairs[::2], *pairs[1::2]])
        sizes = arrays.concat([arrays.shape(kernel)[:batch], [math.prod(sides)] * 2], 0)
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        super().__init__(arrays.reshape(blocks, sizes), *hints, name)

    def convolution_kernel(self, name: str = "convolution_kernel") -> Tensor:
        """The inverse Fourier transform of the spectrum."""
        return arrays.identity(self._kernel, name)


class LinearOperatorCirculant2D(LinearOperatorCirculant):
    """The same for a kernel of two axes, and vectors that are flattened images."""

    block_depth = 2


class LinearOperatorCirculant3D(LinearOperatorCirculant):
    """The same for a kernel of three axes, and vectors that are flattened volumes."""

    block_depth = 3
