"""Matrices to and from their diagonals.

`k` names one diagonal, above the main one if positive, or the lowest and highest of a band.
A band's diagonals are rows, highest first. `align` says to which side the short ones keep:
first those above the main diagonal, then those below.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from graphflow._src.core.build import apply, convert_alike, convert_to_tensor, get_static_value
from graphflow._src.core.composites import decomposition
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.indexing import gather, where_v2
from graphflow._src.ops.typing import Extent

_ALIGNMENTS = "LEFT_LEFT", "LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT"


class _Band(NamedTuple):
    low: int
    high: int
    align: str

    @classmethod
    def of(cls, k: TensorLike, align: str) -> _Band:
        known = get_static_value(k)
        ends = [] if known is None else np.ravel(known).tolist()
        if len(ends) not in (1, 2) or ends[0] > ends[-1]:
            raise ValueError(f"k must be a constant integer or an ordered pair of them, not {k!s}")
        if align not in _ALIGNMENTS:
            raise ValueError(f"align must be one of {', '.join(_ALIGNMENTS)}, not {align!r}")
        return cls(ends[0], ends[-1], align)

    @property
    def is_main(self) -> bool:
        return self.low == self.high == 0

    def longest(self, rows: Extent, columns: Extent) -> Tensor:
        """The length of the band's longest diagonal."""
        return m.minimum(rows + min(self.high, 0), columns - max(self.low, 0))

    def start(self, k: Tensor, rows: Extent, columns: Extent) -> Tensor:
        """How much padding comes before each of the diagonals `k`."""
        above, below = (side == "RIGHT" for side in self.align.split("_"))
        length = m.minimum(rows + m.minimum(k, 0), columns - m.maximum(k, 0))
        return where_v2(
            ((k < 0) | above) & ((k > 0) | below), self.longest(rows, columns) - length, 0
        )

    def laid_over(
        self,
        background: Tensor,
        values: Tensor,
        rows: Extent,
        columns: Extent,
        name: str | None = None,
    ) -> Tensor:
        """Matrices with `values` on the band, and `background` off it."""
        row, column = arrays.range(rows)[:, None], arrays.range(columns)
        k, length = column - row, arrays.dimension(values, -1)
        fits = m.equal(length, self.longest(rows, columns))
        values = checked(values, fits, "The length of the diagonal does not fit the matrix")
        inside = (k >= self.low) & (k <= self.high)
        if self.low == self.high:
            # Each row needs one element, which the selection spreads.
            sources = m.minimum(m.maximum(row + min(self.low, 0), 0), length - 1)
        else:
            along = m.minimum(row, column) + self.start(k, rows, columns)
            values, sources = (
                _flattened(values),
                where_v2(inside, (self.high - k) * length + along, 0),
            )
        return where_v2(inside, gather(values, sources, axis=-1), background, name)

    def taken_from(self, x: Tensor, padding: Tensor, name: str | None = None) -> Tensor:
        """The band's diagonals in each matrix of `x`."""
        rows, columns = _sides(x)
        steps = arrays.range(self.longest(rows, columns))
        if self.low == self.high:
            first = max(self.low, 0) - min(self.low, 0) * columns
            return gather(_flattened(x), first + steps * (columns + 1), axis=-1, name=name)
        ks = arrays.range(self.high, self.low - 1, -1)[:, None]
        steps -= self.start(ks, rows, columns)
        row, column = steps - m.minimum(ks, 0), steps + m.maximum(ks, 0)
        inside = (steps >= 0) & (row < rows) & (column < columns)
        found = gather(_flattened(x), where_v2(inside, row * columns + column, 0), axis=-1)
        return where_v2(inside, found, padding, name)


_MAIN = _Band(0, 0, "LEFT_LEFT")


def _sides(x: Tensor) -> tuple[Extent, Extent]:
    x.shape.with_rank_at_least(2)
    return arrays.dimension(x, -2), arrays.dimension(x, -1)


def diagonal_offsets(rows: TensorLike, columns: TensorLike) -> Tensor:
    """For each cell of a matrix, how far it is to the right of the diagonal."""
    return arrays.range(columns) - arrays.range(rows)[:, None]


