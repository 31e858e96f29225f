"""Factorizations and solvers, through the LAPACK of numpy and of scipy.

numpy's loops over a batch in C, but always in float64 and on copies. scipy's takes one matrix at a
time, in its own dtype. A row-major matrix goes to it as its transpose, which needs no copy.
"""

from __future__ import annotations

import contextlib
import functools
import math
import threading
from collections.abc import Callable, Sequence

import numpy as np

from graphflow_backends.host.blas import scipy_on_one_thread
from graphflow_backends.host.context import Context
from graphflow_backends.host.table import HostKernel, binder, input_check
from graphflow_backends.plugin import Kernel
from graphflow_backends.state.forking import Rank, taken_at_fork
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array, DType
from graphflow_format.ir.program import Node
from graphflow_format.system.background import map_in_threads, threads_for

# From these sizes on, scipy's LAPACK is the faster one: called directly, and through its wrappers.
_LARGE_SIDE, _LARGE_FACTORIZATION = 24, 64
# A triangular system with fewer multiplications is not worth a call of its own: to BLAS, and to
# a plugin's solver.
_SMALL_SYSTEM, _LARGE_SYSTEM = 1 << 12, 1 << 19
# For a term of a triangular system, and for an element of a small matrix that is factorized.
_NANOSECONDS_PER_TERM, _NANOSECONDS_PER_ELEMENT = 0.015, 60
# OpenBLAS starts threads for a matrix of this many elements. They pay from this many products on.
_THREADED_FROM, _LONG_CALL = 1 << 10, 1 << 30


def _lapack(name: str, like: Array) -> Callable[..., tuple[Array, ...]]:
    from scipy.linalg import lapack

    routine: Callable[..., tuple[Array, ...]] = lapack.get_lapack_funcs(name, [like])
    return routine


def _is_large(*operands: Array) -> bool:
    return operands[0].shape[-1] >= _LARGE_SIDE and all(x.size for x in operands)


def _stacked(*operands: Array) -> tuple[tuple[int, ...], list[Array]]:
    """The batch shape that some matrices broadcast to, and each with that as one axis."""
    batch = np.broadcast_shapes(*(x.shape[:-2] for x in operands))
    spread = (np.broadcast_to(x, (*batch, *x.shape[-2:])) for x in operands)
    return batch, [x.reshape(math.prod(batch), *x.shape[-2:]) for x in spread]


def _threads_for(x: Array) -> contextlib.AbstractContextManager[None]:
    """For a routine of scipy's that works on each matrix of `x`."""
    rows, columns = x.shape[-2:]
    is_brief = rows * columns >= _THREADED_FROM and rows * rows * columns < _LONG_CALL
    return scipy_on_one_thread() if is_brief else contextlib.nullcontext()


def _for_each(function: Callable[..., Array], *operands: Array) -> Array:
    with _threads_for(operands[-1]):
        if all(x.ndim == 2 for x in operands):
            return function(*operands)
        batch, stacks = _stacked(*operands)
        results = np.array([*map(function, *stacks)])
    return results.reshape(*batch, *results.shape[1:])


def _in_parts(
    factorize: Callable[..., Sequence[Array]], x: Array, **options: bool
) -> Sequence[Array]:
    """Shares a batch of matrices among threads, if each is too small for LAPACK to share."""
    count, is_small = math.prod(x.shape[:-2]), max(x.shape[-2:]) < _LARGE_SIDE
    threads = min(threads_for(x.size * _NANOSECONDS_PER_ELEMENT), count) if is_small else 1
    if threads < 2:
        return factorize(x, **options)
    batch, (stack,) = _stacked(x)
    parts = np.array_split(stack, threads)

    def factors(number: int) -> Sequence[Array]:
        with np.errstate(all="ignore"):
            return factorize(parts[number], **options)

    columns = zip(*map_in_threads(factors, threads, threads), strict=True)
    return [y.reshape(*batch, *y.shape[1:]) for y in map(np.concatenate, columns)]


def _in_float32(name: str, x: Array, **options: object) -> Sequence[Array] | None:
    """What a function of `scipy.linalg` gives, if that saves working on large float64s."""
    if x.dtype != np.float32 or min(x.shape[-2:]) < _LARGE_FACTORIZATION or not x.size:
        return None
    import scipy.linalg

    with _threads_for(x):
        return tuple(getattr(scipy.linalg, name)(x, check_finite=False, **options))


