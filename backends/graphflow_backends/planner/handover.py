"""Lets one run both fill and empty a queue, as if its ops ran at the same time.

The enqueue goes first, but does not wait for room. The run waits for that after the dequeue.
"""

from __future__ import annotations

import dataclasses

from graphflow_format.ir.program import Program
from graphflow_format.ir.rewriting import Rewriter, reachable
from graphflow_format.ops.traits import DEQUEUES, ENQUEUES

# Attributes of an enqueue that no graph has: it does not wait for room, and it shares the room
# with other enqueues, an element at a time.
DEFERRED, IN_TURNS = "deferred", "in_turns"


def order_queues(program: Program) -> Program:
    nodes = list(program.nodes)
    order = list(range(len(nodes)))
    dequeues = [index for index in order if nodes[index].op in DEQUEUES]
    for index in reversed([index for index in order if nodes[index].op in ENQUEUES]):
        enqueue = nodes[index]
        takers = [x for x in dequeues if enqueue.inputs[0] in nodes[x].inputs]
        before = reachable([index], lambda at: nodes[at].sources()) if takers else set()
        if takers := [x for x in takers if x not in before]:
            nodes[index] = enqueue._replace(attrs={DEFERRED: True})
            for taker in takers:
                nodes[taker] = nodes[taker]._replace(controls=(*nodes[taker].controls, index))
            order.sort(key=before.__contains__, reverse=True)
            # An enqueue of nothing waits behind those that came before it.
            order.append(len(nodes))
            nodes.append(enqueue._replace(inputs=enqueue.inputs[:1], controls=tuple(takers)))
    reordered = Rewriter(dataclasses.replace(program, nodes=nodes))
    for index in order:
        reordered.copy(index)
    return reordered.finish()