def _flattened(x: Tensor) -> Tensor:
    rows, columns = _sides(x)
    return arrays.reshape(x, arrays.concat([arrays.shape(x)[:-2], [rows * columns]], 0))


def _is_zero(value: TensorLike) -> bool:
    return isinstance(value, int) and value == 0


def _padding(value: TensorLike, like: Tensor) -> Tensor:
    return arrays.zeros([], like.dtype) if _is_zero(value) else convert_to_tensor(value, like.dtype)


@decomposition("MatrixDiag")
def _square(x: Tensor) -> Tensor:
    side = arrays.dimension(x, -1)
    return _MAIN.laid_over(_padding(0, x), x, side, side)


decomposition("MatrixDiagPart")(lambda x: _MAIN.taken_from(x, _padding(0, x)))
decomposition("MatrixSetDiag")(lambda x, values: _MAIN.laid_over(x, values, *_sides(x)))


@decomposition("Diag")
def _diag(x: Tensor) -> Tensor:
    sizes = arrays.shape(x)
    return arrays.reshape(_square(arrays.reshape(x, [-1])), arrays.concat([sizes, sizes], 0))


@decomposition("DiagPart")
def _diag_part(x: Tensor) -> Tensor:
    sizes = arrays.shape(x)[: (x.type.rank or arrays.rank(x)) // 2]
    side = apply("Prod", sizes, 0, keep_dims=False)
    return arrays.reshape(matrix_diag_part(arrays.reshape(x, [side, side])), sizes)


@decomposition("MatrixBandPart")
def _band_part(x: Tensor, *counts: Tensor) -> Tensor:
    k, (lower, upper) = diagonal_offsets(*_sides(x)), map(m.to_int32, counts)
    inside = ((lower < 0) | (-k <= lower)) & ((upper < 0) | (k <= upper))
    return where_v2(inside, x, _padding(0, x))


def matrix_diag(
    diagonal: TensorLike,
    name: str | None = "diag",
    k: TensorLike = 0,
    num_rows: Extent = -1,
    num_cols: Extent = -1,
    padding_value: TensorLike = 0,
    align: str = "RIGHT_LEFT",
) -> Tensor:
    """Matrices with these diagonals, and `padding_value` elsewhere.

    With neither size given they are the smallest square. With one, the other is as small as can be.
    """
    with name_scope(name, "diag", [diagonal]) as scope:
        x, band = convert_to_tensor(diagonal, name="diagonal"), _Band.of(k, align)
        extra = [-min(band.high, 0), max(band.low, 0)]
        missing = [isinstance(size, int) and size < 0 for size in (num_rows, num_cols)]
        if band.is_main and all(missing) and _is_zero(padding_value):
            return apply("MatrixDiag", x, name=scope)
        rows, columns = (
            arrays.dimension(x, -1) + (max(extra) if all(missing) else more) if free else size
            for size, more, free in zip((num_rows, num_cols), extra, missing, strict=True)
        )
        return band.laid_over(_padding(padding_value, x), x, rows, columns, scope)


def matrix_set_diag(
    input: TensorLike,
    diagonal: TensorLike,
    name: str | None = "set_diag",
    k: TensorLike = 0,
    align: str = "RIGHT_LEFT",
) -> Tensor:
    """The matrices of `input` with their diagonals `k` replaced by `diagonal`."""
    with name_scope(name, "set_diag", [input, diagonal]) as scope:
        x, values = convert_alike(input, diagonal, names=["input", "diagonal"])
        band = _Band.of(k, align)
        if band.is_main:
            return apply("MatrixSetDiag", x, values, name=scope)
        return band.laid_over(x, values, *_sides(x), scope)


def matrix_diag_part(
    input: TensorLike,
    name: str | None = "diag_part",
    k: TensorLike = 0,
    padding_value: TensorLike = 0,
    align: str = "RIGHT_LEFT",
) -> Tensor:
    """The diagonals `k` of each matrix. Short ones are filled out with `padding_value`."""
    with name_scope(name, "diag_part", [input]) as scope:
        x, band = convert_to_tensor(input, name="input"), _Band.of(k, align)
        if band.is_main:
            return apply("MatrixDiagPart", x, name=scope)
        return band.taken_from(x, _padding(padding_value, x), scope)
