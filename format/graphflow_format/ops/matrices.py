"""Factorizations and solvers, over the last two axes. LAPACK runs them, on the host."""

from __future__ import annotations

from collections.abc import Callable

from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import COMPLEX, INDICES, DType, float32, float64
from graphflow_format.ir.shapes import Dim, Shape, TensorType
from graphflow_format.ops.schema import Effect, Kind, Rule, Schema, require_dtype, same

_REALS = frozenset({float32, float64})
_NARROWER = {"MatrixLogarithm": COMPLEX, "TridiagonalSolve": _REALS}


def _split(x: TensorType) -> tuple[Shape, Dim, Dim]:
    """The batch shape, rows and columns."""
    shapes.require_rank(x.shape, 2)
    return (None, None, None) if x.shape is None else (x.shape[:-2], x.shape[-2], x.shape[-1])


def _of_square(*ranks: int) -> Callable[..., list[TensorType]]:
    """The rule of an op that gives scalars, vectors or matrices for each square matrix."""

    def rule(x: TensorType, **attrs: object) -> list[TensorType]:
        batch, rows, columns = _split(x)
        side = shapes.merge_dims(rows, columns)
        return [TensorType(x.dtype, shapes.join(batch, (side,) * rank)) for rank in ranks]

    return rule


def _solution(matrix: TensorType, rhs: TensorType, **attrs: object) -> TensorType:
    (batch, rows, columns), (rhs_batch, rhs_rows, count) = _split(matrix), _split(rhs)
    side = shapes.merge_dims(shapes.merge_dims(rows, columns), rhs_rows)
    return TensorType(rhs.dtype, shapes.join(shapes.broadcast(batch, rhs_batch), (side, count)))


def _least(rows: Dim, columns: Dim) -> Dim:
    return None if rows is None or columns is None else min(rows, columns)


def _qr(x: TensorType, full_matrices: bool) -> list[TensorType]:
    batch, rows, columns = _split(x)
    inner = rows if full_matrices else _least(rows, columns)
    return [TensorType(x.dtype, shapes.join(batch, d)) for d in ((rows, inner), (inner, columns))]


def _svd(x: TensorType, compute_uv: bool, full_matrices: bool) -> list[TensorType]:
    batch, rows, columns = _split(x)
    least = _least(rows, columns)
    bases = [(side, side if full_matrices else least) for side in (rows, columns) if compute_uv]
    return [TensorType(x.dtype, shapes.join(batch, dims)) for dims in [(least,), *bases]]


def _lu(x: TensorType, output_idx_type: DType) -> list[TensorType]:
    factors, order = _of_square(2, 1)(x)
    return [factors, order._replace(dtype=require_dtype(output_idx_type, INDICES))]


def _tridiagonal(diagonals: TensorType, rhs: TensorType, partial_pivoting: bool) -> TensorType:
    (batch, bands, side), (rhs_batch, rows, count) = _split(diagonals), _split(rhs)
    shapes.merge_dims(bands, 3)
    sides = shapes.merge_dims(side, rows), count
    return TensorType(rhs.dtype, shapes.join(shapes.merge(batch, rhs_batch), sides))


def _declare(
    name: str, inputs: str, rule: Rule, *flags: str, since: int = 1, **attrs: Kind
) -> None:
    operands = dict.fromkeys(inputs.split(), same(_NARROWER.get(name, _REALS | COMPLEX)))
    attrs |= dict.fromkeys(flags, Kind.BOOL)
    Schema(name, operands, rule, None, attrs, Effect.HOST, since=since)


_declare("MatrixInverse", "input", _of_square(2))
_declare("MatrixDeterminant", "input", _of_square(0))
_declare("LogMatrixDeterminant", "input", _of_square(0, 0))
_declare("MatrixSolve", "matrix rhs", _solution)
_declare("MatrixTriangularSolve", "matrix rhs", _solution, "lower")
# These two read the lower triangle alone.
_declare("Cholesky", "input", _of_square(2))
_declare("SelfAdjointEigV2", "input", _of_square(1, 2))
_declare("Qr", "input", _qr, "full_matrices")
_declare("Svd", "input", _svd, "compute_uv", "full_matrices")
_declare("MatrixSquareRoot", "input", _of_square(2), since=2)
_declare("MatrixLogarithm", "input", _of_square(2), since=2)
_declare("Lu", "input", _lu, since=2, output_idx_type=Kind.DTYPE)
_declare("TridiagonalSolve", "diagonals rhs", _tridiagonal, "partial_pivoting", since=2)
