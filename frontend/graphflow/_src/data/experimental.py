"""tf.data.experimental: transformations for `Dataset.apply`."""

from __future__ import annotations

from collections.abc import Callable

from graphflow._src.core.build import apply
from graphflow._src.core.tensor import Operand
from graphflow._src.core.typing import TensorLike
from graphflow._src.data.dataset import Dataset

Transformation = Callable[[Dataset], Dataset]


def map_and_batch(
    map_func: Callable[..., object],
    batch_size: TensorLike,
    num_parallel_batches: TensorLike | None = None,
    drop_remainder: TensorLike = False,
    num_parallel_calls: TensorLike | None = None,
) -> Transformation:
    """`Dataset.map` and then `Dataset.batch`, as one transformation."""
    return lambda dataset: dataset.map(map_func).batch(batch_size, drop_remainder)


def shuffle_and_repeat(
    buffer_size: TensorLike, count: TensorLike | None = None, seed: int | Operand | None = None
) -> Transformation:
    """`Dataset.shuffle` and then `Dataset.repeat`, as one transformation."""
    return lambda dataset: dataset.shuffle(buffer_size, seed).repeat(count)


def parallel_interleave(
    map_func: Callable[..., Dataset],
    cycle_length: TensorLike,
    block_length: TensorLike = 1,
    sloppy: bool = False,
    buffer_output_elements: TensorLike | None = None,
    prefetch_input_elements: TensorLike | None = None,
) -> Transformation:
    """`Dataset.interleave` as a transformation. The order is fixed, even with `sloppy`."""
    return lambda dataset: dataset.interleave(map_func, cycle_length, block_length)


def enumerate_dataset(start: TensorLike = 0) -> Transformation:
    """A transformation that pairs each element with a count from `start`."""
    return lambda dataset: dataset.enumerate(start)


def unbatch() -> Transformation:
    """A transformation that splits each element into its rows."""
    return Dataset.unbatch


def ignore_errors() -> Transformation:
    """Pass over the elements for which a function fails, and the files that cannot be read."""
    return lambda dataset: Dataset(apply("IgnoreErrorsDataset", dataset.tensor), dataset.structure)
