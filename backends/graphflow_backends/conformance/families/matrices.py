"""Samples of the factorizations and solvers."""

from __future__ import annotations

import numpy as np

from graphflow_backends.conformance.samples import Draw, sample
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array, float64, int32


def _regular(d: Draw, *batch: int, side: int = 2) -> Array:
    """Far from singular, and with a lower triangle that is positive definite."""
    return d.of(d(*batch, side, side) / side + 5 * np.eye(side))


def _svd(x: Array) -> list[Array]:
    u, s, v = np.linalg.svd(x, full_matrices=False)
    return [s, u, v.mT]


def _square_root(x: Array) -> Array:
    """A 2 x 2 matrix has one in closed form."""
    root = np.sqrt(np.linalg.det(x))
    return np.asarray((x + root * np.eye(2)) / np.sqrt(x.trace() + 2 * root))


def _tridiagonal_solve(bands: Array, rhs: Array) -> Array:
    above, main, below = bands
    return np.linalg.solve(np.diag(above[:-1], 1) + np.diag(main) + np.diag(below[1:], -1), rhs)


sample("MatrixInverse", np.linalg.inv, lambda d: [_regular(d, 2)])
sample("MatrixInverse", InvalidArgumentError, lambda d: [d.of([[1, 2], [2, 4]])])
sample("MatrixDeterminant", np.linalg.det, lambda d: [d(2, 2, 2)])
sample("LogMatrixDeterminant", np.linalg.slogdet, lambda d: [d(2, 2, 2)])
sample("MatrixSolve", np.linalg.solve, lambda d: [_regular(d), d(2, 2, 1)])
sample(
    "MatrixTriangularSolve",
    lambda x, rhs: np.linalg.solve(np.tril(x), rhs),
    lambda d: [_regular(d, 2), d(2, 1)],
    lower=True,
)
sample(
    "MatrixTriangularSolve",
    lambda x, rhs: np.linalg.solve(np.triu(x), rhs),
    lambda d: [_regular(d, side=131), d(131, 2)],
    wrt=(),
    lower=False,
)
sample("Cholesky", np.linalg.cholesky, lambda d: [_regular(d, side=3)])
sample("SelfAdjointEigV2", np.linalg.eigh, lambda d: [d(3, 3)], dtypes=[float64])
sample("Qr", np.linalg.qr, lambda d: [d(3, 2)], lambda d: [d(1, 2, 3)], full_matrices=False)
sample("Svd", _svd, lambda d: [d(3, 2)], compute_uv=True, full_matrices=False)
sample("Svd", np.linalg.svdvals, lambda d: [d(2, 3)], compute_uv=False, full_matrices=False)
sample("MatrixSquareRoot", _square_root, lambda d: [_regular(d)])
sample(
    "MatrixLogarithm",
    lambda x: np.array([[0, np.pi / 2], [-np.pi / 2, 0]]),
    lambda d: [d.of([[0, 1], [-1, 0]])],
    wrt=(),
)
sample(
    "Lu",
    lambda x: [np.array([[4, 2], [0.25, 2.5]]), np.array([1, 0])],
    lambda d: [d.of([[1, 3], [4, 2]])],
    dtypes=[float64],
    out=(float64, int32),
    wrt=(),
    output_idx_type=int32,
)
sample(
    "TridiagonalSolve",
    _tridiagonal_solve,
    lambda d: [d.of(d(3, 3) / 4 + [[0], [5], [0]]), d(3, 2)],
    partial_pivoting=True,
)
