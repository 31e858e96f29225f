"""Hashes strings with arithmetic that is written once, for Python's integers and uint64 arrays.

Strings whose lengths give them the same `method` take the same steps, so many take them together.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from graphflow_format.ir.dtypes import Array

Word = TypeVar("Word", int, NDArray[np.integer])
# Gives the eight bytes at an offset in a string, as a little-endian number.
Reader = Callable[[Word | int], Word]

MASK = 2**64 - 1
# For fewer strings, numpy's calls cost more than Python's arithmetic.
FEWEST_IN_ARRAYS = 20


class Hash(Protocol):
    def __call__(self, method: int, read: Reader[Word], size: Word) -> Word: ...


def rotate(x: Word, by: int) -> Word:
    """To the right."""
    x = x & MASK
    return (x >> by | x << (64 - by)) & MASK


def shift_mix(x: Word) -> Word:
    x = x & MASK
    return x ^ x >> 47


def hash_one(function: Hash, method: int, text: bytes) -> int:
    return function(method, lambda at: int.from_bytes(text[at : at + 8], "little"), len(text))


def _hash_many(function: Hash, method: int, words: Array, starts: Array, sizes: Array) -> Array:
    unsigned = starts.astype(np.uint64)
    return function(
        method, lambda at: words[(unsigned + at).view(np.int64)], sizes.astype(np.uint64)
    )


class Packed(NamedTuple):
    """Strings as parts of one."""

    data: bytes
    starts: Array
    sizes: Array

    @classmethod
    def of(cls, texts: Sequence[bytes]) -> Packed:
        # Finding separators is several times faster than asking each string for its length.
        data = b"\0".join(texts) + b"\0"
        (ends,) = (np.frombuffer(data, np.uint8) == 0).nonzero()
        if len(ends) != len(texts):
            ends = (np.fromiter(map(len, texts), np.intp, len(texts)) + 1).cumsum() - 1
        starts = np.concatenate(([0], ends + 1))[:-1]
        return cls(data, starts, ends - starts)

    def hashes(self, function: Hash, methods: Array) -> Array:
        """As a vector of uint64."""
        data, starts, sizes = self
        results = np.empty(len(sizes), np.uint64)
        words = np.ndarray(len(data) + 1, "<u8", data + bytes(8), strides=(1,))
        for method in np.bincount(methods).nonzero()[0].tolist():
            (members,) = (methods == method).nonzero()
            if len(members) >= FEWEST_IN_ARRAYS:
                found = _hash_many(function, method, words, starts[members], sizes[members])
                results[members] = found
            else:
                spans = zip(starts[members].tolist(), sizes[members].tolist(), strict=True)
                results[members] = [
                    hash_one(function, method, data[at : at + n]) for at, n in spans
                ]
        return results
