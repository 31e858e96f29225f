"""Which nodes of a program write each variable, and which of those writes precede a node."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from graphflow_format.ir.program import VARIABLE, Node, Program, Ref
from graphflow_format.ir.rewriting import Rewriter
from graphflow_format.ops import SCHEMAS
from graphflow_format.ops.traits import INSPECTORS


def _updates(node: Node) -> bool:
    return bool(SCHEMAS[node.op].variable_count) and node.op not in INSPECTORS


def writes_variables(program: Program) -> bool:
    return any(map(_updates, program.walk()))


def changed_by(program: Program, node: Node) -> set[str]:
    """The shared names of the variables that a node may change, in its branches and bodies too."""
    held = node.inputs[: SCHEMAS[node.op].variable_count] if _updates(node) else ()
    names = {program.nodes[index].attrs["shared_name"] for index, _ in held}
    return names.union(*map(assigned, node.subprograms()))


def assigned(program: Program) -> set[str]:
    """The shared names of the variables that a program may change."""
    return {name for node in program.nodes for name in changed_by(program, node)}


def variable_behind(nodes: Sequence[Node], index: int) -> int | None:
    """The VariableV2 that a node stands for: itself, or as in TensorFlow, the one it updates."""
    node = nodes[index]
    if node.op == VARIABLE:
        return index
    return node.inputs[0][0] if _updates(node) else None


def add_read(rewriter: Rewriter, handle: int, after: tuple[int, ...]) -> Ref:
    """Add an op that gives the latest value of a variable among the rewriter's new nodes."""
    read = rewriter.nodes[handle]._replace(op="ReadVariable", inputs=((handle, 0),), attrs={})
    return rewriter.add(read._replace(controls=after)), 0


def _touched(nodes: Sequence[Node], node: Node) -> list[str]:
    handles = [nodes[index] for index, _ in node.inputs[: SCHEMAS[node.op].variable_count]]
    handles += [x for inner in node.subprograms() for x in inner.walk() if x.op == VARIABLE]
    return list(dict.fromkeys(handle.attrs["shared_name"] for handle in handles))


class Writes:
    """A node that works on a variable directly counts as a write: it sees the latest value.

    A set of writes is an integer, with a bit for each in the order they were built.
    """

    ALL = -1

    def __init__(self, program: Program) -> None:
        self._nodes = program.nodes
        # For each node, the shared names of the variables that it writes.
        self.by_node = [_touched(program.nodes, node) for node in program.nodes]
        self._writers = [index for index, names in enumerate(self.by_node) if names]
        self.by_variable: dict[str, int] = defaultdict(int)
        for position, index in enumerate(self._writers):
            for name in self.by_node[index]:
                self.by_variable[name] |= 1 << position

    def last(self, among: int, name: str) -> int | None:
        """The node of the last of some writes that is to the variable of that name."""
        seen = among & self.by_variable[name]
        return self._writers[seen.bit_length() - 1] if seen else None

    def before_each_node(self) -> Iterator[int]:
        """For each node in turn, the writes that data and control edges put before it."""
        nodes = self._nodes
        last_user = {source: at for at, node in enumerate(nodes) for source in node.sources()}
        ancestors: dict[int, int] = {}
        bit = 1
        for index, node in enumerate(nodes):
            earlier = 0
            for source in node.sources():
                earlier |= (
                    ancestors.pop(source, 0) if last_user[source] == index else ancestors[source]
                )
            yield earlier
            if self.by_node[index]:
                earlier, bit = earlier | bit, bit << 1
            ancestors[index] = earlier
