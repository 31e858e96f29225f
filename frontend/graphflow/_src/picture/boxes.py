"""Nests vertices by scope, and folds a crowded scope further until it can be read."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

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


def _repeats_folded(boxes: list[Box]) -> list[Box]:
    """Those that differ in name by a number alone, and hold ops of the same types."""
    alike: dict[object, list[Box]] = defaultdict(list)
    for box in boxes:
        ops = frozenset(x.op for x in box.vertices)
        alike[re.sub(r"_?\d+", "", box.label), box.kind, ops].append(box)
    folded = []
    for members in alike.values():
        # Hundreds of single ops are better seen among their neighbours.
        if len(members) < 3 or (len(members) > _MOST and not members[0].children):
            folded += members
        else:
            stem = re.sub(r"_?\d+", "", members[0].label)
            label = f"{stem} \N{MULTIPLICATION SIGN} {len(members)}".strip()
            folded.append(_group(label, "repeat", _in_parts(members)))
    return folded


def _in_parts(boxes: list[Box]) -> list[Box]:
    boxes = sorted(boxes, key=_first_use)
    if len(boxes) <= _MOST:
        return boxes
    size = max(_PART, math.ceil(len(boxes) / (_PART // 2)))
    size = math.ceil(len(boxes) / math.ceil(len(boxes) / size))
    runs = (boxes[start : start + size] for start in range(0, len(boxes), size))
    return [_group(f"{run[0].label} … {run[-1].label}", "part", _in_parts(run)) for run in runs]


def _in_scope(vertices: Sequence[Vertex], path: str, depth: int = 0) -> list[Box]:
    """The boxes directly inside the scope `path`, which is empty or ends with a slash."""
    by_name: dict[str, list[Vertex]] = defaultdict(list)
    boxes = []
    for x in vertices:
        if x.name.startswith(path) and depth < _DEEPEST:
            by_name[x.name[len(path) :].partition("/")[0]].append(x)
        else:  # an op that has its scope's own name, or lies too deep
            label = x.name.removeprefix(path) if depth >= _DEEPEST else x.name.rpartition("/")[2]
            boxes.append(Box(label, x.kind, [x]))
    for name, members in by_name.items():
        if len(members) == 1:
            boxes.append(Box(members[0].name[len(path) :], members[0].kind, members))
            continue
        children = _in_scope(members, f"{path}{name}/", depth + 1)
        if len(children) == 1 and children[0].kind == "scope":
            children[0].label = f"{name}/{children[0].label}"
            boxes += children
        else:
            boxes.append(_group(name, "scope", children, path + name))
    boxes.sort(key=_first_use)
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
