"""Cases of lists, and of the loops that fill them."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from graphflow_backends.conformance.families.programs import Sketch
from graphflow_backends.conformance.runner import Case, Trial
from graphflow_backends.conformance.samples import PROGRAMS
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import float32, int32, variant
from graphflow_format.ir.program import Attrs, Ref

_ROWS = np.array([[1, 2], [3, 4], [5, 6]], np.float32)
_ELEMENT: Attrs = {"dtype": float32, "element_shape": None}


def _stacked(s: Sketch, items: Ref) -> Ref:
    every = s.op("Range", s.ints(0), s.op("ListSize", items), s.ints(1), dtype=int32)
    return s.op("ListRead", items, every, **_ELEMENT)


def _new(s: Sketch, size: int, growing: bool = False) -> Ref:
    return s.op("ListNew", s.ints(size), growing=growing, **_ELEMENT)


# Each gets a list of _ROWS and that matrix, and gives a list, whose rows are expected, or a tensor.
_EDITS: dict[str, tuple[Callable[[Sketch, Ref, Ref], Ref], object]] = {
    "ListNew/growing": (
        lambda s, _, x: s.op("ListWrite", _new(s, 0, True), s.ints([3, 0, 1]), x),
        [[3, 4], [5, 6], [0, 0], [1, 2]],
    ),
    "ListSize/fixed": (lambda s, items, _: s.op("Cast", s.op("ListSize", items), dtype=float32), 3),
    "ListRead/one": (lambda s, items, _: s.op("ListRead", items, s.ints(2), **_ELEMENT), [5, 6]),
    "ListRead/outside": (
        lambda s, items, _: s.op("ListRead", items, s.ints(3), **_ELEMENT),
        None,
    ),
    "ListWrite/reversed": (
        lambda s, items, x: s.op("ListWrite", items, s.ints([2, 1, 0]), x),
        _ROWS[::-1],
    ),
    "ListWrite/outside": (lambda s, items, x: s.op("ListWrite", items, s.ints(-1), x), None),
    "ListAddAt/repeated": (
        lambda s, items, x: s.op("ListAddAt", items, s.ints([0, 0, 2]), x),
        [[5, 8], [3, 4], [10, 12]],
    ),
    "ListAdd/older_version": (
        lambda s, items, _: s.op("ListAdd", s.op("ListClear", items, s.ints(0)), items),
        [[1, 2], [6, 8], [10, 12]],
    ),
    "ListClear/two": (
        lambda s, items, _: s.op("ListClear", items, s.ints([0, 2])),
        [[0, 0], [3, 4], [0, 0]],
    ),
    "ListZerosLike/whole": (lambda s, items, _: s.op("ListZerosLike", items), 0 * _ROWS),
    "ListStopGradient/whole": (lambda s, items, _: s.op("ListStopGradient", items), _ROWS),
    "ListConcat/rows": (lambda s, items, _: s.op("ListConcat", items, **_ELEMENT), _ROWS.ravel()),
    "ListSplit/even": (lambda s, _, x: s.op("ListSplit", x, s.ints([1, 1, 1])), _ROWS[:, None]),
}


def _edit(name: str) -> Trial:
    edit, expected = _EDITS[name]
    s = Sketch()
    x = s.input()
    result = edit(s, s.op("ListWrite", _new(s, 3), s.ints([0, 1, 2]), x), x)
    is_list = s.nodes[result[0]].types[0].dtype is variant
    program = s.program(_stacked(s, result) if is_list else result)
    if expected is None:
        return Trial(program, [_ROWS], error=InvalidArgumentError)
    return Trial(program, [_ROWS], [np.array(expected, np.float32)])


def _running_total(count: int) -> Trial:
    """A loop that reads a list, adds to a variable and lists its values. Three rows are there."""
    cond, body, s = Sketch("cond"), Sketch("body"), Sketch()
    going = cond.op("Less", cond.input(int32, ()), cond.ints(count))
    cond.input(variant, ())
    index, items = body.input(int32, ()), body.input(variant, ())
    total = body.op("AssignAdd", body.variable("v"), body.op("ListRead", items, index, **_ELEMENT))
    step = body.program(body.op("Add", index, body.ints(1)), total)
    s.variable("v")
    rows = s.op("ListWrite", _new(s, 3), s.ints([0, 1, 2]), s.input())
    loop, _ = s.op("While", s.ints(0), rows, cond=cond.program(going), body=step, carried=1)
    totals = _ROWS.cumsum(0)
    error = InvalidArgumentError if count > len(_ROWS) else None
    outputs = [] if error else [totals]
    return Trial(
        s.program(_stacked(s, (loop, 1))),
        [_ROWS],
        outputs,
        {0: 0 * _ROWS[0]},
        {0: totals[-1]},
        error,
    )


PROGRAMS += [Case("lists", name, functools.partial(_edit, name)) for name in _EDITS]
PROGRAMS.append(Case("lists", "While/listing", functools.partial(_running_total, 3)))
PROGRAMS.append(Case("lists", "While/failing_late", functools.partial(_running_total, 5)))
