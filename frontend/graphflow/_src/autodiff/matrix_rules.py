"""Gradients of factorizations and solvers. `g` is the gradient of the output `z`."""

from __future__ import annotations

from graphflow._src.autodiff.table import by_input, no_gradient, sum_to, whole
from graphflow._src.core.build import apply
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.ops import arrays
from graphflow._src.ops.complex import conj, real
from graphflow._src.ops.diagonals import diagonal_offsets, matrix_diag
from graphflow._src.ops.elementwise import cast, equal
from graphflow._src.ops.indexing import where_v2
from graphflow._src.ops.linalg import matmul, matrix_band_part
from graphflow._src.ops.linalg import matrix_transpose as transposed
from graphflow._src.ops.matrix_functions import matrix_square_root, neighbours
from graphflow._src.ops.reductions import reduce_max, reduce_sum
from graphflow._src.ops.sequences import roll
from graphflow._src.ops.solvers import matrix_inverse, matrix_solve, matrix_triangular_solve, svd

no_gradient("PyFunc PyFuncStateless")


def _real_input(op: Operation) -> Tensor:
    if op.inputs[0].dtype.is_complex:
        raise NotImplementedError(f"{op.type} has no gradient for complex matrices")
    return op.inputs[0]


def _offsets(x: Tensor) -> Tensor:
    """How far each element of a square matrix lies above the diagonal."""
    side = arrays.dimension(x, -1)
    return diagonal_offsets(side, side)


def _onto_lower(g: Tensor) -> Tensor:
    """From the gradient of a symmetric matrix, that of the triangle that it mirrors."""
    offsets = _offsets(g)
    return where_v2(offsets > 0, 0, g + where_v2(offsets < 0, transposed(g), 0))


def _mirrored(x: Tensor) -> Tensor:
    return where_v2(_offsets(x) > 0, transposed(x), x)


def _inverse(x: Tensor) -> Tensor:
    """1 / x, but small where `x` is zero to within rounding."""
    return where_v2(equal(x, 0), 0, x / (x * x + 1e-20))


def _inverse_gaps(values: Tensor) -> Tensor:
    return _inverse(values[..., None, :] - values[..., None])


by_input("MatrixInverse", lambda g, z, x: -matmul(z, matmul(g, z, transpose_b=True), True))
by_input(
    "MatrixDeterminant", lambda g, z, x: (g * z)[..., None, None] * matrix_inverse(transposed(x))
)
whole("LogMatrixDeterminant")(
    lambda op, _, g: [g[..., None, None] * matrix_inverse(transposed(_real_input(op)))]
)


@whole("MatrixSolve")
def _solve(op: Operation, g: Tensor) -> list[Tensor]:
    matrix, rhs = op.inputs
    back = matrix_solve(transposed(matrix), g)
    return [sum_to(-matmul(back, op.outputs[0], transpose_b=True), matrix), sum_to(back, rhs)]


@whole("MatrixTriangularSolve")
def _triangular_solve(op: Operation, g: Tensor) -> list[Tensor]:
    (matrix, rhs), lower = op.inputs, op.get_attr("lower")
    back = matrix_triangular_solve(transposed(matrix), g, not lower)
    band = (-1, 0) if lower else (0, -1)
    triangle = matrix_band_part(-matmul(back, op.outputs[0], transpose_b=True), *band)
    return [sum_to(triangle, matrix), sum_to(back, rhs)]


def _cholesky(g: Tensor, z: Tensor, x: Tensor) -> Tensor:
    _real_input(z.op)
    half = matrix_triangular_solve(z, _mirrored(matmul(z, g, transpose_a=True)) / 2, adjoint=True)
    return _onto_lower(matrix_triangular_solve(z, transposed(half), adjoint=True))


by_input("Cholesky", _cholesky)


