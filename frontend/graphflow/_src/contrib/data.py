"""tf.contrib.data: where tf.data and its experimental part were before 1.4 and 1.13."""

from __future__ import annotations

from graphflow._src.core.typing import TensorLike
from graphflow._src.data.experimental import Transformation


def batch_and_drop_remainder(batch_size: TensorLike) -> Transformation:
    """A transformation for `Dataset.apply` that makes batches, and drops a last partial one."""
    return lambda dataset: dataset.batch(batch_size, drop_remainder=True)
