"""The numbers and tables that a generic kernel reads its sizes from: its layout."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from graphflow_backends.fused.views import View
from graphflow_backends.plugins.native.ir import Function, Index
from graphflow_backends.plugins.native.kernels import GenericKernel
from graphflow_backends.strides import merged
from graphflow_format.ir.dtypes import Array, int64, uint8
from graphflow_format.ir.terms import Sizes

# What a layout holds: numbers and tables, by name.
Fields = dict[str, int | Array]
# A layout comes after a kernel's operands, so code that takes any number of them gets this many.
SLOTS = 16


def entry(function: Function, table: str, index: Index) -> str:
    return function.value(f"load i64, ptr {function.moved(table, int64, index)}")


def offset(function: Function, pointer: str, table: str, index: Index) -> str:
    """A pointer, as many bytes on as an entry of a table says."""
    return function.moved(pointer, uint8, entry(function, table, index))


def call_at(
    function: Function, address: str, parameters: Sequence[str], arguments: Sequence[Index]
) -> None:
    """Call the function whose address is an i64, and whose parameters are as in "ptr %rows"."""
    typed = (f"{x.split()[0]} {value}" for x, value in zip(parameters, arguments, strict=True))
    callee = function.value(f"inttoptr i64 {address} to ptr")
    function.do(f"call void {callee}({', '.join(typed)})")


class Layout:
    """Reads the fields that `laid_out` wrote under the same names."""

    def __init__(self, function: Function, pointer: str, names: Sequence[str]) -> None:
        self._function, self.pointer, self._names = function, pointer, names

    def __getitem__(self, name: str) -> str:
        return entry(self._function, self.pointer, self._names.index(name))

    def table(self, name: str, row: Index = 0, length: Index = 1) -> str:
        """Where a row of a table starts, if each has `length` entries."""
        start = self._function.moved(self.pointer, int64, self[name])
        return self._function.moved(start, int64, row, length)


def laid_out(names: Sequence[str], fields: Fields) -> Array:
    """The fields in order, and then the tables. A table's field says where it starts."""
    head, tables, end = [], [], len(names)
    for value in map(fields.__getitem__, names):
        if isinstance(value, np.ndarray):
            head.append(end)
            tables.append(value.reshape(-1))
            end += value.size
        else:
            head.append(value)
    return np.concatenate([head, *tables], dtype=np.int64)


def offsets(shape: Sizes, strides: Sequence[Sizes]) -> Array:
    """A row for each place in `shape`, with its offset by each of `strides`."""
    table = np.zeros((1, len(strides)), np.int64)
    for count, steps in merged(shape, strides):
        along = np.arange(count)[:, None] * steps
        table = (table[:, None] + along).reshape(-1, len(strides))
    return table


def byte_strides(view: View) -> Sizes:
    return tuple(stride * view.dtype.size for stride in view.strides)


def spans(total: int, parts: int, unit: int = 1) -> list[tuple[int, int]]:
    """range(total) in at most so many parts, which start at multiples of `unit`."""
    units = -(-total // unit)
    parts = min(parts, units)
    return list(itertools.pairwise(min(units * i // parts * unit, total) for i in range(parts + 1)))


def in_slots(
    address: int,
    tasks: int,
    operands: Sequence[View],
    lay_out: Callable[[], Array],
    slots: int = SLOTS,
) -> GenericKernel:
    return GenericKernel(
        address, tasks, [*operands, *[operands[-1]] * (slots - len(operands))], lay_out
    )
