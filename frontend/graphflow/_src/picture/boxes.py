"""Nests vertices by scope, and folds a crowded scope further until it can be read."""

from __future__ import annotations

import functools
import math
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from graphflow._src.picture.grouping import grouped, ordered
from graphflow._src.picture.vertices import Vertex

_CROWDED = 12  # boxes in one scope, above which those that repeat are folded together
_MOST = 48  # boxes in one scope, above which they are cut into parts
_PART = 24
_DEEPEST = 32  # scopes within each other; the rest of a name stays whole


@dataclass(eq=False, repr=False)
class Box:
    """One vertex, whose kind it has, or a "scope", "repeat", "part" or "training" of many."""

    label: str
    kind: str
    vertices: list[Vertex]
    children: list[Box] = field(default_factory=list)
    path: str = ""  # of a scope
    parent: Box | None = None

    def __post_init__(self) -> None:
        for child in self.children:
            child.parent = self

    def walk(self) -> Iterator[Box]:
        yield self
        for child in self.children:
            yield from child.walk()

    def ancestry(self) -> list[Box]:
        """From the outermost box to this one."""
        return [*(self.parent.ancestry() if self.parent else ()), self]


def _group(label: str, kind: str, children: list[Box], path: str = "") -> Box:
    vertices = sorted((x for child in children for x in child.vertices), key=lambda x: x.position)
    return Box(label, kind, vertices, children, path)


def _first_use(box: Box) -> int:
    """A variable belongs beside its first user, however long before it was made."""
    return min(
        x.users[-1].position if x.kind == "variable" and x.users else x.position
        for x in box.vertices
    )


def _in_order(boxes: Sequence[Box]) -> dict[Box, list[Box]]:
    """Each of some boxes after those that feed it, which are given with it."""
    holder = {x: box for box in boxes for x in box.vertices}
    sources = {}
    for box in boxes:
        feeding = dict.fromkeys(holder.get(y, box) for x in box.vertices for y in x.sources)
        sources[box] = [other for other in feeding if other is not box]
    return {box: sources[box] for box in ordered(sources, _first_use)}


def _repeats_folded(boxes: list[Box]) -> list[Box]:
    """Those that differ in name by a number alone, and hold ops of the same types."""

    def likeness(box: Box) -> Hashable:
        return re.sub(r"_?\d+", "", box.label), box.kind, frozenset(x.op for x in box.vertices)

    folded = []
    for members in grouped(_in_order(boxes), functools.cache(likeness)):
        # Hundreds of single ops are better seen among their neighbours.
        if len(members) < 3 or (len(members) > _MOST and not members[0].children):
            folded += members
        else:
            stem = re.sub(r"_?\d+", "", members[0].label)
            label = f"{stem} \N{MULTIPLICATION SIGN} {len(members)}".strip()
            folded.append(_group(label, "repeat", _in_parts(members)))
    return folded


def _in_parts(boxes: list[Box]) -> list[Box]:
    boxes = list(_in_order(boxes))
    if len(boxes) <= _MOST:
        return boxes
    size = max(_PART, math.ceil(len(boxes) / (_PART // 2)))
    size = math.ceil(len(boxes) / math.ceil(len(boxes) / size))
    runs = (boxes[start : start + size] for start in range(0, len(boxes), size))
    return [_group(f"{run[0].label} … {run[-1].label}", "part", _in_parts(run)) for run in runs]


def _in_scope(vertices: Sequence[Vertex], path: str, depth: int = 0) -> list[Box]:
    """The boxes directly inside the scope `path`, which is empty or ends with a slash."""
    inside = set(vertices)

    def key(x: Vertex) -> str | Vertex:
        """An op stands alone if it has its scope's own name, or lies too deep."""
        is_nested = x.path.startswith(path) and depth < _DEEPEST
        return x.path[len(path) :].partition("/")[0] if is_nested else x

    boxes, seen = [], Counter[str]()
    for members in grouped({x: [y for y in x.sources if y in inside] for x in vertices}, key):
        first, name = members[0], key(members[0])
        if len(members) == 1 or not isinstance(name, str):
            is_nested = first.path.startswith(path)
            label = first.path[len(path) :] if is_nested else first.path.rpartition("/")[2]
            boxes.append(Box(label, first.kind, members))
            continue
        seen[name] += 1
        label = name if seen[name] == 1 else f"{name} ({seen[name]})"
        children = _in_scope(members, f"{path}{name}/", depth + 1)
        if len(children) == 1 and children[0].kind == "scope":
            children[0].label = f"{label}/{children[0].label}"
            boxes += children
        else:
            boxes.append(_group(label, "scope", children, path + name))
    return _in_parts(_repeats_folded(boxes) if len(boxes) > _CROWDED else boxes)


def nested(vertices: Sequence[Vertex], title: str) -> Box:
    """The outermost box. Inputs and outputs are directly in it, and so is one for all training."""
    inputs, outputs = (
        _in_parts([Box(x.name, kind, [x]) for x in vertices if x.kind == kind])
        for kind in ("input", "output")
    )
    rest = [x for x in vertices if x.kind not in ("input", "output")]
    forward, backward = (_in_scope([x for x in rest if x.trains is b], "") for b in (False, True))
    training = [_group("training", "training", backward)] if backward else []
    return _group(title, "scope", [*inputs, *forward, *outputs, *training])
