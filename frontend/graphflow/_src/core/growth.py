"""The warning for a graph that keeps growing between runs."""

from __future__ import annotations

import dataclasses
import warnings
import weakref
from collections import Counter

from graphflow._src.core.graph import Graph

# A line that has added ops before this many different runs is inside the loop that makes them.
ROUNDS = 100


@dataclasses.dataclass
class _Record:
    seen: int
    rounds: Counter[tuple[str, int]] = dataclasses.field(default_factory=Counter)
    warned: bool = False


_RECORDS: weakref.WeakKeyDictionary[Graph, _Record] = weakref.WeakKeyDictionary()


def notice(graph: Graph) -> int:
    """Note the ops added since any session last ran the graph. Gives its number of ops."""
    size = len(graph.nodes)
    record = _RECORDS.setdefault(graph, _Record(size))
    added, record.seen = graph.nodes[record.seen : size], size
    for line in dict.fromkeys(node.origin for node in added):
        if line is not None and not record.warned:
            record.rounds[line] += 1
            if record.rounds[line] >= ROUNDS:
                record.warned = True
                message = (
                    f"This line has added ops to the graph before {ROUNDS} different runs, and the"
                    f" graph now has {size}. Ops are never freed. Build them once, before the loop,"
                    " and feed what changes. graph.finalize() makes such a line an error."
                )
                warnings.warn_explicit(message, UserWarning, *line)
    return size
