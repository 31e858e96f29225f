"""Draws a scene as SVG, with no script or style sheet, so that it looks the same anywhere."""

from __future__ import annotations

import html
import math
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from graphflow._src.picture.boxes import Box
from graphflow._src.picture.layout import Point, Rectangle, lay_out
from graphflow._src.picture.scene import Scene, leaves_of
from graphflow._src.picture.vertices import Vertex


class Look(NamedTuple):
    fill: str
    stroke: str
    radius: int


LOOKS = {
    "input": Look("#dcfce7", "#16a34a", 18),
    "output": Look("#fae8ff", "#a21caf", 18),
    "variable": Look("#fef3c7", "#d97706", 2),
    "op": Look("#ffffff", "#94a3b8", 6),
    "scope": Look("#dbeafe", "#3b82f6", 8),
    "repeat": Look("#dbeafe", "#3b82f6", 8),
    "part": Look("#e2e8f0", "#64748b", 8),
    "training": Look("#ffe4e6", "#e11d48", 8),
    "neighbour": Look("#ffffff", "#cbd5e1", 12),
}
_INK, _FAINT_INK, _ARROW = "#0f172a", "#475569", "#8492a6"
_FONT = "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace"
_LABEL_SIZE, _DETAIL_SIZE, _LINE_HEIGHT = 12, 10, 14
_GLYPH_WIDTH = 0.61  # of a monospaced font, as a share of its size
_LONGEST = 44  # characters in a line
_MARGIN = 14


def as_text(text: str) -> str:
    """For XML and HTML, with the characters that those cannot hold spelled out."""
    return html.escape("".join(c if c.isprintable() else repr(c)[1:-1] for c in text))


