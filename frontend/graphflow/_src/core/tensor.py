"""Tensor and Operation: the user's handles on a graph's nodes."""

from __future__ import annotations

import dataclasses
import linecache
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from graphflow._src.core import defaults
from graphflow._src.core.defaults import Runner
from graphflow._src.core.supplied import supplied
from graphflow._src.core.tensor_shape import TensorShape, as_shape
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import Array, DType
from graphflow_format.ir.program import Node
from graphflow_format.ir.shapes import TensorType
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.signatures import Argument, signature

if TYPE_CHECKING:
    from graphflow._src.core.constructs import Construct
    from graphflow._src.core.graph import Graph
    from graphflow._src.core.typing import FeedDict, Index, ShapeLike, TensorLike


def _operator(name: str) -> Callable[..., Tensor]:
    function: Callable[..., Tensor] = supplied("operators")[name]
    return function


class OperatorNotAllowedInGraphError(TypeError):
    """Python asked for the value of a tensor, which exists only while a session runs."""


@dataclasses.dataclass(frozen=True)
class Reference:
    """Stands for a tensor or a variable, and equals any other that stands for the same."""

    _operand: Operand

    def deref(self) -> Operand:
        return self._operand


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

    @property
    def device(self) -> str:
        return self.handle.op.device

    def get_shape(self) -> TensorShape:
        return self.shape

    def experimental_ref(self) -> Reference:
        """A key for a dict or a set, as programs use that are written for version 2 as well."""
        return Reference(self)

    def __add__(self, other: TensorLike) -> Tensor:
        return _operator("add")(self, other)

    def __radd__(self, other: TensorLike) -> Tensor:
        return _operator("add")(other, self)

    def __sub__(self, other: TensorLike) -> Tensor:
        return _operator("sub")(self, other)

    def __rsub__(self, other: TensorLike) -> Tensor:
        return _operator("sub")(other, self)

    def __mul__(self, other: TensorLike) -> Tensor:
        return _operator("mul")(self, other)

    def __rmul__(self, other: TensorLike) -> Tensor:
        return _operator("mul")(other, self)

    def __truediv__(self, other: TensorLike) -> Tensor:
        return _operator("truediv")(self, other)

    def __rtruediv__(self, other: TensorLike) -> Tensor:
        return _operator("truediv")(other, self)

    def __floordiv__(self, other: TensorLike) -> Tensor:
        return _operator("floordiv")(self, other)

    def __rfloordiv__(self, other: TensorLike) -> Tensor:
        return _operator("floordiv")(other, self)

    def __mod__(self, other: TensorLike) -> Tensor:
        return _operator("mod")(self, other)

    def __rmod__(self, other: TensorLike) -> Tensor:
        return _operator("mod")(other, self)

    def __pow__(self, other: TensorLike) -> Tensor:
        return _operator("pow")(self, other)

    def __rpow__(self, other: TensorLike) -> Tensor:
        return _operator("pow")(other, self)

    def __matmul__(self, other: TensorLike) -> Tensor:
        return _operator("matmul")(self, other)

    def __rmatmul__(self, other: TensorLike) -> Tensor:
        return _operator("matmul")(other, self)

    def __and__(self, other: TensorLike) -> Tensor:
        return _operator("and")(self, other)

    def __rand__(self, other: TensorLike) -> Tensor:
        return _operator("and")(other, self)

    def __or__(self, other: TensorLike) -> Tensor:
        return _operator("or")(self, other)

    def __ror__(self, other: TensorLike) -> Tensor:
        return _operator("or")(other, self)

    def __xor__(self, other: TensorLike) -> Tensor:
        return _operator("xor")(self, other)

    def __rxor__(self, other: TensorLike) -> Tensor:
        return _operator("xor")(other, self)

    def __lt__(self, other: TensorLike) -> Tensor:
        return _operator("less")(self, other)

    def __le__(self, other: TensorLike) -> Tensor:
        return _operator("less_equal")(self, other)

    def __gt__(self, other: TensorLike) -> Tensor:
        return _operator("greater")(self, other)

    def __ge__(self, other: TensorLike) -> Tensor:
        return _operator("greater_equal")(self, other)

    def __neg__(self) -> Tensor:
        return _operator("neg")(self)

    def __abs__(self) -> Tensor:
        return _operator("abs")(self)

    def __invert__(self) -> Tensor:
        return _operator("invert")(self)

    def __getitem__(self, key: Index | tuple[Index, ...]) -> Tensor:
        return _operator("getitem")(self, key)

    def __iter__(self) -> Iterator[Tensor]:
        sizes = self.shape.sizes
        if not sizes or sizes[0] is None:
            raise OperatorNotAllowedInGraphError(
                f"Cannot iterate over {self!r}, whose length is not known. Use tf.map_fn."
            )
        return (self[index] for index in range(sizes[0]))

    def __array__(self, dtype: object = None, copy: object = None) -> Array:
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
        self.accepted_shape: tuple[int, ...] | None = None

    def as_tensor(self) -> Tensor:
        return self

    @property
    def name(self) -> str:
        return f"{self.op.name}:{self.value_index}"

    @property
    def _op(self) -> Operation:
        """TensorFlow's private name, which programs use."""
        return self.op

    def set_shape(self, shape: ShapeLike) -> None:
        """Add to what is known of the shape. A run does not check it; `ensure_shape` does."""
        self.type = self.type._replace(shape=shapes.merge(self.type.shape, as_shape(shape)))
        self.accepted_shape = None
        types = tuple(output.type for output in self.op.outputs)
        self.graph.nodes[self.op.index] = self.op.node._replace(types=types)

    def consumers(self) -> list[Operation]:
        """The ops that take this tensor, once for each input that it is."""
        later = self.graph.operations[self.op.index :]
        return [op for op in later for ref in op.node.inputs if ref == self.address]

    def eval(self, feed_dict: FeedDict | None = None, session: Runner | None = None) -> Array:
        """Compute this tensor in `session`, or else in the default one."""
        value: Array = defaults.session_for(self, session).run(self, feed_dict)
        return value

    def __bool__(self) -> bool:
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


