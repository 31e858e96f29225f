"""Reads pictures as the arrays that a model's input takes."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphflow_format.ir.dtypes import Array, string
from graphflow_format.ir.shapes import Dim, TensorType
from graphtool.terminal import UsageError, note

_NUMBER = r"-?\d+(?:\.\d+)?"
# A file or a pattern, and the values that black and white are to have.
NAMED = re.compile(
    rf"(.*\.(?:png|jpe?g|bmp|gif|webp|tiff?))(?::({_NUMBER})\.\.({_NUMBER}))?", re.I | re.S
)
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}


class _Layout(NamedTuple):
    """The axes of one picture: "HWC", "CHW", "HW", or "" for all its values in a row."""

    axes: str
    sizes: Sequence[Dim]
    is_batch: bool

    def size(self, axis: str) -> Dim:
        return self.sizes[self.axes.index(axis)] if axis in self.axes else None


def _layout(wanted: TensorType) -> _Layout:
    shape = (None,) * 4 if wanted.shape is None else wanted.shape
    if not 1 <= len(shape) <= 4:
        raise UsageError(f"A picture does not fit an input of {wanted}")
    if len(shape) == 4:
        is_planar = shape[1] in _MODES and shape[3] not in _MODES
        return _Layout("CHW" if is_planar else "HWC", shape[1:], True)
    if len(shape) == 3:
        return (
            _Layout("HWC", shape, False) if shape[2] in _MODES else _Layout("HW", shape[1:], True)
        )
    if len(shape) == 2 and shape[0] not in (None, 1):
        return _Layout("HW", shape, False)
    return _Layout("", shape[-1:], len(shape) == 2)


def _pixels(path: Path, layout: _Layout) -> tuple[Array, bool]:
    """From 0 to 255, and whether they were resized."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as file:
            image = ImageOps.exif_transpose(file)
    except (Image.DecompressionBombError, OSError, SyntaxError, ValueError) as error:
        raise UsageError(f"Cannot read {path} as a picture: {error}") from None
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    is_gray = layout.axes == "HW" or tuple(layout.sizes) == (image.width * image.height,)
    image = image.convert(_MODES.get(1 if is_gray else layout.size("C") or 3, "RGB"))
    size = layout.size("W") or image.width, layout.size("H") or image.height
    pixels = np.atleast_3d(np.asarray(image.resize(size, Image.Resampling.BILINEAR)))
    arranged = {"HWC": pixels, "CHW": pixels.transpose(2, 0, 1), "HW": pixels[..., 0]}
    return arranged.get(layout.axes, pixels.ravel()), size != image.size


def paths(pattern: Path) -> list[Path]:
    """The file of that name, or else those that match it, in the order of their names."""
    found = [pattern] if pattern.exists() else sorted(map(Path, glob.glob(str(pattern))))
    if not found:
        raise UsageError(f"There is no picture {pattern}")
    return found


def blocks(
    files: Sequence[Path], wanted: TensorType, limits: tuple[float, float] | None
) -> Iterator[Array]:
    """Each picture, as a batch of one unless the input takes just one. A string gets the file."""
    if limits and not wanted.dtype.is_floating:
        raise UsageError(f"A range of values is for an input of floats, and not of {wanted}")
    layout = _Layout("", (), wanted.rank != 0) if wanted.dtype is string else _layout(wanted)
    if len(files) > 1 and not layout.is_batch:
        raise UsageError(f"An input of {wanted} takes one picture, and not {len(files)}")
    if wanted.dtype.is_floating and not limits:
        note("Pixels are from 0 to 255. For another range, end the name with :0..1 or :-1..1.")
    has_told = False
    for path in files:
        if wanted.dtype is string:
            value = np.array(path.read_bytes(), object)
        else:
            value, is_resized = _pixels(path, layout)
            if is_resized and not has_told:
                has_told = True
                note(f"Pictures are resized to fit {wanted}, starting with {path}")
        if limits:
            value = value / 255 * (limits[1] - limits[0]) + limits[0]
        yield value[None] if layout.is_batch else value