def _substitute(matrix: Array, rhs: Array, lower: bool) -> Array:
    """Solves a whole batch a row at a time, with the batch as the last axis."""
    batch, stacks = _stacked(matrix, rhs)
    order = slice(None, None, 1 if lower else -1)
    a, x = (stack.transpose(1, 2, 0)[order].copy() for stack in stacks)
    a = a[:, order]
    for at, row in enumerate(x):
        row /= a[at, at]
        x[at + 1 :] -= a[at + 1 :, at, None] * row
    return x[order].transpose(2, 0, 1).reshape(*batch, *rhs.shape[-2:])


def _by_blas(matrix: Array, rhs: Array, lower: bool) -> Array:
    from scipy.linalg.blas import get_blas_funcs

    solve = get_blas_funcs("trsm", [rhs])
    solution: Array = solve(1, matrix.T, rhs.T, side=1, lower=not lower).T
    return solution


def _triangular_solve(context: Context, matrix: Array, rhs: Array, lower: bool) -> list[Array]:
    if not matrix.diagonal(0, -2, -1).all():
        raise InvalidArgumentError.because("Input matrix is not invertible")
    side, columns = rhs.shape[-2:]
    count = max(math.prod(x.shape[:-2]) for x in (matrix, rhs))
    if side == 1:
        return [rhs / matrix]
    if not (matrix.size and rhs.size) or (count > side and side**2 * columns < _SMALL_SYSTEM):
        return [_substitute(matrix, rhs, lower)]
    solve: Kernel = _by_blas
    if min(side, columns) >= _LARGE_SIDE and side**2 * columns >= _LARGE_SYSTEM:
        nanoseconds = count * side**2 * columns * _NANOSECONDS_PER_TERM
        solve = context.host_kernel("MatrixTriangularSolve", solve, nanoseconds)
    return [_for_each(lambda a, b: solve(a, b, lower), matrix, rhs)]


def _cholesky(x: Array) -> Array:
    if not _is_large(x):
        with contextlib.suppress(np.linalg.LinAlgError):  # which does not say for which matrix
            return np.linalg.cholesky(x)
    factorize = _lapack("potrf", x)

    def factor(matrix: Array) -> Array:
        upper, failed = factorize(matrix.T)
        if failed and np.isnan(np.tril(matrix)).any():  # which only some LAPACKs refuse
            return np.tril(np.full_like(matrix, np.nan))
        if failed:
            raise InvalidArgumentError.because(
                "Cholesky decomposition was not successful: the matrix is not positive definite"
            )
        return upper.T

    return _for_each(factor, x)


def _solve(matrix: Array, rhs: Array) -> Array:
    if not _is_large(matrix, rhs):
        return np.linalg.solve(matrix, rhs)
    solve = _lapack("gesv", rhs)

    def solution(a: Array, b: Array) -> Array:
        *_, x, failed = solve(a, b)
        if failed:
            raise np.linalg.LinAlgError("Singular matrix")
        return x

    return _for_each(solution, matrix, rhs)


def _inverse(x: Array) -> Array:
    return _solve(x, np.eye(x.shape[-1], dtype=x.dtype)) if _is_large(x) else np.linalg.inv(x)


def _svd(x: Array, compute_uv: bool, full_matrices: bool) -> list[Array]:
    finite = np.asarray(np.isfinite(x).all((-2, -1)))
    if not finite.all():  # those matrices give NaN, where LAPACK would refuse the whole batch
        results = _svd(np.where(finite[..., None, None], x, 0), compute_uv, full_matrices)
        for result in results:
            result[~finite] = np.nan
        return results
    if not compute_uv:
        return [np.linalg.svdvals(x)]
    u, s, v = _in_float32("svd", x, full_matrices=full_matrices) or np.linalg.svd(x, full_matrices)
    return [s, u, v.mT.conj()]


def _eigh(x: Array) -> Sequence[Array]:
    if not np.isfinite(np.tril(x)).all():  # LAPACK may give finite nonsense
        raise InvalidArgumentError.because("The matrix holds NaN or Inf values")
    return _in_float32("eigh", x, driver="evd") or np.linalg.eigh(x)


