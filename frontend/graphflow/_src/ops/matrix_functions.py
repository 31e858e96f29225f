"""Functions of square matrices, and tridiagonal matrices, over the last two axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from graphflow._src.core.build import apply, convert_to_tensor, make_op
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.diagonals import matrix_diag_part
from graphflow._src.ops.flow import while_loop
from graphflow._src.ops.indexing import where_v2
from graphflow._src.ops.linalg import eye, matmul, matrix_transpose, norm
from graphflow._src.ops.reductions import reduce_max, reduce_sum
from graphflow._src.ops.sequences import roll
from graphflow._src.ops.solvers import matrix_solve
from graphflow_format.ir.dtypes import HALVES, float32, int32

# Padé's approximant of this degree is exact in float64 up to this 1-norm (Higham, 2005).
_DEGREE, _LARGEST_NORM = 7, 0.95
_PADE = [math.comb(_DEGREE, k) / math.perm(2 * _DEGREE, k) for k in range(_DEGREE + 1)]


def expm(input: TensorLike, name: str | None = None) -> Tensor:
    """The exponential of each matrix, by scaling and squaring."""
    with name_scope(name, "matrix_exponential", [input]):
        given = convert_to_tensor(input, name="input")
        x = m.cast(given, float32) if given.dtype in HALVES else given
        size = arrays.stop_gradient(reduce_max(reduce_sum(abs(x), -2, True), -1, True))
        halvings = m.ceil(m.log(size / _LARGEST_NORM) / math.log(2))
        halvings = where_v2(m.is_finite(halvings) & (halvings > 0), halvings, 0)
        scaled = x * m.cast(0.5**halvings, x.dtype)
        square, power = matmul(scaled, scaled), eye(arrays.dimension(x, -1), dtype=x.dtype)
        even, odd = _PADE[0] * power, _PADE[1] * power
        for k in range(2, _DEGREE, 2):
            power = matmul(power, square)
            even, odd = even + _PADE[k] * power, odd + _PADE[k + 1] * power
        odd = matmul(scaled, odd)

        def squared(done: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
            result = where_v2(done < halvings, matmul(y, y), y)
            result.set_shape(y.shape)
            return done + 1, result

        start = arrays.zeros([], size.dtype), matrix_solve(even - odd, even + odd)
        _, result = while_loop(lambda done, y: done < reduce_max(halvings), squared, start)
        exponential: Tensor = m.cast(result, given.dtype)
        return exponential


def logm(input: TensorLike, name: str | None = None) -> Tensor:
    """The principal logarithm of each complex matrix, or NaN for a singular one."""
    return apply("MatrixLogarithm", input, name=name)


def matrix_square_root(input: TensorLike, name: str | None = None) -> Tensor:
    """The principal square root of each matrix, or NaN for a real one that has no real root."""
    return apply("MatrixSquareRoot", input, name=name)


class Lu(NamedTuple):
    """The two triangular factors in one matrix, and the order of the rows that they multiply to."""

    lu: Tensor
    p: Tensor


def lu(input: TensorLike, output_idx_type: DTypeLike = int32, name: str | None = None) -> Lu:
    """The LU factorization of each matrix, with partial pivoting. L has ones on its diagonal."""
    return Lu(*make_op("Lu", input, output_idx_type=output_idx_type, name=name).outputs)


def normalize(
    tensor: TensorLike,
    ord: float | str = "euclidean",
    axis: int | Sequence[int] | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The tensor divided by its `norm`, and that norm at the tensor's rank."""
    with name_scope(name, "normalize", [tensor]):
        x = convert_to_tensor(tensor)
        size = norm(x, ord, axis, True)
        return x / size, size


def _padded(x: Tensor, before: int, after: int) -> Tensor:
    """With zeros at the ends of the last axis."""
    zero = arrays.zeros(arrays.concat([arrays.shape(x)[:-1], [1]], 0), x.dtype)
    return arrays.concat([*[zero] * before, x, *[zero] * after], -1)


def _compact(diagonals: TensorLike, diagonals_format: str) -> Tensor:
    """[..., 3, side]: the diagonal above with a spare end, the main one, and that below."""
    if diagonals_format == "compact":
        return convert_to_tensor(diagonals)
    if diagonals_format == "matrix":
        x = convert_to_tensor(diagonals)
        return arrays.stack([matrix_diag_part(roll(x, shift, -1)) for shift in (-1, 0, 1)], -2)
    if diagonals_format != "sequence":
        raise ValueError(f"There is no diagonals_format {diagonals_format!r}")
    if not isinstance(diagonals, (list, tuple)) or len(diagonals) != 3:
        raise ValueError("The format 'sequence' needs a list of three diagonals")
    above, main, below = map(convert_to_tensor, diagonals)
    is_short = [not x.shape[-1].is_compatible_with(main.shape[-1]) for x in (above, below)]
    return arrays.stack([_padded(above, 0, is_short[0]), main, _padded(below, is_short[1], 0)], -2)


def neighbours(x: Tensor) -> Tensor:
    """[..., 3, side, column]: the next row of each row, itself and the one before, or zeros."""
    rows = _padded(matrix_transpose(x), 1, 1)
    return matrix_transpose(arrays.stack([rows[..., 2:], rows[..., 1:-1], rows[..., :-2]], -3))


def tridiagonal_matmul(
    diagonals: TensorLike,
    rhs: TensorLike,
    diagonals_format: str = "compact",
    name: str | None = None,
) -> Tensor:
    """The product of tridiagonal matrices, in a format of `tridiagonal_solve`, with `rhs`."""
    with name_scope(name, "TridiagonalMatMul", [diagonals, rhs]):
        bands = _compact(diagonals, diagonals_format)
        return reduce_sum(bands[..., None] * neighbours(convert_to_tensor(rhs, bands.dtype)), -3)


def tridiagonal_solve(
    diagonals: TensorLike,
    rhs: TensorLike,
    diagonals_format: str = "compact",
    transpose_rhs: bool = False,
    conjugate_rhs: bool = False,
    name: str | None = None,
    partial_pivoting: bool = True,
) -> Tensor:
    """The solution of tridiagonal systems, for vectors or matrices. It always pivots.

    The three diagonals, from above to below, are a "sequence", or the rows of a "compact" tensor,
    or are taken from a "matrix".
    """
    with name_scope(name, "tridiagonal_solve", [diagonals, rhs]):
        bands = _compact(diagonals, diagonals_format)
        b = convert_to_tensor(rhs, bands.dtype)
        is_vector = b.type.rank is not None and b.type.rank + 1 == bands.type.rank
        b = b[..., None] if is_vector else matrix_transpose(b) if transpose_rhs else b
        x = apply("TridiagonalSolve", bands, b, partial_pivoting=partial_pivoting)
        return x[..., 0] if is_vector else matrix_transpose(x) if transpose_rhs else x
