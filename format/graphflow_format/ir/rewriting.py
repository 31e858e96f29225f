"""The one way to make a Program from another: copy its nodes, replace some, and inline others."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from graphflow_format.ir.program import VARIABLE, Node, Program, Ref
from graphflow_format.ir.shapes import TensorType

_T = TypeVar("_T")


def placeholder(name: str, tensor: TensorType) -> Node:
    attrs = {"dtype": tensor.dtype, "shape": tensor.shape}
    return Node("Placeholder", name, (), attrs, (TensorType(tensor.dtype, tensor.shape),))


def reachable(roots: Iterable[_T], sources: Callable[[_T], Iterable[_T]]) -> set[_T]:
    """The roots, their sources, and so on."""
    found, pending = set(), list(roots)
    while pending:
        if (index := pending.pop()) not in found:
            found.add(index)
            pending += sources(index)
    return found


class Rewriter:
    """Collects the nodes of a new program, and knows what became of those of `source`."""

    def __init__(self, source: Program) -> None:
        self.source = source
        self.nodes: list[Node] = []
        # For each old node, the new one that is waited for, and whose outputs are used, instead.
        self.moved: dict[int, int] = {}
        # The tensors for which something else is used.
        self.replaced: dict[Ref, Ref] = {}
        self._after: tuple[int, ...] = ()
        self._variables: dict[str, int] = {}

    def refs(self, old: Iterable[Ref]) -> tuple[Ref, ...]:
        moved, replaced = self.moved, self.replaced
        return tuple([replaced.get(ref) or (moved[ref[0]], ref[1]) for ref in old])

    def rewired(self, node: Node) -> Node:
        """A node of the source, with edges to the new nodes."""
        op, name, inputs, attrs, types, controls, device, origin = node
        controls = (*self._after, *[self.moved[source] for source in controls])
        return Node(op, name, self.refs(inputs), attrs, types, controls, device, origin)

    def add(self, node: Node) -> int:
        """Add a node whose edges are to the new nodes. A variable is added only once."""
        index = len(self.nodes)
        if node.op == VARIABLE:
            if self._variables.setdefault(node.name, index) != index:
                return self._variables[node.name]
            node = node._replace(controls=())
        self.nodes.append(node)
        return index

    def add_join(self, sources: Iterable[int], like: Node) -> int:
        """Add a node that only waits for some new nodes."""
        return self.add(Node("NoOp", like.name, (), {}, (), tuple(sources), like.device))

    def add_input(self, old: Ref) -> Ref:
        """Add a Placeholder, for the caller to put in a tensor's place."""
        return self.add(placeholder(self.source.nodes[old[0]].name, self.source.type_of(old))), 0

    def copy(self, index: int, changed: Node | None = None) -> int:
        """Copy a node of the source, or a `changed` form of it that still has the old edges."""
        self.moved[index] = new = self.add(self.rewired(changed or self.source.nodes[index]))
        return new

    def replace(self, index: int, outputs: Iterable[Ref], end: int) -> None:
        """Put new tensors in the place of a node's outputs. What waited for it waits for `end`."""
        self.replaced.update({(index, output): ref for output, ref in enumerate(outputs)})
        self.moved[index] = end

    def inlining(
        self, program: Program, inputs: Sequence[Ref], after: Iterable[int] = ()
    ) -> Rewriter:
        """A rewriter that adds another program's nodes to these, once `after` have run."""
        inner = Rewriter(program)
        inner.nodes, inner._variables, inner._after = self.nodes, self._variables, tuple(after)
        for (index, _), ref in zip(program.inputs, inputs, strict=True):
            inner.replace(index, [ref], ref[0])
        return inner

    def remaining(self) -> list[tuple[int, Node]]:
        """The nodes of the source that have been neither copied nor replaced."""
        return [pair for pair in enumerate(self.source.nodes) if pair[0] not in self.moved]

    def finish(self) -> Program:
        """The new program, with the source's inputs, outputs and targets."""
        source = self.source
        targets = tuple(self.moved[index] for index in source.targets)
        return Program(self.nodes, self.refs(source.inputs), self.refs(source.outputs), targets)