def _qr(x: Array, full_matrices: bool) -> Sequence[Array]:
    if full_matrices:
        return _in_float32("qr", x) or np.linalg.qr(x, "complete")
    return _in_float32("qr", x, mode="economic") or np.linalg.qr(x)


def _square_root(x: Array) -> Array:
    import scipy.linalg

    root = scipy.linalg.sqrtm(x) if np.isfinite(x).all() else x * np.nan
    if x.dtype.kind != "c":
        root = np.where(np.allclose(root.imag, 0, atol=1e-6), root.real, np.nan)
    return np.asarray(root, x.dtype)


def _logarithm(x: Array) -> Array:
    import scipy.linalg

    if not np.isfinite(x).all() or not np.linalg.slogdet(x).sign:
        return x * np.nan
    return np.asarray(scipy.linalg.logm(x.astype(np.complex128)), x.dtype)


def _lu(x: Array, output_idx_type: DType) -> list[Array]:
    import scipy.linalg

    if not x.size:
        return [x, np.empty(x.shape[:-1], output_idx_type.numpy)]
    places, lower, upper = scipy.linalg.lu(x, p_indices=True, check_finite=False)
    if not upper.diagonal(0, -2, -1).all():
        raise np.linalg.LinAlgError("Singular matrix")
    order = places.reshape(x.shape[:-1]).argsort(-1)
    return [np.tril(lower, -1) + upper, order.astype(output_idx_type.numpy)]


def _tridiagonal_solve(diagonals: Array, rhs: Array, partial_pivoting: bool) -> list[Array]:
    """It pivots whether or not it must."""
    from scipy.linalg import solve_banded

    def solve(bands: Array, b: Array) -> Array:
        by_column = np.stack([np.roll(bands[0], 1), bands[1], np.roll(bands[2], -1)])
        return np.asarray(solve_banded((1, 1), by_column, b, check_finite=False))

    return [_for_each(solve, diagonals, rhs) if rhs.size else rhs]


_FUNCTIONS: dict[str, Callable[..., Sequence[Array]]] = {
    "MatrixInverse": lambda x: [_inverse(x)],
    "MatrixDeterminant": lambda x: [np.linalg.det(x)],
    "LogMatrixDeterminant": np.linalg.slogdet,
    "MatrixSolve": lambda matrix, rhs: [_solve(matrix, rhs)],
    "Cholesky": lambda x: [_cholesky(x)],
    "SelfAdjointEigV2": functools.partial(_in_parts, _eigh),
    "Qr": functools.partial(_in_parts, _qr),
    "Svd": functools.partial(_in_parts, _svd),
    "MatrixSquareRoot": lambda x: [_for_each(_square_root, x) if x.size else x],
    "MatrixLogarithm": lambda x: [_for_each(_logarithm, x) if x.size else x],
    "Lu": _lu,
    "TridiagonalSolve": _tridiagonal_solve,
}


def _run(
    function: Callable[..., Sequence[Array]],
    check: Callable[..., object],
    lock: threading.Lock,
    *inputs: Array,
) -> list[Array]:
    check(*inputs)
    try:
        with lock, np.errstate(all="ignore"):
            results = [np.asarray(x, order="C") for x in function(*inputs)]
    except np.linalg.LinAlgError as error:
        singular = "singular" in str(error).lower()
        problem = "Input is not invertible" if singular else str(error)
        raise InvalidArgumentError.because(problem) from None
    if inputs[0].dtype.kind == "c":  # numpy gives singular values and eigenvalues as floats
        return [x.astype(inputs[0].dtype) if x.dtype.kind == "f" else x for x in results]
    return results


def _bind(node: Node, context: Context) -> HostKernel:
    # A fork during one of its threaded calls would hang OpenBLAS.
    lock = taken_at_fork(threading.Lock(), Rank.KERNEL)
    function = _FUNCTIONS.get(node.op) or functools.partial(_triangular_solve, context)
    return functools.partial(
        _run, functools.partial(function, **node.attrs), input_check(node), lock
    )


for _op in (*_FUNCTIONS, "MatrixTriangularSolve"):
    binder(_op)(_bind)
