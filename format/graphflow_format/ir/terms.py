"""The values that an op's expansion computes with, and that plugins compile."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from graphflow_format.ir.dtypes import Array, DType
from graphflow_format.ir.program import Attrs, Node
from graphflow_format.ir.shapes import TensorType

Sizes = tuple[int, ...]
# The graph node that a term came from, and the types of that node's inputs.
Source = tuple[Node, Sequence[TensorType]]


class Builder(Protocol):
    """Records the primitives that expansions call."""

    def emit(self, primitive: Primitive, inputs: Sequence[Term], attrs: Attrs) -> Term: ...

    def constant(self, value: Array) -> Term: ...


def _operator(name: str, reflected: bool = False) -> Callable[[Term, Term | float], Term]:
    def method(self: Term, other: Term | float) -> Term:
        return PRIMITIVES[name](*((other, self) if reflected else (self, other)))

    return method


@dataclass(slots=True, eq=False, repr=False)
class Term:
    """The result of one primitive, or a leaf: an "input", a "state" or a "constant".

    A leaf has one attribute: the `index` of the input or state, or the constant's `value`.
    """

    op: str
    inputs: Sequence[Term]
    attrs: Attrs
    dtype: DType
    shape: Sizes
    builder: Builder
    source: Source | None = None

    @property
    def primitive(self) -> Primitive:
        """The record of the primitive that made this term. A leaf has none."""
        return PRIMITIVES[self.op]

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def constant(self, value: object, dtype: DType | None = None) -> Term:
        """A constant beside this term, by default of the same dtype."""
        return self.builder.constant(np.asarray(value, (dtype or self.dtype).numpy))

    def reshape(self, *shape: int) -> Term:
        return PRIMITIVES["reshape"](self, shape=shape)

    def transpose(self, *order: int) -> Term:
        return PRIMITIVES["transpose"](self, order=order)

    def broadcast(self, shape: Sizes) -> Term:
        return PRIMITIVES["broadcast"](self, shape=shape)

    def astype(self, dtype: DType) -> Term:
        return PRIMITIVES["cast"](self, dtype=dtype)

    def move_axis(self, source: int, destination: int) -> Term:
        order = list(range(self.rank))
        order.insert(destination % self.rank, order.pop(source))
        return self.transpose(*order)

    def narrow(self, axis: int, start: int, stop: int, step: int = 1) -> Term:
        """The elements from `start` to `stop` along one axis."""
        spans = [range(size) for size in self.shape]
        spans[axis] = range(start, stop, step)
        return PRIMITIVES["slice"](self, spans=tuple(spans))

    def __neg__(self) -> Term:
        return PRIMITIVES["neg"](self)

    def __invert__(self) -> Term:
        return PRIMITIVES["logical_not"](self)

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", True)
    __lt__, __gt__ = _operator("less"), _operator("less", True)
    __le__, __ge__ = _operator("less_equal"), _operator("less_equal", True)
    __and__, __or__ = _operator("logical_and"), _operator("logical_or")
    __array_ufunc__ = None

    def __repr__(self) -> str:
        return f"<{self.op} {self.dtype.name}{list(self.shape)}>"


class Trait(set[str]):
    """The names of the ops, or primitives, that have something in common.

    Each joins by listing the trait in its record, so a pass need never look into a name.
    """


@dataclass(frozen=True, eq=False)
class Primitive:
    """An op that plugins run. One with an `expansion` is optional: a plugin may fuse it or not."""

    name: str
    infer: Callable[..., tuple[DType, Sizes]]
    elementwise: bool = False
    expansion: Callable[..., Term] | None = None
    traits: Sequence[Trait] = ()
    # The elementwise primitive with which a reduction or a scatter joins two values.
    combiner: Primitive | None = None

    def __post_init__(self) -> None:
        PRIMITIVES[self.name] = self
        for trait in self.traits:
            trait.add(self.name)

    def __call__(self, *operands: object, **attrs: object) -> Term:
        """Python numbers among the operands take the dtype of the last term."""
        last = next(operand for operand in reversed(operands) if type(operand) is Term)
        inputs = [x if type(x) is Term else last.constant(x) for x in operands]
        return last.builder.emit(self, inputs, attrs)


PRIMITIVES: dict[str, Primitive] = {}
