"""Builds an ONNX graph, and holds the table of each op's form in it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper

from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import Array, DType, int64
from graphflow_format.ir.program import Node
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops.sources import type_of_array

OPSET = 18
END = np.iinfo(np.int64).max


class NoForm(Exception):
    """This use of an op cannot be written in ONNX."""


class Value:
    """A tensor of the ONNX graph. What a rule is given has a `type`; a constant has an `array`."""

    def __init__(self, name: str, known: Any = None, array: Array | None = None) -> None:
        self.name, self.array = name, array
        self.type: TensorType = known

    @property
    def rank(self) -> int:
        if self.type.rank is None:
            raise NoForm("of a tensor of unknown rank")
        return self.type.rank

    @property
    def fixed(self) -> Any:
        """A constant's value in Python."""
        if self.array is None:
            raise NoForm("whose axes or settings are not constants")
        return self.array.tolist()


# An input of a node. Integers stand for constants of int64.
Operand = Value | int | Sequence[int] | Array


def element_type(dtype: DType) -> int:
    return helper.np_dtype_to_tensor_dtype(dtype.numpy)


class Builder:
    """`g.Add(x, y)` adds a node. Python integers, and lists of them, become int64 constants."""

    node: Node  # the one that is being written

    def __init__(self, outer: Builder | None = None) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, Array] = outer.constants if outer else {}
        self._numbers: Iterator[int] = outer._numbers if outer else itertools.count()
        self._small: dict[Hashable, str] = outer._small if outer else {}
        self.reserved: set[str] = outer.reserved if outer else set()
        if outer:
            self.node = outer.node

    def name(self) -> str:
        names = (f"{self.node.name}:{number}" for number in self._numbers)
        return next(name for name in names if name not in self.reserved)

    def constant(self, value: ArrayLike, dtype: DType | None = None) -> Value:
        array = np.asarray(value, dtype.numpy if dtype else None)
        name = self.name()
        if array.size <= shapes.MAX_RANK:
            name = self._small.setdefault((array.dtype, array.shape, array.tobytes()), name)
        self.constants[name] = array
        return Value(name, type_of_array(array), array)

    def several(self, op: str, count: int, *inputs: Operand | None, **attrs: Any) -> list[Value]:
        names = [
            "" if x is None else (x if isinstance(x, Value) else self.constant(x, int64)).name
            for x in inputs
        ]
        outputs = [self.name() for _ in range(count)]
        self.nodes.append(helper.make_node(op, names, outputs, outputs[0], **attrs))
        return list(map(Value, outputs))

    def __getattr__(self, op: str) -> Callable[..., Value]:
        return lambda *inputs, **attrs: self.several(op, 1, *inputs, **attrs)[0]

    def like(self, x: Value, number: float) -> Value:
        return self.constant(number, x.type.dtype)

    def cast(self, x: Value, dtype: DType) -> Value:
        if x.array is not None:
            return self.constant(x.array.astype(dtype.numpy))
        return x if x.type and x.type.dtype is dtype else self.Cast(x, to=element_type(dtype))

    def ints(self, x: Value) -> Value:
        """A scalar or a vector as a vector of int64."""
        if x.array is not None:
            return self.constant(x.array.ravel(), int64)
        wide = self.cast(x, int64)
        return wide if x.type and x.type.rank == 1 else self.Reshape(wide, [-1])

    def join(self, *vectors: Operand) -> Value:
        return self.Concat(*vectors, axis=0)

    def reshape(self, x: Value, shape: Operand) -> Value:
        return self.Reshape(x, shape, allowzero=1)

    def length(self, x: Value, axis: Operand = 0) -> Value:
        return self.Gather(self.Shape(x), axis)

    def count_to(self, limit: Operand) -> Value:
        return self.Range(0, limit, 1)

    def filled(self, shape: Operand, number: float, dtype: DType) -> Value:
        return self.Expand(self.constant(number, dtype), shape)

    def select(self, condition: Value, x: Value, y: Value, dtype: DType) -> Value:
        if dtype.is_bool:  # runtimes have no Where for these
            return self.Or(self.And(condition, x), self.And(self.Not(condition), y))
        return self.Where(condition, x, y)


def axis_of(x: Value, axis: int) -> int:
    return axis % x.rank if axis < 0 else axis


# rule(builder, *inputs, **attrs) gives a Value for each output. Variadic inputs come as a list.
Rule = Callable[..., Value | Sequence[Value]]
RULES: dict[str, Rule] = {}


_R = TypeVar("_R", bound=Rule)


def rule(ops: str) -> Callable[[_R], _R]:
    """Makes a function the rule of some ops, whose names are parted by spaces."""

    def register(function: _R) -> _R:
        RULES.update(dict.fromkeys(ops.split(), function))
        return function

    return register
