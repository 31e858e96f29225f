"""Keeps an update from being lost to a later write that is computed from the same variable.

In `run([train, w.assign(clip(w))])` no edge orders `clip(w)`, so like any read it would see `w`
from before the run, and the assignment would undo the training. This pass has such a computation
read its variable just before the write. Whatever else uses it keeps a copy on the old value.

Two kinds of value stay as they are. A gradient belongs to the weights that its forward pass saw.
And a value that was put aside before an earlier write, to be restored after it, is meant to be old.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from graphflow_backends.planner.accesses import Writes, add_read, variable_behind
from graphflow_format.ir.program import Node, Program, Ref
from graphflow_format.ir.rewriting import Rewriter, reachable
from graphflow_format.ops import SCHEMAS
from graphflow_format.ops.traits import OPTIMIZER_UPDATES, SHAPE_READERS

# Its name is all that marks an op as part of a gradient, in TensorFlow's files as in ours.
_IN_A_GRADIENT = re.compile(r"(?:^|/)gradients(?:_\d+)?/.*_grad(?:_\d+)?/")


def _variable_names(nodes: Sequence[Node]) -> list[str | None]:
    handles = (variable_behind(nodes, index) for index in range(len(nodes)))
    return [None if handle is None else nodes[handle].attrs["shared_name"] for handle in handles]


def _stale_reads(program: Program, writes: Writes, contested: list[str]) -> dict[int, set[str]]:
    """For each later write and each node of its computation, the variables to read afresh."""
    nodes, stands_for = program.nodes, _variable_names(program.nodes)
    bits: dict[str | None, int] = {name: 1 << at for at, name in enumerate(contested)}
    # The variables that each node is computed from, as bits.
    depends: list[int] = []
    # The nodes that an earlier write to each variable waits for. They have been read by then.
    settled: dict[str, set[int]] = {}
    stale: dict[int, set[str]] = defaultdict(set)

    def computation(write: int, name: str, sources: Callable[[Node], Iterable[int]]) -> set[int]:
        bit, done = bits[name], settled.get(name, ())
        return reachable(
            [write],
            lambda at: (x for x in sources(nodes[at]) if depends[x] & bit and x not in done),
        )

    for index, (node, earlier) in enumerate(zip(nodes, writes.before_each_node(), strict=True)):
        reads = 0
        if not writes.by_node[index] and node.op not in SHAPE_READERS:
            for source in node.sources():
                reads |= depends[source] | bits.get(stands_for[source], 0)
        depends.append(0 if reads and _IN_A_GRADIENT.search(node.name) else reads)
        for name in filter(bits.__contains__, writes.by_node[index]):
            if name in settled and node.op not in OPTIMIZER_UPDATES:
                awaited = writes.last(earlier, name) or 0
                for member in computation(index, name, lambda x: (i for i, _ in x.inputs)):
                    if member > awaited:
                        stale[member].add(name)
            settled[name] = settled.get(name, set())
            settled[name] |= computation(index, name, Node.sources)
    return stale


def _still_needed(program: Program, movable: set[int], later_writes: set[int]) -> set[int]:
    """Those of the movable nodes that something uses with the old values."""
    nodes = program.nodes
    others = (x for x in range(len(nodes)) if x not in movable and x not in later_writes)
    used = [source for index in others for source in nodes[index].sources()]
    used += (*(source for source, _ in program.outputs), *program.targets)
    return reachable(
        filter(movable.__contains__, used),
        lambda at: filter(movable.__contains__, nodes[at].sources()),
    )


class _Refresher(Rewriter):
    """A node may get an old version, a fresh one, or both. Only later writes use fresh ones."""

    def __init__(self, source: Program, stale: dict[int, set[str]], movable: set[int]) -> None:
        super().__init__(source)
        self._stale, self._movable = stale, movable
        self._stands_for = _variable_names(source.nodes)
        self._fresh: dict[int, int] = {}

    def add_write(self, write: int) -> None:
        """Add a later write, after the fresh version of all that it needs."""
        nodes = self.source.nodes

        def missing(index: int) -> Iterable[int]:
            return (
                x for x in nodes[index].sources() if x in self._movable and x not in self._fresh
            )

        for index in sorted(reachable([write], missing)):
            node, stale = nodes[index], self._stale[index]
            held = SCHEMAS[node.op].variable_count
            inputs = (
                *self.refs(node.inputs[:held]),
                *(self._input(x, stale) for x in node.inputs[held:]),
            )
            controls = tuple(map(self._latest, node.controls))
            self._fresh[index] = self.add(node._replace(inputs=inputs, controls=controls))
        self.moved[write] = self._fresh[write]

    def _latest(self, index: int) -> int:
        return self._fresh[index] if index in self._fresh else self.moved[index]

    def _input(self, ref: Ref, stale: set[str]) -> Ref:
        source = self._latest(ref[0])
        handle = variable_behind(self.nodes, source)
        if handle is None or self._stands_for[ref[0]] not in stale:
            return source, ref[1]
        return add_read(self, handle, (source,))


def refresh_updates(program: Program, writes: Writes) -> Program:
    """For a pruned program. It is given back as it is if no variable is written twice."""
    contested = [name for name, bits in writes.by_variable.items() if bits.bit_count() > 1]
    if not (contested and (stale := _stale_reads(program, writes, contested))):
        return program
    later_writes = {index for index in stale if writes.by_node[index]}
    movable = stale.keys() - later_writes
    kept = _still_needed(program, movable, later_writes)
    # An op with effects runs once, so it cannot have both versions.
    movable -= {index for index in kept if SCHEMAS[program.nodes[index].op].effects}

    refresher = _Refresher(program, stale, movable)
    for index in range(len(program.nodes)):
        if index in later_writes:
            refresher.add_write(index)
        elif index in kept or index not in movable:
            refresher.copy(index)
    return refresher.finish()
