"""Iterators, which give a dataset's elements to the rest of the graph."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

from graphflow._src.core.build import convert_to_tensor, make_op
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.data.structure import Structure, Structured
from graphflow._src.ops.arrays import identity
from graphflow._src.ops.queues import declare
from graphflow._src.ops.random import get_seed
from graphflow_backends.planner.prune import prune
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import string
from graphflow_format.ir.program import VARIABLE, Node, Program

if TYPE_CHECKING:
    from graphflow._src.data.dataset import Dataset


class Iterator(Structured):
    """A position in a dataset, which each session keeps for itself."""

    def __init__(self, handle: Tensor, structure: Structure) -> None:
        self._handle, self.structure = handle, structure
        self._string_handle = identity(handle, "IteratorToStringHandle")
        self._initializer: Operation | None = None

    @staticmethod
    def from_structure(
        output_types: object,
        output_shapes: object = None,
        shared_name: str | None = None,
        output_classes: object = None,
    ) -> Iterator:
        """An iterator that `make_initializer` points at any dataset with such elements."""
        structure = Structure.declared(output_types, output_shapes, output_classes)
        return Iterator(declare("IteratorV2", shared_name, None), structure)

    @staticmethod
    def from_string_handle(
        string_handle: TensorLike,
        output_types: object,
        output_shapes: object = None,
        output_classes: object = None,
    ) -> Iterator:
        """In each run, the iterator whose `string_handle()` is the value of `string_handle`."""
        structure = Structure.declared(output_types, output_shapes, output_classes)
        return Iterator(convert_to_tensor(string_handle, string), structure)

    @property
    def initializer(self) -> Operation:
        if self._initializer is None:
            raise ValueError("Only make_initializable_iterator gives an iterator an initializer")
        return self._initializer

    def make_initializer(self, dataset: Dataset, name: str | None = None) -> Operation:
        """An op that starts this iterator at the first element of `dataset`."""
        if self.structure.layout != dataset.structure.layout:
            raise ValueError(
                f"The dataset's elements, {dataset.output_types}, are not nested as"
                f" {self.output_types} is"
            )
        if not all(
            shapes.compatible(*pair) for pair in self.structure.paired_shapes(dataset.structure)
        ):
            raise TypeError(
                f"The dataset's shapes, {dataset.output_shapes}, do not fit {self.output_shapes}"
            )
        return make_op("MakeIterator", dataset.tensor, self._handle, name=name)

    def get_next(self, name: str | None = None) -> Any:
        """Tensors that are the next element in each run, until an OutOfRangeError."""
        if any(x.nested for x in self.structure.types):
            raise NotImplementedError("An iterator cannot give datasets. Use flat_map on them.")
        dtypes, sizes, _ = zip(*self.structure.carriers, strict=True)
        op = make_op(
            "IteratorGetNext", self._handle, component_types=dtypes, shapes=sizes, name=name
        )
        return self.structure.element(op.outputs)

    def string_handle(self, name: str | None = None) -> Tensor:
        """A string scalar that stands for this iterator, to feed to `from_string_handle`."""
        return self._string_handle if name is None else identity(self._handle, name)


def make_initializable_iterator(dataset: Dataset, shared_name: str | None = None) -> Iterator:
    """An iterator that starts over each time its `initializer` runs."""
    with dataset.tensor.graph.as_default():
        iterator = Iterator(declare("IteratorV2", shared_name, None), dataset.structure)
        iterator._initializer = iterator.make_initializer(dataset)
    return iterator


def named_under(scope: str, program: Program) -> Program:
    """A copy whose nodes have names of their own."""

    def renamed(node: Node) -> Node:
        inner = {k: named_under(scope, x) for k, x in node.attrs.items() if isinstance(x, Program)}
        name = node.name if node.op == VARIABLE else scope + node.name
        return node._replace(name=name, attrs={**node.attrs, **inner} if inner else node.attrs)

    return dataclasses.replace(program, nodes=[renamed(node) for node in program.nodes])


def make_one_shot_iterator(dataset: Dataset) -> Iterator:
    """An iterator that starts by itself. It holds a copy of the ops that make the dataset."""
    try:
        making = prune(Program(dataset.tensor.graph.nodes, (), (dataset.tensor.address,)))
    except InvalidArgumentError as error:
        raise ValueError(
            f"The dataset depends on placeholder '{error.node_def.name}', which nothing could feed."
            " Use make_initializable_iterator, and feed its initializer."
        ) from None
    with name_scope(None, "OneShotIterator", [dataset.tensor]) as scope:
        get_seed(None)  # as TensorFlow does, so that later random ops get the same seeds
        handle = declare("OneShotIterator", None, scope, f=named_under(scope, making))
        return Iterator(handle, dataset.structure)
