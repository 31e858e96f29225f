"""TFRecord files, and the Examples in them."""

from __future__ import annotations

import numpy as np

from graphflow_backends.conformance.families.queues import _all_records, _covers
from graphflow_backends.conformance.families.strings import known, texts
from graphflow_backends.conformance.families.summaries import field
from graphflow_backends.conformance.runner import Trial
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import int64
from graphflow_format.tensorflow.records import frame


def _integers(*values: int) -> bytes:
    return field(3, field(1, bytes(values)))


def _entry(key: bytes, value: bytes) -> bytes:
    return field(1, field(1, key) + field(2, value))


_EXAMPLES = texts([field(1, b"".join(_entry(key, _integers(5, 6)) for key in (b"a", b"b"))), b""])
_STEPS = field(1, _integers(5)) + field(1, _integers(6))
_SEQUENCE = texts(field(2, _entry(b"a", _STEPS) + _entry(b"b", _STEPS)))
_KEYS = texts([b"a", b"b"])
_RESULTS = {"out": (int64,) * 4, "sparse_types": (int64,)}

known(
    "ParseExample",
    [_EXAMPLES, _KEYS, np.array([1, 2])],
    *([[0, 0], [0, 1]], [5, 6], [2, 2], [[5, 6], [1, 2]]),
    dense_shapes=((2,),),
    **_RESULTS,
)
known(
    "ParseExample",
    [_EXAMPLES, _KEYS, np.zeros(0, np.int64)],
    InvalidArgumentError,
    dense_shapes=((2,),),
    **_RESULTS,
)
known(
    "ParseFeatureLists",
    [_SEQUENCE, _KEYS, np.array([False])],
    *([[0, 0], [1, 0]], [5, 6], [2, 1], [5, 6]),
    dense_types=(int64,),
    dense_shapes=((),),
    **_RESULTS,
)
known(
    "ParseFeatureListBatch",
    [texts([b"", _SEQUENCE.item()]), _KEYS, np.array([True])],
    *([[1, 0, 0], [1, 1, 0]], [5, 6], [2, 2, 1], [[0, 0], [5, 6]], [0, 2]),
    out=(int64,) * 5,
    sparse_types=(int64,),
    dense_types=(int64,),
    dense_shapes=((),),
)


@_covers("TFRecordReaderV2")
def _records() -> Trial:
    content = frame(b"a\0") + frame(b"")
    return _all_records("TFRecordReaderV2", content, [b"a\0", b""], compression_type="")
