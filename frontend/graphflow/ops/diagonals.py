"""Matrices to and from their diagonals.

`k` names one diagonal, above the main one if positive, or the lowest and highest of a band.
A band's diagonals are rows, highest first. `align` says to which side the short ones keep:
first those above the main diagonal, then those below.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from graphflow.framework.build import convert_alike, convert_to_tensor, get_static_value
from graphflow.framework.scopes import name_scope
from graphflow.framework.tensor import Tensor, TensorLike
from graphflow.ops import arrays
from graphflow.ops import elementwise as m
from graphflow.ops.assertions import checked
from graphflow.ops.indexing import gather, where_v2

__all__ = ["matrix_diag", "matrix_diag_part", "matrix_set_diag"]

_ALIGNMENTS = "LEFT_LEFT", "LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT"


class _Band(NamedTuple):
    low: int
    high: int
    align: str

    @classmethod
    def of(cls, k: Any, align: str) -> _Band:
        known = get_static_value(k)
        ends = [] if known is None else np.ravel(known).tolist()
        if len(ends) not in (1, 2) or ends[0] > ends[-1]:
            raise ValueError(f"k must be a constant integer or an ordered pair of them, not {k}")
        if align not in _ALIGNMENTS:
            raise ValueError(f"align must be one of {', '.join(_ALIGNMENTS)}, not {align!r}")
        return cls(ends[0], ends[-1], align)

    def longest(self, rows: Any, columns: Any) -> Tensor:
        return m.minimum(rows + min(self.high, 0), columns - max(self.low, 0))

    def start(self, k: Tensor, rows: Any, columns: Any) -> Tensor:
        """How much padding comes before each of the diagonals `k`."""
        above, below = (side == "RIGHT" for side in self.align.split("_"))
        length = m.minimum(rows + m.minimum(k, 0), columns - m.maximum(k, 0))
        return where_v2(
            ((k < 0) | above) & ((k > 0) | below), self.longest(rows, columns) - length, 0
        )

    def laid_over(
        self, background: Tensor, values: Tensor, rows: Any, columns: Any, name: str
    ) -> Tensor:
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


def _sides(x: Tensor) -> tuple[Any, Any]:
    x.shape.with_rank_at_least(2)
    return arrays.dimension(x, -2), arrays.dimension(x, -1)


def _flattened(x: Tensor) -> Tensor:
    rows, columns = _sides(x)
    return arrays.reshape(x, arrays.concat([arrays.shape(x)[:-2], [rows * columns]], 0))


def _padding(value: TensorLike, like: Tensor) -> Tensor:
    if isinstance(value, int) and value == 0:
        return arrays.zeros([], like.dtype)
    return convert_to_tensor(value, like.dtype)


def matrix_diag(
    diagonal: TensorLike,
    name: str | None = "diag",
    k: Any = 0,
    num_rows: Any = -1,
    num_cols: Any = -1,
    padding_value: TensorLike = 0,
    align: str = "RIGHT_LEFT",
) -> Tensor:
    """With neither size given, the smallest square. With one, the other is as small as can be."""
    with name_scope(name, "diag", [diagonal]) as scope:
        x, band = convert_to_tensor(diagonal, name="diagonal"), _Band.of(k, align)
        extra = [-min(band.high, 0), max(band.low, 0)]
        missing = [isinstance(size, int) and size < 0 for size in (num_rows, num_cols)]
        rows, columns = (
            arrays.dimension(x, -1) + (max(extra) if all(missing) else more) if free else size
            for size, more, free in zip((num_rows, num_cols), extra, missing, strict=True)
        )
        return band.laid_over(_padding(padding_value, x), x, rows, columns, scope)


def matrix_set_diag(
    input: TensorLike,
    diagonal: TensorLike,
    name: Any = "set_diag",
    k: Any = 0,
    align: str = "RIGHT_LEFT",
) -> Tensor:
    with name_scope(name, "set_diag", [input, diagonal]) as scope:
        x, values = convert_alike(input, diagonal, names=["input", "diagonal"])
        return _Band.of(k, align).laid_over(x, values, *_sides(x), scope)


def matrix_diag_part(
    input: TensorLike,
    name: str | None = "diag_part",
    k: Any = 0,
    padding_value: TensorLike = 0,
    align: str = "RIGHT_LEFT",
) -> Tensor:
    with name_scope(name, "diag_part", [input]) as scope:
        x, band = convert_to_tensor(input, name="input"), _Band.of(k, align)
        rows, columns = _sides(x)
        steps = arrays.range(band.longest(rows, columns))
        if band.low == band.high:
            first = max(band.low, 0) - min(band.low, 0) * columns
            return gather(_flattened(x), first + steps * (columns + 1), axis=-1, name=scope)
        ks = arrays.range(band.high, band.low - 1, -1)[:, None]
        steps -= band.start(ks, rows, columns)
        row, column = steps - m.minimum(ks, 0), steps + m.maximum(ks, 0)
        inside = (steps >= 0) & (row < rows) & (column < columns)
        found = gather(_flattened(x), where_v2(inside, row * columns + column, 0), axis=-1)
        return where_v2(inside, found, _padding(padding_value, x), scope)
