"""Builds an ONNX graph, and holds the table of each op's form in it."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper

from graphflow_backends.planner.arrays import NotStatic
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import Array, DType, int64, string
from graphflow_format.ir.program import Node
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ir.terms import Sizes
from graphflow_format.ops.sources import type_of_array

OPSET = 18  # unless an op needs a later one
END = np.iinfo(np.int64).max


class NoForm(Exception):
    """This use of an op cannot be written in ONNX."""


class Value:
    """A tensor of the ONNX graph. What a rule is given has a `type`; a constant has an `array`."""

    def __init__(
        self, name: str, known: TensorType | None = None, array: Array | None = None
    ) -> None:
        self.name, self.known, self.array = name, known, array

    def holding(self, tensor: Value) -> Value:
        """Another tensor, of which the same is known as of this one's type."""
        return Value(tensor.name, self.known and TensorType(*self.known[:2]))

    @property
    def type(self) -> TensorType:
        assert self.known is not None
        return self.known

    @property
    def dtype(self) -> DType:
        return self.type.dtype

    @property
    def shape(self) -> Sizes:
        if not shapes.is_known(self.type.shape):
            raise NotStatic("A size is left open")
        return self.type.shape

    @property
    def rank(self) -> int:
        if self.type.rank is None:
            raise NoForm("of a tensor of unknown rank")
        return self.type.rank

    @property
    def fixed(self) -> Array:
        if self.array is None:
            raise NoForm("whose axes or settings are not constants")
        return self.array

    @property
    def integer(self) -> int:
        return int(self.fixed.item())

    @property
    def integers(self) -> list[int]:
        return list(map(int, self.fixed.flat))


# An input of a node. Integers stand for constants of int64.
Operand = Value | int | Sequence[int] | Array


def element_type(dtype: DType) -> int:
    return helper.np_dtype_to_tensor_dtype(dtype.numpy)


class Builder:
    """`g.Add(x, y)` adds a node. Python integers, and lists of them, become int64 constants."""

    node: Node  # the one that is being written

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, Array] = {}
        self.reserved: set[str] = set()
        self.opsets = {"": OPSET}  # by domain
        self._numbers = itertools.count()
        self._small: dict[Hashable, str] = {}

    @contextlib.contextmanager
    def nested(self) -> Iterator[list[onnx.NodeProto]]:
        """Collects the nodes of a subgraph."""
        outer, owner, self.nodes = self.nodes, self.node, []
        try:
            yield self.nodes
        finally:
            self.nodes, self.node = outer, owner

    def require(self, opset: int, domain: str = "") -> None:
        self.opsets[domain] = max(self.opsets.get(domain, 0), opset)

    def name(self) -> str:
        names = (f"{self.node.name}:{number}" for number in self._numbers)
        return next(name for name in names if name not in self.reserved)

    def constant(self, value: ArrayLike, dtype: DType | None = None) -> Value:
        array = np.asarray(value, dtype.numpy if dtype else None)
        name = self.name()
        if array.size <= shapes.MAX_RANK and not array.dtype.hasobject:
            name = self._small.setdefault((array.dtype, array.shape, array.tobytes()), name)
        self.constants[name] = array
        return Value(name, type_of_array(array), array)

    def several(self, op: str, count: int, *inputs: Operand | None, **attrs: object) -> list[Value]:
        names = [
            "" if x is None else (x if isinstance(x, Value) else self.constant(x, int64)).name
            for x in inputs
        ]
        outputs = [self.name() for _ in range(count)]
        node = onnx.NodeProto(op_type=op, input=names, output=outputs, name=outputs[0])
        node.domain = str(attrs.pop("domain", ""))
        node.attribute.extend(helper.make_attribute(*pair) for pair in sorted(attrs.items()))
        self.nodes.append(node)
        return list(map(Value, outputs))

    def __getattr__(self, op: str) -> Callable[..., Value]:
        return lambda *inputs, **attrs: self.several(op, 1, *inputs, **attrs)[0]

    def like(self, x: Value, number: float) -> Value:
        return self.constant(number, x.dtype)

    def cast(self, x: Value, dtype: DType) -> Value:
        if x.array is not None and string not in (x.dtype, dtype):
            return self.constant(x.array.astype(dtype.numpy))
        return x if x.known and x.dtype is dtype else self.Cast(x, to=element_type(dtype))

    def ints(self, x: Value) -> Value:
        """A scalar or a vector as a vector of int64."""
        if x.array is not None:
            return self.constant(x.array.ravel(), int64)
        wide = self.cast(x, int64)
        return wide if x.known and x.type.rank == 1 else self.Reshape(wide, [-1])

    def join(self, *vectors: Operand) -> Value:
        return self.Concat(*vectors, axis=0)

    def reshape(self, x: Value, shape: Operand) -> Value:
        return self.Reshape(x, shape, allowzero=1)

    def length(self, x: Value, axis: Operand = 0) -> Value:
        return self.Gather(self.Shape(x), axis)

    def count_to(self, limit: Operand) -> Value:
        return self.Range(0, limit, 1)

    def filled(self, shape: Operand, number: float, dtype: DType) -> Value:
        return self.Expand(self.constant(b"" if dtype is string else number, dtype), shape)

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
