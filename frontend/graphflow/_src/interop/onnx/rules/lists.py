"""A list is one tensor of rows. Until its first write, each size that is not known is one."""

from __future__ import annotations

from graphflow._src.interop.onnx.graph import END, RULES, Builder, NoForm, Value, rule
from graphflow._src.interop.onnx.rules.layout import taken
from graphflow_format.ir.dtypes import DType, int32, int64, variant
from graphflow_format.ir.shapes import Shape
from graphflow_format.ops.lists import LIST


class Rows(Value):
    def __init__(self, tensor: Value, element: DType, growing: bool) -> None:
        super().__init__(tensor.name, LIST)
        self.element, self.growing = element, growing

    def holding(self, tensor: Value) -> Rows:
        return Rows(tensor, self.element, self.growing)


@rule("ListNew")
def _new(g: Builder, size: Value, dtype: DType, element_shape: Shape, growing: bool) -> Rows:
    inner = [1 if length is None else length for length in element_shape or ()]
    return Rows(g.filled(g.join(g.ints(size), inner), 0, dtype), dtype, growing)


def _spread(g: Builder, items: Value, shape: Value) -> Value:
    missing = g.Sub(g.Shape(shape), g.Shape(g.Shape(items)))
    return g.Expand(g.reshape(items, g.Pad(g.Shape(items), g.join([0], missing), 1)), shape)


def written(g: Builder, items: Rows, indices: Value, rows: Value, how: str = "none") -> Rows:
    """A list with rows put at a vector of indices."""
    whole = _spread(g, items, g.join([1], g.Shape(rows, start=1)))
    if items.growing:
        needed = g.ReduceMax(g.join(g.Add(indices, 1), g.length(items, [0])))
        whole = g.Pad(whole, g.join([0], g.Sub(needed, g.length(items, [0]))), None, [0])
    return items.holding(g.ScatterND(whole, g.Unsqueeze(indices, [1]), rows, reduction=how))


@rule("ListWrite ListAddAt")
def _write(g: Builder, items: Rows, indices: Value, value: Value) -> Rows:
    if value.dtype is variant:
        raise NoForm("of a list of lists")
    rows = value if indices.rank else g.Unsqueeze(value, [0])
    return written(g, items, g.ints(indices), rows, "add" if g.node.op == "ListAddAt" else "none")


@rule("ListRead")
def _read(g: Builder, items: Value, indices: Value, dtype: DType, element_shape: Shape) -> Value:
    if indices.type.rank and element_shape:  # a list of nothing may never have had a write
        known = [1, *(1 if size is None else size for size in element_shape)]
        items = _spread(g, items, g.constant(known, int64))
    return taken(g, items, g.cast(indices, int64), 0, dtype)


@rule("ListClear")
def _clear(g: Builder, items: Rows, indices: Value) -> Rows:
    at = g.ints(indices)
    return written(g, items, at, g.filled(g.Shape(g.Gather(items, at)), 0, items.element))


@rule("ListConcat")
def _concat(g: Builder, items: Value, **attrs: object) -> list[Value]:
    sizes = g.Shape(items)
    joined = g.join(g.ReduceProd(g.Slice(sizes, [0], [2])), g.Slice(sizes, [2], [END]))
    return [g.reshape(items, joined), g.Expand(g.Gather(sizes, 1), g.Gather(sizes, [0]))]


RULES.update(
    ListSize=lambda g, items: g.cast(g.length(items), int32),
    ListStopGradient=lambda g, items: items,
    ListZerosLike=lambda g, items: items.holding(g.filled(g.Shape(items), 0, items.element)),
    ListAdd=lambda g, a, b: written(g, a, g.count_to(g.length(b)), b, "add"),
)
