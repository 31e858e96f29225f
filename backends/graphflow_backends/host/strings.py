"""Ops that make, take apart and parse strings."""

from __future__ import annotations

import functools
import itertools
import math
import operator
import re
from collections.abc import Callable, Iterable
from typing import AnyStr

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.inputs import csv
from graphflow_backends.host.inputs.elements import sparse_rows
from graphflow_backends.host.inputs.fingerprint import fingerprints, packed_fingerprints
from graphflow_backends.host.inputs.packed import Packed
from graphflow_backends.host.readers import text_files
from graphflow_backends.host.table import HostKernel, binder, checked_kernel, kernel
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array, DType, kind_of
from graphflow_format.ir.program import Node
from graphflow_format.ir.terms import Sizes

# From this many integers on, numpy finds their digits faster than Python formats them.
_MANY_INTEGERS = 512


def _decoded(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _texts(items: Iterable[object], shape: Sizes) -> list[Array]:
    return [np.fromiter(items, object, math.prod(shape)).reshape(shape)]


def _each(function: Callable[[AnyStr], object], x: Array) -> list[Array]:
    """With a builtin function, no Python code runs for an element."""
    return _texts(map(function, x.ravel().tolist()), x.shape)


def _numerals(x: Array) -> Array:
    """A vector of integers in decimal, as columns of bytes that start with spaces."""
    # The lowest integer is its own negative, and is right when it is read as unsigned.
    rest = abs(x).view(f"u{x.itemsize}")
    (negative,) = (x < 0).nonzero()
    columns = np.empty((len(str(rest.max())) + bool(len(negative)), len(x)), np.uint8)
    for place, column in enumerate(columns[::-1]):
        higher = rest // 10
        np.subtract(rest, higher * 10, column, casting="unsafe")
        column += (rest > 0) * np.uint8(ord("0") - ord(" ")) + ord(" ") if place else ord("0")
        rest = higher
    columns[(columns[:, negative] == ord(" ")).sum(0) - 1, negative] = ord("-")
    return columns


def _formatted(spec: str, x: Array) -> list[Array]:
    """One format for all the numbers takes half the time of one for each."""
    return _texts(((f"{spec}," * x.size).encode() % (*x.ravel().tolist(),)).split(b","), x.shape)


def _as_string(
    x: Array, precision: int, scientific: bool, shortest: bool, width: int, fill: str
) -> list[Array]:
    sizes = f"{width if width > 0 else ''}{f'.{precision}' if precision >= 0 else ''}"
    if x.dtype == bool:
        return _texts(np.array([b"false", b"true"], object)[x.ravel().astype(np.intp)], x.shape)
    if x.dtype.hasobject:
        return _each(f"%{fill}{sizes}s".encode().__mod__, x)
    if x.dtype.kind == "c":
        real, imag = (
            _as_string(part, precision, scientific, shortest, width, fill)[0].flat
            for part in (x.real, x.imag)
        )
        return _texts((b"(%s,%s)" % pair for pair in zip(real, imag, strict=True)), x.shape)
    if kind_of(x) == "f":
        kind = "e" if scientific else "g" if shortest else "f"
        (texts,) = _formatted(f"%{fill}{sizes}{kind}", x)
        if fill == "0":  # C pads a NaN or an infinity with spaces
            odd = ~np.isfinite(x)
            (texts[odd],) = _formatted(f"%{sizes}{kind}", x[odd])
        return [texts]
    if fill or sizes or x.size < _MANY_INTEGERS:
        return _formatted(f"%{fill}{sizes}d", x)
    rows = _numerals(x.ravel()).T.copy()
    return [np.strings.lstrip(rows.view(f"S{rows.shape[1]}")).astype(object).reshape(x.shape)]


checked_kernel("AsString")(_as_string)


@checked_kernel("StringToNumber")
def _to_number(x: Array, out_type: DType) -> list[Array]:
    with np.errstate(over="ignore"):
        try:
            return [csv.numbers(x.ravel().tolist(), out_type).reshape(x.shape)]
        except (ValueError, OverflowError):
            bad = next(text for text in x.flat if not csv.is_number(text, out_type))
    raise InvalidArgumentError.because(f"Cannot convert {csv.quoted(bad)} to {out_type.name}")


@checked_kernel("StringJoin")
def _join(*parts: Array, separator: str) -> list[Array]:
    alike = np.broadcast_arrays(*parts)
    rows = zip(*(x.ravel().tolist() for x in alike), strict=True)
    return _texts(map(separator.encode().join, rows), alike[0].shape)


@checked_kernel("StringLength")
def _length(x: Array, unit: str) -> list[Array]:
    texts = x.ravel().tolist()
    lengths = map(len, texts if unit == "BYTE" else map(_decoded, texts))
    return [np.fromiter(lengths, np.int32, x.size).reshape(x.shape)]


def _recase(method: str, x: Array, encoding: str) -> list[Array]:
    if not encoding:
        return _each(getattr(bytes, method), x)
    texts = map(getattr(str, method), map(_decoded, x.flat))
    return _texts(map(_encoded, texts), x.shape)


checked_kernel("StringLower")(functools.partial(_recase, "lower"))
checked_kernel("StringUpper")(functools.partial(_recase, "upper"))
checked_kernel("StringStrip")(functools.partial(_each, bytes.strip))


def _hashes(x: Array) -> Array:
    """Of a vector of strings, or of integers that stand for their numerals."""
    if x.dtype.hasobject:
        return fingerprints(x.tolist())
    if len(x) < _MANY_INTEGERS:
        return fingerprints([b"%d" % item for item in x.tolist()])
    columns = _numerals(x)
    width, sizes = len(columns), (columns != ord(" ")).sum(0, np.uint8).astype(np.intp)
    starts = np.arange(width, columns.size + 1, width) - sizes
    return packed_fingerprints(Packed(columns.T.tobytes(), starts, sizes))


@kernel("StringToHashBucketFast")
def _hash_bucket(node: Node, context: Context, x: Array) -> list[Array]:
    hashes, count = _hashes(x.ravel()), node.attrs["num_buckets"]
    return [(hashes % count).view(np.int64).reshape(x.shape)]


@checked_kernel("ReduceJoin")
def _reduce_join(x: Array, axes: Array, keep_dims: bool, separator: str) -> list[Array]:
    # The first axis that is named varies fastest.
    joined = [axis % x.ndim for axis in reversed(axes.ravel().tolist())]
    kept = [axis for axis in range(x.ndim) if axis not in joined]
    ordered = x.transpose(*kept, *joined)
    shape, each = ordered.shape[: len(kept)], math.prod(ordered.shape[len(kept) :])
    rows = ordered.reshape(math.prod(shape), each).tolist()
    (out,) = _texts(map(separator.encode().join, rows), shape)
    return [np.expand_dims(out, tuple(joined)) if keep_dims else out]


@checked_kernel("Substr")
def _substr(x: Array, start: Array, length: Array, unit: str) -> list[Array]:
    spread, starts, lengths = np.broadcast_arrays(x, start, length)
    given = spread.ravel().tolist()
    texts = given if unit == "BYTE" else [*map(_decoded, given)]
    sizes, starts = np.fromiter(map(len, texts), np.int64, len(texts)), starts.ravel()
    if (outside := (starts > sizes) | (starts < -sizes)).any():
        at = outside.argmax()
        problem = f"pos {starts[at]} is out of range for {csv.quoted(given[at])}"
        raise InvalidArgumentError.because(problem)
    if start.ndim == length.ndim == 0 and start >= 0:
        span = slice(int(start), None if length < 0 else int(start) + int(length))
        spans: Iterable[slice] = itertools.repeat(span)
    else:
        begins, lengths = starts + sizes * (starts < 0), lengths.ravel()
        ends = begins + np.where(lengths < 0, sizes, np.minimum(lengths, sizes))
        spans = map(slice, begins.tolist(), ends.tolist())
    (parts,) = _texts(map(operator.getitem, texts, spans), spread.shape)
    return [parts] if unit == "BYTE" else _each(_encoded, parts)


@checked_kernel("StringSplit")
def _split_at_any(x: Array, delimiter: Array, skip_empty: bool) -> list[Array]:
    marks, texts = delimiter.item(), x.tolist()
    if not marks:
        return sparse_rows([*map(re.compile(b".", re.S).findall, texts)])
    if len(marks) > 1:
        as_first = bytes.maketrans(marks, marks[:1] * len(marks))
        texts = map(bytes.translate, texts, itertools.repeat(as_first))
    rows: list[list[bytes]] = [text.split(marks[:1]) if text else [] for text in texts]
    return sparse_rows([[*filter(None, row)] for row in rows] if skip_empty else rows)


@checked_kernel("StringSplitV2")
def _split(x: Array, separator: Array, maxsplit: int) -> list[Array]:
    if maxsplit == 0:
        return sparse_rows([[text] for text in x])
    mark = separator.item() or None
    rows = [text.split(mark, maxsplit) for text in x]
    if mark is None:  # what follows the last split allowed is a token even if it is empty
        rows = [[*row, b""] if len(row) == maxsplit else row for row in rows]
    return sparse_rows(rows)


@binder("DecodeCSV")
def _decode_csv(node: Node, context: Context) -> HostKernel:
    return csv.Decoder(node, text_files(context))


@binder("DecodeRaw")
def _decode_raw(node: Node, context: Context) -> HostKernel:
    dtype = node.attrs["out_type"].numpy
    stored = (
        np.uint8
        if dtype.kind == "b"
        else dtype.newbyteorder("<" if node.attrs["little_endian"] else ">")
    )

    def decode(x: Array) -> list[Array]:
        texts = x.ravel().tolist()
        size, *others = {len(text) for text in texts} or {0}
        if others:
            raise InvalidArgumentError.because(
                f"The strings must have one length, but have {size} and {others[0]}"
            )
        if size % dtype.itemsize:
            raise InvalidArgumentError.because(
                f"A length of {size} is not a multiple of {dtype.itemsize}, the size of {dtype}"
            )
        values = np.frombuffer(b"".join(texts), stored).astype(dtype)
        return [values.reshape(*x.shape, size // dtype.itemsize)]

    return decode
