"""The two older hashes of strings: a variant of MurmurHash2, and SipHash-2-4 with a key."""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable

import numpy as np

from graphflow_backends.host.table import checked_kernel
from graphflow_format.ir.dtypes import Array

_MASK = 2**64 - 1
_MURMUR_SEED, _MURMUR_FACTOR, _MURMUR_SHIFT = 0xDECAFCAFFE, 0xC6A4A7935BD1E995, 47
_SIP_START = struct.unpack(">4Q", b"somepseudorandomlygeneratedbytes")


def _words(text: bytes) -> tuple[tuple[int, ...], int]:
    """The whole 64-bit words of a string, and the bytes after them as one more."""
    count = len(text) // 8
    return struct.unpack_from(f"<{count}Q", text), int.from_bytes(text[8 * count :], "little")


def _murmur(text: bytes) -> int:
    (words, rest), state = _words(text), _MURMUR_SEED ^ (len(text) * _MURMUR_FACTOR & _MASK)
    for word in words:
        mixed = word * _MURMUR_FACTOR & _MASK
        state = (state ^ (mixed ^ mixed >> _MURMUR_SHIFT) * _MURMUR_FACTOR) * _MURMUR_FACTOR & _MASK
    if len(text) % 8:
        state = (state ^ rest) * _MURMUR_FACTOR & _MASK
    state = (state ^ state >> _MURMUR_SHIFT) * _MURMUR_FACTOR & _MASK
    return state ^ state >> _MURMUR_SHIFT


def _rotated(x: int, bits: int) -> int:
    return (x << bits | x >> 64 - bits) & _MASK


def _sip_rounds(a: int, b: int, c: int, d: int, count: int) -> tuple[int, int, int, int]:
    for first, second in ((13, 16), (17, 21)) * count:  # two halves make a round
        a, c = a + b & _MASK, c + d & _MASK
        a, b, c, d = c, _rotated(b, first) ^ a, _rotated(a, 32), _rotated(d, second) ^ c
    return a, b, c, d


def _sip(key: tuple[int, ...], text: bytes) -> int:
    a, b, c, d = (x ^ part & _MASK for x, part in zip(_SIP_START, key * 2, strict=True))
    words, rest = _words(text)
    for word in (*words, rest | len(text) % 256 << 56):
        a, b, c, d = _sip_rounds(a, b, c, d ^ word, 2)
        a ^= word
    a, b, c, d = _sip_rounds(a, b, c ^ 0xFF, d, 4)
    return a ^ b ^ c ^ d


def _buckets(hash_of: Callable[[bytes], int], x: Array, num_buckets: int) -> list[Array]:
    buckets = (hash_of(text) % num_buckets for text in x.flat)
    return [np.fromiter(buckets, np.int64, x.size).reshape(x.shape)]


checked_kernel("StringToHashBucket")(functools.partial(_buckets, _murmur))


@checked_kernel("StringToHashBucketStrong")
def _strong_buckets(x: Array, num_buckets: int, key: tuple[int, ...]) -> list[Array]:
    return _buckets(functools.partial(_sip, key), x, num_buckets)
