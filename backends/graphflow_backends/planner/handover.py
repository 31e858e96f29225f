"""Lets one run both fill and empty a queue, as if its ops ran at the same time.

The enqueue goes first, but does not wait for room. The run waits for that after the dequeue.
"""

from __future__ import annotations

from collections.abc import Sequence

from graphflow_format.ops.queues import DEQUEUES, ENQUEUES
from graphflow_format.program import Node, Program, Ref

# Attributes of an enqueue that no graph has: it does not wait for room, and it shares the room
# with other enqueues, an element at a time.
DEFERRED, IN_TURNS = "deferred", "in_turns"


def _ancestors(nodes: Sequence[Node], root: int) -> set[int]:
    found, pending = set(), [root]
    while pending:
        if (index := pending.pop()) not in found:
            found.add(index)
            pending += (*(source for source, _ in nodes[index].inputs), *nodes[index].controls)
    return found


def order_queues(program: Program) -> Program:
    nodes = list(program.nodes)
    order = list(range(len(nodes)))
    dequeues = [index for index in order if nodes[index].op in DEQUEUES]
    for index in reversed([index for index in order if nodes[index].op in ENQUEUES]):
        enqueue = nodes[index]
        takers = [x for x in dequeues if enqueue.inputs[0] in nodes[x].inputs]
        before = _ancestors(nodes, index) if takers else set()
        if takers := [x for x in takers if x not in before]:
            nodes[index] = enqueue._replace(attrs={DEFERRED: True})
            for taker in takers:
                nodes[taker] = nodes[taker]._replace(controls=(*nodes[taker].controls, index))
            order.sort(key=before.__contains__, reverse=True)
            # An enqueue of nothing waits behind those that came before it.
            order.append(len(nodes))
            nodes.append(enqueue._replace(inputs=enqueue.inputs[:1], controls=tuple(takers)))
    moved = {old: new for new, old in enumerate(order)}

    def refs(given: Sequence[Ref]) -> tuple[Ref, ...]:
        return tuple((moved[source], output) for source, output in given)

    return Program(
        [
            node._replace(inputs=refs(node.inputs), controls=tuple(moved[x] for x in node.controls))
            for node in map(nodes.__getitem__, order)
        ],
        refs(program.inputs),
        refs(program.outputs),
        tuple(moved[index] for index in program.targets),
    )
