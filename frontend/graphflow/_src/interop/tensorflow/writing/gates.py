"""Makes an optimizer's updates wait until all its gradients have been computed.

graphflow orders each read of a variable before the writes that it does not wait for. TensorFlow
does not, so there one layer's update would race with the gradient of the layer before it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from graphflow_format.ir.program import Node
from graphflow_format.ir.rewriting import reachable
from graphflow_format.ops.traits import OPTIMIZER_UPDATES


def _computed_before(nodes: Mapping[int, Node], ends: tuple[int, ...], limit: int) -> list[int]:
    """The nodes before position `limit` whose outputs `ends` use, by way of later nodes."""

    def sources(index: int) -> list[int]:
        return [source for source, _ in nodes[index].inputs] if index >= limit else []

    seen = reachable((index for index in ends if index >= limit), sources)
    return sorted(index for index in seen if index < limit)


def gated(nodes: Mapping[int, Node], unique: Callable[[str], str]) -> dict[int, Node]:
    """The nodes in order, and under a negative key before each step's first update, its gate."""
    gates: dict[int, Node] = {}
    first_of: dict[int, int] = {}
    for node in nodes.values():
        updates = [
            i for i in node.controls if nodes[i].op in OPTIMIZER_UPDATES and i not in first_of
        ]
        if updates and len(node.controls) > 1:
            first = min(updates)
            ready = tuple(_computed_before(nodes, node.controls, first))
            gates[first] = Node("NoOp", unique(f"{nodes[first].name}/gate"), (), {}, (), ready)
            first_of.update(dict.fromkeys(updates, first))
    ordered = {}
    for index, node in nodes.items():
        if index in gates:
            ordered[~index] = gates[index]
        waits = (~first_of[index],) if index in first_of else ()
        ordered[index] = node._replace(controls=(*node.controls, *waits))
    return ordered
