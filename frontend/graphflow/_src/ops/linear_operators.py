"""Batches of matrices that know their own structure. Public in tf.linalg."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import overload

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.tensor_shape import Dimension, TensorShape
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.ops import arrays, diagonals, linalg, solvers
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.assertions import assert_equal, assert_none_equal, assert_positive
from graphflow._src.ops.complex import conj, real
from graphflow._src.ops.reductions import reduce_prod, reduce_sum
from graphflow_format.ir.dtypes import as_dtype, float32


class LinearOperator:
    """A batch of matrices. The `is_*` arguments are promises, and are not checked.

    A subclass gives `_shape()` and `_matmul(x, adjoint)`, and `_shape_tensor()` if a size is not
    known. All else follows from its dense form, which is its product with an identity matrix.
    """

    def __init__(
        self,
        dtype: DTypeLike,
        graph_parents: Sequence[Tensor] | None = None,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str | None = None,
    ) -> None:
        self.name, self.dtype = name or type(self).__name__, as_dtype(dtype)
        self.graph_parents = list(graph_parents or ())
        self.is_non_singular = is_positive_definite or is_non_singular
        self.is_self_adjoint, self.is_positive_definite = is_self_adjoint, is_positive_definite
        self._is_square = is_square

    def _shape(self) -> TensorShape:
        raise NotImplementedError(f"{type(self).__name__} must define _shape")

    def _shape_tensor(self) -> Tensor:
        return convert_to_tensor(self.shape)

    def _matmul(self, x: Tensor, adjoint: bool) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define _matmul")

    def _solve(self, rhs: Tensor, adjoint: bool) -> Tensor:
        return solvers.matrix_solve(self._matrix, rhs, adjoint)

    @functools.cached_property
    def _matrix(self) -> Tensor:
        side, batch = self.domain_dimension_tensor(), self.batch_shape_tensor()
        return self._matmul(linalg.eye(side, None, batch, self.dtype), False)

    @property
    def shape(self) -> TensorShape:
        return TensorShape(self._shape())

    @property
    def batch_shape(self) -> TensorShape:
        return self.shape[:-2]

    @property
    def tensor_rank(self) -> int | None:
        return self.shape.rank

    @property
    def range_dimension(self) -> Dimension:
        return self.shape[-2]

    @property
    def domain_dimension(self) -> Dimension:
        return self.shape[-1]

    @property
    def is_square(self) -> bool | None:
        return self.shape[-2] == self.shape[-1] if self._is_square is None else self._is_square

    def shape_tensor(self, name: str = "shape_tensor") -> Tensor:
        return arrays.identity(self._shape_tensor(), name)

    def batch_shape_tensor(self, name: str = "batch_shape_tensor") -> Tensor:
        return self.shape_tensor(name)[:-2]

    def range_dimension_tensor(self, name: str = "range_dimension_tensor") -> Tensor:
        return self.shape_tensor(name)[-2]

    def domain_dimension_tensor(self, name: str = "domain_dimension_tensor") -> Tensor:
        return self.shape_tensor(name)[-1]

    def to_dense(self, name: str = "to_dense") -> Tensor:
        """The matrices as a tensor."""
        return arrays.identity(self._matrix, name)

    def _operand(self, x: TensorLike | LinearOperator, adjoint: bool) -> Tensor:
        dense = x.to_dense() if isinstance(x, LinearOperator) else x
        dense = convert_to_tensor(dense, self.dtype)
        return linalg.adjoint(dense) if adjoint else dense

    def _apply(
        self,
        method: Callable[[Tensor, bool], Tensor],
        x: TensorLike | LinearOperator,
        adjoint: bool,
        adjoint_arg: bool,
        name: str | None,
    ) -> Tensor | LinearOperator:
        result = arrays.identity(method(self._operand(x, adjoint_arg), adjoint), name)
        is_operator = isinstance(x, LinearOperator)
        return LinearOperatorFullMatrix(result) if is_operator else result

    @overload
    def matmul(
        self, x: TensorLike, adjoint: bool = False, adjoint_arg: bool = False, name: str = "matmul"
    ) -> Tensor: ...
    @overload
    def matmul(
        self,
        x: LinearOperator,
        adjoint: bool = False,
        adjoint_arg: bool = False,
        name: str = "matmul",
    ) -> LinearOperator: ...
    def matmul(
        self,
        x: TensorLike | LinearOperator,
        adjoint: bool = False,
        adjoint_arg: bool = False,
        name: str = "matmul",
    ) -> Tensor | LinearOperator:
        """`A @ x`. `adjoint` transposes `A` first, and `adjoint_arg` transposes `x`."""
        return self._apply(self._matmul, x, adjoint, adjoint_arg, name)

    @overload
    def solve(
        self, rhs: TensorLike, adjoint: bool = False, adjoint_arg: bool = False, name: str = "solve"
    ) -> Tensor: ...
    @overload
    def solve(
        self,
        rhs: LinearOperator,
        adjoint: bool = False,
        adjoint_arg: bool = False,
        name: str = "solve",
    ) -> LinearOperator: ...
    def solve(
        self,
        rhs: TensorLike | LinearOperator,
        adjoint: bool = False,
        adjoint_arg: bool = False,
        name: str = "solve",
    ) -> Tensor | LinearOperator:
        """The `x` for which `A @ x` is `rhs`, with the same flags as `matmul`."""
        return self._apply(self._solve, rhs, adjoint, adjoint_arg, name)

    def matvec(self, x: TensorLike, adjoint: bool = False, name: str = "matvec") -> Tensor:
        """`A @ x` for vectors along the last axis."""
        return arrays.squeeze(self._matmul(self._operand(x, False)[..., None], adjoint), -1, name)

    def solvevec(self, rhs: TensorLike, adjoint: bool = False, name: str = "solve") -> Tensor:
        """`solve` for vectors along the last axis."""
        return arrays.squeeze(self._solve(self._operand(rhs, False)[..., None], adjoint), -1, name)

    def determinant(self, name: str = "det") -> Tensor:
        return solvers.matrix_determinant(self._matrix, name)

    def log_abs_determinant(self, name: str = "log_abs_det") -> Tensor:
        return solvers.slogdet(self._matrix, name).log_abs_determinant

    def diag_part(self, name: str = "diag_part") -> Tensor:
        return diagonals.matrix_diag_part(self._matrix, name)

    def trace(self, name: str = "trace") -> Tensor:
        return reduce_sum(self.diag_part(), -1, name=name)

    def add_to_tensor(self, x: TensorLike, name: str = "add_to_tensor") -> Tensor:
        """`A + x`, as a dense tensor."""
        return m.add(self._matrix, x, name)

    def tensor_rank_tensor(self, name: str = "tensor_rank_tensor") -> Tensor:
        return arrays.size(self.shape_tensor(), name)

    def assert_non_singular(self, name: str = "assert_non_singular") -> Operation:
        """An op that fails if a determinant is zero."""
        signs = solvers.slogdet(self._matrix).sign
        return assert_none_equal(signs, 0, message="The operator is singular", name=name)

    def assert_positive_definite(self, name: str = "assert_positive_definite") -> Operation:
        """An op that fails unless `x @ A @ x` is positive for every `x` but zero."""
        values = solvers.self_adjoint_eigvals(self._matrix + linalg.adjoint(self._matrix))
        return assert_positive(
            real(values), message="The operator is not positive definite", name=name
        )

    def assert_self_adjoint(self, name: str = "assert_self_adjoint") -> Operation:
        """An op that fails unless each matrix is its own transpose."""
        flipped = linalg.adjoint(self._matrix)
        return assert_equal(
            self._matrix, flipped, message="The operator is not symmetric", name=name
        )

    def adjoint(self, name: str = "adjoint") -> LinearOperatorFullMatrix:
        return LinearOperatorFullMatrix(linalg.adjoint(self._matrix), name=name)

    def inverse(self, name: str = "inverse") -> LinearOperatorFullMatrix:
        return LinearOperatorFullMatrix(solvers.matrix_inverse(self._matrix), name=name)

    def cholesky(self, name: str = "cholesky") -> LinearOperatorLowerTriangular:
        """The lower triangular `L` for which `L @ transpose(L)` is `A`."""
        return LinearOperatorLowerTriangular(solvers.cholesky(self._matrix), name=name)


class LinearOperatorFullMatrix(LinearOperator):
    """A batch of dense matrices."""

    def __init__(
        self,
        matrix: TensorLike,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str = "LinearOperatorFullMatrix",
    ) -> None:
        self._matrix = convert_to_tensor(matrix, name="matrix")
        self._matrix.shape.with_rank_at_least(2)
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        super().__init__(self._matrix.dtype, [self._matrix], *hints, name)

    def _shape(self) -> TensorShape:
        return self._matrix.shape

    def _shape_tensor(self) -> Tensor:
        return arrays.shape(self._matrix)

    def _matmul(self, x: Tensor, adjoint: bool) -> Tensor:
        return linalg.matmul(self._matrix, x, adjoint_a=adjoint)


class LinearOperatorLowerTriangular(LinearOperatorFullMatrix):
    """Matrices that are the lower triangle of `tril`, and are solved by substitution."""

    def __init__(
        self,
        tril: TensorLike,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str = "LinearOperatorLowerTriangular",
    ) -> None:
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        super().__init__(linalg.matrix_band_part(tril, -1, 0), *hints, name)

    def _solve(self, rhs: Tensor, adjoint: bool) -> Tensor:
        return solvers.matrix_triangular_solve(self._matrix, rhs, adjoint=adjoint)

    def determinant(self, name: str = "det") -> Tensor:
        return reduce_prod(self.diag_part(), -1, name=name)

    def log_abs_determinant(self, name: str = "log_abs_det") -> Tensor:
        return reduce_sum(m.cast(m.log(abs(self.diag_part())), self.dtype), -1, name=name)


class LinearOperatorDiag(LinearOperatorLowerTriangular):
    """Diagonal matrices, which multiply and solve by scaling rows."""

    def __init__(
        self,
        diag: TensorLike,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str = "LinearOperatorDiag",
    ) -> None:
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        self.diag = convert_to_tensor(diag, name="diag")
        super().__init__(diagonals.matrix_diag(self.diag), *hints, name)
        self.is_self_adjoint = is_self_adjoint if self.dtype.is_complex else True

    def _shape_tensor(self) -> Tensor:
        sizes = arrays.shape(self.diag)
        return arrays.concat([sizes, sizes[-1:]], 0)

    def _matmul(self, x: Tensor, adjoint: bool) -> Tensor:
        return (conj(self.diag) if adjoint else self.diag)[..., None] * x

    def _solve(self, rhs: Tensor, adjoint: bool) -> Tensor:
        return rhs / (conj(self.diag) if adjoint else self.diag)[..., None]

    def diag_part(self, name: str = "diag_part") -> Tensor:
        return arrays.identity(self.diag, name)


class LinearOperatorIdentity(LinearOperatorDiag):
    """Identity matrices with `num_rows` rows."""

    def __init__(
        self,
        num_rows: TensorLike,
        batch_shape: TensorLike | None = None,
        dtype: DTypeLike | None = None,
        is_non_singular: bool = True,
        is_self_adjoint: bool = True,
        is_positive_definite: bool = True,
        is_square: bool = True,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorIdentity",
    ) -> None:
        """A negative size is always an error, whatever `assert_proper_shapes` says."""
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        sizes = [num_rows] if batch_shape is None else arrays.concat([batch_shape, [num_rows]], 0)
        super().__init__(arrays.ones(sizes, dtype or float32), *hints, name)
