"""Ops that make, take apart and parse strings."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.inputs import csv
from graphflow_backends.host.inputs.elements import sparse_rows
from graphflow_backends.host.inputs.fingerprint import fingerprint
from graphflow_backends.host.readers import text_files
from graphflow_backends.host.table import HostKernel, binder, checked_kernel, result_types
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array, DType
from graphflow_format.ir.program import Node

_INSIDE_CHARACTER = re.compile(rb"(?<=[\x80-\xff])[\x80-\xbf]")


def _decoded(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _each(op: str) -> Callable[[Callable[..., object]], None]:
    """Register `function(*items, **attrs)`, for each position of the broadcast inputs."""

    def register(function: Callable[..., object]) -> None:
        @binder(op)
        def _bind(node: Node, context: Context) -> HostKernel:
            one, dtype = functools.partial(function, **node.attrs), node.types[0].dtype.numpy

            def run(*inputs: Array) -> list[Array]:
                if len({x.shape for x in inputs}) > 1:
                    result_types(node, *inputs)
                    inputs = np.broadcast_arrays(*inputs)
                results = map(one, *(x.ravel().tolist() for x in inputs))
                return [np.array([*results], dtype).reshape(inputs[0].shape)]

            return run

    return register


@_each("AsString")
def _as_string(
    x: float | bytes, precision: int, scientific: bool, shortest: bool, width: int, fill: str
) -> bytes:
    if isinstance(x, bool):
        return b"true" if x else b"false"
    floats = "e" if scientific else "g" if shortest else "f"
    kind = floats if isinstance(x, float) else "d" if isinstance(x, int) else "s"
    if fill == "0" and not isinstance(x, bytes) and not math.isfinite(x):
        fill = ""  # C pads a NaN or an infinity with spaces
    spec = f"%{fill}{width if width > 0 else ''}{f'.{precision}' if precision >= 0 else ''}{kind}"
    return spec.encode() % (x,)


@checked_kernel("StringToNumber")
def _to_number(x: Array, out_type: DType) -> list[Array]:
    with np.errstate(over="ignore"):
        try:
            return [csv.numbers(x.ravel().tolist(), out_type).reshape(x.shape)]
        except (ValueError, OverflowError):
            bad = next(text for text in x.flat if not csv.is_number(text, out_type))
    raise InvalidArgumentError.because(f"Cannot convert {csv.quoted(bad)} to {out_type.name}")


_each("StringJoin")(lambda *parts, separator: separator.encode().join(parts))
_each("StringStrip")(bytes.strip)
_each("StringLength")(lambda x, unit: len(x if unit == "BYTE" else _decoded(x)))
_each("StringLower")(lambda x, encoding: _encoded(_decoded(x).lower()) if encoding else x.lower())
_each("StringUpper")(lambda x, encoding: _encoded(_decoded(x).upper()) if encoding else x.upper())
_each("StringToHashBucketFast")(lambda x, num_buckets: fingerprint(x) % num_buckets)


@checked_kernel("ReduceJoin")
def _reduce_join(x: Array, axes: Array, keep_dims: bool, separator: str) -> list[Array]:
    # The first axis that is named varies fastest.
    joined = [axis % x.ndim for axis in reversed(axes.ravel().tolist())]
    kept = [axis for axis in range(x.ndim) if axis not in joined]
    ordered = x.transpose(*kept, *joined)
    out = np.empty(ordered.shape[: len(kept)], object)
    for index in np.ndindex(out.shape):
        out[index] = separator.encode().join(ordered[(*index, ...)].flat)
    return [np.expand_dims(out, tuple(joined)) if keep_dims else out]


@_each("Substr")
def _substr(x: bytes, start: int, length: int, unit: str) -> bytes:
    text = x if unit == "BYTE" else _decoded(x)
    if abs(start) > len(text):
        raise InvalidArgumentError.because(f"pos {start} is out of range for {csv.quoted(x)}")
    part = text[start:] if length < 0 else text[start:][:length]
    return part if isinstance(part, bytes) else _encoded(part)


@functools.lru_cache(64)
def _regex(pattern: bytes) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        problem = f"Invalid pattern {csv.quoted(pattern)}: {_decoded(error.args[0])}"
        raise InvalidArgumentError.because(problem) from None


@functools.lru_cache(64)
def _template(rewrite: bytes, groups: int) -> list[bytes | int]:
    """The pieces of a rewrite: text, and the numbers of groups."""
    pieces: list[bytes | int] = []
    for text, escaped in re.findall(rb"([^\\]+)|\\(.?)", rewrite, re.S):
        if text or escaped == b"\\":
            pieces.append(text or escaped)
        elif escaped.isdigit() and int(escaped) <= groups:
            pieces.append(int(escaped))
        else:
            raise InvalidArgumentError.because(
                f"Invalid rewrite {csv.quoted(rewrite)}: a backslash must be followed by another,"
                f" or by the number of a group, from 0 to {groups}"
            )
    return pieces


@_each("RegexReplace")
def _replace(x: bytes, pattern: bytes, rewrite: bytes, replace_global: bool) -> bytes:
    """By RE2's rules, where the `sub` of its Python binding has Python's."""
    regex = _regex(pattern)
    template, parts, copied = _template(rewrite, regex.groups), list[bytes](), 0
    for match in regex.finditer(x):
        start, end = match.span()
        # No empty match follows right after another match, or lies inside a character.
        if start == end and parts and (start == copied or _INSIDE_CHARACTER.match(x, start)):
            continue
        parts.append(x[copied:start])
        parts += [match[piece] or b"" if isinstance(piece, int) else piece for piece in template]
        copied = end
        if not replace_global:
            break
    return b"".join(parts) + x[copied:]


_each("RegexFullMatch")(lambda x, pattern: _regex(pattern).fullmatch(x) is not None)


@checked_kernel("StringSplit")
def _split_at_any(x: Array, delimiter: Array, skip_empty: bool) -> list[Array]:
    marks = delimiter.item()
    if not marks:
        return sparse_rows([re.findall(b".", text, re.S) for text in x])
    split = re.compile(b"[%s]" % re.escape(marks)).split
    rows = [split(text) if text else [] for text in x]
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
