"""Repairs of Pillow and matplotlib."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Protocol

from graphtool.launch.repairs.tools import renaming, repair_methods, restore

if TYPE_CHECKING:
    from PIL.ImageDraw import ImageDraw
    from PIL.ImageFont import ImageFont


class _Figure(Protocol):
    def add_subplot(self, **options: object) -> object: ...


def font_sizes(fonts: ModuleType) -> None:
    for kind in (fonts.ImageFont, fonts.FreeTypeFont, fonts.TransposedFont):
        restore(kind, getsize=lambda font, *args, **options: font.getbbox(*args, **options)[2:])


def text_sizes(drawing: ModuleType) -> None:
    def textsize(
        draw: ImageDraw, text: str, font: ImageFont | None = None, spacing: float = 4
    ) -> object:
        return draw.textbbox((0, 0), text, font, spacing=spacing)[2:]

    restore(drawing.ImageDraw, textsize=textsize, multiline_textsize=textsize)


def preambles(matplotlib: ModuleType) -> None:
    """A LaTeX preamble could be a list of lines."""
    validate = matplotlib.RcParams.validate
    as_text = validate["pgf.preamble"]
    for key in ("pgf.preamble", "text.latex.preamble"):
        validate[key] = lambda x: as_text("\n".join(x) if isinstance(x, (list, tuple)) else x)


def _current_axes(current: Callable[..., object], figure: _Figure, **options: object) -> object:
    """`gca(projection="3d")` made the axes."""
    return figure.add_subplot(**options) if options else current(figure)


def pyplot(plt: ModuleType) -> None:
    repair_methods(plt.Figure, "gca", _current_axes)
    repair_methods(plt.Axes, "hist hist2d", renaming(normed="density"))
    styles = plt.style.library
    styles.update({name.replace("-v0_8", ""): style for name, style in styles.items()})
