"""The last few columns of a product, which would leave most lanes of their vector idle.

Each such column takes a quarter of the vector. Its four lanes hold four neighbouring elements of
the left factor, which are four steps of the depth or four rows.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from graphflow_backends.plugins.native.ir import Function, Vector, sequence
from graphflow_format.ir.dtypes import DType

GROUP = 4


def _shuffled(function: Function, a: Vector, b: Vector, order: Iterable[int]) -> Vector:
    lanes = list(order)
    return Vector(function.value(f"shufflevector {a}, {b}, {sequence(lanes)}"), a.dtype, len(lanes))


def neighbours(function: Function, pointer: str, dtype: DType, lanes: int) -> Vector:
    """Four elements of the left factor, once for each column."""
    four = function.load(pointer, dtype, GROUP)
    return _shuffled(function, four, four, (lane % GROUP for lane in range(lanes)))


def by_column(function: Function, ends: Sequence[Vector]) -> Vector:
    """The ends of four rows of the right factor, or of one row four times."""
    lanes = ends[0].lanes
    every = range(lanes)
    if len(ends) == 1:
        return _shuffled(function, ends[0], ends[0], (lane // GROUP for lane in every))
    pairs = [lane // GROUP + lane % 2 * lanes for lane in every]
    first, second = (_shuffled(function, ends[at], ends[at + 1], pairs) for at in (0, 2))
    return _shuffled(function, first, second, (lane + lane % GROUP // 2 * lanes for lane in every))


def summed(function: Function, total: Vector) -> Vector:
    """Each column's four lanes added up."""
    for distance in (1, 2):
        others = _shuffled(function, total, total, (x ^ distance for x in range(total.lanes)))
        total = total._replace(name=function.value(f"fadd {total}, {others.name}"))
    return total


def one_of_each(function: Function, total: Vector, which: int) -> Vector:
    """The same lane of each column, gathered into the first lanes."""
    order = ((GROUP * column + which) % total.lanes for column in range(total.lanes))
    return _shuffled(function, total, total, order)
