"""graphtool view"""

from __future__ import annotations

import difflib
import sys
from pathlib import Path
from typing import Annotated

import typer

from graphflow._src.models.reading import read_bundle
from graphflow._src.picture import Box, as_html, as_svg, nested, vertices_of
from graphflow_format.system import atomic
from graphtool.terminal import (
    ModelPath,
    SignatureKey,
    Tags,
    UsageError,
    check_destination,
    print_json,
    printable,
)


def _scope(root: Box, name: str) -> Box:
    # Reversed, so that a layer wins over the optimizer's variables under the same name.
    scopes = {
        x.path or x.kind: x for x in reversed([*root.walk()]) if x.path or x.kind == "training"
    }
    if name.rstrip("/") not in scopes:
        nearest = ", ".join(difflib.get_close_matches(name, scopes, 5, cutoff=0)) or "none"
        raise UsageError(f"The model has no scope named {name!r}. The nearest are: {nearest}")
    return scopes[name.rstrip("/")]


def _outline(box: Box) -> dict[str, object]:
    if box.children or not box.vertices:
        return {"name": box.label, "kind": box.kind, "holds": list(map(_outline, box.children))}
    (x,) = box.vertices
    return {
        "name": x.name,
        "kind": x.kind,
        "op": x.op,
        "type": x.type and str(x.type),
        "from": [y.name for y in x.sources],
    }


def view(
    path: ModelPath,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A .html or .svg file. Default: MODEL.html here, or SVG if the output is a pipe.",
        ),
    ] = None,
    depth: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Levels of scopes to show. Default: as many as fit."),
    ] = None,
    scope: Annotated[str | None, typer.Option(metavar="NAME", help="Start in this scope.")] = None,
    signature: SignatureKey = None,
    tags: Tags = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the nested scopes and ops as JSON.")
    ] = False,
) -> None:
    """Draw a model's graph, as SVG or as a page in which a click opens a scope.

    Example: graphtool view model.gf --out model.html
    """
    if depth and as_json and out is None:
        raise UsageError("--depth is for the picture, and --json prints every level")
    if out is None and not as_json and sys.stdout.isatty():
        out = Path(f"{path.name}.html")
    check_destination(out, [".html", ".svg"], [path])
    bundle = read_bundle(path, True, signature=signature, tags=tags or (), every_signature=False)
    root = nested(vertices_of(bundle.nodes, bundle.signature), path.name)
    box = root if scope is None else _scope(root, scope)
    if out is not None:
        picture = (as_svg if out.suffix.lower() == ".svg" else as_html)(box, depth)
        with atomic.replacing(out) as file:
            file.write(picture.encode())
    if as_json:
        print_json(_outline(box))
    elif out is None:
        sys.stdout.buffer.write(as_svg(box, depth).encode())
    else:
        print(printable(str(out)))