def _shortened(text: str, length: int = _LONGEST) -> str:
    half = max(1, (length - 1) // 2)
    return text if len(text) <= length else f"{text[:half]}…{text[-half:]}"


def summary(box: Box) -> str:
    counts = {
        "op": sum(x.kind == "op" for x in box.vertices),
        "parameter": sum(x.parameters for x in box.vertices if not x.trains),
        "slot": sum(x.kind == "variable" and x.trains for x in box.vertices),
    }
    return ", ".join(f"{n:,} {word}{'s' * (n != 1)}" for word, n in counts.items() if n)


def _result(box: Box) -> Vertex | None:
    """The last op whose value leaves a folded box."""
    inside = set(box.vertices)
    leaving = (
        x
        for x in reversed(box.vertices)
        if x.kind == "op" and any(y not in inside and x.trains >= y.trains for y in x.users)
    )
    return next(leaving, None)


def _lines(box: Box) -> list[str]:
    if box.children:
        result = None if box.kind == "training" else _result(box)
        details = [summary(box), str(result.type) if result and result.type else ""]
    elif box.vertices:
        (x,) = box.vertices
        op = x.op if x.kind == "op" and not box.label.lower().startswith(x.op.lower()) else ""
        details = [f"{op} {x.type or ''}".strip()]
    else:
        details = []
    return [_shortened(line) for line in (box.label, *filter(None, details))]


def _size(lines: list[str]) -> Point:
    widest = max(
        len(line) * (_DETAIL_SIZE if row else _LABEL_SIZE) for row, line in enumerate(lines)
    )
    return math.ceil(widest * _GLYPH_WIDTH) + 24, len(lines) * _LINE_HEIGHT + 10


def _tooltip(box: Box) -> str:
    if box.children:
        counts = Counter(x.op for x in box.vertices).most_common(8)
        lines = [box.path or box.label, *(f"{count:,} {op}" for op, count in counts)]
    else:
        lines = [f"{x.name}: {x.op} {x.type or ''}" for x in box.vertices] or [box.label]
        lines += [f"from {y.name} {y.type or ''}" for x in box.vertices for y in x.sources[:8]]
    return "<title>{}</title>".format("\n".join(map(as_text, lines)))


def _rectangle(at: Rectangle, look: Look, more: str = "") -> str:
    return (
        f'<rect x="{at.x:.0f}" y="{at.y:.0f}" width="{at.width:.0f}" height="{at.height:.0f}"'
        f' rx="{look.radius}" fill="{look.fill}" stroke="{look.stroke}"{more}/>'
    )


def _text(x: float, y: float, text: str, style: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{as_text(text)}</text>'


def _frame(box: Box, at: Rectangle) -> str:
    look = LOOKS[box.kind]
    label = _shortened(box.label, int((at.width - 16) / (_DETAIL_SIZE * _GLYPH_WIDTH)))
    style = f'text-anchor="start" font-weight="bold" fill="{look.stroke}"'
    outline = _rectangle(at, look, ' fill-opacity="0.3" stroke-opacity="0.5"')
    return outline + _text(at.x + 8, at.y + 14, label, style)


def _card(box: Box, at: Rectangle, lines: list[str]) -> str:
    look, outside = LOOKS[box.kind], box.kind == "neighbour"
    # Repeated boxes are drawn as a stack of cards.
    shifts = (6, 3, 0) if box.kind == "repeat" else (0,)
    dashes = ' stroke-dasharray="4 3"' * outside
    parts = [_rectangle(at._replace(x=at.x + d, y=at.y + d), look, dashes) for d in shifts]
    weight = ' font-weight="bold"' * bool(box.children)
    first = f'font-size="{_LABEL_SIZE}" fill="{_FAINT_INK if outside else _INK}"{weight}'
    for row, line in enumerate(lines):
        style = f'fill="{_FAINT_INK}"' if row else first
        parts.append(_text(at.x + at.width / 2, at.y + 16 + row * _LINE_HEIGHT, line, style))
    return "".join(parts)


def _arrow(points: list[Point], dashed: bool) -> str:
    (x, y), (tip_x, tip_y) = points[-2:]
    across, down = (tip_y - y) * 0.45, (x - tip_x) * 0.45
    start, *controls = (f"{a:.1f},{b:.1f}" for a, b in points[:-1])
    head = (
        f"{tip_x:.1f},{tip_y:.1f} {x + across:.1f},{y + down:.1f} {x - across:.1f},{y - down:.1f}"
    )
    dashes = ' stroke-dasharray="4 3"' * dashed
    return (
        f'<path d="M{start}C{" ".join(controls)}" fill="none"{dashes}/><polygon points="{head}"/>'
    )


def draw(scene: Scene, links: Mapping[Box, str]) -> str:
    """`links` has the address to which a click on a box leads."""
    lines = {box: _lines(box) for box in (*scene.closed, *scene.neighbours)}
    layout = lay_out(scene, {box: _size(text) for box, text in lines.items()})

    def element(box: Box, shape: str) -> str:
        group = f"<g>{_tooltip(box)}{shape}</g>"
        # A neighbour links to the picture of the scope that holds it.
        goals = reversed(box.ancestry()) if box.kind == "neighbour" else [box]
        link = next((links[x] for x in goals if x in links), None)
        return f'<a href="{link}">{group}</a>' if link else group

    width, height = (math.ceil(x) + 2 * _MARGIN for x in (layout.width, layout.height))
    aside = [{a.kind, b.kind} & {"training", "neighbour"} for a, b in scene.arrows]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
            f' viewBox="0 0 {width} {height}" font-family="{_FONT}" font-size="{_DETAIL_SIZE}"'
            ' text-anchor="middle"><rect width="100%" height="100%" rx="8" fill="#ffffff"/>',
            f'<g transform="translate({_MARGIN + 0.5} {_MARGIN + 0.5})">',
            *(element(box, _frame(box, layout.places[box])) for box in scene.opened),
            f'<g stroke="{_ARROW}" fill="{_ARROW}">',
            *map(_arrow, layout.curves, map(bool, aside)),
            "</g>",
            *(element(box, _card(box, layout.places[box], text)) for box, text in lines.items()),
            "</g></svg>\n",
        ]
    )


def as_svg(box: Box, depth: int | None = None) -> str:
    """A box, opened to `depth`. The default is as far as stays easy to read."""
    return draw(Scene(box, depth, leaves_of(box.ancestry()[0])), {})
