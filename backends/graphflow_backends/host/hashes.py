"""The two older hashes of strings: a variant of MurmurHash2, and SipHash-2-4 with a key.

A string's method is its count of whole 64-bit words.
"""

from __future__ import annotations

import functools
import struct

import numpy as np

from graphflow_backends.host.inputs.packed import (
    FEWEST_IN_ARRAYS,
    MASK,
    Hash,
    Packed,
    Reader,
    Word,
    hash_one,
    rotate,
    shift_mix,
)
from graphflow_backends.host.table import checked_kernel
from graphflow_format.ir.dtypes import Array

_MURMUR_SEED, _MURMUR_FACTOR = 0xDECAFCAFFE, 0xC6A4A7935BD1E995
_SIP_START = struct.unpack(">4Q", b"somepseudorandomlygeneratedbytes")


def _rest(count: int, read: Reader[Word], size: Word) -> Word:
    """The bytes after the whole words."""
    kept: Word = (1 << (size % 8 << 3)) - 1
    return read(8 * count) & kept


def _murmur(method: int, read: Reader[Word], size: Word) -> Word:
    state = size * _MURMUR_FACTOR ^ _MURMUR_SEED
    for at in range(0, 8 * method, 8):
        mixed = shift_mix(read(at) * _MURMUR_FACTOR) * _MURMUR_FACTOR
        state = (state ^ mixed) * _MURMUR_FACTOR & MASK
    has_rest = size % 8 + 7 >> 3
    state = (state ^ _rest(method, read, size)) * (1 + has_rest * (_MURMUR_FACTOR - 1))
    mixed_twice: Word = shift_mix(shift_mix(state) * _MURMUR_FACTOR)
    return mixed_twice


def _sip_rounds(a: Word, b: Word, c: Word, d: Word, count: int) -> tuple[Word, Word, Word, Word]:
    for first, second in ((51, 48), (47, 43)) * count:  # two halves make a round
        a, c = a + b & MASK, c + d & MASK
        a, b, c, d = c, rotate(b, first) ^ a, rotate(a, 32), rotate(d, second) ^ c
    return a, b, c, d


def _sip(key: tuple[int, ...], method: int, read: Reader[Word], size: Word) -> Word:
    a, b, c, d = (size * 0 + (x ^ part & MASK) for x, part in zip(_SIP_START, key * 2, strict=True))
    for at in range(method + 1):
        word = read(8 * at) if at < method else _rest(method, read, size) | size % 256 << 56
        a, b, c, d = _sip_rounds(a, b, c, d ^ word, 2)
        a = a ^ word
    a, b, c, d = _sip_rounds(a, b, c ^ 0xFF, d, 4)
    folded: Word = a ^ b ^ c ^ d
    return folded


def _buckets(function: Hash, x: Array, num_buckets: int) -> list[Array]:
    texts = x.ravel().tolist()
    if len(texts) < FEWEST_IN_ARRAYS:
        hashes = np.array([hash_one(function, len(text) // 8, text) for text in texts], np.uint64)
    else:
        packed = Packed.of(texts)
        hashes = packed.hashes(function, packed.sizes // 8)
    return [(hashes % num_buckets).view(np.int64).reshape(x.shape)]


checked_kernel("StringToHashBucket")(functools.partial(_buckets, _murmur))


@checked_kernel("StringToHashBucketStrong")
def _strong_buckets(x: Array, num_buckets: int, key: tuple[int, ...]) -> list[Array]:
    return _buckets(functools.partial(_sip, key), x, num_buckets)
