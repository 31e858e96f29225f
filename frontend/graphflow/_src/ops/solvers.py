"""Inverses, determinants, linear systems and factorizations, over the last two axes."""

from __future__ import annotations

from typing import Literal, NamedTuple, overload

from graphflow._src.core.build import apply, convert_alike, convert_to_tensor, make_op
from graphflow._src.core.composites import decomposition
from graphflow._src.core.naming import composite, hidden, named
from graphflow._src.core.scopes import graph_of, name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays, indexing
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.complex import real
from graphflow._src.ops.diagonals import matrix_diag_part
from graphflow._src.ops.linalg import eye, matmul, matrix_transpose
from graphflow._src.ops.reductions import reduce_max, reduce_sum
from graphflow._src.ops.sequences import roll


class Qr(NamedTuple):
    """An orthogonal factor and an upper triangular one."""

    q: Tensor
    r: Tensor


class LogMatrixDeterminant(NamedTuple):
    """A determinant as its sign and the logarithm of its magnitude."""

    sign: Tensor
    log_abs_determinant: Tensor


def _oriented(matrix: TensorLike, adjoint: bool) -> TensorLike:
    if not adjoint:
        return matrix
    with graph_of([matrix]).as_default(), hidden("adjoint"):
        return matrix_transpose(matrix, conjugate=True)


def _symmetric(matrix: TensorLike) -> Tensor:
    """The same values, with a gradient that the two triangles share equally."""
    x = convert_to_tensor(matrix)
    mean = (x + matrix_transpose(x, conjugate=True)) / 2
    return arrays.stop_gradient(x) + (mean - arrays.stop_gradient(mean))


