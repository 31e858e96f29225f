"""Philox on numpy: the arithmetic of graphflow_format.ir.philox, in place and within the cache."""

from __future__ import annotations

import numpy as np

from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.philox import MULTIPLIERS, WORD, round_keys

_BLOCKS_AT_ONCE = 1 << 13


def blocks_at(positions: Array, seed: int, key: int, into: Array | None = None) -> Array:
    """The four words of the block at each position of a stream, as int64."""
    words = np.empty((len(positions), 4), np.int64) if into is None else into
    multipliers = np.array(MULTIPLIERS, np.uint64)[:, None]
    keys = np.array(list(round_keys(key)), np.uint64)[:, :, None]
    for start in range(0, len(positions), _BLOCKS_AT_ONCE):
        part = positions[start : start + _BLOCKS_AT_ONCE]
        # Words 0 and 2, which are multiplied, and words 1 and 3.
        even, odd, products = np.empty((3, 2, len(part)), np.uint64)
        even[0], odd[0] = part & WORD, part >> 32
        even[1], odd[1] = seed & WORD, (seed >> 32) & WORD
        for round_key in keys:
            np.multiply(even, multipliers, products)
            np.right_shift(products[::-1], 32, even)
            even ^= odd
            even ^= round_key
            np.bitwise_and(products[::-1], WORD, odd)
        out = words[start : start + len(part)]
        out[:, 0], out[:, 1], out[:, 2], out[:, 3] = even[0], odd[0], even[1], odd[1]
    return words


def next_blocks(stream: Array, key: int, blocks: int, out: Array | None = None) -> Array:
    position, seed = stream.tolist()
    return blocks_at(np.arange(position, position + blocks), seed, key, out)
