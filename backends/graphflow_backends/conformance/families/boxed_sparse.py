"""Samples of the ops that serialize sparse tensors."""

from __future__ import annotations

import numpy as np

from graphflow_backends.conformance.samples import sample
from graphflow_format.ir.dtypes import int64, string, uint8

# The TensorProtos of the parts of a vector of size 4, which has the uint8 7 at index 1.
_SERIALIZED = np.array(
    [
        b'\x08\t\x12\x08\x12\x02\x08\x01\x12\x02\x08\x01"\x08\x01\0\0\0\0\0\0\0',
        b'\x08\x04\x12\x04\x12\x02\x08\x01"\x01\x07',
        b'\x08\t\x12\x04\x12\x02\x08\x01"\x08\x04\0\0\0\0\0\0\0',
    ],
    object,
)
sample(
    "SerializeSparse",
    lambda *parts: _SERIALIZED,
    lambda d: [np.array([[1]], np.int64), d.of([7]), np.array([4], np.int64)],
    dtypes=[uint8],
    out=(string,),
)
sample(
    "SerializeManySparse",
    lambda *parts: np.stack([_SERIALIZED] * 2),
    lambda d: [np.array([[0, 1], [1, 1]], np.int64), d.of([7, 7]), np.array([2, 4], np.int64)],
    dtypes=[uint8],
    out=(string,),
)
sample(
    "DeserializeSparse",
    lambda serialized: [np.array([[0, 1], [1, 1]]), np.array([7, 7]), np.array([2, 4])],
    lambda d: [np.stack([_SERIALIZED] * 2)],
    dtypes=[uint8],
    out=(int64, uint8, int64),
    dtype=uint8,
)
