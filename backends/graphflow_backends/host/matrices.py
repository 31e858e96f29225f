"""Factorizations and solvers, through the LAPACK of numpy and of scipy."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Sequence

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.table import HostKernel, binder, result_types
from graphflow_backends.state.forking import Rank, taken_at_fork
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import Node

# Up to this size numpy's general solver, which loops over a batch in C, is the faster one.
_SMALL_SIDE = 64


def _triangular_solve(matrix: Array, rhs: Array, lower: bool) -> list[Array]:
    if not matrix.diagonal(0, -2, -1).all():
        raise InvalidArgumentError.because("Input matrix is not invertible")
    side = matrix.shape[-1]
    if side == 1:
        return [rhs / matrix]
    if side > _SMALL_SIDE and matrix.size and rhs.size:
        from scipy.linalg import solve_triangular

        return [solve_triangular(matrix, rhs, lower=lower, check_finite=False)]
    # A lower triangle is reversed into an upper one, which needs no pivoting.
    order = slice(None, None, -1 if lower else 1)
    return [np.linalg.solve(np.triu(matrix[..., order, order]), rhs[..., order, :])[..., order, :]]


def _cholesky(x: Array) -> Array:
    try:
        return np.linalg.cholesky(x)
    except np.linalg.LinAlgError:
        if x.ndim > 2:
            return np.stack([*map(_cholesky, x)])
        if np.isnan(np.tril(x)).any():  # which only some LAPACKs refuse
            return np.tril(np.full_like(x, np.nan))
        raise InvalidArgumentError.because(
            "Cholesky decomposition was not successful: the matrix is not positive definite"
        ) from None


def _svd(x: Array, compute_uv: bool, full_matrices: bool) -> list[Array]:
    finite = np.asarray(np.isfinite(x).all((-2, -1)))
    if not finite.all():  # those matrices give NaN, where LAPACK would refuse the whole batch
        results = _svd(np.where(finite[..., None, None], x, 0), compute_uv, full_matrices)
        for result in results:
            result[~finite] = np.nan
        return results
    if not compute_uv:
        return [np.linalg.svdvals(x)]
    u, s, v = np.linalg.svd(x, full_matrices)
    return [s, u, v.mT]


def _eigh(x: Array) -> Sequence[Array]:
    if not np.isfinite(np.tril(x)).all():  # LAPACK may give finite nonsense
        raise InvalidArgumentError.because("The matrix holds NaN or Inf values")
    return np.linalg.eigh(x)


_FUNCTIONS: dict[str, Callable[..., Sequence[Array]]] = {
    "MatrixInverse": lambda x: [np.linalg.inv(x)],
    "MatrixDeterminant": lambda x: [np.linalg.det(x)],
    "LogMatrixDeterminant": np.linalg.slogdet,
    "MatrixSolve": lambda matrix, rhs: [np.linalg.solve(matrix, rhs)],
    "MatrixTriangularSolve": _triangular_solve,
    "Cholesky": lambda x: [_cholesky(x)],
    "SelfAdjointEigV2": _eigh,
    "Qr": lambda x, full_matrices: np.linalg.qr(x, "complete" if full_matrices else "reduced"),
    "Svd": _svd,
}


def _run(node: Node, lock: threading.Lock, *inputs: Array) -> list[Array]:
    result_types(node, *inputs)
    try:
        with lock, np.errstate(all="ignore"):
            return [np.asarray(x, order="C") for x in _FUNCTIONS[node.op](*inputs, **node.attrs)]
    except np.linalg.LinAlgError as error:
        singular = "Singular" in str(error)
        problem = "Input is not invertible" if singular else str(error)
        raise InvalidArgumentError.because(problem) from None


def _bind(node: Node, context: Context) -> HostKernel:
    # A fork during one of its threaded calls would hang OpenBLAS.
    return functools.partial(_run, node, taken_at_fork(threading.Lock(), Rank.KERNEL))


for _op in _FUNCTIONS:
    binder(_op)(_bind)