class OpDef(NamedTuple):
    """The name of an op's type, and the inputs and outputs that it has in TensorFlow."""

    name: str
    input_arg: tuple[Argument, ...] = ()
    output_arg: tuple[Argument, ...] = ()


class Operation:
    """A node of a graph."""

    has_own_gradient_ops = False  # whether `gradients` has built other ops for it than TensorFlow's
    colocated: tuple[bytes, ...] = ()  # the groups of the `colocate_with` blocks around it

    def __init__(self, graph: Graph, index: int, node: Node) -> None:
        self.graph = graph
        self.index = index
        self.name = node.name
        self.type = node.op
        self.region = graph.context.region  # the branch or loop body that it is part of
        self.construct: Construct | None = None  # of an If or a While, made on first use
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
    def node_def(self) -> messages.NodeDef:
        """This op as TensorFlow's message."""
        return supplied("as_node_def")(self)

    @property
    def op_def(self) -> OpDef:
        """K-FAC asks for this before it takes the op's gradient apart, as TensorFlow's ops."""
        if self.has_own_gradient_ops:
            raise NotImplementedError(
                f"The gradient of '{self.name}' ({self.type}) is made of other ops than in"
                " TensorFlow, so a program that walks it, as K-FAC does, would find the wrong"
                " tensors. Use tf.gradients(loss, op.outputs) for those, and op.type for the name."
            )
        theirs = signature(self.type)
        return OpDef(self.type, theirs.inputs, theirs.outputs) if theirs else OpDef(self.type)

    @property
    def _outputs(self) -> list[Tensor]:
        """TensorFlow's private name, which programs use."""
        return self.outputs

    def values(self) -> tuple[Tensor, ...]:
        """Its outputs."""
        return tuple(self.outputs)

    @property
    def traceback(self) -> list[tuple[str, int, str, str]]:
        """The one frame that is kept: the program's line that built the op."""
        file, line = self.node.origin or ("", 0)
        return [(file, line, "<unknown>", linecache.getline(file, line).strip())] if file else []

    def colocation_groups(self) -> list[bytes]:
        """The ops that it was to be placed with, or else itself, each as b"loc:@name"."""
        return list(self.colocated) or [f"loc:@{self.name}".encode()]

    def _written_attr(self, name: str) -> Any:
        """An attribute that only TensorFlow's op has, such as "T"."""
        attrs = self.node_def.attr
        if name not in attrs:
            raise ValueError(f"Operation '{self.name}' has no attr named '{name}'")
        return supplied("read_attr")(attrs[name])

    def get_attr(self, name: str) -> Any:
        """An attribute in the form that TensorFlow gives: bytes for text, a list for a tuple."""
        value = self.node.attrs[name] if name in self.node.attrs else self._written_attr(name)
        if name == "shape":
            return TensorShape(value)
        if isinstance(value, str):
            return value.encode()
        return list(value) if isinstance(value, tuple) else value

    def run(self, feed_dict: FeedDict | None = None, session: Runner | None = None) -> None:
        """Run this op in `session`, or else in the default one."""
        defaults.session_for(self, session).run(self, feed_dict)

    def __repr__(self) -> str:
        return f"<tf.Operation '{self.name}' type={self.type}>"
