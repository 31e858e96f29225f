"""Matrix products, norms, diagonals and bands."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence

import numpy as np

from graphflow._src.core.build import apply, convert_alike, convert_to_tensor, either_name
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.naming import composite, named, was_at
from graphflow._src.core.overrides import refuse_overrides
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.ops import arrays, elementwise, indexing
from graphflow._src.ops.complex import real
from graphflow._src.ops.diagonals import diagonal_offsets, matrix_diag_part
from graphflow._src.ops.reductions import reduce_max, reduce_sum, root_of_squares
from graphflow._src.ops.typing import Ints
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import Array, float32, int32

_Contraction = int | np.integer | Sequence[Ints] | Array | Tensor


def matmul(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The product of matrices, over the last two axes.

    The axes before them are broadcast. `a_is_sparse` and `b_is_sparse` are hints on speed, which
    change no result.
    """
    if (transpose_a and adjoint_a) or (transpose_b and adjoint_b):
        raise ValueError("Only one of transpose and adjoint can be set for an operand")
    with name_scope(name, "MatMul", [a, b]) as scope:
        a, b = convert_alike(a, b, names="ab")
        batched = any(x.type.rank is None or x.type.rank > 2 for x in (a, b))
        flags = {"transpose_a": transpose_a or adjoint_a, "transpose_b": transpose_b or adjoint_b}
        if a.dtype.is_complex:  # BatchMatMulV2's flags would mean adjoints to TensorFlow
            a = matrix_transpose(a, conjugate=adjoint_a) if flags["transpose_a"] else a
            b = matrix_transpose(b, conjugate=adjoint_b) if flags["transpose_b"] else b
            flags = dict.fromkeys(flags, False)
        return apply("BatchMatMulV2" if batched else "MatMul", a, b, name=scope, **flags)


