"""The Philox 4x32-10 generator (Salmon et al., 2011), keyed and counted as TensorFlow does.

A random op owns a stream: the int64 pair (position, second seed), which is the 128-bit counter.
Its first seed is the key. One counter value gives a block of four 32-bit words.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from graphflow_format.ir.terms import PRIMITIVES, Term

MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
WORD = 0xFFFFFFFF
# After a draw, TensorFlow moves the stream on by this many blocks for each element drawn.
BLOCKS_PER_ELEMENT = 256

_KEY_STEPS = 0x9E3779B9, 0xBB67AE85
_ROUNDS = 10


def round_keys(key: int) -> Iterator[tuple[int, int]]:
    for step in range(_ROUNDS):
        yield (key + step * _KEY_STEPS[0]) & WORD, ((key >> 32) + step * _KEY_STEPS[1]) & WORD


def expand(stream: Term, key: int, blocks: int) -> Term:
    """The next blocks of a stream, in int64 arithmetic, which every plugin has."""
    return _rounds(stream, round_keys(key), blocks)


def with_computed_key(stream: Term, key: Term, blocks: int) -> Term:
    """The same, for a key that is an int64 of the graph."""
    high = PRIMITIVES["shift_right"](key, 32)
    return _rounds(stream, ((key + a, high + b) for a, b in round_keys(0)), blocks)


def _rounds(stream: Term, keys: Iterable[tuple[Term | int, Term | int]], blocks: int) -> Term:
    shift, xor, bit_and = (PRIMITIVES[name] for name in ("shift_right", "bit_xor", "bit_and"))
    position = stream.narrow(0, 0, 1) + stream.constant(np.arange(blocks))
    seed = stream.narrow(0, 1, 2)
    # Only `a` and `c` are multiplied, so `b` and `d` may carry junk above their 32 bits.
    a, b, c, d = bit_and(position, WORD), shift(position, 32), bit_and(seed, WORD), shift(seed, 32)
    for key_low, key_high in keys:
        first, second = a * MULTIPLIERS[0], c * MULTIPLIERS[1]
        a = bit_and(xor(xor(shift(second, 32), b), key_low), WORD)
        c = bit_and(xor(xor(shift(first, 32), d), key_high), WORD)
        b, d = second, first
    columns = (bit_and(word, WORD).reshape(blocks, 1) for word in (a, b, c, d))
    return PRIMITIVES["concat"](*columns, axis=1)
