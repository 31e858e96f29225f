"""Spreads launches over a few streams, so that small kernels which are independent overlap."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from graphflow_backends.fused.views import Buffer
from graphflow_backends.plugins.torch.cuda.launches import Launch


class Turn(NamedTuple):
    lane: int
    # The launches on other lanes that have to end first.
    after: list[int]


def _prerequisites(steps: Sequence[Launch]) -> list[set[int]]:
    writer: dict[Buffer, int] = {}
    readers: dict[Buffer, list[int]] = defaultdict(list)
    needs = []
    for at, step in enumerate(steps):
        needs.append({writer[x] for x in step.touches if x in writer})
        for buffer in step.writes:
            needs[at].update(readers.pop(buffer, ()))
            writer[buffer] = at
        for buffer in step.touches - step.writes:
            readers[buffer].append(at)
    return needs


def spread(steps: Sequence[Launch], lanes: int) -> list[Turn]:
    """The longest chain from a launch keeps its lane. Any other takes the one idle for longest."""
    needs = _prerequisites(steps)
    chain, follower = [0] * len(steps), {}
    for at in reversed(range(len(steps))):
        for earlier in needs[at]:
            if chain[at] + 1 >= chain[earlier]:
                chain[earlier], follower[earlier] = chain[at] + 1, at
    latest = [-1] * lanes
    turns: list[Turn] = []
    for at in range(len(steps)):
        continued = [x for x in latest if follower.get(x) == at]
        lane = latest.index(max(continued) if continued else min(latest))
        latest[lane] = at
        turns.append(Turn(lane, sorted(x for x in needs[at] if turns[x].lane != lane)))
    return turns
