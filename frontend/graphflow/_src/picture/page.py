"""One HTML page with a picture of each scope. Its links do the opening, so it needs no script."""

from __future__ import annotations

from graphflow._src.picture.boxes import Box
from graphflow._src.picture.drawing import LOOKS, as_text, draw, summary
from graphflow._src.picture.scene import Scene, leaves_of

_LEGEND = ("input", "variable", "op", "scope", "training", "output")
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { margin: 0; color: #0f172a; background: #f1f5f9; font: 14px system-ui, sans-serif }
section { display: none; flex-direction: column; height: 100vh }
section:target, body:not(:has(:target)) section:first-of-type { display: flex }
header, footer { display: flex; flex-wrap: wrap; gap: 6px 14px; padding: 12px 20px }
header { background: #fff; border-bottom: 1px solid #e2e8f0; align-items: baseline }
nav { font-size: 16px }
footer { position: fixed; inset: auto 0 0; background: #fff; border-top: 1px solid #e2e8f0 }
footer, small { color: #475569; font-size: 13px }
header a { color: #2563eb; text-decoration: none }
header a:hover { text-decoration: underline }
main { display: flex; flex: 1; overflow: auto; padding: 20px 20px 64px }
svg { flex: none; margin: 0 auto auto; border-radius: 8px; box-shadow: 0 1px 3px #0f172a22 }
body:has(:checked) svg { max-width: 100%; height: auto }
svg a:hover rect, svg a:focus rect { stroke-width: 2 }
footer i { display: inline-block; width: 14px; height: 9px; margin-right: 5px; border: 1px solid }
footer label { margin-left: auto }
</style>
"""


def _key(kind: str) -> str:
    fill, stroke, radius = LOOKS[kind]
    style = f"background: {fill}; color: {stroke}; border-radius: {radius // 3}px"
    return f'<span><i style="{style}"></i>{kind}</span>'


def as_html(start: Box, depth: int | None = None) -> str:
    """The page opens at `start`. Each picture is opened to `depth`."""
    root = start.ancestry()[0]
    leaves = leaves_of(root)
    # A box needs a picture of its own if another picture shows it closed.
    scenes: dict[Box, Scene] = {}
    pending = [start, root]
    for box in pending:
        if box not in scenes:
            scenes[box] = Scene(box, depth, leaves)
            pending += [x for x in scenes[box].closed if x.children]
    links = {box: f"#s{index}" for index, box in enumerate(scenes)}

    def section(box: Box) -> str:
        trail = [
            f'<a href="{links[x]}">{as_text(x.label)}</a>' if x in links else as_text(x.label)
            for x in box.ancestry()[:-1]
        ]
        heading = " / ".join([*trail, f"<b>{as_text(box.label)}</b>"])
        return (
            f'<section id="{links[box][1:]}"><header><nav>{heading}</nav>'
            f"<small>{summary(box)}</small></header>"
            f"<main>{draw(scenes[box], links)}</main></section>\n"
        )

    return (
        f"{_HEAD}<title>{as_text(root.label)}</title>\n{''.join(map(section, scenes))}"
        f"<footer>{''.join(map(_key, _LEGEND))}<span>Click a scope to open it.</span>"
        '<label><input type="checkbox" checked> Fit to width</label></footer>\n</html>\n'
    )
