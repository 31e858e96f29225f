"""Decodes one feature of many Examples at once, from its serialized Feature messages.

A message costs microseconds to make. But writers put one run of numbers, or one string, behind a
header that follows from its length, so nearly all need only have that header cut off.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from graphflow_backends.host.inputs.elements import coordinates
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array, DType, float32, int64, string
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.checkpoints.wire import varint

if TYPE_CHECKING:
    from google.protobuf.message import Message

_M = TypeVar("_M", bound="Message")
# Each dtype's field of a Feature, and the byte that starts it. A list's values start as the first.
_KINDS = {string: "bytes_list", float32: "float_list", int64: "int64_list"}
_TAGS = {string: b"\x0a", float32: b"\x12", int64: b"\x1a"}
_CONTINUING_BYTES = bytes(range(0x80, 0x100))
# Fewer reach numpy sooner by way of a list.
_MANY_NUMBERS = 32
_last_byte = operator.itemgetter(slice(-1, None))


def decoded(kind: type[_M], record: bytes) -> _M:
    try:
        return messages.parse(kind, record)
    except ValueError:
        raise _malformed(kind.__name__.removeprefix("Raw")) from None


def _malformed(kind: str) -> Exception:
    return InvalidArgumentError.because(f"Could not parse the input as {kind}")


def _framing(tag: bytes, size: int) -> bytes:
    """The tag and length of a field that takes `size` bytes with them. Empty if none does."""
    lengths = {width: varint(size - 1 - width) for width in range(1, min(size, 6))}
    return next((tag + length for width, length in lengths.items() if len(length) == width), b"")


@functools.lru_cache(1 << 12)
def _header(tag: bytes, size: int) -> bytes:
    outer = _framing(tag, size)
    inner = _framing(_TAGS[string], size - len(outer))
    return inner and outer and outer + inner


def _floats(runs: list[bytes]) -> tuple[Array, list[int]]:
    sizes = [*map(len, runs)]
    if any(size % 4 for size in set(sizes)):
        raise _malformed("Feature")
    return np.frombuffer(bytearray().join(runs), "<f4"), [size // 4 for size in sizes]


def _integers(runs: list[bytes]) -> tuple[Array, list[int]]:
    if not b"".join(map(_last_byte, runs)).isascii():
        raise _malformed("Feature")
    ends = map(bytes.translate, runs, *map(itertools.repeat, (None, _CONTINUING_BYTES)))
    joined = b"".join(runs)
    whole = decoded(messages.Int64List, _TAGS[string] + varint(len(joined)) + joined)
    return np.array(whole.value, np.int64), [*map(len, ends)]


def _run_of(values: Sequence[Any], dtype: DType) -> bytes:
    """Numbers as a writer that packs them would have put them."""
    if dtype is float32:
        return np.array(values, "<f4").tobytes()
    return b"".join(varint(x % 2**64) for x in values)


def _fault(key: str, index: int, problem: str) -> Exception:
    return InvalidArgumentError.because(f"Key: {key}, Index: {index}. {problem}")


def _listed(key: str, index: int, dtype: DType, feature: bytes) -> Sequence[Any] | None:
    """The values of one feature in any form, or None if it is absent."""
    if not feature:
        return None
    message = decoded(messages.Feature, feature)
    if (kind := message.WhichOneof("kind")) is None:
        return None
    if kind != _KINDS[dtype]:
        raise _fault(key, index, f"Data types don't match: {kind} is not {dtype.name}")
    values: Sequence[Any] = getattr(message, kind).value
    return values[:] if dtype is string or len(values) < _MANY_NUMBERS else values


class Column(NamedTuple):
    """One feature of each example, or of each step of a sequence."""

    key: str
    values: Array  # of all rows, end to end
    counts: list[int]
    absent: list[int]

    @classmethod
    def of(cls, key: str, dtype: DType, features: Sequence[bytes]) -> Column:
        """A feature that is missing is given as no bytes."""
        if len(features) == 1:
            values = _listed(key, 0, dtype, features[0])
            array = np.array(values or (), dtype.numpy)
            return cls(key, array, [len(array)], [0] if values is None else [])
        sizes = [*map(len, features)]
        headers = {size: _header(_TAGS[dtype], size) for size in set(sizes)}
        runs = [*map(bytes.removeprefix, features, [headers[size] for size in sizes])]
        uncut = [*itertools.compress(range(len(runs)), map(operator.eq, runs, features))]
        listed = {at: _listed(key, at, dtype, features[at]) for at in uncut}
        absent = [at for at, values in listed.items() if values is None]
        lists = {at: values or () for at, values in listed.items()}
        if dtype is not string:
            for at, numbers in lists.items():
                runs[at] = _run_of(numbers, dtype)
            return cls(key, *(_floats if dtype is float32 else _integers)(runs), absent)
        counts = [1] * len(runs)
        if lists:
            rows = [lists.get(at, [run]) for at, run in enumerate(runs)]
            runs, counts = [*itertools.chain.from_iterable(rows)], [*map(len, rows)]
        return cls(key, np.fromiter(runs, object, len(runs)), counts, absent)

    def sparse(self) -> list[Array]:
        rows, widest = len(self.counts), max(self.counts, default=0)
        indices = np.zeros((len(self.values), 2), np.int64)
        if widest == 1 and len(indices) == rows:
            indices[:, 0] = np.arange(rows)
        else:
            indices[:, 0], indices[:, 1] = coordinates(np.array(self.counts, np.int64))
        return [indices, self.values, np.array([rows, widest])]

    def dense(self, shape: tuple[Any, ...], default: Array) -> Array:
        if None in shape:
            return self._padded(shape[1:], default)
        size, counts = math.prod(shape), self.counts.copy()
        for at in self.absent:
            if size and not default.size:
                problem = f"Feature: {self.key} is required but could not be found."
                raise _fault(self.key, at, problem)
            counts[at] = default.size
        if counts.count(size) < len(counts):
            at = next(at for at, count in enumerate(counts) if count != size)
            raise _fault(self.key, at, f"It has {counts[at]} values, for shape {list(shape)}")
        if not (self.absent and size):
            return self.values.reshape(len(counts), *shape)
        result = np.tile(default.ravel(), (len(counts), 1))
        result[np.flatnonzero(self.counts)] = self.values.reshape(-1, size)
        return result.reshape(len(counts), *shape)

    def _padded(self, shape: tuple[int, ...], padding: Array) -> Array:
        size, counts = math.prod(shape), np.array(self.counts, np.int64)
        if padding.size != 1 or not size:
            problem = "A sequence needs one value to pad with, and steps with values"
            raise _fault(self.key, 0, problem)
        for at in np.flatnonzero(counts % size).tolist():
            raise _fault(self.key, at, f"Its {counts[at]} values are not steps of {list(shape)}")
        longest = counts.max(initial=0)
        result = np.full((len(counts), longest), padding.reshape(()), self.values.dtype)
        result[np.arange(longest) < counts[:, None]] = self.values
        return result.reshape(len(counts), longest // size, *shape)
