"""Rewrite the parts of the docs that come from the code: `python tools/reference.py`."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from graphflow._src.namespaces import stubs
from graphflow._src.namespaces.aliases import ALIASES
from graphflow._src.namespaces.left_out import FAMILIES
from graphflow_format.ops import SCHEMAS, Effect, Role, Schema

DOCS = Path(__file__).parent.parent / "docs"
MARK = "<!-- Written by tools/reference.py, from here to the end. -->\n"

NAMESPACES = """
tf app bitwise compat data data.experimental debugging distributions dtypes errors gfile graph_util
image initializers io io.gfile layers linalg logging lookup losses math metrics nest nn nn.rnn_cell
python_io queue random saved_model sparse strings summary test train contrib.crf contrib.data
contrib.distributions contrib.factorization contrib.framework contrib.layers
contrib.learn.preprocessing contrib.legacy_seq2seq contrib.lookup contrib.losses contrib.metrics
contrib.opt contrib.rnn contrib.seq2seq contrib.slim contrib.slim.learning contrib.staging
contrib.training contrib.util
"""


def _table(heads: Iterable[str], rows: Iterable[Iterable[Any]]) -> str:
    heads = list(heads)
    lines = (f"| {' | '.join(map(str, row))} |\n" for row in (heads, ["---"] * len(heads), *rows))
    return "".join(lines)


def public_names(path: str) -> list[str]:
    module, prefix = stubs.resolve(path), "" if path == "tf" else f"{path}."
    tabled = (x.removeprefix(prefix) for x in ALIASES if x.startswith(prefix))
    names = (x for x in (*module.__all__, *tabled) if "." not in x)
    own = (x for x in names if not isinstance(getattr(module, x), ModuleType))
    return sorted(own, key=lambda name: (name.lower(), name))


def compatibility() -> Iterator[str]:
    yield "## Left out\n\nUsing one of these names raises an error that gives the reason.\n"
    yield _table(
        ["Reason", "Names under `tf`"], ((why, f"`{names}`") for why, names in FAMILIES.items())
    )
    yield "## Supported names\n"
    found = {path: public_names(path) for path in NAMESPACES.split()}
    yield _table(
        ["Namespace", "Count", "Names"],
        (
            (f"`tf.{path}`".replace("tf.tf", "tf"), len(names), f"`{' '.join(names)}`")
            for path, names in found.items()
        ),
    )


def _inputs(schema: Schema) -> Iterator[str]:
    marks = {Role.DATA: "", Role.STATIC: "#", Role.VARIABLE: "&"}
    for name, spec in schema.inputs.items():
        yield marks[spec.role] + name + "..." * spec.variadic


def _attributes(schema: Schema) -> Iterator[str]:
    for name, kind in schema.attrs.items():
        choices = "/".join(x or '""' for x in kind) if isinstance(kind, tuple) else None
        added = schema.added.get(name)
        note = f" = {added.default!r} [op set {added.since}]" if added else ""
        yield f"{name}: {choices or kind.name.lower()}{note}"


def _family(schema: Schema) -> str:
    if schema.composite:
        return "Composites"
    return "On the host" if Effect.HOST in schema.effects else "On a plugin"


def ops() -> Iterator[str]:
    for family in ("On a plugin", "On the host", "Composites"):
        lines = []
        for name, schema in sorted(SCHEMAS.items()):
            if _family(schema) == family:
                parts = ", ".join(_inputs(schema)), ", ".join(_attributes(schema))
                effects = (x for x in (Effect.RANDOM, Effect.FILES) if x in schema.effects)
                notes = "".join(f" [{x.name.lower()}]" for x in effects)
                notes += f" [op set {schema.since}]" if schema.since > 1 else ""
                line = f"{name}({parts[0]}{'; ' * bool(parts[1])}{parts[1]}){notes}"
                lines.append(textwrap.fill(line, 100, subsequent_indent="    "))
        yield f"## {family}\n"
        yield "```\n{}\n```\n".format("\n".join(lines))


def pages() -> dict[Path, str]:
    """What each page should hold."""
    parts = {DOCS / "compatibility.md": compatibility, DOCS / "ops.md": ops}
    return {
        path: "\n".join([path.read_text().partition(MARK)[0] + MARK, *write()])
        for path, write in parts.items()
    }


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text)