def matvec(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    adjoint_a: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The product of each matrix of `a` with the vector along the last axis of `b`."""
    with name_scope(name, "MatVec", [a, b]):
        a, b = convert_alike(a, b, names="ab")
        column = matmul(a, arrays.expand_dims(b, -1), transpose_a, adjoint_a=adjoint_a)
        return named(arrays.squeeze(column, -1), "Squeeze")


def einsum(equation: str, *inputs: TensorLike, name: str | None = None) -> Tensor:
    """A sum of products in Einstein's notation, such as "ij,jk->ik" for a matrix product."""
    with name_scope(name, "einsum", inputs):
        if len(inputs) > 1:
            refuse_overrides(get_default_graph(), "MatMul", "BatchMatMulV2")
        return apply("Einsum", inputs, equation=equation)


def _moved_last(x: Tensor, axes: Sequence[int] | Tensor) -> tuple[Tensor, Tensor]:
    """The other axes of `x`, and these counted from the first, where either is known in a run."""
    rank = arrays.rank(x)
    last = convert_to_tensor(axes, int32) % rank
    is_other = elementwise.equal(reduce_sum(indexing.one_hot(last, rank), 0), 0)
    return elementwise.cast(indexing.where(is_other)[:, 0], int32), last


def _as_matrix(x: Tensor, contracted: Sequence[int] | Tensor) -> tuple[Tensor, Tensor]:
    """`x` as [other axes, contracted axes], and the sizes of the other axes."""
    summed: TensorLike
    free: TensorLike
    if x.type.rank is None or isinstance(contracted, Tensor):
        free, summed = _moved_last(x, contracted)
        outer, inner = (indexing.gather(arrays.shape(x), axes) for axes in (free, summed))
    else:
        summed = [shapes.axis_index(axis, x.type.rank) for axis in contracted]
        free = [axis for axis in range(x.type.rank) if axis not in summed]
        outer, inner = (
            convert_to_tensor([arrays.dimension(x, axis) for axis in axes], int32)
            for axes in (free, summed)
        )
    order = arrays.concat([convert_to_tensor(axes, int32) for axes in (free, summed)], 0)
    sizes = [apply("Prod", part, 0, keep_dims=False) for part in (outer, inner)]
    return arrays.reshape(arrays.transpose(x, order), sizes), outer


def _contracted(axes: _Contraction) -> list[Sequence[int] | Tensor]:
    """The axes of each operand of `tensordot`."""
    if isinstance(axes, Tensor):
        return [arrays.reshape(axes[side], [-1]) for side in (0, 1)]
    if isinstance(axes, (int, np.integer)):
        if axes < 0:
            raise ValueError(f"The number of axes to contract cannot be negative, but is {axes}")
        axes = range(-axes, 0), range(axes)
    first, second = (np.ravel(side).astype(int).tolist() for side in axes)
    if len(first) != len(second):
        raise ValueError(f"Different numbers of axes to contract: {first} and {second}")
    return [first, second]


def tensordot(a: TensorLike, b: TensorLike, axes: _Contraction, name: str | None = None) -> Tensor:
    """The sum of products over some axes of `a` and as many of `b`.

    `axes` lists those of each, or is a count of the last of `a` and the first of `b`.
    """
    with composite(name, "Tensordot", [a, b]) as scope:
        first, second = _contracted(axes)
        a, b = convert_alike(a, b, names="ab")
        (left, rows), (right, columns) = _as_matrix(a, first), _as_matrix(b, second)
        product = matmul(left, right, transpose_b=True)
        return arrays.reshape(product, arrays.concat([rows, columns], 0), scope)


def matrix_transpose(
    a: TensorLike, name: str | None = "matrix_transpose", conjugate: bool = False
) -> Tensor:
    """`a` with its last two axes exchanged."""
    with name_scope(name, "matrix_transpose", [a]):
        x = convert_to_tensor(a, name="a")
        x.shape.with_rank_at_least(2)
        order = arrays.concat([arrays.range(arrays.rank(x) - 2), [-1, -2]], 0)
        return arrays.transpose(x, order, conjugate=conjugate)


def adjoint(matrix: TensorLike, name: str | None = None) -> Tensor:
    """The conjugate transpose of each matrix, which for real numbers is its transpose."""
    with name_scope(name, "adjoint", [matrix]):
        return was_at(matrix_transpose(matrix, conjugate=True), "transpose")


def _largest_singular_value(x: Tensor, axes: Sequence[int], keep: bool | None) -> Tensor:
    if x.type.rank is None:
        moved = arrays.transpose(x, arrays.concat(_moved_last(x, axes), 0))
        values = real(apply("Svd", moved, compute_uv=False, full_matrices=False))
        return arrays.reshape(reduce_max(values, -1), arrays.shape(reduce_sum(x, axes, keep)))
    pair = shapes.axis_set(axes, len(x.shape))
    matrices = arrays.transpose(x, [*(i for i in range(len(x.shape)) if i not in pair), *pair])
    largest = reduce_max(real(apply("Svd", matrices, compute_uv=False, full_matrices=False)), -1)
    return arrays.expand_dims(arrays.expand_dims(largest, pair[0]), pair[1]) if keep else largest


def _matrix_norm(
    x: Tensor, ord: float | str, axes: Sequence[int], keep: bool | None
) -> tuple[Tensor, str]:
    """The norm, and the name of TensorFlow's last op for it."""
    if ord == 2:
        return _largest_singular_value(x, axes, keep), "transpose_1"
    if ord in ("fro", "euclidean"):
        return _vector_norm(x, 2, axes, keep)
    if ord not in (1, math.inf):
        raise ValueError(f"There is no matrix norm of order {ord}")
    return reduce_max(reduce_sum(abs(x), axes[0 if ord == 1 else 1], True), axes, keep), "Max"


def _vector_norm(
    x: Tensor, ord: float | str, axis: Ints | None, keep: bool | None
) -> tuple[Tensor, str]:
    if ord in ("euclidean", 2):
        sizes = abs(x) if x.dtype.is_complex else x
        return root_of_squares(reduce_sum(sizes * sizes, axis, keep)), "Sqrt"
    if isinstance(ord, str) or not ord > 0:
        raise ValueError(f"There is no vector norm of order {ord}")
    if ord == 1:
        return reduce_sum(abs(x), axis, keep), "Sum"
    if ord == math.inf:
        return reduce_max(abs(x), axis, keep), "Max"
    return elementwise.pow(reduce_sum(abs(x) ** ord, axis, keep), 1.0 / ord), "Pow_1"


def norm(
    tensor: TensorLike,
    ord: float | str = "euclidean",
    axis: int | Sequence[int] | None = None,
    keepdims: bool | None = None,
    name: str | None = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """The norm of vectors along one axis or of all elements, or of matrices over two axes."""
    keep = either_name("keepdims", keepdims, "keep_dims", keep_dims)
    axes = axis if isinstance(axis, Sequence) else [axis]
    whole_numbers = all(isinstance(x, numbers.Integral) for x in axes)
    if axis is not None and not (whole_numbers and len(set(axes)) == len(axes) in (1, 2)):
        raise ValueError(f"axis must be None, an integer or two different ones, not {axis!r}")
    with composite(name, "norm", [tensor]):
        x = convert_to_tensor(tensor)
        if isinstance(axis, Sequence) and len(axis) == 2:
            result, last = _matrix_norm(x, ord, axis, keep)
        else:
            result, last = _vector_norm(x, ord, axis, keep)
        result = elementwise.cast(result, x.dtype) if x.dtype.is_complex else result
        return named(result, last if keep else "Squeeze")


def eye(
    num_rows: TensorLike,
    num_columns: TensorLike | None = None,
    batch_shape: TensorLike | None = None,
    dtype: DTypeLike = float32,
    name: str | None = None,
) -> Tensor:
    """An identity matrix, or a batch of them."""
    with composite(name, "eye", [num_rows, num_columns, batch_shape]):
        offsets = diagonal_offsets(num_rows, num_rows if num_columns is None else num_columns)
        matrix: Tensor = elementwise.cast(elementwise.equal(offsets, 0), dtype)
        if batch_shape is not None:
            batch = elementwise.cast(convert_to_tensor(batch_shape, dtype_hint=int32), int32)
            matrix = arrays.broadcast_to(matrix, arrays.concat([batch, arrays.shape(matrix)], 0))
        square = num_columns is None or num_columns == num_rows
        return named(matrix, "diag" if square else "set_diag")


def matrix_band_part(
    input: TensorLike, num_lower: TensorLike, num_upper: TensorLike, name: str | None = None
) -> Tensor:
    """`input` with zeros outside that many diagonals below and above the main one.

    A negative count keeps all of that side.
    """
    return apply("MatrixBandPart", input, num_lower, num_upper, name=name)


def diag(diagonal: TensorLike, name: str | None = None) -> Tensor:
    """A tensor of twice the rank, with `diagonal[i]` at `[i, i]` and zeros elsewhere."""
    return apply("Diag", diagonal, name=name)


def diag_part(input: TensorLike, name: str | None = None) -> Tensor:
    """The elements `input[i, i]` of a tensor of even rank: the inverse of `diag`."""
    return apply("DiagPart", input, name=name)


def trace(x: TensorLike, name: str | None = None) -> Tensor:
    """The sum of the main diagonal of each matrix."""
    with name_scope(name, "Trace", [x]) as scope:
        return reduce_sum(matrix_diag_part(x), [-1], name=scope)
