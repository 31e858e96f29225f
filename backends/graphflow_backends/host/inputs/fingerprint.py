"""FarmHash's Fingerprint64 (Geoff Pike, 2014), by which TensorFlow puts strings in buckets."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from graphflow_backends.host.inputs.packed import (
    FEWEST_IN_ARRAYS,
    MASK,
    Packed,
    Reader,
    Word,
    hash_one,
    rotate,
    shift_mix,
)
from graphflow_format.ir.dtypes import Array

_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_CHUNK = 64


def _mix(u: Word, v: Word, factor: Word) -> Word:
    return shift_mix((v ^ shift_mix((u ^ v) * factor)) * factor) * factor & MASK


def _empty(read: Reader[Word], size: Word) -> Word:
    return size + _K2


def _up_to_3(read: Reader[Word], size: Word) -> Word:
    word = read(0)
    middle, last = word >> (size >> 1 << 3) & 0xFF, word >> (size - 1 << 3) & 0xFF
    y, z = (word & 0xFF) + (middle << 8), size + (last << 2)
    mixed: Word = shift_mix(y * _K2 ^ z * _K0)
    return mixed * _K2 & MASK


def _up_to_7(read: Reader[Word], size: Word) -> Word:
    word = read(0)
    first, last = word & 0xFFFFFFFF, word >> (size - 4 << 3) & 0xFFFFFFFF
    return _mix(size + (first << 3), last, _K2 + 2 * size)


def _up_to_16(read: Reader[Word], size: Word) -> Word:
    a, b, factor = read(0) + _K2, read(size - 8), _K2 + 2 * size
    return _mix(rotate(b, 37) * factor + a, (rotate(a, 25) + b) * factor, factor)


def _ends(read: Reader[Word], size: Word, a: Word) -> tuple[Word, Word]:
    """Two words from the first and the last 16 bytes, of which the first 8 are already in `a`."""
    factor = _K2 + 2 * size
    b, c, d = read(8), read(size - 8) * factor, read(size - 16) * _K2
    y = rotate(a + b, 43) + rotate(c, 30) + d
    return y, _mix(y, a + rotate(b + _K2, 18) + c, factor)


def _up_to_32(read: Reader[Word], size: Word) -> Word:
    return _ends(read, size, read(0) * _K1)[1]


def _up_to_64(read: Reader[Word], size: Word) -> Word:
    a, factor = read(0) * _K2, _K2 + 2 * size
    y, z = _ends(read, size, a)
    e, f = read(16) * factor, read(24)
    g, h = (y + read(size - 32)) * factor, (z + read(size - 24)) * factor
    return _mix(rotate(e + f, 43) + rotate(g, 30) + h, e + rotate(f + a, 18) + g, factor)


def _weak(words: list[Word], a: Word, b: Word) -> tuple[Word, Word]:
    a = a + words[0]
    total = a + words[1] + words[2]
    b = rotate(b + a + words[3], 21) + rotate(total, 44)
    return (total + words[3]) & MASK, (b + a) & MASK


def _long(read: Reader[Word], size: Word, chunks: int) -> Word:
    """For strings that go on past `chunks` whole chunks, by at most one more."""
    zero = size * 0
    x, y = (81 * _K2 & MASK) + read(0), zero + (81 * _K1 + 113 & MASK)
    z = shift_mix(y * _K2 + 113) * _K2
    v = w = (zero, zero)
    factor, weight = zero + _K1, 1
    for chunk in range(chunks + 1):
        start = zero + chunk * _CHUNK
        if chunk == chunks:  # the last 64 bytes, which may overlap those before
            factor, weight, start = _K1 + ((z & 0xFF) << 1), 9, size - _CHUNK
            w = w[0] + (size - 1) % _CHUNK, w[1]
            v = v[0] + w[0], v[1]
            w = w[0] + v[0], w[1]
        words = [read(start + at) for at in range(0, _CHUNK, 8)]
        x = rotate(x + y + v[0] + words[1], 37) * factor ^ w[1] * weight
        y = rotate(y + v[1] + words[6], 42) * factor + v[0] * weight + words[5]
        z = rotate(z + w[0], 33) * factor
        v, w = _weak(words[:4], v[1] * factor, x + w[0]), _weak(words[4:], z + w[1], y + words[2])
        x, z = z, x
    first = _mix(v[0], w[0], factor) + shift_mix(y) * _K0 + z
    return _mix(first, _mix(v[1], w[1], factor) + x, factor)


# A string's length decides its method. Past these, each count of chunks is a method of its own.
_METHODS = _empty, _up_to_3, _up_to_7, _up_to_16, _up_to_32, _up_to_64
_METHOD_BY_SIZE = np.searchsorted([0, 3, 7, 16, 32, _CHUNK], np.arange(_CHUNK + 1))


def _method_of(sizes: Array) -> Array:
    short = _METHOD_BY_SIZE.take(sizes, mode="clip")
    return short + np.maximum(sizes - 1, 0) // _CHUNK if sizes.max() > _CHUNK else short


def _hashed(method: int, read: Reader[Word], size: Word) -> Word:
    if method < len(_METHODS):
        return _METHODS[method](read, size)
    return _long(read, size, method - len(_METHODS) + 1)


def _fingerprint(text: bytes) -> int:
    size = len(text)
    method = _METHOD_BY_SIZE.item(min(size, _CHUNK)) + max(size - 1, 0) // _CHUNK
    return hash_one(_hashed, method, text)


# The values of a categorical feature recur from batch to batch.
_remembered = functools.lru_cache(1 << 14)(_fingerprint)


def packed_fingerprints(texts: Packed) -> Array:
    return texts.hashes(_hashed, _method_of(texts.sizes))


def fingerprints(texts: Sequence[bytes]) -> Array:
    """As a vector of uint64."""
    if len(texts) < 3 * FEWEST_IN_ARRAYS:
        hashed = _fingerprint if max(map(len, texts), default=0) > _CHUNK else _remembered
        return np.array([*map(hashed, texts)], np.uint64)
    return packed_fingerprints(Packed.of(texts))