def matrix_inverse(input: TensorLike, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The inverse of each square matrix, or with `adjoint` that of its transpose."""
    return apply("MatrixInverse", _oriented(input, adjoint), name=name)


def matrix_determinant(input: TensorLike, name: str | None = None) -> Tensor:
    """The determinant of each square matrix."""
    return apply("MatrixDeterminant", input, name=name)


def slogdet(input: TensorLike, name: str | None = None) -> LogMatrixDeterminant:
    """The sign of each determinant and the logarithm of its magnitude, which does not overflow."""
    return LogMatrixDeterminant(*make_op("LogMatrixDeterminant", input, name=name).outputs)


def logdet(matrix: TensorLike, name: str | None = None) -> Tensor:
    """The logarithm of the determinant of each symmetric positive definite matrix."""
    with name_scope(name, "logdet", [matrix]):
        return 2 * reduce_sum(m.log(real(matrix_diag_part(cholesky(matrix)))), -1)


def matrix_solve(
    matrix: TensorLike, rhs: TensorLike, adjoint: bool = False, name: str | None = None
) -> Tensor:
    """The `x` for which `matrix @ x` is `rhs`."""
    return apply("MatrixSolve", _oriented(matrix, adjoint), rhs, name=name)


def matrix_triangular_solve(
    matrix: TensorLike,
    rhs: TensorLike,
    lower: bool = True,
    adjoint: bool = False,
    name: str | None = None,
) -> Tensor:
    """The `x` for which `matrix @ x` is `rhs`, reading only one triangle of `matrix`."""
    oriented = _oriented(matrix, adjoint)
    return apply("MatrixTriangularSolve", oriented, rhs, lower=lower != adjoint, name=name)


def cholesky(input: TensorLike, name: str | None = None) -> Tensor:
    """The lower triangular `L` for which `L @ transpose(L)` is the positive definite `input`."""
    with name_scope(name, "Cholesky", [input]) as scope:
        return apply("Cholesky", _symmetric(input), name=scope)


def cholesky_solve(chol: TensorLike, rhs: TensorLike, name: str | None = None) -> Tensor:
    """The `x` for which `A @ x` is `rhs`, given the Cholesky factor of `A`."""
    with name_scope(name, "cholesky_solve", [chol, rhs]):
        return matrix_triangular_solve(chol, matrix_triangular_solve(chol, rhs), adjoint=True)


def qr(input: TensorLike, full_matrices: bool = False, name: str | None = None) -> Qr:
    """An orthogonal `q` and an upper triangular `r` whose product is `input`."""
    return Qr(*make_op("Qr", input, full_matrices=full_matrices, name=name).outputs)


@overload
def svd(
    tensor: TensorLike, full_matrices: bool = False, *, name: str | None = None
) -> tuple[Tensor, ...]: ...
@overload
def svd(
    tensor: TensorLike,
    full_matrices: bool = False,
    *,
    compute_uv: Literal[False],
    name: str | None = None,
) -> Tensor: ...
@overload
def svd(
    tensor: TensorLike,
    full_matrices: bool = False,
    compute_uv: bool = True,
    name: str | None = None,
) -> Tensor | tuple[Tensor, ...]: ...
def svd(
    tensor: TensorLike,
    full_matrices: bool = False,
    compute_uv: bool = True,
    name: str | None = None,
) -> Tensor | tuple[Tensor, ...]:
    """`s, u, v` such that `tensor` is `u @ diag(s) @ transpose(v)`, or `s` alone."""
    op = make_op("Svd", tensor, compute_uv=compute_uv, full_matrices=full_matrices, name=name)
    s, *bases = op.outputs
    return (real(s), *bases) if compute_uv else real(s)


def self_adjoint_eig(tensor: TensorLike, name: str | None = None) -> tuple[Tensor, ...]:
    """The eigenvalues of symmetric matrices in ascending order, and the eigenvectors as columns."""
    return make_op("SelfAdjointEigV2", tensor, name=name).values()


def self_adjoint_eigvals(tensor: TensorLike, name: str | None = None) -> Tensor:
    """The eigenvalues of symmetric matrices, in ascending order."""
    with composite(name, "SelfAdjointEigV2", [tensor]):
        return named(self_adjoint_eig(tensor)[0])


def _relative_error(matrix: Tensor) -> Tensor:
    """The error of a singular value, as a share of the largest."""
    longer = m.cast(reduce_max(arrays.shape(matrix)[-2:]), matrix.dtype.real_dtype)
    return longer * float(matrix.dtype.finfo.eps)


def _pseudo_inverse(matrix: Tensor, cutoff: TensorLike, ridge: TensorLike = 0) -> Tensor:
    s, u, v = svd(matrix)
    dropped = s <= convert_to_tensor(cutoff, s.dtype)[..., None] * reduce_max(s, -1, True)
    kept = indexing.where_v2(dropped, 1, s)
    factors = indexing.where_v2(
        dropped, 0, 1 / (kept + real(convert_to_tensor(ridge, dtype_hint=s.dtype)) / kept)
    )
    return matmul(v * m.cast(factors, v.dtype)[..., None, :], u, adjoint_b=True)


def pinv(
    a: TensorLike,
    rcond: TensorLike | None = None,
    validate_args: bool = False,
    name: str | None = None,
) -> Tensor:
    """The Moore-Penrose inverse. Singular values up to `rcond` times the largest count as zero."""
    with name_scope(name, "pinv", [a]):
        matrix = convert_to_tensor(a, name="a")
        return _pseudo_inverse(matrix, 10 * _relative_error(matrix) if rcond is None else rcond)


def matrix_rank(
    a: TensorLike,
    tol: TensorLike | None = None,
    validate_args: bool = False,
    name: str | None = None,
) -> Tensor:
    """The number of singular values of each matrix that exceed `tol`."""
    with composite(name, "matrix_rank", [a]):
        matrix = convert_to_tensor(a, name="a")
        s = svd(matrix, compute_uv=False)
        least = _relative_error(matrix) * reduce_max(s, -1, True) if tol is None else tol
        return named(reduce_sum(m.to_int32(s > least), -1), "Sum")


def matrix_solve_ls(
    matrix: TensorLike,
    rhs: TensorLike,
    l2_regularizer: TensorLike = 0.0,
    fast: bool = True,
    name: str | None = None,
) -> Tensor:
    """The least-squares solution of `matrix @ x = rhs` that has the least norm.

    As in TensorFlow, only `fast` uses `l2_regularizer`.
    """
    with name_scope(name, "matrix_solve_ls", [matrix, rhs]):
        a, b = convert_alike(matrix, rhs, names=["matrix", "rhs"])
        if not fast:
            return matmul(_pseudo_inverse(a, _relative_error(a)), b)
        ridge = m.cast(l2_regularizer, a.dtype)
        rows, columns = (a.shape[axis].value for axis in (-2, -1))
        if rows is None or columns is None:
            return matmul(_pseudo_inverse(a, 0, ridge), b)
        tall = rows >= columns
        gram = matmul(a, a, adjoint_a=tall, adjoint_b=not tall) + ridge * eye(
            min(rows, columns), dtype=a.dtype
        )
        if tall:
            return cholesky_solve(cholesky(gram), matmul(a, b, adjoint_a=True))
        return matmul(a, cholesky_solve(cholesky(gram), b), adjoint_a=True)


@decomposition("Cross")
def _cross(a: Tensor, b: Tensor) -> Tensor:
    a.shape.merge_with(b.shape)[-1:].assert_is_compatible_with([3])
    (a1, a2), (b1, b2) = ([roll(x, -shift, -1) for shift in (1, 2)] for x in (a, b))
    return a1 * b2 - a2 * b1


def cross(a: TensorLike, b: TensorLike, name: str | None = None) -> Tensor:
    """The cross product of the vectors of three elements along the last axis."""
    return apply("Cross", a, b, name=name)
