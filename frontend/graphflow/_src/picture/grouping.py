"""Groups and orders the parts of a graph so that the groups have no cycle either."""

from __future__ import annotations

import graphlib
import heapq
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

_T = TypeVar("_T", bound=Hashable)


def ordered(sources: Mapping[_T, Iterable[_T]], priority: Callable[[_T], int]) -> list[_T]:
    """Each item after its sources, and otherwise by `priority`."""
    items, sorter = list(sources), graphlib.TopologicalSorter(sources)
    numbers, result = {x: at for at, x in enumerate(items)}, list[_T]()
    ready: list[tuple[int, int]] = []
    sorter.prepare()
    while sorter.is_active():
        for x in sorter.get_ready():
            heapq.heappush(ready, (priority(x), numbers[x]))
        result.append(items[heapq.heappop(ready)[1]])
        sorter.done(result[-1])
    return result


def _tangles(count: int, edges: Sequence[tuple[int, int]]) -> list[int]:
    """A label for each of some groups. Those that lie on one cycle have the same."""
    if all(start <= end for start, end in edges):
        return list(range(count))
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    matrix = coo_array((np.ones(len(edges)), np.transpose(edges)), (count, count))
    return list(connected_components(matrix, connection="strong")[1].tolist())


def grouped(sources: Mapping[_T, Sequence[_T]], key: Callable[[_T], Hashable]) -> list[list[_T]]:
    """The items by key. A group is split wherever a path leaves it and comes back.

    `sources` has each item after its own sources.
    """
    numbers: dict[Hashable, int] = {}
    # An item without sources, such as a variable, may have been made long before its group's turn.
    for x in sorted(sources, key=lambda x: not sources[x]):
        numbers.setdefault(key(x), len(numbers))
    group = {x: numbers[key(x)] for x in sources}
    tangle = _tangles(len(numbers), [(group[y], group[x]) for x in sources for y in sources[x]])
    # How often a path to an item has gone back to an earlier group of its tangle.
    laps: dict[_T, int] = {}
    users = defaultdict(list)
    for x in sources:
        near = [y for y in sources[x] if tangle[group[y]] == tangle[group[x]]]
        laps[x] = max((laps[y] + (group[y] > group[x]) for y in near), default=0)
        for y in near:
            users[y].append(x)
    for x in reversed(list(sources)):  # what only its own group uses goes with its first user
        if users[x] and all(group[y] == group[x] for y in users[x]):
            laps[x] = min(laps[y] for y in users[x])
    members = defaultdict(list)
    for x in sources:
        members[group[x], laps[x]].append(x)
    return [members[place] for place in sorted(members)]
