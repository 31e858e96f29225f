"""What one picture shows of a box: which boxes in it are open, their neighbours, and the arrows."""

from __future__ import annotations

from collections.abc import Iterator

from graphflow._src.picture.boxes import Box
from graphflow._src.picture.vertices import Vertex

_COMFORTABLE = 30  # boxes in a picture whose depth is not given
_MOST_NEIGHBOURS = 8  # on each side


def _opens(box: Box) -> bool:
    return bool(box.children) and box.kind != "training"


def _shown(box: Box, depth: int) -> Iterator[Box]:
    """The boxes in `box`, to that depth, each after the one that holds it."""
    for child in box.children:
        yield child
        if depth > 1 and _opens(child):
            yield from _shown(child, depth - 1)


def _comfortable_depth(box: Box) -> int:
    depth, count = 1, len(box.children)
    while count < (count := sum(1 for _ in _shown(box, depth + 1))) <= _COMFORTABLE:
        depth += 1
    return depth


def leaves_of(root: Box) -> dict[Vertex, Box]:
    return {box.vertices[0]: box for box in root.walk() if box.vertices and not box.children}


class Scene:
    """`opened` boxes are frames around `closed` ones. `neighbours` lie outside of `box`."""

    def __init__(self, box: Box, depth: int | None, leaves: dict[Vertex, Box]) -> None:
        shown = list(_shown(box, depth or _comfortable_depth(box)))
        frames = {x.parent for x in shown}
        self.opened = [x for x in shown if x in frames]
        self.closed = [x for x in shown if x not in frames]
        self.neighbours: list[Box] = []
        self._leaves, self._around = leaves, set(box.ancestry())
        holder = {x: closed for closed in self.closed for x in closed.vertices}

        arrows: dict[tuple[Box, Box], None] = {}
        arriving, leaving, trained = [], [], []
        for x, closed in holder.items():
            for source in x.sources:
                if source not in holder:
                    arriving.append((source, closed))
                elif closed.kind == "training" and not source.trains:
                    trained += [(source, closed)] * x.is_gradient
                elif holder[source] is not closed:
                    arrows[holder[source], closed] = None
            # Nearly everything has a gradient, so arrows to those would only hide the others.
            leaving += [(y, closed) for y in x.users if y not in holder and x.trains >= y.trains]
        if trained:  # one arrow, from the last op that a gradient reads, stands for all
            last, training = max(trained, key=lambda pair: pair[0].position)
            arrows[holder[last], training] = None
        self.arrows = [*arrows, *self._outside(arriving, "from")]
        self.arrows += [(inner, outer) for outer, inner in self._outside(leaving, "to")]

    def _outside(self, ends: list[tuple[Vertex, Box]], word: str) -> list[tuple[Box, Box]]:
        """Puts a neighbour in place of each vertex: the largest box around it and not the scene."""
        outer = {
            x: next(box for box in self._leaves[x].ancestry() if box not in self._around)
            for x, _ in ends
        }
        distinct = list(dict.fromkeys(outer.values()))
        stand_ins = {x: Box(x.label, "neighbour", [], parent=x) for x in distinct}
        if len(distinct) > _MOST_NEIGHBOURS:
            others = distinct[_MOST_NEIGHBOURS - 1 :]
            stand_ins |= dict.fromkeys(others, Box(f"{word} {len(others)} more", "neighbour", []))
        self.neighbours += dict.fromkeys(stand_ins.values())
        return list(dict.fromkeys((stand_ins[outer[x]], inner) for x, inner in ends))
