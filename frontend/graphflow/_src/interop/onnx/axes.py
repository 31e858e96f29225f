"""Names for the sizes that a model leaves open. Two axes share one if they must be equal.

That is found by trial: each input's first axis gets a size, and the type rules carry it on.
"""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Mapping, Sequence

from graphflow._src.interop.onnx.folding import folded, value_of
from graphflow_format.errors import OpError
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import INDICES, variant
from graphflow_format.ir.program import Node, Program
from graphflow_format.ir.shapes import Shape, TensorType
from graphflow_format.ops import SCHEMAS
from graphflow_format.ops.composites import DECOMPOSITION
from graphflow_format.ops.control import branches
from graphflow_format.ops.sources import type_of_array

BATCH = "batch"
Axes = list[int | str] | None  # None if the rank is not known
# Trial sizes are multiples of this, so that they can be split as a real batch may have to be,
# by numbers that lie so close together that none is a simple multiple of another.
_DIVISIBLE, _FIRST_FACTOR = 840, 1009
_OTHER_SIZE = 64  # for the other open axes, where they hide the first in a product of sizes
# These give the type of their first input. A default that can be fed is an input, and not a node.
_ALIKE = ("PlaceholderWithDefault", "ListClear", "ListStopGradient", "ListZerosLike")


class _Trial:
    """Applies the type rules, also inside branches and loops.

    A list has its elements' shape, and its size for a value.
    """

    def __init__(self, program: Program, inputs: Sequence[TensorType]) -> None:
        self.clashes = 0
        self.outputs = self._call(program, inputs)

    def _call(self, program: Program, inputs: Sequence[TensorType]) -> list[TensorType]:
        types = {index: [x] for (index, _), x in zip(program.inputs, inputs, strict=True)}
        for index, node in enumerate(program.nodes):
            if index not in types:
                try:
                    types[index] = self._apply(node, [types[i][k] for i, k in node.inputs])
                except ValueError:
                    types[index] = list(node.types)
                    self.clashes += 1
        return [types[index][output] for index, output in program.outputs]

    def _apply(self, node: Node, inputs: list[TensorType]) -> list[TensorType]:
        if node.op == "While":
            return self._loop(node, inputs)
        if node.op in ("If", "Case"):
            columns = zip(*(self._call(x, inputs[1:]) for x in branches(node)), strict=True)
            return [_either(*column) for column in columns]
        if DECOMPOSITION in node.attrs:
            return self._call(node.attrs[DECOMPOSITION].program, inputs)
        if node.op in _ALIKE:
            return inputs[:1]
        if node.op == "ListNew":
            return [TensorType(variant, None, None if node.attrs["growing"] else inputs[0].value)]
        if node.op == "ListSize":
            return [node.types[0]._replace(value=inputs[0].value)]
        if node.op == "ListWrite":
            items, indices, value = inputs
            if indices.rank is None or value.shape is None:
                return [items._replace(shape=None)]
            return [items._replace(shape=value.shape[indices.rank :])]
        if node.op == "ListRead" and inputs[0].shape is not None:
            element = shapes.merge(inputs[0].shape, node.attrs["element_shape"])
            return [TensorType(node.types[0].dtype, shapes.join(inputs[1].shape, element))]
        plain = [TensorType(variant, ()) if x.dtype is variant else x for x in inputs]
        results = SCHEMAS[node.op].infer(plain, node.attrs)
        if results and all(value_of(y) is None and y.dtype in INDICES for y in results):
            with contextlib.suppress(OpError):
                if arrays := folded(node, list(map(value_of, plain))):
                    return list(map(type_of_array, arrays))
        return [y._replace(shape=None) if y.dtype is variant else y for y in results]

    def _loop(self, node: Node, inputs: list[TensorType]) -> list[TensorType]:
        """A size is kept if an iteration keeps it."""
        count = node.attrs["carried"]
        start = [x if x.dtype is variant else TensorType(x.dtype, x.shape) for x in inputs[:count]]
        results = self._call(node.attrs["body"], [*start, *inputs[count:]])
        pairs = zip(start, results, strict=False)
        finals = [y if y.dtype is variant else _either(x, y) for x, y in pairs]
        return finals + [TensorType(variant, y.shape) for y in results[count:]]


def _either(first: TensorType, *others: TensorType) -> TensorType:
    shape = first.shape
    for other in others:
        shape = shapes.either(shape, other.shape)
    return TensorType(first.dtype, shape)


def _completed(x: TensorType, other: TensorType) -> TensorType:
    if x.shape is None or other.shape is None or x.rank != other.rank:
        return x
    return x._replace(shape=tuple(a or b for a, b in zip(x.shape, other.shape, strict=True)))


def _with_rows(types: Sequence[TensorType], rows: Mapping[int, int]) -> list[TensorType]:
    return [
        x._replace(shape=(rows[at], *x.shape[1:])) if x.shape and at in rows else x
        for at, x in enumerate(types)
    ]


def _trial_rows(program: Program, types: Sequence[TensorType]) -> dict[int, int]:
    """A size for each open first axis: one of its own, unless an earlier one fits better."""
    rows: dict[int, int] = {}
    for at, x in enumerate(types):
        if x.shape and x.shape[0] is None:
            sizes = [_DIVISIBLE * (_FIRST_FACTOR + at), *dict.fromkeys(rows.values())]
            trials = (_Trial(program, _with_rows(types, {**rows, at: n})) for n in sizes)
            clashes = [trial.clashes for trial in trials] if rows else [0]
            rows[at] = sizes[clashes.index(min(clashes))]
    return rows


def named_axes(
    program: Program, inputs: Mapping[str, TensorType], outputs: Mapping[str, TensorType]
) -> tuple[dict[str, Axes], dict[str, Axes]]:
    """The axes of a pruned program's inputs and outputs. The commonest open one is the batch."""
    types = list(inputs.values())
    rows = _trial_rows(program, types)
    given = _with_rows(types, rows)
    filled = [x._replace(shape=x.shape and tuple(n or _OTHER_SIZE for n in x.shape)) for x in given]
    found = list(map(_completed, *(_Trial(program, each).outputs for each in (given, filled))))
    names = {rows[at]: f"{name}_0" for at, name in reversed(list(enumerate(inputs))) if at in rows}
    uses = Counter(x.shape[0] for x in (*given, *found) if x.shape and x.shape[0] in names)
    names |= {size: BATCH for size, _ in uses.most_common(1) if size}

    def axes(name: str, stated: Shape, tried: Shape) -> Axes:
        stated = shapes.unknown(None if tried is None else len(tried)) if stated is None else stated
        if stated is None:
            return None
        tried = tried if tried and len(tried) == len(stated) else stated
        return [
            names.get(trial or 0, f"{name}_{axis}") if size is None else size
            for axis, (size, trial) in enumerate(zip(stated, tried, strict=True))
        ]

    def side(named: Mapping[str, TensorType], tried: Sequence[TensorType]) -> dict[str, Axes]:
        pairs = zip(named.items(), tried, strict=True)
        return {name: axes(name, x.shape, y.shape) for (name, x), y in pairs}

    return side(inputs, given), side(outputs, found)