@whole("SelfAdjointEigV2")
def _eigen(op: Operation, g_values: Tensor, g_vectors: Tensor) -> list[Tensor]:
    _real_input(op)
    values, vectors = op.outputs
    middle = matrix_diag(g_values) + _inverse_gaps(values) * matmul(vectors, g_vectors, True)
    return [_onto_lower(matmul(vectors, matmul(middle, vectors, transpose_b=True)))]


@whole("Qr")
def _qr(op: Operation, g_q: Tensor, g_r: Tensor) -> list[Tensor]:
    x, (q, r) = _real_input(op), op.outputs
    if op.get_attr("full_matrices") and not x.shape[-2] <= x.shape[-1]:
        raise NotImplementedError("qr with full_matrices has no gradient for tall matrices")
    # The columns beyond the square part of a wide matrix follow from q.
    side = arrays.dimension(q, -1)
    square, g_square, g_beyond = r[..., :side], g_r[..., :side], g_r[..., side:]
    g_q += matmul(x[..., side:], g_beyond, transpose_b=True)
    middle = _mirrored(matmul(square, g_square, transpose_b=True) - matmul(g_q, q, True))
    solved = matrix_triangular_solve(square, transposed(g_q + matmul(q, middle)), lower=False)
    return [arrays.concat([transposed(solved), matmul(q, g_beyond)], -1)]


def _through_basis(s: Tensor, basis: Tensor, g: Tensor) -> tuple[Tensor, Tensor]:
    """The first columns of u or v, and its gradient's share of `gradient @ other basis`."""
    count, row = arrays.dimension(s, -1), s[..., None, :]
    first, g_first = basis[..., :count], g[..., :count]
    turn = matmul(first, g_first, transpose_a=True)
    within = _inverse_gaps(s) * _inverse(row + s[..., None]) * (turn - transposed(turn)) * row
    completion = matmul(basis[..., count:], matmul(g[..., count:], first, transpose_a=True))
    outside = (g_first - matmul(first, turn) - completion) * _inverse(row)
    return first, matmul(first, within) + outside


@whole("Svd")
def _svd(op: Operation, g_s: Tensor, *g_bases: Tensor) -> list[Tensor]:
    if not g_bases:
        _, u, v = svd(op.inputs[0])
        return [matmul(conj(u) * cast(real(g_s), u.dtype)[..., None, :], v, transpose_b=True)]
    _real_input(op)
    s, *bases = op.outputs
    (u, left), (v, right) = map(_through_basis, [s, s], bases, g_bases)
    left += u * g_s[..., None, :]
    return [matmul(left, v, transpose_b=True) + matmul(u, right, transpose_b=True)]


def _square_root(g: Tensor, z: Tensor, x: Tensor) -> Tensor:
    """The `y` for which `transposed(z) @ y + y @ transposed(z)` is `g`.

    It is a corner of the root of a block matrix, in which `g` has the scale of `x`.
    """
    size, g_size = (reduce_max(abs(a), [-2, -1], keepdims=True) for a in (x, g))
    scale = arrays.stop_gradient(cast(where_v2(g_size > 0, g_size / size, 1), g.dtype))
    x, side = transposed(x), arrays.dimension(x, -1)
    rows = [x, g / scale], [arrays.zeros_like(x), x]
    blocks = arrays.concat([arrays.concat(row, -1) for row in rows], -2)
    return matrix_square_root(blocks)[..., :side, side:] * scale


by_input("MatrixSquareRoot", _square_root)
no_gradient("Lu")


@whole("TridiagonalSolve")
def _tridiagonal_solve(op: Operation, g: Tensor) -> list[Tensor]:
    above, main, below = arrays.unstack(op.inputs[0], 3, -2)
    flipped = arrays.stack([roll(below, -1, -1), main, roll(above, 1, -1)], -2)
    back = apply("TridiagonalSolve", flipped, g, **op.node.attrs)
    return [-reduce_sum(back[..., None, :, :] * neighbours(op.outputs[0]), -1), back]
