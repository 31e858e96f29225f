"""Text as rows of tokens or of code points: n-grams, joins, and Unicode."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable

import numpy as np

from graphflow_backends.host.inputs.elements import coordinates
from graphflow_backends.host.table import checked_kernel
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array, DType

# The lowest code points that take two, three and four bytes.
_WIDER_FROM = {
    "UTF-8": (0x80, 0x800, 0x10000),
    "UTF-16-BE": (0, 0x10000, 0x10000),
    "UTF-32-BE": (0, 0, 0),
}
# Python's decoder gives this plus the byte for each that is part of no character.
_ESCAPE = 0xDC00
# The range of the byte that may follow each first byte of three or four. Others have none.
_SECOND_BYTES = np.zeros((256, 2), np.uint8)
_SECOND_BYTES[0xE0:0xF5] = 0x80, 0xC0
_SECOND_BYTES[[0xE0, 0xED, 0xF0, 0xF4]] = (0xA0, 0xC0), (0x80, 0xA0), (0x90, 0xC0), (0x80, 0x90)


def _lengths(splits: Array, count: int) -> Array:
    lengths = np.diff(splits.astype(np.int64))
    if not len(splits) or splits[0] or splits[-1] != count or (lengths < 0).any():
        raise InvalidArgumentError.because(f"The splits must rise from 0 to {count}")
    return lengths


def _splits(lengths: Array) -> Array:
    return np.concatenate([[0], lengths.cumsum()])


def _vector(texts: Iterable[bytes], count: int) -> Array:
    return np.fromiter(texts, object, count)


def _spans(splits: Array) -> Iterable[slice]:
    return map(slice, splits[:-1].tolist(), splits[1:].tolist())


@checked_kernel("StringNGrams")
def _ngrams(
    data: Array,
    splits: Array,
    separator: str,
    ngram_widths: tuple[int, ...],
    left_pad: str,
    right_pad: str,
    pad_width: int,
    preserve_short_sequences: bool,
) -> list[Array]:
    lengths = _lengths(splits, len(data))
    marks = [x.encode(errors="surrogateescape") for x in (separator, left_pad, right_pad)]
    join, tokens = marks[0].join, np.concatenate([data, _vector(marks[1:], 2)])
    pads = [width - 1 if pad_width < 0 else min(pad_width, width - 1) for width in ngram_widths]
    counts = [
        np.maximum(lengths + 2 * pad - width + 1, 0) * bool(len(data))
        for width, pad in zip(ngram_widths, pads, strict=True)
    ]
    totals = sum(counts, np.zeros_like(lengths))
    is_short = (totals == 0) & (lengths > 0) & preserve_short_sequences
    new_splits = _splits(totals + is_short)
    grams, starts = np.empty(new_splits[-1], object), new_splits[:-1]
    for width, pad, count in zip(ngram_widths, pads, counts, strict=True):
        rows, columns = coordinates(count)
        at = columns + np.arange(-pad, width - pad)[:, None]
        inside = np.where(at < lengths[rows], splits[rows] + at, len(data) + 1)
        parts = tokens[np.where(at < 0, len(data), inside)].tolist()
        grams[starts[rows] + columns] = _vector(map(join, zip(*parts, strict=True)), len(rows))
        starts = starts + count
    for row in np.flatnonzero(is_short):
        whole = data[splits[row] : splits[row + 1]]
        grams[new_splits[row]] = join([*marks[1:2] * pad_width, *whole, *marks[2:] * pad_width])
    return [grams, new_splits.astype(splits.dtype)]


@checked_kernel("UnsortedSegmentJoin")
def _join_segments(x: Array, ids: Array, count: Array, separator: str) -> list[Array]:
    inner, flat = x.shape[ids.ndim :], ids.ravel()
    if count < 0 or ((flat < 0) | (flat >= count)).any():
        raise InvalidArgumentError.because(f"Each segment id must be from 0 to {count - 1}")
    columns = x.reshape(len(flat), math.prod(inner))[flat.argsort(kind="stable")].T.tolist()
    spans, join = [*_spans(_splits(np.bincount(flat, minlength=count)))], separator.encode().join
    joined = (join(column[span]) for span in spans for column in columns)
    return [_vector(joined, len(spans) * len(columns)).reshape(int(count), *inner)]


def _code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<i4")


def _widths(codes: Array, encoding: str = "UTF-8") -> Array:
    return sum((codes >= lowest for lowest in _WIDER_FROM[encoding]), np.ones(len(codes), np.int8))


def _continues(strays: Array, splits: Array) -> Array:
    """Which stray bytes go on with a character that is cut short. Characters are 0 in `strays`."""
    follows = np.ones(len(strays) + 1, bool)
    follows[splits] = False
    follows, later = follows[1:-1], strays[1:]
    low, high = _SECOND_BYTES.take(strays[:-1], 0).T
    found = np.zeros(len(strays), bool)
    found[1:] = follows & (low <= later) & (later < high)
    found[1:] |= found[:-1] & follows & (later >> 6 == 2)
    return found


def _decoded(
    x: Array,
    input_encoding: str,
    errors: str,
    replacement_char: int,
    replace_control_characters: bool,
    Tsplits: DType,
) -> list[Array]:
    options = map(itertools.repeat, ("utf-8", "surrogateescape"))
    texts = [*map(bytes.decode, x.ravel().tolist(), *options)]
    lengths, codes = np.fromiter(map(len, texts), np.int64, x.size), _code_points("".join(texts))
    splits, malformed = _splits(lengths), codes >> 8 == _ESCAPE >> 8
    starts = _splits(np.where(malformed, 1, _widths(codes)))
    offsets = starts[:-1] - starts[splits[:-1]].repeat(lengths)
    is_replaced = malformed | ((codes < ord(" ")) & replace_control_characters)
    kept = ~is_replaced | (errors != "ignore")
    if malformed.any():
        if errors == "strict":
            raise InvalidArgumentError.because("A string is not valid UTF-8")
        kept &= ~_continues(codes.astype(np.uint8) * malformed, splits)
    found = np.where(is_replaced, replacement_char, codes).astype(np.int32)
    return [_splits(kept)[splits].astype(Tsplits.numpy), found[kept], offsets[kept]]


checked_kernel("UnicodeDecodeWithOffsets")(_decoded)
checked_kernel("UnicodeDecode")(lambda x, **attrs: _decoded(x, **attrs)[:2])


@checked_kernel("UnicodeEncode")
def _encode(
    codes: Array, splits: Array, errors: str, output_encoding: str, replacement_char: int
) -> list[Array]:
    _lengths(splits, len(codes))
    invalid = (codes < 0) | (codes > 0x10FFFF) | ((codes >= 0xD800) & (codes <= 0xDFFF))
    if errors == "strict" and invalid.any():
        raise InvalidArgumentError.because(f"{codes[invalid][0]} is not a Unicode character")
    kept = ~invalid | (errors != "ignore")
    codes, splits = np.where(invalid, replacement_char, codes)[kept], _splits(kept)[splits]
    whole = codes.astype("<i4").tobytes().decode("utf-32-le").encode(output_encoding)
    spans = _spans(_splits(_widths(codes, output_encoding))[splits])
    return [_vector(map(whole.__getitem__, spans), len(splits) - 1)]
