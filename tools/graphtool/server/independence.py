"""Whether each row of a signature's outputs follows from that row of its inputs alone.

Two checks must agree. The graph shows an op that pools the rows, even if that changes a result
only for rare values. A trial shows one that mixes the rows and keeps their number.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from graphflow._src.workflows.differences import difference
from graphflow_format.errors import OpError
from graphflow_format.ir.dtypes import Array, variant
from graphflow_format.ir.program import Node, Program, Ref
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops import SCHEMAS, Effect, Role
from graphflow_format.ops.traits import SHAPE_READERS
from graphtool.server.functions import Feeds, Function, Results

Run = Callable[[Feeds], Results]

# What another client might send, by the kind of its dtype. A check in the graph may refuse it.
_EXTREMES = {"f": (np.nan, 6e4, -6e4, 0), "i": (100, -1, 2, 0), "u": (100, 255, 2, 0)}


def _value_inputs(program: Program, node: Node) -> Iterator[Ref]:
    """All but those that give a size or a count of steps, as the longest sequence's length does."""
    for (_, spec), ref in zip(SCHEMAS[node.op].specs(len(node.inputs)), node.inputs, strict=True):
        dtype, shape, _ = program.type_of(ref)
        if not (
            spec.role is Role.STATIC or (node.op == "While" and dtype.is_integer and shape == ())
        ):
            yield ref


def _feeding_outputs(program: Program) -> set[Ref]:
    """What leads only to a check is left out: a batch that fails is run again in parts."""
    used = set(program.outputs)
    for index, node in reversed([*enumerate(program.nodes)]):
        if node.op not in SHAPE_READERS and any((index, k) in used for k in range(len(node.types))):
            used.update(_value_inputs(program, node))
    return used


def _is_bookkeeping(node: Node, result: TensorType) -> bool:
    """A list, or beside an op's other results, a sparse tensor's shape or a loop's counter."""
    is_beside = Effect.HOST in SCHEMAS[node.op].effects and len(node.types) > 1
    return result.dtype is variant or (is_beside and result.dtype.is_integer)


def _pooling_op(function: Function, sample: Feeds) -> Node | None:
    """One that takes values of all the rows, and whose result does not grow with their number."""
    program, used = function.program, _feeding_outputs(function.program)
    few, more = ([outputs for _, outputs in function.types(sample, rows)] for rows in (5, 7))

    def grows(ref: Ref) -> bool:
        return few[ref[0]][ref[1]].shape != more[ref[0]][ref[1]].shape

    def is_fixed(ref: Ref) -> bool:
        shape = few[ref[0]][ref[1]].shape
        return shape is not None and None not in shape and not grows(ref)

    def has_rows(ref: Ref) -> bool:
        """Integers of an unknown number are the indices of sparse features, left to the trial."""
        return grows(ref) or (program.type_of(ref).dtype.is_floating and not is_fixed(ref))

    fed = {at for at, name in enumerate(function.inputs) if name in function.by_row}
    for index, node in enumerate(program.nodes):
        sources = [ref for ref in node.inputs if ref[0] in fed]
        if sources and node.op not in SHAPE_READERS:
            fed.add(index)
            for output, result in enumerate(node.types if any(map(has_rows, sources)) else ()):
                ref = index, output
                if ref in used and is_fixed(ref) and not _is_bookkeeping(node, result):
                    return node
    return None


def picked(function: Function, feeds: Feeds, rows: Iterable[int]) -> Feeds:
    """Those rows of the inputs, counting round and round."""
    at = np.fromiter(rows, int)
    return {k: x.take(at, 0, mode="wrap") if k in function.by_row else x for k, x in feeds.items()}


def _among_extremes(function: Function, feeds: Feeds, row: int) -> Iterator[Feeds]:
    """The inputs with other values in every row but one."""

    def spoilt(x: Array, which: int) -> Array:
        if x.dtype.kind not in _EXTREMES:
            return x
        other = np.full_like(x, _EXTREMES[x.dtype.kind][which])
        other[row] = x[row]
        return other

    for which in range(len(_EXTREMES["f"])):
        yield {k: spoilt(x, which) if k in function.by_row else x for k, x in feeds.items()}


def _differing(together: Results, size: int, alone: dict[int, Results]) -> Iterator[str]:
    for name, y in together.items():
        if y.shape[:1] != (size,):
            yield f"{name} has no row for each example"
        elif not all(difference(y[at : at + 1], x[name]).agrees for at, x in alone.items()):
            yield f"a row of {name} changes with the rest of its batch, or is random"


def objections(function: Function, sample: Feeds, sizes: Iterable[int], run: Run) -> Iterator[str]:
    """The reasons why a signature may not run in batches of these `sizes`. `sample` has rows."""
    if node := _pooling_op(function, sample):
        yield f"{node.name} combines the rows"
    count = len(sample[function.by_row[0]])
    alone = [run(picked(function, sample, [row])) for row in range(count)]
    for size in sizes:
        for first in range(0, count, size):
            rows = range(first, first + size)
            expected = {at: alone[row % count] for at, row in enumerate(rows)}
            yield from _differing(run(picked(function, sample, rows)), size, expected)
    middle = size // 2
    for feeds in _among_extremes(function, picked(function, sample, range(size)), middle):
        with contextlib.suppress(OpError):
            yield from _differing(run(feeds), size, {middle: alone[middle % count]})
