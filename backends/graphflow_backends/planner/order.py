"""Fixes one order for the reads and writes of each variable within a run.

Writes apply in the order they were built. A read sees the last write that an edge puts before
it, or else the value from before the run. A variable that is fetched is read after all writes.
"""

from __future__ import annotations

from collections import defaultdict

from graphflow_format.ops import SCHEMAS
from graphflow_format.ops.state import VARIABLE
from graphflow_format.program import Node, Program, Ref

# One use of a variable's value: the node that uses it (or FETCHED), and which of its inputs.
_Use = tuple[int, int]
_FETCHED = -1


def _touched(program: Program, node: Node) -> list[str]:
    """The variables that a node works on directly. It sees their latest values."""
    handles = [program.nodes[index] for index, _ in node.inputs[: SCHEMAS[node.op].variable_count]]
    handles += [x for inner in node.subprograms() for x in inner.walk() if x.op == VARIABLE]
    return list(dict.fromkeys(handle.attrs["shared_name"] for handle in handles))


def _place_reads(program: Program, touched: list[list[str]]) -> dict[int, list[tuple[_Use, int]]]:
    """Each use of a variable with its VariableV2 node, under the node that its read follows."""
    nodes = program.nodes
    last_user = {
        source: index
        for index, node in enumerate(nodes)
        for source in (*(ref[0] for ref in node.inputs), *node.controls)
    }
    writers: list[int] = []
    # Sets of writes as bits, numbered by position in `writers`.
    writes_to: dict[str, int] = defaultdict(int)
    ancestors: dict[int, int] = {}
    reads: dict[int, list[tuple[_Use, int]]] = defaultdict(list)

    def place(use: _Use, handle: int, earlier: int) -> None:
        seen = earlier & writes_to[nodes[handle].attrs["shared_name"]]
        reads[writers[seen.bit_length() - 1] if seen else handle].append((use, handle))

    for index, node in enumerate(nodes):
        earlier = 0
        for source in (*(ref[0] for ref in node.inputs), *node.controls):
            earlier |= ancestors.pop(source, 0) if last_user[source] == index else ancestors[source]
        for position in range(SCHEMAS[node.op].variable_count, len(node.inputs)):
            if nodes[node.inputs[position][0]].op == VARIABLE:
                place((index, position), node.inputs[position][0], earlier)
        if touched[index]:
            bit = 1 << len(writers)
            earlier |= bit
            writers.append(index)
            for name in touched[index]:
                writes_to[name] |= bit
        ancestors[index] = earlier
    for position, (source, _) in enumerate(program.outputs):
        if nodes[source].op == VARIABLE:
            place((_FETCHED, position), source, -1)
    return reads


def order_variables(program: Program) -> Program:
    """Give each use of a variable its own ReadVariable, and chain all accesses by control edges."""
    touched = [_touched(program, node) for node in program.nodes]
    reads = _place_reads(program, touched)
    nodes: list[Node] = []
    moved: dict[int, int] = {}
    read_for: dict[_Use, Ref] = {}
    last_write: dict[str, tuple[int, ...]] = defaultdict(tuple)
    reads_since: dict[str, list[int]] = defaultdict(list)

    def rewired(user: int, refs: tuple[Ref, ...]) -> tuple[Ref, ...]:
        return tuple(
            read_for.get((user, position)) or (moved[source], output)
            for position, (source, output) in enumerate(refs)
        )

    # Variables first, so that a read of the old value can precede a write inside an If or While.
    for index, node in sorted(enumerate(program.nodes), key=lambda item: item[1].op != VARIABLE):
        controls = [moved[source] for source in node.controls if node.op != VARIABLE]
        for name in touched[index]:
            controls += (*last_write[name], *reads_since.pop(name, ()))
            last_write[name] = (len(nodes),)
        moved[index] = len(nodes)
        nodes.append(node._replace(inputs=rewired(index, node.inputs), controls=tuple(controls)))
        for use, handle in reads.get(index, ()):
            variable = program.nodes[handle]
            name = variable.attrs["shared_name"]
            read_for[use] = (len(nodes), 0)
            reads_since[name].append(len(nodes))
            read = variable._replace(op="ReadVariable", attrs={}, controls=last_write[name])
            nodes.append(read._replace(inputs=((moved[handle], 0),)))
    return Program(
        nodes,
        tuple((moved[source], output) for source, output in program.inputs),
        rewired(_FETCHED, program.outputs),
        tuple(moved[index] for index in program.targets),
    )
