"""tf.contrib.data: where tf.data and its experimental part were before 1.4 and 1.13."""

from __future__ import annotations

from typing import Any

from graphflow._src.data.experimental import (
    Transformation,
)


def batch_and_drop_remainder(batch_size: Any) -> Transformation:
    return lambda dataset: dataset.batch(batch_size, drop_remainder=True)
