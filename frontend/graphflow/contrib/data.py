"""tf.contrib.data: where tf.data and its experimental part were before 1.4 and 1.13."""

from __future__ import annotations

from typing import Any

from graphflow.data import (
    Dataset,
    FixedLengthRecordDataset,
    Iterator,
    TextLineDataset,
    TFRecordDataset,
)
from graphflow.data.experimental import (
    AUTOTUNE,
    Transformation,
    bucket_by_sequence_length,
    enumerate_dataset,
    group_by_window,
    ignore_errors,
    map_and_batch,
    parallel_interleave,
    shuffle_and_repeat,
    unbatch,
)

__all__ = [
    "AUTOTUNE", "Dataset", "FixedLengthRecordDataset", "Iterator", "TFRecordDataset",
    "TextLineDataset", "batch_and_drop_remainder", "bucket_by_sequence_length", "enumerate_dataset",
    "group_by_window", "ignore_errors", "map_and_batch", "parallel_interleave",
    "shuffle_and_repeat", "unbatch",
]  # fmt: skip


def batch_and_drop_remainder(batch_size: Any) -> Transformation:
    return lambda dataset: dataset.batch(batch_size, drop_remainder=True)
