"""Tensor and Operation: the user's handles on a graph's nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn

from graphflow._src.core import defaults
from graphflow._src.core.supplied import supplied
from graphflow._src.core.tensor_shape import TensorShape, as_shape
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import DType
from graphflow_format.ir.program import Node
from graphflow_format.ir.shapes import TensorType

if TYPE_CHECKING:
    from graphflow._src.core.graph import Graph


# Anything that `convert_to_tensor` takes.
TensorLike = Any


def _operator(name: str) -> Callable[..., Tensor]:
    return lambda *operands: supplied("operators")[name](*operands)


def _binary(name: str) -> tuple[Callable[..., Tensor], Callable[..., Tensor]]:
    return _operator(name), lambda right, left: supplied("operators")[name](left, right)


class OperatorNotAllowedInGraphError(TypeError):
    """Python asked for the value of a tensor, which exists only while a session runs."""


class Operand:
    """What a Tensor and a Variable share. `==` compares identity, so both can be dict keys."""

    # Makes numpy leave `array + tensor` to the tensor.
    __array_priority__ = 100

    def as_tensor(self) -> Tensor:
        """The tensor that ops read."""
        raise NotImplementedError

    @property
    def handle(self) -> Tensor:
        """The tensor that is fed, fetched and assigned to."""
        return self.as_tensor()

    @property
    def dtype(self) -> DType:
        return self.as_tensor().type.dtype

    @property
    def shape(self) -> TensorShape:
        return TensorShape(self.as_tensor().type.shape)

    def get_shape(self) -> TensorShape:
        return self.shape

    __add__, __radd__ = _binary("add")
    __sub__, __rsub__ = _binary("sub")
    __mul__, __rmul__ = _binary("mul")
    __truediv__, __rtruediv__ = _binary("truediv")
    __floordiv__, __rfloordiv__ = _binary("floordiv")
    __mod__, __rmod__ = _binary("mod")
    __pow__, __rpow__ = _binary("pow")
    __matmul__, __rmatmul__ = _binary("matmul")
    __and__, __rand__ = _binary("and")
    __or__, __ror__ = _binary("or")
    __xor__, __rxor__ = _binary("xor")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __neg__, __abs__, __invert__ = _operator("neg"), _operator("abs"), _operator("invert")
    __getitem__ = _operator("getitem")

    def __iter__(self) -> Iterator[Tensor]:
        sizes = self.shape.sizes
        if not sizes or sizes[0] is None:
            raise OperatorNotAllowedInGraphError(
                f"Cannot iterate over {self!r}, whose length is not known. Use tf.map_fn."
            )
        return (self[index] for index in range(sizes[0]))

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise NotImplementedError(f"{self!r} is symbolic: run it in a session to get an array")


class Tensor(Operand):
    """One output of an operation."""

    def __init__(self, op: Operation, value_index: int, known: TensorType) -> None:
        self.op = op
        self.graph = op.graph
        self.value_index = value_index
        self.address = op.index, value_index
        self.type = known
        # The shape of the last array fed for this tensor, which needs no checking again.
        self.accepted_shape: Any = None

    def as_tensor(self) -> Tensor:
        return self

    @property
    def name(self) -> str:
        return f"{self.op.name}:{self.value_index}"

    @property
    def device(self) -> str:
        return self.op.device

    def set_shape(self, shape: Any) -> None:
        """Add to what is known of the shape. A run does not check it; `ensure_shape` does."""
        self.type = self.type._replace(shape=shapes.merge(self.type.shape, as_shape(shape)))
        self.accepted_shape = None
        types = tuple(output.type for output in self.op.outputs)
        self.graph.nodes[self.op.index] = self.op.node._replace(types=types)

    def consumers(self) -> list[Operation]:
        later = self.graph.operations[self.op.index :]
        return [op for op in later for ref in op.node.inputs if ref == self.address]

    def eval(self, feed_dict: Any = None, session: Any = None) -> Any:
        return defaults.session_for(self, session).run(self, feed_dict)

    def __bool__(self) -> NoReturn:
        raise OperatorNotAllowedInGraphError(
            f"{self!r} cannot be used as a Python bool. Test `is not None`, or use tf.cond."
        )

    def __copy__(self) -> Tensor:
        return self

    def __repr__(self) -> str:
        return f"<tf.Tensor '{self.name}' shape={self.shape} dtype={self.dtype.name}>"

    def __str__(self) -> str:
        shape = f"shape={self.shape}, " if self.shape else ""
        return f'Tensor("{self.name}", {shape}dtype={self.dtype.name})'


class Operation:
    """A node of a graph."""

    def __init__(self, graph: Graph, index: int, node: Node) -> None:
        self.graph = graph
        self.index = index
        self.name = node.name
        self.type = node.op
        self.region = graph.context.region  # the branch or loop body that it is part of
        self.construct: Any = None  # for an If or a While, its Construct, once that is needed
        self.outputs = [Tensor(self, position, known) for position, known in enumerate(node.types)]

    @property
    def node(self) -> Node:
        return self.graph.nodes[self.index]

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return tuple(map(self.graph.tensor_at, self.node.inputs))

    @property
    def control_inputs(self) -> list[Operation]:
        return [self.graph.operations[index] for index in self.node.controls]

    @property
    def device(self) -> str:
        return self.node.device

    @property
    def node_def(self) -> Any:
        return supplied("as_node_def")(self)

    def values(self) -> tuple[Tensor, ...]:
        return tuple(self.outputs)

    def _written_attr(self, name: str) -> Any:
        """One that only TensorFlow's op has, such as "T"."""
        attrs = self.node_def.attr
        if name not in attrs:
            raise ValueError(f"Operation '{self.name}' has no attr named '{name}'")
        return supplied("read_attr")(attrs[name])

    def get_attr(self, name: str) -> Any:
        value = self.node.attrs[name] if name in self.node.attrs else self._written_attr(name)
        if name == "shape":
            return TensorShape(value)
        if isinstance(value, str):
            return value.encode()
        return list(value) if isinstance(value, tuple) else value

    def run(self, feed_dict: Any = None, session: Any = None) -> None:
        defaults.session_for(self, session).run(self, feed_dict)

    def __repr__(self) -> str:
        return f"<tf.Operation '{self.name}' type={self.type}>"
