"""The record of a layer's calls, from which networks are put together."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self, TypeVar

from graphflow._src.core import nest
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.typing import Nested
from graphflow._src.keras import backend as K
from graphflow._src.keras.typing import Masks, StaticShape, Tensors, mapped

if TYPE_CHECKING:
    from graphflow._src.keras.engine.layer import Layer

Part = TypeVar("Part", bound=Operand | Operation)


class History(NamedTuple):
    """Which output of which call of which layer a tensor is."""

    layer: Layer
    node_index: int
    tensor_index: int

    @property
    def node(self) -> Node:
        return self.layer.inbound_nodes[self.node_index]


def history_of(x: object) -> History | None:
    return getattr(x, "_keras_history", None)


def mask_of(x: object) -> Tensor | None:
    return getattr(x, "_keras_mask", None)


def unlisted(x: Tensors) -> Tensors:
    """Keras makes no difference between a tensor and a list of just that one."""
    return x[0] if isinstance(x, list) and len(x) == 1 else x


def shapes_of(tensors: object) -> Nested[StaticShape | None]:
    """Static shapes as tuples, nested as the tensors are."""
    return mapped(lambda x: K.int_shape(x) if hasattr(x, "shape") else None, tensors)


@dataclass(eq=False)
class Node:
    """One call of a layer."""

    outbound_layer: Layer
    input_tensors: Tensors
    output_tensors: Tensors
    arguments: dict[str, object]

    def sources(self) -> list[History]:
        """The calls that gave its inputs and arguments."""
        found = map(history_of, nest.flatten([self.input_tensors, self.arguments]))
        return [x for x in found if x is not None and x.node is not self]

    @property
    def inbound_layers(self) -> Layer | list[Layer]:
        layers = [x.layer for x in self.sources()]
        return layers[0] if len(layers) == 1 and not nest.is_nested(self.input_tensors) else layers

    def __deepcopy__(self, memo: object) -> Self:
        return self


def _operations(items: Iterable[object]) -> Iterable[Operation]:
    for x in items:
        for part in x.components() if isinstance(x, nest.Composite) else [x]:
            if isinstance(op := getattr(part, "op", part), Operation):
                yield op


def dependent(items: Sequence[Part], sources: object) -> list[Part]:
    """Those of some tensors or ops that are computed from any of `sources`."""
    reached = {op.index for op in _operations(nest.flatten(sources))}
    ops = list(_operations(items))
    if not reached or not ops:
        return []
    nodes = ops[0].graph.nodes
    for index in range(min(reached), max(op.index for op in ops) + 1):
        if not reached.isdisjoint(nodes[index].sources()):
            reached.add(index)
    return [x for x, op in zip(items, ops, strict=True) if op.index in reached]


class Called:
    """What a layer tells of its calls. Without an index, that is of the first."""

    name: str
    _inbound_nodes: list[Node]
    _outbound_nodes: list[Node]

    @property
    def inbound_nodes(self) -> list[Node]:
        return self._inbound_nodes

    @property
    def outbound_nodes(self) -> list[Node]:
        return self._outbound_nodes

    def _at(self, node_index: int, side: str) -> Tensors:
        if not self._inbound_nodes:
            raise AttributeError(f"Layer {self.name} has not been called, so it has no {side}")
        if node_index >= (count := len(self._inbound_nodes)):
            raise ValueError(f"Layer {self.name} has no call {node_index}: it has {count} in all")
        return unlisted(getattr(self._inbound_nodes[node_index], f"{side}_tensors"))

    def get_input_at(self, node_index: int) -> Tensors:
        return self._at(node_index, "input")

    def get_output_at(self, node_index: int) -> Tensors:
        return self._at(node_index, "output")

    def get_input_shape_at(self, node_index: int) -> Nested[StaticShape | None]:
        return shapes_of(self.get_input_at(node_index))

    def get_output_shape_at(self, node_index: int) -> Nested[StaticShape | None]:
        return shapes_of(self.get_output_at(node_index))

    def get_input_mask_at(self, node_index: int) -> Masks:
        return mapped(mask_of, self.get_input_at(node_index))

    def get_output_mask_at(self, node_index: int) -> Masks:
        return mapped(mask_of, self.get_output_at(node_index))

    @property
    def input(self) -> Tensors:
        return self.get_input_at(0)

    @property
    def output(self) -> Tensors:
        return self.get_output_at(0)

    @property
    def input_shape(self) -> Nested[StaticShape | None]:
        return self.get_input_shape_at(0)

    @property
    def output_shape(self) -> Nested[StaticShape | None]:
        return self.get_output_shape_at(0)

    @property
    def input_mask(self) -> Masks:
        return self.get_input_mask_at(0)

    @property
    def output_mask(self) -> Masks:
        return self.get_output_mask_at(0)
